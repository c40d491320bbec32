/* OpenCV's resizing. Nearest and bilinear are bit for bit, because that is what MXNet's pixels are. Bicubic
 * and area are within a level. */
#include <math.h>

#include "image/resample.h"

enum { ONE = 2048 };

struct taps {
    int32_t first, second;
    int16_t weights[2];
};

static struct taps taps_at(const struct axis *axis, int output, bool nearest, bool horizontal)
{
    const double step = 1 / ((double)axis->resized / axis->length);
    const int last = axis->length - 1;
    if (nearest) {
        int source = MIN((int)(output * step), last);
        return (struct taps){source, source, {ONE, 0}};
    }
    float position = (float)((output + 0.5) * step - 0.5);
    int source = (int)floorf(position);
    float fraction = horizontal && (source < 0 || source >= last) ? 0 : position - (float)source;
    return (struct taps){CLAMP(source, 0, last),
                         CLAMP(source + 1, 0, last),
                         {(int16_t)rintf((1 - fraction) * ONE), (int16_t)rintf(fraction * ONE)}};
}

static struct taps find_taps(const struct axis *axis, int output, bool nearest, bool horizontal)
{
    if (!axis->flipped_first)
        return taps_at(axis, axis->start + output, nearest, horizontal);
    const struct taps taps = taps_at(axis, axis->resized - 1 - axis->start - output, nearest, horizontal);
    return (struct taps){
        axis->length - 1 - taps.second, axis->length - 1 - taps.first, {taps.weights[1], taps.weights[0]}};
}

static void resample_along(int16_t *restrict out, const uint8_t *restrict in,
                           const struct taps *restrict taps, int width)
{
    for (int x = 0; x < width; x++)
        out[x] =
            (int16_t)((in[taps[x].first] * taps[x].weights[0] + in[taps[x].second] * taps[x].weights[1]) >>
                      4);
}

static void blend(uint8_t *restrict out, const int16_t *upper, const int16_t *lower, struct taps taps,
                  int width)
{
    for (int x = 0; x < width; x++) {
        int16_t sum = (int16_t)((int16_t)((upper[x] * taps.weights[0]) >> 16) +
                                (int16_t)((lower[x] * taps.weights[1]) >> 16) + 2);
        out[x] = (uint8_t)(sum >> 2);
    }
}

/* ---- Bicubic and area, in floats ---- */

/* Output i is the sum over t of weights[i * taps + t] times the source at begin + firsts[i] + t. */
struct float_filter {
    int taps, begin, end, *firsts;
    float *weights;
};

enum kernel { CUBIC, COVERAGE, COVERAGE_OF_TWO }; /* OpenCV's area takes two taps unless both sides shrink */

static int first_tap(int kernel, int output, double scale)
{
    return (int)(kernel == CUBIC ? floor((output + 0.5) * scale - 0.5) - 1 : floor(output * scale));
}

static double weight_at(int kernel, int output, int source, double scale)
{
    const double cubic = -0.75, distance = fabs(source - ((output + 0.5) * scale - 0.5));
    if (kernel == CUBIC)
        return distance <= 1 ? ((cubic + 2) * distance - (cubic + 3)) * distance * distance + 1
                             : cubic * (distance - 1) * (distance - 2) * (distance - 2);
    if (kernel == COVERAGE)
        return MAX(MIN(source + 1, (output + 1) * scale) - MAX(source, output * scale), 0) / scale;
    const int first = first_tap(kernel, output, scale);
    const double beyond = MAX((float)(output + 1 - (first + 1) / scale), 0), second = beyond - floor(beyond);
    return source == first ? 1 - second : second;
}

static enum status build_filter(struct float_filter *filter, const struct axis *axis, int kernel,
                                struct scratch *scratch)
{
    const double scale = 1 / ((double)axis->resized / axis->length);
    const int reach = kernel == CUBIC      ? 4
                      : kernel == COVERAGE ? (int)ceil(scale) + 1
                                           : 2,
              last = axis->length - 1;
    const int taps = filter->taps = MIN(reach, axis->length);
    filter->firsts = scratch_alloc(scratch, (size_t)axis->count * sizeof(int));
    filter->weights = scratch_alloc(scratch, (size_t)axis->count * taps * sizeof(float));
    if (!filter->firsts || !filter->weights)
        return STATUS_NO_MEMORY;
    memset(filter->weights, 0, (size_t)axis->count * taps * sizeof(float));
    for (int index = 0; index < axis->count; index++) {
        const int output =
            axis->flipped_first ? axis->resized - 1 - axis->start - index : axis->start + index;
        const int first = first_tap(kernel, output, scale), start = CLAMP(first, 0, axis->length - taps);
        for (int source = first; source < first + reach; source++) {
            const int tap = CLAMP(source, 0, last) - start;
            filter->weights[(size_t)index * taps + (axis->flipped_first ? taps - 1 - tap : tap)] +=
                (float)weight_at(kernel, output, source, scale);
        }
        filter->firsts[index] = axis->flipped_first ? axis->length - taps - start : start;
    }
    filter->begin = filter->firsts[0];
    filter->end = filter->firsts[axis->count - 1] + taps;
    return STATUS_OK;
}

