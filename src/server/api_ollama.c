/* Ollama's API: POST /api/chat and /api/generate. ollama_models.c has its other routes. */
#include "chat/fields.h"
#include "chat/json_text.h"
#include "core/clock.h"
#include "core/error.h"
#include "request/fields.h"
#include "request/message_builder.h"
#include "request/openai_chat.h"
#include "server/completion.h"
#include "server/routes.h"

#include <stdio.h>
#include <time.h>

#define OLLAMA_FIELDS                                                                              \
    COMPLETION_FIELDS                                                                              \
    "options format think keep_alive truncate logprobs top_logprobs num_predict num_keep "

typedef struct {
    message_builder builder;
    buffer raw_prompt;
    buffer text, thinking; /* that no event has carried yet */
    json_t *logprobs;      /* likewise */
    bool gives_context;
    token_list generated;
} ollama_state;

static ollama_state *state_of(const completion *self) {
    return self->state;
}

static void free_state(void *state) {
    ollama_state *self = state;
    message_builder_free(&self->builder);
    array_free(&self->raw_prompt);
    array_free(&self->text);
    array_free(&self->thinking);
    array_free(&self->generated);
    json_decref(self->logprobs);
}

/* ---- What both requests have ---- */

/* An option that is in both places has the inner value, or if it is a list, both. */
static bool move_up(json_t *body, json_t *options) {
    const char *name;
    json_t *value;
    json_object_foreach(options, name, value) {
        json_t *beside = member_of(body, name);
        if (beside && !field_is_option(field_option(body, slice_of(name)))) {
            continue;
        }
        if ((json_is_array(beside) && json_is_array(value)
                 ? json_array_extend(beside, value)
                 : json_object_set(body, name, value)) != 0) {
            return false;
        }
    }
    return true;
}

/* `options`, `format` and `think` become the fields that the other routes have for them. */
static reins_status flatten(json_t *body, reins_error *error) {
    json_t *options = member_of(body, "options");
    json_t *format = member_of(body, "format");
    const json_t *think = member_of(body, "think");
    if (options && (!json_is_object(options) || json_object_size(options) > FIELDS_MAX)) {
        return error_input(error, "options must be an object of at most %d fields", FIELDS_MAX);
    }
    if (format && !json_is_object(format) && !string_is(format, "json") && !string_is(format, "")) {
        return error_input(error, "format must be \"json\" or a JSON schema");
    }
    if (think && !json_is_boolean(think) && !json_is_string(think)) {
        return error_input(error, "think must be true, false, or an effort such as \"low\"");
    }
    json_t *schema = string_is(format, "json") ? json_pack("{ss}", "type", "object")
                     : json_is_object(format)  ? json_incref(format)
                                               : NULL;
    json_t *meant = json_pack("{so* ss*}", "json_schema", schema, "reasoning",
                              !think                 ? NULL
                              : json_is_false(think) ? "off"
                                                     : "on");
    bool is_moved = move_up(body, options);
    return json_object_update_new(body, meant) == 0 && is_moved ? REINS_OK : error_memory(error);
}

static reins_status read_settings(completion *self, const char *fields, reins_error *error) {
    json_t *body = self->http->body.root;
    TRY(flatten(body, error));
    self->streams = true;
    TRY(completion_read_options(self, fields, error));
    TRY(completion_read_field(self, OPT_max_tokens, "num_predict", member_of(body, "num_predict"),
                              error));
    TRY(completion_read_field(self, OPT_keep, "num_keep", member_of(body, "num_keep"), error));
    TRY(completion_read_logprobs(self, error));
    state_of(self)->builder.request = &self->chat;
    return (state_of(self)->logprobs = json_array()) ? REINS_OK : error_memory(error);
}

/* Ollama drops the oldest turns of a chat that doesn't fit, and its clients count on that. */
static reins_status use_chat(completion *self, plan_request *request, reins_error *error) {
    const json_t *body = self->http->body.root;
    bool truncates = true;
    TRY(body_switch(body, "truncate", &truncates, error));
    if (json_is_string(member_of(body, "think"))) {
        self->chat.reasoning_effort = string_of(member_of(body, "think"));
    }
    request->chat = &self->chat;
    request->length_max = truncates ? completion_chat_length_max(self) : 0;
    return REINS_OK;
}

