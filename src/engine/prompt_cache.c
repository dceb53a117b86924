#include "engine/prompt_cache.h"

#include "core/options.h"
#include "engine/cache_reuse.h"
#include "engine/shared_context.h"

enum {
    COPY_MIN = 8,    /* A copy must save this many tokens. */
    COPY_RATIO = 32, /* It moves the whole sequence: at most this many tokens for each one saved. */
    SPILL_RATIO = 8, /* A slot that loses less than one token in this many is not saved. */
    PARTING_MIN = 32, /* A place gets a checkpoint if lacking one cost this many tokens. */
};

/* The prompt's last token is always decoded, for its logits. */
static int32_t shared_with(const kv_sequence *held, const input_sequence *prompt) {
    return MIN(sequence_common_length(&held->content, prompt), sequence_length(prompt) - 1);
}

/* From the worst to the best. */
typedef enum {
    UNRELATED,
    SIMILAR,   /* most of its prompt is this one's: an edit, or the same system prompt */
    EMPTY,     /* better than that, since a copy brings what is shared and spoils nothing */
    CONTINUED, /* a retry, or the next turn, for which the oldest may have been dropped */
} fitness;

typedef struct {
    fitness kind;
    int32_t likeness;
    int64_t last_used;
} rating;

static int32_t least_run(const job_request *request) {
    return request->reuses ? options_int(request->options, OPT_cache_reuse) : 0;
}

/* How many of the prompt's tokens a sequence would save its own job. */
static int32_t reusable(const kv_sequence *held, const job_request *request,
                        const input_sequence *prompt) {
    if (!request->reuses || held->decoded == 0) {
        return 0;
    }
    int32_t moved = cache_reuse_count(held, prompt, least_run(request));
    int32_t shared = shared_with(held, prompt);
    return moved > 0 ? shared + moved : kv_sequence_reach(held, shared);
}

static rating rate(const kv_sequence *held, const token_list *key, const job_request *request,
                   const prompt_forms *prompt) {
    if (held->decoded == 0) {
        return (rating){EMPTY, 0, 0};
    }
    if (!adapter_scales_equal(&held->content.scales, &prompt->whole.scales)) {
        return (rating){UNRELATED, 0, 0};
    }
    int32_t common = sequence_common_length(&(input_sequence){.cells = *key},
                                            &(input_sequence){.cells = prompt->key});
    int32_t lost = (int32_t)key->count - common;
    int32_t saved = reusable(held, request, &prompt->whole);
    int32_t moved = saved - shared_with(held, &prompt->whole);
    /* The last token of a raw prompt may have merged with what follows it now. */
    bool is_prefix = common > lost && lost <= 1;
    if (is_prefix || (moved > 0 && moved >= sequence_length(&prompt->whole) - saved)) {
        return (rating){CONTINUED, saved, 0};
    }
    return common > lost ? (rating){SIMILAR, common, 0} : (rating){UNRELATED, 0, 0};
}

/* A retry goes back to the slot that it last had, where its logits were the same. */
static bool is_better(rating a, rating b) {
    return a.kind != b.kind           ? a.kind > b.kind
           : a.likeness != b.likeness ? a.likeness > b.likeness
           : a.kind == CONTINUED      ? a.last_used > b.last_used
                                      : a.last_used < b.last_used;
}

engine_slot *prompt_cache_choose(const engine *self, const job_request *request,
                                 const prompt_forms *prompt) {
    engine_slot *chosen = NULL;
    rating best = {0};
    FOR_EACH_SLOT(slot, self) {
        if (slot_is_free_for(slot, request)) {
            rating rated = rate(&slot->kv, &slot->conversation_key, request, prompt);
            rated.last_used = rated.kind == EMPTY ? 0 : slot->last_used;
            if (!chosen || is_better(rated, best)) {
                chosen = slot;
                best = rated;
            }
        }
    }
    return chosen;
}

/* ---- From other slots ---- */

