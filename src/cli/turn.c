#include "cli/turn.h"

#include "chat/thinking.h"
#include "cli/help.h"
#include "cli/report.h"
#include "cli/template_source.h"
#include "core/slice.h"
#include "core/utf8.h"

/* `*variables` is to be released even after a failure. */
static reins_status read_variables(const reins_options *options, json_t **variables,
                                   reins_error *error) {
    TRY(thinking_read_variables(options, "--chat-template-kwargs", variables, error));
    bool on = json_is_true(json_object_get(*variables, THINKING_SWITCH));
    if (options_chose(options, OPT_reasoning, on ? "off" : "on")) {
        return error_input(error, "--reasoning contradicts %s in --chat-template-kwargs",
                           THINKING_SWITCH);
    }
    return REINS_OK;
}

static reins_status check_raw(const reins_options *options, reins_error *error) {
    if (options->given[OPT_system_prompt]) {
        return error_input(error, "a raw prompt has no place for -sys; write it into the prompt");
    }
    static const option_id of_templates[] = {OPT_chat_template, OPT_chat_template_file,
                                             OPT_chat_template_kwargs};
    for (size_t i = 0; i < COUNT_OF(of_templates); i++) {
        char flag[FLAG_BYTES_MAX];
        if (options->given[of_templates[i]]) {
            return error_input(error, "a raw prompt has no use for %s",
                               flag_of(slice_of(option_table[of_templates[i]].name), flag));
        }
    }
    return REINS_OK;
}

reins_status turn_check(const reins_options *options, reins_error *error) {
    if (options_chose(options, OPT_reasoning, "off") &&
        options_int(options, OPT_reasoning_budget) > 0) {
        return error_input(error, "--reasoning off leaves nothing to spend --reasoning-budget on");
    }
    if (options_on(options, OPT_raw)) {
        return check_raw(options, error);
    }
    if (!options_on(options, OPT_jinja)) {
        return error_input(error, "Reins has no chat formats but Jinja templates; for none, use "
                                  "--raw in place of --no-jinja");
    }
    json_t *variables = NULL;
    reins_status status = read_variables(options, &variables, error);
    json_decref(variables);
    return status;
}

/* Does for --reasoning what is left to do where no template can switch it. */
static void do_without_switch(reins_options *options, const reins_vocab *vocab) {
    if (options_chose(options, OPT_reasoning, "on")) {
        report("warning: --reasoning on has no effect without a chat template that reads %s",
               THINKING_SWITCH);
    } else if (!thinking_forbid(options, vocab)) {
        report("warning: --reasoning off has no effect without reasoning tags, or a chat template "
               "that reads %s",
               THINKING_SWITCH);
    }
}

static void warn_of_unused(json_t *variables, const reins_options *options, slice source) {
    slice typed = options_slice(options, OPT_chat_template_kwargs);
    for (void *at = json_object_iter(variables); at; at = json_object_iter_next(variables, at)) {
        slice name = slice_of(json_object_iter_key(at));
        if (slice_contains(typed, name) && !slice_contains(source, name)) {
            report("warning: the chat template has no variable \"%.*s\"",
                   EXCERPT(name.bytes, name.size));
        }
    }
}

static reins_status add_message(json_t *messages, const char *role, slice text,
                                reins_error *error) {
    size_t valid = utf8_valid_prefix(text.bytes, text.size);
    if (valid < text.size) {
        return error_input(error,
                           "byte 0x%02X of the %s message is not UTF-8; only --raw takes that",
                           (uint8_t)text.bytes[valid], role);
    }
    json_t *message = json_pack("{ss ss%}", "role", role, "content", text.bytes, text.size);
    return json_array_append_new(messages, message) == 0 ? REINS_OK : error_memory(error);
}

/* What this puts in `chat` and `template` is to be released even after a failure. */
static reins_status render(reins_options *options, const backend *model, conversation *chat,
                           chat_template **template, buffer *text, reins_error *error) {
    chat->messages = json_array();
    if (options->given[OPT_system_prompt]) {
        TRY(add_message(chat->messages, "system", options_slice(options, OPT_system_prompt),
                        error));
    }
    TRY(add_message(chat->messages, "user", options_slice(options, OPT_prompt), error));
    TRY(read_variables(options, &chat->variables, error));
    TRY(template_source_compile(options, model, template, error));
    warn_of_unused(chat->variables, options, template_source(options, model));
    TRY(conversation_render(chat, *template, text, error));
    if (!options_chose(options, OPT_reasoning, "auto") &&
        !thinking_is_switched(*chat, *template, (slice){text->at, text->count})) {
        do_without_switch(options, model->vocab);
    }
    return REINS_OK;
}

static reins_status compose_raw(reins_options *options, const backend *model, buffer *text,
                                reins_error *error) {
    TRY(check_raw(options, error));
    if (!options_chose(options, OPT_reasoning, "auto")) {
        do_without_switch(options, model->vocab);
    }
    slice prompt = options_slice(options, OPT_prompt);
    return buffer_append(text, prompt.bytes, prompt.size) ? REINS_OK : error_memory(error);
}

reins_status turn_compose(reins_options *options, const backend *model, buffer *text,
                          reins_error *error) {
    if (!options_on(options, OPT_raw) && template_source(options, model).size == 0) {
        report("this model has no chat template, so the prompt runs raw");
        options->number[OPT_raw] = 1;
    }
    if (options_on(options, OPT_raw)) {
        return compose_raw(options, model, text, error);
    }
    conversation chat = {.bos = model->chat.bos, .eos = model->chat.eos};
    chat_template *template = NULL;
    reins_status status = render(options, model, &chat, &template, text, error);
    template_free(template);
    json_decref(chat.messages);
    json_decref(chat.variables);
    return status;
}
