/* What a model reads: tokens, with spans of media such as images among them.
 *
 * Each token takes one cell of the KV cache and one position. A span of media takes many cells, and
 * may advance the position by fewer, as with M-RoPE. So a cell's index is not its position:
 *
 *     cells       See  [ an image of 4 cells ]  this
 *     index        0     1     2     3     4     5
 *     position     0     1 . . . . . . . . 2     3
 *
 * The engine counts cells everywhere, and turns an index into a position only for the back end. */
#ifndef REINS_SEQUENCE_H
#define REINS_SEQUENCE_H

#include "core/vocab.h"
#include "engine/adapter_scales.h"

/* What `cells` holds inside a span of media. */
enum { MEDIA_CELL = REINS_NO_TOKEN };

typedef struct {
    int32_t start, cells;
    int32_t positions;
    uint64_t hash;    /* of its content, by which a later prompt finds it in the cache */
    const void *data; /* for the back end, and valid only while its job runs */
} media_span;

typedef ARRAY(media_span) media_list;

/* Zeroed, it is empty. */
typedef struct {
    token_list cells;
    media_list media;      /* in order */
    adapter_scales scales; /* with which the model reads all of it */
} input_sequence;

void sequence_free(input_sequence *self);

static inline int32_t sequence_length(const input_sequence *self) {
    return (int32_t)self->cells.count;
}

/* Makes room for sequence_assign, which then can't fail. Returns false if memory runs out. */
bool sequence_reserve(input_sequence *self, const input_sequence *like);
void sequence_assign(input_sequence *self, const input_sequence *from);

/* Appends the span's cells, and sets its `start`. Returns false if memory runs out. */
bool sequence_add_media(input_sequence *self, media_span span);

/* Appends the tokens without the media. Returns false if memory runs out. */
bool sequence_text(const input_sequence *self, token_list *out);

/* The position of the cell at `index`, which starts a span or is a token. Past the end, the cells
 * are taken to be tokens. */
int32_t sequence_position(const input_sequence *self, int32_t index);

/* The longest length up to `length` that cuts no span of media. */
int32_t sequence_boundary(const input_sequence *self, int32_t length);

/* Keeps that many cells. */
void sequence_truncate(input_sequence *self, int32_t length);

/* Removes the cells from `from` up to `to`. It must have no media from `from` on. */
void sequence_remove(input_sequence *self, int32_t from, int32_t to);

/* The first span of media that starts at `index` or later, or NULL. */
const media_span *sequence_next_media(const input_sequence *self, int32_t index);

/* How many first cells are the same in both. That cuts no span. Under other scales a model makes
 * something else of the same token, so then none are. */
int32_t sequence_common_length(const input_sequence *a, const input_sequence *b);

#endif
