/* What the cache of compiled rules keeps, and what it lets go. */
#include "chat/reply_schema.h"
#include "core/error.h"
#include "core/slice.h"
#include "plan/compiled.h"
#include "support/testing.h"

#include <stdio.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

static int made, alive;

/* `size` points to the bytes that the value claims, or is NULL for a failure. */
static reins_status make(const void *size, void **value, size_t *bytes, reins_error *error) {
    if (!size) {
        return error_input(error, "no");
    }
    made++;
    alive++;
    *value = &alive;
    *bytes = *(const size_t *)size;
    return REINS_OK;
}

static void unmake(void *value) {
    --*(int *)value;
}

static reins_status try_to_hold(cache *from, int key, const size_t *size, cache_entry **held) {
    return cache_hold(from, (slice){(const char *)&key, sizeof key},
                      (recipe){make, unmake, size, NEVER_CANCEL}, held, NULL);
}

static cache_entry *hold(cache *from, int key, size_t size) {
    cache_entry *held = NULL;
    must(try_to_hold(from, key, &size, &held) == REINS_OK);
    return held;
}

static bool had_to_make(cache *from, int number, size_t size) {
    int before = made;
    cache_release(from, hold(from, number, size));
    return made > before;
}

static void the_least_recently_used_goes_unless_it_is_held(void **state) {
    (void)state;
    cache kept = CACHE_EMPTY;
    cache_entry *held = hold(&kept, -1, sizeof(int));
    for (int i = 0; i < IDLE_ENTRIES_MAX; i++) {
        must(had_to_make(&kept, i, sizeof(int)));
    }
    must(!had_to_make(&kept, 0, sizeof(int)));
    must(had_to_make(&kept, IDLE_ENTRIES_MAX, sizeof(int)) && alive == IDLE_ENTRIES_MAX + 1);
    must(!had_to_make(&kept, 0, sizeof(int)) && !had_to_make(&kept, -1, sizeof(int)));
    must(had_to_make(&kept, 1, sizeof(int)));
    cache_release(&kept, held);
    cache_free(&kept);
    must(alive == 0);
}

static void large_values_push_out_only_large_ones(void **state) {
    (void)state;
    cache kept = CACHE_EMPTY;
    must(had_to_make(&kept, 0, sizeof(int)) && had_to_make(&kept, 1, IDLE_BYTES_MAX / 2));
    must(had_to_make(&kept, 2, IDLE_BYTES_MAX + 1) && alive == 2);
    must(!had_to_make(&kept, 2, IDLE_BYTES_MAX + 1) && !had_to_make(&kept, 0, sizeof(int)));
    cache_free(&kept);
}

static void a_failure_is_not_kept(void **state) {
    (void)state;
    cache kept = CACHE_EMPTY;
    cache_entry *held = NULL;
    must(try_to_hold(&kept, 0, NULL, &held) == REINS_ERROR_INPUT);
    must(!held && had_to_make(&kept, 0, sizeof(int)));
    cache_free(&kept);
}

static void large_values_in_use_share_a_bound_that_small_ones_ignore(void **state) {
    (void)state;
    cache kept = CACHE_EMPTY;
    size_t half = HELD_BYTES_MAX / 2 - sizeof(int);
    cache_entry *held[] = {hold(&kept, 0, half), NULL, hold(&kept, 2, 1000)};
    must(try_to_hold(&kept, 1, &(size_t){half + 1}, &held[1]) == REINS_ERROR_MEMORY && alive == 2);
    must(try_to_hold(&kept, 1, &half, &held[1]) == REINS_OK && had_to_make(&kept, 3, 1000));
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        cache_release(&kept, held[i]);
    }
    must(had_to_make(&kept, 4, 2 * (size_t)HELD_BYTES_MAX));
    cache_free(&kept);
}

/* ---- The sizes that real values claim ---- */

/* 0 where the allocator doesn't say, as under a sanitizer. */
static double allocated(void) {
#ifdef __GLIBC__
    struct mallinfo2 now = mallinfo2();
    return (double)(now.uordblks + now.hblkhd);
#else
    return 0;
#endif
}

