#include "core/repetition/breakers.h"

#include "core/error.h"
#include "core/slice.h"

enum { BREAKERS_MAX = 256, BREAKER_BYTES_MAX = 256 };

static reins_status add_splits(breakers *self, uint32_t breaker, const reins_vocab *vocab,
                               reins_error *error) {
    slice text = string_list_get(&self->texts, breaker);
    for (uint32_t head = 1; head < text.size; head++) {
        size_t first = self->tails.count;
        reins_status status = vocab_spell(vocab, slice_from(text, head), &self->tails, NULL);
        self->tails.count = MIN(self->tails.count, first + BREAKER_TAIL_MAX);
        breaker_split split = {breaker, head, (uint32_t)first,
                               (uint32_t)(self->tails.count - first)};
        /* A tail that no tokens spell can't occur. */
        if (status == REINS_ERROR_MEMORY ||
            (status == REINS_OK && !array_push(&self->splits, split))) {
            return error_memory(error);
        }
    }
    return REINS_OK;
}

static reins_status add_breaker(breakers *self, slice text, const reins_vocab *vocab,
                                reins_error *error) {
    size_t count = string_list_count(&self->texts);
    if (count == BREAKERS_MAX || text.size > BREAKER_BYTES_MAX) {
        return error_input(error, "dry_sequence_breakers takes at most %d entries of %d bytes",
                           BREAKERS_MAX, BREAKER_BYTES_MAX);
    }
    if (!string_list_add(&self->texts, text.bytes, text.size)) {
        return error_memory(error);
    }
    return vocab ? add_splits(self, (uint32_t)count, vocab, error) : REINS_OK;
}

reins_status breakers_compile(breakers *self, const reins_options *options,
                              const reins_vocab *vocab, reins_error *error) {
    static const char defaults[] = "\n:\"*";
    const string_list *given = &options->texts[OPT_dry_sequence_breakers];
    for (size_t i = 0; string_list_count(given) == 0 && i < strlen(defaults); i++) {
        TRY(add_breaker(self, (slice){defaults + i, 1}, vocab, error));
    }
    for (size_t i = 0; i < string_list_count(given); i++) {
        slice text = string_list_get(given, i);
        TRY(strcmp(text.bytes, "none") == 0 ? REINS_OK : add_breaker(self, text, vocab, error));
    }
    return automaton_build(&self->finder, &self->texts) ? REINS_OK : error_memory(error);
}

void breakers_free(breakers *self) {
    string_list_free(&self->texts);
    automaton_free(&self->finder);
    array_free(&self->splits);
    array_free(&self->tails);
}

/* The finder's node at the first breaker in the text, or else at its end. */
static const automaton_node *scan(const breakers *self, slice text) {
    uint32_t node = AUTOMATON_ROOT;
    for (size_t i = 0; i < text.size && self->finder.nodes[node].word == NO_WORD; i++) {
        node = automaton_step(&self->finder, node, (uint8_t)text.bytes[i]);
    }
    return &self->finder.nodes[node];
}

bool breakers_within(const breakers *self, const reins_vocab *vocab, reins_token token) {
    return string_list_count(&self->texts) > 0 &&
           scan(self, vocab_text(vocab, token))->word != NO_WORD;
}

/* The most of the `count` following tokens that a breaker starting in `head` takes, or -1. */
static int32_t longest_tail(const breakers *self, slice head, const reins_token *following,
                            int32_t count) {
    const automaton_node *node = scan(self, head);
    int32_t longest = node->word == NO_WORD ? -1 : 0;
    for (size_t i = 0; (longest == 0 || node->open > 0) && i < self->splits.count; i++) {
        const breaker_split *split = &self->splits.at[i];
        slice text = string_list_get(&self->texts, split->breaker);
        int32_t length = (int32_t)split->tail_length;
        if (length > longest && length <= count && split->head_size <= head.size &&
            !memcmp(head.bytes + head.size - split->head_size, text.bytes, split->head_size) &&
            !memcmp(following, self->tails.at + split->first_token,
                    (size_t)length * sizeof *following) &&
            !slice_contains(head, text)) {
            longest = length;
        }
    }
    return longest;
}

int32_t breakers_distance(const breakers *self, const reins_vocab *vocab, const reins_token *tokens,
                          int32_t count) {
    for (int32_t after = 0; string_list_count(&self->texts) > 0 && after < count; after++) {
        const reins_token *head = tokens + count - 1 - after;
        int32_t tail = longest_tail(self, vocab_text(vocab, *head), head + 1, after);
        if (tail >= 0) {
            return after - tail;
        }
    }
    return count;
}
