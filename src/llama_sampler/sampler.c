/* libllama's sampler interface over reins_generation_propose. */
#include "core/error.h"
#include "llama_sampler/vocab.h"

#include <math.h>

typedef struct {
    const text_tokenizer *tokenizer;
    const reins_rules *rules;
    const reins_options *options;
    const reins_grammar *grammar; /* may be NULL */
    float *row;

    token_list tokens;            /* all that were accepted */
    reins_generation *generation; /* NULL until it is applied to a reply's first token */
    int32_t prompt_length;        /* of that reply */
    reins_error fault;
} sampler_state;

static struct llama_sampler *wrap(sampler_state from, reins_error *error);

static const char *name(const struct llama_sampler *sampler) {
    (void)sampler;
    return "reins";
}

static void end_reply(sampler_state *self) {
    reins_generation_free(self->generation);
    self->generation = NULL;
}

static void accept_token(struct llama_sampler *sampler, llama_token token) {
    sampler_state *self = sampler->ctx;
    if (!array_push(&self->tokens, token)) {
        (void)error_memory(&self->fault);
    }
    if (llama_vocab_is_eog(self->tokenizer->vocab, token)) {
        end_reply(self);
    }
}

/* Candidates that an earlier sampler removed are masked. */
static reins_status fill_row(sampler_state *self, const llama_token_data_array *candidates) {
    size_t width = self->tokenizer->table.pieces.count;
    for (size_t token = 0; token < width; token++) {
        self->row[token] = -INFINITY;
    }
    for (size_t i = 0; i < candidates->size; i++) {
        llama_token_data each = candidates->data[i];
        if ((size_t)each.id >= width) {
            return error_input(&self->fault, "the candidate %d is no token of this model", each.id);
        }
        self->row[each.id] = each.logit;
    }
    return REINS_OK;
}

static reins_status propose(sampler_state *self, const llama_token_data_array *candidates,
                            reins_step *step) {
    TRY(self->fault.status);
    TRY(fill_row(self, candidates));
    if (!self->generation) {
        self->prompt_length = (int32_t)self->tokens.count;
        self->generation = reins_generation_new(self->rules, self->options, self->tokens.at,
                                                self->prompt_length, &self->fault);
        TRY(self->fault.status);
        TRY(self->grammar
                ? reins_generation_use_grammar(self->generation, self->grammar, &self->fault)
                : REINS_OK);
    }
    TRY(reins_generation_propose(self->generation, self->tokens.at + self->prompt_length,
                                 (int32_t)self->tokens.count - self->prompt_length, self->row, step,
                                 &self->fault));
    return step->finish == REINS_FINISH_DEAD_END
               ? error_failed(&self->fault, "the bans and masks left no token to choose")
               : REINS_OK;
}

static void apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    sampler_state *self = sampler->ctx;
    reins_step step;
    if (propose(self, candidates, &step) != REINS_OK) {
        step.token = llama_vocab_eos(self->tokenizer->vocab);
    }
    if (candidates->size > 0) {
        candidates->data[0] = (llama_token_data){.id = step.token, .logit = 0, .p = 1};
        candidates->size = 1;
        candidates->selected = 0;
        candidates->sorted = true;
    }
}

static void reset(struct llama_sampler *sampler) {
    sampler_state *self = sampler->ctx;
    end_reply(self);
    self->tokens.count = 0;
    self->fault.status = REINS_OK;
}

static void free_state(struct llama_sampler *sampler) {
    sampler_state *self = sampler->ctx;
    end_reply(self);
    array_free(&self->tokens);
    free(self->row);
    free(self);
}

static struct llama_sampler *clone_sampler(const struct llama_sampler *sampler) {
    return wrap(*(const sampler_state *)sampler->ctx, NULL);
}

/* libllama takes it as mutable, but only reads it. */
static const struct llama_sampler_i interface = {.name = name,
                                                 .accept = accept_token,
                                                 .apply = apply,
                                                 .reset = reset,
                                                 .clone = clone_sampler,
                                                 .free = free_state};

/* A sampler with a copy of its own of all that `from` owns. */
static struct llama_sampler *wrap(sampler_state from, reins_error *error) {
    sampler_state *self = malloc(sizeof *self);
    if (!self) {
        (void)error_memory(error);
        return NULL;
    }
    *self = from;
    self->tokens = (token_list){0};
    self->generation = from.generation ? reins_generation_clone(from.generation, error) : NULL;
    self->row = malloc(from.tokenizer->table.pieces.count * sizeof *self->row);
    if (!self->row || (from.generation && !self->generation) ||
        !array_reserve(&self->tokens, from.tokens.count + 1)) {
        free_state(&(struct llama_sampler){.ctx = self});
        (void)error_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < from.tokens.count; i++) {
        self->tokens.at[self->tokens.count++] = from.tokens.at[i];
    }
    return llama_sampler_init((struct llama_sampler_i *)&interface, self);
}

struct llama_sampler *reins_llama_sampler_new(const reins_llama *llama, const reins_rules *rules,
                                              const reins_options *options, reins_error *error) {
    /* Options that can't work are refused now, while there is a way to say so. */
    reins_generation *trial = reins_generation_new(rules, options, NULL, 0, error);
    if (!trial) {
        return NULL;
    }
    reins_generation_free(trial);
    return wrap((sampler_state){.tokenizer = &llama->tokenizer, .rules = rules, .options = options},
                error);
}

reins_status reins_llama_sampler_use_grammar(struct llama_sampler *sampler,
                                             const reins_grammar *compiled, reins_error *error) {
    if (sampler->iface != &interface) {
        return error_input(error, "this sampler is not one of Reins's");
    }
    ((sampler_state *)sampler->ctx)->grammar = compiled;
    return REINS_OK;
}

reins_status reins_llama_sampler_status(const struct llama_sampler *sampler, reins_error *error) {
    if (sampler->iface != &interface) {
        return error_input(error, "this is not a sampler from reins_llama_sampler_new");
    }
    const sampler_state *self = sampler->ctx;
    if (self->fault.status != REINS_OK && error) {
        *error = self->fault;
    }
    return self->fault.status;
}
