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

/* OpenCV's vector code truncates, which is most of an image. This keeps what is whole from falling short. */
#define HSV_ROUNDING 0.0001f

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

/* One channel of a colour, which is lowest for two sixths of the circle from `start`. */
ALWAYS_INLINE uint8_t channel_from_hsv(float sixths, float depth, float value, const float start)
{
    const float ahead = sixths - start + 1, angle = ahead < 0 ? ahead + 6 : ahead;
    const float inner = MIN(angle, 4 - angle), above = MAX(inner, 0.0f);
    return (uint8_t)(int)(value - depth * MIN(above, 1.0f) + HSV_ROUNDING);
}

/* Through OpenCV's HSV of bytes, whose way there multiplies by reciprocals of 12 bits. All is in floats,
 * which hold those products exactly. A gray gains no saturation. */
ALWAYS_INLINE void shift_hsv_loop(uint8_t *restrict reds, uint8_t *restrict greens, uint8_t *restrict blues,
                                  const int shifts[3], int count)
{
    const float turn = (float)((shifts[0] + 180) % 180), richer = (float)shifts[1],
                brighter = (float)shifts[2];
    for (int at = 0; at < count; at++) {
        const float red = reds[at], green = greens[at], blue = blues[at];
        const float most = MAX(green, blue), least = MIN(green, blue);
        const float value = MAX(red, most), range = value - MIN(red, least);
        const float others = value == green ? blue - red + 2 * range : red - green + 4 * range;
        const float angle = value == red ? green - blue : others;
        const float per_range = (float)(int)(30 * 4096 / MAX(range, 1.0f) + 0.5f);
        const float per_value = (float)(int)(255 * 4096 / MAX(value, 1.0f) + 0.5f);
        const float ahead = (float)(int)(angle * per_range / 4096 + 180.5f) + turn,
                    once = ahead < 360 ? ahead : ahead - 180;
        const float sixths = (once < 180 ? once : once - 180) * (1.0f / 30);
        const float saturation = (float)(int)(range * per_value / 4096 + 0.5f);
        const float raised = MAX(saturation + richer, 0.0f), lit = MAX(value + brighter, 0.0f);
        const float new_value = MIN(lit, 255.0f), new_saturation = saturation > 0 ? MIN(raised, 255.0f) : 0;
        const float depth = new_value * new_saturation * (1.0f / 255);
        reds[at] = channel_from_hsv(sixths, depth, new_value, 2);
        greens[at] = channel_from_hsv(sixths, depth, new_value, 4);
        blues[at] = channel_from_hsv(sixths, depth, new_value, 6);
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