static bool is_worth_moving(const kv_sequence *from, int32_t gain) {
    return gain >= MAX(COPY_MIN, from->decoded / COPY_RATIO);
}

static bool is_worth_copying(const kv_sequence *to, const kv_sequence *from, int32_t length) {
    return is_worth_moving(from, kv_sequence_copy_reach(from, length) - to->decoded);
}

/* `to` has decoded nothing of its own yet, so its content is the prompt. */
static void copy_if_worth_it(kv_sequence *to, const kv_sequence *from) {
    int32_t length = shared_with(from, &to->content);
    if (to->model && is_worth_copying(to, from, length)) {
        kv_sequence_copy(to, from, length);
        kv_sequence_save_if_marked(to);
    }
}

static void copy_from(job *fresh, const engine_slot *source) {
    copy_if_worth_it(&fresh->slot->kv, &source->kv);
    copy_if_worth_it(&fresh->slot->draft.kv, &source->draft.kv);
    fresh->stats.cached = fresh->slot->kv.decoded;
}

static bool is_reading(const engine_slot *slot) {
    return slot_is_running(slot) && slot->job->in_prompt && !slot->job->leader;
}

/* What the other slots have of a prompt. */
typedef struct {
    const engine_slot *source,
        *leader;        /* the best to copy from, now and once it has read on; or NULL */
    int32_t now, later; /* the tokens that each would give */
    int32_t shared;     /* the most with any, whether or not they can be had */
} offers;

static offers survey(const engine *self, const engine_slot *own) {
    offers best = {0};
    FOR_EACH_SLOT(other, self) {
        int32_t shared = other == own ? 0 : shared_with(&other->kv, &own->kv.content);
        int32_t now = kv_sequence_copy_reach(&other->kv, shared);
        int32_t later = is_reading(other) ? kv_sequence_copy_reach_later(&other->kv, shared) : 0;
        if (now > best.now && is_worth_copying(&own->kv, &other->kv, shared)) {
            best.source = other;
            best.now = now;
        }
        if (later > best.later) {
            best.leader = other;
            best.later = later;
        }
        best.shared = MAX(best.shared, shared);
    }
    return best;
}

static void take_from_others(const engine *self, job *fresh, int32_t own_shared) {
    engine_slot *slot = fresh->slot;
    offers best = survey(self, slot);
    int32_t at_hand = MAX(best.now, slot->kv.decoded);
    /* Waiting is no slower than reading only if that is most of what there is to read. */
    bool waits = best.later - at_hand >= MAX(COPY_MIN, (slot_length(slot) - at_hand) / 2);
    int32_t parting = MAX(best.shared, own_shared);
    parting = parting - (waits ? best.later : at_hand) >= PARTING_MIN ? parting : 0;
    slot->kv.marks = slot->draft.kv.marks =
        checkpoint_positions_of(self->model->vocab, &slot->kv.content.cells, parting);
    if (waits) {
        fresh->leader = best.leader;
        fresh->awaited = best.later;
    } else if (best.source) {
        copy_from(fresh, best.source);
    }
}

/* ---- To and from the RAM cache ---- */

void prompt_cache_spill(engine *self, engine_slot *idle, int32_t kept) {
    FOR_EACH_SLOT(other, self) {
        int32_t common = sequence_common_length(&other->kv.content, &idle->kv.content);
        kept = other == idle ? kept : MAX(kept, MIN(common, other->kv.decoded));
    }
    if (idle->kv.decoded - kept >= MAX(COPY_MIN, idle->kv.decoded / SPILL_RATIO)) {
        ram_cache_save(&self->ram, idle);
    }
}

/* The index of the entry that has most of the prompt, if that is more than the slots have. Else the
 * number of entries. */
