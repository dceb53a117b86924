#include "plan/prompts.h"

#include "chat/fields.h"
#include "core/error.h"
#include "request/fields.h"
#include "request/json_values.h"

enum { FRESH_PROMPT = TOKENIZE_PROMPT | TOKENIZE_START };

static size_t text_bytes(const json_t *value) {
    size_t bytes = json_string_length(value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        bytes += json_string_length(json_array_get(value, i));
    }
    return bytes;
}

reins_status prompts_tokenize_text(const prompt_list *with, slice text, unsigned how,
                                   token_list *tokens, reins_error *error) {
    return with->model->tokenize(with->model, text, how, with->cancel, tokens, error);
}

static reins_status append_part(const prompt_list *with, const char *name, const json_t *part,
                                unsigned how, token_list *tokens, reins_error *error) {
    const backend *model = with->model;
    if (json_is_string(part)) {
        return prompts_tokenize_text(with, string_of(part), how, tokens, error);
    }
    if (!json_is_integer(part)) {
        return error_input(error, "%s must be a string, or an array of strings and token ids",
                           name);
    }
    json_int_t id = json_integer_value(part);
    if (id < 0 || id >= model->vocab->count) {
        return error_input(error, "%s: %lld is no token; the ids run from 0 to %d", name,
                           (long long)id, model->vocab->count - 1);
    }
    return array_push(tokens, (reins_token)id) ? REINS_OK : error_memory(error);
}

reins_status prompts_tokenize(const prompt_list *with, const char *name, const json_t *value,
                              unsigned how, token_list *tokens, reins_error *error) {
    if (text_bytes(value) > PROMPT_BYTES_MAX) {
        return error_input(error, "%s is longer than %d MiB", name, PROMPT_BYTES_MAX >> 20);
    }
    if (!json_is_array(value)) {
        return append_part(with, name, json_is_string(value) ? value : NULL, how, tokens, error);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        TRY(append_part(with, name, json_array_get(value, i),
                        i == 0 ? how : how & ~(unsigned)TOKENIZE_PROMPT, tokens, error));
    }
    return REINS_OK;
}

static reins_status refuse_length(prompt_list *self, const char *about, size_t count,
                                  reins_error *error) {
    self->refused_length = count;
    /* Clients know this error by its words. */
    return error_input(error,
                       "the prompt (%s%zu tokens) exceeds the available context size (%d tokens); "
                       "shorten it, or start the server with a larger -c",
                       about, count, self->model->context_size);
}

reins_status prompts_refuse_longer(prompt_list *self, size_t count, reins_error *error) {
    return refuse_length(self, "at least ", count, error);
}

/* Refuses a text that can't fit whatever its tokens are, without the wait for them. A model that
 * was opened only for its vocabulary has no context. */
static reins_status check_bytes(prompt_list *self, size_t bytes, reins_error *error) {
    size_t context = (size_t)self->model->context_size;
    size_t fewest = bytes / MAX(self->model->vocab->longest, 1);
    if (self->only_counts) {
        return REINS_OK;
    }
    if (self->is_served) {
        return fewest < context ? REINS_OK : prompts_refuse_longer(self, fewest, error);
    }
    return fewest <= context || context == 0
               ? REINS_OK
               : error_input(error,
                             "the prompt has %zu bytes, far more than the context of %zu tokens "
                             "holds",
                             bytes, context);
}

static bool is_too_long(const prompt_list *self, const input_sequence *prompt) {
    return self->is_served && !self->only_counts &&
           sequence_length(prompt) >= self->model->context_size;
}

input_sequence *prompts_begin(prompt_list *self) {
    return array_push(&self->all, (input_sequence){0}) ? array_last(&self->all) : NULL;
}

reins_status prompts_end(prompt_list *self, reins_error *error) {
    const token_list *cells = &array_last(&self->all)->cells;
    if (is_too_long(self, array_last(&self->all))) {
        return refuse_length(self, "", cells->count, error);
    }
    if (cells->count > 0 && *array_last(cells) == MEDIA_CELL) {
        return error_input(error, "the prompt must end in text, not in an image");
    }
    return cells->count > 0 || !self->is_served ? REINS_OK : error_input(error, "prompt is empty");
}

