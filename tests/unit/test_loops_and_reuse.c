/* What counts as a loop or as reuse, on texts too long for tests/cases, and the promises of both on
 * random ones. */
#include "core/random.h"
#include "core/repetition/runaway.h"
#include "support/random_sampling.h"
#include "support/scripted_model.h"

#define USER(text) "<|user|>" text "<|end|>"
#define REPLY(text) "<|reply|>" text "<|end|>"
#define MARKERS "<|user|>·<|reply|>·"

static reins_options *options_for_chats(void) {
    reins_options *options = reins_options_new();
    set_option(options, "reply_header", "<|reply|>");
    set_option(options, "spec_type", "none");
    set_option(options, "max_tokens", "3000");
    return options;
}

/* By the longest token each time. */
static reins_token longest_token(const reins_vocab *vocab, slice text) {
    reins_token best = text.size > 0 ? (uint8_t)text.bytes[0] : END_TOKEN;
    for (reins_token token = END_TOKEN; token < vocab->count; token++) {
        slice piece = vocab_text(vocab, token);
        best =
            piece_starts(piece, text) && piece.size > vocab_text(vocab, best).size ? token : best;
    }
    return best;
}

static token_list tokens_of(const reins_vocab *vocab, const char *text) {
    token_list tokens = {0};
    for (slice rest = slice_of(text); rest.size > 0;) {
        must(array_push(&tokens, longest_token(vocab, rest)));
        rest = slice_from(rest, vocab_text(vocab, *array_last(&tokens)).size);
    }
    return tokens;
}

/* ---- A model that wants to write one text, and ends once it has been turned from it ---- */

typedef struct {
    reins_vocab *vocab;
    buffer wish;
    token_list prompt;
} wishing_model;

static void wished_logits(const void *user, const token_list *tokens, float *logits) {
    const wishing_model *self = user;
    memset(logits, 0, (size_t)self->vocab->count * sizeof *logits);
    logits[END_TOKEN] = 1;
    slice rest = rest_of_wish(&self->wish, self->vocab, tokens, self->prompt.count);
    logits[longest_token(self->vocab, rest)] = 8;
}

/* With `by_words`, each word of the wish is a token, with the space before it. Else each byte is.
 */
static bool is_changed(reins_options *options, const char *chat, const char *wish, bool by_words) {
    buffer words = {0};
    append(&words, MARKERS);
    for (const char *at = wish; by_words && *at; at++) {
        append(&words, "%s%c", at > wish && strchr(" .,\n", *at) ? "·" : "", *at);
    }
    wishing_model wishing = {.vocab = vocab_of_words(words.at)};
    append(&wishing.wish, "%s", wish);
    words.count = 0;
    append(&words, "%s<|reply|>", chat);
    wishing.prompt = tokens_of(wishing.vocab, words.at);
    scripted_model model = scripted_model_of(wishing.vocab, wished_logits, &wishing);
    set_option(options, "temp", "0");
    result out = generate(&model, options, &wishing.prompt);
    require(out.error.status == REINS_OK, "%s", out.error.message);
    bool has_changed = strcmp(text_of(&out.text), wish) != 0 || out.rewinds > 0;
    result_free(&out);
    array_free(&words);
    array_free(&wishing.wish);
    array_free(&wishing.prompt);
    reins_vocab_free(wishing.vocab);
    return has_changed;
}

typedef struct {
    bool is_changed;
    const char *chat, *wish;
} example;

static void expect_examples(reins_options *options, const example *examples, size_t count) {
    for (const example *each = examples; each < examples + count; each++) {
        for (int by_words = 0; by_words < 2; by_words++) {
            require(is_changed(options, each->chat, each->wish, by_words) == each->is_changed,
                    "by %s:\n%s", by_words ? "words" : "bytes", each->wish);
        }
    }
    reins_options_free(options);
}

