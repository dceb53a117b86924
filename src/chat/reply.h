/* From released text to a chat reply in OpenAI's shape, as deltas and as a whole. */
#ifndef REINS_REPLY_H
#define REINS_REPLY_H

#include "chat/exchange.h"

/* One for each choice, used by one thread at a time. */
typedef struct reply_reader reply_reader;

/* Borrows {"content": …}, {"reasoning_content": …} or {"tool_calls": [{"index": …}]}. */
typedef void (*delta_sink)(void *user, json_t *delta);

/* `from` must outlive it, and `sink` may be NULL. Returns NULL if memory runs out. */
reply_reader *reply_reader_new(const exchange *from, delta_sink sink, void *user);
void reply_reader_free(reply_reader *self);

/* `text` is whole characters. Where it was cut changes the deltas, but not their sum. Both return
 * false if memory ran out. */
bool reply_reader_feed(reply_reader *self, slice text, reins_part part);
bool reply_reader_finish(reply_reader *self);

/* A new message: a prefill, if there was one, and the sum of the deltas. As with llama-server, no
 * delta repeats the prefill. NULL if memory runs out. */
json_t *reply_reader_message(const reply_reader *self);

/* Whether it holds a tool call. */
bool reply_reader_called(const reply_reader *self);

#endif
