/* One request as a route sees it, and the ways to answer. */
#ifndef REINS_SERVER_HTTP_REQUEST_H
#define REINS_SERVER_HTTP_REQUEST_H

#include "request/body.h"
#include "request/json_values.h"
#include "server/api_format.h"
#include "server/state.h"

#define JSON_TYPE "application/json; charset=utf-8"

typedef enum {
    REFUSED_INVALID,
    REFUSED_CONTEXT,
    REFUSED_KEY,
    REFUSED_ORIGIN,
    REFUSED_PATH,
    REFUSED_METHOD,
    REFUSED_UNREAD,
    REFUSED_SIZE,
    REFUSED_FAILED,
    REFUSED_UNSUPPORTED,
    REFUSED_UNAVAILABLE,
} refusal;

typedef struct http_request {
    server *server;
    http_call *call;
    const struct route *route; /* NULL if there is none */
    const api_format *format;  /* of its route, which words its errors */
    request_body body;         /* of a POST */
    size_t body_weight;        /* taken from the server's parse_budget */
    double began;

    /* When long work next looks whether it is still wanted; 0 for never. */
    double next_look;
    bool is_given_up;

    /* A route that fails may set the error's kind, and an object of more members for it. */
    refusal refusal;
    json_t *details;

    json_t *ignored_fields; /* if a route sets it to an array, it gets those that nothing reads */

    char log_note[240]; /* ends its line in the log, so it holds none of the request's text */

    /* Frees what outlasts the route's function, once the response has ended. */
    void (*release)(void *held);
    void *held;
} http_request;

/* A route. If it fails, the client gets the error. */
typedef reins_status (*route_function)(http_request *self, reins_error *error);

/* Cancels long work once the client has left, or the server drains. */
cancel_check http_request_cancel(http_request *self);

/* Parses the text into `body`, after a wait if it is large and other large ones are being read. */
reins_status http_request_parse(http_request *self, slice text, reins_error *error);

/* Frees the body, both parsed and as it came. */
void http_request_drop_body(http_request *self);

/* As plan_make and prompts_tokenize, with the server's model and this request's cancel check. */
reins_status http_request_plan(http_request *self, plan *made, plan_request *request,
                               reins_error *error);
reins_status http_request_tokenize(http_request *self, const char *name, const json_t *value,
                                   unsigned how, token_list *tokens, reins_error *error);

/* Sends the value, and releases it. NULL stands for memory having run out. */
reins_status http_request_send(http_request *self, json_t *value, reins_error *error);

/* Sends JSON text, and takes the buffer. */
reins_status http_request_send_text(http_request *self, buffer *json, reins_error *error);

/* For a route to return: fails with this kind and message. */
#define http_request_refuse(self, kind, error, ...)                                                \
    ((self)->refusal = (kind), error_failed(error, __VA_ARGS__))

/* The route's error in its API's words, and the response that carries that. */
json_t *http_request_error(http_request *self, const reins_error *error);
void http_request_send_error(http_request *self, const reins_error *error);

/* A new copy of the server's options, with the request's fields over them. `own` lists the route's
 * other fields, each between spaces. After a failure `*options` is NULL. */
reins_status http_request_options(http_request *self, const char *own, reins_options **options,
                                  reins_error *error);

/* Logs the line, unless an earlier request has. */
void http_request_log_once(const http_request *self, const char *line);

/* A field_sink, whose `user` is the request, for the type of a tool that is left out. */
void http_request_note_tool(void *self, const char *type);

/* Fills a zeroed `scales` with the request's `lora`, or else with the server's scales as they are
 * now. It is to be freed either way. */
reins_status http_request_scales(http_request *self, adapter_scales *scales, reins_error *error);

#endif
