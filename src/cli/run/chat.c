#include "cli/run/chat.h"

#include "chat/fields.h"
#include "cli/report.h"
#include "cli/run/line_editor.h"
#include "cli/run/prompt.h"

typedef struct {
    answerer *writer;
    turn *talk;
    size_t fixed; /* the system messages, which come first */
    token_list prompt;
} chat;

/* Apart from the flag that cuts a forward pass short, which would cost the prompt cache. */
static volatile sig_atomic_t stopped;

static void note_stop(int signal_number) {
    stopped = signal_number;
}

static bool is_signalled(void *call) {
    return stopped || *((const invocation *)call)->interrupted;
}

static slice prompt_text(const chat *self) {
    return (slice){self->talk->composed.prompt.at, self->talk->composed.prompt.count};
}

static reins_status compose(chat *self, reins_error *error) {
    TRY(turn_compose(self->talk, self->writer->call->options, error));
    return prompt_tokenize(self->writer->loaded.model, prompt_text(self), &self->prompt, error);
}

/* Once little room is left, forgets the oldest turns. It clears half the context, because the
 * whole prompt must then be read again. */
static reins_status make_room(chat *self, size_t *forgotten, reins_error *error) {
    json_t *messages = self->talk->messages;
    size_t context = (size_t)self->writer->loaded.model->context_size;
    int32_t wanted = options_int(self->writer->call->options, OPT_max_tokens);
    size_t room = wanted > 0 ? MIN((size_t)wanted, context / 4) : context / 4;
    TRY(compose(self, error));
    for (size_t most = context - room;
         self->prompt.count > most && json_array_size(messages) > self->fixed + 1;
         most = context / 2) {
        json_array_remove(messages, self->fixed);
        json_array_remove(messages, self->fixed);
        ++*forgotten;
        TRY(compose(self, error));
    }
    return REINS_OK;
}

/* Leaves `*reply` alone if generation never began. */
static reins_status answer(chat *self, slice text, json_t **reply, reins_error *error) {
    size_t forgotten = 0;
    TRY(turn_add(self->talk, "user", text, error));
    TRY(make_room(self, &forgotten, error));
    if (forgotten > 0 && self->prompt.count < (size_t)self->writer->loaded.model->context_size) {
        report("the context is nearly full, so the first %zu turn%s forgotten; -c makes it larger",
               forgotten, forgotten == 1 ? " is" : "s are");
    }
    if (options_on(self->writer->call->options, OPT_verbose_prompt)) {
        TRY(prompt_show(prompt_text(self), &self->prompt, error));
    }
    return answerer_write(self->writer, &self->prompt, &self->talk->composed, reply, error);
}

/* A message that got no answer at all leaves the conversation as it was. Only a lack of memory or
 * of somewhere to write ends the chat. */
static reins_status take_turn(chat *self, slice text, reins_error *error) {
    json_t *messages = self->talk->messages;
    json_t *before = json_copy(messages);
    json_t *reply = NULL;
    reins_status status = before ? answer(self, text, &reply, error) : error_memory(error);
    bool is_answered = string_of(member_of(reply, "content")).size > 0 ||
                       member_of(reply, "reasoning_content") || member_of(reply, "tool_calls");
    if (is_answered ? json_array_append(messages, reply) != 0
                    : json_array_clear(messages) != 0 || json_array_extend(messages, before) != 0) {
        status = error_memory(error);
    }
    json_decref(reply);
    json_decref(before);
    if (status == REINS_ERROR_MEMORY) {
        return status;
    }
    if (status != REINS_OK && !ferror(stdout)) {
        invocation_report(self->writer->call, stderr, error);
    }
    return check_written(stdout, "the output", error);
}

static reins_status converse(chat *self, line_editor *editor, reins_error *error) {
    report("Enter sends, Alt-Enter starts a new line, Ctrl-C stops an answer, Ctrl-D leaves");
    while (!*self->writer->call->interrupted) {
        slice text;
        stopped = 0;
        line_outcome outcome = line_editor_read(editor, &text);
        if (outcome == LINE_END) {
            break;
        }
        if (outcome == LINE_READ && !slice_is_white_space(text)) {
            TRY(take_turn(self, text, error));
            (void)fputc('\n', stderr);
        }
    }
    return REINS_OK;
}

reins_status chat_hold(answerer *writer, turn *talk, reins_error *error) {
    chat self = {.writer = writer, .talk = talk, .fixed = json_array_size(talk->messages)};
    /* A turn is tried first, so that what is wrong with the options shows before anything is typed.
     */
    TRY(turn_add(talk, "user", slice_of("Hello."), error));
    TRY(turn_compose(talk, writer->call->options, error));
    json_array_remove(talk->messages, self.fixed);
    TRY(answerer_prepare(writer, &talk->composed, error));
    writer->stop = &stopped;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_stop, .sa_flags = SA_RESTART}, NULL);
    line_editor *editor = line_editor_new(is_signalled, writer->call);
    reins_status status = editor ? converse(&self, editor, error) : error_memory(error);
    line_editor_free(editor);
    array_free(&self.prompt);
    return status;
}
