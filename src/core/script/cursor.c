#include "core/script/cursor.h"

#include <math.h>
#include <string.h>

void script_cursor_free(script_cursor *self) {
    array_free(&self->scans);
    array_free(&self->phases);
    array_free(&self->toggles);
    free(self->last_toggle);
    free(self->biased.places);
}

static int32_t length_of(const script_cursor *self) {
    return (int32_t)self->scans.count - 1;
}

static int32_t clock_of(const script_cursor *self) {
    return length_of(self) - array_last(&self->phases)->first_token;
}

static const script_entry *entry_at(const script_cursor *self, uint32_t index) {
    return script_entry_at(self->script, script_cursor_phase(self), index);
}

/* The word's last match in this phase, or NULL. */
static const toggle_event *last_match(const script_cursor *self, int32_t word) {
    int32_t index = self->last_toggle[word];
    return index >= array_last(&self->phases)->first_toggle ? &self->toggles.at[index] : NULL;
}

/* The token that a phrase of a logit entry biases now. */
typedef struct {
    reins_token token;
    float bias; /* 0 once the entry has run out */
    uint32_t spelled;
} phrase_step;

static phrase_step next_step(const script_cursor *self, const token_list *tokens,
                             const script_entry *entry, uint32_t phrase) {
    span range = self->script->phrases.at[phrase].tokens;
    const reins_token *spelling = self->script->tokens.at + range.first;
    uint32_t clock = (uint32_t)clock_of(self);
    /* The entry is live while clock < duration + spelled, so shorter prefixes don't matter. */
    uint32_t least = clock < (uint32_t)entry->duration ? 0 : clock - (uint32_t)entry->duration + 1;
    for (uint32_t spelled = MIN(span_size(range) - 1, clock) + 1; spelled-- > least;) {
        if (spelled == 0 || (spelling[spelled - 1] == *array_last(tokens) &&
                             memcmp(spelling, tokens->at + tokens->count - spelled,
                                    spelled * sizeof *spelling) == 0)) {
            float bias = script_bias(self->script, entry, spelled, span_size(range));
            return (phrase_step){spelling[spelled], bias, spelled};
        }
    }
    return (phrase_step){REINS_NO_TOKEN, 0, 0};
}

static bool exit_must_wait(const script_cursor *self, const token_list *tokens) {
    const script_entry *entry;
    for (uint32_t i = 0; (entry = entry_at(self, i)); i++) {
        for (uint32_t phrase = entry->phrases.first;
             span_size(entry->biases) > 0 && phrase < entry->phrases.end; phrase++) {
            phrase_step step = next_step(self, tokens, entry, phrase);
            if (step.bias > 0 && (step.spelled > 0 || clock_of(self) == 0)) {
                return true;
            }
        }
    }
    return false;
}

static bool count_match(script_cursor *self, int32_t word, uint32_t end) {
    const toggle_event *last = last_match(self, word);
    if (last && end - last->end < self->script->finder.words[word].size) {
        return true;
    }
    toggle_event match = {length_of(self), word, self->last_toggle[word], end & INT32_MAX,
                          !last || !last->odd};
    if (!array_push(&self->toggles, match)) {
        return false;
    }
    self->last_toggle[word] = (int32_t)self->toggles.count - 1;
    return true;
}

/* Reads the phase's text on from `place`, up to its exit or the end of the tokens. */
static bool scan_text(script_cursor *self, const token_list *tokens, token_place place) {
    const automaton *finder = &self->script->finder;
    script_scan *scan = array_last(&self->scans);
    phase_event event = *array_last(&self->phases);
    while (event.exit_of == NO_PHASE && place.token < (int32_t)tokens->count) {
        slice piece =
            place.token < 0 ? self->prelude : vocab_text(self->vocab, tokens->at[place.token]);
        if (place.offset == piece.size) {
            place = (token_place){place.token + 1, 0};
            continue;
        }
        scan->node = automaton_step(finder, scan->node, (uint8_t)piece.bytes[place.offset++]);
        scan->size++;
        for (int32_t word = finder->nodes[scan->node].word; word != NO_WORD;
             word = finder->words[word].shorter) {
            int32_t exit_of = script_exit_of(self->script, event.phase, word);
            event.exit_of = MAX(event.exit_of, exit_of);
            if (self->script->phrases.at[word].toggles && !count_match(self, word, scan->size)) {
                return false;
            }
        }
    }
    event.length = length_of(self);
    event.exit_end = place;
    return event.exit_of == NO_PHASE || array_push(&self->phases, event);
}

