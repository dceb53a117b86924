#include "core/gbnf/gbnf.h"

#include "core/error.h"
#include "core/gbnf/parse.h"
#include "core/gbnf/states.h"

#include <assert.h>
#include <string.h>

typedef struct {
    grammar table; /* first, so that a pointer to it points to the whole */
    gbnf_program program;
    const token_trie *tokens;
    token_trie own_tokens; /* what `tokens` points to, unless the trie is shared */
    size_t cache_bytes;
    bool names_tokens;
} gbnf_grammar;

typedef struct {
    grammar_matcher table; /* likewise */
    const gbnf_grammar *grammar;
    const reins_vocab *vocab;
    gbnf_states states;
    size_t collect_at;     /* a size of `states` */
    ARRAY(set_id) history; /* the state after each number of tokens; stale before `settled` */
    size_t settled;
    int64_t yielded_work; /* what an operation had done when it yielded; 0 once it is through */
    uint32_t *words;
    set_id masked; /* the state that `words` is for, or EMPTY_SET */
    set_id *path;  /* by depth in the trie */
} gbnf_matcher;

/* In place of the first state, which is built when it is needed, where that can yield. */
enum { NOT_STARTED = -1 };

static size_t word_count(const reins_vocab *vocab) {
    return ((size_t)vocab->count + 31) / 32;
}

static reins_status outcome(gbnf_matcher *self, reins_error *error) {
    if (self->states.status == REINS_YIELDED) {
        self->yielded_work = self->states.work;
        return REINS_YIELDED;
    }
    /* What came before the one that yielded is done again first, and has nothing to learn. */
    if (self->states.work > self->yielded_work) {
        self->yielded_work = 0;
    }
    if (self->states.status == REINS_ERROR_FAILED) {
        return error_failed(error,
                            "the grammar is too ambiguous: one token took more than %d steps. Look "
                            "for repetitions that can match the same text",
                            STATES_WORK_MAX);
    }
    return self->states.status == REINS_OK ? REINS_OK : error_memory(error);
}

/* Starts each operation, and gives the state that it works from. After a yield, the moves that were
 * learnt are what lets the next call get further, so none are forgotten. */
static reins_status begin(gbnf_matcher *self, set_id *state, reins_error *error) {
    if (self->yielded_work == 0 && self->history.at[0] != NOT_STARTED &&
        states_size(&self->states) > self->collect_at) {
        self->masked = EMPTY_SET;
        if (!states_collect(&self->states, self->history.at + self->settled,
                            self->history.count - self->settled)) {
            return error_memory(error);
        }
        self->collect_at = MAX(self->grammar->cache_bytes, 2 * states_size(&self->states));
    }
    states_begin(&self->states, self->table.budget ? self->yielded_work : 0, self->table.budget);
    if (self->history.at[0] == NOT_STARTED) {
        set_id first = states_first(&self->states);
        if (self->states.status != REINS_OK) {
            return outcome(self, error);
        }
        self->history.at[0] = first;
    }
    *state = *array_last(&self->history);
    return REINS_OK;
}

static set_id after_bytes(gbnf_matcher *self, set_id state, reins_token token) {
    slice text = vocab_text(self->vocab, token);
    for (size_t i = 0; i < text.size && state != EMPTY_SET; i++) {
        state = states_after_byte(&self->states, state, (uint8_t)text.bytes[i]);
    }
    return text.size > 0 ? state : EMPTY_SET;
}

static bool takes_whole(const gbnf_matcher *self, set_id state, reins_token token) {
    item_span waiting = sets_get(&self->states.sets, state);
    for (size_t i = 0; self->grammar->names_tokens && i < waiting.count; i++) {
        if (takes_token(self->grammar->program.code.at[waiting.at[i].at], token)) {
            return true;
        }
    }
    return false;
}

static bool allows(gbnf_matcher *self, set_id state, reins_token token) {
    if (vocab_is(self->vocab, token, REINS_PIECE_END)) {
        return states_is_complete(&self->states, state);
    }
    return after_bytes(self, state, token) != EMPTY_SET || takes_whole(self, state, token);
}

