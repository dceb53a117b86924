#include "core/gbnf/token_trie.h"

#include "core/error.h"

#include <string.h>

typedef struct {
    slice text;
    reins_token token;
} entry;

static int by_text(const void *a, const void *b) {
    slice first = ((const entry *)a)->text;
    slice second = ((const entry *)b)->text;
    int order = memcmp(first.bytes, second.bytes, MIN(first.size, second.size));
    return order != 0 ? order : (first.size > second.size) - (first.size < second.size);
}

/* `path` has room for the nodes of the longest token. */
static bool add_sorted(token_trie *self, const entry *entries, size_t count, uint32_t *path) {
    slice previous = {"", 0};
    for (size_t i = 0; i < count; i++) {
        slice text = entries[i].text;
        uint32_t depth = 0;
        while (depth < MIN(previous.size, text.size - 1) &&
               previous.bytes[depth] == text.bytes[depth]) {
            depth++;
        }
        for (; depth < text.size; depth++) {
            path[depth] = (uint32_t)self->nodes.count;
            trie_node node = {0, depth, REINS_NO_TOKEN, (uint8_t)text.bytes[depth]};
            if (!array_push(&self->nodes, node)) {
                return false;
            }
        }
        array_last(&self->nodes)->token = entries[i].token;
        for (depth = 0; depth < text.size; depth++) {
            self->nodes.at[path[depth]].next = (uint32_t)self->nodes.count;
        }
        previous = text;
    }
    return true;
}

reins_status token_trie_build(token_trie *self, const reins_vocab *vocab, reins_error *error) {
    self->vocab = vocab;
    entry *entries = malloc((size_t)vocab->count * sizeof *entries);
    uint32_t *path = calloc((size_t)vocab->longest + 1, sizeof *path);
    bool built = entries && path;
    if (built) {
        size_t count = 0;
        for (reins_token token = 0; token < vocab->count; token++) {
            if (vocab_text(vocab, token).size > 0 && !vocab_is(vocab, token, REINS_PIECE_END)) {
                entries[count++] = (entry){vocab_text(vocab, token), token};
            }
        }
        qsort(entries, count, sizeof *entries, by_text);
        built = add_sorted(self, entries, count, path);
    }
    free(entries);
    free(path);
    return built ? REINS_OK : error_memory(error);
}

void token_trie_free(token_trie *self) {
    array_free(&self->nodes);
}
