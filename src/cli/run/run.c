/* reins run */
#include "chat/template_choice.h"
#include "cli/input/preset_prompt.h"
#include "cli/report.h"
#include "cli/run/chat.h"
#include "cli/run/chat_flags.h"
#include "cli/run/prompt.h"
#include "core/slice.h"

#include <sys/stat.h>

typedef struct {
    answerer writer;
    prompt_source source;
    chat_request chat;
    image_files images; /* in the chat's list, even for a raw prompt */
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
    for (size_t i = 0; i < call->rule_paths.count; i++) {
        is_input |= is_file(call->rule_paths.at[i], &trace);
    }
    for (size_t i = 0; i < call->extra_script_paths.count; i++) {
        is_input |= is_file(call->extra_script_paths.at[i], &trace);
    }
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

static reins_status answer_once(run *self, plan_request request, reins_error *error) {
    const plan *made = &self->writer.loaded.plan;
    TRY(answerer_prepare(&self->writer, request, error));
    TRY(prompt_show(made, self->writer.call->options, error));
    /* The answer to -p is printed as it comes, unless it may hold tool calls. */
    bool parses = made->is_chat && (self->source != PROMPT_GIVEN || made->chat.format);
    return answerer_write(&self->writer, parses, NULL, error);
}

static reins_status answer_raw(run *self, reins_error *error) {
    invocation *call = self->writer.call;
    reins_options *options = call->options;
    preset_leave_out(&call->preset, PRESET_CHAT_FIELDS, "the prompt is raw");
    preset_withdraw(&call->preset, options, OPT_chat_template_kwargs);
    TRY(chat_flags_for_raw(options, self->writer.loaded.model->vocab, error));
    /* Only to find the reply so far, for which a broken template is as good as none. */
    (void)planner_load_template(&self->writer.loaded.planner, options, &(reins_error){0});
    plan_request request = {0};
    if (self->source == PROMPT_GIVEN) {
        options->number[OPT_special] =
            !options->given[OPT_special] || options_on(options, OPT_special);
        request.text = options_slice(options, OPT_prompt);
        request.images = &self->chat.images;
        TRY(image_files_put_in(&self->images, request.images, &request.text, error));
    } else {
        TRY(preset_read_prompt(&call->preset, &request, error));
    }
    return answer_once(self, request, error);
}

static reins_status answer_chat(run *self, reins_error *error) {
    invocation *call = self->writer.call;
    planner *with = &self->writer.loaded.planner;
    TRY(preset_read_chat(call, self->source == PROMPT_OF_MESSAGES, &self->chat, error));
    TRY(planner_load_template(with, call->options, error));
    chat_flags_warn(with->profile, call->options);
    if (self->source == PROMPT_TYPED) {
        return chat_on_terminal(&self->writer, &self->chat, &self->images, error);
    }
    if (self->source == PROMPT_GIVEN) {
        slice text = options_slice(call->options, OPT_prompt);
        TRY(image_files_put_in(&self->images, &self->chat.images, &text, error));
        TRY(chat_add_text(&self->chat, "user", text, error));
    }
    return answer_once(self, (plan_request){.chat = &self->chat}, error);
}

/* Such a model is most likely a base model, for which a lone prompt is text to go on with. */
static void do_without_template(const run *self) {
    reins_options *options = self->writer.call->options;
    bool is_raw = self->source == PROMPT_GIVEN && !options->given[OPT_system_prompt];
    report("this model has no chat template, so %s",
           is_raw ? "the prompt runs raw" : "ChatML is used; --chat-template gives another");
    options->number[OPT_raw] = is_raw;
}

static reins_status generate(run *self, reins_error *error) {
    invocation *call = self->writer.call;
    reins_options *options = call->options;
    session *loaded = &self->writer.loaded;
    TRY(check_trace_path(call, error));
    TRY(chat_flags_check(options, error));
    TRY(preset_load(&call->preset, options, stderr, error));
    TRY(grammar_source_read(&loaded->grammar, call, error));
    TRY(prompt_read(call, &self->source, error));
    if (options->given[OPT_image] && self->source != PROMPT_GIVEN && self->source != PROMPT_TYPED) {
        return error_input(error, "--image needs a prompt of yours; a preset's has its own images");
    }
    TRY(image_files_read(&self->images, options, &self->chat.images, error));
    loaded->is_for_chat = self->source == PROMPT_TYPED;
    TRY(session_load(loaded, call, false, error));
    if (options->given[OPT_image] && !loaded->model->read_image) {
        return error_input(error, "--image needs the model's projector: give it with --mmproj");
    }
    if (!options_on(options, OPT_raw) && template_source(options, loaded->model).size == 0) {
        do_without_template(self);
    }
    return options_on(options, OPT_raw) ? answer_raw(self, error) : answer_chat(self, error);
}

reins_status command_run(invocation *call, reins_error *error) {
    run self = {.writer = {.call = call}};
    reins_status status = generate(&self, error);
    chat_request_free(&self.chat);
    answerer_free(&self.writer);
    image_files_free(&self.images);
    return status;
}
