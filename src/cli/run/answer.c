#include "cli/run/answer.h"

#include "chat/fields.h"
#include "cli/report.h"
#include "cli/run/live_view.h"
#include "cli/run/summary.h"
#include "cli/terminal.h"
#include "engine/context_shift.h"
#include "request/openai_chat.h"

#include <errno.h>

typedef struct {
    const answerer *by;
    const reins_options *options;
    FILE *trace;
    live_view view; /* without a vocabulary unless it is on */
    reply_reader *reader;
    buffer text, reasoning; /* where there is no reader */
    bool line_is_open;      /* on the screen */
    bool was_reasoning;
    bool text_lost; /* memory ran out */
} answer;

/* ---- Text ---- */

/* The result goes to standard output, and the rest to standard error. */
static void show(answer *self, slice text, bool is_result) {
    bool view_has_it =
        self->view.vocab && (!is_result || (is_terminal(stdout) && is_terminal(stderr)));
    if (text.size == 0 || view_has_it || options_on(self->options, OPT_json)) {
        return;
    }
    if (is_result && self->was_reasoning && self->reader) {
        (void)fputs("\n\n", stderr); /* for the white space that the reader drops */
    }
    terminal_style(stderr, is_result ? "" : STYLE_FAINT);
    print_model_text(is_result ? stdout : stderr, text);
    terminal_style(stderr, is_result ? "" : STYLE_PLAIN);
    self->was_reasoning = !is_result;
    self->line_is_open =
        text.bytes[text.size - 1] != '\n' && (!self->view.vocab || is_terminal(stdout));
}

/* Tool calls are shown once they are whole. */
static void show_events(answer *self) {
    for (reply_event event; reply_reader_next(self->reader, &event);) {
        if (event.kind == REPLY_TEXT || event.kind == REPLY_REASONING) {
            show(self, event.text, event.kind == REPLY_TEXT);
        }
    }
}

static void take_text(void *user, slice text, reins_part part) {
    answer *self = user;
    report_progress_end();
    if (self->reader) {
        self->text_lost |= !reply_reader_feed(self->reader, text, part);
        show_events(self);
        return;
    }
    bool is_result =
        part == REINS_PART_ANSWER || part == REINS_PART_CALL || options_on(self->options, OPT_raw);
    self->text_lost |=
        (is_result && !buffer_append(&self->text, text.bytes, text.size)) ||
        (part == REINS_PART_REASONING && !buffer_append(&self->reasoning, text.bytes, text.size));
    show(self, text, is_result);
}

static void take_event(void *user, const char *json, size_t size) {
    answer *self = user;
    if (self->trace) {
        write_event(self->trace, json, size);
    }
    if (self->view.vocab) {
        live_view_event(&self->view, json, size);
    }
}

/* Returns false if memory has run out. */
static bool finish_message(answer *self, reins_finish how, chat_message *message) {
    if (self->text_lost || self->view.has_gaps ||
        (self->reader && !reply_reader_finish(self->reader, how))) {
        return false;
    }
    if (self->reader) {
        show_events(self);
        *message = reply_reader_message(self->reader);
    } else {
        *message = (chat_message){.role = slice_of("assistant"),
                                  .content = {self->text.at, self->text.count},
                                  .reasoning = {self->reasoning.at, self->reasoning.count}};
    }
    return true;
}

/* Each on a line of its own. */
static void show_calls(answer *self, const chat_message *message) {
    json_t *calls = openai_calls_json(message);
    for (size_t i = 0; i < message->call_count; i++) {
        char *call = json_dumps(member_of(json_array_get(calls, i), "function"), 0);
        show(self, slice_of(self->line_is_open ? "\n" : ""), true);
        show(self, slice_of(call ? call : ""), true);
        self->text_lost |= !call;
        free(call);
    }
    json_decref(calls);
}

/* ---- The job ---- */

static bool is_stopped(const answerer *self) {
    return *self->call->interrupted || (self->stop && *self->stop);
}

static void drive(answer *self, engine *on, job *running) {
    enum { LONG_PROMPT = 100 }; /* tokens */
    bool is_long = running->prompt_length - running->slot->kv.decoded >= LONG_PROMPT;
    do {
        if (is_stopped(self->by) || ferror(stdout)) {
            engine_cancel(running);
        }
        if (is_long && running->in_prompt) {
            report_progress("reins: reading the prompt, %d of %d tokens", running->slot->kv.decoded,
                            running->prompt_length);
            continue;
        }
        report_progress_end();
        if (self->view.vocab) {
            live_view_draw(&self->view,
                           (int32_t)reins_generation_stat(running->generation, "released"));
        }
    } while (engine_step(on));
    report_progress_end();
}

static reins_status print_outcome(answer *self, const job *done, const chat_message *message,
                                  bool failed, reins_error *error) {
    if (options_on(self->options, OPT_json)) {
        return print_json(
            summary_json(done, self->options, message, failed ? done->error.message : NULL), error);
    }
    show_calls(self, message);
    /* The last newline goes to standard error, so that a pipe gets only the text. In a chat it
     * goes to standard output, to separate the answers.
     */
    if (self->line_is_open) {
        print_model_text(self->by->stop && !self->was_reasoning ? stdout : stderr, slice_of("\n"));
    }
    terminal_style(stderr, STYLE_FAINT);
    summary_print(done);
    terminal_style(stderr, STYLE_PLAIN);
    return self->text_lost ? error_memory(error) : REINS_OK;
}

