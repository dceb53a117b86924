/* From a request's fields to an order in the scheduler. delivery.c takes it from there. */
#include "server/completion.h"

#include "chat/fields.h"
#include "core/error.h"
#include "request/fields.h"
#include "server/delivery.h"
#include "server/routes.h"
#include "server/settings.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

/* ---- Reading and planning ---- */

reins_status completion_read_options(completion *self, const char *fields, reins_error *error) {
    const json_t *body = self->http->body.root;
    int32_t slot = -1;
    TRY(http_request_options(self->http, fields, &self->options, error));
    TRY(body_switch(body, "stream", &self->streams, error));
    TRY(body_switch(body, "trace", &self->order.traces, error));
    TRY(body_switch(body, "return_progress", &self->order.reports_progress, error));
    int32_t choices_max = self->format->has_one_choice ? 1 : CHOICES_MAX;
    TRY(body_integer(body, "n", 1, choices_max, &self->n_choices, error));
    TRY(body_integer(body, "n_cmpl", 1, choices_max, &self->n_choices, error));
    TRY(body_integer(body, "id_slot", -1, INT32_MAX, &slot, error));
    self->order.reports_timings =
        self->streams && json_is_true(member_of(body, "timings_per_token"));
    TRY(http_request_scales(self->http, &self->order.request.scales, error));
    self->order.reports_progress &= self->streams;
    /* As in llama-server, a number past the last slot wraps around. */
    self->order.request.pinned =
        slot < 0 ? 0 : slot % self->http->server->setup.model->sequence_count + 1;
    self->top_logprobs =
        options_on(self->options, OPT_n_probs) ? options_int(self->options, OPT_n_probs) : -1;
    return REINS_OK;
}

reins_status completion_read_prompt(completion *self, plan_request *request, reins_error *error) {
    request->prompt = member_of(self->http->body.root, "prompt");
    request->prompts_max = CHOICES_MAX / (size_t)self->n_choices;
    return request->prompt ? REINS_OK : error_input(error, "prompt is missing");
}

reins_status completion_read_field(completion *self, option_id id, const char *name,
                                   const json_t *value, reins_error *error) {
    return field_apply(self->options, id, name, value, self->http->server->setup.model->vocab,
                       error);
}

/* A generation records the drawn token's probability only if `n_probs` is at least 1. */
reins_status completion_read_top_logprobs(completion *self, const char *field, reins_error *error) {
    TRY(body_integer(self->http->body.root, field, 0, (int32_t)option_table[OPT_n_probs].highest,
                     &self->top_logprobs, error));
    self->options->number[OPT_n_probs] = self->top_logprobs < 0 ? 0 : MAX(self->top_logprobs, 1);
    return REINS_OK;
}

reins_status completion_read_logprobs(completion *self, reins_error *error) {
    const json_t *body = self->http->body.root;
    bool is_wanted = false;
    TRY(body_switch(body, "logprobs", &is_wanted, error));
    if (!is_wanted) {
        return json_number_value(member_of(body, "top_logprobs")) > 0
                   ? error_input(error, "top_logprobs needs logprobs to be true")
                   : REINS_OK;
    }
    self->top_logprobs = MAX(self->top_logprobs, 0);
    return completion_read_top_logprobs(self, "top_logprobs", error);
}

size_t completion_chat_length_max(const completion *self) {
    int32_t context = self->http->server->setup.model->context_size;
    int32_t wanted = options_int(self->options, OPT_max_tokens);
    return (size_t)(context - MAX(1, wanted > 0 ? MIN(wanted, context / 8) : context / 8));
}

static reins_status read_and_plan(completion *self, reins_error *error) {
    http_request *http = self->http;
    plan_request request = {.skips = self->skips};
    TRY(self->format->read(self, &request, error));
    request.options = self->options;
    request.fields = http->body.root;
    reins_status status = http_request_plan(http, &self->plan, &request, error);
    size_t length = self->plan.prompts.refused_length;
    if (length > 0) {
        http->refusal = REFUSED_CONTEXT;
        http->details = json_pack("{sI si}", "n_prompt_tokens", (json_int_t)length, "n_ctx",
                                  http->server->setup.model->context_size);
    }
    return status;
}