/* Opens a message with the holder's `images`, and then its text. */
static reins_status add_text(message_builder *to, slice role, const json_t *holder, const char *key,
                             reins_error *error) {
    const json_t *text = member_of(holder, key);
    if (text && !json_is_string(text)) {
        return error_input(error, "%s must be a string", key);
    }
    TRY(message_builder_open(to, role, error));
    const json_t *images = member_of(holder, "images");
    TRY(images_add_array(&to->request->images, images, "images", &to->content, error));
    to->ends_in_text &= json_array_size(images) == 0;
    return message_builder_add_text(to, string_of(text), error);
}

/* ---- /api/chat ---- */

static reins_status add_message(message_builder *to, const json_t *message, reins_error *error) {
    static const char *const roles[] = {"system", "user", "assistant", "tool"};
    slice role = string_of(member_of(message, "role"));
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        role = slice_is_name(role, slice_of(roles[i])) ? slice_of(roles[i]) : role;
    }
    const json_t *calls = member_of(message, "tool_calls");
    if (role.size == 0 || (calls && !json_is_array(calls))) {
        return error_input(error, "it needs a role, and any tool_calls in a list");
    }
    TRY(add_text(to, role, message, "content", error));
    to->open.call_id = optional_string(member_of(message, "tool_call_id"));
    to->open.name = optional_string(member_of(message, "tool_name"));
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *function = member_of(json_array_get(calls, i), "function");
        chat_call call = {.id = optional_string(member_of(json_array_get(calls, i), "id")),
                          .name = string_of(member_of(function, "name"))};
        TRY(message_builder_add_call(to, call, member_of(function, "arguments"), error));
    }
    slice thinking = string_of(member_of(message, "thinking"));
    return thinking.size > 0 ? message_builder_add_reasoning(to, thinking, error) : REINS_OK;
}

static reins_status read_chat(completion *self, plan_request *request, reins_error *error) {
    const json_t *body = self->http->body.root;
    TRY(read_settings(self, OLLAMA_FIELDS "messages tools tool_choice ", error));
    const json_t *messages = member_of(body, "messages");
    for (size_t i = 0; i < json_array_size(messages); i++) {
        char place[sizeof "messages[18446744073709551615]"];
        (void)snprintf(place, sizeof place, "messages[%zu]", i);
        TRY(field_blame(add_message(&state_of(self)->builder, json_array_get(messages, i), error),
                        place, error));
    }
    TRY(message_builder_close(&state_of(self)->builder, error));
    TRY(openai_read_chat_fields(&self->chat, body, error));
    return use_chat(self, request, error);
}

/* ---- /api/generate ---- */

static reins_status use_raw_prompt(completion *self, plan_request *request, reins_error *error) {
    const json_t *body = self->http->body.root;
    slice prompt = string_of(member_of(body, "prompt"));
    buffer *text = &state_of(self)->raw_prompt;
    TRY(images_add_array(&self->chat.images, member_of(body, "images"), "images", text, error));
    if (!buffer_append(text, prompt.bytes, prompt.size)) {
        return error_memory(error);
    }
    request->text = (slice){text->at, text->count};
    request->images = &self->chat.images;
    return REINS_OK;
}

static reins_status use_template(completion *self, plan_request *request, reins_error *error) {
    const json_t *body = self->http->body.root;
    message_builder *to = &state_of(self)->builder;
    slice system = string_of(member_of(body, "system"));
    if (system.size > 0) {
        TRY(message_builder_open(to, slice_of("system"), error));
        TRY(message_builder_add_text(to, system, error));
    }
    TRY(add_text(to, slice_of("user"), body, "prompt", error));
    TRY(message_builder_close(to, error));
    const json_t *context = member_of(body, "context");
    if (context && !json_is_array(context)) {
        return error_input(error, "context must be an array of token ids");
    }
    request->lead = json_array_size(context) > 0 ? context : NULL;
    state_of(self)->gives_context = true;
    return use_chat(self, request, error);
}

