/* The effects' kernels: plain loops without branches, which the compiler vectorises. They are inlined once
 * for each instruction set. Where float and double mix, that is what decides Pillow's rounding. */
#ifndef RECIO_IMAGE_EFFECT_LOOPS_H
#define RECIO_IMAGE_EFFECT_LOOPS_H

#include "kernels.h"

/* Four vectors of sums hide the latency of an addition. `blur_along` may read this many floats too far. */
enum { BLUR_VECTORS = 4, BLUR_CHUNK = 8 * BLUR_VECTORS };
typedef float eight_floats __attribute__((vector_size(32), aligned(4), may_alias));

ALWAYS_INLINE void stretch_loop(uint8_t *restrict pixels, const uint8_t *restrict bases, float factor,
                                float rounding, int count)
{
    for (int at = 0; at < count; at++) {
        int stretched = (int)((float)bases[at] + factor * (float)(pixels[at] - bases[at]) + rounding);
        pixels[at] = clamp_byte(stretched);
    }
}

/* A choice made with a sign bit. Compilers turn comparisons into branches, and then give up on vectors. */
ALWAYS_INLINE int if_negative(int test, int yes, int no)
{
    return no + ((test >> 31) & (yes - no));
}

ALWAYS_INLINE int larger(int a, int b)
{
    return if_negative(a - b, b, a);
}

ALWAYS_INLINE int smaller(int a, int b)
{
    return if_negative(a - b, a, b);
}

/* One channel of a colour, which is lowest for two sixths of the circle from `start`. A sixth is 255 units.
 * The divisor is odd, so no result is a tie, and integers round as Pillow's floats do. */
ALWAYS_INLINE uint8_t channel_of(int hue, int saturation, int value, int start)
{
    int angle = 6 * hue - start + 255;
    angle = if_negative(angle, angle + 6 * 255, angle);
    int depth = larger(smaller(smaller(angle, 4 * 255 - angle), 255), 0);
    return (uint8_t)((unsigned)(value * (255 * 255 - saturation * depth) + 255 * 255 / 2) / (255 * 255));
}

/* Through HSV with a byte for each of the three. */
ALWAYS_INLINE void shift_hue_loop(uint8_t *restrict reds, uint8_t *restrict greens, uint8_t *restrict blues,
                                  int shift, int count)
{
    for (int at = 0; at < count; at++) {
        int red = reds[at], green = greens[at], blue = blues[at];
        int value = larger(larger(red, green), blue), range = value - smaller(smaller(red, green), blue);
        int ahead = if_negative(red - value, if_negative(green - value, red, blue), green);
        int behind = if_negative(red - value, if_negative(green - value, green, red), blue);
        int base = if_negative(red - value, if_negative(green - value, 4, 2), 0);
        float span = (float)larger(range, 1);
        float sixths = (float)((double)base + (float)(value - behind) / span - (float)(value - ahead) / span);
        double turns = sixths / 6.0 + 1.0;
        int hue = ((int)((float)(turns - (int)turns) * 255.0) + shift) & 255;
        int saturation = (int)((float)range / (float)larger(value, 1) * 255.0);
        reds[at] = channel_of(hue, saturation, value, 2 * 255);
        greens[at] = channel_of(hue, saturation, value, 4 * 255);
        blues[at] = channel_of(hue, saturation, value, 6 * 255);
    }
}

ALWAYS_INLINE void add_weighted(float *restrict sums, const uint8_t *restrict row, float weight, int width)
{
    for (int x = 0; x < width; x++)
        sums[x] += weight * row[x];
}

ALWAYS_INLINE void blur_down_loop(float *restrict out, const uint8_t *const rows[], const float *weights,
                                  int taps, int width)
{
    memset(out, 0, (size_t)width * sizeof *out);
    for (int tap = 0; tap < taps; tap++)
        add_weighted(out, rows[tap], weights[tap], width);
}

