/* On the real model's vocabulary, a GBNF grammar must allow the tokens that libllama's does. */
#include "core/gbnf/gbnf.h"
#include "core/utf8.h"
#include "engine/llama/state.h"
#include "support/matcher_walk.h"

#include <math.h>

/* The model's vocabulary with only some of its tokens. The others spell nothing. */
typedef struct {
    reins_vocab *vocab;
    token_trie trie;
    token_list tokens;
} selection;

static const struct llama_vocab *their_vocab;
static selection whole_characters, few_letters;

typedef struct {
    const char *source;
    struct llama_sampler *fresh;
    const token_list *asked;
} comparison;

static void compare(void *user, const token_list *tokens, const uint32_t *words) {
    const comparison *with = user;
    struct llama_sampler *sampler = llama_sampler_clone(with->fresh);
    for (size_t i = 0; i < tokens->count; i++) {
        llama_sampler_accept(sampler, tokens->at[i]);
    }
    size_t count = with->asked->count;
    llama_token_data *data = calloc(count, sizeof *data);
    must(data);
    for (size_t i = 0; i < count; i++) {
        data[i].id = with->asked->at[i];
    }
    llama_sampler_apply(sampler, &(llama_token_data_array){data, count, -1, false});
    for (size_t i = 0; i < count; i++) {
        require(mask_has(words, data[i].id) == (data[i].logit != -INFINITY),
                "token %d after %zu, in\n%s", data[i].id, tokens->count, with->source);
    }
    free(data);
    llama_sampler_free(sampler);
}

static void walk_beside_libllama(dice *from, const char *source, const selection *on, int steps) {
    grammar *compiled;
    reins_error error;
    size_t cache_bytes = one_in(from, 2) ? 0 : GBNF_CACHE_BYTES;
    require(gbnf_compile(slice_of(source), &on->trie, cache_bytes, &compiled, &error) == REINS_OK,
            "%s\n%s", error.message, source);
    comparison with = {source, llama_sampler_init_grammar(their_vocab, source, "root"),
                       &on->tokens};
    require(with.fresh, "%s", source);
    walk_at_random(from, &(matcher_walk){on->vocab, compiled, steps, &on->tokens, compare, &with});
    llama_sampler_free(with.fresh);
    compiled->free(compiled);
}

static void on_a_written_grammar(dice *from) {
    static const char *const sources[] = {
        "root ::= \"[\" gap (value (\",\" gap value)*)? \"]\"\n"
        "value ::= (root | text | \"-\"? [0-9]{1,4} | \"null\") gap\n"
        "text ::= \"\\\"\" ([^\"\\\\\\x00-\\x1F] | \"\\\\\" [\"\\\\n])* \"\\\"\"\n"
        "gap ::= ([ \\n] gap)?",

        "root ::= line{1,3}\nline ::= [1-3] \". \" [^\\n.]{2,30} \".\" \"\\n\"?",

        "root ::= ([а-яé] | [\\u4E00-\\u9FFF] | \"…\" | \" \")+ (\"yes\" | \"no\")",

        /* Every model of set-up has that name, and in SmolLM2 token 1 is a special one. */
        "root ::= <[1]> !<|endoftext|> !<[198]>{0,2} (<[198]> | \"),\") .*",
    };
    walk_beside_libllama(from, sources[from->seed % COUNT_OF(sources)], &whole_characters, 10);
}

static void written_grammars_on_the_whole_vocabulary(void **state) {
    (void)state;
    for_each_seed(4, on_a_written_grammar);
}

enum { RULES = 4 };

static const char *const terminals[] = {"\"a\"", "\"e\"", "\"ta\"", "[at]", "[^a]", "[a-e]", "."};
static const char *const counts[] = {"*", "+", "?", "{2}", "{0,2}", "{1,3}", "{2,}"};

