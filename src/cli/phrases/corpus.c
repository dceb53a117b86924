#include "cli/phrases/corpus.h"

#include "core/random.h"
#include "core/rule/characters.h"
#include "core/slice.h"
#include "core/utf8.h"
#include "core/words/reader.h"

#include <xxhash.h>

/* A phrase of these alone says nothing of a model's habits. */
#define COMMON_WORDS                                                                               \
    "a about after again all also am an and any are as at back be because been before being both " \
    "but by can can't could did didn't do does doesn't don't down each for from get had has have " \
    "he he's her here hers herself him himself his how i i'd i'll i'm i've if in into is isn't "   \
    "it it's its just let's like may me might more most much must my myself no not now of off on " \
    "one only or other our out over said say says she she's should so some such than that "        \
    "that's the their them then there there's these they they're this those through to too up "    \
    "us very was wasn't we we're were what when where which while who why will with won't would "  \
    "you you'll you're you've your yourself"

/* ---- The hash table ---- */

static size_t slot_of(const hash_table *self, uint64_t key) {
    size_t slot = random_at(key, 0) & (self->capacity - 1);
    while (self->keys[slot] != 0 && self->keys[slot] != key) {
        slot = (slot + 1) & (self->capacity - 1);
    }
    return slot;
}

static void table_free(hash_table *self) {
    free(self->keys);
    free(self->values);
}

static bool table_grow(hash_table *self) {
    size_t capacity = MAX(2 * self->capacity, 1024);
    hash_table grown = {calloc(capacity, sizeof *grown.keys),
                        calloc(capacity, sizeof *grown.values), self->count, capacity};
    if (!grown.keys || !grown.values) {
        table_free(&grown);
        return false;
    }
    for (size_t i = 0; i < self->capacity; i++) {
        if (self->keys[i] != 0) {
            size_t slot = slot_of(&grown, self->keys[i]);
            grown.keys[slot] = self->keys[i];
            grown.values[slot] = self->values[i];
        }
    }
    table_free(self);
    *self = grown;
    return true;
}

/* The key's value, which is 0 if it is new. NULL if memory runs out. */
static uint32_t *table_entry(hash_table *self, uint64_t key) {
    if (2 * self->count >= self->capacity && !table_grow(self)) {
        return NULL;
    }
    size_t slot = slot_of(self, key);
    self->count += self->keys[slot] == 0;
    self->keys[slot] = key;
    return &self->values[slot];
}

/* ---- Words ---- */

void corpus_free(corpus *self) {
    array_free(&self->units);
    array_free(&self->owners);
    array_free(&self->texts);
    array_free(&self->words);
    string_list_free(&self->spellings);
    table_free(&self->unit_of_symbol);
    table_free(&self->texts_seen);
}

/* Set the text and zero the rest. */
typedef struct {
    slice text;
    word_reader reader;
    size_t offset;
    word_span found;
    slice spelling, gap; /* of that word, and from the one before it */
} word_walk;

static bool next_word(word_walk *self) {
    bool has_word = false;
    while (!has_word && self->offset < self->text.size) {
        int32_t place = (int32_t)self->offset;
        has_word = word_reader_feed(&self->reader, utf8_next(self->text.bytes, &self->offset),
                                    place, &self->found);
    }
    if (!has_word && !word_reader_end(&self->reader, &self->found)) {
        return false;
    }
    const char *start = self->text.bytes + self->found.first_letter;
    const char *after = self->spelling.bytes ? self->spelling.bytes + self->spelling.size : start;
    size_t end = (size_t)self->found.last_letter;
    utf8_next(self->text.bytes, &end);
    self->gap = (slice){after, (size_t)(start - after)};
    self->spelling = (slice){start, end - (size_t)self->found.first_letter};
    return true;
}

/* The unit of the walk's word. UNIT_BREAK if memory runs out. */
static uint32_t unit_of(corpus *self, const word_walk *walk) {
    uint32_t *unit = table_entry(&self->unit_of_symbol, (uint64_t)walk->found.symbol + 1);
    bool fits = unit != NULL;
    bool is_new = fits && *unit == 0;
    while (fits && is_new && *unit < FIRST_WORD_UNIT) {
        *unit = (uint32_t)self->words.count;
        fits = array_push(&self->words, (word_facts){0});
    }
    if (!fits) {
        return UNIT_BREAK;
    }
    word_facts *facts = &self->words.at[*unit];
    bool is_lower_case = !(walk->found.traits & (WORD_CAPITAL | WORD_LITERAL));
    if (is_new || (is_lower_case && facts->lower_case == 0)) {
        facts->spelling = (uint32_t)string_list_count(&self->spellings);
        facts->is_unspaced = walk->found.traits & WORD_UNSPACED;
        fits = string_list_add(&self->spellings, walk->spelling.bytes, walk->spelling.size);
    }
    facts->lower_case += is_lower_case;
    facts->as_name += word_is_name(&walk->found);
    return fits ? *unit : UNIT_BREAK;
}

