#include "core/draft/places.h"

#include <assert.h>

enum {
    EXAMINED_MAX = 16, /* occurrences of each gram */
    OUTVOTED = 4,      /* a gram isn't sought beside a match this many times as long */
    LEAP_REACH = 128,  /* in a loop, places this much alike count as one */
    /* A copy may resume up to REMOVED_MAX tokens on in its source, after up to ADDED_MAX. */
    REMOVED_MAX = 16,
    ADDED_MAX = 64,
    CLOSE_BY = 4,
    RESUMING_MAX = 8, /* places */
    /* The matches that make a trail, and that take one up again. */
    TRAIL_MATCH = 8,
    RESUMED_MATCH = 3,
};

bool places_index(history *past) {
    return history_index(past, 1) && history_index(past, 2) && history_index(past, 4);
}

static draft_place place_at(const history *past, int32_t length, int32_t next, int32_t nearness) {
    const reins_token *tokens = past->tokens.at;
    int32_t match = 0;
    while (match < MIN(MATCH_MAX, next) && tokens[next - 1 - match] == tokens[length - 1 - match]) {
        match++;
    }
    return (draft_place){next, match, nearness};
}

static bool is_among(const place_list *self, int32_t count, int32_t next) {
    for (int32_t i = 0; i < count; i++) {
        if (self->at[i].next == next) {
            return true;
        }
    }
    return false;
}

static void add_resuming(place_list *self, const history *past, int32_t length, copy_trail last) {
    int32_t added = length - last.at;
    if (last.at == 0 || added > ADDED_MAX) {
        return;
    }
    const reins_token *tokens = past->tokens.at;
    /* The copy goes on, or as many tokens were removed as added. */
    int32_t level = last.source + added;
    if (added <= 1 || tokens[level - 1] == tokens[length - 1]) {
        self->at[self->count++] = place_at(past, length, level, NEARNESS_MAX);
    }
    int32_t end = added == 0 ? 0 : MIN(last.source + REMOVED_MAX, length);
    for (int32_t next = last.source; next < end && self->count < RESUMING_MAX; next++) {
        if (next != level && tokens[next - 1] == tokens[length - 1]) {
            int32_t nearness = next - last.source <= CLOSE_BY ? NEARNESS_MAX : NEARNESS_MAX / 2;
            self->at[self->count++] = place_at(past, length, next, nearness);
        }
    }
}

/* Adds the occurrences of the last `gram` tokens, less those of a longer gram and those among the
 * first `resuming` places. Returns the longest match that it saw. */
static int32_t add_matching(place_list *self, const history *past, int32_t length, int32_t gram,
                            int32_t resuming) {
    history_search search = history_find(past, gram, length - 1, 0, LEAP_REACH);
    int32_t longest = 0;
    for (int32_t examined = 0; examined < EXAMINED_MAX && self->count < PLACES_MAX; examined++) {
        int32_t end = history_next(&search);
        if (end == NO_POSITION) {
            break;
        }
        draft_place found = place_at(past, length, end + 1, 0);
        longest = MAX(longest, found.match);
        if (history_gram_for(found.match) == gram && !is_among(self, resuming, found.next)) {
            self->at[self->count++] = found;
        }
    }
    return longest;
}

void places_find(place_list *self, const history *past, int32_t length, copy_trail last) {
    self->count = 0;
    add_resuming(self, past, length, last);
    int32_t resuming = self->count;
    int32_t longest = 0;
    for (int32_t gram = 4; gram > 0 && longest < OUTVOTED * gram; gram /= 2) {
        int32_t match = add_matching(self, past, length, gram, resuming);
        longest = MAX(longest, match);
    }
}

void places_find_longest(place_list *self, const history *past, int32_t length) {
    self->count = 0;
    int32_t longest = 0;
    for (int32_t gram = 4; gram > 0 && longest == 0; gram /= 2) {
        longest = add_matching(self, past, length, gram, 0);
    }
    int32_t kept = 0;
    for (int32_t i = 0; i < self->count; i++) {
        if (self->at[i].match == longest) {
            self->at[kept++] = self->at[i];
        }
    }
    self->count = kept;
}

/* Steep, so that one long match outvotes many short ones. */
static int32_t weight_of(const draft_place *voter) {
    int32_t worth = voter->match + voter->nearness;
    return worth * worth * worth;
}

typedef struct {
    reins_token token;
    int32_t weight, voters, leader;
} tally;

/* Ties go to the place that was found first: one that resumes, or else the latest. */
place_vote places_vote(const place_list *self, const history *past, const guess *draft) {
    tally tallies[PLACES_MAX];
    tallies[0] = (tally){0}; /* not all, which would take as long as the vote */
    assert(self->count > 0);
    int32_t count = 0;
    int32_t total = 0;
    for (int32_t i = 0; i < self->count; i++) {
        const draft_place *voter = &self->at[i];
        reins_token token =
            token_or_guess(past->tokens.at, history_length(past), draft, voter->next);
        int32_t t = 0;
        while (t < count && tallies[t].token != token) {
            t++;
        }
        if (t == count) {
            tallies[count++] = (tally){.token = token, .leader = i};
        } else if (weight_of(voter) > weight_of(&self->at[tallies[t].leader])) {
            tallies[t].leader = i;
        }
        tallies[t].weight += weight_of(voter);
        tallies[t].voters++;
        total += weight_of(voter);
    }
    int32_t best = 0;
    for (int32_t t = 1; t < count; t++) {
        best = tallies[t].weight > tallies[best].weight ? t : best;
    }
    return (place_vote){tallies[best].token, self->at[tallies[best].leader], tallies[best].voters,
                        (float)tallies[best].weight / (float)total};
}

void places_follow(place_list *self, const history *past, const guess *draft, reins_token token) {
    int32_t kept = 0;
    for (int32_t i = 0; i < self->count; i++) {
        draft_place voter = self->at[i];
        if (token_or_guess(past->tokens.at, history_length(past), draft, voter.next) == token) {
            self->at[kept++] =
                (draft_place){voter.next + 1, MIN(voter.match + 1, MATCH_MAX), voter.nearness};
        }
    }
    self->count = kept;
}

copy_trail places_trail(const place_list *self, int32_t length, copy_trail last) {
    int32_t best = 0;
    for (int32_t i = 0; i < self->count; i++) {
        const draft_place *voter = &self->at[i];
        if (voter->match >= (voter->nearness > 0 ? RESUMED_MATCH : TRAIL_MATCH) &&
            weight_of(voter) > best) {
            best = weight_of(voter);
            last = (copy_trail){voter->next, length};
        }
    }
    return last;
}
