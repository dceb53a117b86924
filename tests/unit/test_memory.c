/* What libreins allocates: nothing per token, little per token of history, and an error, never a
 * crash or a leak, when an allocation fails. The linker sends its allocations through here. */
#include "core/gbnf/gbnf.h"
#include "core/generation/state.h"
#include "core/random.h"
#include "support/matcher_walk.h"
#include "support/random_sampling.h"

#include <malloc.h>

static struct {
    long calls, failing_call; /* 0 fails none */
    long live_blocks, live_bytes;
} heap;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-use-internal-linkage):
// the linker's names
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *block);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
void *__wrap_aligned_alloc(size_t alignment, size_t size);
void __wrap_free(void *block);

static bool is_granted(void) {
    return ++heap.calls != heap.failing_call;
}

static void *counted(void *block, int sign) {
    heap.live_blocks += block ? sign : 0;
    heap.live_bytes += sign * (long)malloc_usable_size(block);
    return block;
}

void *__wrap_malloc(size_t size) {
    return is_granted() ? counted(__real_malloc(size), 1) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_granted() ? counted(__real_calloc(count, size), 1) : NULL;
}

void *__wrap_realloc(void *block, size_t size) {
    return is_granted() ? counted(__real_realloc(counted(block, -1), size), 1) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return is_granted() ? counted(__real_aligned_alloc(alignment, size), 1) : NULL;
}

void __wrap_free(void *block) {
    __real_free(counted(block, -1));
}

/* PCRE2 is a library of its own, so it has to be told to allocate here. */
static pcre2_general_context *pcre2_heap;

// NOLINTBEGIN(bugprone-macro-parentheses): a type can't take them
#define ALLOCATES_HERE(type, name, parameters, ...)                                                \
    type *__real_##name parameters;                                                                \
    type *__wrap_##name parameters;                                                                \
    type *__wrap_##name parameters {                                                               \
        must(!usual);                                                                              \
        return __real_##name(__VA_ARGS__);                                                         \
    }
ALLOCATES_HERE(pcre2_compile_context, pcre2_compile_context_create_8, (void *usual), pcre2_heap)
ALLOCATES_HERE(pcre2_match_context, pcre2_match_context_create_8, (void *usual), pcre2_heap)
ALLOCATES_HERE(pcre2_match_data, pcre2_match_data_create_8, (uint32_t pairs, void *usual), pairs,
               pcre2_heap)
// NOLINTEND(bugprone-macro-parentheses)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-use-internal-linkage)

static void *pcre2_allocate(size_t size, void *user) {
    (void)user;
    return __wrap_malloc(size);
}

static void pcre2_release(void *block, void *user) {
    (void)user;
    __wrap_free(block);
}

enum { COUNT = 400 };

static const char *const everything[][2] = {
    {"script", "((\"a\" : temp ~ 0.3))\nb\n(\"cab\" : 999)\n\"dd\" >>"},
    {"rules",
     "anywhere:\n after 2 \"c\", in \"b\" to /d+/: temp = 1; favor \"cab\" by 1\n"
     " before 50 tokens:\n  replace /(c)cb?/ with \"$1d\"\n  every 9 tokens: write \"ca\"\n"
     " within 3 words of \"dd\": ban \"bdd\""},
    {"extra_scripts", "(\"d\" : 1)"},
    {"banned_strings", "abc"},
    {"banned_strings", "ba"},
    {"banned_regex", "a{3}c+a"},
    {"reasoning_tokens", "dd,aa"},
    {"reasoning_budget", "6"},
    {"reasoning_budget_message", "cab"},
    {"stop", "dcdcdcdcdcdcdcdcdcdc"},
    {"logit_bias", "3+1"},
    {"allowlist_unicode_rule", "latin"},
    {"allowlist_keyword", "cd"},
    {"allowlist_unicode_rule", "97..100"},
    {"allowlist_pieces", "ab"},
    {"dry_sequence_breakers", "cd"},
    {"dry_multiplier", "0.8"},
    {"penalty_repeat", "1.1"},
    {"seqrep_min_length", "12"},
    {"seqrep_tolerance", "2"},
    {"seqrep_merge", "2"},
    {"seqrep_rewind_length", "14"},
    {"seed", "1"},
};

