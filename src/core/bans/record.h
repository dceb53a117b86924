/* The ban record: all that a rewind keeps. */
#ifndef REINS_BAN_RECORD_H
#define REINS_BAN_RECORD_H

#include "core/adjustment.h"
#include "core/vocab.h"

/* A token that was drawn after a prefix, and may not stand there. */
typedef struct {
    uint64_t prefix;
    int32_t position;
    reins_token token;
    float delta; /* -INFINITY, `banned_bias`, or what a soft ban takes off */
    adjustment_source by;
    bool fallback; /* it would have completed a match, not started one */
} rejection;

/* A token that a soft ban has penalised. If it is drawn again, the matches that start in it stand.
 */
typedef struct {
    uint64_t prefix; /* up to and including it */
    int32_t position;
} pardon;

typedef enum {
    DIRECT_WRITE,
    DIRECT_SPACE,   /* write the space that a written text owes, since the model has not */
    DIRECT_REDRAW,  /* draw without supposing what the text has yet to show */
    DIRECT_LOOP,    /* a loop was taken back to here, so the loop guard steers */
    DIRECT_RUNAWAY, /* likewise, and it spares nothing */
} directive_kind;

/* What a rule or the loop guard wants after a prefix, having seen what came next. Each kind is
 * there at most once, so nothing can go back and forth for ever. */
typedef struct {
    uint64_t prefix;
    int32_t position;
    directive_kind kind;
    int32_t rule;
    uint32_t first, count; /* the tokens to write, in `written` */
    uint32_t offset;       /* in the rules' text, where the rule's own text starts */
    bool replaces, ends;
    bool owes_space; /* its last, which a model would rather write with the next word */
} directive;

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(rejection) rejections;
    ARRAY(pardon) pardons;       /* by position; a pattern's match can outlast its release */
    ARRAY(directive) directives; /* by position; kept for good, since they tell what was written */
    token_list written;
    int32_t released; /* the release mark, in tokens; it never moves back */
    int32_t rewinds;  /* since the mark last moved */
    int64_t rewinds_ever;
} ban_record;

typedef struct {
    int32_t attempts, fallbacks;
} rejection_counts;

bool ban_record_add(ban_record *self, rejection rejected);
bool ban_record_has(const ban_record *self, uint64_t prefix, reins_token token);

bool ban_record_pardon(ban_record *self, pardon granted);
bool ban_record_lets_through(const ban_record *self, int32_t position, uint64_t prefix);

/* Copies the `count` tokens, and sets `first`. */
bool ban_record_direct(ban_record *self, directive added, const reins_token *tokens);

/* The newest after this prefix whose kind is in the set `kinds`, or NULL. */
const directive *ban_record_directive(const ban_record *self, int32_t position, uint64_t prefix,
                                      unsigned kinds);

void ban_record_drop_directives(ban_record *self, int32_t position, uint64_t prefix);

rejection_counts ban_record_count(const ban_record *self, uint64_t prefix);

/* Appends the exclusions after this prefix. */
bool ban_record_adjust(const ban_record *self, uint64_t prefix, adjustment_list *out);

/* Moves the mark forward, and forgets what lies before it. */
void ban_record_release(ban_record *self, int32_t length);

void ban_record_free(ban_record *self);

#endif
