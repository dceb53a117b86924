#include "engine/prompt_cache.h"

enum {
    COPY_MIN = 8,    /* tokens that a copy has to save */
    COPY_RATIO = 32, /* and the most that it may move for each, since it takes the whole sequence */
    PARTING_MIN = 32, /* tokens read again for want of a checkpoint, that earn their place one */
};

static int32_t common_length(const token_list *a, const token_list *b) {
    size_t limit = MIN(a->count, b->count);
    size_t same = 0;
    while (same < limit && a->at[same] == b->at[same]) {
        same++;
    }
    return (int32_t)same;
}

/* The prompt's last token is always decoded, for its logits. */
static int32_t shared_with(const token_list *held, const token_list *prompt) {
    return MIN(common_length(held, prompt), (int32_t)prompt->count - 1);
}

/* From the worst to the best. */
typedef enum {
    UNRELATED,
    AKIN,      /* most of its prompt is this one's: an edit, or the same system prompt */
    EMPTY,     /* better than that, since a copy brings what is shared and spoils nothing */
    CONTINUED, /* all of its prompt is this one's: a retry, or the next turn */
} fitness;

typedef struct {
    fitness kind;
    int32_t likeness;
    int64_t last_used;
} rating;

static rating rate(const job *idle, const job_request *request, const token_list *gist) {
    if (idle->at.decoded == 0) {
        return (rating){EMPTY, 0, 0};
    }
    int32_t common = request->reuses ? common_length(&idle->gist, gist) : 0;
    int32_t lost = (int32_t)idle->gist.count - common;
    if (common <= lost) {
        return (rating){UNRELATED, 0, idle->last_used};
    }
    /* The last token of a raw prompt may have merged with what follows it now. */
    if (lost > 1) {
        return (rating){AKIN, common, idle->last_used};
    }
    int32_t reach = track_reach(&idle->at, shared_with(&idle->tokens, request->prompt));
    return (rating){CONTINUED, reach, idle->last_used};
}

static bool is_better(rating a, rating b) {
    return a.kind != b.kind           ? a.kind > b.kind
           : a.likeness != b.likeness ? a.likeness > b.likeness
                                      : a.last_used < b.last_used;
}

job *prompt_cache_choose(const engine *self, const job_request *request, const token_list *gist) {
    job *chosen = NULL;
    rating best = {0};
    FOR_EACH_JOB(next, self) {
        if (job_is_free_for(next, request)) {
            rating rated = rate(next, request, gist);
            if (!chosen || is_better(rated, best)) {
                chosen = next;
                best = rated;
            }
        }
    }
    return chosen;
}

static bool is_worth_copying(const track *to, const track *from, int32_t length) {
    int32_t gain = track_copy_reach(from, length) - to->decoded;
    return gain >= MAX(COPY_MIN, from->decoded / COPY_RATIO);
}

static void copy_if_worth_it(track *to, const track *from, int32_t length) {
    if (to->model && is_worth_copying(to, from, length)) {
        track_copy(to, from, length);
        track_keep_landmark(to);
    }
}

/* The job has decoded nothing yet, so its tokens are the prompt. */
static void copy_from(job *fresh, const job *source) {
    copy_if_worth_it(&fresh->at, &source->at, shared_with(&source->tokens, &fresh->tokens));
    copy_if_worth_it(&fresh->small.at, &source->small.at,
                     shared_with(&source->small.tokens, &fresh->tokens));
    fresh->stats.cached = fresh->at.decoded;
}

static bool is_reading(const job *candidate) {
    return job_is_running(candidate) && candidate->in_prompt && !candidate->leader;
}

/* What the other sequences have of a prompt. */
typedef struct {
    const job *source, *leader; /* the best to copy from, now and once it has read on; or NULL */
    int32_t now, later;         /* the tokens that each would give */
    int32_t shared;             /* the most with any, whether or not they can be had */
} offers;

static offers survey(const engine *self, const job *fresh) {
    offers best = {0};
    FOR_EACH_JOB(other, self) {
        int32_t shared = other == fresh ? 0 : shared_with(&other->tokens, &fresh->tokens);
        int32_t now = track_copy_reach(&other->at, shared);
        int32_t later = is_reading(other) ? track_copy_reach_later(&other->at, shared) : 0;
        if (now > best.now && is_worth_copying(&fresh->at, &other->at, shared)) {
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
    offers best = survey(self, fresh);
    int32_t length = (int32_t)fresh->tokens.count;
    int32_t at_hand = MAX(best.now, fresh->at.decoded);
    /* Waiting is no slower than reading only if that is most of what there is to read. */
    bool waits = best.later - at_hand >= MAX(COPY_MIN, (length - at_hand) / 2);
    int32_t parting = MAX(best.shared, own_shared);
    parting = parting - (waits ? best.later : at_hand) >= PARTING_MIN ? parting : 0;
    fresh->at.marks = fresh->small.at.marks =
        landmarks_of(self->model->vocab, &fresh->tokens, parting);
    if (waits) {
        fresh->leader = best.leader;
        fresh->awaited = best.later;
    } else if (best.source) {
        copy_from(fresh, best.source);
    }
}

static int32_t keep_shared(track *at, token_list *held, const job_request *request) {
    int32_t shared = request->reuses ? shared_with(held, request->prompt) : 0;
    track_rewind(at, shared);
    at->marks = (landmarks){0};
    held->count = 0;
    (void)token_list_append(held, request->prompt->at, request->prompt->count); /* it has room */
    return shared;
}

bool prompt_cache_load(const engine *self, job *fresh, const job_request *request) {
    size_t length = request->prompt->count;
    if (!array_reserve(&fresh->tokens, length) ||
        (self->draft_model && !array_reserve(&fresh->small.tokens, length))) {
        return false;
    }
    int32_t shared = keep_shared(&fresh->at, &fresh->tokens, request);
    if (self->draft_model) {
        keep_shared(&fresh->small.at, &fresh->small.tokens, request);
    }
    fresh->stats.cached = fresh->at.decoded;
    if (request->reuses) {
        take_from_others(self, fresh, shared);
        track_keep_landmark(&fresh->at);
    }
    return true;
}

void prompt_cache_follow(job *follower) {
    const job *leader = follower->leader;
    bool is_same_job = leader->began < follower->began;
    if (!is_same_job || !is_reading(leader) || leader->at.decoded >= follower->awaited) {
        copy_from(follower, leader);
        follower->leader = NULL;
    }
}
