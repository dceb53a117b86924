#include "server/routes.h"

#include "chat/fields.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/slice.h"
#include "server/heap.h"

#include <stdio.h>

enum {
    POSTED = 1 << 0, /* it takes a JSON object by POST; the others take GET */
    PUBLIC = 1 << 1, /* it needs no key */
    PREFIX = 1 << 2, /* it matches any path that starts so */
    STATIC = 1 << 3, /* the same for everyone: any origin gets it, even while the model loads */
    BODY_OPTIONAL = 1 << 4,
    SETTABLE = 1 << 5, /* it takes POST beside GET, and parses that body itself */
    GETTABLE = 1 << 6, /* it takes GET beside POST, as if with an empty object */
    ANY_HOST = 1 << 7, /* it tells nothing private, and balancers probe it under any name */
};

/* Quicker work is never given up, since a client may close its own half and still read the reply.
 * Nor can it have used much memory. */
enum { QUICK_MS = 100 };

typedef struct route {
    const char *path;
    unsigned traits;
    route_function answer;
    const api_format *format; /* of a route that belongs to an API */
    const char *lacking;      /* the missing feature, for a route that is refused by name */
} route;

#define KOBOLD(function) .answer = (function), .format = &api_kobold_whole
#define OLLAMA(function) .answer = (function), .format = &api_ollama_chat
#define ONE_MODEL "managing models: a server has one, from -m or -hf"

static const route routes[] = {
    {"/v1/chat/completions", POSTED, .answer = route_generate, .format = &api_openai_chat},
    {"/chat/completions", POSTED, .answer = route_generate, .format = &api_openai_chat},
    {"/v1/completions", POSTED, .answer = route_generate, .format = &api_openai_text},
    {"/completion", POSTED, .answer = route_generate, .format = &api_llama_completion},
    {"/completions", POSTED, .answer = route_generate, .format = &api_llama_completion},
    {"/infill", POSTED, .answer = route_generate, .format = &api_llama_infill},
    {"/v1/chat/completions/input_tokens", POSTED, .answer = route_count_tokens,
     .format = &api_openai_chat},
    {"/chat/completions/input_tokens", POSTED, .answer = route_count_tokens,
     .format = &api_openai_chat},
    {"/v1/responses", POSTED, .answer = route_generate, .format = &api_responses},
    {"/responses", POSTED, .answer = route_generate, .format = &api_responses},
    {"/v1/responses/input_tokens", POSTED, .answer = route_count_tokens, .format = &api_responses},
    {"/responses/input_tokens", POSTED, .answer = route_count_tokens, .format = &api_responses},
    {"/v1/messages", POSTED, .answer = route_generate, .format = &api_anthropic},
    {"/v1/messages/count_tokens", POSTED, .answer = route_count_tokens, .format = &api_anthropic},

    {"/api/v1/generate", POSTED, KOBOLD(route_generate)},
    {"/api/latest/generate", POSTED, KOBOLD(route_generate)},
    {"/api/extra/generate/stream", POSTED, .answer = route_generate, .format = &api_kobold_stream},
    {"/api/extra/generate/check", POSTED | GETTABLE | BODY_OPTIONAL, KOBOLD(route_kobold_check)},
    {"/api/extra/abort", POSTED | BODY_OPTIONAL, KOBOLD(route_kobold_abort)},
    {"/api/extra/tokencount", POSTED, KOBOLD(route_kobold_tokenize)},
    {"/api/extra/tokenize", POSTED, KOBOLD(route_kobold_tokenize)},
    {"/api/extra/perf", 0, KOBOLD(route_kobold_perf)},
    {"/api/extra/version", PUBLIC, KOBOLD(route_kobold_version)},
    {"/api/v1/info/version", PUBLIC, KOBOLD(route_kobold_api_version)},
    {"/api/latest/info/version", PUBLIC, KOBOLD(route_kobold_api_version)},
    {"/api/v1/model", PUBLIC, KOBOLD(route_kobold_model)},
    {"/api/latest/model", PUBLIC, KOBOLD(route_kobold_model)},
    {"/api/extra/true_max_context_length", PUBLIC, KOBOLD(route_kobold_context)},
    {"/api/v1/config/max_context_length", PUBLIC, KOBOLD(route_kobold_context)},
    {"/api/latest/config/max_context_length", PUBLIC, KOBOLD(route_kobold_context)},
    {"/api/v1/config/max_length", PUBLIC, KOBOLD(route_kobold_context)},
    {"/api/latest/config/max_length", PUBLIC, KOBOLD(route_kobold_context)},

    {"/api/chat", POSTED, OLLAMA(route_ollama_generate)},
    {"/api/generate", POSTED, .answer = route_ollama_generate, .format = &api_ollama_generate},
    {"/api/tags", 0, OLLAMA(route_ollama_tags)},
    {"/api/ps", 0, OLLAMA(route_ollama_running)},
    {"/api/show", POSTED, OLLAMA(route_ollama_show)},
    {"/api/version", 0, OLLAMA(route_ollama_version)},

    {"/tokenize", POSTED, .answer = route_tokenize},
    {"/detokenize", POSTED, .answer = route_detokenize},
    {"/apply-template", POSTED, .answer = route_apply_template},
    {"/reins/check", POSTED, .answer = route_check},
    {"/reins/explain", POSTED, .answer = route_explain},
    {"/reins/list", POSTED, .answer = route_list},
    {"/reins/options", 0, .answer = route_options},
    {"", PUBLIC | STATIC, .answer = route_to_page},
    {"/", PUBLIC | STATIC, .answer = route_page},
    {"/playground/", PUBLIC | STATIC | PREFIX, .answer = route_page},
    {"/health", PUBLIC | ANY_HOST, .answer = route_health},
    {"/v1/health", PUBLIC | ANY_HOST, .answer = route_health},
    {"/v1/models", 0, .answer = route_models},
    {"/models", 0, .answer = route_models},
    {"/v1/models/", PREFIX, .answer = route_model},
    {"/props", 0, .answer = route_props},
    {"/slots", 0, .answer = route_slots},
    {"/slots/", POSTED | PREFIX | BODY_OPTIONAL, .answer = route_slot_action},
    {"/lora-adapters", SETTABLE, .answer = route_adapters},
    {"/metrics", 0, .answer = route_metrics},
    {"/embedding", PREFIX, .lacking = "embeddings"},
    {"/v1/embeddings", 0, .lacking = "embeddings"},
    {"/rerank", PREFIX, .lacking = "reranking"},
    {"/v1/rerank", PREFIX, .lacking = "reranking"},
    {"/v1/images/", PREFIX, .lacking = "making images"},
    {"/v1/audio/", PREFIX, .lacking = "audio"},
    {"/v1/responses/", PREFIX, .format = &api_responses, .lacking = "stored responses"},
    {"/v1/messages/", PREFIX, .format = &api_anthropic, .lacking = "batches of messages"},
    {"/api/extra/embeddings", 0, .format = &api_kobold_whole, .lacking = "embeddings"},
    {"/api/embed", PREFIX, .format = &api_ollama_chat, .lacking = "embeddings"},
    {"/api/pull", 0, .format = &api_ollama_chat, .lacking = ONE_MODEL},
    {"/api/push", 0, .format = &api_ollama_chat, .lacking = ONE_MODEL},
    {"/api/create", 0, .format = &api_ollama_chat, .lacking = ONE_MODEL},
    {"/api/copy", 0, .format = &api_ollama_chat, .lacking = ONE_MODEL},
    {"/api/delete", 0, .format = &api_ollama_chat, .lacking = ONE_MODEL},
    {"/v1/chat/completions/control", 0,
     .lacking = "steering a reply from outside; send rules with it"},
    {"/v1/stream", PREFIX, .lacking = "streams that can be resumed"},
    {"/v1/systemone", 0, .lacking = "decision models"},
    {"/tools", 0, .lacking = "tools of the server's own; a client sends its tools with a request"},
    {"/cors-proxy", 0, .lacking = "a proxy: the server opens no URL"},
    {"/models/", PREFIX, .lacking = "router mode, or " ONE_MODEL},
};

