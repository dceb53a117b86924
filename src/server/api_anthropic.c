/* Anthropic's API: POST /v1/messages, and the errors of /v1/messages/count_tokens. */
#include "chat/fields.h"
#include "core/error.h"
#include "request/anthropic_chat.h"
#include "server/reply_blocks.h"

#define ANTHROPIC_FIELDS                                                                           \
    COMPLETION_FIELDS "system messages tools tool_choice thinking stop_sequences output_config "   \
                      "output_format metadata service_tier cache_control "

/* Some clients drop a block of thinking that has none. Nothing checks it. */
#define SIGNATURE "reins"

typedef struct {
    reply_block block;
    json_t *content; /* the blocks that have ended, for a reply without a stream */
} anthropic_state;

static anthropic_state *state_of(const completion *self) {
    return self->state;
}

static void free_state(void *state) {
    reply_blocks_free(&((anthropic_state *)state)->block);
    json_decref(((anthropic_state *)state)->content);
}

/* ---- The request ---- */

/* It becomes the field `reasoning`, which outweighs the server's variables for the template. */
static reins_status read_thinking(json_t *body, reins_error *error) {
    const json_t *thinking = member_of(body, "thinking");
    slice type = string_of(member_of(thinking, "type"));
    if (thinking && !slice_is_among(type, "enabled adaptive disabled")) {
        return error_input(error, "thinking.type must be enabled, adaptive or disabled");
    }
    return !thinking ||
                   set_string(body, "reasoning", slice_of(text_is(type, "disabled") ? "off" : "on"))
               ? REINS_OK
               : error_memory(error);
}

static reins_status read_request(completion *self, plan_request *request, reins_error *error) {
    json_t *body = self->http->body.root;
    TRY(read_thinking(body, error));
    TRY(completion_read_options(self, ANTHROPIC_FIELDS, error));
    TRY(completion_read_field(self, OPT_stop, "stop_sequences", member_of(body, "stop_sequences"),
                              error));
    TRY(completion_read_field(self, OPT_reasoning_budget, "thinking.budget_tokens",
                              member_of(member_of(body, "thinking"), "budget_tokens"), error));
    if (json_is_true(member_of(member_of(body, "tool_choice"), "disable_parallel_tool_use"))) {
        self->options->number[OPT_parallel_tool_calls] = false;
    }
    request->chat = &self->chat;
    TRY(anthropic_read_chat(&self->chat, body, http_request_note_tool, self->http, error));
    return (state_of(self)->content = json_array()) ? REINS_OK : error_memory(error);
}

static json_t *error_json(const api_error *error) {
    const char *type = error->status == 401   ? "authentication_error"
                       : error->status == 403 ? "permission_error"
                       : error->status == 404 ? "not_found_error"
                       : error->status == 413 ? "request_too_large"
                       : error->status == 503 ? "overloaded_error"
                       : error->status >= 500 ? "api_error"
                                              : "invalid_request_error";
    /* By these words, agents know to compact their conversation. */
    const json_t *length = member_of(error->details, "n_prompt_tokens");
    json_t *message =
        length ? json_sprintf("prompt is too long: %lld tokens > %lld maximum; shorten "
                              "it, or start the server with a larger -c",
                              (long long)json_integer_value(length),
                              (long long)json_integer_value(member_of(error->details, "n_ctx")) - 1)
               : json_of_bytes(error->message);
    return json_pack("{ss s{ss so}}", "type", "error", "error", "type", type, "message", message);
}

/* ---- Blocks ---- */

static json_t *block_json(const reply_block *block) {
    slice text = reply_block_text(block);
    if (block->kind == BLOCK_CALL) {
        return json_pack("{ss sO sO so}", "type", "tool_use", "id", block->id, "name", block->name,
                         "input", reply_block_arguments(block));
    }
    return block->kind == BLOCK_TEXT
               ? json_pack("{ss ss%}", "type", "text", "text", text.bytes, text.size)
               : json_pack("{ss ss% ss}", "type", "thinking", "thinking", text.bytes, text.size,
                           "signature", text.size > 0 ? SIGNATURE : "");
}

static void begin_block(completion *self, const reply_block *block) {
    completion_emit(self, json_pack("{ss sI so}", "type", "content_block_start", "index",
                                    block->index, "content_block", block_json(block)));
}