/* ---- Text, with images in it ---- */

static void free_media(const prompt_list *self, input_sequence *prompt) {
    for (size_t i = 0; i < prompt->media.count; i++) {
        self->model->free_media(prompt->media.at[i].data);
    }
    prompt->media.count = 0;
}

/* Each span holds its pixels, so the context is what bounds their memory. */
static reins_status append_image(prompt_list *self, const image_list *images, size_t index,
                                 reins_error *error) {
    input_sequence *prompt = array_last(&self->all);
    TRY(images_read(images, index, self->model, prompt, &self->pixel_count, error));
    if (self->only_counts) {
        free_media(self, prompt);
    }
    return is_too_long(self, prompt) ? prompts_refuse_longer(self, prompt->cells.count, error)
                                     : REINS_OK;
}

/* An empty prompt gets BOS even where the model adds none, which one with an image doesn't need. */
static reins_status append_before_image(const prompt_list *self, slice text, unsigned how,
                                        reins_error *error) {
    bool is_bare = text.size == 0 && !self->model->adds_bos;
    return is_bare ? REINS_OK
                   : prompts_tokenize_text(self, text, how, &array_last(&self->all)->cells, error);
}

/* As in libmtmd, the text after an image is tokenised from a fresh start. */
static reins_status append_marked(prompt_list *self, const image_list *images, slice text,
                                  unsigned how, reins_error *error) {
    for (image_place place; images_find(images, text, &place); how = TOKENIZE_START) {
        TRY(append_before_image(self, (slice){text.bytes, place.start}, how, error));
        TRY(append_image(self, images, place.index, error));
        text = slice_from(text, place.end);
    }
    return prompts_tokenize_text(self, text, how, &array_last(&self->all)->cells, error);
}

static reins_status append_lead(prompt_list *self, const prompt_text *given, reins_error *error) {
    if (!json_is_string(given->lead)) {
        return prompts_tokenize(self, "context", given->lead, FRESH_PROMPT,
                                &array_last(&self->all)->cells, error);
    }
    TRY(check_bytes(self, json_string_length(given->lead), error));
    return append_marked(self, given->images, string_of(given->lead), FRESH_PROMPT, error);
}

/* Leaves out what could not fit whatever its tokens are, so that it needn't be tokenised. */
static slice end_that_may_fit(const prompt_list *self, slice text, size_t length_max) {
    size_t most = MIN((length_max + 1) * self->model->vocab->longest, PROMPT_BYTES_MAX);
    size_t start = text.size - MIN(text.size, most);
    while (start < text.size && (text.bytes[start] & 0xC0) == 0x80) {
        start++;
    }
    return slice_from(text, start);
}

/* Drops the first cells after those that are `kept`. */
static reins_status cut_start(prompt_list *self, int32_t kept, size_t length_max,
                              reins_error *error) {
    input_sequence *prompt = array_last(&self->all);
    if (prompt->cells.count <= length_max) {
        return REINS_OK;
    }
    if ((size_t)kept >= length_max) {
        return error_input(error,
                           "memory and images take %d tokens, and max_context_length leaves the "
                           "prompt %zu",
                           kept, length_max);
    }
    sequence_remove(prompt, kept, kept + (int32_t)(prompt->cells.count - length_max));
    self->was_cut = true;
    return REINS_OK;
}

reins_status prompts_add_text(prompt_list *self, const prompt_text *given, reins_error *error) {
    slice text = given->length_max > 0 ? end_that_may_fit(self, given->text, given->length_max)
                                       : given->text;
    TRY(given->length_max > 0 ? REINS_OK : check_bytes(self, text.size, error));
    /* A user's own file may be longer. */
    if (self->is_served && text.size + text_bytes(given->lead) > PROMPT_BYTES_MAX) {
        return error_input(error, "prompt is longer than %d MiB", PROMPT_BYTES_MAX >> 20);
    }
    const input_sequence *prompt = prompts_begin(self);
    if (!prompt) {
        return error_memory(error);
    }
    TRY(given->lead ? append_lead(self, given, error) : REINS_OK);
    int32_t kept = given->lead ? sequence_length(prompt) : self->model->adds_bos;
    size_t cut_count = given->cuts ? given->cuts->count : 0;
    for (size_t i = 0, start = 0; i <= cut_count; i++) {
        size_t end = i < cut_count ? given->cuts->at[i] : text.size;
        TRY(append_marked(self, given->images, (slice){text.bytes + start, end - start},
                          i == 0 && !given->lead ? FRESH_PROMPT : 0, error));
        start = end;
    }
    TRY(given->length_max > 0 ? cut_start(self, kept, given->length_max, error) : REINS_OK);
    return prompts_end(self, error);
}

