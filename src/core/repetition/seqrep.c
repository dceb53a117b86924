#include "core/repetition/seqrep.h"

#include "core/bans/fold.h"
#include "core/error.h"
#include "core/utf8.h"

#include <string.h>

static reins_status check_length(const seqrep_config *config, const char *name, int32_t length,
                                 reins_error *error) {
    if (length != 0 && (length <= config->tolerance || length > config->max_length)) {
        return error_input(error,
                           "%s is %d, but must be 0, or above seqrep_tolerance (%d) and at most "
                           "seqrep_max_length (%d)",
                           name, length, config->tolerance, config->max_length);
    }
    return REINS_OK;
}

reins_status seqrep_configure(seqrep_config *config, const reins_options *options,
                              reins_error *error) {
    *config = (seqrep_config){
        .min_length = options_int(options, OPT_seqrep_min_length),
        .max_length = options_int(options, OPT_seqrep_max_length),
        .rewind_length = options_int(options, OPT_seqrep_rewind_length),
        .tolerance = options_int(options, OPT_seqrep_tolerance),
        .merge = options_int(options, OPT_seqrep_merge),
        .last_n = options_int(options, OPT_seqrep_last_n),
    };
    TRY(check_length(config, "seqrep_min_length", config->min_length, error));
    return check_length(config, "seqrep_rewind_length", config->rewind_length, error);
}

void seqrep_free(seqrep *self) {
    array_free(&self->tried);
}

enum { SIEVE_SIZE = 1024, SIEVE_DEPTH = 32, FORKS = 256 };

/* A mismatch that the walk from `end` has branched at. */
typedef struct {
    int32_t end, needle, hay;
    int16_t credits, steps;
} fork_point;

typedef struct search search;

struct search {
    seqrep *owner;
    const reins_token *tokens;
    int32_t first, last; /* the window */
    int32_t shortest, cap;
    bool (*consider)(search *self, int32_t end);

    /* For a token's low bits, the distances from a candidate's end at which it could match. */
    uint32_t sieve[SIEVE_SIZE];
    int32_t sieve_depth, sieve_matches;

    int32_t end; /* of the walk under way */
    fork_point forks[FORKS];

    /* What walks have found. */
    int32_t length;
    int32_t start; /* the earliest matched token of a walk that reached `cap` */
    bool wants_start;

    adjustment_index *index;
    adjustment_list *out;
};

/* Merges in another order lead to the same place, and nothing new lies beyond it unless more
 * credits or steps are in hand. Forgetting a place only costs time. */
static bool is_new_fork(search *self, int32_t needle, int32_t hay, int32_t credits, int32_t steps) {
    fork_point *known = &self->forks[(uint32_t)(needle * 17 + hay) % FORKS];
    if (known->end == self->end && known->needle == needle && known->hay == hay &&
        known->credits >= credits && known->steps >= steps) {
        return false;
    }
    *known = (fork_point){self->end, needle, hay, (int16_t)credits, (int16_t)steps};
    return true;
}

/* Tries every way on from here. Matches are forced, so only a mismatch branches. Keeping just the
 * furthest point on each diagonal would be wrong: a merge is one step however far it moves. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each credit, of which there are at most 4
static void walk(search *self, int32_t needle, int32_t hay, int32_t credits, int32_t steps,
                 int32_t matched) {
    int32_t room = needle > hay ? MIN(self->cap - steps, hay - self->first + 1) : 0;
    int32_t run = 0;
    while (run < room && self->tokens[needle - run] == self->tokens[hay - run]) {
        run++;
    }
    needle -= run;
    hay -= run;
    steps += run;
    matched = run > 0 ? needle + 1 : matched;
    self->length = MAX(self->length, steps);
    if (steps == self->cap) {
        self->start = MIN(self->start, matched);
    }
    /* The earliest start needs every path, since one of fewer steps reaches further back. */
    if (credits == 0 || run == room ||
        !(self->wants_start || is_new_fork(self, needle, hay, credits, steps))) {
        return;
    }
    for (int32_t k = 1; k <= self->owner->config.merge; k++) {
        if (self->length == self->cap && !self->wants_start) {
            return;
        }
        if (hay - k + 1 >= self->first) {
            walk(self, needle - 1, hay - k, credits - 1, steps + 1, matched);
        }
        if (k > 1 && needle - k + 1 > hay) {
            walk(self, needle - k, hay - 1, credits - 1, steps + 1, matched);
        }
    }
}

static void walk_from(search *self, int32_t end) {
    self->length = 0;
    self->end = end;
    walk(self, self->last, end, self->owner->config.tolerance, 0, self->last);
}

/* A match of m steps has m - c matched tokens near its end, each within `shift` of its partner. */
static void fill_sieve(search *self, int32_t shift) {
    int32_t steps = MIN(self->shortest, SIEVE_DEPTH - shift);
    self->sieve_depth = steps + shift;
    self->sieve_matches = steps - self->owner->config.tolerance;
    uint64_t nearby = ((uint64_t)2 << 2 * shift) - 1;
    for (int32_t back = 0; back < self->sieve_depth && back <= self->last; back++) {
        self->sieve[(uint32_t)self->tokens[self->last - back] % SIEVE_SIZE] |=
            (uint32_t)(nearby << back >> shift);
    }
}

static bool passes_sieve(const search *self, int32_t end) {
    uint32_t matches = 0;
    for (int32_t back = MIN(self->sieve_depth, end + 1); back-- > 0;) {
        matches += self->sieve[(uint32_t)self->tokens[end - back] % SIEVE_SIZE] >> back & 1;
    }
    return (int32_t)matches >= self->sieve_matches;
}

