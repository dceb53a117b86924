/* OpenAI's API: POST /v1/chat/completions and /v1/completions. Also /apply-template, which takes
 * the same chats. */
#include "chat/fields.h"
#include "core/error.h"
#include "core/utf8.h"
#include "request/openai_chat.h"
#include "server/routes.h"
#include "server/stats_json.h"

/* ---- What both have ---- */

typedef struct {
    bool shows_usage;
} openai_state;

static openai_state *state_of(const completion *self) {
    return self->state;
}

json_t *openai_error_json(const api_error *error) {
    json_t *inner = json_pack("{si so ss}", "code", error->status, "message",
                              json_of_bytes(error->message), "type", error->type);
    json_object_update(inner, error->details);
    return json_pack("{so}", "error", inner);
}

bool openai_append_event(buffer *out, json_t *event) {
    bool has_opening = buffer_append(out, "data: ", strlen("data: "));
    return json_append(out, event) && has_opening && buffer_append(out, "\n\n", 2);
}

bool openai_append_named_event(buffer *out, json_t *event) {
    slice name = string_of(member_of(event, "type"));
    bool has_opening = buffer_append(out, "event: ", strlen("event: ")) &&
                       buffer_append(out, name.bytes, name.size) &&
                       buffer_append(out, "\ndata: ", strlen("\ndata: "));
    return json_append_exact(out, event) && has_opening && buffer_append(out, "\n\n", 2);
}

static const stream_framing framing = {"text/event-stream", openai_append_event, ":\n\n",
                                       "data: [DONE]\n\n"};

static reins_status read_usage(completion *self, reins_error *error) {
    const json_t *options = member_of(self->http->body.root, "stream_options");
    return options && !json_is_object(options)
               ? error_input(error, "stream_options must be an object")
               : body_switch(options, "include_usage", &state_of(self)->shows_usage, error);
}

/* Takes ownership of `choices`. */
static json_t *envelope(const completion *self, json_t *choices) {
    const char *object = !self->plan.is_chat ? "text_completion"
                         : self->streams     ? "chat.completion.chunk"
                                             : "chat.completion";
    return json_pack("{so sI ss ss ss ss}", "choices", choices, "created", self->created, "id",
                     self->id, "model", server_model_name(self->http->server), "system_fingerprint",
                     SERVER_BUILD, "object", object);
}

static json_t *blank(const completion *self, const choice_output *from) {
    (void)from;
    return envelope(self, json_array());
}

static json_t *with_stats(const completion *self, json_t *reply, bool counts_usage) {
    if (counts_usage) {
        json_object_set_new(reply, "usage", usage_json(self));
    }
    json_object_set_new(reply, "timings", timings_json(self->order.tasks.at[0].outcome.usage));
    return reply;
}

static void emit_entry(completion *self, const choice_output *from, json_t *entry) {
    json_t *chunk = envelope(self, json_pack("[o]", entry));
    completion_emit(self, from->released > 0 ? with_timings_so_far(self, from, chunk) : chunk);
}

/* As in llama-server, the last chunk has the timings. Outside a chat it always has the usage. */
static void emit_last(completion *self, const choice_output *done, json_t *entry) {
    json_t *chunk = with_timings_so_far(self, done, envelope(self, json_pack("[o]", entry)));
    bool is_last = self->unfinished == 0 && !state_of(self)->shows_usage;
    completion_emit(self, is_last ? with_stats(self, chunk, !self->plan.is_chat) : chunk);
}

static void close_stream(completion *self) {
    if (state_of(self)->shows_usage) {
        completion_emit(self, with_stats(self, blank(self, NULL), true));
    }
}

static const char *finish_reason_of(const choice_output *done) {
    return choice_has_called(done) ? "tool_calls" : reins_finish_name(done->task->outcome.finish);
}

static json_t *whole_of(const completion *self,
                        json_t *(*entry_of)(const completion *, const choice_output *)) {
    json_t *all = json_array();
    for (size_t i = 0; all && i < self->choices.count; i++) {
        if (json_array_append_new(all, entry_of(self, &self->choices.at[i])) != 0) {
            json_decref(all);
            all = NULL;
        }
    }
    return with_stats(self, envelope(self, all), true);
}

/* ---- Chat ---- */

