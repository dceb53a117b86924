#include "server/scheduler.h"

#include "core/clock.h"
#include "core/error.h"
#include "server/order_queue.h"

#include <string.h>

/* What one of the engine's slots is doing. */
typedef struct {
    task *working; /* NULL while it is free */
    job *running;
    slot_state state;
} assignment;

struct scheduler {
    engine engine; /* the thread's alone */
    pthread_t thread;
    _Atomic int64_t step_began; /* in ms; 0 while the thread waits for work */

    pthread_mutex_t lock; /* over the rest, and the orders' own fields */
    pthread_cond_t has_work, errand_done;
    order_queue waiting;
    slot_errand *errands; /* in order of arrival */
    assignment *slots;
    int32_t places;
    int64_t started;
    size_t unread_bytes; /* the orders' charges */
    scheduler_figures figures;
    bool is_halted, is_closing;
};

static int32_t slot_count(const scheduler *self) {
    return self->engine.model->sequence_count;
}

static fed_item item_of(const task *from, fed_kind kind, int32_t value) {
    return (fed_item){.kind = kind, .task = (int32_t)(from - from->of->tasks.at), .value = value};
}

/* ---- The engine's sinks ---- */

/* Room for the tasks' ends is kept at all times, so that saying so can't fail. */
static bool keep_room(order *to) {
    return array_room(&to->unread.items, to->tasks.count + 1);
}

/* Whether the order's reader is near enough to be given more. */
static bool may_feed(order *to) {
    size_t bytes = feed_bytes(&to->unread);
    size_t charge = bytes > UNREAD_GRANTED_BYTES ? bytes : 0;
    to->at->unread_bytes += charge - to->unread_charge;
    to->unread_charge = charge;
    return !to->has_overflowed && bytes <= UNREAD_BYTES_MAX &&
           (charge == 0 || to->at->unread_bytes <= UNREAD_SHARED_BYTES_MAX) && keep_room(to);
}

static void add_text(task *from, fed_kind kind, int32_t value, slice text) {
    order *to = from->of;
    pthread_mutex_lock(&to->at->lock);
    to->has_overflowed =
        !may_feed(to) || !feed_add_text(&to->unread, item_of(from, kind, value), text);
    pthread_mutex_unlock(&to->at->lock);
}

static void take_text(void *user, slice text, reins_part part) {
    add_text(user, FED_TEXT, (int32_t)part, text);
}

static void take_event(void *user, const char *json, size_t size) {
    add_text(user, FED_EVENT, 0, (slice){json, size});
}

static void take_token(void *user, const reins_generation *generation, int32_t position) {
    const task *from = user;
    order *to = from->of;
    int32_t count;
    const reins_choice *choices = reins_generation_choices(generation, position, &count);
    fed_item item =
        item_of(from, FED_TOKEN, reins_generation_tokens(generation, &(int32_t){0})[position]);
    pthread_mutex_lock(&to->at->lock);
    to->has_overflowed =
        !may_feed(to) || !feed_add_choices(&to->unread, item, choices, (size_t)count);
    pthread_mutex_unlock(&to->at->lock);
}

/* ---- The engine's thread. These have the lock, and say where they let go of it. ---- */

static void end_task(scheduler *self, task *done) {
    order *of = done->of;
    done->outcome.overflowed = of->has_overflowed;
    if (of->is_cut_short && done->outcome.finish == REINS_FINISH_CANCELLED &&
        done->outcome.error.status == REINS_OK && !of->has_overflowed) {
        done->outcome.finish = REINS_FINISH_LENGTH;
    }
    done->latest = done->outcome.usage;
    of->unread.items.at[of->unread.items.count++] = item_of(done, FED_END, 0);
    self->places += --of->unfinished == 0;
    usage_add(&self->figures.usage, &done->outcome);
    pthread_cond_signal(&of->changed);
}

static bool is_unwanted(const scheduler *self, const order *of) {
    return self->is_halted || of->is_withdrawn || of->has_overflowed || of->is_cut_short;
}

