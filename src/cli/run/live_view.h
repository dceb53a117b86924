/* --show-controls: the tokens as they are chosen, with their phases and rewinds, on standard error.
 *
 * A token is written for good once it is released or taken back. Until then a terminal shows it
 * faintly after the cursor, as far as the line reaches, so nothing is ever redrawn but that. */
#ifndef REINS_LIVE_VIEW_H
#define REINS_LIVE_VIEW_H

#include "core/utf8.h"
#include "core/vocab.h"

/* A token, or with REINS_NO_TOKEN the reason for a rewind. */
typedef struct {
    reins_token token;
    int32_t position, phase;
    bool is_pushed, is_reasoning, is_struck;
    char reason[120];
} view_item;

/* Where writing stands. */
typedef struct {
    utf8_decoder standing, struck;
    int32_t phase;
    int column;
    bool is_striking;
} view_pen;

/* Zeroed but for `vocab`, it is ready. */
typedef struct {
    const reins_vocab *vocab;
    ARRAY(view_item) waiting;
    view_pen pen;
    bool shows_held;
    bool has_gaps; /* memory ran out */
} live_view;

/* Takes an event of the trace. */
void live_view_event(live_view *self, const char *json, size_t size);

/* Brings the screen up to date, where this many tokens are released. */
void live_view_draw(live_view *self, int32_t released);

/* Writes the rest, and ends the line. */
void live_view_end(live_view *self);

#endif
