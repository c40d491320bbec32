/* A filter's weights, in the orders that the row kernels read. */
#include "image/filter.h"

/* The outputs that fill up the last group repeat the last real one. */
static int real_output(const struct filter *filter, int output)
{
    return MIN(output, filter->outputs - 1);
}

static int pairs_in_window(const struct filter *filter)
{
    int widest = 0;
    for (int output = 0; output < filter->outputs; output += GROUP_OUTPUTS / 2)
        widest = MAX(widest, filter->firsts[real_output(filter, output + 3)] - filter->firsts[output]);
    return (WINDOW_BYTES - widest) / 2;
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

/* The most source pixels that any `outputs` in a row read. */
static int longest_span(const struct filter *filter, int outputs)
{
    int longest = 0;
    for (int output = 0; output < filter->outputs; output += outputs)
        longest =
            MAX(longest, filter->firsts[real_output(filter, output + outputs - 1)] - filter->firsts[output]);
    return longest + filter->taps;
}

ALWAYS_INLINE enum status lay_out_spans(struct row_filter *rows, const struct filter *filter, const int lanes,
                                        struct scratch *scratch)
{
    const int count = CEIL_DIV(filter->outputs, SPAN_LANES) * lanes,
              steps = CEIL_DIV(filter->taps, 2 * lanes);
    struct filter_span *spans = scratch_alloc(scratch, (size_t)count * sizeof *spans);
    uint32_t *pairs = scratch_alloc(scratch, (size_t)count * steps * SPAN_LANES * sizeof *pairs);
    if (!spans || !pairs)
        return STATUS_NO_MEMORY;
    rows->spans = spans;
    rows->weights = (int16_t *)pairs;
    rows->pairs = steps;
    rows->lanes = lanes;
    rows->has_long_spans = longest_span(filter, SPAN_LANES / lanes) > SPAN_BYTES;
    rows->overread = SPAN_BYTES;
    for (int span = 0; span < count; span++, pairs += steps * SPAN_LANES) {
        const int first_output = span * (SPAN_LANES / lanes),
                  start = filter->firsts[real_output(filter, first_output)];
        spans[span].windows[0] = start;
        spans[span].windows[1] =
            MIN(start + SPAN_BYTES, filter->end - filter->begin); /* no tap lies beyond that */
        for (int lane = 0; lane < SPAN_LANES; lane++) {
            const int output = real_output(filter, first_output + lane / lanes),
                      first_tap = 2 * (lane % lanes);
            const uint32_t gather =
                0x10000u + 0x10001u * (uint32_t)(filter->firsts[output] - start + first_tap);
            memcpy(spans[span].gather + 4 * lane, &gather, sizeof gather);
            const int16_t *weights = filter->weights + (size_t)output * filter->stride;
            for (int step = 0, tap = first_tap; step < steps; step++, tap += 2 * lanes)
                pairs[step * SPAN_LANES + lane] =
                    lanes == 1 || tap < filter->stride ? load_le32(weights + tap) : 0;
        }
    }
    return STATUS_OK;
}

enum status filter_for_rows(struct row_filter *rows, const struct filter *filter, const struct kernels *table,
                            struct scratch *scratch)
{
    *rows = (struct row_filter){table->resample_spans, CEIL_DIV(filter->outputs, GROUP_OUTPUTS)};
    if (rows->kernel && longest_span(filter, SPAN_LANES) <= 2 * SPAN_BYTES)
        return lay_out_spans(rows, filter, 1, scratch);
    if (rows->kernel && longest_span(filter, SPAN_LANES / WIDE_SPAN_LANES) <= 2 * SPAN_BYTES)
        return lay_out_spans(rows, filter, WIDE_SPAN_LANES, scratch);
    rows->pairs_in_window = pairs_in_window(filter);
    const bool narrow = filter->taps <= 2 * WIDE_TAP_MULTIPLE && rows->pairs_in_window > 0;
    rows->kernel = narrow ? table->resample_narrow : table->resample_wide;
    return narrow ? lay_out_narrow(rows, filter, scratch) : lay_out_wide(rows, filter, scratch);
}
