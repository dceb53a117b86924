/* All that sets one generating route apart from another: how it reads a request, words the output
 * and its errors, and frames a stream. An API is one file that fills this table for each of its
 * routes, and their rows in routes.c. */
#ifndef REINS_SERVER_API_FORMAT_H
#define REINS_SERVER_API_FORMAT_H

#include "plan/plan.h"

typedef struct completion completion;
typedef struct choice_output choice_output;

typedef struct {
    int status;       /* of HTTP */
    const char *type; /* its kind, as the log and llama-server name it */
    slice message;
    json_t *details; /* an object of more members, or NULL */
} api_error;

/* A stream's bytes. */
typedef struct {
    const char *content_type;

    /* Appends one event, and releases it. Returns false for NULL, or if memory runs out. */
    bool (*append)(buffer *out, json_t *event);

    const char *keep_alive; /* sent while there is no event; NULL sends the format's blank one */
    const char *end;        /* may be NULL */
} stream_framing;

/* A function that returns JSON gives a new value, or NULL if memory runs out. */
typedef struct {
    const char *id_prefix; /* of a reply's id */

    /* The size of the completion's `state`, which starts zeroed. `free_state` may be NULL. */
    size_t state_size;
    void (*free_state)(void *state);

    /* It makes a whole reply as it makes a stream, so `piece` and `end` are called for both, and
     * only a stream's events are sent. Its numbers keep all their digits. */
    bool sums_pieces;
    bool has_one_choice; /* so `n` must be 1 */

    /* Calls completion_read_options, reads the route's own fields, and sets the prompt of
     * `request`. For a chat, that is the completion's `chat`, which it fills. */
    reins_status (*read)(completion *self, plan_request *request, reins_error *error);

    /* The reply without a stream. */
    json_t *(*whole)(completion *self);

    /* The body of an error's response, or a stream's last event. */
    json_t *(*error)(const api_error *error);

    /* A stream's events, sent with completion_emit. In a chat, `piece` takes all the events that
     * wait in the choice's reader. `open` and `close` may be NULL. */
    void (*open)(completion *self, choice_output *from);
    void (*piece)(completion *self, choice_output *from);
    void (*end)(completion *self, choice_output *from);
    void (*close)(completion *self);

    /* Ends a stream that has failed, and releases what `error` gave. NULL sends that as an event.
     */
    void (*fail)(completion *self, json_t *error);

    /* An event without text, which is to carry a trace or progress. */
    json_t *(*blank)(const completion *self, const choice_output *from);

    const stream_framing *framing;
} api_format;

/* api_openai.c. llama.cpp has the same errors and events, and the server's own routes the errors.
 */
extern const api_format api_openai_chat, api_openai_text;
json_t *openai_error_json(const api_error *error);
bool openai_append_event(buffer *out, json_t *event);

/* A server-sent event that is named by its `type`, with exact numbers. */
bool openai_append_named_event(buffer *out, json_t *event);

/* Each in the file of its name. */
extern const api_format api_llama_completion, api_llama_infill;
extern const api_format api_responses, api_anthropic;
extern const api_format api_kobold_whole, api_kobold_stream;
extern const api_format api_ollama_chat, api_ollama_generate;

#endif
