#include "cli/bench/peer.h"

#include "core/sampler/order.h"

enum { SEED = 1, BREAKERS_MAX = 16, MIROSTAT_SAMPLE = 100 };

static float real(const reins_options *options, option_id id) {
    return (float)options->number[id];
}

static struct llama_sampler *dry_of(const reins_options *options, int32_t context,
                                    const struct llama_vocab *vocab) {
    const char *breakers[BREAKERS_MAX];
    const string_list *given = &options->texts[OPT_dry_sequence_breakers];
    size_t count = vocab ? MIN(string_list_count(given), BREAKERS_MAX) : 0;
    for (size_t i = 0; i < count; i++) {
        breakers[i] = string_list_get(given, i).bytes;
    }
    int32_t window = options_int(options, OPT_dry_penalty_last_n);
    return llama_sampler_init_dry(vocab,
#ifndef LLAMA_DRY_TAKES_NO_CONTEXT
                                  context,
#endif
                                  real(options, OPT_dry_multiplier), real(options, OPT_dry_base),
                                  options_int(options, OPT_dry_allowed_length),
                                  window < 0 ? context : window, breakers, count);
}

static struct llama_sampler *penalties_of(const peer *self, const reins_options *options,
                                          int32_t context) {
    (void)self;
    int32_t window = options_int(options, OPT_penalty_last_n);
    return llama_sampler_init_penalties(
#ifdef LLAMA_PENALTIES_TAKE_VOCAB
        self->vocab_size,
#endif
        window < 0 ? context : window, real(options, OPT_penalty_repeat),
        real(options, OPT_penalty_freq), real(options, OPT_penalty_present));
}

/* NULL for a sampler that libllama lacks, or that comes last. */
static struct llama_sampler *sampler_of(const peer *self, sampler_id id,
                                        const reins_options *options, int32_t context,
                                        const struct llama_vocab *vocab) {
    size_t least = (size_t)options_int(options, OPT_min_keep);
    switch (id) {
    case SAMPLER_PENALTIES:
        return penalties_of(self, options, context);
    case SAMPLER_DRY:
        return dry_of(options, context, vocab);
    case SAMPLER_TOP_N_SIGMA:
        return llama_sampler_init_top_n_sigma(real(options, OPT_top_n_sigma));
    case SAMPLER_TOP_K:
        return llama_sampler_init_top_k(options_int(options, OPT_top_k));
    case SAMPLER_TYPICAL:
        return llama_sampler_init_typical(real(options, OPT_typical_p), least);
    case SAMPLER_TOP_P:
        return llama_sampler_init_top_p(real(options, OPT_top_p), least);
    case SAMPLER_MIN_P:
        return llama_sampler_init_min_p(real(options, OPT_min_p), least);
    case SAMPLER_XTC:
        return llama_sampler_init_xtc(real(options, OPT_xtc_probability),
                                      real(options, OPT_xtc_threshold), least, SEED);
    case SAMPLER_TEMPERATURE:
        return llama_sampler_init_temp_ext(real(options, OPT_temp),
                                           real(options, OPT_dynatemp_range),
                                           real(options, OPT_dynatemp_exponent));
    default:
        return NULL;
    }
}

static void add_last(peer *self, const reins_options *options, const sampler_order *order) {
    float tau = real(options, OPT_mirostat_tau);
    float eta = real(options, OPT_mirostat_eta);
    struct llama_sampler *last;
    if (options_on(options, OPT_mirostat)) {
        llama_sampler_chain_add(self->chain, llama_sampler_init_temp(real(options, OPT_temp)));
        last = options_int(options, OPT_mirostat) == 1
                   ? llama_sampler_init_mirostat(self->vocab_size, SEED, tau, eta, MIROSTAT_SAMPLE)
                   : llama_sampler_init_mirostat_v2(SEED, tau, eta);
    } else if (order_has(order, SAMPLER_ADAPTIVE_P) && real(options, OPT_adaptive_target) >= 0) {
        last = llama_sampler_init_adaptive_p(real(options, OPT_adaptive_target),
                                             real(options, OPT_adaptive_decay), SEED);
    } else {
        last = llama_sampler_init_dist(SEED);
    }
    llama_sampler_chain_add(self->chain, last);
}

bool peer_init(peer *self, const reins_options *options, int32_t vocab_size, int32_t context,
               const struct llama_vocab *vocab) {
    *self = (peer){
        .chain = llama_sampler_chain_init((llama_sampler_chain_params){.no_perf = true}),
        .candidates = malloc((size_t)vocab_size * sizeof *self->candidates),
        .vocab_size = vocab_size,
    };
    if (real(options, OPT_temp) == 0) {
        llama_sampler_chain_add(self->chain, llama_sampler_init_greedy());
        return self->candidates != NULL;
    }
    sampler_order order = order_of_options(options);
    for (int i = 0; i < order.count; i++) {
        bool runs = !options_on(options, OPT_mirostat) || order.at[i] < PENALTY_SAMPLERS;
        struct llama_sampler *sampler =
            runs ? sampler_of(self, order.at[i], options, context, vocab) : NULL;
        if (sampler) {
            llama_sampler_chain_add(self->chain, sampler);
        }
    }
    add_last(self, options, &order);
    return self->candidates != NULL;
}

void peer_free(peer *self) {
    llama_sampler_free(self->chain);
    free(self->candidates);
}

llama_token_data_array peer_apply(peer *self, const float *logits) {
    for (llama_token token = 0; token < self->vocab_size; token++) {
        self->candidates[token] = (llama_token_data){token, logits[token], 0};
    }
    llama_token_data_array array = {self->candidates, (size_t)self->vocab_size, -1, false};
    llama_sampler_apply(self->chain, &array);
    return array;
}
