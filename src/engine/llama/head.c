#include "engine/llama/head_state.h"

#include <string.h>

draft_type head_type(const model_head *self) {
    return self->type;
}

static float *state_at(const model_head *self, const head_sequence *of, int32_t position) {
    return of->states + (size_t)(position % HEAD_STATES_KEPT) * self->width;
}

/* Drops what the head has read from `position` on, its guesses included. */
static void unread_from(model_head *self, int32_t sequence, int32_t position) {
    head_sequence *of = &self->sequences[sequence];
    of->read = MIN(of->read, position);
    llama_memory_seq_rm(llama_get_memory(self->context), sequence, of->read, -1);
    self->guesses.count = 0;
}

static void start_at(model_head *self, int32_t sequence, int32_t position) {
    head_sequence *of = &self->sequences[sequence];
    unread_from(self, sequence, 0);
    of->first = of->end = of->read = position;
}

void head_forget(model_head *self, int32_t sequence) {
    if (self && sequence < self->sequence_count) {
        start_at(self, sequence, 0);
    }
}

/* `state` is NULL for zeros. */
static void add_entry(model_head *self, batch_entry entry, const float *state) {
    struct llama_batch *batch = &self->batch;
    int32_t at = batch->n_tokens++;
    batch->token[at] = entry.token;
    batch->pos[at] = entry.position;
    batch->n_seq_id[at] = 1;
    batch->seq_id[at][0] = entry.sequence;
    batch->logits[at] = (int8_t)entry.wants_logits;
    float *row = batch->embd + (size_t)at * self->width;
    if (state) {
        memcpy(row, state, self->width * sizeof *row);
    } else {
        memset(row, 0, self->width * sizeof *row);
    }
}

static bool decode(model_head *self, int32_t sequence) {
    if (self->batch.n_tokens > 0 && llama_decode(self->context, self->batch) != 0) {
        start_at(self, sequence, 0);
        return false;
    }
    return true;
}

/* Reads the tokens before `end`. They get a batch of their own, since some releases of libllama
 * give a head's logits for the wrong entry unless all entries want them. */
static bool read_up_to(model_head *self, int32_t sequence, int32_t end) {
    head_sequence *of = &self->sequences[sequence];
    unread_from(self, sequence, end);
    self->batch.n_tokens = 0;
    for (; of->read < end; of->read++) {
        batch_entry entry = {of->tokens[of->read % HEAD_STATES_KEPT], of->read, sequence, false};
        /* No state comes before the first token. MTP is trained with zeros there. */
        if (of->read > of->first || (of->read == 0 && self->type == DRAFT_MTP)) {
            add_entry(self, entry, of->read > 0 ? state_at(self, of, of->read - 1) : NULL);
        }
    }
    return decode(self, sequence);
}

/* ---- Watching the large model ---- */

static void keep_state(model_head *self, batch_entry entry, const float *state) {
    head_sequence *of = &self->sequences[entry.sequence];
    if (!of->states && !(of->states = malloc(HEAD_STATES_KEPT * self->width * sizeof *state))) {
        return;
    }
    if (entry.position <= of->first || entry.position > of->end) {
        start_at(self, entry.sequence, entry.position);
    } else if (entry.position < of->read) {
        unread_from(self, entry.sequence, entry.position);
    }
    of->tokens[entry.position % HEAD_STATES_KEPT] = entry.token;
    memcpy(state_at(self, of, entry.position), state, self->width * sizeof *state);
    of->end = entry.position + 1;
    of->first = MAX(of->first, of->end - HEAD_STATES_KEPT);
    if (of->end - of->read >= HEAD_BATCH) {
        (void)read_up_to(self, entry.sequence, of->end);
    }
}

/* Has an EAGLE-3 model make states of up to HEAD_BATCH entries of the large model's batch. They
 * replace the features that they were made from. NULL if that fails. */
static const float *fuse_layers(model_head *self, int32_t first, int32_t count) {
    size_t row_size = self->layer_count * self->layer_width;
    for (size_t i = 0; i < self->layer_count; i++) {
        const float *layer = self->functions.layer(self->large, (uint32_t)self->layers[i]);
        for (size_t row = 0; row < (size_t)count; row++) {
            memcpy(self->features.at + row * row_size + i * self->layer_width,
                   layer + ((size_t)first + row) * self->layer_width,
                   self->layer_width * sizeof *layer);
        }
    }
    struct llama_batch features = {.n_tokens = count, .embd = self->features.at};
    const float *states =
        llama_encode(self->context, features) == 0 ? self->functions.last(self->context) : NULL;
    return states ? memcpy(self->features.at, states, (size_t)count * self->width * sizeof *states)
                  : NULL;
}

void head_observe(model_head *self, const batch_entry *batch, int32_t count) {
    if (!self) {
        return;
    }
    self->guesses.count = 0;
    for (int32_t first = 0; first < count; first += HEAD_BATCH) {
        int32_t size = MIN(count - first, HEAD_BATCH);
        const float *states = self->type == DRAFT_EAGLE3
                                  ? fuse_layers(self, first, size)
                                  : self->functions.last(self->large) + (size_t)first * self->width;
        for (int32_t i = 0; states && i < size; i++) {
            keep_state(self, batch[first + i], states + (size_t)i * self->width);
        }
    }
}

/* ---- Guessing ---- */

static bool continues_guesses(const model_head *self, int32_t sequence, int32_t position,
                              const reins_token *tokens, size_t count) {
    const token_list *read = &self->guesses;
    return read->count > 0 && read->count < count && self->guess_sequence == sequence &&
           self->guess_position == position &&
           memcmp(read->at, tokens, read->count * sizeof *tokens) == 0;
}

const float *head_guess(model_head *self, int32_t sequence, int32_t position,
                        const reins_token *tokens, int32_t count) {
    head_sequence *of = &self->sequences[sequence];
    if (position <= of->first || position > of->end) {
        return NULL;
    }
    if (!continues_guesses(self, sequence, position, tokens, (size_t)count)) {
        if (!read_up_to(self, sequence, position)) {
            return NULL;
        }
        self->guess_sequence = sequence;
        self->guess_position = position;
    }
    for (int32_t i = (int32_t)self->guesses.count; i < count; i++) {
        const float *state =
            i == 0 ? state_at(self, of, position - 1) : self->functions.last_at(self->context, 0);
        self->batch.n_tokens = 0;
        add_entry(self, (batch_entry){tokens[i], position + i, sequence, true}, state);
        if (!decode(self, sequence) || !array_push(&self->guesses, tokens[i])) {
            self->guesses.count = 0;
            return NULL;
        }
    }
    return llama_get_logits_ith(self->context, 0);
}