static reins_status read_chat(completion *self, plan_request *request, reins_error *error) {
    TRY(completion_read_options(self, CHAT_FIELDS, error));
    TRY(completion_read_logprobs(self, error));
    TRY(read_usage(self, error));
    request->chat = &self->chat;
    return openai_read_chat(&self->chat, self->http->body.root, error);
}

/* Takes ownership of `value`. */
static json_t *chat_entry(const choice_output *from, const char *key, json_t *value,
                          const char *reason, json_t *probabilities) {
    return json_pack("{ss? si so so*}", "finish_reason", reason, "index", from->index, key, value,
                     "logprobs",
                     probabilities ? json_pack("{sO}", "content", probabilities) : NULL);
}

static void emit_delta(completion *self, const choice_output *from, json_t *delta,
                       json_t *probabilities) {
    emit_entry(self, from, chat_entry(from, "delta", delta, NULL, probabilities));
}

static void open_chat(completion *self, choice_output *from) {
    emit_delta(self, from, json_pack("{ss sn}", "role", "assistant", "content"), NULL);
}

static void chat_piece(completion *self, choice_output *from) {
    json_t *probabilities = json_array_size(from->probabilities) > 0 ? from->probabilities : NULL;
    for (reply_event event; reply_reader_next(from->reader, &event);) {
        emit_delta(self, from, openai_delta_json(&event), probabilities);
        probabilities = NULL;
    }
    if (probabilities) {
        emit_delta(self, from, json_object(), probabilities);
    }
}

static void end_chat(completion *self, choice_output *done) {
    emit_last(self, done, chat_entry(done, "delta", json_object(), finish_reason_of(done), NULL));
}

static json_t *message_entry(const completion *self, const choice_output *done) {
    chat_message message = reply_reader_message(done->reader);
    return chat_entry(done, "message", openai_message_json(&message), finish_reason_of(done),
                      self->top_logprobs >= 0 ? done->probabilities : NULL);
}

static json_t *whole_chat(completion *self) {
    return whole_of(self, message_entry);
}

const api_format api_openai_chat = {
    .id_prefix = "chatcmpl-",
    .state_size = sizeof(openai_state),
    .read = read_chat,
    .whole = whole_chat,
    .error = openai_error_json,
    .open = open_chat,
    .piece = chat_piece,
    .end = end_chat,
    .close = close_stream,
    .blank = blank,
    .framing = &framing,
};

static reins_status apply_template(http_request *self, plan_request *request, chat_request *chat,
                                   plan *made, reins_error *error) {
    TRY(http_request_options(self, CHAT_FIELDS, &request->options, error));
    TRY(openai_read_chat(chat, self->body.root, error));
    TRY(http_request_plan(self, made, request, error));
    buffer shown = {0};
    json_t *prompt =
        images_show_marks(&chat->images, (slice){made->chat.text.at, made->chat.text.count}, &shown)
            ? json_of_bytes((slice){shown.at, shown.count})
            : NULL;
    array_free(&shown);
    return http_request_send(self, json_pack("{so}", "prompt", prompt), error);
}

reins_status route_apply_template(http_request *self, reins_error *error) {
    chat_request chat = {0};
    plan made = {0};
    plan_request request = {
        .fields = self->body.root, .chat = &chat, .skips = SKIP_TOKENS | SKIP_RULES | SKIP_GRAMMAR};
    reins_status status = apply_template(self, &request, &chat, &made, error);
    plan_free(&made);
    chat_request_free(&chat);
    reins_options_free(request.options);
    return status;
}

/* ---- Completions ---- */