static bool read_last_token(script_cursor *self, const token_list *tokens) {
    int32_t length = length_of(self);
    /* Text after a waiting exit belongs to the next phase, and is read when that begins. */
    if (array_last(&self->phases)->exit_of == NO_PHASE &&
        !scan_text(self, tokens, (token_place){length - 1, 0})) {
        return false;
    }
    while (array_last(&self->phases)->exit_of != NO_PHASE && !exit_must_wait(self, tokens)) {
        phase_event exit = *array_last(&self->phases);
        phase_event entered = {.length = length,
                               .phase = exit.exit_of + 1,
                               .first_token = length,
                               .first_toggle = (int32_t)self->toggles.count,
                               .exit_of = NO_PHASE};
        *array_last(&self->scans) = (script_scan){AUTOMATON_ROOT, 0};
        if (!array_push(&self->phases, entered) || !scan_text(self, tokens, exit.exit_end)) {
            return false;
        }
    }
    return true;
}

bool script_cursor_init(script_cursor *self, const script *source, const reins_vocab *vocab,
                        slice prelude) {
    size_t words = source->phrases.count + 1;
    *self = (script_cursor){
        .script = source,
        .vocab = vocab,
        .prelude = prelude,
        .last_toggle = malloc(words * sizeof *self->last_toggle),
    };
    if (!self->last_toggle ||
        (source->tokens.count > 0 && !adjustment_index_ready(&self->biased, vocab->count))) {
        return false;
    }
    memset(self->last_toggle, 0xFF, words * sizeof *self->last_toggle);
    return array_push(&self->scans, (script_scan){AUTOMATON_ROOT, 0}) &&
           array_push(&self->phases, (phase_event){.exit_of = NO_PHASE}) &&
           read_last_token(self, &(token_list){0});
}

bool script_cursor_push(script_cursor *self, const token_list *tokens) {
    script_scan scan = *array_last(&self->scans);
    return array_push(&self->scans, scan) && read_last_token(self, tokens);
}

void script_cursor_rewind(script_cursor *self, int32_t length) {
    self->scans.count = (size_t)length + 1;
    while (array_last(&self->phases)->length > length) {
        self->phases.count--;
    }
    while (self->toggles.count > 0 && array_last(&self->toggles)->length > length) {
        const toggle_event *match = &self->toggles.at[--self->toggles.count];
        self->last_toggle[match->word] = match->previous;
    }
}

/* How many times over a setting entry's deltas count now. */
static int times_active(const script_cursor *self, const script_entry *entry) {
    if (span_size(entry->deltas) == 0 || clock_of(self) >= entry->duration) {
        return 0;
    }
    int times = span_size(entry->phrases) == 0;
    for (uint32_t phrase = entry->phrases.first; phrase < entry->phrases.end; phrase++) {
        const toggle_event *last = last_match(self, self->script->finder.words[phrase].first);
        times += last && last->odd;
    }
    return times;
}

bool script_cursor_add_deltas(const script_cursor *self, double sums[SETTING_COUNT],
                              applied_delta_list *listed) {
    const script_entry *entry;
    for (uint32_t i = 0; (entry = entry_at(self, i)); i++) {
        int times = times_active(self, entry);
        for (uint32_t d = entry->deltas.first; times > 0 && d < entry->deltas.end; d++) {
            applied_delta applied = {script_detail(self->script, entry->at.line),
                                     self->script->deltas.at[d]};
            applied.change.amount *= times;
            sums[applied.change.setting] += applied.change.amount;
            if (listed && !array_push(listed, applied)) {
                return false;
            }
        }
    }
    return true;
}

/* Adds a bias, unless the entry, whose adjustments start at `first`, gives the token a larger one.
 */
static bool add_bias(script_cursor *self, adjustment bias, size_t first, adjustment_list *out) {
    adjustment *known = adjustment_find(&self->biased, out, first, bias.token);
    if (known && fabsf(bias.delta) > fabsf(known->delta)) {
        *known = bias;
    }
    return known || adjustment_add(&self->biased, out, bias);
}

bool script_cursor_adjust(script_cursor *self, const token_list *tokens, adjustment_list *out) {
    const script_entry *entry;
    for (uint32_t i = 0; (entry = entry_at(self, i)); i++) {
        size_t first = out->count;
        for (uint32_t phrase = entry->phrases.first;
             span_size(entry->biases) > 0 && phrase < entry->phrases.end; phrase++) {
            phrase_step step = next_step(self, tokens, entry, phrase);
            adjustment bias = {step.token, step.bias, BY_SCRIPT,
                               script_detail(self->script, entry->at.line)};
            if (step.bias != 0 && !add_bias(self, bias, first, out)) {
                return false;
            }
        }
    }
    return true;
}
