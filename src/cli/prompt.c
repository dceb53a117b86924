#include "cli/prompt.h"

#include "cli/report.h"
#include "cli/text_file.h"
#include "engine/llama/llama_backend.h"

#include <unistd.h>

reins_status prompt_read(invocation *call, reins_error *error) {
    const char *path = options_text(call->options, OPT_file);
    if (call->options->given[OPT_prompt]) {
        return path ? error_input(error, "give either -p or -f, not both") : REINS_OK;
    }
    if (!path && isatty(STDIN_FILENO)) {
        return error_input(error, "no prompt: give one with -p or -f, or through a pipe");
    }
    buffer text = {0};
    reins_status status = text_file_read(path, &text, error);
    if (status == REINS_OK) {
        /* The last newline is the editor's, not the user's. */
        text.count -= text.count > 0 && *array_last(&text) == '\n';
        status = text.count == 0
                     ? error_input(error, "no prompt: %s is empty", path ? path : "standard input")
                     : options_set(call->options, OPT_prompt, (slice){text.at, text.count}, error);
    }
    array_free(&text);
    return status;
}

static reins_status compose(reins_options *options, const backend *model, buffer *text,
                            reins_error *error) {
    const char *system = options_text(options, OPT_system_prompt);
    bool templated = false;
    if (!options_on(options, OPT_raw)) {
        TRY(llama_backend_chat_prompt(model, system, options_text(options, OPT_prompt), text,
                                      &templated, error));
        if (templated) {
            return REINS_OK;
        }
        report("this model has no chat template, so the prompt runs raw");
        options->number[OPT_raw] = 1;
    }
    if (system) {
        return error_input(error, "a raw prompt has no place for -sys; write it into the prompt");
    }
    slice prompt = options_slice(options, OPT_prompt);
    return buffer_append(text, prompt.bytes, prompt.size) ? REINS_OK : error_memory(error);
}

reins_status prompt_tokenize(invocation *call, backend *model, token_list *tokens,
                             reins_error *error) {
    buffer text = {0};
    reins_status status = compose(call->options, model, &text, error);
    /* Tokenising takes a second a megabyte, so refuse at once what can't fit whatever its tokens.
     */
    if (status == REINS_OK &&
        text.count / MAX(model->vocab->longest, 1) > (size_t)model->context_size) {
        status = error_input(
            error, "the prompt has %zu bytes, far more than the context of %d tokens holds",
            text.count, model->context_size);
    }
    if (status == REINS_OK) {
        status = model->tokenize(model, (slice){text.at, text.count}, true, tokens, error);
    }
    array_free(&text);
    return status;
}