static reins_status read_text(completion *self, plan_request *request, reins_error *error) {
    TRY(completion_read_options(self, TEXT_FIELDS, error));
    const json_t *body = self->http->body.root;
    int32_t best_of = 1;
    TRY(body_switch(body, "echo", &self->echoes, error));
    TRY(body_integer(body, "best_of", 1, CHOICES_MAX, &best_of, error));
    if (json_is_true(member_of(body, "logprobs"))) {
        self->top_logprobs = MAX(self->top_logprobs, 0);
    }
    bool is_switch = json_is_boolean(member_of(body, "logprobs"));
    TRY(completion_read_top_logprobs(self, is_switch ? "top_logprobs" : "logprobs", error));
    const char *lacking = self->echoes && self->top_logprobs >= 0 ? "echo with logprobs"
                          : best_of > self->n_choices             ? "best_of above n"
                                                                  : NULL;
    if (lacking) {
        return error_input(error, "%s is not supported", lacking);
    }
    TRY(read_usage(self, error));
    TRY(completion_read_prompt(self, request, error));
    if (string_of(member_of(body, "suffix")).size == 0) {
        return REINS_OK;
    }
    if (prompts_count(request->prompt) > 1 || self->echoes) {
        return error_input(error, "suffix needs a single prompt, and no echo");
    }
    self->infill = (infill_request){request->prompt, .suffix = member_of(body, "suffix")};
    request->infill = &self->infill;
    request->prompt = NULL;
    return REINS_OK;
}

/* From each alternative's text to its log probability. */
static json_t *by_text(const json_t *top) {
    json_t *all = json_object();
    for (size_t rank = 0; rank < json_array_size(top); rank++) {
        const json_t *other = json_array_get(top, rank);
        const char *key = json_string_value(json_object_get(other, "token"));
        if (!json_object_get(all, key)) {
            json_object_set(all, key, json_object_get(other, "logprob"));
        }
    }
    return all;
}

/* OpenAI's clients read four parallel arrays here, and llama-server's read `content`. */
static json_t *text_probabilities(const choice_output *from) {
    written_array texts = {0};
    written_array logprobs = {0};
    written_array tops = {0};
    written_array offsets = {0};
    size_t offset = from->characters;
    for (size_t i = 0; i < json_array_size(from->probabilities); i++) {
        json_t *entry = json_written_read(json_array_get(from->probabilities, i));
        json_t *text = json_object_get(entry, "token");
        json_t *logprob = json_object_get(entry, "logprob");
        written_array_add(&texts, json_incref(text));
        if (logprob) {
            written_array_add(&logprobs, json_incref(logprob));
        }
        written_array_add(&tops, by_text(json_object_get(entry, "top_logprobs")));
        written_array_add(&offsets, json_integer((json_int_t)offset));
        offset += utf8_length(json_string_value(text), json_string_length(text));
        json_decref(entry);
    }
    return json_pack("{sO so so so so}", "content", from->probabilities, "tokens",
                     written_array_end(&texts), "token_logprobs", written_array_end(&logprobs),
                     "top_logprobs", written_array_end(&tops), "text_offset",
                     written_array_end(&offsets));
}

static json_t *text_entry(const choice_output *from, slice before, const char *reason) {
    return json_pack("{ss%+% si so? ss?}", "text", before.bytes, before.size, from->text.at,
                     from->text.count, "index", from->index, "logprobs",
                     json_array_size(from->probabilities) > 0 ? text_probabilities(from) : NULL,
                     "finish_reason", reason);
}

static json_t *echoed_entry(const completion *self, const choice_output *from, const char *reason) {
    json_t *prompt =
        self->echoes ? prompts_spell(self->plan.compiled.rules.vocab, from->task->prompt) : NULL;
    json_t *entry = text_entry(from, string_of(prompt), reason);
    json_decref(prompt);
    return entry;
}

static void open_text(completion *self, choice_output *from) {
    if (self->echoes) {
        completion_emit(self, envelope(self, json_pack("[o]", echoed_entry(self, from, NULL))));
    }
}

static void text_piece(completion *self, choice_output *from) {
    if (from->text.count > 0) {
        emit_entry(self, from, text_entry(from, slice_of(""), NULL));
    }
}

static void end_text(completion *self, choice_output *done) {
    emit_last(self, done, text_entry(done, slice_of(""), finish_reason_of(done)));
}

static json_t *finished_entry(const completion *self, const choice_output *done) {
    return echoed_entry(self, done, finish_reason_of(done));
}

static json_t *whole_text(completion *self) {
    return whole_of(self, finished_entry);
}

const api_format api_openai_text = {
    .id_prefix = "cmpl-",
    .state_size = sizeof(openai_state),
    .read = read_text,
    .whole = whole_text,
    .error = openai_error_json,
    .open = open_text,
    .piece = text_piece,
    .end = end_text,
    .close = close_stream,
    .blank = blank,
    .framing = &framing,
};
