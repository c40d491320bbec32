/* Effects that map each level to another. One alone works on the pixels. Several in a row work on a table of
 * the 256 levels, which the pixels then go through once. */
#include <math.h>

#include "image/effects.h"
#include "kernels.h"

enum { LEVELS = 256, SOLARIZE_ADD_BELOW = 128 };

static bool is_adjustment(const struct effect *effect, int adjustment)
{
    return effect->kind == EFFECT_ADJUST && effect->adjustment == adjustment;
}

static bool needs_counts(const struct effect *effect)
{
    return is_adjustment(effect, AUTOCONTRAST) || is_adjustment(effect, EQUALIZE);
}

static bool depends_on_level_alone(const struct effect *effect)
{
    return is_adjustment(effect, BRIGHTNESS) || (effect->kind == EFFECT_LINEAR && !effect->linear.by_mean) ||
           (effect->kind == EFFECT_ADJUST && effect->adjustment >= POSTERIZE && effect->adjustment <= INVERT);
}

/* Contrast needs the mean gray of all planes, and a light may add planes, so these can only come first. */
int tones_in_a_row(const struct effect *effects, int count)
{
    int tones =
        effects->kind == EFFECT_LIGHT || effects->kind == EFFECT_LINEAR || is_adjustment(effects, CONTRAST);
    while (tones < count && (depends_on_level_alone(&effects[tones]) || needs_counts(&effects[tones])))
        tones++;
    return tones;
}

static double mean_of(const uint8_t *levels, size_t count)
{
    enum { PIECE = 1 << 16 }; /* whose sum fits 32 bits, which vectorises well */
    uint64_t total = 0;
    for (size_t start = 0; start < count; start += PIECE) {
        uint32_t sum = 0;
        for (size_t at = start, end = MIN(start + PIECE, count); at < end; at++)
            sum += levels[at];
        total += sum;
    }
    return (double)total / (double)count;
}

static void stretch_from(uint8_t base, const struct effect *effect, uint8_t *values, size_t count)
{
    uint8_t bases[8192];
    memset(bases, base, MIN(sizeof bases, count));
    for (size_t at = 0; at < count; at += sizeof bases)
        kernels.stretch(values + at, bases, (float)effect->amount, effect->rounding,
                        (int)MIN(sizeof bases, count - at));
}

/* `values` are pixels or a table. `mean` is that of the image, where the first effect needs it. */
static void change(const struct effect *effect, int plane, double mean, uint8_t *values, size_t count)
{
    if (effect->kind == EFFECT_LIGHT) {
        const int16_t light = (int16_t)CLAMP(floor(effect->light[plane]), -255, 255);
        for (size_t at = 0; at < count; at++)
            values[at] = clamp_byte((int16_t)(values[at] + light));
    } else if (effect->kind == EFFECT_LINEAR) {
        const float gain = (float)effect->linear.gain,
                    offset = (float)(effect->linear.offset * (effect->linear.by_mean ? mean : 255));
        for (size_t at = 0; at < count; at++)
            values[at] = (uint8_t)fminf(fmaxf(values[at] * gain + offset, 0), 255);
    } else if (effect->adjustment == GAMMA) {
        for (size_t at = 0; at < count; at++)
            values[at] = (uint8_t)fmin(pow(values[at] * (1.0 / 255), effect->amount) * 255, 255);
    } else if (effect->adjustment == POSTERIZE) {
        const uint8_t kept = (uint8_t)(0xFF00 >> (int)CLAMP(effect->amount, 0, 8));
        for (size_t at = 0; at < count; at++)
            values[at] &= kept;
    } else if (effect->adjustment == SOLARIZE || effect->adjustment == INVERT) {
        const int lowest = effect->adjustment == INVERT ? 0 : (int)CLAMP(ceil(effect->amount), 0, LEVELS);
        for (size_t at = 0, end = lowest < LEVELS ? count : 0; at < end; at++)
            values[at] ^= values[at] < (uint8_t)lowest ? 0 : 255;
    } else if (effect->adjustment == SOLARIZE_ADD) {
        const uint8_t added = (uint8_t)CLAMP(effect->amount, 0, LEVELS - SOLARIZE_ADD_BELOW);
        for (size_t at = 0; at < count; at++)
            values[at] += values[at] < SOLARIZE_ADD_BELOW ? added : 0;
    } else {
        stretch_from(effect->adjustment == CONTRAST ? (uint8_t)(mean + 0.5) : 0, effect, values, count);
    }
}