static void filter_along(uint8_t *out, const float *in, const struct float_filter *filter, int width)
{
    const float *weights = filter->weights;
    for (int x = 0; x < width; x++) {
        const float *levels = in + (filter->firsts[x] - filter->begin);
        float sum = 0.5f;
        for (int tap = 0; tap < filter->taps; tap++)
            sum += levels[tap] * *weights++;
        out[x] = clamp_byte((int)sum);
    }
}

/* Down first, which is vectorised and leaves fewer rows. Nothing is rounded or clipped in between. */
static enum status resample_in_floats(struct picture *source, const struct pass *pass,
                                      const struct canvas *canvas, struct scratch *scratch)
{
    const bool shrinks = pass->x.resized <= pass->x.length && pass->y.resized <= pass->y.length;
    const int kernel = pass->resampling.interpolation == OPENCV_BICUBIC ? CUBIC
                       : shrinks                                        ? COVERAGE
                                                                        : COVERAGE_OF_TWO;
    struct float_filter across, down;
    struct planar_picture part;
    TRY(build_filter(&across, &pass->x, kernel, scratch));
    TRY(build_filter(&down, &pass->y, kernel, scratch));
    const struct rect region = {pass->x.offset + across.begin, pass->y.offset + down.begin,
                                across.end - across.begin, down.end - down.begin};
    TRY(planar_picture_copy(&part, source, region, scratch));
    const uint8_t **taps = scratch_alloc(scratch, (size_t)down.taps * sizeof *taps);
    float *sums = scratch_alloc(scratch, (size_t)region.width * sizeof *sums);
    uint8_t *done = scratch_alloc(scratch, (size_t)pass->x.count * MAX_PLANES);
    if (!taps || !sums || !done)
        return STATUS_NO_MEMORY;
    for (int y = 0; y < pass->y.count; y++) {
        const uint8_t *rows[MAX_PLANES];
        for (int plane = 0; plane < source->planes; plane++) {
            for (int tap = 0; tap < down.taps; tap++)
                taps[tap] = planar_row(&part, plane, down.firsts[y] - down.begin + tap);
            kernels.blur_down(sums, taps, down.weights + (size_t)y * down.taps, down.taps, region.width);
            filter_along(done + (size_t)plane * pass->x.count, sums, &across, pass->x.count);
            rows[plane] = done + (size_t)plane * pass->x.count;
        }
        canvas_write(canvas, y, rows, source->planes);
    }
    return STATUS_OK;
}

enum status resample_as_opencv(struct picture *source, const struct pass *pass, const struct canvas *canvas,
                               struct scratch *scratch)
{
    if (pass->resampling.interpolation > OPENCV_BILINEAR)
        return resample_in_floats(source, pass, canvas, scratch);
    const bool nearest = pass->resampling.interpolation == OPENCV_NEAREST;
    const int width = pass->x.count, height = pass->y.count;
    struct taps *across = scratch_alloc(scratch, (size_t)width * sizeof *across);
    /* Source row y is kept in half y % 2. */
    int16_t *sums = scratch_alloc(scratch, (size_t)width * 2 * MAX_PLANES * sizeof *sums);
    uint8_t *blended = scratch_alloc(scratch, (size_t)width * MAX_PLANES);
    if (!across || !sums || !blended)
        return STATUS_NO_MEMORY;
    const int left = find_taps(&pass->x, 0, nearest, true).first,
              top = find_taps(&pass->y, 0, nearest, false).first;
    for (int x = 0; x < width; x++) {
        across[x] = find_taps(&pass->x, x, nearest, true);
        across[x].first -= left;
        across[x].second -= left;
    }
    const int bottom = find_taps(&pass->y, height - 1, nearest, false).second;
    TRY(source->select(source, (struct rect){pass->x.offset + left, pass->y.offset + top,
                                             across[width - 1].second + 1, bottom + 1 - top}));

#define SUMS(row, plane) (sums + (size_t)((row) % 2 * MAX_PLANES + (plane)) * width)
    for (int y = 0, next = top; y < height; y++) {
        struct taps down = find_taps(&pass->y, y, nearest, false);
        const uint8_t *rows[MAX_PLANES];
        for (next = MAX(next, down.first); next <= down.second; next++) {
            TRY(source->read(source, next - top, rows));
            for (int plane = 0; plane < source->planes; plane++)
                resample_along(SUMS(next, plane), rows[plane], across, width);
        }
        for (int plane = 0; plane < source->planes; plane++) {
            rows[plane] = blended + (size_t)plane * width;
            blend(blended + (size_t)plane * width, SUMS(down.first, plane), SUMS(down.second, plane), down,
                  width);
        }
        canvas_write(canvas, y, rows, source->planes);
    }
#undef SUMS
    return STATUS_OK;
}
