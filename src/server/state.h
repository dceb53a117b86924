/* What the routes share. */
#ifndef REINS_SERVER_STATE_H
#define REINS_SERVER_STATE_H

#include "plan/plan.h"
#include "server/gate.h"
#include "server/parse_budget.h"
#include "server/scheduler.h"
#include "server/server.h"

#include <stdatomic.h>

typedef enum { STAGE_LOADING, STAGE_SERVING, STAGE_DRAINING } server_stage;

enum { STATUS_LIMIT = 600, SLOTS_MAX = 256 /* as the option `parallel` allows */ };

struct server {
    /* Fixed before the first request. */
    log_sink log;
    gate gate;
    buffer prefix; /* of every route, without a slash at its end */
    http_listener *listener;

    /* Fixed before the stage leaves STAGE_LOADING. */
    server_setup setup;
    json_t *names;   /* of the model; the first is the one in replies */
    json_t *presets; /* as presets.h has them */
    json_int_t started;
    planner planner;
    scheduler *scheduler;

    parse_budget parsing;
    _Atomic server_stage stage;
    atomic_int open_generations;
    atomic_bool has_warned_of_shifts, has_warned_of_headers;
    atomic_bool has_slot_action[SLOTS_MAX];
    atomic_llong answered[STATUS_LIMIT]; /* by status */

    pthread_mutex_t lock;           /* guards the rest */
    json_t *named_fields;           /* its keys are the unknown fields that have been logged */
    adapter_scales scales;          /* for requests that give none */
    struct keyed_generation *keyed; /* the newest first */
};

static inline const char *server_model_name(const server *self) {
    return json_string_value(json_array_get(self->names, 0));
}

/* A new string of that name, or with a preset NAME:preset. */
static inline json_t *server_model_id(const server *self, const char *preset) {
    return json_sprintf("%s%s%s", server_model_name(self), preset ? ":" : "", preset ? preset : "");
}

/* Logs, once, that the model won't make the shifts that these options ask for. */
void server_warn_of_shifts(server *self, const reins_options *options);

/* The program and its version, as replies give them. */
#define SERVER_BUILD "reins-" REINS_VERSION

#define SHUTTING_DOWN "the server is shutting down"

#endif