#define LINE "The old dog ran down the long road to find his lost bone."
#define ITEM "will get a message as soon as it has left the shop"
#define NAME "Sir Algernon Percival de Vere Featherstonehaugh of Upper Little Wallop Hall"
#define ROW "| the lamp is packed and is waiting in the cold dark cellar |\n"
#define CODE "return the sum of all rows that have some value in them\n"
#define SHORT_ITEMS "- red fox\n- old hen\n- big cat\n- wet dog\n"

static void what_is_a_loop(void **state) {
    static const example examples[] = {
        {true, "", LINE " " LINE " End."},
        {true, "", LINE " The old cat ran down the very long road to find his lost bone. End."},
        {false, "", LINE " The old dog ran home and slept until the sun was up."},
        {true, "", LINE " The Old Dog Ran Down The Long Road To Find His Lost Bone. End."},
        {true, "", "no no no no no no no no no no no no no no no no no no no no no no"},
        {true, "",
         "今天的天气非常好我们一起去公园里散步看花吧。今天的天气非常好我们一起去公园里散步看花吧。"
         "好"},
        {false, USER("Say it twice: " LINE), LINE " " LINE " End."},
        {false, USER("Hi") REPLY(LINE) USER("Again"), LINE " End."},
        {true, USER("Hi") REPLY(LINE) USER("Again"), LINE " " LINE " End."},
        {false, "", "I met " NAME " and then wrote to " NAME " again."},
        {false, "", "Call 1 2 3 4 5 6 7 8 9 10 11, and again 1 2 3 4 5 6 7 8 9 10 11 now."},
        {false, "", ROW ROW ROW},
        {false, "", "```\n" CODE CODE CODE "```"},
        {false, "", "    " CODE "    " CODE},
        {false, "", "- Ann " ITEM "\n- Bob " ITEM "\n- Cy " ITEM "\n"},
        {true, "", "1. Ann " ITEM "\n2. Bob " ITEM "\n3. Ann " ITEM "\n4. No"},
        {true, "", "- Nobody is in\n- Ann " ITEM "\n- Bob " ITEM "\n"},
        {true, "", "- " LINE " " LINE " End."},
        {false, "", "One:\n- Ann " ITEM "\nTwo:\n- Ann " ITEM "\n"},
        {false, "", SHORT_ITEMS SHORT_ITEMS SHORT_ITEMS},
    };
    (void)state;
    reins_options *options = options_for_chats();
    set_option(options, "loop_guard", "1");
    expect_examples(options, examples, COUNT_OF(examples));
}

static bool are_rounds_changed(const char *round, int count, bool is_given) {
    buffer wish = {0};
    for (int i = 0; i < count; i++) {
        append(&wish, "%s", round);
    }
    reins_options *options = options_for_chats();
    set_option(options, "loop_guard", "1");
    bool has_changed = is_changed(options, is_given ? wish.at : "", wish.at, false);
    reins_options_free(options);
    array_free(&wish);
    return has_changed;
}

static void what_has_no_plain_words_may_still_run_away(void **state) {
    (void)state;
    must(!are_rounds_changed("-", 200, false) && are_rounds_changed("-", 300, false));
    must(!are_rounds_changed("\n", 200, false) && are_rounds_changed("\n", 300, false));
    must(!are_rounds_changed(ROW, 4, false) && are_rounds_changed(ROW, 6, false));
    must(!are_rounds_changed(ROW, 12, true));
    must(are_rounds_changed(SHORT_ITEMS, 12, false));
}