/* ---- The forms of llama.cpp's `prompt` ---- */

static reins_status add_multimodal(prompt_list *self, slice text, const json_t *data,
                                   reins_error *error) {
    image_list images = {0};
    buffer marks = {0};
    buffer marked = {0};
    reins_status status = images_add_array(&images, data, "multimodal_data", &marks, error);
    if (status == REINS_OK) {
        status =
            images_put_at_markers(&images, (slice){marks.at, marks.count}, text, &marked, error);
    }
    if (status == REINS_OK) {
        prompt_text given = {.text = {marked.at, marked.count}, .images = &images};
        status = prompts_add_text(self, &given, error);
    }
    array_free(&marks);
    array_free(&marked);
    array_free(&images.all);
    return status;
}

static reins_status add_one(prompt_list *self, const json_t *value, reins_error *error) {
    const json_t *data = member_of(value, "multimodal_data");
    value = json_is_object(value) ? member_of(value, "prompt_string") : value;
    if (data && !field_is_empty(data)) {
        return add_multimodal(self, string_of(value), data, error);
    }
    if (json_is_string(value)) {
        return prompts_add_text(self, &(prompt_text){.text = string_of(value)}, error);
    }
    TRY(check_bytes(self, text_bytes(value), error));
    input_sequence *prompt = prompts_begin(self);
    if (!prompt) {
        return error_memory(error);
    }
    unsigned how = self->is_served ? FRESH_PROMPT : TOKENIZE_PROMPT;
    TRY(prompts_tokenize(self, "prompt", value, how, &prompt->cells, error));
    return prompts_end(self, error);
}

/* As in llama-server, an array is one prompt if an id is among its entries. */
static bool is_list(const json_t *value) {
    bool has_id = false;
    for (size_t i = 0; i < json_array_size(value); i++) {
        has_id |= json_is_number(json_array_get(value, i));
    }
    return json_array_size(value) > 0 && !has_id;
}

size_t prompts_count(const json_t *value) {
    return is_list(value) ? json_array_size(value) : 1;
}

reins_status prompts_add_json(prompt_list *self, const json_t *value, size_t most,
                              reins_error *error) {
    if (!is_list(value)) {
        return add_one(self, value, error);
    }
    if (json_array_size(value) > most) {
        return error_input(error, "prompt: with this n, a request can have at most %zu prompts",
                           most);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        TRY(add_one(self, json_array_get(value, i), error));
    }
    return REINS_OK;
}

void prompts_free(prompt_list *self) {
    for (size_t i = 0; i < self->all.count; i++) {
        free_media(self, &self->all.at[i]);
        sequence_free(&self->all.at[i]);
    }
    array_free(&self->all);
    *self = (prompt_list){.model = self->model,
                          .cancel = self->cancel,
                          .is_served = self->is_served,
                          .only_counts = self->only_counts};
}

json_t *prompts_spell(const reins_vocab *vocab, const token_list *tokens) {
    buffer text = {0};
    bool is_whole = buffer_append(&text, "", 0);
    for (size_t i = 0; is_whole && i < tokens->count; i++) {
        bool goes_on = i > 0 && tokens->at[i - 1] == MEDIA_CELL;
        slice piece = tokens->at[i] != MEDIA_CELL ? vocab_text(vocab, tokens->at[i])
                                                  : slice_of(goes_on ? "" : MEDIA_MARKER);
        is_whole = buffer_append(&text, piece.bytes, piece.size);
    }
    json_t *string = is_whole ? json_of_bytes((slice){text.at, text.count}) : NULL;
    array_free(&text);
    return string;
}
