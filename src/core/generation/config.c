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
    int32_t budget = options_int(options, OPT_reasoning_budget);
    int32_t banned_n = options_int(options, OPT_banned_n);
    *config = (generation_config){
        .seed = (int64_t)options->number[OPT_seed],
        .max_tokens = max_tokens < 0 ? INT32_MAX : max_tokens,
        .rewind_limit = options_on(options, OPT_rewind) ? limit : 0,
        .banned_bias = options->number[OPT_banned_bias] < -BIAS_LIMIT
                           ? -INFINITY
                           : (float)options->number[OPT_banned_bias],
        .banned_n = banned_n < 0 ? INT32_MAX : banned_n,
        .soft_bans = options->number[OPT_ban_strength] < 1,
        .soft_bias = (float)(-10 * log(10) * options->number[OPT_ban_strength]),
        .bans_apply = {[IN_ANSWER] = !options_chose(options, OPT_ban_scope, "reasoning"),
                       [IN_REASONING] = !options_chose(options, OPT_ban_scope, "answer")},
        .pattern_hold = options_int(options, OPT_banbuffer_size),
        .budget = {budget < 0 ? INT32_MAX : budget, options_int(options, OPT_reasoning_grace)},
        .order = order_of_options(options),
        .guards_loops = options_on(options, OPT_loop_guard),
        .loops = loop_config_of(options),
        .reuse = reuse_config_of(options),
        .n_probs = options_int(options, OPT_n_probs),
        .prefill_bytes = options_int(options, OPT_prefill_bytes),
        .script_follows_prefill = options_on(options, OPT_script_follows_prefill),
        .post_sampling_probs = options_on(options, OPT_post_sampling_probs),
        .stops_answer_only = options_chose(options, OPT_stop_scope, "answer"),
        .reasons_only_first = options_chose(options, OPT_reasoning_start, "first"),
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
    TRY(draft_list_read(&config->drafts, options, error));
    return seqrep_configure(&config->seqrep, options, error);
}

reins_status options_check_settings(const reins_options *options, reins_error *error) {
    return config_read(&(generation_config){0}, options, error);
}
