/* reins run */
#include "cli/grammar_choice.h"
#include "cli/prompt.h"
#include "cli/report.h"
#include "cli/session.h"
#include "cli/summary.h"
#include "engine/engine.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    invocation *call;
    session loaded;
    grammar_choice grammar;
    token_list prompt;
    engine engine;
    FILE *trace;
    buffer text, reasoning;
    bool line_is_open; /* on the screen */
    bool text_lost;    /* memory ran out */
} run;

/* The result is the answer, or for a raw prompt everything. The rest goes to standard error. */
static void take_text(void *user, slice text, reins_part part) {
    run *self = user;
    bool is_result = part == REINS_PART_ANSWER || part == REINS_PART_CALL ||
                     options_on(self->call->options, OPT_raw);
    self->text_lost |=
        (is_result && !buffer_append(&self->text, text.bytes, text.size)) ||
        (part == REINS_PART_REASONING && !buffer_append(&self->reasoning, text.bytes, text.size));
    if (!options_on(self->call->options, OPT_json)) {
        print_model_text(is_result ? stdout : stderr, text);
        self->line_is_open = text.bytes[text.size - 1] != '\n';
    }
}

static void take_event(void *user, const char *json, size_t size) {
    write_event(((run *)user)->trace, json, size);
}

static reins_status conclude(const run *self, const job *done, reins_error *error) {
    const reins_options *options = self->call->options;
    bool failed = done->error.status != REINS_OK && !*self->call->interrupted;
    if (self->text_lost) {
        return error_memory(error);
    }
    if (options_on(options, OPT_json)) {
        TRY(print_json(summary_json(done, options, &self->text, &self->reasoning,
                                    failed ? done->error.message : NULL),
                       error));
    } else {
        /* End the line for the eye, without adding to the text that a pipe gets. */
        if (self->line_is_open) {
            (void)fputc('\n', stderr);
        }
        summary_print(done);
    }
    if (done->small.error.status != REINS_OK && !*self->call->interrupted) {
        report("warning: the draft model was given up on: %s", done->small.error.message);
    }
    if (done->finish == REINS_FINISH_LENGTH &&
        done->tokens.count == (size_t)self->loaded.model->context_size) {
        report("the context of %zu tokens is full; -c makes it larger", done->tokens.count);
    }
    if (failed) {
        return error_failed(error, "%s", done->error.message);
    }
    if (done->finish == REINS_FINISH_DEAD_END) {
        return summary_dead_end(done, error);
    }
    return self->trace ? check_written(self->trace, options_text(options, OPT_trace), error)
                       : REINS_OK;
}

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

static void note_what_wont_show(const run *self) {
    const reins_options *options = self->call->options;
    if (!self->loaded.model->can_rewind) {
        report("warning: this model can't take tokens back, so drafting is off, and a ban masks "
               "the token that would complete it");
    }
    if (options_on(options, OPT_n_probs) && !options_on(options, OPT_json) &&
        !options->given[OPT_trace]) {
        report("warning: probabilities show only with --json or --trace");
    }
}

static reins_status generate(run *self, reins_error *error) {
    reins_options *options = self->call->options;
    TRY(check_trace_path(self->call, error));
    TRY(grammar_choice_read(&self->grammar, options, error));
    TRY(prompt_read(self->call, error));
    TRY(session_open(&self->loaded, self->call, false, error));
    TRY(grammar_choice_compile(&self->grammar, self->loaded.model->vocab, error));
    TRY(prompt_tokenize(self->call, self->loaded.model, &self->prompt, error));
    if (options_on(options, OPT_raw) && !options->given[OPT_special]) {
        options->number[OPT_special] = 1;
    }
    note_what_wont_show(self);

    const char *trace_path = options_text(options, OPT_trace);
    job_request request = {.rules = self->loaded.rules,
                           .options = options,
                           .prompt = &self->prompt,
                           .on_text = take_text,
                           .on_trace = trace_path ? take_event : NULL,
                           .user = self,
                           .grammar = self->grammar.compiled};
    job *running;
    TRY(engine_init(&self->engine, self->loaded.model, self->loaded.draft_model, error));
    TRY(engine_start(&self->engine, &request, &running, error));
    /* Opened last, so that a run that can't start leaves an earlier trace as it is. */
    self->trace = trace_path ? fopen(trace_path, "w") : NULL;
    if (trace_path && !self->trace) {
        return error_input(error, "can't write %s: %s", trace_path, strerror(errno));
    }
    while (engine_step(&self->engine)) {
        if (*self->call->interrupted || ferror(stdout)) {
            engine_cancel(running);
        }
    }
    return conclude(self, running, error);
}

reins_status command_run(invocation *call, reins_error *error) {
    run self = {.call = call};
    reins_status status = generate(&self, error);
    if (self.trace) {
        (void)fclose(self.trace);
    }
    engine_free(&self.engine);
    grammar_choice_free(&self.grammar);
    session_close(&self.loaded);
    array_free(&self.prompt);
    array_free(&self.text);
    array_free(&self.reasoning);
    return status;
}
