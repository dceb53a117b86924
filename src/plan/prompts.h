/* From the forms that a prompt takes in a request to tokens and spans of media. */
#ifndef REINS_PLAN_PROMPTS_H
#define REINS_PLAN_PROMPTS_H

#include "chat/images.h"
#include "chat/quoting.h"

/* Of a served prompt's text. Tokenising takes about a second a megabyte. */
enum { PROMPT_BYTES_MAX = 8 << 20 };

/* Set the first four and zero the rest. */
typedef struct {
    backend *model;
    cancel_check cancel;

    /* A server refuses a prompt that is empty or fills the context. The program leaves that to the
     * engine, so that a chat on the terminal can measure its prompt and shorten it. */
    bool is_served;
    bool only_counts; /* so any length will do, and the spans of media keep no data */

    ARRAY(input_sequence) all;
    size_t refused_length; /* in tokens, of a prompt that was too long for a server; else 0 */
    bool was_cut;          /* a prompt lost a part, as its API has it, in order to fit */
    uint64_t pixel_count;  /* of all their images */
} prompt_list;

/* All but `text` may be left zero. */
typedef struct {
    slice text;
    const offset_list *cuts;  /* offsets in order, which no token spans */
    const image_list *images; /* whose marks are in the text or the lead */
    const json_t *lead;       /* a text, or an array of token ids, that comes before it */
    size_t
        length_max; /* The text loses its start until the prompt is no longer. It has no marks. */
} prompt_text;

reins_status prompts_add_text(prompt_list *self, const prompt_text *given, reins_error *error);

/* Takes a text, an array of texts and token ids, an object with either in `prompt_string`, or a
 * list of up to `most` of those. The object may have `multimodal_data`, with an image for each
 * MEDIA_MARKER. */
reins_status prompts_add_json(prompt_list *self, const json_t *value, size_t most,
                              reins_error *error);

/* For other forms: adds an empty prompt, or returns NULL if memory runs out; and checks the length
 * of the last one once it is filled. */
input_sequence *prompts_begin(prompt_list *self);
reins_status prompts_end(prompt_list *self, reins_error *error);

/* How many prompts that value holds. */
size_t prompts_count(const json_t *value);

/* Leaves it without prompts, and ready for others. */
void prompts_free(prompt_list *self);

/* Appends the tokens of a text, or of an array of texts and ids. `how` is for the first text, and
 * messages call the value `name`. */
reins_status prompts_tokenize(const prompt_list *with, const char *name, const json_t *value,
                              unsigned how, token_list *tokens, reins_error *error);

reins_status prompts_tokenize_text(const prompt_list *with, slice text, unsigned how,
                                   token_list *tokens, reins_error *error);

/* Refuses a prompt of which a part alone has `count` tokens, too many for the context. */
reins_status prompts_refuse_longer(prompt_list *self, size_t count, reins_error *error);

/* A new string of what the tokens spell, special ones too, with MEDIA_MARKER for a span of media.
 * NULL if memory runs out. */
json_t *prompts_spell(const reins_vocab *vocab, const token_list *tokens);

#endif
