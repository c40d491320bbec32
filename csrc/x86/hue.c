/* Shifting hues, 32 pixels at a time and in whole numbers. Choices are made on bytes, and arithmetic on the
 * even and the odd ones as words. */
#ifdef __x86_64__

#include "image/effect_loops.h"
#include "x86/avx2.h"

typedef uint8_t bytes __attribute__((vector_size(32)));
typedef uint16_t words __attribute__((vector_size(32)));

AVX2_INLINE words half_of(bytes all, const int odd)
{
    return odd ? (words)all >> 8 : (words)all & 255;
}

AVX2_INLINE bytes joined(const words halves[2])
{
    return (bytes)(halves[0] | halves[1] << 8);
}

AVX2_INLINE bytes choose(bytes mask, bytes yes, bytes no)
{
    return (bytes)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)mask);
}

AVX2_INLINE bytes entries_of(const uint8_t table[16], bytes indices)
{
    return (bytes)_mm256_shuffle_epi8(load_twice(table), (__m256i)indices);
}

#define LARGER(a, b) ((bytes)_mm256_max_epu8((__m256i)(a), (__m256i)(b)))
#define SMALLER(a, b) ((bytes)_mm256_min_epu8((__m256i)(a), (__m256i)(b)))

/* Floats divide numbers of 16 bits exactly. */
AVX2_INLINE words quotient(words dividend, words divisor)
{
    typedef uint32_t pairs __attribute__((vector_size(32)));
    const pairs above = (pairs)dividend, below = (pairs)divisor;
    const __m256 even =
        _mm256_cvtepi32_ps((__m256i)(above & 65535)) / _mm256_cvtepi32_ps((__m256i)(below & 65535));
    const __m256 odd =
        _mm256_cvtepi32_ps((__m256i)(above >> 16)) / _mm256_cvtepi32_ps((__m256i)(below >> 16));
    return (words)((pairs)_mm256_cvttps_epi32(even) | (pairs)_mm256_cvttps_epi32(odd) << 16);
}

AVX2_INLINE words over_255(words dividend)
{
    return (words)_mm256_mulhi_epu16((__m256i)dividend, _mm256_set1_epi16((short)0x8081)) >> 7;
}

/* Where a hue is exactly a whole number, Pillow's floats may fall just short of it. That depends on the hue
 * alone, and this has a bit for each. The test of all 2^24 colours holds it to Pillow. */
AVX2_INLINE bytes falls_short(bytes hue)
{
    static const uint8_t HUES[32] = {0xFE, 0xFF, 0xFF, 0xFF, 0,    0,    0,    0,    0,
                                     0,    0,    0x11, 0x11, 0x01, 0,    0,    0xAA, 0xAA,
                                     0x2A, 0x22, 0x22, 0x22, 0x23, 0x23, 0x22, 0x22, 0x02};
    static const uint8_t BITS[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    const bytes place = hue >> 3 & 15, bit = entries_of(BITS, hue & 7);
    return (bytes)((choose(hue, entries_of(HUES + 16, place), entries_of(HUES, place)) & bit) == bit);
}

/* The largest channel picks a third of the circle, which is 85 units, and the other two the place in it. */
AVX2_INLINE bytes hue_of(bytes red, bytes green, bytes blue, bytes value, bytes span)
{
    enum { THIRD = 85, MIDDLE = 43 };
    const bytes is_red = (bytes)(red == value), is_green = (bytes)(green == value);
    const bytes ahead = choose(is_red, green, choose(is_green, blue, red));
    const bytes behind = choose(is_red, blue, choose(is_green, red, green));
    words places[2], exact[2];
    UNROLLED
    for (int odd = 0; odd < 2; odd++) {
        const words divisor = 2 * half_of(span, odd);
        const words dividend = THIRD * (half_of(ahead, odd) - half_of(behind, odd)) + MIDDLE * divisor;
        places[odd] = quotient(dividend, divisor);
        exact[odd] = (words)(places[odd] * divisor == dividend) >> 8;
    }
    const bytes offset = joined(places) - MIDDLE;
    /* A circle has 255 units, so below zero a byte is one too high. */
    const bytes start = choose(is_red, (bytes)_mm256_cmpgt_epi8(_mm256_setzero_si256(), (__m256i)offset),
                               2 * THIRD - (is_green & THIRD));
    return start + offset + (joined(exact) & falls_short(start + offset));
}

AVX2 static void shift_hue_avx2(uint8_t *reds, uint8_t *greens, uint8_t *blues, int shift, int count)
{
    /* By sixth of the circle: 255 where red is the highest channel, and the lowest. Blue and green follow two
     * and four sixths later. */
    static const uint8_t HIGHEST[20] = {255, 0, 0, 0, 0, 255, 255, 0, 0, 0, 0},
                         LOWEST[20] = {0, 0, 255, 255, 0, 0, 0, 0, 255, 255, 0};
    int at = 0;
    for (; at + 32 <= count; at += 32) {
        const bytes red = (bytes)load(reds + at), green = (bytes)load(greens + at),
                    blue = (bytes)load(blues + at);
        const bytes value = LARGER(LARGER(red, green), blue),
                    range = value - SMALLER(SMALLER(red, green), blue);
        const bytes one = (bytes)_mm256_set1_epi8(1);
        const bytes hue = hue_of(red, green, blue, value, LARGER(range, one)) + (uint8_t)shift;
        words sixths[2], lowest[2], middle[2];
        UNROLLED
        for (int odd = 0; odd < 2; odd++) {
            const words top = half_of(value, odd), angle = 6 * half_of(hue, odd);
            const words saturation = quotient(255 * half_of(range, odd), half_of(LARGER(value, one), odd));
            sixths[odd] = over_255(angle);
            const words depth = (angle + sixths[odd]) & 255; /* the remainder; it falls in even sixths */
            const words share = 255 * 255 - saturation * (depth ^ (((sixths[odd] & 1) - 1) & 255));
            /* top * share needs 24 bits, so the share is taken as two digits in base 255. */
            const words high = over_255(share), low = share - 255 * high;
            middle[odd] = over_255(top * high + 127 + over_255(top * low + 127));
            lowest[odd] = over_255(top * (255 - saturation) + 127);
        }
        uint8_t *const planes[3] = {reds, blues, greens};
        UNROLLED
        for (int plane = 0; plane < 3; plane++) {
            const bytes lower =
                choose(entries_of(LOWEST + 2 * plane, joined(sixths)), joined(lowest), joined(middle));
            store(planes[plane] + at,
                  (__m256i)choose(entries_of(HIGHEST + 2 * plane, joined(sixths)), value, lower));
        }
    }
    shift_hue_scalar(reds + at, greens + at, blues + at, shift, count - at);
}

void kernels_add_hue_avx2(struct kernels *table)
{
    table->shift_hue = shift_hue_avx2;
}

#endif
