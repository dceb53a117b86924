/* The prompt is llama-server's, so that editors' plug-ins get what they were tuned on:
 *
 *     BOS [repository]myproject [file]name text ... [file]filename [prefix]... [suffix]... [middle]
 *         \________________ only for /infill ____________________/
 */
#include "plan/infill.h"

#include "chat/fields.h"
#include "core/error.h"
#include "core/options.h"

typedef struct {
    const backend *model;
    const prompt_list *prompts;
    token_list files, prefix, typed, suffix;
    size_t file_bytes;
} infill_parts;

static reins_status add_plain(infill_parts *self, slice text, reins_error *error) {
    if ((self->file_bytes += text.size) > PROMPT_BYTES_MAX) {
        return error_input(error, "input_extra is longer than %d MiB", PROMPT_BYTES_MAX >> 20);
    }
    return prompts_tokenize_text(self->prompts, text, TOKENIZE_PLAIN, &self->files, error);
}

/* Adds the token and a line with the name, unless the model has no such token. */
static reins_status add_heading(infill_parts *self, reins_token token, slice name,
                                reins_error *error) {
    if (token == REINS_NO_TOKEN) {
        return REINS_OK;
    }
    buffer line = {0};
    reins_status status = array_push(&self->files, token) &&
                                  buffer_append(&line, name.bytes, name.size) &&
                                  buffer_append(&line, "\n", 1)
                              ? add_plain(self, (slice){line.at, line.count}, error)
                              : error_memory(error);
    array_free(&line);
    return status;
}

static reins_status add_file(infill_parts *self, const json_t *file, reins_error *error) {
    const json_t *name = member_of(file, "filename");
    if (!json_is_string(member_of(file, "text")) || (name && !json_is_string(name))) {
        return error_input(error, "input_extra must be an array of {\"filename\": string, "
                                  "\"text\": string}");
    }
    reins_token separator = self->model->infill.file;
    TRY(separator == REINS_NO_TOKEN
            ? add_plain(self, slice_of("\n\n--- snippet ---\n\n"), error)
            : add_heading(self, separator, name ? string_of(name) : slice_of("tmp"), error));
    return add_plain(self, string_of(member_of(file, "text")), error);
}

static reins_status add_files(infill_parts *self, const json_t *files, reins_error *error) {
    const infill_tokens *tokens = &self->model->infill;
    TRY(add_heading(self, tokens->repository, slice_of("myproject"), error));
    for (size_t i = 0; files && i < (json_is_array(files) ? json_array_size(files) : 1); i++) {
        TRY(add_file(self, json_array_get(files, i), error));
    }
    return add_heading(self, tokens->file, slice_of("filename"), error);
}

static reins_status tokenize_parts(infill_parts *self, const infill_request *request,
                                   reins_error *error) {
    bool is_cropped = request->is_cropped;
    TRY(prompts_tokenize(self->prompts, is_cropped ? "input_prefix" : "prompt", request->prefix,
                         TOKENIZE_PLAIN, &self->prefix, error));
    TRY(prompts_tokenize(self->prompts, is_cropped ? "input_suffix" : "suffix", request->suffix,
                         TOKENIZE_PLAIN, &self->suffix, error));
    TRY(request->typed ? prompts_tokenize(self->prompts, "prompt", request->typed, TOKENIZE_START,
                                          &self->typed, error)
                       : REINS_OK);
    return is_cropped ? add_files(self, request->files, error) : REINS_OK;
}

/* Returns whether any were dropped. */
static bool keep_last(token_list *tokens, int64_t most) {
    size_t kept = MIN(tokens->count, (size_t)MAX(most, 0));
    if (kept == tokens->count) {
        return false;
    }
    memmove(tokens->at, tokens->at + tokens->count - kept, kept * sizeof *tokens->at);
    tokens->count = kept;
    return true;
}

/* The text around the cursor gets one batch, three quarters of it for the prefix. The other files
 * get the rest of the context, less room for the reply. Returns whether anything was dropped. */
static bool crop(infill_parts *self, const reins_options *options) {
    enum { MARKERS = 4 };
    int64_t context = self->model->context_size;
    int64_t reply = MIN(MAX(options_int(options, OPT_max_tokens), 1), context / 8);
    int64_t batch = MIN(options_int(options, OPT_batch_size), context - reply - MARKERS);
    size_t suffix_max = (size_t)MAX(0, batch / 4 - 2 - (int64_t)self->typed.count);
    bool is_cut = self->suffix.count > suffix_max;
    self->suffix.count = MIN(self->suffix.count, suffix_max);
    is_cut |= keep_last(&self->prefix, batch / 4 * 3);
    size_t used = self->prefix.count + self->typed.count + self->suffix.count + MARKERS;
    return keep_last(&self->files, context - reply - MAX(batch, (int64_t)used)) || is_cut;
}

static bool append_all(token_list *out, const token_list *more) {
    return more->count == 0 || token_list_append(out, more->at, more->count);
}

static bool assemble(const infill_parts *self, bool is_suffix_first, token_list *out) {
    const infill_tokens *tokens = &self->model->infill;
    bool fits =
        (!self->model->adds_bos || array_push(out, tokens->bos)) && append_all(out, &self->files);
    for (int turn = 0; fits && turn < 2; turn++) {
        fits = (turn == 0) == is_suffix_first
                   ? array_push(out, tokens->suffix) && append_all(out, &self->suffix)
                   : array_push(out, tokens->prefix) && append_all(out, &self->prefix) &&
                         append_all(out, &self->typed);
    }
    return fits && array_push(out, tokens->middle);
}

static reins_status add_parts(prompt_list *prompts, infill_parts *parts,
                              const infill_request *request, const reins_options *options,
                              reins_error *error) {
    TRY(tokenize_parts(parts, request, error));
    prompts->was_cut = request->is_cropped && crop(parts, options);
    input_sequence *prompt = prompts_begin(prompts);
    return prompt && assemble(parts, options_on(options, OPT_spm_infill), &prompt->cells)
               ? prompts_end(prompts, error)
               : error_memory(error);
}

reins_status infill_add_prompt(prompt_list *prompts, const infill_request *request,
                               const reins_options *options, reins_error *error) {
    if (!prompts->model->infill.exist) {
        return error_input(error, "suffix is not supported: " INFILL_UNSUPPORTED);
    }
    infill_parts parts = {.model = prompts->model, .prompts = prompts};
    reins_status status = add_parts(prompts, &parts, request, options, error);
    array_free(&parts.files);
    array_free(&parts.prefix);
    array_free(&parts.typed);
    array_free(&parts.suffix);
    return status;
}