static reins_status host_start(host *self, const token_list *prompt, bool learns,
                               reins_error *error) {
    static reins_piece pieces[COUNT];
    for (int i = 0; i < COUNT; i++) {
        pieces[i] = (reins_piece){&"abcddcaccbdd"[i % 9], 1 + (uint32_t)i / 9 % 3, 0};
    }
    self->vocab = reins_vocab_new(pieces, COUNT, NULL, NULL, error);
    self->options = reins_options_new();
    if (!self->vocab || !self->options) {
        return error_memory(error);
    }
    for (size_t i = 0; i < COUNT_OF(everything); i++) {
        TRY(reins_options_set(self->options, everything[i][0], everything[i][1],
                              strlen(everything[i][1]), error));
    }
    TRY(reins_options_set(self->options, "n_probs", learns ? "2" : "0", 1, error));
    TRY(reins_options_set(self->options, "adaptive_target", learns ? ".5" : "-1", 2, error));
    self->rules = reins_rules_new(self->vocab, self->options, error);
    if (self->rules) {
        self->generation = reins_generation_new(self->rules, self->options, prompt->at,
                                                (int32_t)prompt->count, error);
    }
    return self->generation ? REINS_OK : error->status;
}

static const float *logits_after(uint64_t prefix) {
    static float logits[COUNT];
    for (reins_token token = 0; token < COUNT; token++) {
        logits[token] = (float)(8 * random_unit(random_extend(prefix, token)));
    }
    return logits;
}

static reins_status host_generate(host *self, int steps, reins_error *error) {
    for (int i = 0; i < steps; i++) {
        const float *logits = logits_after(generation_prefix(self->generation));
        reins_generation_draft(self->generation, NULL, (reins_token[4]){0}, 4);
        reins_step step;
        TRY(reins_generation_sample(self->generation, logits, &step, error));
        must(step.finish == REINS_RUNNING);
        reins_generation_release(self->generation, &(size_t){0});
    }
    return REINS_OK;
}

static void discard_event(void *user, const char *json, size_t size) {
    (void)user;
    must(json[size - 1] == '}');
}

static reins_status sampling(host *self, reins_error *error) {
    reins_generation_trace(self->generation, discard_event, NULL);
    reins_status status = host_generate(self, 60, error);
    reins_generation_cancel(self->generation);
    for (slice text = {"", 1}; text.size > 0;) {
        text.bytes = reins_generation_release_part(self->generation, &text.size, &(reins_part){0});
        must(!slice_contains(text, slice_of("ba")));
    }
    return status;
}

static reins_status proposing_and_cloning(host *self, reins_error *error) {
    reins_token tokens[30] = {0};
    for (int32_t count = 0; count < (int32_t)COUNT_OF(tokens); count++) {
        reins_step step;
        TRY(reins_generation_propose(self->generation, tokens, count, logits_after((uint64_t)count),
                                     &step, error));
        tokens[count] = count % 7 == 0 ? 2 : step.token;
    }
    reins_generation *twin = reins_generation_clone(self->generation, error);
    reins_generation_free(self->generation);
    self->generation = twin;
    return twin ? REINS_OK : error->status;
}

/* The prefill starts inside the second token. */
static reins_status continuing(host *self, reins_error *error) {
    static const reins_token prompt[] = {1, 20, 12, 3, 19};
    TRY(reins_options_set(self->options, "prefill_bytes", "8", 1, error));
    reins_generation_free(self->generation);
    self->generation =
        reins_generation_new(self->rules, self->options, prompt, COUNT_OF(prompt), error);
    return self->generation ? host_generate(self, 5, error) : error->status;
}

static void keep_error(void *error, const reins_error *finding) {
    *(reins_error *)error = *finding;
}

static reins_status checking_and_explaining(host *self, reins_error *error) {
    TRY(reins_check(self->vocab, self->options, keep_error, error));
    reins_generation_trace(self->generation, discard_event, NULL);
    for (reins_token token = 0; token < 40; token++) {
        TRY(reins_generation_accept(self->generation, token, error));
    }
    TRY(reins_generation_rewind(self->generation, 20, error));
    return reins_generation_explain(self->generation, error);
}

static reins_status follow_grammar(grammar_matcher *matcher, reins_error *error) {
    for (int i = 0; i < 12; i++) {
        const uint32_t *words;
        TRY(matcher->mask(matcher, &words, error));
        reins_token token = COUNT - 1;
        while (token > 0 && !mask_has(words, token)) {
            token--;
        }
        TRY(matcher->push(matcher, token, error));
    }
    matcher->rewind(matcher, 3);
    return matcher->filter(matcher, (reins_token[]){0, 1, 2}, &(int32_t){3}, error);
}

static reins_status matching_a_grammar(host *self, reins_error *error) {
    slice source = slice_of("root ::= (\"a\" root \"b\" | item{1,3})+\nitem ::= [^ab] | \"dd\"");
    token_trie trie = {0};
    grammar *compiled = NULL;
    grammar_matcher *matcher = NULL;
    reins_status status = token_trie_build(&trie, self->vocab, error);
    status = status ? status : gbnf_compile(source, &trie, 256, &compiled, error);
    status = status ? status : compiled->start(compiled, &matcher, error);
    status = status ? status : follow_grammar(matcher, error);
    if (matcher) {
        matcher->free(matcher);
    }
    if (compiled) {
        compiled->free(compiled);
    }
    token_trie_free(&trie);
    return status;
}

