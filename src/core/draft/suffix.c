#include "core/draft/suffix.h"

enum {
    /* A prompt may end in the middle of an edit, so this much of it is followed for the trail. Its
     * repeats say little about how the model samples, so the odds learn nothing from them. */
    PROMPT_FOLLOWED = 64,
    /* The shortest match that is taken for a copy, in which an edit may be made again. */
    COPY_MATCH = 3,
};

/* The weight of the latest token in `form`. */
static const float FORM_RATE = 0.06F;

/* A draft ends where it is less likely than this to have been right so far. */
static const float HOPELESS = 0.02F;

/* Where the guesses after the first `length` tokens come from: a vote of the places, or an edit
 * that is being made again. An edit gives the tokens that it adds, and then one of the source. */
typedef struct {
    const history *past;
    int32_t length;
    place_list found;
    const known_edit *possible; /* at the last vote, or NULL */
    const known_edit *redoing;  /* or NULL */
    int32_t source, done; /* where that edit starts in the source, and the tokens it has given */
} course;

static int32_t redone_position(const course *self) {
    const known_edit *made = self->redoing;
    return self->done < made->added ? made->to + self->done : self->source + made->removed;
}

static void redo_next(course *self) {
    if (self->done == self->redoing->added) {
        self->found.at[0] = (draft_place){redone_position(self) + 1, 1, NEARNESS_MAX};
        self->found.count = 1;
        self->redoing = NULL;
    }
    self->done++;
}

static void course_start(course *self, const suffix_drafter *knows, draft_type type,
                         const history *past, int32_t length) {
    const reins_token *tokens = past->tokens.at;
    copy_trail last = knows->last;
    *self = (course){.past = past, .length = length, .source = last.source};
    if (type == DRAFT_SUFFIX) {
        places_find_longest(&self->found, past, length);
        return;
    }
    places_find(&self->found, past, length, last);
    /* The text since the trail ended may be the start of an edit. */
    self->redoing =
        length > last.at ? edits_find(&knows->edits, tokens, length, last.source) : NULL;
    for (; self->redoing && last.at + self->done < length; self->done++) {
        if (self->done == self->redoing->added ||
            tokens[redone_position(self)] != tokens[last.at + self->done]) {
            self->redoing = NULL;
        }
    }
}

/* The next guess and the signs of it, or REINS_NO_TOKEN. `draft` holds the guesses so far. */
static reins_token course_guess(course *self, const edit_list *edits, const guess *draft,
                                float form, odds_signs *seen) {
    const reins_token *tokens = self->past->tokens.at;
    if (!self->redoing) {
        if (self->found.count == 0) {
            return REINS_NO_TOKEN;
        }
        place_vote vote = places_vote(&self->found, self->past, draft);
        self->source = vote.leader.next;
        self->done = 0;
        bool is_copy = vote.leader.match + vote.leader.nearness >= COPY_MATCH;
        self->possible = is_copy ? edits_find(edits, tokens, self->length, self->source) : NULL;
        if (!self->possible || !edits_expect(edits, self->possible)) {
            *seen = signs_of_vote(&vote, form);
            return vote.token;
        }
        self->redoing = self->possible;
    }
    *seen = signs_of_edit(self->redoing->times, self->done);
    return tokens[redone_position(self)];
}

static float form_after(float form, bool right) {
    return form + FORM_RATE * ((float)right - form);
}

static void learn_token(suffix_drafter *self, draft_type type, const history *past) {
    const reins_token *tokens = past->tokens.at;
    int32_t at = self->learnt++;
    course way;
    course_start(&way, self, type, past, at);
    odds_signs seen;
    reins_token guessed = course_guess(&way, &self->edits, NULL, self->form, &seen);
    if (self->past_prompt) {
        if (guessed != REINS_NO_TOKEN) {
            odds_learn(&self->model, &seen, guessed == tokens[at]);
        }
        self->form = form_after(self->form, guessed == tokens[at]);
    }
    if (type != DRAFT_AUTO) {
        return;
    }
    if (way.possible && tokens[at] == tokens[way.source]) {
        edits_forget(&self->edits, way.possible);
    }
    places_follow(&way.found, past, NULL, tokens[at]);
    copy_trail before = self->last;
    self->last = places_trail(&way.found, at + 1, before);
    edits_note(&self->edits, tokens, before, self->last);
}

bool suffix_learn(suffix_drafter *self, const draft_config *config, history *past,
                  int32_t settled) {
    if (!places_index(past)) {
        return false;
    }
    if (!self->past_prompt) {
        self->learnt = MAX(settled - PROMPT_FOLLOWED, 0);
    }
    while (self->learnt < settled) {
        learn_token(self, config->type, past);
    }
    self->past_prompt = true;
    return true;
}

int32_t suffix_draft(const suffix_drafter *self, const draft_config *config, const history *past,
                     guess *out, int32_t limit) {
    course way;
    course_start(&way, self, config->type, past, history_length(past));
    float form = self->form;
    float so_far = 1;
    int32_t count = 0;
    for (; count < limit; count++) {
        odds_signs seen;
        reins_token token = course_guess(&way, &self->edits, out, form, &seen);
        float chance = token == REINS_NO_TOKEN ? 0 : odds_chance(&self->model, &seen);
        so_far *= chance;
        if (chance < config->p_min || so_far < HOPELESS) {
            break;
        }
        out[count] = (guess){token, chance};
        form = form_after(form, true);
        if (way.redoing) {
            redo_next(&way);
        } else {
            places_follow(&way.found, past, out, token);
        }
    }
    return count;
}
