/* What every C test includes: cmocka, seeded randomness, and short ways to set things up. */
#ifndef REINS_TESTING_H
#define REINS_TESTING_H

#include "core/options.h"
#include "core/slice.h"
#include "core/vocab.h"

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* As assert_true, in a form after which a static analyser knows that the condition held. */
#define require(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            test_failure(__FILE__, __LINE__, #condition, " " __VA_ARGS__);                         \
        }                                                                                          \
    } while (0)
#define must(condition) require(condition, "")

__attribute__((noreturn, format(printf, 4, 5))) void
test_failure(const char *file, int line, const char *condition, const char *format, ...);

/* If set, it is called first, for a test that expects the failure. */
extern void (*on_test_failure)(void);

typedef struct {
    uint64_t seed, counter;
} dice;

/* From 0 to `sides` - 1. */
int roll(dice *from, int sides);
bool one_in(dice *from, int chances);
double roll_between(dice *from, double low, double high);
double roll_normal(dice *from);

#define ROLL_FROM(from, choices) ((choices)[roll(from, (int)COUNT_OF(choices))])

/* Runs a property on the seeds from 1 to `count`. `require` prints the seed that failed. REINS_SEED
 * in the environment gives the first seed, REINS_SEEDS how many to run, and REINS_SECONDS when to
 * stop sooner. */
void for_each_seed(int count, void (*property)(dice *from));

/* Options from words of the form NAME=VALUE, up to a NULL. One thread unless they say otherwise. */
reins_options *options_from_words(char **words);

/* Sets an option of libreins, from printf arguments. */
__attribute__((format(printf, 3, 4))) void set_option(reins_options *options, const char *name,
                                                      const char *format, ...);

__attribute__((format(printf, 2, 3))) void append(buffer *to, const char *format, ...);

/* Empty, not NULL, before anything is appended. */
const char *text_of(const buffer *text);

/* Tokens that spell `pieces`. <|end|> ends generation, other <|tags|> are hidden, and <tags> are
 * special. */
reins_vocab *vocab_of(const string_list *pieces);

/* The 256 bytes with their own values as ids, <|end|>, then the words, which `·` separates. */
reins_vocab *vocab_of_words(const char *words);

enum { END_TOKEN = 256 };

/* Takes from `*rest` the part before the next `·`. */
bool next_piece(slice *rest, slice *piece);

/* What a program that embeds libreins holds. */
typedef struct {
    reins_vocab *vocab;
    reins_options *options;
    reins_rules *rules;
    reins_generation *generation;
} host;

void host_free(host *self);

/* Returns false if the file can't be opened. */
bool read_file(const char *path, buffer *out);

#endif