/* Neighbours are often equal, and each would wait for the other's store. So they go to different tables. */
static void count_levels(const uint8_t *pixels, size_t count, uint32_t counts[LEVELS])
{
    enum { TABLES = 8 };
    uint32_t tables[TABLES][LEVELS] = {0};
    size_t at = 0;
    for (; at + TABLES <= count; at += TABLES) {
        UNROLLED
        for (int table = 0; table < TABLES; table++)
            tables[table][pixels[at + table]]++;
    }
    for (; at < count; at++)
        tables[0][pixels[at]]++;
    memset(counts, 0, LEVELS * sizeof *counts);
    for (int table = 0; table < TABLES; table++)
        for (int level = 0; level < LEVELS; level++)
            counts[level] += tables[table][level];
}

/* All that an autocontrast needs to know, at a tenth of the cost. */
static void count_extremes(const uint8_t *pixels, size_t count, uint32_t counts[LEVELS])
{
    uint8_t lowest = 255, highest = 0;
    for (size_t at = 0; at < count; at++) {
        lowest = MIN(lowest, pixels[at]);
        highest = MAX(highest, pixels[at]);
    }
    memset(counts, 0, LEVELS * sizeof *counts);
    counts[lowest] = counts[highest] = 1;
}

/* `source_counts` are of the levels before the table. */
static void spread_levels(int adjustment, const uint32_t source_counts[LEVELS], uint8_t table[LEVELS])
{
    uint32_t counts[LEVELS] = {0}, below[LEVELS + 1] = {0};
    for (int level = 0; level < LEVELS; level++)
        counts[table[level]] += source_counts[level];
    int lowest = LEVELS, highest = 0;
    for (int level = 0; level < LEVELS; level++) {
        below[level + 1] = below[level] + counts[level];
        lowest = counts[level] ? MIN(lowest, level) : lowest;
        highest = counts[level] ? level : highest;
    }
    const uint32_t step = below[highest] / 255;
    if (adjustment == AUTOCONTRAST && lowest < highest) {
        const double scale = 255.0 / (highest - lowest), offset = -lowest * scale;
        for (int level = 0; level < LEVELS; level++)
            table[level] = clamp_byte((int)(table[level] * scale + offset));
    } else if (adjustment == EQUALIZE && step) {
        for (int level = 0; level < LEVELS; level++)
            table[level] = clamp_byte((int)((step / 2 + below[table[level]]) / step));
    }
}

static void change_through_table(const struct effect *effects, int count, int plane, double mean,
                                 uint8_t *pixels, size_t size)
{
    uint8_t table[LEVELS], unchanged[LEVELS];
    for (int level = 0; level < LEVELS; level++)
        table[level] = unchanged[level] = (uint8_t)level;
    uint32_t counts[LEVELS];
    bool is_counted = false;
    for (int index = 0; index < count; index++) {
        const struct effect *effect = &effects[index];
        if (!needs_counts(effect)) {
            change(effect, plane, mean, table, LEVELS);
            continue;
        }
        if (index == 0 && effect->adjustment == AUTOCONTRAST) {
            count_extremes(pixels, size, counts);
        } else if (!is_counted) {
            count_levels(pixels, size, counts);
            is_counted = true;
        }
        spread_levels(effect->adjustment, counts, table);
    }
    if (memcmp(table, unchanged, LEVELS))
        kernels.look_up(pixels, table, (int)size);
}

enum status tones_apply(struct planar_picture *image, const struct effect *effects, int count,
                        struct scratch *scratch)
{
    double mean = 0;
    const uint8_t *gray;
    if (is_adjustment(effects, CONTRAST)) {
        TRY(gray_plane(image, scratch, &gray));
        mean = mean_of(gray, plane_size(image));
    } else if (effects->kind == EFFECT_LINEAR && effects->linear.by_mean) {
        mean = mean_of(image->pixels, plane_size(image) * image->picture.planes);
    }
    const bool is_cheap = count == 1 && !needs_counts(effects) && effects->kind != EFFECT_LINEAR &&
                          !is_adjustment(effects, GAMMA);
    for (int plane = 0; plane < image->picture.planes; plane++) {
        if (is_cheap)
            change(effects, plane, mean, planar_row(image, plane, 0), plane_size(image));
        else
            change_through_table(effects, count, plane, mean, planar_row(image, plane, 0), plane_size(image));
    }
    return STATUS_OK;
}