/* Or a request could have a reply of CHOICES_MAX times its size. */
static reins_status limit_echoes(const completion *self, reins_error *error) {
    enum { ECHOED_BYTES_MAX = 128 << 20 };
    const reins_rules *rules = &self->plan.compiled.rules;
    size_t bytes = 0;
    for (size_t i = 0; i < self->plan.prompts.all.count; i++) {
        const token_list *prompt = &self->plan.prompts.all.at[i].cells;
        for (size_t at = 0; at < prompt->count; at++) {
            bytes +=
                prompt->at[at] == MEDIA_CELL ? 0 : vocab_text(rules->vocab, prompt->at[at]).size;
        }
        bytes += settings_bytes(self->options, rules);
    }
    return bytes * (size_t)self->n_choices <= ECHOED_BYTES_MAX
               ? REINS_OK
               : error_input(error,
                             "each choice repeats its prompt and settings, which together come to "
                             "more than %d MiB; ask for fewer",
                             ECHOED_BYTES_MAX >> 20);
}

reins_status completion_plan(completion *self, reins_error *error) {
    self->n_choices = 1;
    if (!(self->state = calloc(1, MAX(self->format->state_size, 1)))) {
        return error_memory(error);
    }
    reins_status status = read_and_plan(self, error);
    chat_request_free(&self->chat);
    self->chat = (chat_request){0};
    TRY(status);
    return self->echoes && !(self->skips & SKIP_RULES) ? limit_echoes(self, error) : REINS_OK;
}

void completion_free(completion *self) {
    delivery_free(self);
    array_free(&self->order.tasks);
    array_free(&self->order.request.scales);
    plan_free(&self->plan);
    if (self->state && self->format->free_state) {
        self->format->free_state(self->state);
    }
    free(self->state);
    reins_options_free(self->options);
}

reins_status route_count_tokens(http_request *self, reins_error *error) {
    completion asked = {
        .http = self, .format = self->format, .skips = SKIP_CONTEXT | SKIP_RULES | SKIP_GRAMMAR};
    reins_status status = completion_plan(&asked, error);
    if (status == REINS_OK) {
        json_t *count =
            json_pack("{si ss*}", "input_tokens", sequence_length(&asked.plan.prompts.all.at[0]),
                      "object", self->format == &api_anthropic ? NULL : "response.input_tokens");
        status = http_request_send(self, count, error);
    }
    completion_free(&asked);
    return status;
}

/* ---- Generating ---- */

/* A reply without a stream is held whole, and each probability in it takes about 100 bytes. */
static void limit_probabilities(completion *self) {
    enum { HELD_PROBABILITIES_MAX = 500000 };
    if ((!self->streams || self->format->sums_pieces) && self->top_logprobs >= 0) {
        double most = floor((double)HELD_PROBABILITIES_MAX / (double)self->choices.count /
                            (self->top_logprobs + 1));
        double *asked = &self->options->number[OPT_max_tokens];
        bool fits = most >= self->http->server->setup.model->context_size &&
                    !options_on(self->options, OPT_context_shift);
        *asked = fits ? *asked : *asked < 0 ? most : fmin(*asked, most);
    }
}

static bool add_choices(completion *self) {
    size_t count = self->plan.prompts.all.count * (size_t)self->n_choices;
    if (!array_reserve(&self->order.tasks, count) || !array_reserve(&self->choices, count)) {
        return false;
    }
    double seed = self->options->number[OPT_seed];
    for (size_t i = 0; i < count; i++) {
        double own =
            fmod(seed + (double)(i % (size_t)self->n_choices), option_table[OPT_seed].highest + 1);
        task *added = &self->order.tasks.at[self->order.tasks.count++];
        size_t prompt = i / (size_t)self->n_choices;
        *added = (task){.prompt = &self->plan.prompts.all.at[prompt].cells,
                        .media = self->plan.prompts.all.at[prompt].media,
                        .prefill_bytes = self->plan.prefill_bytes.at[prompt],
                        .seed = seed < 0 ? seed : own};
        if (!delivery_add_choice(self, added)) {
            return false;
        }
    }
    self->unfinished = count;
    return true;
}

