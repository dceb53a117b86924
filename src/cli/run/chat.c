#include "cli/run/chat.h"

#include "cli/input/preset_prompt.h"
#include "cli/report.h"
#include "cli/run/line_editor.h"
#include "cli/run/prompt.h"
#include "core/slice.h"

typedef struct {
    answerer *writer;
    chat_request *request;
    image_files *images; /* go into the first message; NULL once that is answered */
    size_t fixed;        /* the system messages, which come first */
} chat;

/* Not the invocation's `interrupted`: that cuts a forward pass short, and loses the prompt cache.
 */
static volatile sig_atomic_t stopped;

static void note_stop(int signal_number) {
    stopped = signal_number;
}

static bool is_signalled(void *call) {
    return stopped || *((const invocation *)call)->interrupted;
}

static reins_status plan_turn(chat *self, size_t *length, reins_error *error) {
    session *loaded = &self->writer->loaded;
    TRY(session_plan(loaded, self->writer->call, (plan_request){.chat = self->request}, error));
    *length = loaded->plan.prompts.all.at[0].cells.count;
    return REINS_OK;
}

/* The first question and its answer. */
static void forget_turn(chat *self) {
    chat_message *first = self->request->messages.at + self->fixed;
    self->request->messages.count -= 2;
    memmove(first, first + 2, (self->request->messages.count - self->fixed) * sizeof *first);
}

/* Plans the turn. Once little room is left, it forgets the oldest turns until half the context is
 * free, because the whole prompt must then be read again. */
static reins_status make_room(chat *self, reins_error *error) {
    size_t context = (size_t)self->writer->loaded.model->context_size;
    int32_t wanted = options_int(self->writer->call->options, OPT_max_tokens);
    size_t room = wanted > 0 ? MIN((size_t)wanted, context / 4) : context / 4;
    size_t length = 0;
    size_t forgotten = 0;
    TRY(plan_turn(self, &length, error));
    for (size_t most = context - room;
         length > most && self->request->messages.count > self->fixed + 1; most = context / 2) {
        forget_turn(self);
        forgotten++;
        TRY(plan_turn(self, &length, error));
    }
    if (forgotten > 0 && length < context) {
        report("the context is nearly full, so the first %zu turn%s forgotten; -c makes it larger",
               forgotten, forgotten == 1 ? " is" : "s are");
    }
    return REINS_OK;
}

static reins_status answer(chat *self, slice text, bool *is_answered, reins_error *error) {
    TRY(self->images ? image_files_put_in(self->images, &self->request->images, &text, error)
                     : REINS_OK);
    TRY(chat_add_text(self->request, "user", text, error));
    TRY(make_room(self, error));
    TRY(prompt_show(&self->writer->loaded.plan, self->writer->call->options, error));
    size_t asked = self->request->messages.count;
    reins_status status = answerer_write(self->writer, true, self->request, error);
    *is_answered = self->request->messages.count > asked;
    self->images = *is_answered ? NULL : self->images;
    return status;
}

/* A message that got no answer at all leaves the conversation as it was. Only a lack of memory or
 * of somewhere to write ends the chat. */
static reins_status take_turn(chat *self, slice text, reins_error *error) {
    size_t count = self->request->messages.count;
    size_t size = count * sizeof(chat_message);
    chat_message *before = malloc(MAX(size, 1));
    if (!before) {
        return error_memory(error);
    }
    memcpy(before, self->request->messages.at, size);
    bool is_answered = false;
    reins_status status = answer(self, text, &is_answered, error);
    if (!is_answered) {
        memcpy(self->request->messages.at, before, size);
        self->request->messages.count = count;
    }
    free(before);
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

reins_status chat_on_terminal(answerer *writer, chat_request *request, image_files *images,
                              reins_error *error) {
    chat self = {
        .writer = writer, .request = request, .images = images, .fixed = request->messages.count};
    /* Plans a greeting first, so that a mistake in the options shows before anything is typed. */
    TRY(chat_add_text(request, "user", slice_of("Hello."), error));
    TRY(answerer_prepare(writer, (plan_request){.chat = request, .skips = SKIP_TOKENS}, error));
    request->messages.count = self.fixed;
    writer->stop = &stopped;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_stop, .sa_flags = SA_RESTART}, NULL);
    line_editor *editor = line_editor_new(is_signalled, writer->call);
    reins_status status = editor ? converse(&self, editor, error) : error_memory(error);
    line_editor_free(editor);
    return status;
}
