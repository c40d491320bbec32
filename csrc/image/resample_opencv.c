/* OpenCV's nearest and bilinear resizing, bit for bit, because that is what MXNet's pixels are. Neither
 * antialiases. A flip before the resize is not supported; MXNet flips last. */
#include <math.h>

#include "image/resample.h"

enum { ONE = 2048 };

struct taps {
    int32_t first, second;
    int16_t weights[2];
};

static struct taps find_taps(const struct axis *axis, int output, bool nearest, bool horizontal)
{
    const double step = 1 / ((double)axis->resized / axis->length);
    const int last = axis->length - 1;
    if (nearest) {
        int source = MIN((int)((axis->start + output) * step), last);
        return (struct taps){source, source, {ONE, 0}};
    }
    float position = (float)((axis->start + output + 0.5) * step - 0.5);
    int source = (int)floorf(position);
    float fraction = horizontal && (source < 0 || source >= last) ? 0 : position - (float)source;
    return (struct taps){CLAMP(source, 0, last),
                         CLAMP(source + 1, 0, last),
                         {(int16_t)rintf((1 - fraction) * ONE), (int16_t)rintf(fraction * ONE)}};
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

enum status resample_as_opencv(struct picture *source, const struct pass *pass, const struct canvas *canvas,
                               struct scratch *scratch)
{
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
