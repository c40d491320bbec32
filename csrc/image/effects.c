#include "image/effects.h"

#include <math.h>

#include "image/effect_loops.h"
#include "image/rows.h"
#include "image/views.h"

static size_t pixel_count(const struct planar_picture *image)
{
    return (size_t)image->picture.width * image->picture.height;
}

/* Planes have no gaps, so the kernels take a whole plane as one row. */
static enum status gray_plane(const struct planar_picture *image, struct scratch *scratch,
                              const uint8_t **gray)
{
    *gray = image->pixels;
    if (image->picture.planes == 1)
        return STATUS_OK;
    uint8_t *converted = scratch_alloc(scratch, pixel_count(image));
    if (!(*gray = converted))
        return STATUS_NO_MEMORY;
    const uint8_t *rgb[3] = {planar_row(image, 0, 0), planar_row(image, 1, 0), planar_row(image, 2, 0)};
    kernels.rgb_to_gray(converted, rgb, (int)pixel_count(image));
    return STATUS_OK;
}

static void stretch_from_level(struct planar_picture *image, uint8_t level, float factor, float rounding)
{
    uint8_t levels[1024];
    memset(levels, level, sizeof levels);
    size_t size = pixel_count(image) * image->picture.planes;
    for (size_t at = 0; at < size; at += sizeof levels)
        kernels.stretch(image->pixels + at, levels, factor, rounding, (int)MIN(sizeof levels, size - at));
}

static enum status adjust(struct planar_picture *image, int adjustment, double amount, float rounding,
                          struct scratch *scratch)
{
    const size_t count = pixel_count(image);
    const uint8_t *gray;
    if (adjustment == BRIGHTNESS) {
        stretch_from_level(image, 0, (float)amount, rounding);
    } else if (adjustment == CONTRAST) {
        TRY(gray_plane(image, scratch, &gray));
        uint64_t sum = 0;
        for (size_t at = 0; at < count; at++)
            sum += gray[at];
        stretch_from_level(image, (uint8_t)((double)sum / (double)count + 0.5), (float)amount, rounding);
    } else if (adjustment == SATURATION && image->picture.planes == 3) {
        TRY(gray_plane(image, scratch, &gray));
        for (int plane = 0; plane < 3; plane++)
            kernels.stretch(planar_row(image, plane, 0), gray, (float)amount, rounding, (int)count);
    } else if (adjustment == HUE && image->picture.planes == 3) {
        kernels.shift_hue(planar_row(image, 0, 0), planar_row(image, 1, 0), planar_row(image, 2, 0),
                          (int)(amount * 255), (int)count);
    }
    return STATUS_OK;
}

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
static enum status blur(struct planar_picture *image, const struct effect *effect, struct scratch *scratch)
{
    const struct planar_picture source = *image;
    const int width = source.picture.width, height = source.picture.height;
    const int across = useful_taps(effect->step->blur.kernel.width, effect->amounts[0]),
              down = useful_taps(effect->step->blur.kernel.height, effect->amounts[0]), margin = across / 2;
    TRY(planar_picture_alloc(image, width, height, source.picture.planes, scratch));
    const float *across_weights = gaussian(across, effect->amounts[0], scratch);
    const float *down_weights = gaussian(down, effect->amounts[0], scratch);
    const uint8_t **rows = scratch_alloc(scratch, (size_t)down * sizeof *rows);
    const size_t line_bytes = ((size_t)width + across + BLUR_CHUNK) * sizeof(float);
    float *padded = scratch_alloc(scratch, line_bytes);
    if (!across_weights || !down_weights || !rows || !padded)
        return STATUS_NO_MEMORY;

