/* koboldcpp's API: generating, aborting, polling, counting tokens, and what its clients probe. */
#include "chat/fields.h"
#include "core/error.h"
#include "request/foreign_fields.h"
#include "server/completion.h"
#include "server/routes.h"

#include <time.h>

/* Clients choose their features by these. 1.76 is the first koboldcpp that bans phrases. */
#define KOBOLDCPP_VERSION "1.76"
#define KOBOLDAI_VERSION "1.2.5"

#define KOBOLD_FIELDS                                                                              \
    COMPLETION_FIELDS "prompt memory images max_context_length trim_stop render_special quiet "

typedef struct {
    json_t *lead; /* the images and the memory */
    bool trims_stop;
} kobold_state;

static void free_state(void *state) {
    json_decref(((kobold_state *)state)->lead);
}

/* ---- Generating ---- */

static reins_status read_lead(completion *self, const json_t *body, reins_error *error) {
    const json_t *memory = member_of(body, "memory");
    if (memory && !json_is_string(memory)) {
        return error_input(error, "memory must be a string");
    }
    kobold_state *state = self->state;
    buffer text = {0};
    reins_status status =
        images_add_array(&self->chat.images, member_of(body, "images"), "images", &text, error);
    if (status == REINS_OK &&
        (!buffer_append(&text, string_of(memory).bytes, string_of(memory).size) ||
         (text.count > 0 && !(state->lead = json_stringn(text.at, text.count))))) {
        status = error_memory(error);
    }
    array_free(&text);
    return status;
}

/* Clients send more than fits, and count on the prompt's start being dropped for the reply. */
static reins_status read_length_max(const completion *self, size_t *length_max,
                                    reins_error *error) {
    int32_t context = self->http->server->setup.model->context_size;
    int32_t asked = 0;
    TRY(body_integer(self->http->body.root, "max_context_length", 0, INT32_MAX, &asked, error));
    context = asked > 0 ? MIN(asked, context) : context;
    int32_t reply = options_int(self->options, OPT_max_tokens);
    *length_max =
        (size_t)MAX(1, context - (reply < 0 ? context / 8 : MIN(MAX(reply, 1), context / 2)));
    return REINS_OK;
}

static reins_status read_request(completion *self, plan_request *request, reins_error *error) {
    const json_t *body = self->http->body.root;
    kobold_state *state = self->state;
    TRY(completion_read_options(self, KOBOLD_FIELDS, error));
    self->streams = self->format == &api_kobold_stream;
    self->order.reports_progress &= self->streams;
    foreign_fields_read_as_koboldcpp(body, self->options);
    TRY(completion_read_field(self, OPT_special, "render_special",
                              member_of(body, "render_special"), error));
    state->trims_stop = true;
    TRY(body_switch(body, "trim_stop", &state->trims_stop, error));
    if (!json_is_string(member_of(body, "prompt"))) {
        return error_input(error, "prompt must be a string");
    }
    TRY(read_lead(self, body, error));
    request->text = string_of(member_of(body, "prompt"));
    request->lead = state->lead;
    request->images = &self->chat.images;
    return read_length_max(self, &request->length_max, error);
}

static json_t *error_json(const api_error *error) {
    const char *type = error->status == 401   ? "unauthorized"
                       : error->status == 501 ? "not_implemented"
                       : error->status == 503 ? "service_unavailable"
                       : error->status >= 500 ? "server_error"
                                              : "bad_input";
    return json_pack("{s{so ss so}}", "detail", "msg", json_of_bytes(error->message), "type", type,
                     "error", json_of_bytes(error->message));
}

/* The rest of the text under `key`, and how it ended. */
static json_t *result_json(const completion *self, const choice_output *done, const char *key) {
    const outcome *ended = &done->task->outcome;
    bool shows_stop = !((kobold_state *)self->state)->trims_stop && ended->stop.size > 0;
    slice stop = shows_stop ? ended->stop : slice_of("");
    return json_pack("{ss%+% ss sI sI}", key, done->text.at, done->text.count, stop.bytes,
                     stop.size, "finish_reason", reins_finish_name(ended->finish), "prompt_tokens",
                     (json_int_t)done->task->prompt->count, "completion_tokens",
                     (json_int_t)ended->usage.generated);
}

static json_t *whole(completion *self) {
    return json_pack("{s[o]}", "results", result_json(self, &self->choices.at[0], "text"));
}

static json_t *token_json(slice text) {
    return json_pack("{ss% sn}", "token", text.bytes, text.size, "finish_reason");
}

static void piece(completion *self, choice_output *from) {
    if (from->text.count > 0) {
        completion_emit(self, token_json((slice){from->text.at, from->text.count}));
    }
}

