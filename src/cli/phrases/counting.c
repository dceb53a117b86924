/* All places in the corpus are sorted by their first unit. Each group that enough replies share is
 * sorted by its second unit, and so on. A phrase is then a range of places, and no table of phrases
 * is needed: the memory is a few numbers for each unit, whatever the text. */
#include "cli/phrases/counting.h"

#include <math.h>
#include <string.h>

enum {
    PHRASE_UNITS_MAX = 8,
    UNSPACED_UNITS_MIN = 4,
    CANDIDATES_EACH = 200, /* for each phrase that is wanted, since most are parts of others */
};

/* A phrase is overused from this many times its expected count. */
#define EXCESS_MIN 3.0
/* Past this excess only the count matters, or the longest form of a phrase would always win. */
#define EXCESS_MAX 1e4

typedef struct {
    uint32_t unit, first, end;
} group;

typedef struct {
    const corpus *text;
    phrase_ranking *out;
    size_t candidates;
    uint32_t *scratch;   /* as large as `places` */
    uint32_t *counts;    /* by unit; 0 between sorts */
    ARRAY(group) groups; /* a stack, with those of each length on top of the shorter ones' */
} counter;

typedef struct {
    uint32_t texts[AUTHOR_COUNT];
    uint32_t openings; /* of the model's */
} tally;

/* The places must be in order. */
static tally count_texts(const counter *self, group of) {
    const corpus *text = self->text;
    tally counted = {0};
    uint32_t previous = UINT32_MAX;
    for (uint32_t i = of.first; i < of.end; i++) {
        uint32_t place = self->out->places[i];
        uint32_t owner = text->owners.at[place];
        const corpus_text *holder = &text->texts.at[owner];
        counted.texts[holder->author] += owner != previous;
        counted.openings += holder->author == BY_MODEL && holder->first == place;
        previous = owner;
    }
    return counted;
}

/* ---- Scoring ---- */

static bool says_enough(const corpus *text, const phrase *of) {
    const uint32_t *units = text->units.at + of->place;
    uint32_t telling = 0;
    bool is_unspaced = false;
    for (uint32_t i = 0; i < of->length; i++) {
        telling += units[i] != UNIT_COMMA && !text->words.at[units[i]].is_common;
        is_unspaced |= text->words.at[units[i]].is_unspaced;
    }
    bool has_baseline = text->word_count[BY_BASELINE] > 0;
    bool is_whole = units[0] != UNIT_COMMA && units[of->length - 1] != UNIT_COMMA;
    return is_whole && (is_unspaced ? of->length >= UNSPACED_UNITS_MIN
                        : has_baseline || (of->is_opening && of->length > 1) ? telling >= 1
                                                                             : telling >= 2);
}

/* The more of two counts: if its words came together by chance, and at the baseline's rate. A
 * single word has only the second, and is taken to be there once more than it is. */
static double expected_count(const corpus *text, const phrase *of, uint32_t in_baseline) {
    double words = (double)text->word_count[BY_MODEL];
    double by_chance = of->length > 1 ? words : 0;
    for (uint32_t i = 0; i < of->length; i++) {
        uint32_t unit = text->units.at[of->place + i];
        by_chance *= unit == UNIT_COMMA ? 1 : text->words.at[unit].model_uses / words;
    }
    double scale = words / (double)MAX(text->word_count[BY_BASELINE], 1);
    return fmax(by_chance, scale * (in_baseline + (of->length == 1)));
}

/* Of two that are as good, the longer bans less by accident. */
static int by_rank(const void *left, const void *right) {
    const phrase *a = left;
    const phrase *b = right;
    return a->score != b->score     ? (a->score < b->score) - (a->score > b->score)
           : a->length != b->length ? (int)b->length - (int)a->length
                                    : (a->place > b->place) - (a->place < b->place);
}

static void keep_best(counter *self) {
    phrase_ranking *out = self->out;
    if (out->phrases.count > 0) {
        qsort(out->phrases.at, out->phrases.count, sizeof *out->phrases.at, by_rank);
    }
    out->phrases.count = MIN(out->phrases.count, self->candidates);
}

static bool consider(counter *self, group of, uint32_t length, tally counted) {
    phrase found = {of.first,
                    of.end,
                    self->out->places[of.first],
                    length,
                    counted.texts[BY_MODEL],
                    2 * counted.openings > counted.texts[BY_MODEL],
                    0};
    if (counted.texts[BY_USER] > 0 || !says_enough(self->text, &found)) {
        return true;
    }
    double excess = found.replies / expected_count(self->text, &found, counted.texts[BY_BASELINE]);
    found.score = found.replies * log(fmin(excess, EXCESS_MAX));
    if (self->out->phrases.count == 2 * self->candidates) {
        keep_best(self);
    }
    return excess < EXCESS_MIN || array_push(&self->out->phrases, found);
}

