#include "core/reasoning/budget.h"

#include "core/slice.h"
#include "core/utf8.h"

static bool strip_any(slice *text, const char *const *endings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (slice_ends_with(*text, endings[i])) {
            text->size -= strlen(endings[i]);
            return true;
        }
    }
    return false;
}

static bool ends_sentence_or_line(slice text) {
    static const char *const closers[] = {" ", "\"", "'", ")", "*", "”", "’", "」"};
    static const char *const ends[] = {"\n", "!", "?", "…", "。", "！", "？"};
    while (strip_any(&text, closers, COUNT_OF(closers))) {
    }
    if (slice_ends_with(text, ".")) {
        /* After a digit it may be a decimal point, or number a step. */
        return text.size < 2 || text.bytes[text.size - 2] < '0' || text.bytes[text.size - 2] > '9';
    }
    return text.size == 0 || strip_any(&text, ends, COUNT_OF(ends));
}

static bool ends_inside_character(slice text) {
    utf8_decoder decoder = {0};
    for (size_t i = 0; i < text.size; i++) {
        utf8_feed(&decoder, (uint8_t)text.bytes[i], (int32_t[2]){0});
    }
    return decoder.count > 0;
}

bool budget_is_due(reasoning_budget self, int32_t spent, slice tail, bool in_tag) {
    int32_t past_grace = spent - self.limit - self.grace;
    if (past_grace < 0) {
        return ends_sentence_or_line(tail);
    }
    return in_tag || past_grace >= UTF8_MAX - 1 || !ends_inside_character(tail);
}