ALWAYS_INLINE void blur_along_loop(uint8_t *restrict out, const float *restrict in, const float *weights,
                                   int taps, int width)
{
    for (int x = 0; x < width; x += BLUR_CHUNK) {
        eight_floats vectors[BLUR_VECTORS] = {0};
        for (int tap = 0; tap < taps; tap++) {
            UNROLLED
            for (int part = 0; part < BLUR_VECTORS; part++)
                vectors[part] += weights[tap] * *(const eight_floats *)(in + x + tap + 8 * part);
        }
        float sums[BLUR_CHUNK];
        memcpy(sums, vectors, sizeof sums);
        for (int lane = 0, count = MIN(BLUR_CHUNK, width - x); lane < count; lane++)
            out[x + lane] = (uint8_t)(int)(sums[lane] + 0.5f);
    }
}

enum { BOX_BITS = 24, BOX_UNIT = 1 << BOX_BITS, BOX_CHUNK = 256 };

/* A box filter whose first and last tap weigh less. All weights add up to at most BOX_UNIT. */
struct box {
    int taps;
    uint32_t weight, outer_weight;
};

ALWAYS_INLINE void blur_box_loop(uint8_t *restrict out, const uint8_t *const rows[], const struct box *box,
                                 int width)
{
    const uint32_t weight = box->weight, outer_weight = box->outer_weight;
    for (int start = 0; start < width; start += BOX_CHUNK) {
        const int count = MIN(BOX_CHUNK, width - start);
        const uint8_t *first = rows[0] + start, *last = rows[box->taps - 1] + start;
        uint16_t sums[BOX_CHUNK] = {0};
        for (int tap = 1; tap < box->taps - 1; tap++)
            for (int x = 0; x < count; x++)
                sums[x] += rows[tap][start + x];
        for (int x = 0; x < count; x++)
            out[start + x] =
                (uint8_t)((sums[x] * weight + (uint32_t)(first[x] + last[x]) * outer_weight + BOX_UNIT / 2) >>
                          BOX_BITS);
    }
}

/* The rounded mean of a pixel, counted five times, and its eight neighbours. */
ALWAYS_INLINE void smooth_loop(uint8_t *restrict out, const uint8_t *restrict in, int stride, int count)
{
    const uint8_t *above = in - stride, *below = in + stride;
    for (int at = 0; at < count; at++) {
        const uint16_t sum = (uint16_t)(above[at - 1] + above[at] + above[at + 1] + in[at - 1] + 5 * in[at] +
                                        in[at + 1] + below[at - 1] + below[at] + below[at + 1] + 6);
        out[at] = (uint8_t)(sum / 13);
    }
}

ALWAYS_INLINE void deinterleave_loop(uint8_t *restrict planes, const uint8_t *restrict in, size_t width)
{
    uint8_t *restrict reds = planes, *restrict greens = planes + width, *restrict blues = greens + width;
    for (size_t x = 0; x < width; x++) {
        reds[x] = in[3 * x];
        greens[x] = in[3 * x + 1];
        blues[x] = in[3 * x + 2];
    }
}

#define DEFINE_EFFECT_KERNELS(qualifiers, suffix)                                                            \
    qualifiers void stretch_##suffix(uint8_t *pixels, const uint8_t *bases, float factor, float rounding,    \
                                     int count)                                                              \
    {                                                                                                        \
        stretch_loop(pixels, bases, factor, rounding, count);                                                \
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
    qualifiers void blur_box_##suffix(uint8_t *out, const uint8_t *const rows[], const struct box *box,      \
                                      int width)                                                             \
    {                                                                                                        \
        blur_box_loop(out, rows, box, width);                                                                \
    }                                                                                                        \
    qualifiers void smooth_##suffix(uint8_t *out, const uint8_t *in, int stride, int count)                  \
    {                                                                                                        \
        smooth_loop(out, in, stride, count);                                                                 \
    }                                                                                                        \
    qualifiers void deinterleave_##suffix(uint8_t *planes, const uint8_t *in, int width)                     \
    {                                                                                                        \
        deinterleave_loop(planes, in, (size_t)width);                                                        \
    }                                                                                                        \
    void kernels_add_effects_##suffix(struct kernels *table)                                                 \
    {                                                                                                        \
        table->stretch = stretch_##suffix;                                                                   \
        table->shift_hue = shift_hue_##suffix;                                                               \
        table->blur_box = blur_box_##suffix;                                                                 \
        table->smooth = smooth_##suffix;                                                                     \
        table->deinterleave = deinterleave_##suffix;                                                         \
        table->blur_down = blur_down_##suffix;                                                               \
        table->blur_along = blur_along_##suffix;                                                             \
    }

#endif
