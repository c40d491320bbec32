/* Effects that mix a pixel with its neighbours. */
#include <math.h>

#include "image/effect_loops.h"
#include "image/effects.h"
#include "image/views.h"

enum { BOX_PASSES = 3 };

/* Taps further than six sigmas away change no pixel. */
static int useful_taps(int taps, double sigma)
{
    return (int)MIN(taps, 2 * ceil(6 * sigma) + 1);
}

static float *gaussian(int taps, double sigma, struct scratch *scratch)
{
    float *weights = scratch_alloc(scratch, (size_t)taps * sizeof *weights);
    double sum = 0;
    for (int tap = 0; weights && tap < taps; tap++)
        sum += weights[tap] = (float)exp(-0.5 * pow((tap - taps / 2) / sigma, 2));
    /* Weights too small to matter become zero, because arithmetic on subnormal numbers is very slow. */
    for (int tap = 0; weights && tap < taps; tap++)
        weights[tap] = weights[tap] < 1e-9 ? 0 : (float)(weights[tap] / sum);
    return weights;
}

/* Separable, in floating point, with the image reflected at its edges. */
enum status gaussian_blur(const struct planar_picture *result, const struct planar_picture *source,
                          struct size kernel, double sigma, struct scratch *scratch)
{
    const int width = source->picture.width, height = source->picture.height;
    const int across = useful_taps(kernel.width, sigma), down = useful_taps(kernel.height, sigma),
              margin = across / 2;
    const float *across_weights = gaussian(across, sigma, scratch);
    const float *down_weights = gaussian(down, sigma, scratch);
    const uint8_t **rows = scratch_alloc(scratch, ((size_t)height + down) * sizeof *rows);
    int *mirrored = scratch_alloc(scratch, 2 * (size_t)margin * sizeof *mirrored);
    const size_t line_bytes = ((size_t)width + across + BLUR_CHUNK) * sizeof(float);
    float *padded = scratch_alloc(scratch, line_bytes);
    if (!across_weights || !down_weights || !rows || !mirrored || !padded)
        return STATUS_NO_MEMORY;

    float *line = (float *)memset(padded, 0, line_bytes) + margin;
    for (int step = 0; step < margin; step++) {
        mirrored[2 * step] = padding_source(-1 - step, width, PAD_REFLECT);
        mirrored[2 * step + 1] = padding_source(width + step, width, PAD_REFLECT);
    }
    for (int plane = 0; plane < source->picture.planes; plane++) {
        for (int y = 0; y < height + down - 1; y++)
            rows[y] = planar_row(source, plane, padding_source(y - down / 2, height, PAD_REFLECT));
        for (int y = 0; y < height; y++) {
            kernels.blur_down(line, rows + y, down_weights, down, width);
            for (int step = 0; step < margin; step++) {
                line[-1 - step] = line[mirrored[2 * step]];
                line[width + step] = line[mirrored[2 * step + 1]];
            }
            kernels.blur_along(planar_row(result, plane, y), padded, across_weights, across, width);
        }
    }
    return STATUS_OK;
}

/* The box with this variance. Its radius has a fraction, which is the weight of the two outermost pixels. All
 * of it is in single precision, as in Pillow. */
static struct box box_of(float variance)
{
    const float whole = (float)floor(((float)sqrt(12.0 * variance + 1.0) - 1.0) / 2.0);
    const float excess = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance);
    const float radius = whole + excess / (6 * (variance - (whole + 1) * (whole + 1)));
    const uint32_t inner_taps = 2 * (uint32_t)radius + 1, weight = (uint32_t)(BOX_UNIT / (radius * 2 + 1));
    return (struct box){(int)inner_taps + 2, weight, (BOX_UNIT - inner_taps * weight) / 2};
}

/* Three boxes along the rows, then three across them. Each rounds, and repeats the edge. */
enum status box_blur(const struct planar_picture *result, const struct planar_picture *image, float sigma,
                     struct scratch *scratch)
{
    sigma = fminf(fabsf(sigma), MAX_BOX_BLUR_SIGMA);
    const struct box box = box_of(sigma * sigma / BOX_PASSES);
    const int width = image->picture.width, height = image->picture.height, margin = box.taps / 2;
    const uint8_t *rows[2 * MAX_BOX_BLUR_SIGMA + 3];
    uint8_t *line = scratch_alloc(scratch, (size_t)width + box.taps);
    if (!line)
        return STATUS_NO_MEMORY;
    for (int tap = 0; tap < box.taps; tap++)
        rows[tap] = line + tap;
    for (int pass = 0; pass < BOX_PASSES; pass++) {
        for (int y = 0; y < height * image->picture.planes; y++) {
            uint8_t *row = planar_row(image, 0, y);
            memset(line, row[0], (size_t)margin);
            memcpy(line + margin, row, (size_t)width);
            memset(line + margin + width, row[width - 1], (size_t)margin);
            kernels.blur_box(row, rows, &box, width);
        }
    }
    for (int pass = 0; pass < BOX_PASSES; pass++) { /* an odd number, so it ends in the result */
        const struct planar_picture *from = pass % 2 ? result : image, *to = pass % 2 ? image : result;
        for (int plane = 0; plane < image->picture.planes; plane++) {
            for (int y = 0; y < height; y++) {
                for (int tap = 0; tap < box.taps; tap++)
                    rows[tap] = planar_row(from, plane, CLAMP(y + tap - margin, 0, height - 1));
                kernels.blur_box(planar_row(to, plane, y), rows, &box, width);
            }
        }
    }
    return STATUS_OK;
}

/* Stretches each pixel's distance from the smoothed image, whose border is the image's own. */
enum status sharpen(struct planar_picture *image, float factor, struct scratch *scratch)
{
    const int width = image->picture.width, height = image->picture.height;
    if (width < 3 || height < 3)
        return STATUS_OK;
    const int count = (height - 2) * width;
    uint8_t *smoothed = scratch_alloc(scratch, (size_t)count);
    if (!smoothed)
        return STATUS_NO_MEMORY;
    for (int plane = 0; plane < image->picture.planes; plane++) {
        uint8_t *inner_rows = planar_row(image, plane, 1);
        kernels.smooth(smoothed + 1, inner_rows + 1, width,
                       count - 2); /* as one row; the sides are put right below */
        for (int at = 0; at < count; at += width) {
            smoothed[at] = inner_rows[at];
            smoothed[at + width - 1] = inner_rows[at + width - 1];
        }
        kernels.stretch(inner_rows, smoothed, factor, 0, count);
    }
    return STATUS_OK;
}
