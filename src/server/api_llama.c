/* llama.cpp's API: POST /completion and /infill. */
#include "chat/fields.h"
#include "core/error.h"
#include "request/lora.h"
#include "server/settings.h"
#include "server/stats_json.h"

typedef struct {
    bool shows_tokens;
    json_t *kept_fields; /* NULL, or the only ones that the reply is to have */
} llama_state;

static void free_state(void *state) {
    json_decref(((llama_state *)state)->kept_fields);
}

static reins_status read_reply_fields(completion *self, reins_error *error) {
    enum { KEPT_FIELDS_MAX = 100 };
    llama_state *state = self->state;
    const json_t *body = self->http->body.root;
    json_t *kept = member_of(body, "response_fields");
    bool are_names = json_is_array(kept) && json_array_size(kept) <= KEPT_FIELDS_MAX;
    for (size_t i = 0; i < json_array_size(kept); i++) {
        are_names &= json_is_string(json_array_get(kept, i));
    }
    if (kept && !are_names) {
        return error_input(error, "response_fields must be an array of up to %d strings",
                           KEPT_FIELDS_MAX);
    }
    state->kept_fields = json_array_size(kept) > 0 ? json_incref(kept) : NULL;
    self->echoes = true;
    self->time_limit_ms = json_number_value(member_of(body, "t_max_predict_ms"));
    return body_switch(body, "return_tokens", &state->shows_tokens, error);
}

static reins_status read_completion(completion *self, plan_request *request, reins_error *error) {
    TRY(completion_read_options(self, LLAMA_FIELDS, error));
    TRY(read_reply_fields(self, error));
    return completion_read_prompt(self, request, error);
}

/* Editors' plug-ins always name this sampler, which Reins lacks. */
static void drop_infill_sampler(const http_request *from) {
    json_t *samplers = member_of(from->body.root, "samplers");
    for (size_t i = 0; i < json_array_size(samplers); i++) {
        if (string_is(json_array_get(samplers, i), "infill")) {
            json_array_remove(samplers, i);
            http_request_log_once(from, "leaving out the sampler infill, which Reins lacks");
            return;
        }
    }
}

static reins_status read_infill(completion *self, plan_request *request, reins_error *error) {
    const json_t *body = self->http->body.root;
    if (!self->http->server->setup.model->infill.exist) {
        return http_request_refuse(self->http, REFUSED_UNSUPPORTED, error,
                                   "infill is not supported: " INFILL_UNSUPPORTED);
    }
    drop_infill_sampler(self->http);
    TRY(completion_read_options(self, LLAMA_FIELDS "input_prefix input_suffix input_extra ",
                                error));
    self->infill = (infill_request){.prefix = member_of(body, "input_prefix"),
                                    .suffix = member_of(body, "input_suffix"),
                                    .is_cropped = true,
                                    .typed = member_of(body, "prompt"),
                                    .files = member_of(body, "input_extra")};
    request->infill = &self->infill;
    return read_reply_fields(self, error);
}

static json_t *blank(const completion *self, const choice_output *from) {
    (void)self;
    return json_pack("{si ss s[] sb si si sI}", "index", from->index, "content", "", "tokens",
                     "stop", false, "id_slot", -1, "tokens_predicted", from->released,
                     "tokens_evaluated", (json_int_t)from->task->prompt->count);
}

static json_t *with_output(const completion *self, const choice_output *from, bool shows_tokens) {
    json_t *event = blank(self, from);
    json_object_set_new(event, "content", json_stringn(from->text.at, from->text.count));
    if (shows_tokens) {
        json_object_set_new(event, "tokens", json_of_tokens(&from->tokens));
    }
    if (self->top_logprobs >= 0 && (!self->streams || json_array_size(from->probabilities) > 0)) {
        json_object_set(event, "completion_probabilities", from->probabilities);
    }
    return event;
}

static void piece(completion *self, choice_output *from) {
    if (from->tokens.count > 0 || from->text.count > 0) {
        completion_emit(self, with_timings_so_far(self, from, with_output(self, from, true)));
    }
}

static const char *stop_type_of(const outcome *ended) {
    return ended->finish == REINS_FINISH_LENGTH     ? "limit"
           : ended->finish == REINS_FINISH_DEAD_END ? "dead_end"
           : ended->stop.size > 0                   ? "word"
                                                    : "eos";
}

/* Each of `paths` names a member; "a/b" is the member b of a. */
static json_t *keep_only(json_t *whole, const json_t *paths) {
    json_t *kept = json_object();
    for (size_t i = 0; i < json_array_size(paths); i++) {
        slice path = string_of(json_array_get(paths, i));
        json_t *found = whole;
        for (slice rest = path, name; slice_split(&rest, "/", &name);) {
            found = json_object_getn(found, name.bytes, name.size);
        }
        json_object_set(kept, path.bytes, found);
    }
    json_decref(whole);
    return kept;
}

static json_t *result_of(const completion *self, const choice_output *done) {
    const llama_state *state = self->state;
    const reins_rules *rules = &self->plan.compiled.rules;
    const outcome *ended = &done->task->outcome;
    const token_list *prompt = done->task->prompt;
    json_t *settings = settings_of(self->options, rules);
    json_object_update_new(settings, json_pack("{sI sb so}", "seed", (json_int_t)ended->seed,
                                               "stream", self->streams, "lora",
                                               lora_list_of(&self->order.request.scales)));
    json_t *result = with_output(self, done, state->shows_tokens);
    int failed = json_object_update_new(
        result,
        json_pack("{sb si ss so so sb sb ss so sI so}", "stop", true, "id_slot", ended->slot,
                  "model", server_model_name(self->http->server), "generation_settings", settings,
                  "prompt", prompts_spell(rules->vocab, prompt), "has_new_line", done->has_new_line,
                  "truncated", ended->filled_context || self->plan.prompts.was_cut, "stop_type",
                  stop_type_of(ended), "stopping_word", json_of_bytes(ended->stop), "tokens_cached",
                  (json_int_t)prompt->count + MAX(done->released - 1, 0), "timings",
                  timings_json(ended->usage)));
    if (failed) {
        json_decref(result);
        return NULL;
    }
    return state->kept_fields ? keep_only(result, state->kept_fields) : result;
}

static void end(completion *self, choice_output *done) {
    completion_emit(self, result_of(self, done));
}

static json_t *whole(completion *self) {
    if (self->choices.count == 1) {
        return result_of(self, &self->choices.at[0]);
    }
    json_t *all = json_array();
    for (size_t i = 0; i < self->choices.count; i++) {
        json_array_append_new(all, result_of(self, &self->choices.at[i]));
    }
    return all;
}

static const stream_framing framing = {"text/event-stream", openai_append_event, ":\n\n", NULL};

#define LLAMA_FORMAT(reader)                                                                       \
    {.id_prefix = "cmpl-",                                                                         \
     .state_size = sizeof(llama_state),                                                            \
     .free_state = free_state,                                                                     \
     .read = (reader),                                                                             \
     .whole = whole,                                                                               \
     .error = openai_error_json,                                                                   \
     .piece = piece,                                                                               \
     .end = end,                                                                                   \
     .blank = blank,                                                                               \
     .framing = &framing}

const api_format api_llama_completion = LLAMA_FORMAT(read_completion);
const api_format api_llama_infill = LLAMA_FORMAT(read_infill);
