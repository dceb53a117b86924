#include "cli/session.h"

#include "cli/hub.h"
#include "cli/report.h"
#include "cli/template_source.h"
#include "core/check/check.h"
#include "core/generation/config.h"
#include "engine/llama/llama_backend.h"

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

static reins_status find_model(const invocation *call, buffer *path, reins_error *error) {
    const char *name = options_text(call->options, OPT_model);
    const char *repository = options_text(call->options, OPT_hf_repo);
    if (repository) {
        return name ? error_input(error, "give either -m or -hf, not both")
                    : fetch(call, repository, path, error);
    }
    name = name ? name : session_default_model();
    if (!name) {
        return error_input(error, "no model: give one with -m or REINS_MODEL, or run `make model`");
    }
    if (access(name, F_OK) != 0 && hub_is_reference(name)) {
        return fetch(call, name, path, error);
    }
    if (call->options->given[OPT_hf_file]) {
        return error_input(error, "--hf-file needs a repository: give one with -hf");
    }
    return buffer_append(path, name, strlen(name)) ? REINS_OK : error_memory(error);
}

reins_status session_open_model(session *self, invocation *call, bool vocab_only,
                                reins_error *error) {
    buffer path = {0};
    reins_status status = find_model(call, &path, error);
    if (status == REINS_OK) {
        llama_backend_request request = {
            .path = path.at,
            .options = call->options,
            .vocab_only = vocab_only,
            .sequence_count = 1,
            .interrupted = call->interrupted,
            .note = report_note,
        };
        status = llama_backend_open(&request, &self->model, error);
    }
    array_free(&path);
    if (status == REINS_OK) {
        llama_backend_default_settings(self->model, call->options);
    }
    return status;
}

reins_status already_reported(reins_error *error, reins_status status) {
    *error = (reins_error){.status = status};
    return status;
}

static void report_to_stderr(void *call, const reins_error *finding) {
    report_finding(stderr, ((const invocation *)call)->script_path, finding);
}

reins_status session_open(session *self, invocation *call, bool vocab_only, reins_error *error) {
    findings to = {report_to_stderr, call};
    /* A slip in the script shouldn't cost the wait for a large model. */
    if (script_report_errors(options_slice(call->options, OPT_script), to)) {
        return already_reported(error, REINS_ERROR_INPUT);
    }
    TRY(config_read(&(generation_config){0}, call->options, error));
    TRY(template_source_read(call->options, error));
    TRY(session_open_model(self, call, vocab_only, error));
    TRY(template_source_set_tags(call->options, self->model, error));
    self->rules = reins_rules_new(self->model->vocab, call->options, error);
    if (!self->rules) {
        return error->status;
    }
    check_rules(self->rules, call->options, to);
    return REINS_OK;
}

void session_close(session *self) {
    reins_rules_free(self->rules);
    if (self->model) {
        self->model->close(self->model);
    }
}
