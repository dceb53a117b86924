#include "cli/session.h"

#include "cli/input/draft_options.h"
#include "cli/input/template_source.h"
#include "cli/report.h"
#include "core/check/check.h"
#include "engine/llama/llama_backend.h"
#include "hub/hub.h"

#include <string.h>
#include <unistd.h>

static reins_status fetch(const invocation *call, const char *repository, buffer *path,
                          reins_error *error) {
    const char *file = options_text(call->options, OPT_hf_file);
    char reference[1024];
    /* As in llama.cpp, the file takes the place of a quantisation. */
    int size = file ? snprintf(reference, sizeof reference, "%.*s:%s",
                               (int)strcspn(repository, ":"), repository, file)
                    : snprintf(reference, sizeof reference, "%s", repository);
    if ((size_t)size >= sizeof reference) {
        return error_input(error, "the model's name is longer than %zu bytes",
                           sizeof reference - 1);
    }
    return hub_fetch(reference, call->interrupted, path, error);
}

const char *session_default_model(void) {
    const char *name = getenv("REINS_MODEL");
    return name && name[0] != '\0'                  ? name
           : access(REINS_DEFAULT_MODEL, F_OK) == 0 ? REINS_DEFAULT_MODEL
                                                    : NULL;
}

bool session_has_model(const invocation *call) {
    return call->options->given[OPT_model] || call->options->given[OPT_hf_repo] ||
           session_default_model();
}

static bool is_on_hub(const char *name) {
    return access(name, F_OK) != 0 && hub_is_reference(name);
}

static reins_status find_model(const invocation *call, buffer *path, reins_error *error) {
    const char *name = options_text(call->options, OPT_model);
    const char *repository = options_text(call->options, OPT_hf_repo);
    if (repository) {
        return name ? error_input(error, "give either -m or -hf, not both")
                    : fetch(call, repository, path, error);
    }
    name = name ? name : session_default_model();
    if (!name) {
        return error_input(error,
                           "no model: give one with -m FILE, -m OWNER/REPO or REINS_MODEL; in a "
                           "checkout, `make model` gets a small one");
    }
    if (is_on_hub(name)) {
        return fetch(call, name, path, error);
    }
    if (call->options->given[OPT_hf_file]) {
        return error_input(error, "--hf-file needs a repository: give one with -hf");
    }
    return buffer_append(path, name, strlen(name)) ? REINS_OK : error_memory(error);
}

/* The file that an option names, on the disk or on the hub. */
static reins_status find_file(const invocation *call, option_id id, buffer *path,
                              reins_error *error) {
    const char *name = options_text(call->options, id);
    if (is_on_hub(name)) {
        return hub_fetch(name, call->interrupted, path, error);
    }
    return buffer_append(path, name, strlen(name)) ? REINS_OK : error_memory(error);
}

/* A server takes the projector that the model's repository has, and can do without it. `run` takes
 * it only when asked for images. `path` stays empty if there is none. */
static reins_status find_projector(const invocation *call, const char *model_path, buffer *path,
                                   reins_error *error) {
    const reins_options *options = call->options;
    if (options->given[OPT_mmproj]) {
        return options_on(options, OPT_mmproj_auto) ? find_file(call, OPT_mmproj, path, error)
                                                    : REINS_OK;
    }
    const char *name = options_text(options, options->given[OPT_hf_repo] ? OPT_hf_repo : OPT_model);
    name = name ? name : session_default_model();
    bool is_served = call->command->bit == COMMAND_SERVE;
    bool is_wanted = is_served || options->given[OPT_image] || options->given[OPT_mmproj_auto];
    if (!is_wanted || !options_on(options, OPT_mmproj_auto) ||
        !(options->given[OPT_hf_repo] || is_on_hub(name))) {
        return REINS_OK;
    }
    reins_status status = hub_fetch_projector(name, model_path, call->interrupted, path, error);
    if (status != REINS_OK && is_served && !*call->interrupted) {
        report("warning: going on without images: %s", error->message);
        return REINS_OK;
    }
    return status;
}

