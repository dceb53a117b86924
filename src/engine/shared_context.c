#include "engine/shared_context.h"

bool shared_context_admits(const engine *self, size_t length) {
    size_t size = (size_t)self->model->context_size;
    if (!self->model->shares_context || length >= size) {
        return true;
    }
    FOR_EACH_JOB(next, self) {
        length += job_is_running(next) ? next->tokens.count : 0;
    }
    return length < size;
}

/* The draft model has a context of the same size, so one account serves both. */
static int32_t held_by(const job *any) {
    return MAX(any->at.decoded, any->small.at.decoded);
}

int32_t shared_context_need(const job *running, int32_t drafted) {
    return MAX((int32_t)running->tokens.count + drafted, running->small.at.decoded);
}

/* Returns the room gained. */
static int32_t cut(job *any, int32_t length) {
    int32_t before = held_by(any);
    job_give_back(any, MAX(0, length));
    return before - held_by(any);
}

static job *least_recently_used(const engine *self) {
    job *found = NULL;
    FOR_EACH_JOB(next, self) {
        if (!job_is_running(next) && held_by(next) > 0 &&
            (!found || next->last_used < found->last_used)) {
            found = next;
        }
    }
    return found;
}

int32_t shared_context_fit(engine *self, job *const *running, int32_t count) {
    if (!self->model->shares_context) {
        return INT32_MAX;
    }
    int64_t wanted = 0;
    for (int32_t i = 0; i < count; i++) {
        wanted += (int64_t)running[i]->tokens.count;
        running[i]->is_paused = wanted > self->model->context_size;
    }
    int64_t spare = self->model->context_size;
    FOR_EACH_JOB(next, self) {
        bool grows = job_is_running(next) && !next->is_paused;
        spare -= grows ? shared_context_need(next, 0) : held_by(next);
    }
    for (job *idle; spare < 0 && (idle = least_recently_used(self));) {
        spare += cut(idle, 0);
    }
    for (int32_t i = count - 1; i >= 0 && spare < 0; i--) {
        job *next = running[i];
        if (next->is_paused) {
            spare += cut(next, (int32_t)(held_by(next) + spare));
        } else { /* only its draft model's refused guesses are left to take */
            spare += shared_context_need(next, 0) - (int32_t)next->tokens.count;
            track_rewind(&next->small.at, (int32_t)next->tokens.count);
        }
    }
    return (int32_t)spare;
}
