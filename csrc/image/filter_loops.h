/* The kernel that works out a filter's weights: plain loops over several outputs at a time, which are
 * compiled once for each instruction set. */
#ifndef RECIO_IMAGE_FILTER_LOOPS_H
#define RECIO_IMAGE_FILTER_LOOPS_H

#include <math.h>

#include "image/filter.h"

enum { WEIGHED_TOGETHER = 8 };

struct weighing {
    const struct axis *axis;
    struct resampling resampling;
    double support;                      /* how far from its centre an output reaches, in source pixels */
    double (*running)[WEIGHED_TOGETHER]; /* room for each tap */
};

/* Pillow's cubic, and the one that PyTorch and OpenCV use when they do not antialias. */
#define SMOOTH_CUBIC (-0.5)
#define SHARP_CUBIC (-0.75)

static const int RADII[] = {[BILINEAR] = 1, [BICUBIC] = 2, [LANCZOS] = WIDEST_FILTER_RADIUS};

/* sinc(x) * sinc(x / 3). One sine gives the other, by the formula for a triple angle. */
static inline double lanczos(double x)
{
    if (x >= RADII[LANCZOS] || x < 1e-9)
        return x < 1;
    const double angle = M_PI / 3 * x, sine = sin(angle);
    return sine * sine * (3 - 4 * sine * sine) / (3 * angle * angle);
}

ALWAYS_INLINE double curve(int interpolation, double a, double distance)
{
    const double x = fabs(distance);
    if (interpolation == BILINEAR)
        return MAX(1 - x, 0);
    if (interpolation == LANCZOS)
        return lanczos(x);
    const double near = ((a + 2) * x - (a + 3)) * x * x + 1, far = (((x - 5) * x + 8) * x - 4) * a;
    return x < 1 ? near : x < 2 ? far : 0;
}

#define EACH_OUTPUT(lane) _Pragma("GCC unroll 1") for (int lane = 0; lane < WEIGHED_TOGETHER; lane++)

/* With antialiasing, taps beyond the edge are dropped, as in Pillow. Without, they count as the edge pixel.
 * It writes up to a whole number of WEIGHED_TOGETHER outputs. */
ALWAYS_INLINE void weigh_outputs(struct filter *filter, const struct weighing *weighing,
                                 const int interpolation, const bool antialias)
{
    const struct axis axis = *weighing->axis;
    const double support = weighing->support, narrowing = RADII[interpolation] / support;
    const double scale = (double)axis.length / axis.resized, a = antialias ? SMOOTH_CUBIC : SHARP_CUBIC;
    const int span = filter->stride;
    for (int output = 0; output < axis.count; output += WEIGHED_TOGETHER) {
        double centers[WEIGHED_TOGETHER], starts[WEIGHED_TOGETHER], lasts[WEIGHED_TOGETHER],
            sums[WEIGHED_TOGETHER] = {0};
        int lowest[WEIGHED_TOGETHER], firsts[WEIGHED_TOGETHER], counts[WEIGHED_TOGETHER],
            before[WEIGHED_TOGETHER] = {0};
        EACH_OUTPUT(lane)
        {
            centers[lane] = (axis.start + MIN(output + lane, axis.count - 1) + 0.5) * scale;
            /* `span` keeps the argument positive, so that the cast rounds down. */
            lowest[lane] = (int)(centers[lane] - support + 0.5 + span) - span;
            firsts[lane] = MAX(lowest[lane], 0);
            const int end = (int)(centers[lane] + support + 0.5);
            counts[lane] = MIN(MIN(end, axis.length) - firsts[lane], span);
            starts[lane] = firsts[lane] + 0.5;
            lasts[lane] = counts[lane] - 1;
        }
        for (int lane = 0; !antialias && lane < WEIGHED_TOGETHER; lane++)
            for (int at = lowest[lane]; at < 0; at++)
                sums[lane] += curve(interpolation, a, at + 0.5 - centers[lane]);
        for (int tap = 0; tap < span; tap++) {
            double *restrict running = weighing->running[tap];
            EACH_OUTPUT(lane)
            {
                const double weight =
                    curve(interpolation, a, (starts[lane] + tap - centers[lane]) * narrowing);
                sums[lane] += tap <= lasts[lane] ? weight : 0;
                running[lane] = antialias || tap < lasts[lane] ? sums[lane] : 1;
            }
        }
        /* Rounding the running sum, not each weight, makes them add up to exactly one: no bias. */
        double units[WEIGHED_TOGETHER];
        EACH_OUTPUT(lane)
        units[lane] = (1 << WEIGHT_BITS) / (antialias ? sums[lane] : 1);
        for (int tap = 0; tap < span; tap += 2) {
            const double *restrict running = weighing->running[tap], *restrict next =
                                                                         weighing->running[tap + 1];
            uint32_t pairs[WEIGHED_TOGETHER];
            EACH_OUTPUT(lane)
            {
                const int first = (int)(running[lane] * units[lane] + (INT16_MAX + 0.5)) - INT16_MAX;
                const int second = (int)(next[lane] * units[lane] + (INT16_MAX + 0.5)) - INT16_MAX;
                pairs[lane] = ((uint32_t)(first - before[lane]) & 0xFFFF) | (uint32_t)(second - first) << 16;
                before[lane] = second;
            }
            for (int lane = 0; lane < WEIGHED_TOGETHER; lane++)
                memcpy(filter->weights + (size_t)(output + lane) * span + tap, &pairs[lane], sizeof *pairs);
        }
        memcpy(filter->firsts + output, firsts, sizeof firsts);
        memcpy(filter->counts + output, counts, sizeof counts);
    }
}

/* The usual filters get loops of their own. */
ALWAYS_INLINE void weigh_loop(struct filter *filter, const struct weighing *weighing)
{
    const struct resampling resampling = weighing->resampling;
    if (resampling.interpolation == BILINEAR && resampling.antialias)
        weigh_outputs(filter, weighing, BILINEAR, true);
    else if (resampling.interpolation == BICUBIC && resampling.antialias)
        weigh_outputs(filter, weighing, BICUBIC, true);
    else
        weigh_outputs(filter, weighing, resampling.interpolation, resampling.antialias);
}

void weigh_scalar(struct filter *filter, const struct weighing *weighing);

#endif