static const route *route_at(slice path) {
    /* koboldcpp takes its paths with a last slash too. */
    path.size -= slice_is_between(path, "/api/", "/");
    for (const route *each = routes; each < routes + COUNT_OF(routes); each++) {
        if (each->traits & PREFIX ? slice_starts_with(path, each->path)
                                  : text_is(path, each->path)) {
            return each;
        }
    }
    return NULL;
}

static const route *find_route(const server *at, const char *whole) {
    slice path = slice_of(whole);
    return slice_starts_with(path, at->prefix.at) ? route_at(slice_from(path, at->prefix.count))
                                                  : NULL;
}

const api_format *routes_format_of(const char *path) {
    const route *found = route_at(slice_of(path));
    bool generates =
        found && (found->answer == route_generate || found->answer == route_ollama_generate);
    return generates ? found->format : NULL;
}

static bool is_method(const http_request *self, const char *method) {
    return strcmp(self->call->method, method) == 0;
}

static const char *methods_of(const route *asked) {
    return asked->traits & (SETTABLE | GETTABLE) ? "GET, HEAD, POST"
           : asked->traits & POSTED              ? "POST"
                                                 : "GET, HEAD";
}

static bool has_right_method(const http_request *self) {
    unsigned traits = self->route->traits;
    bool takes_get = !(traits & POSTED) || (traits & GETTABLE);
    return is_method(self, "POST")
               ? (traits & (POSTED | SETTABLE)) != 0
               : takes_get && (is_method(self, "GET") || is_method(self, "HEAD"));
}

