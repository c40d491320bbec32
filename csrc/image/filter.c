#include "image/filter.h"

#include <math.h>

/* Pillow's cubic, and the one that PyTorch and OpenCV use when they do not antialias. */
#define SMOOTH_CUBIC (-0.5)
#define SHARP_CUBIC (-0.75)

static const int RADII[] = {[BILINEAR] = 1, [BICUBIC] = 2, [LANCZOS] = WIDEST_FILTER_RADIUS};

/* sinc(x) * sinc(x / 3). One sine gives the other, by the formula for a triple angle. */
static double lanczos(double x)
{
    if (x >= RADII[LANCZOS] || x < 1e-9)
        return x < 1;
    const double angle = M_PI / 3 * x, sine = sin(angle);
    return sine * sine * (3 - 4 * sine * sine) / (3 * angle * angle);
}

ALWAYS_INLINE double curve(int interpolation, double a, double distance)
{
    double x = fabs(distance);
    if (interpolation == BILINEAR)
        return MAX(1 - x, 0);
    if (interpolation == LANCZOS)
        return lanczos(x);
    if (x < 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

/* Pillow adds up the step rather than multiplying, which decides the ties. */
static void choose_nearest(struct filter *filter, const struct axis *axis)
{
    double step = (double)axis->length / axis->resized, position = step * 0.5;
    int first = axis->flipped_first ? axis->resized - axis->start - axis->count : axis->start;
    for (int index = 0; index < first + axis->count; index++, position += step) {
        if (index < first)
            continue;
        int source = MIN((int)position, axis->length - 1), output = index - first;
        if (axis->flipped_first) {
            source = axis->length - 1 - source;
            output = axis->count - 1 - output;
        }
        filter->firsts[output] = source;
        filter->counts[output] = 1;
        filter->weights[output * filter->stride] = 1 << WEIGHT_BITS;
    }
}

/* With antialiasing, taps beyond the edge are dropped, as in Pillow. Without, they count as the edge pixel.
 */
ALWAYS_INLINE void weigh(struct filter *filter, const struct axis *axis, const int interpolation,
                         const bool antialias, double support, double *running)
{
    const double scale = (double)axis->length / axis->resized, narrowing = RADII[interpolation] / support;
    const double a = antialias ? SMOOTH_CUBIC : SHARP_CUBIC;
    const int span = filter->stride, length = axis->length;
    for (int output = 0; output < axis->count; output++) {
        double center = (axis->start + output + 0.5) * scale;
        /* `span` keeps the argument positive, so that the cast rounds down. */
        int lowest = (int)(center - support + 0.5 + span) - span;
        int first = MAX(lowest, 0), count = MIN((int)(center + support + 0.5), length) - first;
        count = MIN(count, span);
        double sum = 0;
        for (int at = lowest; !antialias && at < 0; at++)
            sum += curve(interpolation, a, at + 0.5 - center);
        /* The trip count is fixed so that the branch predicts. */
        for (int tap = 0; tap < span; tap++)
            running[tap] = sum += curve(interpolation, a, (first + tap + 0.5 - center) * narrowing);
        /* Rounding the running sum, not each weight, makes them add up to exactly one: no bias. */
        double unit = (1 << WEIGHT_BITS) / (antialias ? running[count - 1] : 1);
        running[count - 1] = antialias ? running[count - 1] : 1;
        int16_t *weights = filter->weights + (size_t)output * span;
        for (int tap = 0, before = 0; tap < span; tap++) {
            int total = (int)(running[MIN(tap, count - 1)] * unit + (INT16_MAX + 0.5)) - INT16_MAX;
            weights[tap] = (int16_t)(total - before);
            before = total;
        }
        filter->firsts[output] = first;
        filter->counts[output] = count;
    }
}

enum status filter_build(struct filter *filter, const struct axis *axis, struct resampling resampling,
                         struct scratch *scratch)
{
    bool copies = resampling.interpolation == NEAREST || axis->length == axis->resized;
    double support = RADII[resampling.interpolation] *
                     (resampling.antialias ? MAX((double)axis->length / axis->resized, 1) : 1);
    size_t outputs = (size_t)axis->count, stride = copies ? 2 : ROUND_UP((size_t)ceil(2 * support), 2);
    *filter = (struct filter){
        .outputs = axis->count,
        .stride = (int)stride,
        .firsts = scratch_alloc(scratch, outputs * sizeof(int32_t)),
        .counts = scratch_alloc(scratch, outputs * sizeof(int32_t)),
        .weights = scratch_alloc(scratch, outputs * stride * sizeof(int16_t)),
    };
    double *running = scratch_alloc(scratch, stride * sizeof *running);
    if (!filter->firsts || !filter->counts || !filter->weights || !running)
        return STATUS_NO_MEMORY;

    if (copies) {
        memset(filter->weights, 0, outputs * stride * sizeof(int16_t));
        choose_nearest(filter, axis);
    } else if (resampling.interpolation == BILINEAR &&
               resampling.antialias) { /* the usual ones get loops of their own */
        weigh(filter, axis, BILINEAR, true, support, running);
    } else if (resampling.interpolation == BICUBIC && resampling.antialias) {
        weigh(filter, axis, BICUBIC, true, support, running);
    } else {
        weigh(filter, axis, resampling.interpolation, resampling.antialias, support, running);
    }

    int begin = filter->firsts[0], end = 0, taps = 0;
    for (int output = 0; output < axis->count; output++) {
        end = MAX(end, filter->firsts[output] + filter->counts[output]);
        taps = MAX(taps, filter->counts[output]);
        filter->firsts[output] -= begin;
    }
    filter->begin = axis->offset + begin;
    filter->end = axis->offset + end;
    filter->taps = taps;
    return STATUS_OK;
}

/* The outputs that fill up the last group repeat the last real one. */
static int real_output(const struct filter *filter, int output)
{
    return MIN(output, filter->outputs - 1);
}

static bool fits_windows(const struct filter *filter)
{
    for (int output = 0; output < filter->outputs; output += GROUP_OUTPUTS / 2)
        if (filter->firsts[real_output(filter, output + 3)] + 2 - filter->firsts[output] > WINDOW_BYTES)
            return false;
    return true;
}

static enum status lay_out_narrow(struct row_filter *rows, const struct filter *filter,
                                  struct scratch *scratch)
{
    const int pairs = rows->pairs = CEIL_DIV(filter->taps, 2);
    struct filter_group *groups = scratch_alloc(scratch, (size_t)rows->groups * sizeof *groups);
    int16_t *weights =
        scratch_alloc(scratch, (size_t)rows->groups * pairs * GROUP_OUTPUTS * 2 * sizeof *weights);
    if (!groups || !weights)
        return STATUS_NO_MEMORY;
    rows->narrow = groups;
    rows->weights = weights;
    rows->overread = 2 * pairs + WINDOW_BYTES;
    for (int group = 0; group < rows->groups; group++, weights += pairs * GROUP_OUTPUTS * 2) {
        for (int place = 0; place < GROUP_OUTPUTS; place++) {
            int output = real_output(filter, group * GROUP_OUTPUTS + place);
            int32_t *window = &groups[group].windows[place / 4];
            if (place % 4 == 0)
                *window = filter->firsts[output];
            uint32_t gather = 0x80018000u + 0x00010001u * (uint32_t)(filter->firsts[output] - *window);
            memcpy(groups[group].gather + 4 * place, &gather, sizeof gather);
            for (int pair = 0; pair < pairs; pair++)
                memcpy(weights + (pair * GROUP_OUTPUTS + place) * 2,
                       filter->weights + (size_t)output * filter->stride + 2 * pair, 2 * sizeof *weights);
        }
    }
    return STATUS_OK;
}

static enum status lay_out_wide(struct row_filter *rows, const struct filter *filter, struct scratch *scratch)
{
    size_t outputs = (size_t)rows->groups * GROUP_OUTPUTS;
    rows->overread = rows->taps = ROUND_UP(filter->taps, WIDE_TAP_MULTIPLE);
    int32_t *firsts = scratch_alloc(scratch, outputs * sizeof *firsts);
    int16_t *weights = scratch_alloc(scratch, outputs * rows->taps * sizeof *weights);
    if (!firsts || !weights)
        return STATUS_NO_MEMORY;
    rows->firsts = firsts;
    rows->weights = memset(weights, 0, outputs * rows->taps * sizeof *weights);
    for (size_t index = 0; index < outputs; index++) {
        size_t output = (size_t)real_output(filter, (int)index);
        firsts[index] = filter->firsts[output];
        memcpy(weights + index * rows->taps, filter->weights + output * filter->stride,
               (size_t)filter->taps * sizeof *weights);
    }
    return STATUS_OK;
}

enum status filter_for_rows(struct row_filter *rows, const struct filter *filter, struct scratch *scratch)
{
    *rows = (struct row_filter){.groups = CEIL_DIV(filter->outputs, GROUP_OUTPUTS)};
    bool narrow = filter->taps <= 2 * WIDE_TAP_MULTIPLE && fits_windows(filter);
    return narrow ? lay_out_narrow(rows, filter, scratch) : lay_out_wide(rows, filter, scratch);
}
