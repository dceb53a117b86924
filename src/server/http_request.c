#include "server/http_request.h"

#include "chat/fields.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/slice.h"
#include "request/fields.h"
#include "server/heap.h"
#include "server/presets.h"

#include <stdio.h>

static const struct {
    int status;
    const char *type;
} refusals[] = {
    [REFUSED_INVALID] = {400, "invalid_request_error"},
    [REFUSED_CONTEXT] = {400, "exceed_context_size_error"},
    [REFUSED_KEY] = {401, "authentication_error"},
    [REFUSED_ORIGIN] = {403, "permission_error"},
    [REFUSED_PATH] = {404, "not_found_error"},
    [REFUSED_METHOD] = {405, "invalid_request_error"},
    [REFUSED_UNREAD] = {408, "invalid_request_error"},
    [REFUSED_SIZE] = {413, "invalid_request_error"},
    [REFUSED_FAILED] = {500, "server_error"},
    [REFUSED_UNSUPPORTED] = {501, "not_supported_error"},
    [REFUSED_UNAVAILABLE] = {503, "unavailable_error"},
};

/* ---- Preparing ---- */

static bool is_wanted(void *user) {
    http_request *self = user;
    if (self->next_look > 0 && !self->is_given_up && clock_ms() >= self->next_look) {
        self->next_look = clock_ms() + (double)CANCEL_POLL_MS / 2;
        self->is_given_up = self->server->stage == STAGE_DRAINING || http_is_gone(self->call);
    }
    return !self->is_given_up;
}

cancel_check http_request_cancel(http_request *self) {
    return (cancel_check){is_wanted, self};
}

reins_status http_request_parse(http_request *self, slice text, reins_error *error) {
    TRY(parse_budget_take(&self->server->parsing, body_weight(text), http_request_cancel(self),
                          &self->body_weight, error));
    return body_parse(&self->body, text, error);
}

void http_request_drop_body(http_request *self) {
    body_free(&self->body);
    self->body = (request_body){0};
    http_drop_body(self->call);
    if (self->body_weight > 0) {
        heap_trim();
    }
    parse_budget_return(&self->server->parsing, self->body_weight);
    self->body_weight = 0;
}

reins_status http_request_plan(http_request *self, plan *made, plan_request *request,
                               reins_error *error) {
    request->cancel = http_request_cancel(self);
    return plan_make(made, &self->server->planner, request, error);
}

reins_status http_request_tokenize(http_request *self, const char *name, const json_t *value,
                                   unsigned how, token_list *tokens, reins_error *error) {
    prompt_list with = {.model = self->server->setup.model, .cancel = http_request_cancel(self)};
    return prompts_tokenize(&with, name, value, how, tokens, error);
}

/* ---- Answering ---- */

static reins_status send_text(http_request *self, int status, buffer *json, reins_error *error) {
    return http_send_buffer(self->call, status, JSON_TYPE, json)
               ? REINS_OK
               : http_request_refuse(self, REFUSED_UNAVAILABLE, error,
                                     "too many large replies are unread; try again");
}

static reins_status send_json(http_request *self, int status, json_t *value, reins_error *error) {
    buffer text = {0};
    bool is_whole = (self->format->sums_pieces ? json_append_exact : json_append)(&text, value);
    reins_status sent = is_whole ? send_text(self, status, &text, error) : error_memory(error);
    array_free(&text);
    return sent;
}

reins_status http_request_send(http_request *self, json_t *value, reins_error *error) {
    return send_json(self, 200, value, error);
}

reins_status http_request_send_text(http_request *self, buffer *json, reins_error *error) {
    return send_text(self, 200, json, error);
}

json_t *http_request_error(http_request *self, const reins_error *error) {
    if (self->refusal == REFUSED_INVALID && error->status != REINS_ERROR_INPUT) {
        self->refusal = error->status == REINS_ERROR_MEMORY ? REFUSED_UNAVAILABLE : REFUSED_FAILED;
    }
    const char *type = refusals[self->refusal].type;
    /* Not the message, which may quote the prompt. */
    (void)snprintf(self->log_note, sizeof self->log_note, "%s", type);
    return self->format->error(&(api_error){refusals[self->refusal].status, type,
                                            slice_of(error->message), self->details});
}

