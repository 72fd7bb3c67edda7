/* The passes of the fit over all windows. design.py has the regression, and noise.py the variances.
 * Most of a pass is finding each piece's term, so it serves several counters at once, with a lane for each. */

#include "fit.h"

#define INLINED __attribute__((always_inline)) static inline

enum { LANES = 4 };
#define EACH_LANE _Pragma("GCC unroll 4") for (int lane = 0; lane < LANES; lane++)

/* Every processor that we build for has registers of two doubles. */
typedef double pair __attribute__((vector_size(2 * sizeof(double)), aligned(sizeof(double))));
typedef struct {
    pair halves[2];
} lanes;
#define LANE(of) (of).halves[lane / 2][lane % 2]
/* Variances need few digits, and so four fit one register. */
typedef float short_lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

/* The windows from `first` to `last`. Values and sums are for each term, then pauses, then each term's excess. */
struct design {
    int64_t first, last, terms;
    const int64_t *starts;
    const uint16_t *columns;
    const float *weights, *running, *cut, *divided; /* `divided` is NULL if no kernels ran side by side */
    const double *paused;
};

struct counters {
    const double *samples[LANES]; /* NaN where there is none */
    /* The sources of noise. `launch` and `cut` are for each term. */
    const short_lanes *sampler, *launch, *cut, *concurrency;
    double tails;
};

/* A window without a sample has a residual and a weight of 0. The weight is `trust` over the variance. */
struct residual {
    lanes value;
    short_lanes variance, weight;
};

INLINED void add(lanes *restrict sum, double factor, const lanes *restrict values) {
    sum->halves[0] += factor * values->halves[0];
    sum->halves[1] += factor * values->halves[1];
}

INLINED lanes predict(const struct design *d, int64_t window, const lanes *values) {
    lanes sum = {{{0}, {0}}};
    add(&sum, d->paused[window], values + d->terms);
    for (int64_t at = d->starts[window]; at < d->starts[window + 1]; at++)
        add(&sum, d->weights[at], values + d->columns[at]);
    if (d->divided)
        for (int64_t at = d->starts[window]; at < d->starts[window + 1]; at++)
            add(&sum, d->divided[at], values + d->terms + 1 + d->columns[at]);
    return sum;
}

/* The transpose of `predict`. */
INLINED void project(const struct design *d, int64_t window, lanes factor, lanes *sums) {
    add(sums + d->terms, d->paused[window], &factor);
    for (int64_t at = d->starts[window]; at < d->starts[window + 1]; at++)
        add(sums + d->columns[at], d->weights[at], &factor);
    if (d->divided)
        for (int64_t at = d->starts[window]; at < d->starts[window + 1]; at++)
            add(sums + d->terms + 1 + d->columns[at], d->divided[at], &factor);
}

INLINED short_lanes variance_of_piece(const struct design *d, const struct counters *c, int64_t at) {
    float running = d->running[at], cut = d->cut[at];
    return running * running * c->launch[d->columns[at]] + cut * cut * c->cut[d->columns[at]];
}

INLINED struct residual residual(const struct design *d, const struct counters *c, int64_t window,
                                 const lanes *values) {
    lanes value = predict(d, window, values);
    short_lanes variance = *c->sampler, rounded = {0}, known = {0};
    for (int64_t at = d->starts[window]; at < d->starts[window + 1]; at++)
        variance += variance_of_piece(d, c, at);
    if (d->divided) {
        float shared = 0;
        for (int64_t at = d->starts[window]; at < d->starts[window + 1]; at++)
            shared += d->divided[at];
        variance += shared * shared * *c->concurrency;
    }
    EACH_LANE {
        double sample = c->samples[lane][window];
        known[lane] = __builtin_isfinite(sample) ? 1 : 0;
        LANE(value) = __builtin_isfinite(sample) ? sample - LANE(value) : 0;
        rounded[lane] = (float)LANE(value);
    }
    float tails = (float)c->tails;
    return (struct residual){value, variance, known * (tails + 1) / (tails * variance + rounded * rounded)};
}

/* Gives each window its weight, and adds up the weighted residuals in `sums`. */
EXPORTED void tk_weigh_windows(const struct design *d, const struct counters *c, const lanes *values,
                               short_lanes *weights, lanes *sums) {
    for (int64_t window = d->first; window < d->last; window++) {
        struct residual r = residual(d, c, window, values);
        weights[window] = r.weight;
        EACH_LANE LANE(r.value) *= r.weight[lane];
        project(d, window, r.value, sums);
    }
}

/* The product of the weighted normal equations' matrix with `values`. */
EXPORTED void tk_normal_product(const struct design *d, const short_lanes *weights, const lanes *values, lanes *sums) {
    for (int64_t window = d->first; window < d->last; window++) {
        lanes predicted = predict(d, window, values);
        EACH_LANE LANE(predicted) *= weights[window][lane];
        project(d, window, predicted, sums);
    }
}

/* Adds up each term's part of the residuals: all in a window `inside` one launch, and elsewhere as much as the term
 * adds to the variance. The sum for pauses gets the residuals that are too high by over `limit` squared standard
 * deviations, times their windows' `length`. */
EXPORTED void tk_divide_residuals(const struct design *d, const struct counters *c, const lanes *values,
                                  const uint8_t *inside, const double *length, double limit, lanes *sums) {
    short_lanes parts[d->terms];
    __builtin_memset(parts, 0, sizeof parts);
    for (int64_t window = d->first; window < d->last; window++) {
        struct residual r = residual(d, c, window, values);
        if (inside[window]) {
            add(sums + d->columns[d->starts[window]], 1, &r.value);
            continue;
        }
        /* Here no window is trusted more than fully. */
        short_lanes most = 1 / r.variance, factor = {0};
        EACH_LANE {
            double value = LANE(r.value);
            factor[lane] = (r.weight[lane] < most[lane] ? r.weight[lane] : most[lane]) * (float)value;
            if (value * __builtin_fabs(value) > limit * r.variance[lane])
                LANE(sums[d->terms]) += value * length[window];
        }
        for (int64_t at = d->starts[window]; at < d->starts[window + 1]; at++)
            parts[d->columns[at]] += variance_of_piece(d, c, at) * factor;
    }
    for (int64_t term = 0; term < d->terms; term++)
        EACH_LANE LANE(sums[term]) += parts[term][lane];
}