static llama_backend_request request_for(const invocation *call, const char *path) {
    enum { USUAL_SLOTS = 4 };
    const reins_options *options = call->options;
    bool is_served = call->command->bit == COMMAND_SERVE;
    int32_t slots = is_served ? options_int(options, OPT_parallel) : 1;
    bool is_unified =
        options->given[OPT_kv_unified] ? options_on(options, OPT_kv_unified) : slots <= 0;
    /* Attention sums in the order of the cells, which in a shared cache depends on the others. */
    bool is_apart = is_unified && options_on(options, OPT_reproducible);
    return (llama_backend_request){.path = path,
                                   .options = options,
                                   .sequence_count = slots > 0 ? slots : USUAL_SLOTS,
                                   .is_unified = is_unified && !is_apart,
                                   .is_size_each = is_apart,
                                   .is_served = is_served,
                                   .interrupted = call->interrupted,
                                   .note = report_note};
}

static void show_loading(float share) {
    report_progress("reins: loading the model, %d%%", (int)(100 * share));
}

static reins_status open_backend(llama_backend_request *request, backend **opened,
                                 reins_error *error) {
    request->progress = request->vocab_only ? NULL : show_loading;
    reins_status status = llama_backend_open(request, opened, error);
    report_progress_end();
    return status;
}

static void close_model(backend *model) {
    if (model) {
        model->close(model);
    }
}

/* The type of head that the options ask for, or DRAFT_NONE. */
static draft_type head_wanted(const reins_options *options) {
    draft_list drafts;
    bool is_read = draft_list_read(&drafts, options, NULL) == REINS_OK;
    return is_read && draft_type_is_head(drafts.model.type) ? drafts.model.type : DRAFT_NONE;
}

/* `head_path` is NULL unless the head has a file of its own. */
static reins_status open_main(session *self, invocation *call, const char *path,
                              const char *head_path, bool vocab_only, reins_error *error) {
    llama_backend_request request = request_for(call, path);
    reins_options head_options = draft_options_of(call->options, 0);
    request.head = head_wanted(call->options);
    request.head_path = head_path;
    request.head_options = &head_options;
    request.vocab_only = vocab_only;
    request.is_served |= self->is_for_chat;
    TRY(vocab_only ? REINS_OK : find_projector(call, path, &self->projector_path, error));
    request.projector_path = self->projector_path.at;
    request.can_lack_projector =
        call->command->bit == COMMAND_SERVE && !call->options->given[OPT_mmproj];
    TRY(open_backend(&request, &self->model, error));
    TRY(planner_init(&self->planner, self->model, false, error));
    TRY(preset_add_biases(&call->preset, call->options, self->model->vocab, error));
    llama_backend_default_settings(self->model, call->options);
    return buffer_append(&self->model_path, path, strlen(path)) ? REINS_OK : error_memory(error);
}

reins_status session_open_model(session *self, invocation *call, bool vocab_only,
                                reins_error *error) {
    buffer path = {0};
    reins_status status = find_model(call, &path, error);
    if (status == REINS_OK) {
        status = open_main(self, call, path.at, NULL, vocab_only, error);
    }
    array_free(&path);
    return status;
}

/* An error in loading doesn't say which of the two models it is about. */
static reins_status blame_draft(reins_status status, reins_error *error) {
    if (status != REINS_OK) {
        reins_error cause = *error;
        error_write(error, status, 0, 0, "draft model: %s", cause.message);
    }
    return status;
}

/* Gives it the context size of `target`. If that is NULL, opens only the vocabulary. */
static reins_status open_draft(const invocation *call, const char *path, const backend *target,
                               backend **opened, reins_error *error) {
    llama_backend_request request = request_for(call, path);
    int32_t parts = request.is_unified ? 1 : request.sequence_count;
    reins_options options =
        draft_options_of(call->options, target ? target->context_size * parts : 0);
    request.options = &options;
    request.vocab_only = !target;
    request.is_draft = true;
    request.is_size_each = false;
    return blame_draft(open_backend(&request, opened, error), error);
}

