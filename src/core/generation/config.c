#include "core/generation/config.h"

#include "core/error.h"

#include <math.h>
#include <string.h>
#include <sys/random.h>

reins_status config_read(generation_config *config, const reins_options *options,
                         reins_error *error) {
    const option_row *limits = &option_table[OPT_rewind_count_max];
    int32_t limit = options_int(options, OPT_rewind_count_max);
    limit = limit < 0 ? (int32_t)limits->fallback : limit == 0 ? (int32_t)limits->highest : limit;
    int32_t max_tokens = options_int(options, OPT_max_tokens);
    *config = (generation_config){
        .seed = (int64_t)options->number[OPT_seed],
        .max_tokens = max_tokens < 0 ? INT32_MAX : max_tokens,
        .rewind_limit = options_on(options, OPT_rewind) ? limit : 0,
        .banned_bias = options->number[OPT_banned_bias] < -BIAS_LIMIT
                           ? -INFINITY
                           : (float)options->number[OPT_banned_bias],
        .order = order_of_options(options),
        .n_probs = options_int(options, OPT_n_probs),
        .post_sampling_probs = options_on(options, OPT_post_sampling_probs),
        .ignore_eos = options_on(options, OPT_ignore_eos),
        .special = options_on(options, OPT_special),
    };
    memcpy(config->base, options->number, sizeof config->base);
    if (config->seed < 0) {
        uint32_t drawn;
        if (getentropy(&drawn, sizeof drawn) != 0) {
            return error_failed(error, "the system has no random seed to give; set one");
        }
        config->seed = drawn;
    }
    return seqrep_configure(&config->seqrep, options, error);
}
