/* Resampling weights for one axis, in 16-bit fixed point. */
#ifndef RECIO_IMAGE_FILTER_H
#define RECIO_IMAGE_FILTER_H

#include "base/scratch.h"
#include "image/plan.h"
#include "kernels.h"

enum {
    WEIGHT_BITS = 14,
    WEIGHT_ROUNDING = 1 << (WEIGHT_BITS - 1),
    GROUP_OUTPUTS = 8,
    WINDOW_BYTES = 16,
    WIDE_TAP_MULTIPLE = 16,
    SPAN_BYTES = 64,
    SPAN_LANES = 16,
    WIDE_SPAN_LANES = 4,
};

/* Output i is the sum over t < counts[i] of weights[i * stride + t] * source[begin + firsts[i] + t]. The
 * weights behind those are zero. `firsts` never decreases. */
struct filter {
    int outputs;
    int begin, end; /* the source pixels in use */
    int taps;       /* the highest count */
    int stride;
    int32_t *firsts, *counts;
    int16_t *weights;
};

/* Eight outputs. For a pair of taps, each four of them gather from one window of 16 source bytes; the next
 * pair's window lies two bytes further. */
struct filter_group {
    uint8_t gather[2 * WINDOW_BYTES]; /* a byte shuffle to 16-bit values: tap, 0x80, next tap, 0x80, ... */
    int32_t windows[2];
};

/* Sixteen lanes that each apply a pair of taps: one lane for each output, or WIDE_SPAN_LANES. All their taps
 * lie in one window of SPAN_BYTES, or for long spans in two. */
struct filter_span {
    _Alignas(SPAN_BYTES)
        uint8_t gather[4 * SPAN_LANES]; /* the first step's places: tap, unused, next tap, unused, ... */
    int32_t windows[2];
};

/* A filter laid out for the row kernels, which work on whole groups. */
struct row_filter {
    resample_kernel *kernel;
    int groups;
    /* Narrow: weights are [group][pair][output][2]. */
    int pairs;
    int pairs_in_window;               /* how many in a row every window holds */
    const struct filter_group *narrow; /* NULL when four outputs lie too far apart for one window */
    /* Spans, instead of either, where there is a kernel for them: weights are [span][pair][lane][2]. */
    const struct filter_span *spans;
    int lanes; /* for each output */
    bool has_long_spans;
    /* Wide: weights are [output][taps], taps being a multiple of WIDE_TAP_MULTIPLE. */
    int taps;
    const int32_t *firsts;
    const int16_t *weights;
    int overread; /* how far past the source row the kernels may read, for weights that are zero */
};

enum status filter_build(struct filter *filter, const struct axis *axis, struct resampling resampling,
                         struct scratch *scratch);
/* Also chooses its kernel from `table`. */
enum status filter_for_rows(struct row_filter *rows, const struct filter *filter, const struct kernels *table,
                            struct scratch *scratch);

#endif