/* Done before loading, so that a draft model that does not fit costs no wait. */
static reins_status compare_vocabularies(const invocation *call, const char *path,
                                         const char *draft_path, reins_error *error) {
    llama_backend_request request = request_for(call, path);
    request.vocab_only = true;
    request.note = NULL;
    backend *target = NULL;
    backend *draft = NULL;
    reins_status status = llama_backend_open(&request, &target, error);
    if (status == REINS_OK) {
        status = open_draft(call, draft_path, NULL, &draft, error);
    }
    if (status == REINS_OK) {
        status = blame_draft(llama_backend_check_draft(target, draft, error), error);
    }
    close_model(draft);
    close_model(target);
    return status;
}

static reins_status open_pair(session *self, invocation *call, buffer *path, buffer *draft_path,
                              reins_error *error) {
    TRY(find_model(call, path, error));
    TRY(blame_draft(find_file(call, OPT_model_draft, draft_path, error), error));
    if (head_wanted(call->options) != DRAFT_NONE) {
        return open_main(self, call, path->at, draft_path->at, false, error);
    }
    TRY(compare_vocabularies(call, path->at, draft_path->at, error));
    TRY(open_main(self, call, path->at, NULL, false, error));
    if (!self->model->can_rewind) {
        return REINS_OK; /* so nothing is drafted */
    }
    TRY(open_draft(call, draft_path->at, self->model, &self->draft_model, error));
    if (!self->draft_model->can_rewind) {
        report("warning: the draft model can't take tokens back, so it is left out");
        close_model(self->draft_model);
        self->draft_model = NULL;
    }
    return REINS_OK;
}

static reins_status open_models(session *self, invocation *call, bool vocab_only,
                                reins_error *error) {
    if (vocab_only || !call->options->given[OPT_model_draft]) {
        return session_open_model(self, call, vocab_only, error);
    }
    buffer path = {0};
    buffer draft_path = {0};
    reins_status status = open_pair(self, call, &path, &draft_path, error);
    array_free(&path);
    array_free(&draft_path);
    return status;
}

static void report_to_stderr(void *call, const reins_error *finding) {
    invocation_report(call, stderr, finding);
}

reins_status session_load(session *self, invocation *call, bool vocab_only, reins_error *error) {
    findings to = {report_to_stderr, call};
    /* A slip in the rules shouldn't cost the wait for a large model. */
    if (rules_report_line_errors(call->options, to)) {
        return already_reported(error, REINS_ERROR_INPUT);
    }
    TRY(draft_options_settle(call->options, error));
    TRY(options_check_settings(call->options, error));
    TRY(template_source_read(call->options, error));
    TRY(open_models(self, call, vocab_only, error));
    return template_source_set_tags(call->options, self->model, error);
}

reins_status session_plan(session *self, invocation *call, plan_request request,
                          reins_error *error) {
    request.options = call->options;
    request.fields = call->preset.body.root;
    plan_free(&self->plan);
    reins_status status = plan_make(&self->plan, &self->planner, &request, error);
    if (self->plan.step != STEP_GRAMMAR) {
        return status;
    }
    const grammar_choice *chosen = &self->plan.choice;
    grammar_source of_chat = {.name = chosen->field, .is_field = true};
    return grammar_source_blame(chosen->is_option ? self->grammar : of_chat, error);
}

void session_warn(const session *self, invocation *call) {
    check_rules(&self->plan.compiled.rules, call->options, (findings){report_to_stderr, call});
}

reins_status session_open(session *self, invocation *call, bool vocab_only, reins_error *error) {
    TRY(session_load(self, call, vocab_only, error));
    TRY(session_plan(self, call, (plan_request){.skips = SKIP_GRAMMAR}, error));
    session_warn(self, call);
    return REINS_OK;
}

void session_close(session *self) {
    plan_free(&self->plan);
    planner_free(&self->planner);
    close_model(self->draft_model);
    close_model(self->model);
    array_free(&self->model_path);
    array_free(&self->projector_path);
}
