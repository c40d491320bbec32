/* Effects that draw for each pixel or each hole, from a key. */
#include <math.h>

#include "image/effects.h"

enum {
    NOISE_BITS = 12,
    NOISE_VALUES = 1 << NOISE_BITS,
    DRAWS_PER_WORD = 64 / NOISE_BITS,
    NOISE_CHUNK = 64 * DRAWS_PER_WORD
};

/* The normal distribution's quantiles, rounded towards 0 as albumentations does. They end at 3.7 sigmas. */
static void tabulate(int16_t quantiles[NOISE_VALUES], double mean, double deviation)
{
    int filled = 0;
    for (int change = -255; filled < NOISE_VALUES; change++) {
        const int limit = change + (change >= 0);
        const double below =
            deviation > 0 ? erfc((mean - limit) / (deviation * M_SQRT2)) / 2 : (int)mean <= change;
        for (const double end = change < 255 ? below * NOISE_VALUES - 0.5 : NOISE_VALUES; filled < end;
             filled++)
            quantiles[filled] = (int16_t)change;
    }
}

void add_noise(const struct planar_picture *image, const struct effect *effect)
{
    int16_t quantiles[NOISE_VALUES], changes[NOISE_CHUNK];
    tabulate(quantiles, effect->noise.mean, effect->noise.deviation);
    struct random random = {effect->noise.key};
    for (size_t start = 0; start < plane_size(image); start += NOISE_CHUNK) {
        const size_t count = MIN(plane_size(image) - start, NOISE_CHUNK);
        for (int plane = 0; plane < image->picture.planes; plane++) {
            for (size_t at = 0; at < count && (!plane || !effect->noise.is_shared); at += DRAWS_PER_WORD) {
                const uint64_t bits = random_bits(&random);
                UNROLLED
                for (int draw = 0; draw < DRAWS_PER_WORD; draw++)
                    changes[at + draw] = quantiles[bits >> draw * NOISE_BITS & (NOISE_VALUES - 1)];
            }
            uint8_t *levels = planar_row(image, plane, 0) + start;
            for (size_t at = 0; at < count; at++)
                levels[at] = clamp_byte((int16_t)(levels[at] + changes[at]));
        }
    }
}

static int draw_length(struct range range, bool is_relative, int side, struct random *random)
{
    const double length = is_relative
                              ? side * random_between(random, range.low, range.high)
                              : random_between(random, floor(range.low), floor(fmin(range.high, side)) + 1);
    return (int)fmin(fmax(length, 0), side);
}

/* The colours have a stream of their own, so that a map gets the same holes. */
void cut_holes(const struct planar_picture *image, const struct effect *effect)
{
    const struct holes *step = &effect->holes.step;
    struct random random = {effect->holes.key}, colors = {random_fork(&random)};
    for (int left = draw_length(step->count, false, MAX_HOLES, &random); left; left--) {
        const int width = draw_length(step->width, step->is_relative, image->picture.width, &random);
        const int height = draw_length(step->height, step->is_relative, image->picture.height, &random);
        const int x = random_up_to(&random, image->picture.width - width);
        const int top = random_up_to(&random, image->picture.height - height);
        for (int plane = 0; plane < image->picture.planes; plane++) {
            const uint8_t level =
                step->filling == HOLES_OF_FILL ? step->fill[plane] : (uint8_t)random_bits(&colors);
            for (int y = top; y < top + height; y++) {
                uint8_t *row = memset(planar_row(image, plane, y) + x, level, (size_t)width);
                for (int at = 0; step->filling == HOLES_OF_NOISE && at < width; at += 8)
                    memcpy(row + at, &(uint64_t){random_bits(&colors)}, (size_t)MIN(width - at, 8));
            }
        }
    }
}