static void what_is_reuse(void **state) {
    static const example examples[] = {
        {true, REPLY("So a cold wind blew in."), "Then a cold wind blew past."},
        {true, REPLY("So a cold wind blew in."), "Then A cold, wind blew"},
        {false, REPLY("So a cold wind blew in."), "Then a cold wind blows past."},
        {false, REPLY("So a cold wind blew in."), "Then a cold wind blewy."},
        {false, REPLY("So a cold") REPLY("wind blew in."), "Then a cold wind blew past."},
        {false, USER("a cold wind blew") REPLY("So a cold wind blew."), "Yes, a cold wind blew."},
        {false, REPLY("So a cold wind blew.") REPLY("One") REPLY("Two"), "Yes, a cold wind blew."},
        {false, REPLY("I am " NAME "."), "Call me " NAME "."},
        {false, REPLY("Run `git log to a file` now."), "Try `git log to a file` again."},
        {false, REPLY("Thus\n```\n" CODE "```"), "So\n```\n" CODE "```"},
        {true, REPLY("Oh well, who knows?"), "Oh well. Never mind."},
        {false, REPLY("Oh well, who knows?"), "Never mind. Oh well."},
        {false, REPLY("Oh well, who knows?"), "Oh dear."},
        {true, REPLY("Dr. Voss: Oh well, who knows?"), "Oh well. Never mind."},
        {false, REPLY("Ann Voss: Who knows?"), "Ann Voss: Never mind."},
        {false, USER("Meet Ann Voss.") REPLY("Ann Voss nods."), "Ann Voss waves."},
    };
    (void)state;
    reins_options *options = options_for_chats();
    set_option(options, "ban_reuse_words", "4");
    set_option(options, "ban_reuse_opening", "2");
    set_option(options, "ban_reuse_replies", "2");
    expect_examples(options, examples, COUNT_OF(examples));
}

/* ---- Random texts ---- */

/* Few words, some of which can be spelled in two ways. A space comes before each. */
#define FEW_WORDS " ab· a· b· c· d· e· f· g·b"
enum { FIRST_WORD = END_TOKEN + 3, WORD_COUNT = 8 };

typedef struct {
    reins_vocab *vocab;
    uint64_t key;
} random_model;

/* It goes by the last token alone, so it loops unless the temperature is high. */
static void last_token_logits(const void *user, const token_list *tokens, float *logits) {
    const random_model *self = user;
    uint64_t key = random_extend(self->key, *array_last(tokens));
    for (reins_token token = 0; token < self->vocab->count; token++) {
        logits[token] =
            token < FIRST_WORD ? -30 : (float)(6 * random_unit(random_extend(key, token)));
    }
}

static result generate_at_random(dice *from, reins_options *options, const char *prompt) {
    random_model drawn = {vocab_of_words(MARKERS FEW_WORDS), from->seed};
    scripted_model model = scripted_model_of(drawn.vocab, last_token_logits, &drawn);
    token_list tokens = tokens_of(drawn.vocab, prompt);
    set_option(options, "seed", "%d", (int)(from->seed % 1000));
    set_option(options, "samplers", "t");
    result out = generate(&model, options, &tokens);
    require(out.error.status == REINS_OK, "%s", out.error.message);
    array_free(&tokens);
    reins_vocab_free(drawn.vocab);
    return out;
}

static void add_turn(dice *from, const char *header, buffer *prompt, buffer *words) {
    size_t start = words->count;
    for (int i = 1 + roll(from, 30); i > 0; i--) {
        append(words, " %c", 'a' + roll(from, WORD_COUNT - 1));
    }
    append(prompt, "%s%s<|end|>", header, words->at + start);
    append(words, " |");
}

/* Checked by plain search, with a space after each run so that it is one of whole words. */
static void leaves_no_reuse(dice *from) {
    buffer prompt = {0};
    buffer replies = {0};
    buffer given = {0};
    for (int turns = 1 + roll(from, 5); turns > 0; turns--) {
        add_turn(from, "<|user|>", &prompt, &given);
        add_turn(from, "<|reply|>", &prompt, &replies);
    }
    append(&prompt, "<|reply|>");
    int banned = 2 + roll(from, 3);
    reins_options *options = options_for_chats();
    set_option(options, "ban_reuse_words", "%d", banned);
    set_option(options, "max_tokens", "60");
    result out = generate_at_random(from, options, prompt.at);
    append(&out.text, " ");
    for (const char *run = strchr(out.text.at, ' '); run; run = strchr(run + 1, ' ')) {
        const char *end = run;
        for (int i = 0; end && i < banned; i++) {
            end = strchr(end + 1, ' ');
        }
        slice words = {run, end ? (size_t)(end - run) + 1 : 0};
        require(!end || !slice_contains(slice_of(text_of(&replies)), words) ||
                    slice_contains(slice_of(text_of(&given)), words),
                "%.*s in%s\nafter%s", (int)words.size, run, out.text.at, prompt.at);
    }
    result_free(&out);
    reins_options_free(options);
    array_free(&prompt);
    array_free(&replies);
    array_free(&given);
}

