#include "plan/plan.h"

#include "chat/json_grammar.h"
#include "core/draft/config.h"
#include "core/error.h"
#include "core/slice.h"
#include "core/source_name.h"
#include "core/words/reuse.h"
#include "plan/chat_fit.h"
#include "plan/grammar_choice.h"
#include "plan/prefill.h"

reins_status planner_init(planner *self, backend *model, bool is_served, reins_error *error) {
    self->model = model;
    self->is_served = is_served;
    self->compiler.has_fixed_bans = !is_served;
    return compiler_init(&self->compiler, model->vocab, error);
}

reins_status planner_load_template(planner *self, const reins_options *options,
                                   reins_error *error) {
    return template_profile_new(options, self->model, &self->profile, error);
}

void planner_free(planner *self) {
    if (self->model) {
        compiler_free(&self->compiler);
    }
    template_profile_free(self->profile);
}

static reins_status make_prompt(plan *self, const plan_request *request, reins_error *error) {
    const planner *with = self->planner;
    self->prompts = (prompt_list){.model = with->model,
                                  .cancel = request->cancel,
                                  .is_served = with->is_served,
                                  .only_counts = (request->skips & SKIP_CONTEXT) != 0};
    TRY(request->chat ? chat_fit_prompt(self, request, error) : REINS_OK);
    TRY(grammar_choose(self, request, error));
    if (request->chat || (request->skips & SKIP_TOKENS)) {
        return REINS_OK;
    }
    if (request->prompt) {
        return prompts_add_json(&self->prompts, request->prompt, request->prompts_max, error);
    }
    if (request->infill) {
        /* The prompt ends in the suffix, which the reply doesn't go on from. */
        TRY(options_set(request->options, OPT_prefill_bytes, slice_of("0"), error));
        return infill_add_prompt(&self->prompts, request->infill, request->options, error);
    }
    prompt_text given = {.text = request->text,
                         .images = request->images,
                         .lead = request->lead,
                         .length_max = request->length_max};
    return given.text.bytes ? prompts_add_text(&self->prompts, &given, error) : REINS_OK;
}

static reins_status check_settings(const plan *self, const reins_options *options,
                                   reins_error *error) {
    TRY(options_check_settings(options, error));
    draft_list drafts;
    TRY(draft_list_read(&drafts, options, error));
    draft_type type = drafts.model.type;
    /* Without a prompt nothing is drafted. The program checks its own flags before it loads. */
    if (!self->planner->is_served || self->prompts.all.count == 0 || type < DRAFT_MODEL) {
        return REINS_OK;
    }
    draft_type head = self->planner->model->head;
    bool is_loaded =
        type == DRAFT_MODEL ? options->given[OPT_model_draft] && head == DRAFT_NONE : type == head;
    return is_loaded ? REINS_OK
                     : error_input(error, "spec_type %s needs a server that was started with %s",
                                   draft_type_name(type), type == DRAFT_MODEL ? "-md" : "it");
}

/* Tells the loop guard and the bans on reuse how the template marks its turns, unless the request
 * has. A rule may turn the guard on. */
static reins_status set_headers(const plan *self, reins_options *options, reins_error *error) {
    const template_profile *profile = self->is_chat ? self->chat.profile : self->planner->profile;
    reuse_config reuse = reuse_config_of(options);
    bool is_wanted =
        reuse_is_on(&reuse) || options_on(options, OPT_loop_guard) || options->given[OPT_rules];
    if (!is_wanted || self->prompts.all.count == 0 ||
        !slice_is_white_space(options_slice(options, OPT_reply_header))) {
        return REINS_OK;
    }
    if (!profile || profile->reply_header.count == 0) {
        return reuse_is_on(&reuse) ? error_input(error, REUSE_NEEDS_HEADER) : REINS_OK;
    }
    TRY(options_set(options, OPT_reply_header,
                    (slice){profile->reply_header.at, profile->reply_header.count}, error));
    return options->given[OPT_user_header] || profile->user_header.count == 0
               ? REINS_OK
               : options_set(options, OPT_user_header,
                             (slice){profile->user_header.at, profile->user_header.count}, error);
}