static bool has_field(const json_t *body, const char *name) {
    return member_of(body, name) && !field_is_empty(member_of(body, name));
}

static reins_status read_generate(completion *self, plan_request *request, reins_error *error) {
    const json_t *body = self->http->body.root;
    bool is_raw = false;
    TRY(read_settings(self, OLLAMA_FIELDS "prompt suffix system template context raw images ",
                      error));
    TRY(body_switch(body, "raw", &is_raw, error));
    if (has_field(body, "template")) {
        return error_input(error, "template is not supported: Reins uses the model's own; send the "
                                  "whole prompt with raw");
    }
    if (member_of(body, "prompt") && !json_is_string(member_of(body, "prompt"))) {
        return error_input(error, "prompt must be a string");
    }
    bool has_suffix = has_field(body, "suffix");
    if ((is_raw || has_suffix) && (has_field(body, "system") || has_field(body, "context"))) {
        return error_input(error, "raw and suffix leave no place for system or context");
    }
    if (!has_suffix) {
        return (is_raw ? use_raw_prompt : use_template)(self, request, error);
    }
    self->infill = (infill_request){member_of(body, "prompt"), .suffix = member_of(body, "suffix")};
    request->infill = &self->infill;
    return has_field(body, "images") ? error_input(error, "suffix leaves no place for images")
                                     : REINS_OK;
}

/* ---- Replies ---- */

static json_t *error_json(const api_error *error) {
    return json_pack("{so}", "error", json_of_bytes(error->message));
}

/* Takes ownership of `calls`, which may be NULL. */
static json_t *reply_json(const http_request *to, slice text, slice thinking, json_t *calls) {
    json_t *said =
        json_pack("{so* so*}", "thinking", thinking.size > 0 ? json_of_bytes(thinking) : NULL,
                  "tool_calls", calls);
    said = to->format == &api_ollama_chat
               ? json_pack("{so}", "message",
                           object_with(json_pack("{ss so}", "role", "assistant", "content",
                                                 json_of_bytes(text)),
                                       said))
               : object_with(json_pack("{so}", "response", json_of_bytes(text)), said);
    json_t *head = json_pack("{ss so sb}", "model", server_model_name(to->server), "created_at",
                             ollama_time_json(time(NULL)), "done", false);
    return object_with(head, said);
}

/* With all that waits. */
static json_t *take_reply(completion *self, json_t *calls) {
    ollama_state *state = state_of(self);
    json_t *reply = reply_json(self->http, (slice){state->text.at, state->text.count},
                               (slice){state->thinking.at, state->thinking.count}, calls);
    if (json_array_size(state->logprobs) > 0) {
        reply = object_with(reply, json_pack("{so}", "logprobs", json_copy(state->logprobs)));
    }
    state->text.count = state->thinking.count = 0;
    json_array_clear(state->logprobs);
    return reply;
}

static void piece(completion *self, choice_output *from) {
    ollama_state *state = state_of(self);
    bool fits = json_array_extend(state->logprobs, from->probabilities) == 0 &&
                (from->tokens.count == 0 ||
                 token_list_append(&state->generated, from->tokens.at, from->tokens.count)) &&
                (from->reader || buffer_append(&state->text, from->text.at, from->text.count));
    for (reply_event event; from->reader && reply_reader_next(from->reader, &event);) {
        if (event.kind == REPLY_TEXT || event.kind == REPLY_REASONING) {
            fits &= buffer_append(event.kind == REPLY_TEXT ? &state->text : &state->thinking,
                                  event.text.bytes, event.text.size);
        }
    }
    completion_require(self, fits);
    if (self->streams && state->text.count + state->thinking.count > 0) {
        completion_emit(self, take_reply(self, NULL));
    }
}

