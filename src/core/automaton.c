#include "core/automaton.h"

#include <string.h>

/* Full rows take at most 1 MiB, which for a list of English words reaches three letters deep. */
enum { ROW_CELLS_MAX = 1 << 18 };

typedef struct {
    uint64_t head; /* the first 8 bytes, most significant first, which settle most comparisons */
    const uint8_t *bytes;
    uint32_t size;
    int32_t index;
} sorted_word;

/* The sorted words that start with a node's prefix. */
typedef struct {
    uint32_t first, end, depth;
} word_range;

static int compare_words(const void *left, const void *right) {
    const sorted_word *a = left;
    const sorted_word *b = right;
    int order = memcmp(a->bytes, b->bytes, MIN(a->size, b->size));
    if (order != 0) {
        return order;
    }
    return a->size != b->size ? (a->size < b->size ? -1 : 1) : a->index - b->index;
}

static uint8_t byte_at(const sorted_word *word, uint32_t depth) {
    return (uint8_t)(depth < 8 ? word->head >> (56 - 8 * depth) : word->bytes[depth]);
}

/* A radix sort by head leaves qsort only the short runs that share one. `words` has room for twice
 * `count`. */
static void sort_by_bytes(sorted_word *words, size_t count) {
    for (uint32_t depth = 8; depth-- > 0;) {
        const sorted_word *from = depth % 2 ? words : words + count;
        sorted_word *to = depth % 2 ? words + count : words;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++) {
            starts[byte_at(&from[i], depth) + 1]++;
        }
        for (int byte = 0; byte < 256; byte++) {
            starts[byte + 1] += starts[byte];
        }
        for (size_t i = 0; i < count; i++) {
            to[starts[byte_at(&from[i], depth)]++] = from[i];
        }
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && words[end].head == words[first].head) {
            end++;
        }
        qsort(words + first, end - first, sizeof *words, compare_words);
    }
}

/* Sorts the words, assigns the columns, and returns the number of nodes. */
static size_t sort_words(automaton *self, const string_list *words, sorted_word *sorted) {
    size_t count = string_list_count(words);
    self->row_size = 1;
    for (size_t i = 0; i < count; i++) {
        slice word = string_list_get(words, i);
        sorted[i] = (sorted_word){0, (const uint8_t *)word.bytes, (uint32_t)word.size, (int32_t)i};
        for (size_t at = 0; at < word.size; at++) {
            uint8_t byte = sorted[i].bytes[at];
            sorted[i].head |= at < 8 ? (uint64_t)byte << (56 - 8 * at) : 0;
            if (self->column[byte] == 0) {
                self->column[byte] = (uint16_t)self->row_size++;
            }
        }
    }
    sort_by_bytes(sorted, count);

    size_t nodes = 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t shared = 0;
        while (i > 0 && shared < MIN(sorted[i - 1].size, sorted[i].size) &&
               byte_at(&sorted[i - 1], shared) == byte_at(&sorted[i], shared)) {
            shared++;
        }
        nodes += sorted[i].size - shared;
    }
    return nodes;
}

/* Finishes node `at` and starts its children. Every shallower node is finished, and those are all
 * that a step from `fail` can visit. */
static void expand(automaton *self, const sorted_word *sorted, word_range *ranges, uint32_t at) {
    automaton_node *node = &self->nodes[at];
    const automaton_node *fail = &self->nodes[node->fail];
    word_range range = ranges[at];

    int32_t shorter = at == AUTOMATON_ROOT ? NO_WORD : fail->word;
    node->word = shorter;
    for (uint32_t first = range.first;
         range.first < range.end && sorted[range.first].size == range.depth; range.first++) {
        node->word = sorted[first].index;
        self->words[sorted[range.first].index] = (automaton_word){range.depth, node->word, shorter};
    }
    node->open = (range.first < range.end ? range.depth : fail->open) & AUTOMATON_WORD_MAX;

    uint32_t *row = at < self->row_count ? self->rows + (size_t)at * self->row_size : NULL;
    if (row && at != AUTOMATON_ROOT) {
        memcpy(row, self->rows + (size_t)node->fail * self->row_size, self->row_size * sizeof *row);
    }
    uint32_t child = node->first_child;
    for (; range.first < range.end; child++) {
        uint8_t label = byte_at(&sorted[range.first], range.depth);
        ranges[child] = (word_range){range.first, range.first, range.depth + 1};
        while (range.first < range.end && byte_at(&sorted[range.first], range.depth) == label) {
            ranges[child].end = ++range.first;
        }
        self->nodes[child].label = label;
        self->nodes[child].fail =
            at == AUTOMATON_ROOT ? at : automaton_step(self, node->fail, label);
        if (row) {
            row[self->column[label]] = child;
        }
    }
    node[1].first_child = child;
}

bool automaton_build(automaton *self, const string_list *words) {
    size_t count = string_list_count(words);
    *self = (automaton){.words = malloc((count + 1) * sizeof *self->words)};
    sorted_word *sorted = calloc(2 * count + 1, sizeof *sorted);
    if (!sorted) {
        return false;
    }
    size_t nodes = sort_words(self, words, sorted);
    self->row_count = (uint32_t)MIN(nodes, ROW_CELLS_MAX / self->row_size);
    self->nodes = calloc(nodes + 1, sizeof *self->nodes);
    self->rows = calloc((size_t)self->row_count * self->row_size, sizeof *self->rows);
    self->bytes = (count + 1) * sizeof *self->words + (nodes + 1) * sizeof *self->nodes +
                  (size_t)self->row_count * self->row_size * sizeof *self->rows;
    word_range *ranges = calloc(nodes, sizeof *ranges);

    bool allocated = self->words && self->nodes && self->rows && ranges;
    if (allocated) {
        ranges[AUTOMATON_ROOT].end = (uint32_t)count;
        self->nodes[AUTOMATON_ROOT].first_child = 1;
        for (uint32_t at = 0; at < nodes; at++) {
            expand(self, sorted, ranges, at);
        }
    }
    free(sorted);
    free(ranges);
    return allocated;
}

void automaton_free(automaton *self) {
    free(self->nodes);
    free(self->words);
    free(self->rows);
}
