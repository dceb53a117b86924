#include "engine/shared_context.h"

#include "engine/prompt_cache.h"

enum { NO_SEQUENCE = -1 };

bool shared_context_admits(const engine *self, size_t length, int64_t tick) {
    size_t size = (size_t)self->model->context_size;
    if (!self->model->shares_context || length >= size) {
        return true;
    }
    FOR_EACH_SLOT(slot, self) {
        length += slot_is_running(slot) && slot->job->began < tick ? (size_t)slot_length(slot) : 0;
    }
    return length < size;
}

/* The draft model has a context of the same size, so one account serves both. */
static int32_t held_by(const engine_slot *slot) {
    return MAX(slot->kv.decoded, slot->draft.kv.decoded);
}

int32_t shared_context_need(const engine_slot *running, int32_t drafted) {
    return MAX(slot_length(running) + drafted, held_by(running));
}

/* Returns the room gained. */
static int32_t cut(engine_slot *slot, int32_t length) {
    int32_t before = held_by(slot);
    slot_give_back(slot, MAX(0, length));
    return before - held_by(slot);
}

static engine_slot *least_recently_used(const engine *self, int32_t spared) {
    engine_slot *found = NULL;
    FOR_EACH_SLOT(slot, self) {
        if (slot->kv.id != spared && !slot_is_running(slot) && held_by(slot) > 0 &&
            (!found || slot->last_used < found->last_used)) {
            found = slot;
        }
    }
    return found;
}

/* Empties idle slots, but for the sequence `spared`, while `spare` is negative. Returns what it has
 * become. */
static int64_t evict(engine *self, int32_t spared, int64_t spare) {
    for (engine_slot *idle; spare < 0 && (idle = least_recently_used(self, spared));) {
        spare += held_by(idle);
        prompt_cache_spill(self, idle, 0);
        slot_give_back(idle, 0);
    }
    return spare;
}

bool shared_context_make_room(engine *self, const engine_slot *slot, int32_t cells) {
    if (!self->model->shares_context) {
        return true;
    }
    int64_t spare = self->model->context_size - cells;
    int64_t idle = 0;
    FOR_EACH_SLOT(other, self) {
        spare -= other == slot ? 0 : held_by(other);
        idle += other == slot || slot_is_running(other) ? 0 : held_by(other);
    }
    return spare + idle >= 0 && evict(self, slot->kv.id, spare) >= 0;
}

void shared_context_clear_for(engine *self, const engine_slot *slot) {
    bool helps = self->model->shares_context && !self->model->is_reproducible;
    FOR_EACH_SLOT(other, self) {
        helps &= other == slot || !other->job;
    }
    if (helps && self->ram.limit > 0) {
        evict(self, slot->kv.id, INT32_MIN);
    }
}

int32_t shared_context_fit(engine *self, job *const *running, int32_t count) {
    if (!self->model->shares_context) {
        return INT32_MAX;
    }
    int64_t wanted = 0;
    for (int32_t i = 0; i < count; i++) {
        wanted += slot_length(running[i]->slot);
        running[i]->is_paused = wanted > self->model->context_size;
    }
    int64_t spare = self->model->context_size;
    FOR_EACH_SLOT(slot, self) {
        bool grows = slot_is_running(slot) && !slot->job->is_paused;
        spare -= grows ? shared_context_need(slot, 0) : held_by(slot);
    }
    spare = evict(self, NO_SEQUENCE, spare);
    for (int32_t i = count - 1; i >= 0 && spare < 0; i--) {
        engine_slot *slot = running[i]->slot;
        if (running[i]->is_paused) {
            spare += cut(slot, (int32_t)(held_by(slot) + spare));
        } else { /* only guesses are left to take */
            spare += shared_context_need(slot, 0) - slot_length(slot);
            slot_give_back(slot, slot_length(slot));
        }
    }
    return (int32_t)spare;
}