static reins_status filter(grammar_matcher *matcher, reins_token *tokens, int32_t *count,
                           reins_error *error) {
    gbnf_matcher *self = (gbnf_matcher *)matcher;
    set_id state = EMPTY_SET;
    TRY(begin(self, &state, error));
    int32_t kept = 0;
    for (int32_t i = 0; i < *count; i++) {
        if (allows(self, state, tokens[i])) {
            tokens[kept++] = tokens[i];
        }
    }
    *count = kept;
    return outcome(self, error);
}

/* ---- The whole vocabulary ---- */

static void set_bit(uint32_t *words, reins_token token, bool on) {
    uint32_t bit = 1U << ((uint32_t)token % 32);
    uint32_t *word = &words[(uint32_t)token / 32];
    *word = on ? *word | bit : *word & ~bit;
}

static void mask_by_bytes(gbnf_matcher *self, set_id state) {
    const trie_node *nodes = self->grammar->tokens->nodes.at;
    size_t count = self->grammar->tokens->nodes.count;
    self->path[0] = state;
    for (size_t at = 0; at < count;) {
        trie_node node = nodes[at];
        set_id next = states_after_byte(&self->states, self->path[node.depth], node.byte);
        if (next == EMPTY_SET) {
            at = node.next;
            continue;
        }
        self->path[node.depth + 1] = next;
        if (node.token != REINS_NO_TOKEN) {
            set_bit(self->words, node.token, true);
        }
        at++;
    }
}

/* Fills the words. A !<token> allows all but one, and two that differ allow all. */
static void mask_by_tokens(gbnf_matcher *self, set_id state) {
    const gbnf_instruction *code = self->grammar->program.code.at;
    item_span waiting = sets_get(&self->states.sets, state);
    reins_token excepted = REINS_NO_TOKEN;
    memset(self->words, 0, word_count(self->vocab) * sizeof *self->words);
    for (size_t i = 0; self->grammar->names_tokens && i < waiting.count; i++) {
        gbnf_instruction here = code[waiting.at[i].at];
        if (here.opcode == GBNF_TOKEN) {
            set_bit(self->words, here.operand, true);
        } else if (here.opcode == GBNF_NOT_TOKEN) {
            excepted = here.operand;
        }
    }
    if (excepted != REINS_NO_TOKEN) {
        for (reins_token token = 0; token < self->vocab->count; token++) {
            set_bit(self->words, token, true);
        }
        set_bit(self->words, excepted, takes_whole(self, state, excepted));
    }
}

static reins_status mask(grammar_matcher *matcher, const uint32_t **words, reins_error *error) {
    gbnf_matcher *self = (gbnf_matcher *)matcher;
    set_id state = EMPTY_SET;
    TRY(begin(self, &state, error));
    if (state != self->masked) {
        mask_by_tokens(self, state);
        mask_by_bytes(self, state);
        for (size_t i = 0; i < self->vocab->ends.count; i++) {
            set_bit(self->words, self->vocab->ends.at[i], states_is_complete(&self->states, state));
        }
        self->masked = self->states.status == REINS_OK ? state : EMPTY_SET;
    }
    *words = self->words;
    return outcome(self, error);
}

/* ---- The sequence ---- */

static reins_status push(grammar_matcher *matcher, reins_token token, reins_error *error) {
    gbnf_matcher *self = (gbnf_matcher *)matcher;
    set_id state = EMPTY_SET;
    TRY(begin(self, &state, error));
    set_id next = after_bytes(self, state, token);
    if (self->grammar->names_tokens) {
        next = states_after_token(&self->states, state, token, next);
    }
    TRY(outcome(self, error));
    if (next == EMPTY_SET || vocab_is(self->vocab, token, REINS_PIECE_END)) {
        return error_input(error, "the grammar doesn't allow token %d here", token);
    }
    return array_push(&self->history, next) ? REINS_OK : error_memory(error);
}

static void rewind_to(grammar_matcher *matcher, int32_t length) {
    gbnf_matcher *self = (gbnf_matcher *)matcher;
    assert((size_t)length >= self->settled);
    self->history.count = MIN(self->history.count, (size_t)length + 1);
}

