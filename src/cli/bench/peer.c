#include "cli/bench/peer.h"

enum { SEED = 1 };

static float real(const reins_options *options, option_id id) {
    return (float)options->number[id];
}

bool peer_init(peer *self, const reins_options *options, int32_t vocab_size) {
    *self = (peer){
        .chain = llama_sampler_chain_init((llama_sampler_chain_params){.no_perf = true}),
        .candidates = malloc((size_t)vocab_size * sizeof *self->candidates),
        .vocab_size = vocab_size,
    };
    struct llama_sampler *samplers[] = {
        llama_sampler_init_top_n_sigma(real(options, OPT_top_n_sigma)),
        llama_sampler_init_top_k(options_int(options, OPT_top_k)),
        llama_sampler_init_top_p(real(options, OPT_top_p), 0),
        llama_sampler_init_min_p(real(options, OPT_min_p), 0),
        llama_sampler_init_xtc(real(options, OPT_xtc_probability), real(options, OPT_xtc_threshold),
                               0, SEED),
        /* The greedy sampler is libllama's quickest way to do what a temperature of 0 does. */
        real(options, OPT_temp) > 0 || real(options, OPT_dynatemp_range) > 0
            ? llama_sampler_init_temp_ext(real(options, OPT_temp),
                                          real(options, OPT_dynatemp_range),
                                          real(options, OPT_dynatemp_exponent))
            : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(samplers) && samplers[i]; i++) {
        llama_sampler_chain_add(self->chain, samplers[i]);
    }
    llama_sampler_chain_add(self->chain, samplers[COUNT_OF(samplers) - 1]
                                             ? llama_sampler_init_dist(SEED)
                                             : llama_sampler_init_greedy());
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
