/* POST /reins/explain */
#include "chat/fields.h"
#include "core/error.h"
#include "server/completion.h"
#include "server/routes.h"

/* With those of a generation, so that its request can be sent as it is. */
#define EXPLAIN_FIELDS COMPLETION_FIELDS "prompt messages text tokens "

typedef struct {
    reins_options *options;
    plan plan;
    token_list tokens;
    reins_generation *generation;
    buffer reply;
    size_t events;
    bool is_whole;
} explanation;

static void note_event(void *user, const char *json, size_t size) {
    explanation *self = user;
    self->is_whole = self->is_whole && buffer_append(&self->reply, ",", self->events++ > 0) &&
                     buffer_append(&self->reply, json, size);
}

static reins_status read_tokens(http_request *from, token_list *tokens, reins_error *error) {
    const json_t *text = member_of(from->body.root, "text");
    const json_t *ids = member_of(from->body.root, "tokens");
    if (!text == !ids) {
        return error_input(error, "give one of text and tokens");
    }
    return http_request_tokenize(from, text ? "text" : "tokens", text ? text : ids, 0, tokens,
                                 error);
}

static reins_status explain(explanation *self, http_request *from, reins_error *error) {
    static const char opening[] = "{\"events\":[";
    TRY(http_request_options(from, EXPLAIN_FIELDS, &self->options, error));
    TRY(read_tokens(from, &self->tokens, error));
    plan_request request = {.options = self->options, .skips = SKIP_GRAMMAR};
    TRY(http_request_plan(from, &self->plan, &request, error));
    if (!(self->generation =
              reins_generation_new(&self->plan.compiled.rules, self->options, NULL, 0, error))) {
        return error->status;
    }
    self->is_whole = buffer_append(&self->reply, opening, strlen(opening));
    reins_generation_trace(self->generation, note_event, self);
    reins_generation_set_budget(self->generation, STEP_BUDGET_US);
    for (size_t next = 0; next < self->tokens.count;) {
        reins_status status =
            reins_generation_accept(self->generation, self->tokens.at[next], error);
        TRY(status == REINS_YIELDED ? REINS_OK : status);
        TRY(cancel_poll(http_request_cancel(from), error));
        next += status == REINS_OK;
        if (self->reply.count > UNREAD_BYTES_MAX) {
            return error_input(error, "the trace is larger than %d MiB; explain a shorter text",
                               UNREAD_BYTES_MAX >> 20);
        }
    }
    TRY(reins_generation_explain(self->generation, error));
    if (!self->is_whole || !buffer_append(&self->reply, "]}", 2)) {
        return error_memory(error);
    }
    return http_request_send_text(from, &self->reply, error);
}

reins_status route_explain(http_request *self, reins_error *error) {
    explanation made = {0};
    reins_status status = explain(&made, self, error);
    if (status == REINS_ERROR_FAILED && made.generation) {
        status = error->status = REINS_ERROR_INPUT; /* a pattern took too much work on the text */
    }
    reins_generation_free(made.generation);
    plan_free(&made.plan);
    reins_options_free(made.options);
    array_free(&made.tokens);
    array_free(&made.reply);
    return status;
}
