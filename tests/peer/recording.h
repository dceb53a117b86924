/* Two back ends of one sequence: one passes everything on to a model and keeps each row of logits
 * that the engine reads, and one plays those rows back with no model at all. */
#ifndef REINS_RECORDING_H
#define REINS_RECORDING_H

#include "engine/backend.h"

typedef struct {
    token_list prefix; /* all that the model had read */
    float *logits;
} reading;

typedef ARRAY(reading) reading_list;

typedef struct {
    backend table;
    backend *model; /* NULL in a player */
    token_list held;
    int32_t batch_start; /* the position of the last batch's first token */
    reading_list readings;
    int restores;
    int starts; /* times that the first token was decoded */

    const reading_list *script; /* a player's */
    size_t played;
} recording;

/* Closing either frees what it kept, and leaves the model open. */
recording recorder_of(backend *model);

/* It fails the test unless it is asked for the same prefixes, in the same order. */
recording player_of(const recording *source);

/* Whether the reading was taken after exactly the first `length` of these tokens. */
bool reading_follows(const reading *self, const token_list *tokens, size_t length);

#endif