/* Token n is the nth of a few words, so the chat is reused, and the reply soon loops. */
static reins_status guarding_words(host *self, reins_error *error) {
    static const char *const settings[][2] = {
        {"loop_guard", "1"},   {"loop_length", "5"}, {"ban_reuse_words", "3"},
        {"reply_header", "a"}, {"user_header", "b"}, {"rules", "on loop: temp = 1"},
        {"seed", "1"}};
    static const reins_token prompt[] = {0, 2, 3, 4, 5, 2, 4, 1, 5, 0};
    static const float logits[] = {-9, -9, 1, 0, 0, 0};
    reins_piece pieces[COUNT_OF(logits)];
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        pieces[i] = (reins_piece){&" a b c d e f"[2 * i], 2, 0};
    }
    host_free(self);
    *self = (host){reins_vocab_new(pieces, COUNT_OF(pieces), NULL, NULL, error),
                   reins_options_new(), NULL, NULL};
    if (!self->vocab || !self->options) {
        return error_memory(error);
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        TRY(reins_options_set(self->options, settings[i][0], settings[i][1], strlen(settings[i][1]),
                              error));
    }
    self->rules = reins_rules_new(self->vocab, self->options, error);
    self->generation = self->rules ? reins_generation_new(self->rules, self->options, prompt,
                                                          COUNT_OF(prompt), error)
                                   : NULL;
    if (!self->generation) {
        return error->status;
    }
    for (int i = 0; i < 80; i++) {
        TRY(reins_generation_sample(self->generation, logits, &(reins_step){0}, error));
    }
    must(self->generation->guard.loops.count > 0);
    return REINS_OK;
}

static reins_status start(host *self, reins_error *error) {
    return host_start(self, &(token_list){(reins_token[]){1, 2}, 2, 2}, true, error);
}

/* Fails each allocation in turn, from `first` on. */
static void sweep(reins_status (*job)(host *, reins_error *), long first) {
    long blocks = heap.live_blocks;
    int errors = 0;
    reins_status status = REINS_ERROR_MEMORY;
    for (heap.failing_call = first, heap.calls = first; heap.calls >= heap.failing_call - 1;
         heap.failing_call++) {
        heap.calls = 0;
        host h = {0};
        reins_error error;
        status = start(&h, &error);
        status = status ? status : job(&h, &error);
        require(status == REINS_OK || status == REINS_ERROR_MEMORY, "call %ld: %s",
                heap.failing_call, error.message);
        errors += status != REINS_OK;
        host_free(&h);
        require(heap.live_blocks == blocks, "failing call %ld leaks", heap.failing_call);
    }
    print_message("%ld allocations failed in turn, %d to an error\n", heap.calls - first + 1,
                  errors);
    heap.failing_call = 0;
    must(status == REINS_OK && errors > 10);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    sweep(sampling, 1);
    host h = {0};
    heap.calls = 0;
    must(start(&h, &(reins_error){0}) == REINS_OK);
    long after_start = heap.calls + 1;
    host_free(&h);
    sweep(proposing_and_cloning, after_start);
    sweep(continuing, after_start);
    sweep(checking_and_explaining, after_start);
    sweep(matching_a_grammar, after_start);
    sweep(guarding_words, after_start);
}

static void tokens_cost_no_allocations_and_few_bytes(void **state) {
    (void)state;
    token_list prompt = {0};
    random_history(&(dice){1, 0}, &prompt, 1000, COUNT);
    host h = {0};
    reins_error error;
    must(host_start(&h, &prompt, false, &error) == REINS_OK &&
         host_generate(&h, 4000, &error) == REINS_OK);
    long calls = heap.calls;
    long bytes = heap.live_bytes;
    int32_t length = generation_length(h.generation);
    must(host_generate(&h, 40000, &error) == REINS_OK);
    length = generation_length(h.generation) - length;
    print_message("%d tokens: %ld allocations, %ld bytes a token\n", length, heap.calls - calls,
                  (heap.live_bytes - bytes) / length);
    /* Two dozen arrays grow geometrically, so each is moved a few times. */
    must(length > 20000 && heap.calls - calls < length / 100);
    host_free(&h);

    random_history(&(dice){2, 0}, &prompt, 100000, COUNT);
    bytes = heap.live_bytes;
    h = (host){0};
    must(host_start(&h, &prompt, false, &error) == REINS_OK &&
         host_generate(&h, 1000, &error) == REINS_OK);
    must(heap.live_bytes - bytes < 64 * (long)prompt.count);
    host_free(&h);
    array_free(&prompt);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(tokens_cost_no_allocations_and_few_bytes),
    };
    pcre2_heap = pcre2_general_context_create(pcre2_allocate, pcre2_release, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    pcre2_general_context_free(pcre2_heap);
    return failed;
}
