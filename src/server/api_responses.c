/* OpenAI's Responses API, without stored state: POST /v1/responses. */
#include "chat/fields.h"
#include "core/error.h"
#include "request/responses_chat.h"
#include "server/reply_blocks.h"
#include "server/stats_json.h"

#include <time.h>

#define RESPONSES_FIELDS                                                                           \
    COMPLETION_FIELDS "input instructions tools tool_choice text reasoning max_output_tokens "     \
                      "truncation include top_logprobs store metadata user safety_identifier "     \
                      "prompt_cache_key client_metadata service_tier stream_options "              \
                      "previous_response_id conversation prompt background "

typedef struct {
    responses_tools tools;
    json_t *settings; /* of the request, which every response object repeats */
    reply_block block;
    json_t *output;         /* the items that have ended */
    json_t *logprobs;       /* of the open block's text */
    json_t *fresh_logprobs; /* the choice's, until a delta has taken them */
    bool is_cut_off;        /* the open block is the last, and unfinished */
    json_int_t sequence_number;
} responses_state;

static responses_state *state_of(const completion *self) {
    return self->state;
}

static void free_state(void *state) {
    responses_state *self = state;
    responses_tools_free(&self->tools);
    reply_blocks_free(&self->block);
    json_decref(self->settings);
    json_decref(self->output);
    json_decref(self->logprobs);
}

/* ---- The request ---- */

static reins_status refuse_stored_state(const json_t *body, reins_error *error) {
    static const char *const fields[] = {"previous_response_id", "conversation", "prompt",
                                         "background"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const json_t *value = member_of(body, fields[i]);
        if (value && !field_is_empty(value) && !json_is_false(value)) {
            return error_input(error,
                               "%s is not supported: Reins stores no responses, so send the whole "
                               "conversation as input",
                               fields[i]);
        }
    }
    return REINS_OK;
}

static reins_status read_logprobs(completion *self, const json_t *body, reins_error *error) {
    const json_t *include = member_of(body, "include");
    for (size_t i = 0; i < json_array_size(include); i++) {
        if (string_is(json_array_get(include, i), "message.output_text.logprobs")) {
            self->top_logprobs = MAX(self->top_logprobs, 0);
            return completion_read_top_logprobs(self, "top_logprobs", error);
        }
    }
    return REINS_OK;
}

static json_t *settings_json(const completion *self, const json_t *body) {
    static const char *const repeated[] = {"instructions", "max_output_tokens", "metadata",
                                           "text",         "tool_choice",       "tools",
                                           "truncation"};
    const double *number = self->options->number;
    json_t *all = json_pack(
        "{sn sn s{} s{s{ss}} ss s[] ss sb sf sf sb sn}", "instructions", "max_output_tokens",
        "metadata", "text", "format", "type", "text", "tool_choice", "auto", "tools", "truncation",
        "disabled", "parallel_tool_calls", number[OPT_parallel_tool_calls] != 0, "temperature",
        number[OPT_temp], "top_p", number[OPT_top_p], "store", false, "previous_response_id");
    for (size_t i = 0; i < COUNT_OF(repeated); i++) {
        all = object_with(all, json_pack("{sO*}", repeated[i], member_of(body, repeated[i])));
    }
    return all;
}

static reins_status read_request(completion *self, plan_request *request, reins_error *error) {
    const json_t *body = self->http->body.root;
    const json_t *truncation = member_of(body, "truncation");
    responses_state *state = state_of(self);
    TRY(refuse_stored_state(body, error));
    TRY(completion_read_options(self, RESPONSES_FIELDS, error));
    TRY(completion_read_field(self, OPT_max_tokens, "max_output_tokens",
                              member_of(body, "max_output_tokens"), error));
    TRY(read_logprobs(self, body, error));
    if (truncation && !slice_is_among(string_of(truncation), "auto disabled")) {
        return error_input(error, "truncation must be auto or disabled");
    }
    request->chat = &self->chat;
    request->length_max = string_is(truncation, "auto") ? completion_chat_length_max(self) : 0;
    TRY(responses_read_chat(&self->chat, &state->tools, body, http_request_note_tool, self->http,
                            error));
    state->settings = settings_json(self, body);
    state->output = json_array();
    state->logprobs = json_array();
    return state->settings && state->output && state->logprobs ? REINS_OK : error_memory(error);
}