static reins_status assign_id(completion *self, reins_error *error) {
    uint64_t bits[2];
    if (getentropy(bits, sizeof bits) != 0) {
        return error_failed(error, "the system has no random numbers to give");
    }
    (void)snprintf(self->id, sizeof self->id, "%s%016" PRIx64 "%016" PRIx64,
                   self->format->id_prefix, bits[0], bits[1]);
    self->created = time(NULL);
    return REINS_OK;
}

static reins_status submit(completion *self, reins_error *error) {
    /* First, so that an abort that comes during the planning counts. */
    slice key = string_of(member_of(self->http->body.root, "genkey"));
    if (key.size > 0 && !generation_keys_add(self->http, key, &self->order, &self->keyed)) {
        return error_memory(error);
    }
    TRY(completion_plan(self, error));
    TRY(assign_id(self, error));
    if (!add_choices(self) || !(self->trace = json_array())) {
        return error_memory(error);
    }
    limit_probabilities(self);
    server *owner = self->http->server;
    server_warn_of_shifts(owner, self->options);
    if (self->plan.lacks_headers && !atomic_exchange(&owner->has_warned_of_headers, true)) {
        owner->log(PLAN_LACKS_HEADERS);
    }
    job_request *request = &self->order.request;
    request->rules = &self->plan.compiled.rules;
    request->options = self->options;
    request->owner = gate_key_number(&owner->gate, self->http->call);
    request->grammar = self->plan.compiled.grammar;
    request->reuses = options_on(self->options, OPT_cache_prompt);
    return scheduler_submit(self->http->server->scheduler, &self->order) ? REINS_OK
                                                                         : error_memory(error);
}

static void write_log_note(const completion *self) {
    usage_totals used = {0};
    for (size_t i = 0; i < self->order.tasks.count; i++) {
        usage_add(&used, &self->order.tasks.at[i].outcome);
    }
    http_request *of = self->http;
    char ending[sizeof "exceed_context_size_error"];
    (void)snprintf(ending, sizeof ending, "%.25s",
                   of->log_note[0] ? of->log_note
                                   : reins_finish_name(self->order.tasks.at[0].outcome.finish));
    (void)snprintf(of->log_note, sizeof of->log_note,
                   "prompt %" PRId64 " + %" PRId64 " cached, generated %" PRId64
                   ", rewinds %" PRId64 ", drafts %" PRId64 "/%" PRId64 ", controls %.1f ms, %s%s",
                   used.prompt, used.cached, used.generated, used.rewinds, used.accepted,
                   used.drafted, used.control_ms, ending,
                   self->plan.prompts.was_cut ? ", prompt cut to fit" : "");
}

static void release(void *held) {
    completion *self = held;
    server *at = self->http->server;
    generation_keys_remove(at, &self->keyed);
    scheduler_withdraw(&self->order);
    if (self->order.at) {
        write_log_note(self);
    }
    completion_free(self);
    free(self);
    at->open_generations--;
}

reins_status route_generate(http_request *self, reins_error *error) {
    server *at = self->server;
    completion *made = malloc(sizeof *made);
    if (!made) {
        return error_memory(error);
    }
    *made = (completion){.http = self, .format = self->format};
    self->held = made;
    self->release = release;
    at->open_generations++;
    if (at->stage == STAGE_DRAINING) {
        return http_request_refuse(self, REFUSED_UNAVAILABLE, error, SHUTTING_DOWN);
    }
    if (!scheduler_admit(at->scheduler)) {
        return http_request_refuse(self, REFUSED_UNAVAILABLE, error,
                                   "all slots are busy and %d requests are waiting; try again",
                                   options_int(at->setup.defaults, OPT_max_waiting));
    }
    reins_status status = submit(made, error);
    if (status != REINS_OK) {
        scheduler_leave(at->scheduler);
        return status;
    }
    http_request_drop_body(self);
    return delivery_begin(made, error);
}
