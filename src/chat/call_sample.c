#include "chat/call_sample.h"

#include <ctype.h>
#include <string.h>

/* Each returns the text after the match, and NULL if there is none or `text` is NULL. */
static const char *skip(const char *text, const char *pattern) {
    for (; text && *pattern != '\0'; pattern++) {
        if (*pattern == '~' || *pattern == '#') {
            while ((*pattern == '~' ? isspace : isalnum)((unsigned char)*text)) {
                text++;
            }
        } else {
            text = *text == *pattern ? text + 1 : NULL;
        }
    }
    return text;
}

static const char *skip_any(const char *text, const char *const *patterns) {
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < SPELLINGS_MAX && patterns[i]; i++) {
        rest = skip(text, patterns[i]);
    }
    return rest;
}

static const char *skip_arguments(const char *text, const call_format *format) {
    if (format->style == ARGUMENTS_JSON) {
        return skip(text, "{~\"KEY\"~:~\"VALUE\"~}");
    }
    bool is_tagged = format->style == ARGUMENTS_TAGGED;
    text = skip(skip(text, is_tagged ? format->key_open : "{"), "KEY");
    text = is_tagged ? skip(text, format->key_close) : skip(skip(text, ":"), format->value_close);
    return skip(skip(skip(text, "VALUE~"), format->value_close), is_tagged ? "~" : "}");
}

static bool starts_with_call(const char *text, const call_format *format) {
    for (size_t i = 0; i < OPENINGS_MAX && format->openings[i].tag; i++) {
        const char *rest = skip(text, format->openings[i].tag);
        rest = skip_any(skip(skip(rest, format->openings[i].rest), "NAME"), format->after_name);
        if (skip_any(skip_arguments(rest, format), format->closing)) {
            return true;
        }
    }
    return false;
}

const known_markup *call_sample_identify(const char *reply) {
    const char *first = skip(reply, "~");
    for (const char *at = reply; *at != '\0'; at++) {
        for (size_t i = 0; i < known_markup_count; i++) {
            const call_format *format = &known_markups[i].calls;
            if ((at == first || !format->leads) && starts_with_call(at, format)) {
                return &known_markups[i];
            }
        }
    }
    return NULL;
}
