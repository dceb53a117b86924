/* How today's models mark their reasoning and their tool calls: one table, a row for each family.
 */
#ifndef REINS_REASONING_KNOWN_H
#define REINS_REASONING_KNOWN_H

#include "core/vocab.h"

typedef enum {
    ARGUMENTS_JSON,
    ARGUMENTS_TAGGED, /* each between tags: a string as it is, and anything else as JSON */
    ARGUMENTS_GEMMA, /* like JSON, but keys are bare, and strings stand between two `value_close` */
} argument_style;

enum { OPENINGS_MAX = 3, SPELLINGS_MAX = 7 };

/* A reply's calls. A list holds choices, and ends at its first NULL.
 *
 *     opening  NAME after_name ARGUMENTS closing  (between NAME after_name …)*  end
 *
 * In each part but the tags, `~` stands for white space or none, and `#` for a call's id. */
typedef struct {
    struct {
        const char *tag;  /* from which on the reply is calls */
        const char *rest; /* from there to the name */
    } openings[OPENINGS_MAX];
    const char *name_lead; /* the last thing before every name, but for quotes and a colon */
    const char *after_name[SPELLINGS_MAX];
    argument_style style;
    const char *key_open, *key_close, *value_close;
    const char *closing[SPELLINGS_MAX];
    const char *between; /* NULL if there can be only one call */
    const char *end;     /* may be NULL */
    bool leads;          /* the tags are ordinary text, and count only at the answer's start */
    bool pads_values;    /* a line break before `value_close` is no part of the value */
    bool short_ids;      /* templates take ids of nine letters and digits only */
} call_format;

typedef struct {
    const char
        *tags; /* around reasoning, as "OPEN,CLOSE"; NULL if the family has none of its own */
    /* The special tokens that give the pair away. They are the tags themselves, unless a tag is
     * more than one token or has other uses too. */
    const char *signs[2];

    /* For a reply that is a series of messages: what ends one and starts the next, and the headers
     * of those that are answer. After the boundary, a header or a call's tag ends reasoning too. */
    const char *boundary;
    const char *headers[SPELLINGS_MAX];

    call_format calls; /* zeroed if it isn't known */
} known_markup;

extern const known_markup known_markups[];
extern const size_t known_markup_count;

/* The row with these reasoning tags, or NULL. */
const known_markup *known_markup_with(slice opening, slice closing);

/* The first pair that the vocabulary has as special tokens, as "OPEN,CLOSE"; or NULL. */
const char *known_tags_of_vocab(const reins_vocab *vocab);

/* Likewise, the first pair that a text, such as a chat template, mentions. */
const char *known_tags_in_text(slice text);

/* Sets `reasoning_tokens`, where it is `auto`, to that pair, if there is one. */
reins_status known_tags_adopt(reins_options *options, slice text, reins_error *error);

#endif
