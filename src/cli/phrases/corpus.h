/* All the texts that `reins phrases` has read, as one row of numbers.
 *
 *     text      Her  eyes  narrow ,      slowly .      Elara  nods
 *     units     2    3     4      COMMA  5      BREAK  BREAK  6     BREAK
 *
 * No phrase holds a BREAK, which stands for a name, a number, code, or any punctuation but a comma.
 * Functions that return false have run out of memory. */
#ifndef REINS_PHRASES_CORPUS_H
#define REINS_PHRASES_CORPUS_H

#include "core/array.h"

#include <stdint.h>

typedef enum { BY_MODEL, BY_USER, BY_BASELINE, AUTHOR_COUNT } text_author;

enum { UNIT_BREAK, UNIT_COMMA, FIRST_WORD_UNIT };

typedef struct {
    uint32_t spelling; /* in `spellings` */
    uint32_t model_uses;
    uint32_t lower_case, as_name; /* uses by anyone */
    bool is_common;               /* as "the" and "of" are */
    bool is_unspaced;
} word_facts;

typedef struct {
    uint32_t first; /* unit */
    text_author author;
} corpus_text;

/* Open addressing, from a hash that is not 0 to a number. */
typedef struct {
    uint64_t *keys;
    uint32_t *values;
    size_t count, capacity;
} hash_table;

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(uint32_t) units;
    ARRAY(uint32_t) owners; /* for each unit, its text */
    ARRAY(corpus_text) texts;
    ARRAY(word_facts) words; /* by unit */
    string_list spellings;
    hash_table unit_of_symbol, texts_seen;
    size_t text_count[AUTHOR_COUNT], word_count[AUTHOR_COUNT];
} corpus;

void corpus_free(corpus *self);

/* Adds valid UTF-8, unless this author has the same text already. */
bool corpus_add(corpus *self, slice text, text_author author);

/* Counts as one use of its words as a name. */
bool corpus_add_name(corpus *self, slice name);

/* After the last text: breaks the row at every word that is mostly used as a name. */
void corpus_finish(corpus *self);

/* Appends what `count` units from `first` on spell. */
bool corpus_spell(const corpus *self, uint32_t first, uint32_t count, buffer *out);

#endif
