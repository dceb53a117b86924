#include "cli/prompt.h"

#include "cli/report.h"
#include "cli/text_file.h"
#include "cli/turn.h"
#include "core/slice.h"
#include "core/utf8.h"

#include <unistd.h>

reins_status prompt_read(invocation *call, reins_error *error) {
    TRY(turn_check(call->options, error));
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

/* Line for line, with control characters as escapes, so that the white space at the ends shows. */
static reins_status show(slice text, const token_list *tokens, reins_error *error) {
    size_t capacity = sizeof "\\xFF" * text.size + 1;
    char *shown = malloc(capacity);
    if (!shown) {
        return error_memory(error);
    }
    report("the prompt, in %zu token%s:", tokens->count, tokens->count == 1 ? "" : "s");
    while (text.size > 0) {
        const char *newline = memchr(text.bytes, '\n', text.size);
        size_t size = newline ? (size_t)(newline - text.bytes) + 1 : text.size;
        utf8_printable(text.bytes, size, shown, capacity);
        (void)fprintf(stderr, "  |%s|\n", shown);
        text = slice_from(text, size);
    }
    free(shown);
    for (size_t i = 0; i < tokens->count; i++) {
        (void)fprintf(stderr, "%s%d", i == 0 ? "  ids: " : ",", tokens->at[i]);
    }
    (void)fputc('\n', stderr);
    return REINS_OK;
}

reins_status prompt_tokenize(invocation *call, backend *model, token_list *tokens,
                             reins_error *error) {
    buffer text = {0};
    reins_status status = turn_compose(call->options, model, &text, error);
    /* Tokenising takes a second a megabyte, so refuse at once what can't fit whatever its tokens.
     */
    if (status == REINS_OK &&
        text.count / MAX(model->vocab->longest, 1) > (size_t)model->context_size) {
        status = error_input(
            error, "the prompt has %zu bytes, far more than the context of %d tokens holds",
            text.count, model->context_size);
    }
    if (status == REINS_OK) {
        status =
            model->tokenize(model, (slice){text.at, text.count}, TOKENIZE_PROMPT, tokens, error);
    }
    if (status == REINS_OK && options_on(call->options, OPT_verbose_prompt)) {
        status = show((slice){text.at, text.count}, tokens, error);
    }
    array_free(&text);
    return status;
}