static void emit_delta(completion *self, const reply_block *block, const char *type,
                       const char *key, slice text) {
    completion_emit(self,
                    json_pack("{ss sI s{ss ss%}}", "type", "content_block_delta", "index",
                              block->index, "delta", "type", type, key, text.bytes, text.size));
}

static void add_to_block(completion *self, const reply_block *block, slice text) {
    static const char *const names[][2] = {[BLOCK_REASONING] = {"thinking_delta", "thinking"},
                                           [BLOCK_TEXT] = {"text_delta", "text"},
                                           [BLOCK_CALL] = {"input_json_delta", "partial_json"}};
    emit_delta(self, block, names[block->kind][0], names[block->kind][1], text);
}

static void end_block(completion *self, const reply_block *block) {
    if (!self->streams) {
        completion_require(self,
                           json_array_append_new(state_of(self)->content, block_json(block)) == 0);
    }
    if (block->kind == BLOCK_REASONING) {
        emit_delta(self, block, "signature_delta", "signature", slice_of(SIGNATURE));
    }
    completion_emit(self,
                    json_pack("{ss sI}", "type", "content_block_stop", "index", block->index));
}

static const block_writer writer = {begin_block, add_to_block, end_block};

/* ---- The message ---- */

/* Here `input_tokens` leaves out those that were found in the cache. */
static json_t *usage_json_of(const choice_output *from, usage_totals used) {
    return json_pack("{sI si sI sI}", "input_tokens",
                     (json_int_t)from->task->prompt->count - used.cached,
                     "cache_creation_input_tokens", 0, "cache_read_input_tokens",
                     (json_int_t)used.cached, "output_tokens", (json_int_t)used.generated);
}

static json_t *ending_json(const choice_output *done) {
    const outcome *ended = &done->task->outcome;
    const char *reason = choice_has_called(done)                  ? "tool_use"
                         : ended->finish == REINS_FINISH_LENGTH   ? "max_tokens"
                         : ended->finish == REINS_FINISH_DEAD_END ? "refusal"
                         : ended->stop.size > 0                   ? "stop_sequence"
                                                                  : "end_turn";
    return json_pack("{ss so?}", "stop_reason", reason, "stop_sequence",
                     strcmp(reason, "stop_sequence") == 0 ? json_of_bytes(ended->stop) : NULL);
}

static json_t *message_json(const completion *self, usage_totals used) {
    return json_pack("{ss ss ss ss sO sn sn so}", "id", self->id, "type", "message", "role",
                     "assistant", "model", server_model_name(self->http->server), "content",
                     state_of(self)->content, "stop_reason", "stop_sequence", "usage",
                     usage_json_of(&self->choices.at[0], used));
}

static void open_message(completion *self, choice_output *from) {
    (void)from;
    completion_emit(self, json_pack("{ss so}", "type", "message_start", "message",
                                    message_json(self, (usage_totals){0})));
}

static void piece(completion *self, choice_output *from) {
    reply_blocks_take(&state_of(self)->block, self, from, &writer);
}

static void end_message(completion *self, choice_output *done) {
    reply_blocks_end(&state_of(self)->block, self, &writer);
    completion_emit(self,
                    json_pack("{ss so so}", "type", "message_delta", "delta", ending_json(done),
                              "usage", usage_json_of(done, done->task->outcome.usage)));
}

static void close_stream(completion *self) {
    completion_emit(self, json_pack("{ss}", "type", "message_stop"));
}

static json_t *whole(completion *self) {
    const choice_output *done = &self->choices.at[0];
    return object_with(message_json(self, done->task->outcome.usage), ending_json(done));
}

static json_t *blank(const completion *self, const choice_output *from) {
    (void)self;
    (void)from;
    return json_pack("{ss}", "type", "ping");
}

const api_format api_anthropic = {
    .id_prefix = "msg_",
    .state_size = sizeof(anthropic_state),
    .free_state = free_state,
    .sums_pieces = true,
    .has_one_choice = true,
    .read = read_request,
    .whole = whole,
    .error = error_json,
    .open = open_message,
    .piece = piece,
    .end = end_message,
    .close = close_stream,
    .blank = blank,
    .framing = &(const stream_framing){"text/event-stream", openai_append_named_event, NULL, NULL},
};