static void end(completion *self, choice_output *done) {
    completion_emit(self, result_json(self, done, "token"));
}

static json_t *blank(const completion *self, const choice_output *from) {
    (void)self;
    (void)from;
    return token_json(slice_of(""));
}

static bool append_event(buffer *out, json_t *event) {
    bool has_name = buffer_append(out, "event: message\n", strlen("event: message\n"));
    return openai_append_event(out, event) && has_name;
}

static const stream_framing framing = {"text/event-stream", append_event, NULL, NULL};

#define KOBOLD_FORMAT                                                                              \
    {.id_prefix = "",                                                                              \
     .state_size = sizeof(kobold_state),                                                           \
     .free_state = free_state,                                                                     \
     .has_one_choice = true,                                                                       \
     .read = read_request,                                                                         \
     .whole = whole,                                                                               \
     .error = error_json,                                                                          \
     .piece = piece,                                                                               \
     .end = end,                                                                                   \
     .blank = blank,                                                                               \
     .framing = &framing}

/* Here the route says whether to stream. */
const api_format api_kobold_whole = KOBOLD_FORMAT;
const api_format api_kobold_stream = KOBOLD_FORMAT;

/* ---- By a request's key ---- */

static slice key_of(const http_request *self) {
    return string_of(member_of(self->body.root, "genkey"));
}

/* Without a key, koboldcpp ends whatever runs, which may be someone else's. The clients that send
 * none also close their connection, and that ends theirs. */
reins_status route_kobold_abort(http_request *self, reins_error *error) {
    const char *done = generation_keys_abort(self, key_of(self)) ? "true" : "false";
    return http_request_send(self, json_pack("{ss ss}", "success", done, "done", done), error);
}

reins_status route_kobold_check(http_request *self, reins_error *error) {
    json_t *text = generation_keys_text(self, key_of(self));
    return http_request_send(self, json_pack("{s[{so}]}", "results", "text", text), error);
}

/* ---- Tokens ---- */

reins_status route_kobold_tokenize(http_request *self, reins_error *error) {
    const json_t *prompt = member_of(self->body.root, "prompt");
    backend *model = self->server->setup.model;
    bool adds_special = true;
    TRY(body_switch(self->body.root, "special", &adds_special, error));
    if (!json_is_string(prompt)) {
        return error_input(error, "prompt must be a string");
    }
    unsigned how = TOKENIZE_START | (adds_special && model->adds_bos ? TOKENIZE_PROMPT : 0U);
    token_list tokens = {0};
    reins_status status = http_request_tokenize(self, "prompt", prompt, how, &tokens, error);
    if (status == REINS_OK) {
        status = http_request_send(
            self,
            json_pack("{sI so}", "value", (json_int_t)tokens.count, "ids", json_of_tokens(&tokens)),
            error);
    }
    array_free(&tokens);
    return status;
}

/* ---- Probes. Clients send no key with these, and learn from them that they need one. ---- */

reins_status route_kobold_version(http_request *self, reins_error *error) {
    const server *at = self->server;
    json_t *version = json_pack(
        "{ss ss ss sb sb sb sb sb}", "result", "KoboldCpp", "version", KOBOLDCPP_VERSION, "build",
        SERVER_BUILD, "protected", string_list_count(&at->gate.keys) > 0, "llm", true, "vision",
        at->setup.model->read_image != NULL, "txt2img", false, "transcribe", false);
    return http_request_send(self, version, error);
}

reins_status route_kobold_api_version(http_request *self, reins_error *error) {
    return http_request_send(self, json_pack("{ss}", "result", KOBOLDAI_VERSION), error);
}

reins_status route_kobold_model(http_request *self, reins_error *error) {
    bool is_let_in = gate_accepts_key(&self->server->gate, self->call);
    const char *name = is_let_in ? server_model_name(self->server) : "protected-model";
    return http_request_send(self, json_pack("{ss+}", "result", "koboldcpp/", name), error);
}

reins_status route_kobold_context(http_request *self, reins_error *error) {
    return http_request_send(
        self, json_pack("{si}", "value", self->server->setup.model->context_size), error);
}

/* koboldcpp adds figures of the last request here, whoever sent it. */
reins_status route_kobold_perf(http_request *self, reins_error *error) {
    scheduler_figures now = scheduler_count(self->server->scheduler);
    json_t *load =
        json_pack("{si sI sI}", "idle", now.running == 0, "queue", (json_int_t)now.waiting,
                  "uptime", (json_int_t)time(NULL) - self->server->started);
    return http_request_send(self, load, error);
}