void http_request_send_error(http_request *self, const reins_error *error) {
    json_t *value = http_request_error(self, error);
    send_json(self, refusals[self->refusal].status, value, NULL);
    if (self->refusal == REFUSED_KEY) {
        http_add_header(self->call, "WWW-Authenticate", "Bearer");
    } else if (self->refusal == REFUSED_UNAVAILABLE) {
        http_add_header(self->call, "Retry-After", "1");
    } else if (self->refusal == REFUSED_UNSUPPORTED) {
        /* OpenAI's and Anthropic's packages would retry any 5xx. */
        http_add_header(self->call, "X-Should-Retry", "false");
    }
}

/* ---- Fields ---- */

typedef struct {
    server *server;
    const char *own;
    json_t *ignored;    /* or NULL */
    bool names_preset;  /* in the field `preset`, and the server has it */
    char unknown[1500]; /* the new ones, for one line of the log */
} field_notes;

enum { NAME_BYTES = 64 };

/* Whether the log has yet to name it. From now on it counts as named. */
static bool is_new_to_log(server *at, const char *name) {
    enum { NAMED_MAX = 1000 };
    json_t *named = at->named_fields;
    pthread_mutex_lock(&at->lock);
    bool is_new = json_object_size(named) < NAMED_MAX && !json_object_get(named, name) &&
                  json_object_set_new_nocheck(named, name, json_null()) == 0;
    pthread_mutex_unlock(&at->lock);
    return is_new;
}

static void note_field(void *user, const char *name) {
    field_notes *notes = user;
    char spaced[NAME_BYTES + sizeof "  "];
    (void)snprintf(spaced, sizeof spaced, " %.*s ", NAME_BYTES, name);
    size_t used = strlen(notes->unknown);
    bool is_read = strstr(notes->own, spaced) ||
                   strstr(notes->names_preset ? " preset presets " : " presets ", spaced);
    if (!is_read && notes->ignored) {
        json_array_append_new(notes->ignored, json_of_bytes(slice_of(name)));
    } else if (!is_read && used + sizeof spaced <= sizeof notes->unknown &&
               is_new_to_log(notes->server, spaced)) {
        (void)snprintf(notes->unknown + used, sizeof notes->unknown - used, "%s%.*s",
                       used > 0 ? ", " : "ignoring unknown fields: ", NAME_BYTES, name);
    }
}

void http_request_log_once(const http_request *self, const char *line) {
    if (is_new_to_log(self->server, line)) {
        self->server->log(line);
    }
}

void http_request_note_tool(void *self, const char *type) {
    char line[4 * NAME_BYTES];
    (void)snprintf(line, sizeof line,
                   "leaving out tools of the type %.*s, which only the API's maker can provide",
                   NAME_BYTES, type);
    http_request_log_once(self, line);
}

reins_status http_request_options(http_request *self, const char *own, reins_options **options,
                                  reins_error *error) {
    if (!(*options = options_copy(self->server->setup.defaults))) {
        return error_memory(error);
    }
    field_notes notes = {.server = self->server, .own = own, .ignored = self->ignored_fields};
    const reins_vocab *vocab = self->server->setup.model->vocab;
    const json_t *presets = self->server->presets;
    notes.names_preset = presets_find(presets, string_of(member_of(self->body.root, "preset")));
    reins_status status = presets_apply(presets, self->body.root, vocab, *options, error);
    if (status == REINS_OK) {
        status = fields_apply(&self->body, vocab, *options, note_field, &notes, error);
    }
    if (notes.unknown[0] != '\0') {
        self->server->log(notes.unknown);
    }
    if (status != REINS_OK) {
        reins_options_free(*options);
        *options = NULL;
    }
    return status;
}
