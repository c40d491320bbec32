#include "image/filter.h"

#include "image/filter_loops.h"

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

void weigh_scalar(struct filter *filter, const struct weighing *weighing)
{
    weigh_loop(filter, weighing);
}

enum status filter_build(struct filter *filter, const struct axis *axis, struct resampling resampling,
                         struct scratch *scratch)
{
    bool copies = resampling.interpolation == NEAREST || axis->length == axis->resized;
    double support = RADII[resampling.interpolation] *
                     (resampling.antialias ? MAX((double)axis->length / axis->resized, 1) : 1);
    size_t outputs = ROUND_UP((size_t)axis->count, WEIGHED_TOGETHER),
           stride = copies ? 2 : ROUND_UP((size_t)ceil(2 * support), 2);
    *filter = (struct filter){
        .outputs = axis->count,
        .stride = (int)stride,
        .firsts = scratch_alloc(scratch, outputs * sizeof(int32_t)),
        .counts = scratch_alloc(scratch, outputs * sizeof(int32_t)),
        .weights = scratch_alloc(scratch, outputs * stride * sizeof(int16_t)),
    };
    double(*running)[WEIGHED_TOGETHER] = scratch_alloc(scratch, stride * sizeof *running);
    if (!filter->firsts || !filter->counts || !filter->weights || !running)
        return STATUS_NO_MEMORY;

    if (copies) {
        memset(filter->weights, 0, outputs * stride * sizeof(int16_t));
        choose_nearest(filter, axis);
    } else {
        kernels.weigh(filter, &(struct weighing){axis, resampling, support, running});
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