static void no_run_of_an_earlier_reply_gets_out(void **state) {
    (void)state;
    for_each_seed(300, leaves_no_reuse);
}

static int calm_texts, looping_texts;

static void changes_only_loops(dice *from) {
    reins_options *options = options_for_chats();
    set_option(options, "max_tokens", "40");
    set_option(options, "temp", "%g", roll_between(from, 0.3, 3));
    result plain = generate_at_random(from, options, "<|reply|>");
    set_option(options, "loop_guard", "1");
    result guarded = generate_at_random(from, options, "<|reply|>");
    if (guarded.rewinds == 0) {
        must(strcmp(text_of(&plain.text), text_of(&guarded.text)) == 0);
        must(plain.passes == guarded.passes);
    }
    calm_texts += guarded.rewinds == 0;
    looping_texts += strcmp(text_of(&plain.text), text_of(&guarded.text)) != 0;
    result_free(&plain);
    result_free(&guarded);
    reins_options_free(options);
}

static void a_text_without_a_loop_is_the_same_with_the_guard(void **state) {
    (void)state;
    for_each_seed(300, changes_only_loops);
    require(calm_texts + looping_texts < 200 || MIN(calm_texts, looping_texts) > 20, "%d, %d",
            calm_texts, looping_texts);
}

/* The header's definition, by plain search. */
static runaway_mark slow_mark(const token_list *tokens) {
    const reins_token *at = tokens->at;
    runaway_mark mark = {0};
    for (int last = 0; last < (int)tokens->count; last++) {
        if (mark.period > 0 && at[last - mark.period] == at[last]) {
            mark.matched++;
            continue;
        }
        mark = (runaway_mark){0};
        for (int place = 3; place < last; place++) {
            bool is_same = memcmp(at + place - 3, at + last - 3, 4 * sizeof *at) == 0;
            mark = is_same ? (runaway_mark){last - place, 4} : mark;
        }
    }
    return mark;
}

static void watches_as_its_twin(dice *from) {
    token_list whole = {0};
    random_history(from, &whole, 600, 2 + roll(from, 6));
    runaway_watch watch = {0};
    for (int steps = 0; steps < 12; steps++) {
        size_t length = 1 + (size_t)roll(from, (int)whole.count);
        runaway_rewind(&watch, (int32_t)length);
        while (watch.marks.count < length) {
            must(runaway_push(&watch, whole.at[watch.marks.count]));
        }
        runaway_mark expected = slow_mark(&(token_list){whole.at, length, 0});
        must(memcmp(array_last(&watch.marks), &expected, sizeof expected) == 0);
        must(runaway_push(&watch, roll(from, 8)));
        runaway_rewind(&watch, (int32_t)length);
    }
    runaway_free(&watch);
    array_free(&whole);
}

static void the_runaway_watch_equals_its_twin(void **state) {
    (void)state;
    for_each_seed(100, watches_as_its_twin);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_a_loop),
        cmocka_unit_test(what_has_no_plain_words_may_still_run_away),
        cmocka_unit_test(what_is_reuse),
        cmocka_unit_test(no_run_of_an_earlier_reply_gets_out),
        cmocka_unit_test(a_text_without_a_loop_is_the_same_with_the_guard),
        cmocka_unit_test(the_runaway_watch_equals_its_twin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