/* ---- Sorting ---- */

/* Sorts a group by the unit at `offset`, and keeps each new group in order. Those go on the stack.
 */
static bool split(counter *self, group whole, uint32_t offset) {
    const uint32_t *units = self->text->units.at + offset;
    uint32_t *places = self->out->places;
    size_t first_group = self->groups.count;
    for (uint32_t i = whole.first; i < whole.end; i++) {
        uint32_t unit = units[places[i]];
        if (self->counts[unit]++ == 0 && !array_push(&self->groups, (group){.unit = unit})) {
            return false;
        }
    }
    uint32_t next = whole.first;
    for (size_t i = first_group; i < self->groups.count; i++) {
        group *part = &self->groups.at[i];
        part->first = next;
        part->end = next += self->counts[part->unit];
        self->counts[part->unit] = part->first;
    }
    for (uint32_t i = whole.first; i < whole.end; i++) {
        self->scratch[self->counts[units[places[i]]]++] = places[i];
    }
    memcpy(places + whole.first, self->scratch + whole.first,
           (whole.end - whole.first) * sizeof *places);
    for (size_t i = first_group; i < self->groups.count; i++) {
        self->counts[self->groups.at[i].unit] = 0;
    }
    return true;
}

/* Considers every phrase that starts with the `length` units that a group has in common. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each unit of a phrase
static bool lengthen(counter *self, group whole, uint32_t length) {
    size_t first_group = self->groups.count;
    bool fits = split(self, whole, length);
    for (size_t i = first_group; fits && i < self->groups.count; i++) {
        group part = self->groups.at[i];
        if (part.unit == UNIT_BREAK || part.end - part.first < PHRASE_REPLIES_MIN) {
            continue;
        }
        tally counted = count_texts(self, part);
        if (counted.texts[BY_MODEL] >= PHRASE_REPLIES_MIN) {
            fits = consider(self, part, length + 1, counted) &&
                   (length + 1 == PHRASE_UNITS_MAX || lengthen(self, part, length + 1));
        }
    }
    self->groups.count = first_group;
    return fits;
}

/* ---- Choosing ---- */

/* Whether most of its uses share no word with a better phrase. If so, it takes its words. */
static bool stands_alone(const counter *self, const phrase *of, char *is_taken) {
    const uint32_t *places = self->out->places;
    uint32_t alone = 0;
    for (uint32_t i = of->first; i < of->end; i++) {
        alone += !memchr(is_taken + places[i], true, of->length);
    }
    bool stands = 2 * alone > of->end - of->first;
    for (uint32_t i = of->first; stands && i < of->end; i++) {
        memset(is_taken + places[i], true, of->length);
    }
    return stands;
}

static void choose(counter *self, size_t most) {
    phrase_ranking *out = self->out;
    char *is_taken = memset(self->scratch, false, self->text->units.count);
    size_t kept = 0;
    keep_best(self);
    for (size_t i = 0; i < out->phrases.count && kept < most; i++) {
        if (stands_alone(self, &out->phrases.at[i], is_taken)) {
            out->phrases.at[kept++] = out->phrases.at[i];
        }
    }
    out->phrases.count = kept;
}

bool phrases_rank(const corpus *text, size_t most, phrase_ranking *out) {
    uint32_t count = (uint32_t)text->units.count;
    counter self = {.text = text,
                    .out = out,
                    .candidates = CANDIDATES_EACH * most,
                    .scratch = malloc((count + 1) * sizeof *self.scratch),
                    .counts = calloc(text->words.count + FIRST_WORD_UNIT, sizeof *self.counts)};
    out->places = malloc((count + 1) * sizeof *out->places);
    bool fits = out->places && self.scratch && self.counts;
    for (uint32_t place = 0; fits && place < count; place++) {
        out->places[place] = place;
    }
    fits = fits && (count == 0 || lengthen(&self, (group){.end = count}, 0));
    if (fits) {
        choose(&self, most);
    }
    free(self.scratch);
    free(self.counts);
    array_free(&self.groups);
    return fits;
}

void phrase_ranking_free(phrase_ranking *self) {
    free(self->places);
    array_free(&self->phrases);
}
