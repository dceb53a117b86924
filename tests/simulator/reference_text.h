/* The slow, obvious twin of decoding and folding. It knows the world's few characters by heart, and
 * shares no code with Reins. */
#ifndef REINS_REFERENCE_TEXT_H
#define REINS_REFERENCE_TEXT_H

#include "reference_reasoning.h"

enum { VIEW_MAX = 3 * BYTES_MAX };

/* One letter after folding: its UTF-8 bytes as a number, and where its character is in the text. */
typedef struct {
    uint32_t code;
    int start, end;
} letter;

/* Valid text. For each byte: its kind, and the tokens that start and finish its character. */
typedef struct {
    char text[VIEW_MAX];
    uint8_t kinds[VIEW_MAX], first[VIEW_MAX], last[VIEW_MAX];
    int size;
    letter letters[BYTES_MAX];
    int count;

    uint32_t pending; /* the bytes of an unfinished character */
    int pending_token, missing;
    text_kind kind;
} view;

/* The text before `cut` as the user gets it, and one section of it as bans see it. Unless it is
 * `ending`, an unfinished character waits. */
void reference_delivered(const spelling *of, token_place cut, bool ending, view *out);
void reference_section(const spelling *of, text_kind section, token_place cut, bool ending,
                       view *out);

void reference_view_of(slice bytes, view *out);

#endif
