/* The kernels that change levels. */
#ifdef __x86_64__

#include "image/effect_loops.h"
#include "image/rows.h"
#include "x86/avx2.h"

/* A shuffle looks up 16 entries, and gives zero for a negative index. So each half of the table is kept as
 * eight parts, each the exclusive or of 16 entries and the 16 before. With the index falling by 16, the parts
 * up to a pixel's own answer, and all but its entry cancels. */
AVX2 static void look_up_avx2(uint8_t *pixels, const uint8_t table[256], int count)
{
    __m256i parts[16];
    for (int part = 0; part < 16; part++)
        parts[part] =
            _mm256_xor_si256(load_twice(table + 16 * part),
                             part % 8 ? load_twice(table + 16 * (part - 1)) : _mm256_setzero_si256());
    int at = 0;
    for (; at + 32 <= count; at += 32) {
        const __m256i levels = load(pixels + at);
        __m256i index = _mm256_and_si256(levels, _mm256_set1_epi8(127));
        __m256i dark = _mm256_setzero_si256(), light = dark;
        UNROLLED
        for (int part = 0; part < 8; part++) {
            dark = _mm256_xor_si256(dark, _mm256_shuffle_epi8(parts[part], index));
            light = _mm256_xor_si256(light, _mm256_shuffle_epi8(parts[8 + part], index));
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        store(pixels + at, _mm256_blendv_epi8(dark, light, levels));
    }
    look_up_scalar(pixels + at, table, count - at);
}

/* A quarter of each half's bytes, as floats. */
AVX2_INLINE __m256 quarter_as_floats(__m256i bytes, const int quarter)
{
    const __m256i spread = _mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3);
    return _mm256_cvtepi32_ps(
        _mm256_shuffle_epi8(bytes, _mm256_add_epi32(spread, _mm256_set1_epi32(4 * quarter - 256))));
}

AVX2_INLINE void stretch(uint8_t *pixels, const uint8_t *bases, float factor, float rounding, int count,
                         const bool rounds)
{
    int at = 0;
    for (; at + 32 <= count; at += 32) {
        __m256 values[4];
        UNROLLED
        for (int quarter = 0; quarter < 4; quarter++) {
            const __m256 base = quarter_as_floats(load(bases + at), quarter);
            values[quarter] = base + factor * (quarter_as_floats(load(pixels + at), quarter) - base);
            if (rounds)
                values[quarter] += rounding;
        }
        store(pixels + at, truncate_to_bytes(values[0], values[1], values[2], values[3]));
    }
    stretch_scalar(pixels + at, bases + at, factor, rounding, count - at);
}

/* floor(distance * factor) in 16-bit arithmetic, for distances of either sign. */
struct fixed_factor {
    int16_t whole, fraction; /* the fraction is in 65536ths, from -1/2 to 1/2 */
};

/* False if it would not give what floats give. That is when a product lies so near to a whole number that
 * their rounding decides. Otherwise one of the two nearest 65536ths will do, as fractions with denominators
 * up to 255 lie further apart than that. */
AVX2_INLINE bool find_fixed_factor(float factor, struct fixed_factor *fixed)
{
    if (!(factor >= 0 && factor < 100))
        return false;
    const int below = (int)(factor * 65536);
    const float margin = 1.0f / (1 << 14); /* above the two roundings, for a result from 0 to 256 */
    int misses_below = 0, misses_above = 0;
    for (int distance = 1; distance <= 256; distance++) {
        const float product = factor * (float)distance;
        const int whole = (int)product;
        const int is_unsure = (product - (float)whole < margin) | (product - (float)whole > 1 - margin);
        misses_below |= is_unsure | ((below * distance - 1) >> 16 != whole);
        misses_above |= is_unsure | ((below + 1) * distance >> 16 != whole);
    }
    const int scaled = below + misses_below;
    *fixed = (struct fixed_factor){(int16_t)((scaled + 32768) >> 16), (int16_t)scaled};
    return !(misses_below && misses_above);
}

AVX2_INLINE __m256i stretch_words(__m256i pixels, __m256i bases, struct fixed_factor factor)
{
    const __m256i distances = _mm256_sub_epi16(pixels, bases);
    return _mm256_add_epi16(
        _mm256_add_epi16(bases, _mm256_mullo_epi16(distances, _mm256_set1_epi16(factor.whole))),
        _mm256_mulhi_epi16(distances, _mm256_set1_epi16(factor.fraction)));
}

AVX2 static void stretch_avx2(uint8_t *pixels, const uint8_t *bases, float factor, float rounding, int count)
{
    struct fixed_factor fixed;
    int at = 0;
    if (!rounding && count > 512 && find_fixed_factor(factor, &fixed)) {
        const __m256i zero = _mm256_setzero_si256();
        for (; at + 32 <= count; at += 32) {
            const __m256i pixel = load(pixels + at), base = load(bases + at);
            store(pixels + at, _mm256_packus_epi16(stretch_words(_mm256_unpacklo_epi8(pixel, zero),
                                                                 _mm256_unpacklo_epi8(base, zero), fixed),
                                                   stretch_words(_mm256_unpackhi_epi8(pixel, zero),
                                                                 _mm256_unpackhi_epi8(base, zero), fixed)));
        }
    }
    if (rounding)
        stretch(pixels, bases, factor, rounding, count, true);
    else
        stretch(pixels + at, bases + at, factor, 0, count - at, false);
}

void kernels_add_tones_avx2(struct kernels *table)
{
    table->stretch = stretch_avx2;
    table->look_up = look_up_avx2;
}

#endif
