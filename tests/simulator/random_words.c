#include "random_words.h"

#include "core/generation/state.h"

#define REPLY_HEADER "<|h|>"

/* Some that every such world has, so that it loops, and then names, lists and split words. */
void add_word_pieces(world *self, dice *from) {
    static const char *const plain[] = {" a", " b", " s", " ab"};
    static const char *const others[] = {" A", " A:", ". A",  "b",    " é", "歪",
                                         " ",  ".",   "\n* ", "a b ", " `"};
    self->first_word = (reins_token)string_list_count(&self->pieces);
    for (int i = 0, count = self->has_words ? 4 + roll(from, 5) : 0; i < count; i++) {
        const char *piece = i < (int)COUNT_OF(plain) ? plain[i] : ROLL_FROM(from, others);
        must(string_list_add(&self->pieces, piece, strlen(piece)));
    }
    self->words_end = (reins_token)string_list_count(&self->pieces);
}

static void add_words(world *self, dice *from, int most) {
    for (int i = roll(from, most + 1); i > 0; i--) {
        must(array_push(&self->prompt,
                        self->first_word + roll(from, self->words_end - self->first_word)));
    }
}

void add_earlier_replies(world *self, dice *from) {
    for (int turns = self->has_words ? roll(from, 4) : 0; turns > 0; turns--) {
        add_words(self, from, 2);
        must(array_push(&self->prompt, vocab_find(self->vocab, slice_of(REPLY_HEADER))));
        add_words(self, from, 12);
        must(array_push(&self->prompt, vocab_find(self->vocab, slice_of("<|end|>"))));
    }
}

void choose_word_controls(world *self, dice *from) {
    if (!self->has_words) {
        return;
    }
    set_option(self->options, "loop_guard", "%d", !one_in(from, 4));
    set_option(self->options, "loop_length", "%d", 5 + roll(from, 2));
    set_option(self->options, "loop_penalty", "%g", ROLL_FROM(from, ((double[]){0, 1.5, 4})));
    set_option(self->options, "ban_reuse_words", "%d", roll(from, 5));
    set_option(self->options, "ban_reuse_opening", "%d", roll(from, 4));
    set_option(self->options, "ban_reuse_replies", "%d", roll(from, 4));
    set_option(self->options, "reply_header", REPLY_HEADER);
    set_option(self->options, "max_tokens", "%d", TOKENS_MAX - roll(from, 20));
}

void read_prompt_words(world *self) {
    if (!self->has_words) {
        return;
    }
    reins_rules *rules = reins_rules_new(self->vocab, self->options, NULL);
    must(rules);
    reins_generation *real = reins_generation_new(rules, self->options, self->prompt.at,
                                                  (int32_t)self->prompt.count, NULL);
    must(real);
    self->prompt_words.count = 0;
    for (int i = 0; i < real->words.prompt_words; i++) {
        must(array_push(&self->prompt_words, real->words.words.at[i]));
    }
    reins_generation_free(real);
    reins_rules_free(rules);
}
