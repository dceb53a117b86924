/* reins run */
#include "chat/template_choice.h"
#include "cli/report.h"
#include "cli/run/chat.h"
#include "cli/run/prompt.h"
#include "core/slice.h"

#include <sys/stat.h>

typedef struct {
    answerer writer;
    prompt_source source;
    turn talk;
    token_list prompt;
} run;

static bool is_file(const char *path, const struct stat *file) {
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev &&
           other.st_ino == file->st_ino;
}

static reins_status check_trace_path(const invocation *call, reins_error *error) {
    const char *path = options_text(call->options, OPT_trace);
    struct stat trace;
    if (!path || stat(path, &trace) != 0 || !S_ISREG(trace.st_mode)) {
        return REINS_OK;
    }
    bool is_input = is_file(call->script_path, &trace) || is_file(session_default_model(), &trace);
    for (option_id id = LIBRARY_OPTION_COUNT; id < OPTION_COUNT; id++) {
        const string_list *names = &call->options->texts[id];
        bool reads = id != OPT_trace && strncmp(option_table[id].value, "FILE", 4) == 0;
        for (size_t i = 0; reads && i < string_list_count(names); i++) {
            is_input |= is_file(string_list_get(names, i).bytes, &trace);
        }
    }
    return is_input ? error_input(error, "the trace would overwrite %s, which this run reads", path)
                    : REINS_OK;
}

static reins_status tokenize(run *self, slice text, reins_error *error) {
    TRY(prompt_tokenize(self->writer.loaded.model, text, &self->prompt, error));
    return options_on(self->writer.call->options, OPT_verbose_prompt)
               ? prompt_show(text, &self->prompt, error)
               : REINS_OK;
}

static reins_status answer_raw(run *self, reins_error *error) {
    invocation *call = self->writer.call;
    reins_options *options = call->options;
    backend *model = self->writer.loaded.model;
    preset_leave_out(&call->preset, PRESET_CHAT_FIELDS, "the prompt is raw");
    preset_withdraw(&call->preset, options, OPT_chat_template_kwargs);
    TRY(turn_do_without(options, model->vocab, error));
    if (self->source == PROMPT_GIVEN && !options->given[OPT_special]) {
        options->number[OPT_special] = 1;
    }
    TRY(answerer_prepare(&self->writer, NULL, error));
    TRY(self->source == PROMPT_GIVEN ? tokenize(self, options_slice(options, OPT_prompt), error)
                                     : prompt_tokenize_preset(call, model, &self->prompt, error));
    return answerer_write(&self->writer, &self->prompt, NULL, NULL, error);
}

static reins_status answer_turn(run *self, reins_error *error) {
    reins_options *options = self->writer.call->options;
    const exchange *composed = &self->talk.composed;
    bool is_given = self->source == PROMPT_GIVEN;
    TRY(is_given ? turn_add(&self->talk, "user", options_slice(options, OPT_prompt), error)
                 : REINS_OK);
    TRY(turn_compose(&self->talk, options, error));
    TRY(answerer_prepare(&self->writer, composed, error));
    TRY(tokenize(self, (slice){composed->prompt.at, composed->prompt.count}, error));
    return answerer_write(&self->writer, &self->prompt,
                          is_given && !composed->format ? NULL : composed, NULL, error);
}

static reins_status do_without_template(const run *self, reins_error *error) {
    if (self->source != PROMPT_GIVEN) {
        return error_input(error,
                           "%s a chat template, and this model has none; give one with "
                           "--chat-template-file, or a prompt with -p",
                           self->source == PROMPT_TYPED ? "a chat needs" : "messages need");
    }
    report("this model has no chat template, so the prompt runs raw");
    self->writer.call->options->number[OPT_raw] = 1;
    return REINS_OK;
}

static reins_status generate(run *self, reins_error *error) {
    invocation *call = self->writer.call;
    reins_options *options = call->options;
    session *loaded = &self->writer.loaded;
    TRY(check_trace_path(call, error));
    TRY(turn_check(options, error));
    TRY(preset_load(&call->preset, options, stderr, error));
    TRY(grammar_choice_read(&self->writer.grammar, call, error));
    TRY(prompt_read(call, &self->source, error));
    loaded->is_for_chat = self->source == PROMPT_TYPED;
    TRY(session_load(loaded, call, false, error));
    if (!options_on(options, OPT_raw) && template_source(options, loaded->model).size == 0) {
        TRY(do_without_template(self, error));
    }
    if (options_on(options, OPT_raw)) {
        return answer_raw(self, error);
    }
    TRY(turn_begin(&self->talk, call, loaded->model, self->source == PROMPT_OF_MESSAGES, error));
    return self->source == PROMPT_TYPED ? chat_hold(&self->writer, &self->talk, error)
                                        : answer_turn(self, error);
}

reins_status command_run(invocation *call, reins_error *error) {
    run self = {.writer = {.call = call}};
    reins_status status = generate(&self, error);
    turn_free(&self.talk);
    answerer_free(&self.writer);
    array_free(&self.prompt);
    return status;
}