static void drop_waiting_tasks(scheduler *self, order *of) {
    while (of->dequeued < of->tasks.count) {
        task *dropped = order_queue_take(&self->waiting, of, &(job_request){0});
        dropped->outcome.finish = REINS_FINISH_CANCELLED;
        end_task(self, dropped);
    }
}

static void drop_unwanted(scheduler *self) {
    for (order *each = self->waiting.first, *next; each; each = next) {
        next = each->next;
        if (is_unwanted(self, each)) {
            drop_waiting_tasks(self, each);
        }
    }
}

/* Lets go of the lock for a while. */
static void start(scheduler *self, order *chosen) {
    job_request request;
    task *fresh = order_queue_take(&self->waiting, chosen, &request);
    request.on_text = take_text;
    request.on_token = take_token;
    request.on_trace = chosen->traces ? take_event : NULL;
    request.user = fresh;
    reins_options options = *request.options; /* a shallow copy, for the seed */
    options.number[OPT_seed] = fresh->seed;
    request.options = &options;
    job *running = NULL;
    pthread_mutex_unlock(&self->lock);
    reins_status status = engine_start(&self->engine, &request, &running, &fresh->outcome.error);
    pthread_mutex_lock(&self->lock);
    if (status != REINS_OK) {
        fresh->outcome.finish = REINS_FINISH_CANCELLED;
        end_task(self, fresh);
        return;
    }
    assignment *taken = &self->slots[running->slot->kv.id];
    *taken =
        (assignment){fresh, running,
                     .state = {.is_busy = true,
                               .task_number = ++self->started,
                               .prompt_length = running->prompt_length,
                               .drafts = draft_list_first(&running->drafts)->type != DRAFT_NONE,
                               .samplers = order_of_options(&options)}};
    memcpy(taken->state.numbers, options.number, sizeof taken->state.numbers);
    fresh->reported = -1;
    self->figures.running++;
}

/* A start reads the whole prompt, so many in a row would hold up the tasks that run. */
static void start_tasks(scheduler *self) {
    enum { STARTING_MS = 50 };
    double until = clock_ms() + (double)STARTING_MS;
    for (order *chosen; (self->figures.running == 0 || clock_ms() < until) &&
                        (chosen = order_queue_choose(&self->waiting, &self->engine));) {
        start(self, chosen);
    }
}

static void report_progress(const assignment *busy) {
    task *from = busy->working;
    int32_t decoded = MIN(busy->running->slot->kv.decoded, busy->running->prompt_length);
    if (from->of->reports_progress && decoded > from->reported && keep_room(from->of)) {
        fed_item item = item_of(from, FED_PROGRESS, from->reported = decoded);
        item.size = (size_t)busy->running->stats.cached;
        from->of->unread.items.at[from->of->unread.items.count++] = item;
    }
}

/* Lets go of the lock for a while. */
static void vacate(scheduler *self, assignment *busy) {
    task *done = busy->working;
    pthread_mutex_unlock(&self->lock);
    engine_cancel(busy->running);
    done->outcome = outcome_of(busy->running, done->of->request.options);
    engine_retire(busy->running);
    pthread_mutex_lock(&self->lock);
    busy->working = NULL;
    busy->state.is_busy = false;
    self->figures.running--;
    end_task(self, done);
}

static void tend_slots(scheduler *self) {
    for (assignment *each = self->slots; each < self->slots + slot_count(self); each++) {
        if (!each->working) {
            continue;
        }
        int32_t length = (int32_t)each->running->slot->kv.content.cells.count;
        const job *running = each->running;
        int32_t read = running->in_prompt ? running->slot->kv.decoded : running->prompt_length;
        each->state.prompt_cached = running->stats.cached;
        each->state.prompt_decoded = MAX(read - running->stats.cached, 0);
        each->state.generated = job_generated(running);
        self->figures.longest = MAX(self->figures.longest, length);
        report_progress(each);
        if (each->working->of->reports_timings) {
            each->working->latest = usage_of(running);
        }
        if (each->running->finish != REINS_RUNNING || is_unwanted(self, each->working->of)) {
            vacate(self, each);
        } else if (each->working->of->unread.items.count > 0) {
            pthread_cond_signal(&each->working->of->changed);
        }
    }
}

