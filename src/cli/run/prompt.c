#include "cli/run/prompt.h"

#include "chat/fields.h"
#include "cli/input/preset_prompt.h"
#include "cli/input/text_file.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "core/utf8.h"

#include <poll.h>

/* ---- Where it comes from ---- */

/* A program may leave a pipe open with no thought of writing to it. */
static void explain_long_wait(void) {
    enum { PATIENCE_MS = 2000 };
    if (poll(&(struct pollfd){.fd = fileno(stdin), .events = POLLIN}, 1, PATIENCE_MS) == 0) {
        report("waiting for a prompt on standard input; to run the preset's, add </dev/null");
    }
}

/* From `path`, or if that is NULL from standard input. An empty one is an error unless
 * `is_optional`. */
static reins_status read_file(reins_options *options, const char *path, bool is_optional,
                              reins_error *error) {
    buffer text = {0};
    reins_status status = text_file_read(path, &text, error);
    /* The last newline is the editor's, not the user's. */
    text.count -= text.count > 0 && *array_last(&text) == '\n';
    if (status == REINS_OK && text.count > 0) {
        status = options_set(options, OPT_prompt, (slice){text.at, text.count}, error);
    } else if (status == REINS_OK && !is_optional) {
        status = error_input(error, "no prompt: %s is empty", path ? path : "standard input");
    }
    array_free(&text);
    return status;
}

static reins_status read_given(invocation *call, bool is_optional, reins_error *error) {
    const char *path = options_text(call->options, OPT_file);
    if (call->options->given[OPT_prompt]) {
        return path ? error_input(error, "give either -p or -f, not both") : REINS_OK;
    }
    if (!path && (is_terminal(stdin) || call->preset.was_piped)) {
        return REINS_OK;
    }
    if (!path && is_optional) {
        explain_long_wait();
    }
    return *call->interrupted ? error_failed(error, "interrupted")
                              : read_file(call->options, path, !path && is_optional, error);
}

reins_status prompt_read(invocation *call, prompt_source *source, reins_error *error) {
    reins_options *options = call->options;
    preset *from = &call->preset;
    bool has_turns = preset_has_turns(from) && !options_on(options, OPT_raw);
    TRY(read_given(call, has_turns || preset_has_prompt(from), error));
    *source = options->given[OPT_prompt] ? PROMPT_GIVEN
              : has_turns                ? PROMPT_OF_MESSAGES
              : preset_has_prompt(from)  ? PROMPT_OF_PRESET
                                         : PROMPT_TYPED;
    if (*source == PROMPT_TYPED && (!is_terminal(stdin) || options_on(options, OPT_raw))) {
        return error_input(error, "no prompt%s: give one with -p or -f, or through a pipe",
                           options_on(options, OPT_raw) ? " for --raw" : "");
    }
    if (*source == PROMPT_OF_MESSAGES) {
        preset_leave_out(from, "prompt", "the preset has messages too; --raw runs this instead");
    } else if (*source == PROMPT_OF_PRESET) {
        options->number[OPT_raw] = 1;
        preset_withdraw(from, options, OPT_reasoning); /* /completion has no use for it either */
    } else {
        preset_leave_out(from, "prompt " PRESET_TURN_FIELDS, NULL);
    }
    return REINS_OK;
}

/* ---- Showing it ---- */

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

reins_status prompt_show(const plan *made, const reins_options *options, reins_error *error) {
    const input_sequence *prompt = &made->prompts.all.at[0];
    const token_list *tokens = &prompt->cells;
    if (!options_on(options, OPT_verbose_prompt)) {
        return REINS_OK;
    }
    if (made->is_chat && prompt->media.count == 0) {
        return show((slice){made->chat.text.at, made->chat.text.count}, tokens, error);
    }
    if (options->given[OPT_prompt] && prompt->media.count == 0) {
        return show(options_slice(options, OPT_prompt), tokens, error);
    }
    json_t *spelled = prompts_spell(made->planner->model->vocab, tokens);
    reins_status status = show(string_of(spelled), tokens, error);
    json_decref(spelled);
    return status;
}