/* Here `code` is a word, by which agents know to compact their conversation. */
static json_t *error_json(const api_error *error) {
    bool is_too_long = member_of(error->details, "n_prompt_tokens") != NULL;
    const char *code = is_too_long            ? "context_length_exceeded"
                       : error->status == 401 ? "invalid_api_key"
                       : error->status >= 500 ? "server_error"
                                              : NULL;
    return json_pack("{s{so ss ss? ss?}}", "error", "message", json_of_bytes(error->message),
                     "type", is_too_long ? "invalid_request_error" : error->type, "param",
                     is_too_long ? "input" : NULL, "code", code);
}

/* ---- Items ---- */

static json_t *event_json(const completion *self, const char *type) {
    return json_pack("{ss sI}", "type", type, "sequence_number", state_of(self)->sequence_number++);
}

/* Takes ownership of `members`. */
static void emit(completion *self, const char *type, json_t *members) {
    completion_emit(self, object_with(event_json(self, type), members));
}

/* How the client names the tool. */
static const json_t *tool_of(const completion *self, const reply_block *call) {
    slice name = string_of(call->name);
    return json_object_getn(state_of(self)->tools.call_items, name.bytes ? name.bytes : "",
                            name.size);
}

static bool is_custom_call(const completion *self, const reply_block *block) {
    return block->kind == BLOCK_CALL &&
           string_is(member_of(tool_of(self, block), "type"), "custom_tool_call");
}

static json_t *item_id(const completion *self, const reply_block *block) {
    static const char *const prefixes[] = {
        [BLOCK_REASONING] = "rs", [BLOCK_TEXT] = "msg", [BLOCK_CALL] = "fc"};
    return json_sprintf("%s%s%04llx", is_custom_call(self, block) ? "ctc" : prefixes[block->kind],
                        strchr(self->id, '_'), (unsigned long long)block->index);
}

static json_t *custom_input(const reply_block *call) {
    json_t *arguments = reply_block_arguments(call);
    json_t *input = json_of_bytes(string_of(member_of(arguments, CUSTOM_TOOL_PARAMETER)));
    json_decref(arguments);
    return input;
}

static json_t *part_json(const completion *self, const reply_block *block) {
    slice text = reply_block_text(block);
    return block->kind == BLOCK_TEXT
               ? json_pack("{ss ss% s[] so}", "type", "output_text", "text", text.bytes, text.size,
                           "annotations", "logprobs", json_copy(state_of(self)->logprobs))
               : json_pack("{ss ss%}", "type", "reasoning_text", "text", text.bytes, text.size);
}

static json_t *call_json(const completion *self, const reply_block *call) {
    json_t *item =
        json_pack("{ss sO sO}", "type", "function_call", "name", call->name, "call_id", call->id);
    item = object_with(item, object_copy(tool_of(self, call)));
    return object_with(item,
                       is_custom_call(self, call)
                           ? json_pack("{so}", "input", custom_input(call))
                           : json_pack("{so}", "arguments", json_of_bytes(reply_block_text(call))));
}

static json_t *item_json(const completion *self, const reply_block *block, const char *status) {
    json_t *item = json_pack("{so ss}", "id", item_id(self, block), "status", status);
    if (block->kind == BLOCK_CALL) {
        return object_with(item, call_json(self, block));
    }
    json_t *content =
        block->text.count > 0 ? json_pack("[o]", part_json(self, block)) : json_array();
    return object_with(item, block->kind == BLOCK_TEXT
                                 ? json_pack("{ss ss so}", "type", "message", "role", "assistant",
                                             "content", content)
                                 : json_pack("{ss s[] so ss}", "type", "reasoning", "summary",
                                             "content", content, "encrypted_content", ""));
}