    float *line = (float *)memset(padded, 0, line_bytes) + margin;
    for (int plane = 0; plane < source.picture.planes; plane++) {
        for (int y = 0; y < height; y++) {
            for (int tap = 0; tap < down; tap++)
                rows[tap] =
                    planar_row(&source, plane, padding_source(y + tap - down / 2, height, PAD_REFLECT));
            kernels.blur_down(line, rows, down_weights, down, width);
            for (int step = 1; step <= margin; step++) {
                line[-step] = line[padding_source(-step, width, PAD_REFLECT)];
                line[width - 1 + step] = line[padding_source(width - 1 + step, width, PAD_REFLECT)];
            }
            kernels.blur_along(planar_row(image, plane, y), padded, across_weights, across, width);
        }
    }
    return STATUS_OK;
}

static void solarize(struct planar_picture *image, double threshold)
{
    const int lowest = (int)CLAMP(ceil(threshold), 0, 256);
    uint8_t *pixels = image->pixels;
    for (size_t at = 0, size = pixel_count(image) * image->picture.planes; at < size; at++)
        pixels[at] = pixels[at] < lowest ? pixels[at] : 255 - pixels[at];
}

static void add_light(struct planar_picture *image, const struct effect *effect)
{
    for (int plane = 0; plane < image->picture.planes; plane++) {
        const int16_t light = (int16_t)CLAMP(floor(effect->amounts[plane]), -255, 255);
        uint8_t *pixels = planar_row(image, plane, 0);
        for (size_t at = 0, count = pixel_count(image); at < count; at++)
            pixels[at] = clamp_byte((int16_t)(pixels[at] + light));
    }
}

static void erase(struct planar_picture *image, const struct effect *effect)
{
    const struct rect *area = &effect->area;
    for (int plane = 0; plane < image->picture.planes; plane++)
        for (int y = area->y; y < area->y + area->height; y++)
            memset(planar_row(image, plane, y) + area->x, effect->step->erase.fill[plane],
                   (size_t)area->width);
}

enum status effect_apply(struct planar_picture *image, const struct effect *effect, struct scratch *scratch)
{
    const uint8_t *gray;
    switch (effect->step->kind) {
    case STEP_LIGHTING:
        add_light(image, effect);
        return STATUS_OK;
    case STEP_COLOR_JITTER:
    case STEP_MXNET_JITTER:
        for (int index = 0; index < effect->adjustment_count; index++)
            TRY(adjust(image, effect->adjustments[index], effect->amounts[index],
                       effect->step->kind == STEP_MXNET_JITTER ? 0.5f : 0, scratch));
        return STATUS_OK;
    case STEP_GRAYSCALE:
        TRY(gray_plane(image, scratch, &gray));
        image->pixels = (uint8_t *)gray;
        image->picture.planes = 1;
        return STATUS_OK;
    case STEP_BLUR:
        return blur(image, effect, scratch);
    case STEP_SOLARIZE:
        solarize(image, effect->step->solarize_threshold);
        return STATUS_OK;
    default:
        erase(image, effect);
        return STATUS_OK;
    }
}

/* Close to a standard normal: the sum of a hash's eight bytes. recio/_cuda/finish.cu does the same. */
static float noise(uint64_t key, size_t index)
{
    uint64_t bits = random_scramble(key + index * RANDOM_INCREMENT);
    bits = (bits & 0x00FF00FF00FF00FFu) + ((bits >> 8) & 0x00FF00FF00FF00FFu);
    return (float)((int)((bits * 0x0001000100010001u) >> 48) - 1020) * 0.0047842f;
}

void erase_output(const struct canvas *canvas, const struct erasure *erasure, const struct step *step)
{
    const struct pixel_format *format = canvas->format;
    const struct rect *area = &erasure->area;
    const size_t width = (size_t)canvas->width, plane = width * canvas->height;
    for (int channel = 0; channel < format->channels; channel++) {
        for (int y = area->y; y < area->y + area->height; y++) {
            for (size_t pixel = y * width + area->x, end = pixel + area->width; pixel < end; pixel++) {
                size_t planar = channel * plane + pixel;
                float value = isnan(step->erase.values[0]) ? noise(erasure->noise_key, planar)
                                                           : (float)step->erase.values[channel];
                store_float(canvas->pixels, format->interleaved ? pixel * format->channels + channel : planar,
                            format->element_type, value);
            }
        }
    }
}