/* Appends `count` entries, each with another number in it. */
static void append_each(buffer *to, const char *before, const char *after, int count) {
    for (int i = 0; i < count; i++) {
        char line[200];
        int size = snprintf(line, sizeof line, "%s%x%s", before, (unsigned)i * 2654435761U, after);
        must(buffer_append(to, line, (size_t)size));
    }
}

static void expect_near(const char *what, double claimed, double taken) {
    require(taken == 0 || (claimed > 0.6 * taken && claimed < 1.7 * taken),
            "%s claim %.0f bytes and take %.0f", what, claimed, taken);
}

static void rules_claim_what_they_take(void **state) {
    (void)state;
    static const struct {
        const char *option, *before, *after;
        int count;
        bool is_one_text;
    } kinds[] = {{"banned_strings", "a phrase ", " ends", 20000, false},
                 {"stop", "", " stop", 1000, false},
                 {"dry_sequence_breakers", "", "!", 200, false},
                 {"script", "(\"", " word\" : 1)\n", 5000, true},
                 {"rules", "after \"", " word\": temp = 1\n", 900, true}};
    reins_vocab *vocab = vocab_of_words("the");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        reins_options *options = reins_options_new();
        buffer text = {0};
        append_each(&text, kinds[i].before, kinds[i].after, kinds[i].count);
        size_t step = kinds[i].is_one_text ? text.count : text.count / (size_t)kinds[i].count;
        for (size_t at = 0; at + step <= text.count; at += step) {
            must(reins_options_set(options, kinds[i].option, text.at + at, step, NULL) == REINS_OK);
        }
        double before = allocated();
        reins_error error;
        reins_rules *rules = reins_rules_new(vocab, options, &error);
        require(rules, "%s", error.message);
        expect_near(kinds[i].option, (double)rules_bytes(rules), allocated() - before);
        reins_rules_free(rules);
        reins_options_free(options);
        array_free(&text);
    }
    reins_vocab_free(vocab);
}

static void expect_grammar_near(constraint_compiler *with, constraint_kind kind, slice source) {
    grammar *compiled[2]; /* the first also makes what all grammars share */
    double taken = 0;
    for (size_t i = 0; i < COUNT_OF(compiled); i++) {
        double before = allocated();
        reins_error error;
        require(constraint_compile(with, kind, source, &compiled[i], &error) == REINS_OK, "%s",
                error.message);
        taken = allocated() - before;
    }
    expect_near("grammars", (double)compiled[1]->bytes, taken);
    compiled[0]->free(compiled[0]);
    compiled[1]->free(compiled[1]);
}

static void grammars_claim_what_they_take(void **state) {
    (void)state;
    reins_vocab *vocab = vocab_of_words("the");
    constraint_compiler *with = constraint_compiler_new(vocab);
    expect_grammar_near(with, CONSTRAINT_GBNF, slice_of("root ::= [^\\n]{1,60000}"));
    static const char opening[] = "{\"type\": \"object\", \"properties\": {";
    buffer schema = {0};
    buffer description = {0};
    must(buffer_append(&schema, opening, strlen(opening)));
    append_each(&schema, "\"", "\": {\"type\": \"string\", \"maxLength\": 9},", 300);
    schema.count--;
    must(buffer_append(&schema, "}}", 2));
    reply_schema_source source = {.answer = {schema.at, schema.count}};
    must(reply_schema_describe(&source, &description, NULL) == REINS_OK);
    expect_grammar_near(with, CONSTRAINT_SCHEMA, (slice){description.at, description.count});
    array_free(&schema);
    array_free(&description);
    constraint_compiler_free(with);
    reins_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_recently_used_goes_unless_it_is_held),
        cmocka_unit_test(large_values_push_out_only_large_ones),
        cmocka_unit_test(a_failure_is_not_kept),
        cmocka_unit_test(large_values_in_use_share_a_bound_that_small_ones_ignore),
        cmocka_unit_test(rules_claim_what_they_take),
        cmocka_unit_test(grammars_claim_what_they_take),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
