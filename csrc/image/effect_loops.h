/* The effects' kernels: plain loops without branches, which the compiler vectorises. Those here are inlined
 * once for each instruction set. */
#ifndef RECIO_IMAGE_EFFECT_LOOPS_H
#define RECIO_IMAGE_EFFECT_LOOPS_H

#include "kernels.h"

/* Four vectors of sums hide the latency of an addition. `blur_along` may read this many floats too far. */
enum { BLUR_VECTORS = 4, BLUR_CHUNK = 8 * BLUR_VECTORS };

/* effect_loops.c. Their twins leave short rows to them. */
void stretch_scalar(uint8_t *pixels, const uint8_t *bases, float factor, float rounding, int count);
void shift_hue_scalar(uint8_t *reds, uint8_t *greens, uint8_t *blues, int shift, int count);
void blur_down_scalar(float *out, const uint8_t *const rows[], const float *weights, int taps, int width);
void blur_along_scalar(uint8_t *out, const float *in, const float *weights, int taps, int width);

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

/* One channel of a colour, which is lowest for two sixths of the circle, from `start` half degrees on. It
 * is truncated, as by OpenCV's vector code. The half keeps what is whole from falling short. */
ALWAYS_INLINE uint8_t channel_from_hsv(int hue, int saturation, int value, const int start)
{
    const int ahead = hue - start + 30, angle = ahead < 0 ? ahead + 180 : ahead;
    const int inner = MIN(angle, 120 - angle), above = MAX(inner, 0);
    const float share = (float)(255 * 30) - (float)saturation * (float)MIN(above, 30);
    return (uint8_t)(int)(((float)value * share + 0.5f) * (1.0f / (255 * 30)));
}

/* Through OpenCV's HSV of bytes, whose way there multiplies by reciprocals of 12 bits. A gray gains no
 * saturation. Every choice is between integers, or GCC would not vectorise the loop. */
ALWAYS_INLINE void shift_hsv_loop(uint8_t *restrict reds, uint8_t *restrict greens, uint8_t *restrict blues,
                                  const int shifts[3], int count)
{
    const int turn = (shifts[0] + 180) % 180, richer = shifts[1], brighter = shifts[2];
    for (int at = 0; at < count; at++) {
        const int red = reds[at], green = greens[at], blue = blues[at];
        const int most = MAX(green, blue), least = MIN(green, blue);
        const int value = MAX(red, most), range = value - MIN(red, least);
        const int others = value == green ? blue - red + 2 * range : red - green + 4 * range;
        const int angle = value == red ? green - blue : others;
        const int per_range = (int)(30 * 4096 / (float)(range + !range) + 0.5f);
        const int per_value = (int)(255 * 4096 / (float)(value + !value) + 0.5f);
        const int ahead = ((angle * per_range + 2048) >> 12) + turn, once = ahead < 0 ? ahead + 180 : ahead;
        const int hue = once < 180 ? once : once - 180, saturation = (range * per_value + 2048) >> 12;
        const int raised = MAX(saturation + richer, 0), lit = MAX(value + brighter, 0);
        const int new_value = MIN(lit, 255), new_saturation = MIN(raised, 255) & -(saturation > 0);
        reds[at] = channel_from_hsv(hue, new_saturation, new_value, 60);
        greens[at] = channel_from_hsv(hue, new_saturation, new_value, 120);
        blues[at] = channel_from_hsv(hue, new_saturation, new_value, 180);
    }
}

#define DEFINE_EFFECT_KERNELS(qualifiers, suffix)                                                            \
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
    qualifiers void shift_hsv_##suffix(uint8_t *reds, uint8_t *greens, uint8_t *blues, const int shifts[3],  \
                                       int count)                                                            \
    {                                                                                                        \
        shift_hsv_loop(reds, greens, blues, shifts, count);                                                  \
    }                                                                                                        \
    static void kernels_add_effect_loops_##suffix(struct kernels *table)                                     \
    {                                                                                                        \
        table->blur_box = blur_box_##suffix;                                                                 \
        table->shift_hsv = shift_hsv_##suffix;                                                               \
        table->smooth = smooth_##suffix;                                                                     \
        table->deinterleave = deinterleave_##suffix;                                                         \
    }

#endif
