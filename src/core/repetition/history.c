#include "core/repetition/history.h"

#include <string.h>

/* Every CYCLE_STRIDE tokens, the last CYCLE_PROOF are sought within PERIOD_MAX before them. A
 * shorter stretch has nothing to leap over, and a longer period puts few places on a chain. */
enum { CYCLE_STRIDE = 128, CYCLE_PROOF = 256, PERIOD_MAX = 4096, HEAD_BITS_MIN = 10 };

static int order_of(int32_t gram) {
    return gram / 2;
}

static int32_t *head_of(const history *self, int32_t gram, int32_t end) {
    uint64_t hash = 0;
    for (int32_t at = MAX(end - gram + 1, 0); at <= end; at++) {
        hash = (hash + (uint32_t)self->tokens.at[at] + 1) * 0x9E3779B97F4A7C15U;
    }
    const gram_index *index = &self->grams[order_of(gram)];
    return &index->heads[hash >> (64 - index->bits)];
}

void history_free(history *self) {
    array_free(&self->tokens);
    for (int order = 0; order < GRAM_ORDERS; order++) {
        array_free(&self->grams[order].links);
        free(self->grams[order].heads);
    }
    array_free(&self->cycles);
}

bool history_push(history *self, reins_token token) {
    return self->tokens.count < INT32_MAX && array_push(&self->tokens, token);
}

void history_rewind(history *self, int32_t length) {
    for (int order = 0; order < GRAM_ORDERS; order++) {
        gram_index *index = &self->grams[order];
        while (index->links.count > (size_t)length) {
            int32_t last = (int32_t)--index->links.count;
            *head_of(self, 1 << order, last) = index->links.at[last];
        }
    }
    while (self->cycles.count > 0 && array_last(&self->cycles)->end > length) {
        array_last(&self->cycles)->end = length;
        self->cycles.count -= array_last(&self->cycles)->start >= length;
    }
    self->examined = MIN(self->examined, length);
    self->tokens.count = (size_t)length;
}

static bool look_for_cycle(history *self, int32_t earliest, int32_t end) {
    const reins_token *tokens = self->tokens.at;
    const reins_token *proof = tokens + end - CYCLE_PROOF;
    for (int32_t period = 1; period <= MIN(end - CYCLE_PROOF, PERIOD_MAX); period++) {
        if (tokens[end - 1] == tokens[end - 1 - period] &&
            memcmp(proof, proof - period, CYCLE_PROOF * sizeof *proof) == 0) {
            int32_t start = end;
            while (start > MAX(earliest, period) &&
                   tokens[start - 1] == tokens[start - 1 - period]) {
                start--;
            }
            return array_push(&self->cycles, (cycle){start, end, period});
        }
    }
    return true;
}

static bool follow_cycles(history *self) {
    for (; self->examined < history_length(self); self->examined++) {
        int32_t at = self->examined;
        cycle *last = self->cycles.count > 0 ? array_last(&self->cycles) : NULL;
        if (last && last->end == at && self->tokens.at[at] == self->tokens.at[at - last->period]) {
            last->end++;
        } else if (at > CYCLE_PROOF && at % CYCLE_STRIDE == 0 &&
                   !look_for_cycle(self, last ? last->end : 0, at + 1)) {
            return false;
        }
    }
    return true;
}

/* Starts over with at least half as many heads as there are tokens. */
static bool renew_heads(gram_index *index, size_t tokens) {
    int bits = HEAD_BITS_MIN;
    while ((size_t)1 << bits < tokens) {
        bits++;
    }
    int32_t *heads = malloc(sizeof *heads << bits);
    if (!heads) {
        return false;
    }
    free(index->heads);
    index->heads = memset(heads, 0xFF, sizeof *heads << bits);
    index->bits = bits;
    index->links.count = 0;
    return true;
}

bool history_index(history *self, int32_t gram) {
    if (gram == 0) {
        return follow_cycles(self);
    }
    gram_index *index = &self->grams[order_of(gram)];
    size_t count = self->tokens.count;
    if (!array_reserve(&index->links, count) ||
        ((!index->heads || count > (size_t)2 << index->bits) &&
         !renew_heads(index, count / 2 + 1))) {
        return false;
    }
    while (index->links.count < count) {
        int32_t *head = head_of(self, gram, (int32_t)index->links.count);
        index->links.at[index->links.count] = *head;
        *head = (int32_t)index->links.count++;
    }
    return follow_cycles(self);
}

static int32_t before(const history *self, int32_t gram, int32_t position) {
    return gram == 0 ? position - 1 : self->grams[order_of(gram)].links.at[position];
}

history_search history_find(const history *self, int32_t gram, int32_t end, int32_t first,
                            int32_t reach) {
    first += MAX(gram - 1, 0);
    int32_t next = end > first ? before(self, gram, end) : NO_POSITION;
    return (history_search){self, gram, end, first, reach, next, self->cycles.count};
}

/* If `position` lies where a cycle repeats its surroundings later, the first place there with the
 * same phase, which is on the same chain. Else NO_POSITION. */
static int32_t leap_from(history_search *search, int32_t position) {
    const cycle *cycles = search->in->cycles.at;
    while (search->cycles_left > 0 &&
           cycles[search->cycles_left - 1].start + search->reach > position) {
        search->cycles_left--;
    }
    if (search->cycles_left == 0) {
        return NO_POSITION;
    }
    const cycle *in = &cycles[search->cycles_left - 1];
    int32_t lowest = in->start + search->reach;
    bool recurs = position + in->period + search->reach < MIN(in->end, search->end);
    return recurs ? lowest + (position - lowest) % in->period : NO_POSITION;
}

int32_t history_next(history_search *search) {
    const reins_token *tokens = search->in->tokens.at;
    while (search->next >= search->first) {
        int32_t position = search->next;
        int32_t landing = leap_from(search, position);
        search->next =
            before(search->in, search->gram, landing == NO_POSITION ? position : landing);
        int32_t same = 0;
        while (same < search->gram && tokens[position - same] == tokens[search->end - same]) {
            same++;
        }
        if (landing == NO_POSITION && same == search->gram) {
            return position;
        }
    }
    return NO_POSITION;
}

size_t history_bytes(const history *self) {
    size_t bytes =
        self->tokens.capacity * sizeof(reins_token) + self->cycles.capacity * sizeof(cycle);
    for (int order = 0; order < GRAM_ORDERS; order++) {
        const gram_index *index = &self->grams[order];
        bytes += sizeof(int32_t) * (index->links.capacity + (index->heads ? 1U << index->bits : 0));
    }
    return bytes;
}
