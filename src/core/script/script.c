#include "core/script/script.h"

#include "core/error.h"

static reins_status compile_entry(script *self, const script_entry *entry, const reins_vocab *vocab,
                                  reins_error *error) {
    for (uint32_t i = entry->phrases.first; i < entry->phrases.end; i++) {
        self->phrases.at[self->finder.words[i].first].toggles |= span_size(entry->deltas) > 0;
        if (!vocab || span_size(entry->biases) == 0) {
            continue;
        }
        script_phrase *phrase = &self->phrases.at[i];
        phrase->tokens.first = (uint32_t)self->tokens.count;
        reins_status status =
            vocab_spell(vocab, string_list_get(&self->texts, i), &self->tokens, error);
        if (status != REINS_OK) {
            if (error) {
                error->line = phrase->at.line;
                error->column = phrase->at.column;
            }
            return status;
        }
        phrase->tokens.end = (uint32_t)self->tokens.count;
    }
    return REINS_OK;
}

reins_status script_compile(script *self, const reins_vocab *vocab, reins_error *error) {
    if (!automaton_build(&self->finder, &self->texts)) {
        return error_memory(error);
    }
    for (size_t phase = 0; phase < self->phases.count; phase++) {
        span exits = self->phases.at[phase].exits;
        for (uint32_t i = exits.first; self->phases.at[phase].jumps && i < exits.end; i++) {
            self->phrases.at[self->finder.words[i].first].jump_from = (int32_t)phase;
        }
    }
    for (size_t i = 0; i < self->own.count; i++) {
        TRY(compile_entry(self, &self->own.at[i], vocab, error));
    }
    for (size_t i = 0; i < self->persistent.count; i++) {
        TRY(compile_entry(self, &self->persistent.at[i], vocab, error));
    }
    return REINS_OK;
}

void script_free(script *self) {
    string_list_free(&self->texts);
    array_free(&self->phrases);
    array_free(&self->biases);
    array_free(&self->deltas);
    array_free(&self->own);
    array_free(&self->persistent);
    array_free(&self->phases);
    array_free(&self->tokens);
    automaton_free(&self->finder);
}

float script_bias(const script *self, const script_entry *entry, uint32_t index, uint32_t length) {
    const float *biases = self->biases.at + entry->biases.first;
    if (entry->ramp && index + 1 < length) {
        return (float)(biases[0] + ((double)biases[1] - biases[0]) * index / (length - 1));
    }
    return biases[entry->ramp ? 1 : MIN(index, span_size(entry->biases) - 1)];
}

int32_t script_exit_of(const script *self, int32_t phase, int32_t word) {
    if (self->phrases.at[word].jump_from >= phase) {
        return self->phrases.at[word].jump_from;
    }
    span exits = self->phases.at[phase].exits;
    for (uint32_t i = exits.first; i < exits.end; i++) {
        if (self->finder.words[i].first == word) {
            return phase;
        }
    }
    return NO_PHASE;
}

int32_t script_exit_line(const script *self, int32_t phase) {
    return self->phrases.at[self->phases.at[phase].exits.first].at.line;
}