/* An event within an item. Takes ownership of `members`. */
static void emit_within(completion *self, const reply_block *block, const char *type,
                        json_t *members) {
    json_t *place =
        json_pack("{so sI so*}", "item_id", item_id(self, block), "output_index", block->index,
                  "content_index", block->kind == BLOCK_CALL ? NULL : json_integer(0));
    emit(self, type, object_with(place, members));
}

static void begin_item(completion *self, const reply_block *block) {
    emit(self, "response.output_item.added",
         json_pack("{sI so}", "output_index", block->index, "item",
                   item_json(self, block, "in_progress")));
    if (block->kind != BLOCK_CALL) {
        emit_within(self, block, "response.content_part.added",
                    json_pack("{so}", "part", part_json(self, block)));
    }
}

/* A new array of the last entries, which spell the text. Tags that no event shows come before. */
static json_t *logprobs_of(const json_t *entries, slice text) {
    size_t first = json_array_size(entries);
    for (size_t size = 0; first > 0 && size < text.size;) {
        size += token_logprobs_text_size(json_array_get(entries, --first));
    }
    json_t *kept = json_array();
    for (size_t i = first; i < json_array_size(entries); i++) {
        json_array_append(kept, json_array_get(entries, i));
    }
    return kept;
}

static void add_to_item(completion *self, const reply_block *block, slice text) {
    static const char *const types[] = {[BLOCK_REASONING] = "response.reasoning_text.delta",
                                        [BLOCK_TEXT] = "response.output_text.delta",
                                        [BLOCK_CALL] = "response.function_call_arguments.delta"};
    responses_state *state = state_of(self);
    json_t *logprobs = NULL;
    if (block->kind == BLOCK_TEXT) {
        logprobs = logprobs_of(state->fresh_logprobs, text);
        completion_require(self, json_array_extend(state->logprobs, logprobs) == 0);
        json_array_clear(state->fresh_logprobs);
    }
    if (!is_custom_call(self, block)) { /* whose text is known only once it is unquoted */
        emit_within(self, block, types[block->kind],
                    json_pack("{ss% so*}", "delta", text.bytes, text.size, "logprobs", logprobs));
    }
}

static void end_content(completion *self, const reply_block *block) {
    slice text = reply_block_text(block);
    if (is_custom_call(self, block)) {
        emit_within(self, block, "response.custom_tool_call_input.delta",
                    json_pack("{so}", "delta", custom_input(block)));
        emit_within(self, block, "response.custom_tool_call_input.done",
                    json_pack("{so}", "input", custom_input(block)));
    } else if (block->kind == BLOCK_CALL) {
        emit_within(self, block, "response.function_call_arguments.done",
                    json_pack("{ss% sO*}", "arguments", text.bytes, text.size, "name",
                              member_of(tool_of(self, block), "name")));
    } else {
        bool is_text = block->kind == BLOCK_TEXT;
        emit_within(self, block,
                    is_text ? "response.output_text.done" : "response.reasoning_text.done",
                    json_pack("{ss% sO*}", "text", text.bytes, text.size, "logprobs",
                              is_text ? state_of(self)->logprobs : NULL));
        emit_within(self, block, "response.content_part.done",
                    json_pack("{so}", "part", part_json(self, block)));
    }
}

static void end_item(completion *self, const reply_block *block) {
    responses_state *state = state_of(self);
    end_content(self, block);
    json_t *item = item_json(self, block, state->is_cut_off ? "incomplete" : "completed");
    completion_require(self, json_array_append(state->output, item) == 0);
    emit(self, "response.output_item.done",
         json_pack("{sI so}", "output_index", block->index, "item", item));
    json_array_clear(state->logprobs);
}