static bool add_unit(corpus *self, uint32_t unit) {
    return self->units.count < UINT32_MAX && array_push(&self->units, unit) &&
           array_push(&self->owners, (uint32_t)self->texts.count - 1);
}

enum { NO_UNIT = FIRST_WORD_UNIT };

/* What stands for the gap between two words. It must be one that corpus_spell can write again. */
static uint32_t unit_between(slice gap, bool is_unspaced) {
    bool has_comma = slice_starts_with(gap, ",");
    size_t offset = has_comma;
    bool is_plain = is_unspaced ? gap.size == 0 : offset < gap.size;
    while (is_plain && offset < gap.size) {
        int32_t character = utf8_next(gap.bytes, &offset);
        is_plain = is_space(character) && character != '\n';
    }
    return !is_plain ? UNIT_BREAK : has_comma ? UNIT_COMMA : NO_UNIT;
}

static bool add_word(corpus *self, const word_walk *walk, text_author author) {
    self->word_count[author]++;
    if (walk->found.traits & (WORD_LITERAL | WORD_CODE)) {
        return add_unit(self, UNIT_BREAK);
    }
    uint32_t unit = unit_of(self, walk);
    if (unit == UNIT_BREAK) {
        return false;
    }
    self->words.at[unit].model_uses += author == BY_MODEL;
    const word_facts *before =
        self->units.count > 0 ? &self->words.at[*array_last(&self->units)] : NULL;
    bool is_unspaced = self->words.at[unit].is_unspaced || (before && before->is_unspaced);
    bool is_first = self->units.count == array_last(&self->texts)->first;
    uint32_t between = unit_between(walk->gap, is_unspaced);
    return (is_first || between == NO_UNIT || add_unit(self, between)) &&
           add_unit(self, word_is_name(&walk->found) ? UNIT_BREAK : unit);
}

bool corpus_add(corpus *self, slice text, text_author author) {
    text = slice_strip_end(text);
    uint32_t *is_seen = table_entry(&self->texts_seen, XXH64(text.bytes, text.size, author) | 1);
    if (!is_seen || *is_seen || text.size == 0) {
        return is_seen != NULL;
    }
    *is_seen = true;
    self->text_count[author]++;
    bool fits = array_push(&self->texts, (corpus_text){(uint32_t)self->units.count, author});
    for (word_walk walk = {.text = text}; fits && next_word(&walk);) {
        fits = add_word(self, &walk, author);
    }
    return fits && add_unit(self, UNIT_BREAK);
}

bool corpus_add_name(corpus *self, slice name) {
    for (word_walk walk = {.text = name}; next_word(&walk);) {
        walk.found.traits = WORD_CAPITAL;
        if (unit_of(self, &walk) == UNIT_BREAK) {
            return false;
        }
    }
    return true;
}

/* ---- After the last text ---- */

static word_facts *find_word(const corpus *self, const word_walk *walk) {
    size_t slot = slot_of(&self->unit_of_symbol, (uint64_t)walk->found.symbol + 1);
    return &self->words.at[self->unit_of_symbol.values[slot]];
}

static slice spelling_of(const corpus *self, uint32_t unit) {
    return string_list_get(&self->spellings, self->words.at[unit].spelling);
}

static bool is_name(const word_facts *facts) {
    return facts->as_name > facts->lower_case;
}

static bool is_a_names_possessive(const corpus *self, uint32_t unit) {
    slice spelling = spelling_of(self, unit);
    const char *ending = slice_ends_with(spelling, "'s") ? "'s" : "’s";
    if (!slice_ends_with(spelling, ending)) {
        return false;
    }
    word_walk walk = {.text = {spelling.bytes, spelling.size - strlen(ending)}};
    return next_word(&walk) && is_name(find_word(self, &walk));
}

void corpus_finish(corpus *self) {
    if (self->words.count == 0) {
        return;
    }
    for (word_walk walk = {.text = slice_of(COMMON_WORDS)}; next_word(&walk);) {
        find_word(self, &walk)->is_common = true;
    }
    for (uint32_t unit = FIRST_WORD_UNIT; unit < self->words.count; unit++) {
        word_facts *facts = &self->words.at[unit];
        facts->as_name = is_a_names_possessive(self, unit) ? UINT32_MAX : facts->as_name;
    }
    for (uint32_t *unit = self->units.at; unit < self->units.at + self->units.count; unit++) {
        *unit = is_name(&self->words.at[*unit]) ? UNIT_BREAK : *unit;
    }
}

bool corpus_spell(const corpus *self, uint32_t first, uint32_t count, buffer *out) {
    const uint32_t *units = self->units.at + first;
    bool fits = true;
    for (uint32_t i = 0; fits && i < count; i++) {
        slice text = units[i] == UNIT_COMMA ? slice_of(",") : spelling_of(self, units[i]);
        bool has_space = i > 0 && units[i] != UNIT_COMMA && !self->words.at[units[i]].is_unspaced &&
                         !self->words.at[units[i - 1]].is_unspaced;
        fits = buffer_append(out, " ", has_space) && buffer_append(out, text.bytes, text.size);
    }
    return fits;
}
