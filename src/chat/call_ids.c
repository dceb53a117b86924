#include "chat/call_ids.h"

#include "core/random.h"

#include <string.h>
#include <sys/random.h>

enum { SHORT_SIZE = 9, LONG_SIZE = 24 };

static const char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

static void fill(char *out, size_t size, uint64_t key) {
    for (size_t i = 0; i < size; i++) {
        out[i] = alphabet[random_at(key, i) % strlen(alphabet)];
    }
}

bool call_id_draw(bool is_short, call_id *out) {
    uint64_t key;
    if (getentropy(&key, sizeof key) != 0) {
        return false;
    }
    *out = is_short ? (call_id){""} : (call_id){"call_"};
    fill(out->text + strlen(out->text), is_short ? SHORT_SIZE : LONG_SIZE, key);
    return true;
}

call_id call_id_shorten(slice id) {
    bool is_short = id.size == SHORT_SIZE;
    uint64_t key = random_root(id.size);
    for (size_t i = 0; i < id.size; i++) {
        is_short = is_short && memchr(alphabet, id.bytes[i], sizeof alphabet - 1);
        key = random_extend(key, (uint8_t)id.bytes[i]);
    }
    call_id out = {""};
    if (is_short) {
        memcpy(out.text, id.bytes, id.size);
    } else {
        fill(out.text, SHORT_SIZE, key);
    }
    return out;
}
