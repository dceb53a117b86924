#include "core/generation/half_character.h"

#include "core/utf8.h"

#include <string.h>

enum { CONTINUATION = 0x80, CONTINUATIONS = 64 };

/* The bytes so far of the character in which the output ends. */
static utf8_decoder unfinished_of(const reins_generation *self) {
    utf8_decoder decoder = {0};
    for (int32_t at = MAX(generation_length(self) - UTF8_MAX, 0); at < generation_length(self);
         at++) {
        slice text = vocab_text(self->vocab, self->tokens.at[at]);
        for (size_t i = text.size - MIN(text.size, UTF8_MAX); i < text.size; i++) {
            (void)utf8_feed(&decoder, (uint8_t)text.bytes[i], (int32_t[2]){0});
        }
    }
    return decoder;
}

/* Finishes the character with `next` and then the lowest bytes. `*is_way_on` also becomes true
 * where the vocabulary can't spell that, and stays false where it is no valid character. */
static bool try_ending(reins_generation *self, utf8_decoder half, int next, bool *is_way_on) {
    char whole[UTF8_MAX];
    size_t size = half.bytes[0] >= 0xF0 ? 4 : half.bytes[0] >= 0xE0 ? 3 : 2;
    size_t known = MIN(half.count, sizeof half.bytes);
    memset(whole, CONTINUATION, sizeof whole);
    memcpy(whole, half.bytes, known);
    whole[known] = (char)next;
    int32_t length = generation_length(self);
    bool went_well = true;
    *is_way_on = utf8_valid_prefix(whole, size) == size;
    for (size_t i = half.count; *is_way_on && went_well && i < size; i++) {
        reins_token token = vocab_find(self->vocab, (slice){&whole[i], 1});
        verdict judged = {0};
        if (token == REINS_NO_TOKEN) {
            break;
        }
        went_well = verdict_on(self, token, &judged);
        *is_way_on = judged.objection != BANNED_TEXT;
        if (judged.objection != NO_OBJECTION || judged.finish != REINS_RUNNING) {
            break;
        }
    }
    generation_truncate(self, length);
    return went_well;
}

bool half_character_judge(reins_generation *self, verdict *judged) {
    int32_t last = generation_length(self) - 1;
    if (judged->objection != NO_OBJECTION || judged->finish != REINS_RUNNING ||
        self->rules->bans.patterns.codes.count == 0 || generation_may_rewind_to(self, last)) {
        return true;
    }
    utf8_decoder half = unfinished_of(self);
    bool is_way_on = half.count == 0;
    for (int next = CONTINUATION; !is_way_on && next < CONTINUATION + CONTINUATIONS; next++) {
        if (!try_ending(self, half, next, &is_way_on)) {
            return false;
        }
    }
    if (!is_way_on) {
        verdict_object(judged, BANNED_TEXT, NO_MATCH, last, last);
    }
    return true;
}