static size_t best_entry(const engine *self, const engine_slot *own, const job_request *request,
                         const input_sequence *prompt) {
    size_t best = self->ram.entries.count;
    int32_t at_hand = reusable(&own->kv, request, prompt);
    FOR_EACH_SLOT(other, self) {
        int32_t shared = other == own ? 0 : shared_with(&other->kv, prompt);
        at_hand = MAX(at_hand, kv_sequence_copy_reach(&other->kv, shared));
    }
    int32_t most = at_hand;
    for (size_t i = self->ram.entries.count; i-- > 0;) {
        const kv_sequence *held = &self->ram.entries.at[i].main.kv;
        int32_t saved = reusable(held, request, prompt);
        if (saved > most && is_worth_moving(held, saved - at_hand)) {
            best = i;
            most = saved;
        }
    }
    return best;
}

/* Gives the slot the best entry, or else leaves it its own tokens. What is lost goes to the cache.
 */
static void swap_with_ram(engine *self, engine_slot *slot, const job_request *request,
                          const prompt_forms *prompt) {
    size_t best = best_entry(self, slot, request, &prompt->whole);
    if (best < self->ram.entries.count) {
        slot_snapshot entry = ram_cache_take(&self->ram, best);
        bool is_continued =
            rate(&entry.main.kv, &entry.conversation_key, request, prompt).kind == CONTINUED;
        bool is_restored = engine_restore_slot(self, slot, &entry);
        if (is_restored && is_continued) {
            snapshot_free(&entry);
        } else {
            ram_cache_put(&self->ram, entry);
        }
        if (is_restored) {
            return;
        }
    }
    if (rate(&slot->kv, &slot->conversation_key, request, prompt).kind != CONTINUED) {
        prompt_cache_spill(self, slot, reusable(&slot->kv, request, &prompt->whole));
    }
}

/* ---- Loading a prompt ---- */

static void shift_runs(engine *self, engine_slot *slot, const prompt_forms *prompt, int32_t least) {
    if (cache_reuse_count(&slot->kv, &prompt->whole, least) > 0 &&
        shared_context_make_room(self, slot, MAX(slot->kv.decoded, slot->draft.kv.decoded))) {
        cache_reuse_apply(&slot->kv, &prompt->whole, least);
        cache_reuse_apply(&slot->draft.kv, &prompt->text, least);
    }
}

static int32_t keep_shared(kv_sequence *kv, const input_sequence *prompt, bool reuses) {
    int32_t shared = reuses ? shared_with(kv, prompt) : 0;
    kv_sequence_rewind(kv, shared);
    kv->marks = (checkpoint_positions){0};
    sequence_assign(&kv->content, prompt);
    return shared;
}

bool prompt_cache_load(engine *self, job *fresh, const job_request *request, prompt_forms *prompt) {
    engine_slot *slot = fresh->slot;
    bool reuses = request->reuses;
    if (!sequence_reserve(&slot->kv.content, &prompt->whole) ||
        (self->drafts.model && !sequence_reserve(&slot->draft.kv.content, &prompt->text))) {
        return false;
    }
    if (!reuses && fresh->is_seeded) {
        shared_context_clear_for(self, slot);
    }
    swap_with_ram(self, slot, request, prompt);
    shift_runs(self, slot, prompt, least_run(request));
    int32_t shared = keep_shared(&slot->kv, &prompt->whole, reuses);
    if (self->drafts.model) {
        keep_shared(&slot->draft.kv, &prompt->text, reuses);
    }
    fresh->stats.cached = slot->kv.decoded;
    if (reuses) {
        take_from_others(self, fresh, shared);
        kv_sequence_save_if_marked(&slot->kv);
    }
    token_list earlier = slot->conversation_key;
    slot->conversation_key = prompt->key;
    prompt->key = earlier;
    return true;
}

void prompt_cache_follow(job *follower) {
    const engine_slot *leader = follower->leader;
    bool is_same_job = leader->job && leader->job->began < follower->began;
    if (!is_same_job || !is_reading(leader) || leader->kv.decoded >= follower->awaited) {
        copy_from(follower, leader);
        follower->leader = NULL;
    }
}
