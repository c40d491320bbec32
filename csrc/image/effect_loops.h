/* The effects' kernels: plain loops without branches, which the compiler vectorises. They are inlined once
 * for each instruction set. Where float and double mix, that is what decides Pillow's rounding. */
#ifndef RECIO_IMAGE_EFFECT_LOOPS_H
#define RECIO_IMAGE_EFFECT_LOOPS_H

#include "kernels.h"

enum { BLUR_CHUNK = 16 }; /* sums that stay in registers; as floats, they fit in ROW_SLACK */

ALWAYS_INLINE void stretch_loop(uint8_t *restrict pixels, const uint8_t *restrict bases, float factor,
                                int count)
{
    for (int at = 0; at < count; at++) {
        int stretched = (int)((float)bases[at] + factor * (float)(pixels[at] - bases[at]));
        pixels[at] = clamp_byte(stretched);
    }
}

/* Through HSV with a byte for each of the three. */
ALWAYS_INLINE void shift_hue_loop(uint8_t *restrict reds, uint8_t *restrict greens, uint8_t *restrict blues,
                                  int shift, int count)
{
    for (int at = 0; at < count; at++) {
        int red = reds[at], green = greens[at], blue = blues[at];
        int value = MAX(MAX(red, green), blue), range = value - MIN(MIN(red, green), blue);
        int is_red = red == value, is_green = !is_red & (green == value), is_blue = !is_red & !is_green;
        int ahead = is_red * green + is_green * blue + is_blue * red;
        int behind = is_red * blue + is_green * red + is_blue * green;
        float span = (float)MAX(range, 1);
        float sixths = (float)((double)(2 * is_green + 4 * is_blue) + (float)(value - behind) / span -
                               (float)(value - ahead) / span);
        double turns = sixths / 6.0 + 1.0;
        int hue = ((int)((float)(turns - (int)turns) * 255.0) + shift) & 255;
        int saturation = (int)((float)range / (float)MAX(value, 1) * 255.0);

        int sector = hue * 6 / 255, within = hue * 6 - sector * 255;
        int towards = sector & 1 ? within : 255 - within;
        /* The divisors are odd, so no result is a tie, and integers round as Pillow's floats do. */
        int low = (value * (255 - saturation) + 127) / 255;
        int middle = (value * (255 * 255 - saturation * towards) + 255 * 255 / 2) / (255 * 255);
        int rise = middle - low, top = value - low;
        reds[at] =
            (uint8_t)(low + ((sector == 0) | (sector >= 5)) * top + ((sector == 1) | (sector == 4)) * rise);
        greens[at] = (uint8_t)(low + ((sector == 1) | (sector == 2)) * top + (sector % 3 == 0) * rise);
        blues[at] =
            (uint8_t)(low + ((sector == 3) | (sector == 4)) * top + ((sector == 2) | (sector == 5)) * rise);
    }
}

ALWAYS_INLINE void blur_down_loop(float *restrict out, const uint8_t *const rows[], const float *weights,
                                  int taps, int width)
{
    memset(out, 0, (size_t)width * sizeof *out);
    for (int tap = 0; tap < taps; tap++) {
        const uint8_t *restrict row = rows[tap];
        const float weight = weights[tap];
        for (int x = 0; x < width; x++)
            out[x] += weight * row[x];
    }
}

ALWAYS_INLINE void blur_along_loop(uint8_t *restrict out, const float *restrict in, const float *weights,
                                   int taps, int width)
{
    for (int x = 0; x < width; x += BLUR_CHUNK) {
        float sums[BLUR_CHUNK] = {0};
        for (int tap = 0; tap < taps; tap++) {
            _Pragma("GCC unroll 1") /* left whole, this becomes vector code */
                for (int lane = 0; lane < BLUR_CHUNK; lane++) sums[lane] += weights[tap] * in[x + tap + lane];
        }
        for (int lane = 0, count = MIN(BLUR_CHUNK, width - x); lane < count; lane++)
            out[x + lane] = (uint8_t)(int)(sums[lane] + 0.5f);
    }
}

#define DEFINE_EFFECT_KERNELS(qualifiers, suffix)                                                            \
    qualifiers void stretch_##suffix(uint8_t *pixels, const uint8_t *bases, float factor, int count)         \
    {                                                                                                        \
        stretch_loop(pixels, bases, factor, count);                                                          \
    }                                                                                                        \
    qualifiers void shift_hue_##suffix(uint8_t *reds, uint8_t *greens, uint8_t *blues, int shift, int count) \
    {                                                                                                        \
        shift_hue_loop(reds, greens, blues, shift, count);                                                   \
    }                                                                                                        \
    qualifiers void blur_down_##suffix(float *out, const uint8_t *const rows[], const float *weights,        \
                                       int taps, int width)                                                  \
    {                                                                                                        \
        blur_down_loop(out, rows, weights, taps, width);                                                     \
    }                                                                                                        \
    qualifiers void blur_along_##suffix(uint8_t *out, const float *in, const float *weights, int taps,       \
                                        int width)                                                           \
    {                                                                                                        \
        blur_along_loop(out, in, weights, taps, width);                                                      \
    }                                                                                                        \
    void kernels_add_effects_##suffix(struct kernels *table)                                                 \
    {                                                                                                        \
        table->stretch = stretch_##suffix;                                                                   \
        table->shift_hue = shift_hue_##suffix;                                                               \
        table->blur_down = blur_down_##suffix;                                                               \
        table->blur_along = blur_along_##suffix;                                                             \
    }

#endif
