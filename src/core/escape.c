#include "core/escape.h"

#include <ctype.h>
#include <string.h>

size_t escape_read(slice text, char *byte) {
    static const char written[] = "nrt\\\"'";
    static const char meant[] = "\n\r\t\\\"'";
    if (text.size < 2 || text.bytes[0] != '\\') {
        return 0;
    }
    const char *known = memchr(written, text.bytes[1], sizeof written - 1);
    if (known) {
        *byte = meant[known - written];
        return 2;
    }
    if (text.size >= 4 && text.bytes[1] == 'x' && isxdigit((unsigned char)text.bytes[2]) &&
        isxdigit((unsigned char)text.bytes[3])) {
        char digits[] = {text.bytes[2], text.bytes[3], '\0'};
        *byte = (char)strtol(digits, NULL, 16);
        return 4;
    }
    return 0;
}
