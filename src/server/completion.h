/* A request that generates, from its fields to its last event. */
#ifndef REINS_SERVER_COMPLETION_H
#define REINS_SERVER_COMPLETION_H

#include "chat/reply.h"
#include "server/generation_keys.h"
#include "server/http_request.h"

/* Prompts times `n`. */
enum { CHOICES_MAX = 128 };

/* The fields beside the options that every API takes, as for http_request_options. */
#define COMPLETION_FIELDS                                                                          \
    " model stream trace return_progress n n_cmpl id_slot lora genkey timings_per_token "

/* With those of one route. A check that names no route takes all of these. */
#define OPENAI_FIELDS COMPLETION_FIELDS "stream_options logprobs user "
#define CHAT_FIELDS                                                                                \
    OPENAI_FIELDS "top_logprobs messages tools tool_choice response_format reasoning_effort "      \
                  "add_generation_prompt continue_final_message "
#define TEXT_FIELDS OPENAI_FIELDS "top_logprobs prompt echo best_of suffix "
#define LLAMA_FIELDS COMPLETION_FIELDS "prompt return_tokens response_fields t_max_predict_ms "

/* One generation's output. */
struct choice_output {
    int32_t index;
    const task *task;
    int32_t released;         /* tokens */
    size_t characters;        /* before `text` */
    int32_t reasoning_tokens; /* of those released */
    bool in_reasoning, has_new_line;

    /* Since its last piece was sent; without a stream, all of it. */
    buffer text;
    token_list tokens;
    json_t *probabilities; /* a written entry for each token, if they were asked for */
    reply_reader *reader;  /* NULL outside a chat. It has the reply's events and its message */

    size_t labelled; /* bytes of `text` that belong to one of `tokens` */
};

struct completion {
    http_request *http;
    const api_format *format;
    void *state; /* the format's own */

    /* What was asked for. */
    reins_options *options; /* NULL if a field was no value for its option */
    chat_request chat;      /* only until the plan is made */
    bool streams;
    bool echoes;          /* each choice's reply repeats its prompt, and maybe the settings */
    int32_t n_choices;    /* generations for each prompt */
    int32_t top_logprobs; /* tokens to show beside each one drawn; -1 for no probabilities at all */
    infill_request infill;
    unsigned skips;       /* as in a plan_request; for a request that is only counted */
    double time_limit_ms; /* if not 0, it ends this long after its first token, once it has a
                             newline */
    plan plan;

    char id[48];
    json_int_t created;
    order order;
    keyed_generation keyed;
    ARRAY(choice_output) choices;
    size_t unfinished;

    /* The rest is for delivery.c. */
    feed taken;
    size_t next_item; /* of `taken` */
    double first_token_at;
    json_t *trace; /* events that wait to be sent */
    size_t trace_bytes;
    reins_error error; /* why it can't go on, unless the status is REINS_OK */
    buffer *out;       /* where events go */
    bool is_open, is_closed;
};

/* Reads a request and makes its plan: all that can refuse it, short of a busy server. Set `http`,
 * `format` and maybe `skips`, and zero the rest. Free it even after a failure. */
reins_status completion_plan(completion *self, reins_error *error);
void completion_free(completion *self);

/* For a format's `read`: reads the options and COMPLETION_FIELDS. `fields` lists all of the route's
 * fields that are no options, as for http_request_options. */
reins_status completion_read_options(completion *self, const char *fields, reins_error *error);

/* For a format's `read`: takes the prompts from the field `prompt`. */
reins_status completion_read_prompt(completion *self, plan_request *request, reins_error *error);

/* For a format's `read`, after the options: applies a field that is the API's name for one. */
reins_status completion_read_field(completion *self, option_id id, const char *name,
                                   const json_t *value, reins_error *error);

/* Likewise: takes `top_logprobs` from this field, if it is there. */
reins_status completion_read_top_logprobs(completion *self, const char *field, reins_error *error);

/* Likewise: reads the switch `logprobs`, and `top_logprobs` with it. */
reins_status completion_read_logprobs(completion *self, reins_error *error);

/* Likewise: a `length_max` for a chat that may lose its oldest turns. It leaves room for a reply.
 */
size_t completion_chat_length_max(const completion *self);

/* Appends an event to the stream, if there is one, and releases it. */
void completion_emit(completion *self, json_t *event);

/* Fails the request unless `had_memory`. */
void completion_require(completion *self, bool had_memory);

/* Of a choice that has ended: whether the model ended it itself, and has called tools. */
bool choice_has_called(const choice_output *done);

#endif