/* The checks that need only the headers. */
static reins_status screen(http_request *self, reins_error *error) {
    const server *at = self->server;
    const route *asked = self->route;
    unsigned traits = asked ? asked->traits : 0;
    if (!(traits & STATIC) && !gate_accepts_origin(&at->gate, self->call)) {
        return http_request_refuse(self, REFUSED_ORIGIN, error,
                                   "pages from %.200s are let in only by --cors-origin",
                                   http_header(self->call, "Origin"));
    }
    if (!(traits & (STATIC | ANY_HOST)) && !gate_accepts_host(&at->gate, self->call)) {
        return http_request_refuse(self, REFUSED_ORIGIN, error,
                                   "requests for the host %.200s are let in only by --allowed-host",
                                   http_header(self->call, "Host"));
    }
    if (is_method(self, "OPTIONS")) {
        http_send(self->call, 204, NULL, slice_of(""));
        return REINS_OK;
    }
    if (!(traits & PUBLIC) && !gate_accepts_key(&at->gate, self->call)) {
        return http_request_refuse(self, REFUSED_KEY, error,
                                   "Invalid API Key: send it as \"Authorization: Bearer KEY\"");
    }
    if (!asked) {
        return http_request_refuse(self, REFUSED_PATH, error, "there is no route %.200s",
                                   self->call->path);
    }
    if (asked->lacking) {
        return http_request_refuse(self, REFUSED_UNSUPPORTED, error, "Reins doesn't support %s",
                                   asked->lacking);
    }
    if (!has_right_method(self)) {
        return http_request_refuse(self, REFUSED_METHOD, error, "%s takes %s", asked->path,
                                   methods_of(asked));
    }
    return at->stage == STAGE_LOADING && !(traits & STATIC)
               ? http_request_refuse(self, REFUSED_UNAVAILABLE, error, "Loading model")
               : REINS_OK;
}

static void conclude(http_request *self, reins_status status, const reins_error *error) {
    if (status != REINS_OK) {
        http_request_send_error(self, error);
    }
    if (self->refusal == REFUSED_METHOD) {
        http_add_header(self->call, "Allow", methods_of(self->route));
    }
    gate_add_headers(&self->server->gate, self->call);
}

static void begin(void *user, http_call *call) {
    http_request *self = call->state = malloc(sizeof *self);
    if (!self) {
        http_send(call, 503, "text/plain", slice_of("out of memory"));
        return;
    }
    const route *asked = find_route(user, call->path);
    *self = (http_request){.server = user,
                           .call = call,
                           .route = asked,
                           .format = asked && asked->format ? asked->format : &api_openai_chat,
                           .began = clock_ms()};
    reins_error error = {0};
    conclude(self, screen(self, &error), &error);
}

static void overflow(http_call *call, http_overflow why) {
    http_request *self = call->state;
    if (!self) {
        return;
    }
    reins_error error;
    conclude(self,
             why == OVERFLOW_BODY
                 ? http_request_refuse(self, REFUSED_SIZE, &error, "the body is larger than %d MiB",
                                       BODY_BYTES_MAX >> 20)
                 : http_request_refuse(self, REFUSED_UNAVAILABLE, &error,
                                       "too many %s are open; try again",
                                       why == OVERFLOW_ALL_BODIES ? "large requests" : "requests"),
             &error);
}

static void answer(http_call *call) {
    http_request *self = call->state;
    self->next_look = clock_ms() + (double)QUICK_MS;
    reins_error error = {0};
    slice text = {call->body.at ? call->body.at : "", call->body.count};
    text = text.size == 0 && (self->route->traits & BODY_OPTIONAL) ? slice_of("{}") : text;
    reins_status status =
        self->route->traits & POSTED ? http_request_parse(self, text, &error) : REINS_OK;
    status = status == REINS_OK ? self->route->answer(self, &error) : status;
    http_request_drop_body(self);
    if (!self->is_given_up) {
        conclude(self, status, &error);
    } else if (!http_is_gone(call)) {
        conclude(self, http_request_refuse(self, REFUSED_UNAVAILABLE, &error, SHUTTING_DOWN),
                 &error);
    }
}

static void end(http_call *call, bool was_delivered) {
    enum { CLIENT_LEFT = 499 }; /* as nginx logs it */
    http_request *self = call->state;
    if (!self) {
        return;
    }
    if (self->release) {
        self->release(self->held);
    }
    int status =
        call->status != 0 && (was_delivered || call->status != 200) ? call->status : CLIENT_LEFT;
    self->server->answered[status]++;
    char line[512];
    (void)snprintf(line, sizeof line, "%s %.16s %.100s %d, %.0f ms%s%s", call->client, call->method,
                   call->path, status, clock_ms() - self->began, self->log_note[0] ? ", " : "",
                   self->log_note);
    self->server->log(line);
    json_decref(self->details);
    if (clock_ms() - self->began > (double)QUICK_MS) {
        heap_trim();
    }
    free(self);
}

http_handler routes_handler(server *at) {
    return (http_handler){begin, overflow, answer, end, at};
}