/* A client may write a raw prompt in another model's template, or in none. */
static reins_status look_for_headers(plan *self, const reins_options *options,
                                     const token_list *prompt, reins_error *error) {
    const reins_rules *rules = &self->compiled.rules;
    reuse_config reuse = reuse_config_of(options);
    if (!reuse_is_on(&reuse)) {
        return REINS_OK;
    }
    turn_list turns = {0};
    bool fits = turns_find(&rules->headers, &rules->tags, rules->vocab, prompt, &turns);
    self->lacks_headers |= !turns.has_header;
    array_free(&turns.replies);
    return fits ? REINS_OK : error_memory(error);
}

/* The controls see a prompt without its images. */
static reins_status read_as_text(plan *self, const reins_options *options,
                                 const input_sequence *prompt, reins_error *error) {
    token_list text = {0};
    reins_status status = sequence_text(prompt, &text) ? plan_prefill(self, options, &text, error)
                                                       : error_memory(error);
    status = status == REINS_OK ? look_for_headers(self, options, &text, error) : status;
    array_free(&text);
    return status;
}

static reins_status take_steps(plan *self, const plan_request *request, reins_error *error) {
    TRY(make_prompt(self, request, error));
    if (!(request->skips & SKIP_RULES)) {
        self->step = STEP_SETTINGS;
        TRY(check_settings(self, request->options, error));
        TRY(set_headers(self, request->options, error));
        self->step = STEP_RULES;
        TRY(compiler_rules(&self->planner->compiler, request->options, &self->compiled, error));
    }
    if (!(request->skips & SKIP_GRAMMAR)) {
        self->step = STEP_GRAMMAR;
        slice source = {self->choice.source.at, self->choice.source.count};
        TRY(compiler_grammar(&self->planner->compiler, self->choice.kind, source, &self->compiled,
                             error));
        if (self->chat.format) {
            self->chat.schema = &((const json_grammar *)self->compiled.grammar)->schema;
        }
    }
    if (!(request->skips & SKIP_RULES)) {
        self->step = STEP_PREFILL;
        for (size_t i = 0; i < self->prompts.all.count; i++) {
            TRY(read_as_text(self, request->options, &self->prompts.all.at[i], error));
        }
    }
    self->step = STEP_DONE;
    return REINS_OK;
}

static const char *field_at_fault(const plan *self, reins_error *error) {
    if (self->step == STEP_RULES) {
        bool is_pattern = slice_starts_with(slice_of(error->message), "the pattern ");
        return error->line > 0 ? option_table[source_take_name(error).option].name
               : is_pattern    ? "banned_regex"
                               : NULL;
    }
    /* Beside tools, an error names the field itself. */
    slice message = slice_of(error->message);
    bool is_named =
        slice_starts_with(message, "tools: ") || slice_starts_with(message, "response_format: ");
    return self->step == STEP_GRAMMAR && !is_named ? self->choice.field : NULL;
}

reins_status plan_make(plan *self, planner *with, const plan_request *request, reins_error *error) {
    *self = (plan){.planner = with,
                   .step = STEP_PROMPT,
                   .is_chat = request->chat != NULL,
                   .compiled.cancel = request->cancel};
    reins_status status = take_steps(self, request, error);
    const char *field =
        with->is_served && status == REINS_ERROR_INPUT ? field_at_fault(self, error) : NULL;
    if (!field) {
        return status;
    }
    reins_error cause = *error;
    if (cause.line == 0) {
        return error_input(error, "%s: %s", field, cause.message);
    }
    error_write(error, status, cause.line, cause.column, "%s:%d:%d: %s", field, cause.line,
                cause.column, cause.message);
    return status;
}

void plan_free(plan *self) {
    if (self->planner) {
        compiler_release(&self->planner->compiler, &self->compiled);
    }
    chat_prompt_free(&self->chat);
    prompts_free(&self->prompts);
    array_free(&self->prefill_bytes);
    array_free(&self->choice.source);
    *self = (plan){0};
}
