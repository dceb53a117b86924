#include "server/server.h"

#include "core/error.h"
#include "core/slice.h"
#include "engine/context_shift.h"
#include "server/heap.h"
#include "server/presets.h"
#include "server/routes.h"

#include <stdio.h>
#include <time.h>

static reins_status read_prefix(server *self, const reins_options *options, reins_error *error) {
    slice prefix = slice_trim(options_slice(options, OPT_api_prefix));
    prefix.size -= slice_ends_with(prefix, "/");
    if (prefix.size > 0 && prefix.bytes[0] != '/') {
        return error_input(error, "--api-prefix must start with a slash");
    }
    return buffer_append(&self->prefix, prefix.bytes, prefix.size) ? REINS_OK : error_memory(error);
}

static reins_status start_listening(server *self, const reins_options *options,
                                    reins_error *error) {
    enum { SPARE_CONNECTIONS = 1000 };
    if (!self->named_fields) {
        return error_memory(error);
    }
    TRY(gate_read(&self->gate, options, error));
    TRY(read_prefix(self, options, error));
    const char *host = options_text(options, OPT_host);
    http_settings settings = {
        .host = host ? host : "127.0.0.1",
        .port = options_int(options, OPT_port),
        .timeout_seconds = options_int(options, OPT_timeout),
        .connections_max = options_int(options, OPT_max_waiting) + SPARE_CONNECTIONS,
    };
    TRY(http_listen(settings, routes_handler(self), &self->listener, error));
    if (http_connections_max(self->listener) < settings.connections_max) {
        char line[160];
        (void)snprintf(line, sizeof line,
                       "the limit on open files (ulimit -n) leaves room for %d connections; idle "
                       "ones are closed to make room for more",
                       http_connections_max(self->listener));
        self->log(line);
    }
    if (!http_is_local(self->listener) && string_list_count(&self->gate.keys) == 0) {
        self->log("warning: other machines can reach this server, and it has no --api-key");
    }
    return REINS_OK;
}

reins_status server_listen(const reins_options *options, log_sink log, server **opened,
                           reins_error *error) {
    server *self = calloc(1, sizeof *self);
    if (!self) {
        return error_memory(error);
    }
    self->log = log;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->parsing = PARSE_BUDGET_EMPTY;
    self->named_fields = json_object();
    reins_status status = start_listening(self, options, error);
    if (status != REINS_OK) {
        server_close(self);
        return status;
    }
    *opened = self;
    return REINS_OK;
}

static reins_status read_names(server *self, reins_error *error) {
    self->names = json_array();
    slice rest = options_slice(self->setup.defaults, OPT_alias);
    for (slice name; slice_split(&rest, ",", &name);) {
        if (slice_trim(name).size > 0) {
            json_array_append_new(self->names, json_of_bytes(slice_trim(name)));
        }
    }
    if (json_array_size(self->names) == 0) {
        const char *path = self->setup.model_path;
        const char *slash = strrchr(path, '/');
        json_array_append_new(self->names, json_of_bytes(slice_of(slash ? slash + 1 : path)));
    }
    return json_array_size(self->names) > 0 ? REINS_OK : error_memory(error);
}

/* A mistake in the defaults then ends the start, and the first request finds them compiled. */
static reins_status plan_defaults(server *self, reins_error *error) {
    plan_request request = {.options = options_copy(self->setup.defaults)};
    if (!request.options) {
        return error_memory(error);
    }
    plan made;
    reins_status status = plan_make(&made, &self->planner, &request, error);
    plan_free(&made);
    reins_options_free(request.options);
    return status;
}

void server_warn_of_shifts(server *self, const reins_options *options) {
    const char *warning = context_shift_warning(self->setup.model, options);
    if (warning && !atomic_exchange(&self->has_warned_of_shifts, true)) {
        self->log(warning);
    }
}

static void note_template(const server *self) {
    const template_profile *profile = self->planner.profile;
    if (profile->is_stand_in) {
        self->log("this model has no chat template, so chats use ChatML; --chat-template gives "
                  "another");
    } else if (!profile->can.tools && !profile->for_tools) {
        self->log(
            "the chat template doesn't show tools to the model, so describe any in a message");
    }
}

reins_status server_start(server *self, server_setup setup, reins_error *error) {
    heap_keep_flat();
    self->setup = setup;
    self->started = time(NULL);
    TRY(planner_init(&self->planner, setup.model, true, error));
    TRY(plan_defaults(self, error));
    TRY(read_names(self, error));
    if (!(self->presets = presets_new(setup.presets))) {
        return error_memory(error);
    }
    if (!adapter_scales_copy(&self->scales, &setup.model->adapters.scales)) {
        return error_memory(error);
    }
    TRY(planner_load_template(&self->planner, setup.defaults, error));
    note_template(self);
    TRY(scheduler_start(setup.model, setup.draft_model, setup.defaults, &self->scheduler, error));
    server_warn_of_shifts(self, setup.defaults);
    self->stage = STAGE_SERVING;
    return REINS_OK;
}

const char *server_url(const server *self) {
    return http_url(self->listener);
}

void server_drain(server *self) {
    self->stage = self->stage == STAGE_SERVING ? STAGE_DRAINING : self->stage;
}

bool server_is_idle(const server *self) {
    return self->open_generations == 0;
}

static void end_generations(server *self) {
    enum { PAUSE_NS = 10000000, PAUSES_TO_READ = 200 };
    server_drain(self);
    scheduler_halt(self->scheduler);
    for (int pauses = 0; !server_is_idle(self) && pauses < PAUSES_TO_READ;) {
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
        pauses += scheduler_count(self->scheduler).running == 0;
    }
}

void server_close(server *self) {
    if (!self) {
        return;
    }
    if (self->scheduler) {
        end_generations(self);
    }
    http_close(self->listener);
    scheduler_free(self->scheduler);
    planner_free(&self->planner);
    json_decref(self->names);
    json_decref(self->presets);
    json_decref(self->named_fields);
    array_free(&self->scales);
    parse_budget_free(&self->parsing);
    pthread_mutex_destroy(&self->lock);
    array_free(&self->prefix);
    gate_free(&self->gate);
    free(self);
}