static reins_status conclude(answer *self, const job *done, const chat_message *message,
                             reins_error *error) {
    bool is_wanted = !*self->by->call->interrupted;
    bool failed = done->error.status != REINS_OK && is_wanted;
    TRY(print_outcome(self, done, message, failed, error));
    if (done->slot->draft.error.status != REINS_OK && is_wanted) {
        report("warning: the draft model was given up on: %s", done->slot->draft.error.message);
    }
    if (done->finish == REINS_FINISH_LENGTH && context_is_full(done)) {
        report("the context of %zu tokens is full; -c makes it larger",
               done->slot->kv.content.cells.count);
    }
    if (failed) {
        return error_failed(error, "%s", done->error.message);
    }
    if (done->finish == REINS_FINISH_DEAD_END) {
        return summary_dead_end(done, error);
    }
    return self->trace ? check_written(self->trace, options_text(self->options, OPT_trace), error)
                       : REINS_OK;
}

static reins_status open_outputs(answer *self, bool parses, reins_error *error) {
    const char *path = options_text(self->options, OPT_trace);
    if (path && !(self->trace = fopen(path, "w"))) {
        return error_input(error, "can't write %s: %s", path, strerror(errno));
    }
    if (options_on(self->options, OPT_show_controls)) {
        self->view.vocab = self->by->loaded.model->vocab;
    }
    if (!parses) {
        return REINS_OK;
    }
    if (!(self->reader = reply_reader_new(&self->by->loaded.plan.chat))) {
        return error_memory(error);
    }
    chat_message prefill = reply_reader_message(self->reader);
    show(self, prefill.reasoning, false);
    show(self, prefill.content, true);
    const chat_prompt *chat = &self->by->loaded.plan.chat;
    if (!chat->prefill_is_calling) {
        show(self, (slice){chat->prefill_call.at, chat->prefill_call.count}, true);
    }
    return REINS_OK;
}

static reins_status finish(answer *self, const job *done, chat_request *history,
                           reins_error *error) {
    chat_message message;
    bool is_whole = finish_message(self, done->finish, &message);
    if (self->view.vocab) {
        live_view_end(&self->view);
    }
    if (!is_whole) {
        return error_memory(error);
    }
    bool is_empty = message.content.size + message.reasoning.size + message.call_count == 0;
    if (history && !is_empty && !chat_request_add_copy(history, message)) {
        return error_memory(error);
    }
    return conclude(self, done, &message, error);
}

reins_status answerer_write(answerer *self, bool parses, chat_request *history,
                            reins_error *error) {
    const plan *planned = &self->loaded.plan;
    const reins_options *options = self->call->options;
    answer made = {.by = self, .options = options};
    bool traces = options->given[OPT_trace] || options_on(options, OPT_show_controls);
    job_request request = {.rules = &planned->compiled.rules,
                           .options = options,
                           .prompt = &planned->prompts.all.at[0].cells,
                           .media = planned->prompts.all.at[0].media,
                           .prefill_bytes = planned->prefill_bytes.at[0],
                           .on_text = take_text,
                           .on_trace = traces ? take_event : NULL,
                           .user = &made,
                           .grammar = planned->compiled.grammar,
                           .reuses = options_on(options, OPT_cache_prompt)};
    job *running;
    TRY(engine_start(&self->engine, &request, &running, error));
    /* Opened late, so that a run that can't start doesn't overwrite an earlier trace. */
    reins_status status = open_outputs(&made, parses, error);
    if (status == REINS_OK) {
        drive(&made, &self->engine, running);
        status = finish(&made, running, history, error);
    }
    engine_retire(running);
    if (made.trace) {
        (void)fclose(made.trace);
    }
    reply_reader_free(made.reader);
    array_free(&made.text);
    array_free(&made.reasoning);
    return status;
}

/* ---- Before and after ---- */

static void note_what_wont_show(const answerer *self) {
    const reins_options *options = self->call->options;
    if (!self->loaded.model->can_rewind) {
        report("warning: this model can't take tokens back, so drafting is off, and a ban masks "
               "the token that would complete it");
    }
    const char *warning = context_shift_warning(self->loaded.model, options);
    if (warning) {
        report("%s", warning);
    }
    if (self->loaded.plan.lacks_headers) {
        report(PLAN_LACKS_HEADERS);
    }
    if (options_on(options, OPT_n_probs) && !self->call->preset.gave[OPT_n_probs] &&
        !options_on(options, OPT_json) && !options->given[OPT_trace]) {
        report("warning: probabilities show only with --json or --trace");
    }
}

reins_status answerer_prepare(answerer *self, plan_request request, reins_error *error) {
    TRY(session_plan(&self->loaded, self->call, request, error));
    session_warn(&self->loaded, self->call);
    note_what_wont_show(self);
    return engine_init(&self->engine, self->loaded.model, self->loaded.draft_model, error);
}

void answerer_free(answerer *self) {
    engine_free(&self->engine);
    session_close(&self->loaded);
}