/* NULL if there are none. This API can't say that a call was cut off, so such a one is left out. */
static json_t *calls_json(completion *self, const choice_output *done) {
    chat_message message = done->reader ? reply_reader_message(done->reader) : (chat_message){0};
    json_t *all = NULL;
    for (size_t i = 0; i < message.call_count; i++) {
        const chat_call *call = &message.calls[i];
        json_t *arguments = json_text_read(call->arguments, 0, NULL);
        if (arguments) {
            all = all ? all : json_array();
            json_t *entry =
                json_pack("{so s{sI so so}}", "id", json_of_bytes(call->id), "function", "index",
                          (json_int_t)i, "name", json_of_bytes(call->name), "arguments", arguments);
            completion_require(self, json_array_append_new(all, entry) == 0);
        }
    }
    return all;
}

/* The text's tokens, with which a later request goes on from this one. */
static json_t *context_json(const completion *self, const choice_output *done) {
    const token_list *generated = &state_of(self)->generated;
    token_list all = {0};
    json_t *ids =
        sequence_text(&(input_sequence){*done->task->prompt, .media = done->task->media}, &all) &&
                (generated->count == 0 || token_list_append(&all, generated->at, generated->count))
            ? json_of_tokens(&all)
            : NULL;
    array_free(&all);
    return ids;
}

static json_t *ending_json(const completion *self, const choice_output *done) {
    const double ns = 1e6; /* in a millisecond */
    const outcome *ended = &done->task->outcome;
    return json_pack("{sb ss sI si sI sI sI sI so*}", "done", true, "done_reason",
                     reins_finish_name(ended->finish), "total_duration",
                     (json_int_t)(ns * (clock_ms() - self->http->began)), "load_duration", 0,
                     "prompt_eval_count", (json_int_t)done->task->prompt->count,
                     "prompt_eval_duration", (json_int_t)(ns * ended->usage.prompt_ms),
                     "eval_count", (json_int_t)ended->usage.generated, "eval_duration",
                     (json_int_t)(ns * ended->usage.generate_ms), "context",
                     state_of(self)->gives_context ? context_json(self, done) : NULL);
}

/* Calls are sent whole. Some clients read nothing but figures from the event that is `done`. */
static void end(completion *self, choice_output *done) {
    json_t *calls = self->streams ? calls_json(self, done) : NULL;
    if (calls) {
        completion_emit(self, take_reply(self, calls));
    }
}

static void close_stream(completion *self) {
    completion_emit(self,
                    object_with(take_reply(self, NULL), ending_json(self, &self->choices.at[0])));
}

static json_t *whole(completion *self) {
    const choice_output *done = &self->choices.at[0];
    return object_with(take_reply(self, calls_json(self, done)), ending_json(self, done));
}

static json_t *blank(const completion *self, const choice_output *from) {
    (void)from;
    return reply_json(self->http, slice_of(""), slice_of(""), NULL);
}

static bool append_line(buffer *out, json_t *event) {
    return json_append_exact(out, event) && buffer_append(out, "\n", 1);
}

static const stream_framing framing = {"application/x-ndjson", append_line, NULL, NULL};

#define OLLAMA_FORMAT(reader)                                                                      \
    {.id_prefix = "",                                                                              \
     .state_size = sizeof(ollama_state),                                                           \
     .free_state = free_state,                                                                     \
     .sums_pieces = true,                                                                          \
     .has_one_choice = true,                                                                       \
     .read = (reader),                                                                             \
     .whole = whole,                                                                               \
     .error = error_json,                                                                          \
     .piece = piece,                                                                               \
     .end = end,                                                                                   \
     .close = close_stream,                                                                        \
     .blank = blank,                                                                               \
     .framing = &framing}

const api_format api_ollama_chat = OLLAMA_FORMAT(read_chat);
const api_format api_ollama_generate = OLLAMA_FORMAT(read_generate);

/* A request with nothing to answer asks for the model to be loaded, which it is. */
reins_status route_ollama_generate(http_request *self, reins_error *error) {
    const json_t *body = self->body.root;
    if (self->format == &api_ollama_chat
            ? has_field(body, "messages")
            : has_field(body, "prompt") || has_field(body, "suffix") || has_field(body, "images")) {
        return route_generate(self, error);
    }
    json_t *reply = object_with(reply_json(self, slice_of(""), slice_of(""), NULL),
                                json_pack("{sb ss}", "done", true, "done_reason", "load"));
    return http_request_send(self, reply, error);
}