static const block_writer writer = {begin_item, add_to_item, end_item};

/* ---- The response ---- */

static json_t *response_json(const completion *self, const char *status) {
    json_t *response = json_pack("{ss ss sI ss ss sO sn sn sn}", "id", self->id, "object",
                                 "response", "created_at", self->created, "status", status, "model",
                                 server_model_name(self->http->server), "output",
                                 state_of(self)->output, "error", "incomplete_details", "usage");
    return object_with(response, json_incref(state_of(self)->settings));
}

static json_t *whole(completion *self) {
    const choice_output *done = &self->choices.at[0];
    const outcome *ended = &done->task->outcome;
    json_int_t prompt = (json_int_t)done->task->prompt->count;
    json_t *usage = json_pack(
        "{sI s{sI si} sI s{si} sI}", "input_tokens", prompt, "input_tokens_details",
        "cached_tokens", (json_int_t)ended->usage.cached, "cache_write_tokens", 0, "output_tokens",
        (json_int_t)ended->usage.generated, "output_tokens_details", "reasoning_tokens",
        done->reasoning_tokens, "total_tokens", prompt + ended->usage.generated);
    bool is_complete = ended->finish == REINS_FINISH_STOP;
    const char *reason =
        ended->finish == REINS_FINISH_LENGTH ? "max_output_tokens" : "content_filter";
    return object_with(response_json(self, is_complete ? "completed" : "incomplete"),
                       json_pack("{so sI so?}", "usage", usage, "completed_at",
                                 (json_int_t)time(NULL), "incomplete_details",
                                 is_complete ? NULL : json_pack("{ss}", "reason", reason)));
}

static void open_response(completion *self, choice_output *from) {
    (void)from;
    emit(self, "response.created",
         json_pack("{so}", "response", response_json(self, "in_progress")));
    emit(self, "response.in_progress",
         json_pack("{so}", "response", response_json(self, "in_progress")));
}

static void piece(completion *self, choice_output *from) {
    state_of(self)->fresh_logprobs = from->probabilities;
    reply_blocks_take(&state_of(self)->block, self, from, &writer);
}

static void end_response(completion *self, choice_output *done) {
    state_of(self)->is_cut_off = done->task->outcome.finish != REINS_FINISH_STOP;
    reply_blocks_end(&state_of(self)->block, self, &writer);
}

static void close_stream(completion *self) {
    emit(self, state_of(self)->is_cut_off ? "response.incomplete" : "response.completed",
         json_pack("{so so}", "response", whole(self), "timings",
                   timings_json(self->order.tasks.at[0].outcome.usage)));
}

/* The SDKs raise on the first event, and agents read the second. */
static void fail(completion *self, json_t *error) {
    json_t *inner = member_of(error, "error");
    json_t *summary =
        json_pack("{ss sO}", "code", "server_error", "message", member_of(inner, "message"));
    emit(self, "error",
         object_with(json_pack("{sn sO}", "param", "error", inner), json_incref(summary)));
    emit(
        self, "response.failed",
        json_pack("{so}", "response",
                  object_with(response_json(self, "failed"), json_pack("{so}", "error", summary))));
    json_decref(error);
}

/* An event, since agents give up on a stream that has only comments for minutes. */
static json_t *blank(const completion *self, const choice_output *from) {
    (void)from;
    return event_json(self, "keepalive");
}

const api_format api_responses = {
    .id_prefix = "resp_",
    .state_size = sizeof(responses_state),
    .free_state = free_state,
    .sums_pieces = true,
    .has_one_choice = true,
    .read = read_request,
    .whole = whole,
    .error = error_json,
    .open = open_response,
    .piece = piece,
    .end = end_response,
    .close = close_stream,
    .fail = fail,
    .blank = blank,
    .framing = &(const stream_framing){"text/event-stream", openai_append_named_event, NULL, NULL},
};
