#include "core/number.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    locale_t used = uselocale(previous);
    if (used != previous) {
        freelocale(used);
    }
}

size_t number_scan(slice text, double *value) {
    /* Only these characters are copied, which keeps strtod from "nan", hexadecimal and spaces. */
    static const char allowed[] = "0123456789+-.eEinftyINFTY";
    char copy[64];
    size_t size = 0;
    while (size < text.size && size < sizeof copy - 1 &&
           memchr(allowed, text.bytes[size], sizeof allowed - 1)) {
        copy[size] = text.bytes[size];
        size++;
    }
    copy[size] = '\0';

    char *end;
    locale_t previous = enter_c_locale();
    *value = strtod(copy, &end);
    leave_c_locale(previous);
    return (size_t)(end - copy);
}

bool number_parse(slice text, double *value) {
    return text.size > 0 && number_scan(text, value) == text.size;
}

const char *number_format(double value, char out[NUMBER_TEXT_MAX]) {
    int digits = value == floor(value) && fabs(value) < 1e16 ? 16 : 7;
    locale_t previous = enter_c_locale();
    (void)snprintf(out, NUMBER_TEXT_MAX, "%.*g", digits, value);
    leave_c_locale(previous);
    return out;
}