static void settle(grammar_matcher *matcher, int32_t length) {
    gbnf_matcher *self = (gbnf_matcher *)matcher;
    self->yielded_work = 0;
    self->settled = MAX(self->settled, MIN((size_t)length, self->history.count - 1));
}

static void free_matcher(grammar_matcher *matcher) {
    gbnf_matcher *self = (gbnf_matcher *)matcher;
    states_free(&self->states);
    array_free(&self->history);
    free(self->words);
    free(self->path);
    free(self);
}

static reins_status prepare(gbnf_matcher *self, reins_error *error) {
    self->words = calloc(word_count(self->vocab), sizeof *self->words);
    self->path = calloc((size_t)self->vocab->longest + 1, sizeof *self->path);
    if (!self->words || !self->path || !states_init(&self->states, &self->grammar->program) ||
        !array_push(&self->history, NOT_STARTED)) {
        return error_memory(error);
    }
    return REINS_OK;
}

static reins_status start(const grammar *compiled, grammar_matcher **matcher, reins_error *error) {
    const gbnf_grammar *source = (const gbnf_grammar *)compiled;
    gbnf_matcher *self = malloc(sizeof *self);
    if (!self) {
        return error_memory(error);
    }
    *self = (gbnf_matcher){
        .table = {filter, mask, push, rewind_to, settle, free_matcher, .checks = NULL},
        .grammar = source,
        .vocab = source->tokens->vocab,
        .collect_at = source->cache_bytes};
    reins_status status = prepare(self, error);
    if (status != REINS_OK) {
        free_matcher(&self->table);
        return status;
    }
    *matcher = &self->table;
    return REINS_OK;
}

/* ---- The grammar ---- */

static void free_grammar(grammar *compiled) {
    gbnf_program_free(&((gbnf_grammar *)compiled)->program);
    token_trie_free(&((gbnf_grammar *)compiled)->own_tokens);
    free(compiled);
}

reins_status gbnf_check(slice source, reins_error *error) {
    gbnf_program program = {0};
    reins_status status = gbnf_parse(source, NULL, &program, error);
    gbnf_program_free(&program);
    return status;
}

reins_status gbnf_compile(slice source, const token_trie *tokens, size_t cache_bytes,
                          grammar **compiled, reins_error *error) {
    gbnf_grammar *self = malloc(sizeof *self);
    if (!self) {
        return error_memory(error);
    }
    *self = (gbnf_grammar){{start, free_grammar, GRAMMAR_OF_ANSWER, .vocab = tokens->vocab},
                           .tokens = tokens,
                           .cache_bytes = cache_bytes};
    reins_status status = gbnf_parse(source, tokens->vocab, &self->program, error);
    if (status != REINS_OK) {
        free_grammar(&self->table);
        return status;
    }
    self->table.bytes =
        sizeof *self + array_bytes(&self->program.code) + array_bytes(&self->program.rules);
    for (size_t at = 0; at < self->program.code.count; at++) {
        uint8_t opcode = self->program.code.at[at].opcode;
        self->names_tokens |= opcode == GBNF_TOKEN || opcode == GBNF_NOT_TOKEN;
    }
    *compiled = &self->table;
    return REINS_OK;
}

reins_grammar *reins_grammar_new(const reins_vocab *vocab, const char *gbnf, size_t size,
                                 reins_error *error) {
    token_trie tokens = {0};
    grammar *compiled = NULL;
    if (token_trie_build(&tokens, vocab, error) != REINS_OK ||
        gbnf_compile((slice){gbnf, size}, &tokens, GBNF_CACHE_BYTES, &compiled, error) !=
            REINS_OK) {
        token_trie_free(&tokens);
        return NULL;
    }
    gbnf_grammar *self = (gbnf_grammar *)compiled;
    self->own_tokens = tokens;
    self->tokens = &self->own_tokens;
    return compiled;
}

void reins_grammar_free(reins_grammar *compiled) {
    if (compiled) {
        compiled->free(compiled);
    }
}
