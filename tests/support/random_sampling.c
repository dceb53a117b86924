#include "support/random_sampling.h"

#include <math.h>

void random_logits(dice *from, float *logits, int32_t count, bool ties) {
    double deviation = ROLL_FROM(from, ((double[]){0.1, 1, 2.5, 6}));
    double centre = roll_between(from, -20, 20);
    int masked_one_in = ROLL_FROM(from, ((int[]){INT32_MAX, INT32_MAX, 50, 2}));
    double grain = ties && one_in(from, 4) ? 0.5 : 0;
    for (int32_t i = 0; i < count; i++) {
        double value = centre + deviation * roll_normal(from);
        value = grain > 0 ? round(value / grain) * grain : value;
        logits[i] = one_in(from, masked_one_in) ? -INFINITY : (float)value;
    }
    for (int peaks = one_in(from, 2) ? roll(from, 60) : 0; peaks > 0; peaks--) {
        double height = roll_between(from, 12, 20) - log(peaks);
        logits[roll(from, count)] = (float)(centre + height);
    }
}

static void maybe(dice *from, reins_options *options, const char *name, double off, double low,
                  double high) {
    set_option(options, name, "%.3f", one_in(from, 2) ? off : roll_between(from, low, high));
}

void random_settings(dice *from, reins_options *options) {
    set_option(options, "top_k", "%d",
               ROLL_FROM(from, ((int[]){0, 0, 0, 1, 2, 5, 40, 40, 300, 5000})));
    set_option(options, "temp", "%.2f", one_in(from, 10) ? 0 : roll_between(from, 0.2, 2.5));
    maybe(from, options, "top_p", 1, 0, 0.999);
    maybe(from, options, "min_p", 0, 0.001, one_in(from, 4) ? 0.99 : 0.1);
    maybe(from, options, "top_n_sigma", 0, 0.2, 4);
    maybe(from, options, "dynatemp_range", 0, 0.1, 1);
    maybe(from, options, "dynatemp_exponent", 1, 0.3, 2);
    maybe(from, options, "xtc_probability", 0, 0.3, 1);
    maybe(from, options, "xtc_threshold", 0.1, 0.001, 0.6);
}
