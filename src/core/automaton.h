/* Finds any number of words in a stream of bytes (Aho-Corasick). All that a reader has to remember
 * is one node, so a rewind is a matter of going back to an earlier one.
 *
 * A node stands for a prefix of some word. Nodes are numbered breadth first, which puts a node's
 * children side by side and the busy shallow nodes first:
 *
 *     words: he, hers, she          0 ─h─ 1 ─e─ 3 ─r─ 5 ─s─ 7
 *                                     └s─ 2 ─h─ 4 ─e─ 6            6 fails to 3, 4 to 1
 *
 * The first nodes have a full row of transitions. The deep ones, which are many and have one or
 * two children, search their children and then follow `fail`. */
#ifndef REINS_AUTOMATON_H
#define REINS_AUTOMATON_H

#include "core/array.h"

#include <stdint.h>

enum { AUTOMATON_ROOT = 0, NO_WORD = -1, AUTOMATON_WORD_MAX = (1 << 24) - 1 };

typedef struct {
    uint32_t first_child; /* the children end at the next node's first */
    uint32_t fail;        /* the longest proper suffix that is a node */
    int32_t word;         /* the longest word that ends here, or NO_WORD */
    uint32_t open : 24;   /* bytes in the longest suffix that some word goes on from */
    uint32_t label : 8;
} automaton_node;

typedef struct {
    uint32_t size;
    int32_t first;   /* the first word of the list that equals this one; only those are reported */
    int32_t shorter; /* the longest other word that this one ends with, or NO_WORD */
} automaton_word;

typedef struct {
    automaton_node *nodes;
    automaton_word *words;
    uint32_t *rows;
    uint32_t row_count, row_size;
    size_t bytes;         /* of those three */
    uint16_t column[256]; /* bytes that no word holds share column 0 */
} automaton;

/* No word is empty. Returns false if memory runs out; the automaton is to be freed either way. */
bool automaton_build(automaton *self, const string_list *words);
void automaton_free(automaton *self);

static inline uint32_t automaton_step(const automaton *self, uint32_t node, uint8_t byte) {
    while (node >= self->row_count) {
        const automaton_node *from = &self->nodes[node];
        for (uint32_t child = from->first_child; child < from[1].first_child; child++) {
            if (self->nodes[child].label == byte) {
                return child;
            }
        }
        node = from->fail;
    }
    return self->rows[(size_t)node * self->row_size + self->column[byte]];
}

#endif
