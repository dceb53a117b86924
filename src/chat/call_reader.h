/* Reads tool calls as they stream. Their grammar has held the text to its format, so this only
 * looks for the few marks that part names, keys and values. Any other text is safe, but may be
 * misread. */
#ifndef REINS_CALL_READER_H
#define REINS_CALL_READER_H

#include "chat/tools.h"
#include "core/reasoning/known.h"

typedef struct {
    buffer name;
    buffer arguments; /* JSON, which only ever grows, by whole characters */
} tool_call;

typedef enum {
    BEFORE_NAME,
    IN_NAME,
    BEFORE_OBJECT,
    IN_OBJECT, /* of JSON */
    BEFORE_KEY,
    IN_KEY,
    BEFORE_VALUE,
    IN_JSON_VALUE,
    IN_TEXT,    /* a string, up to `value_close` */
    IN_UNTYPED, /* likewise, but what it is shows only at its end */
    IN_GEMMA,   /* outside its strings */
} call_place;

/* Set the first two and zero the rest. */
typedef struct {
    const call_format *format;
    const toolset *tools;
    ARRAY(tool_call) calls; /* those whose name is whole */

    call_place place;
    buffer held;    /* what has been read in this place, and not passed on */
    buffer unnamed; /* all since the last call ended */
    buffer nesting; /* the brackets that are open */
    bool in_string, escaped, wants_key;
    unsigned types; /* that the value may have */
} call_reader;

/* `text` is whole characters. Both return false if memory ran out. */
bool call_reader_feed(call_reader *self, slice text);

/* Passes on what was held. `*rest` is the text of a call that ends before its name does, less the
 * opening tag. */
bool call_reader_finish(call_reader *self, slice *rest);

void call_reader_free(call_reader *self);

#endif