/* Calls rules from `callable` on, until a terminal has ruled out left recursion. A repeated group
 * starts with one, since libllama can't repeat what may match nothing. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static void write_sequence(dice *from, buffer *to, int callable, int depth) {
    for (int items = roll(from, 4); items > 0; items--) {
        int kind = roll(from, depth > 0 ? 5 : 3);
        if (kind == 0 && callable < RULES) {
            append(to, " r%d", callable + roll(from, RULES - callable));
        } else if (kind == 3) {
            append(to, " (%s", ROLL_FROM(from, terminals));
            write_sequence(from, to, 0, depth - 1);
            append(to, ")%s", ROLL_FROM(from, counts));
        } else if (kind == 4) {
            append(to, " (");
            write_sequence(from, to, callable, depth - 1);
            append(to, " |");
            write_sequence(from, to, callable, depth - 1);
            append(to, ")");
        } else {
            append(to, " %s", ROLL_FROM(from, terminals));
            callable = 0;
        }
    }
}

static void on_a_random_grammar(dice *from) {
    buffer source = {0};
    append(&source, "root ::= r0 r1\n");
    for (int rule = 0; rule < RULES; rule++) {
        append(&source, "r%d ::= \"\"", rule);
        write_sequence(from, &source, rule + 1, 2);
        append(&source, " | \"\"");
        write_sequence(from, &source, rule + 1, 1);
        append(&source, "\n");
    }
    /* Short, because ambiguity takes libllama exponential time. */
    walk_beside_libllama(from, source.at, &few_letters, 4);
    array_free(&source);
}

static void random_grammars_on_short_tokens(void **state) {
    (void)state;
    for_each_seed(150, on_a_random_grammar);
}

/* libllama lets invalid UTF-8 through, and refuses the start of a character if a negated class
 * lists any that starts alike. */
static bool is_whole_characters(slice text) {
    return utf8_valid_prefix(text.bytes, text.size) == text.size &&
           !memchr(text.bytes, '\0', text.size);
}

static bool is_few_letters(slice text) {
    size_t letters = 0;
    while (letters < text.size &&
           slice_contains(slice_of("aet"), (slice){text.bytes + letters, 1})) {
        letters++;
    }
    return letters == text.size && letters <= 2;
}

static void select_tokens(selection *self, const reins_vocab *all, bool (*is_wanted)(slice text)) {
    reins_piece *pieces = calloc((size_t)all->count, sizeof *pieces);
    must(pieces);
    for (reins_token token = 0; token < all->count; token++) {
        slice text = vocab_text(all, token);
        bool wanted = is_wanted(text) || vocab_is(all, token, REINS_PIECE_END);
        pieces[token] =
            (reins_piece){text.bytes, wanted ? (uint32_t)text.size : 0, all->pieces[token].flags};
        must(!wanted || array_push(&self->tokens, token));
    }
    self->vocab = reins_vocab_new(pieces, all->count, NULL, NULL, NULL);
    must(self->vocab && token_trie_build(&self->trie, self->vocab, NULL) == REINS_OK);
    free(pieces);
}

static void selection_free(selection *self) {
    array_free(&self->tokens);
    token_trie_free(&self->trie);
    reins_vocab_free(self->vocab);
}

int main(void) {
    reins_options *options = reins_options_new();
    llama_backend_request request = {.path = REINS_DEFAULT_MODEL, options, .vocab_only = true};
    backend *model;
    reins_error error;
    require(llama_backend_open(&request, &model, &error) == REINS_OK, "%s", error.message);
    their_vocab = ((backend_state *)model)->tokenizer.vocab;
    select_tokens(&whole_characters, model->vocab, is_whole_characters);
    select_tokens(&few_letters, model->vocab, is_few_letters);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_grammars_on_the_whole_vocabulary),
        cmocka_unit_test(random_grammars_on_short_tokens),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    selection_free(&whole_characters);
    selection_free(&few_letters);
    model->close(model);
    reins_options_free(options);
    return failed;
}