/* Considers the ends from `low` to `high` that haven't been. */
static bool consider_range(search *self, int32_t low, int32_t high) {
    for (int32_t end = MAX(low, self->first); end <= high && end < self->last; end++) {
        uint32_t at = (uint32_t)(end - self->first);
        uint64_t *word = &self->owner->tried.at[at / 64];
        uint64_t bit = (uint64_t)1 << at % 64;
        if (!(*word & bit) && passes_sieve(self, end) && !self->consider(self, end)) {
            return false;
        }
        *word |= bit;
    }
    return true;
}

/* With c credits, the first m steps of a match hold an exact run of m / (c + 1) tokens. So it is
 * enough to look up grams near the history's end, close enough together that any such run holds
 * one, and to try the ends that each occurrence implies, give or take what merges can shift. */
static bool run_search(search *self) {
    const seqrep_config *config = &self->owner->config;
    int32_t run = self->shortest / (config->tolerance + 1);
    int32_t gram = history_gram_for(run);
    int32_t shift = config->tolerance * (config->merge - 1);
    size_t words = (size_t)(self->last - self->first) / 64 + 1;
    if (!history_index(self->owner->past, gram) || !array_reserve(&self->owner->tried, words)) {
        return false;
    }
    memset(self->owner->tried.at, 0, words * sizeof *self->owner->tried.at);
    fill_sieve(self, shift);

    for (int32_t back = 0; back <= self->shortest - gram + shift; back += run - gram + 1) {
        int32_t slack = MIN(back, config->tolerance) * (config->merge - 1);
        history_search found = history_find(self->owner->past, gram, self->last - back, self->first,
                                            self->cap + 3 * shift + 2);
        for (int32_t at; (at = history_next(&found)) != NO_POSITION;) {
            if (!consider_range(self, at + back - slack, at + back + slack)) {
                return false;
            }
        }
    }
    return true;
}

static search search_of(seqrep *self, int32_t shortest, int32_t cap) {
    return (search){
        .owner = self,
        .tokens = self->past->tokens.at,
        .first = history_window(self->past, self->config.last_n),
        .last = history_length(self->past) - 1,
        .shortest = shortest,
        .cap = cap,
        .start = INT32_MAX,
    };
}

static bool note_penalty(search *self, int32_t end) {
    reins_token next = self->tokens[end + 1];
    /* In a loop nearly every candidate has the same next token, already at the cap. */
    adjustment *known =
        self->length == self->cap ? adjustment_find(self->index, self->out, 0, next) : NULL;
    if (known && known->detail == self->cap) {
        return true;
    }
    walk_from(self, end);
    if (self->length < self->shortest || vocab_is(self->owner->vocab, next, REINS_PIECE_SPECIAL)) {
        return true;
    }
    known = adjustment_find(self->index, self->out, 0, next);
    if (known) {
        known->detail = MAX(known->detail, self->length);
    }
    return known ||
           adjustment_add(self->index, self->out, (adjustment){next, 0, BY_SEQREP, self->length});
}

bool seqrep_penalties(seqrep *self, const double settings[SETTING_COUNT], adjustment_index *index,
                      adjustment_list *out) {
    if (self->config.min_length == 0) {
        return true;
    }
    search repeats = search_of(self, self->config.min_length, self->config.max_length);
    repeats.consider = note_penalty;
    repeats.index = index;
    repeats.out = out;
    if (repeats.last <= repeats.first) {
        return true;
    }
    if (!adjustment_index_ready(index, self->vocab->count) || !run_search(&repeats)) {
        return false;
    }
    for (size_t i = 0; i < out->count; i++) {
        adjustment *repeat = &out->at[i];
        double penalty = settings[OPT_seqrep_presence_penalty] +
                         settings[OPT_seqrep_length_penalty] * repeat->detail;
        bool mid_word = continues_word(self->vocab, repeats.tokens[repeats.last], repeat->token);
        repeat->delta = (float)(0 - penalty * (mid_word ? settings[OPT_seqrep_mid_word_scale] : 1));
    }
    return true;
}

/* The last token must match, so that choosing another always escapes the repeat. */
static bool note_start(search *self, int32_t end) {
    if (self->tokens[end] == self->tokens[self->last]) {
        walk_from(self, end);
    }
    return true;
}

bool seqrep_long_repeat(seqrep *self, int32_t *start) {
    *start = NO_POSITION;
    if (self->config.rewind_length == 0) {
        return true;
    }
    search repeats = search_of(self, self->config.rewind_length, self->config.rewind_length);
    repeats.consider = note_start;
    repeats.wants_start = true;
    bool possible =
        repeats.last > repeats.first &&
        !(self->vocab && vocab_is(self->vocab, repeats.tokens[repeats.last], REINS_PIECE_SPECIAL));
    if (possible && !run_search(&repeats)) {
        return false;
    }
    *start = repeats.start == INT32_MAX ? NO_POSITION : repeats.start;
    return true;
}

/* Part of a character is taken for part of a word. */
static bool is_word_at(slice text, size_t offset) {
    return utf8_valid_prefix(text.bytes + offset, MIN(text.size - offset, UTF8_MAX)) == 0 ||
           is_word_character(utf8_next(text.bytes, &offset));
}

bool continues_word(const reins_vocab *vocab, reins_token previous, reins_token token) {
    slice before = vocab_text(vocab, previous);
    slice after = vocab_text(vocab, token);
    if (before.size == 0 || after.size == 0 || vocab_is(vocab, previous, REINS_PIECE_SPECIAL) ||
        vocab_is(vocab, token, REINS_PIECE_SPECIAL)) {
        return false;
    }
    size_t last = before.size - 1;
    while (last > 0 && (before.bytes[last] & 0xC0) == 0x80) {
        last--;
    }
    return (after.bytes[0] & 0xC0) == 0x80 || (is_word_at(before, last) && is_word_at(after, 0));
}