/* Lets go of the lock for a while. */
static void run_errands(scheduler *self) {
    for (slot_errand **link = &self->errands; *link;) {
        slot_errand *errand = *link;
        if (self->slots[errand->slot].working) {
            link = &errand->next;
            continue;
        }
        *link = errand->next;
        errand->is_begun = true;
        pthread_mutex_unlock(&self->lock);
        errand->run(&self->engine, &self->engine.slots[errand->slot], errand->user);
        pthread_mutex_lock(&self->lock);
        errand->is_done = true;
        pthread_cond_broadcast(&self->errand_done);
        link = &self->errands;
    }
}

static void *drive(void *user) {
    scheduler *self = user;
    pthread_mutex_lock(&self->lock);
    while (!self->is_closing) {
        self->step_began = (int64_t)clock_ms();
        tend_slots(self);
        run_errands(self);
        drop_unwanted(self);
        start_tasks(self);
        self->figures.ram_cache_bytes = (int64_t)self->engine.ram.bytes;
        if (self->figures.running > 0) {
            pthread_mutex_unlock(&self->lock);
            engine_step(&self->engine);
            pthread_mutex_lock(&self->lock);
            self->figures.busy_slots +=
                (self->engine.passes - self->figures.passes) * self->figures.running;
            self->figures.passes = self->engine.passes;
        } else if (!self->is_closing && !self->errands) {
            self->step_began = 0;
            pthread_cond_wait(&self->has_work, &self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* ---- Other threads ---- */

static void destroy(scheduler *self) {
    engine_free(&self->engine);
    pthread_cond_destroy(&self->has_work);
    pthread_cond_destroy(&self->errand_done);
    pthread_mutex_destroy(&self->lock);
    free(self->slots);
    free(self);
}

static reins_status launch(scheduler *self, backend *model, backend *draft, size_t ram_cache_bytes,
                           reins_error *error) {
    enum { STACK_BYTES = 8 << 20 }; /* as libllama has on a main thread */
    TRY(engine_init(&self->engine, model, draft, error));
    self->engine.ram.limit = ram_cache_bytes;
    pthread_attr_t attributes;
    if (!self->slots || pthread_attr_init(&attributes) != 0) {
        return error_memory(error);
    }
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int fault = pthread_create(&self->thread, &attributes, drive, self);
    pthread_attr_destroy(&attributes);
    return fault == 0 ? REINS_OK : error_failed(error, "can't start a thread: %s", strerror(fault));
}

reins_status scheduler_start(backend *model, backend *draft, const reins_options *options,
                             scheduler **started, reins_error *error) {
    scheduler *self = malloc(sizeof *self);
    if (!self) {
        return error_memory(error);
    }
    *self = (scheduler){.lock = PTHREAD_MUTEX_INITIALIZER,
                        .has_work = PTHREAD_COND_INITIALIZER,
                        .errand_done = PTHREAD_COND_INITIALIZER,
                        .slots = calloc((size_t)model->sequence_count, sizeof *self->slots),
                        .places = model->sequence_count + options_int(options, OPT_max_waiting)};
    reins_status status = launch(self, model, draft, ram_cache_limit(options, model), error);
    if (status != REINS_OK) {
        destroy(self);
        return status;
    }
    *started = self;
    return REINS_OK;
}

static void raise_flag(scheduler *self, bool *flag) {
    pthread_mutex_lock(&self->lock);
    *flag = true;
    pthread_cond_signal(&self->has_work);
    pthread_mutex_unlock(&self->lock);
}

void scheduler_halt(scheduler *self) {
    raise_flag(self, &self->is_halted);
}

void scheduler_free(scheduler *self) {
    if (self) {
        raise_flag(self, &self->is_closing);
        pthread_join(self->thread, NULL);
        destroy(self);
    }
}

bool scheduler_admit(scheduler *self) {
    pthread_mutex_lock(&self->lock);
    bool has_place = self->places > 0;
    self->places -= has_place;
    pthread_mutex_unlock(&self->lock);
    return has_place;
}

void scheduler_leave(scheduler *self) {
    pthread_mutex_lock(&self->lock);
    self->places++;
    pthread_mutex_unlock(&self->lock);
}

bool scheduler_submit(scheduler *self, order *given) {
    if (!keep_room(given)) {
        return false;
    }
    given->at = self;
    given->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    given->unfinished = given->tasks.count;
    pthread_mutex_lock(&self->lock);
    for (task *each = given->tasks.at; each < given->tasks.at + given->tasks.count; each++) {
        each->of = given;
    }
    order_queue_add(&self->waiting, given);
    pthread_cond_signal(&self->has_work);
    pthread_mutex_unlock(&self->lock);
    return true;
}

bool scheduler_collect(order *from, feed *out, int ms) {
    feed_empty(out);
    if (!array_room(&out->items, from->tasks.count + 1)) {
        return false;
    }
    struct timespec until = clock_deadline(ms);
    pthread_mutex_lock(&from->at->lock);
    while (from->unread.items.count == 0 &&
           pthread_cond_timedwait(&from->changed, &from->at->lock, &until) == 0) {
    }
    feed taken = from->unread;
    from->unread = *out;
    from->at->unread_bytes -= from->taken_charge;
    from->taken_charge = from->unread_charge;
    from->unread_charge = 0;
    for (size_t i = 0; from->reports_timings && i < from->tasks.count; i++) {
        from->tasks.at[i].so_far = from->tasks.at[i].latest;
    }
    pthread_mutex_unlock(&from->at->lock);
    *out = taken;
    return true;
}

void scheduler_withdraw(order *given) {
    scheduler *self = given->at;
    if (self) {
        pthread_mutex_lock(&self->lock);
        given->is_withdrawn = true;
        drop_waiting_tasks(self, given);
        while (given->unfinished > 0) {
            pthread_cond_wait(&given->changed, &self->lock);
        }
        self->unread_bytes -= given->unread_charge + given->taken_charge;
        pthread_mutex_unlock(&self->lock);
        pthread_cond_destroy(&given->changed);
    }
    feed_free(&given->unread);
}

/* The link that points to the errand, or with NULL the last one. */
static slot_errand **link_to(scheduler *self, const slot_errand *errand) {
    slot_errand **link = &self->errands;
    while (*link != errand) {
        link = &(*link)->next;
    }
    return link;
}

bool scheduler_run_errand(scheduler *self, slot_errand *errand) {
    enum { PAUSE_MS = 100 };
    pthread_mutex_lock(&self->lock);
    *link_to(self, NULL) = errand;
    pthread_cond_signal(&self->has_work);
    while (!errand->is_done &&
           (errand->is_begun || (!self->is_halted && errand->is_wanted(errand->user)))) {
        struct timespec until = clock_deadline(PAUSE_MS);
        pthread_cond_timedwait(&self->errand_done, &self->lock, &until);
    }
    if (!errand->is_done) {
        *link_to(self, errand) = errand->next;
    }
    pthread_mutex_unlock(&self->lock);
    return errand->is_done;
}

double scheduler_step_ms(const scheduler *self) {
    int64_t began = self->step_began;
    return began > 0 ? clock_ms() - (double)began : 0;
}

scheduler_figures scheduler_count(scheduler *self) {
    pthread_mutex_lock(&self->lock);
    scheduler_figures figures = self->figures;
    figures.waiting = self->waiting.tasks;
    pthread_mutex_unlock(&self->lock);
    return figures;
}

slot_state scheduler_slot(scheduler *self, int32_t index) {
    pthread_mutex_lock(&self->lock);
    slot_state state = self->slots[index].state;
    pthread_mutex_unlock(&self->lock);
    return state;
}
