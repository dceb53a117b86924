#include "support/reference_repetition.h"

#include "core/repetition/seqrep.h"
#include "support/testing.h"

#include <float.h>
#include <math.h>

static int window_start(const repetition_input *in, double last_n) {
    return last_n < 0 ? 0 : (int)fmax((double)in->history->count - last_n, 0);
}

typedef struct {
    const reins_token *x;
    int first, merge, cap;
    int longest, earliest;
} all_walks;

/* One step at a time. `matched` is the needle's last matched position. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than the cap
static void take_steps(all_walks *w, int a, int b, int credits, int steps, int matched) {
    w->longest = MAX(w->longest, steps);
    if (steps == w->cap) {
        w->earliest = MIN(w->earliest, matched);
        return;
    }
    if (b < w->first || a <= b) {
        return;
    }
    if (w->x[a] == w->x[b]) {
        take_steps(w, a - 1, b - 1, credits, steps + 1, a);
        return;
    }
    for (int needle = 1; credits > 0 && needle <= w->merge; needle++) {
        for (int hay = 1; hay <= (needle == 1 ? w->merge : 1); hay++) {
            if (b - hay + 1 >= w->first && a - needle + 1 > b) {
                take_steps(w, a - needle, b - hay, credits - 1, steps + 1, matched);
            }
        }
    }
}

static all_walks walk_from(const repetition_input *in, int h, option_id cap) {
    all_walks w = {in->history->at,
                   window_start(in, in->options->number[OPT_seqrep_last_n]),
                   options_int(in->options, OPT_seqrep_merge),
                   options_int(in->options, cap),
                   0,
                   INT32_MAX};
    take_steps(&w, (int)in->history->count - 1, h, options_int(in->options, OPT_seqrep_tolerance),
               0, INT32_MAX);
    return w;
}

int reference_length(const repetition_input *in, int h) {
    return walk_from(in, h, OPT_seqrep_max_length).longest;
}

int reference_long_repeat(const repetition_input *in) {
    int last = (int)in->history->count - 1;
    const reins_token *x = in->history->at;
    int earliest = INT32_MAX;
    for (int h = 0; options_on(in->options, OPT_seqrep_rewind_length) && h < last; h++) {
        if (x[h] == x[last] && !vocab_is(in->vocab, x[last], REINS_PIECE_SPECIAL)) {
            int start = walk_from(in, h, OPT_seqrep_rewind_length).earliest;
            earliest = MIN(earliest, start);
        }
    }
    return earliest == INT32_MAX ? -1 : earliest;
}

static bool is_breaker(const repetition_input *in, reins_token token) {
    slice text = vocab_text(in->vocab, token);
    bool found = false;
    for (const char *at = text.bytes; at < text.bytes + text.size; at++) {
        found |= *at == '\n' || *at == ':' || *at == '"' || *at == '*';
    }
    return found;
}

/* The exact repeat that ends at h, or -1 if DRY leaves the token after it alone. */
static int dry_length(const repetition_input *in, int h) {
    const reins_token *x = in->history->at;
    int last = (int)in->history->count - 1;
    int first = window_start(in, in->settings[OPT_dry_penalty_last_n]);
    int length = 0;
    while (length < 256 && h - length >= first && x[h - length] == x[last - length] &&
           !is_breaker(in, x[last - length])) {
        length++;
    }
    bool on = in->settings[OPT_dry_multiplier] != 0 && in->settings[OPT_dry_base] >= 1;
    return on && h >= first && length >= in->settings[OPT_dry_allowed_length] &&
                   !is_breaker(in, x[h + 1])
               ? length
               : -1;
}

static float delta_of(const repetition_input *in, sampler_id sampler, reins_token token,
                      int measure) {
    const double *settings = in->settings;
    if (sampler == SAMPLER_PENALTIES) {
        return -((float)measure * (float)settings[OPT_penalty_freq] +
                 (float)settings[OPT_penalty_present]);
    }
    if (sampler == SAMPLER_DRY) {
        float excess = (float)(measure - settings[OPT_dry_allowed_length]);
        return -fminf((float)settings[OPT_dry_multiplier] *
                          powf((float)settings[OPT_dry_base], excess),
                      FLT_MAX);
    }
    bool mid_word = continues_word(in->vocab, *array_last(in->history), token);
    return (float)-(
        (settings[OPT_seqrep_presence_penalty] + settings[OPT_seqrep_length_penalty] * measure) *
        (mid_word ? settings[OPT_seqrep_mid_word_scale] : 1));
}

/* The token's count or longest repeat, or -1. */
static int measure_of(const repetition_input *in, sampler_id sampler, reins_token token) {
    const double *settings = in->settings;
    bool counts = settings[OPT_penalty_repeat] != 1 || settings[OPT_penalty_freq] != 0 ||
                  settings[OPT_penalty_present] != 0;
    int shortest = options_int(in->options, OPT_seqrep_min_length);
    int measure = -1;
    for (int at = 0; (size_t)at < in->history->count; at++) {
        int length = -1;
        if (in->history->at[at] != token) {
            continue;
        }
        if (sampler == SAMPLER_PENALTIES && counts &&
            at >= window_start(in, settings[OPT_penalty_last_n])) {
            length = MAX(measure, 0) + 1;
        } else if (sampler == SAMPLER_DRY && at > 0) {
            length = dry_length(in, at - 1);
        } else if (sampler == SAMPLER_SEQREP && at > 0 && shortest > 0 &&
                   !vocab_is(in->vocab, token, REINS_PIECE_SPECIAL)) {
            length = reference_length(in, at - 1);
            length = length >= shortest ? length : -1;
        }
        measure = MAX(measure, length);
    }
    return measure;
}

void reference_penalties(const repetition_input *in, adjustment_list lists[PENALTY_SAMPLERS]) {
    static const adjustment_source sources[] = {BY_PENALTIES, BY_DRY, BY_SEQREP};
    sampler_order order = order_of_options(in->options);
    bool *seen = calloc((size_t)in->vocab->count, sizeof *seen);
    must(seen);
    for (size_t at = 0; at < in->history->count; at++) {
        seen[in->history->at[at]] = true;
    }
    for (sampler_id sampler = 0; sampler < PENALTY_SAMPLERS; sampler++) {
        for (reins_token token = 0; order_has(&order, sampler) && token < in->vocab->count;
             token++) {
            int measure = seen[token] ? measure_of(in, sampler, token) : -1;
            if (measure >= 0) {
                adjustment found = {token, delta_of(in, sampler, token, measure), sources[sampler],
                                    measure};
                must(array_push(&lists[sampler], found));
            }
        }
    }
    free(seen);
}
