/* The portable kernels of the effects. Where float and double mix, that is what decides Pillow's rounding. */
#include "image/effect_loops.h"

#include "image/warp_loops.h"

typedef float eight_floats __attribute__((vector_size(32), aligned(4), may_alias));

void stretch_scalar(uint8_t *restrict pixels, const uint8_t *restrict bases, float factor, float rounding,
                    int count)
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
void shift_hue_scalar(uint8_t *restrict reds, uint8_t *restrict greens, uint8_t *restrict blues, int shift,
                      int count)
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

void blur_down_scalar(float *restrict out, const uint8_t *const rows[], const float *weights, int taps,
                      int width)
{
    memset(out, 0, (size_t)width * sizeof *out);
    for (int tap = 0; tap < taps; tap++)
        add_weighted(out, rows[tap], weights[tap], width);
}

void blur_along_scalar(uint8_t *restrict out, const float *restrict in, const float *weights, int taps,
                       int width)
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

DEFINE_EFFECT_KERNELS(static, scalar)
DEFINE_WARP_KERNELS(static, scalar)

void kernels_add_effects_scalar(struct kernels *table)
{
    kernels_add_effect_loops_scalar(table);
    table->stretch = stretch_scalar;
    table->shift_hue = shift_hue_scalar;
    table->blur_down = blur_down_scalar;
    table->blur_along = blur_along_scalar;
}
