/* Colour conversion, 32 pixels at a time: 16 even ones in one register and 16 odd ones in another, which is
 * how upsampling delivers them. */
#ifdef __x86_64__

#include "image/rows.h"
#include "jpeg/pixels.h"
#include "x86/avx2.h"

struct pixels {
    __m256i even, odd;
};

AVX2_INLINE struct pixels load_pixels(const uint8_t *from)
{
    __m256i bytes = load(from);
    return (struct pixels){_mm256_and_si256(bytes, _mm256_set1_epi16(255)), _mm256_srli_epi16(bytes, 8)};
}

AVX2_INLINE void store_pixels(uint8_t *to, __m256i even, __m256i odd)
{
    const __m256i weave =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
    store(to, _mm256_shuffle_epi8(_mm256_packus_epi16(even, odd), weave));
}

/* round((a * a_weight + b * b_weight) / 2^16) */
AVX2_INLINE __m256i mix(__m256i a, __m256i b, const int a_weight, const int b_weight)
{
    const __m256i weights = repeat_pair(a_weight, b_weight), half = _mm256_set1_epi32(1 << 15);
    __m256i low = _mm256_add_epi32(_mm256_madd_epi16(_mm256_unpacklo_epi16(a, b), weights), half);
    __m256i high = _mm256_add_epi32(_mm256_madd_epi16(_mm256_unpackhi_epi16(a, b), weights), half);
    return _mm256_packs_epi32(_mm256_srai_epi32(low, 16), _mm256_srai_epi32(high, 16));
}

AVX2_INLINE __m256i add_scaled(__m256i luma, __m256i chroma, const short fraction)
{
    return _mm256_add_epi16(_mm256_add_epi16(luma, chroma),
                            _mm256_mulhrs_epi16(chroma, _mm256_set1_epi16(fraction)));
}

/* Cr's weight needs 17 bits, so one whole Cr is taken out of it. */
AVX2_INLINE __m256i green_of(__m256i luma, __m256i blue, __m256i red)
{
    return _mm256_add_epi16(_mm256_sub_epi16(luma, red),
                            mix(blue, red, GREEN_FROM_CB, GREEN_FROM_CR + 65536));
}

/* The chroma is centred on zero. */
AVX2_INLINE void store_rgb(uint8_t *const rgb[3], int x, struct pixels luma, struct pixels blue,
                           struct pixels red)
{
    store_pixels(rgb[0] + x, add_scaled(luma.even, red.even, RED_FRACTION),
                 add_scaled(luma.odd, red.odd, RED_FRACTION));
    store_pixels(rgb[1] + x, green_of(luma.even, blue.even, red.even), green_of(luma.odd, blue.odd, red.odd));
    store_pixels(rgb[2] + x, add_scaled(luma.even, blue.even, BLUE_FRACTION),
                 add_scaled(luma.odd, blue.odd, BLUE_FRACTION));
}

AVX2_INLINE struct pixels load_chroma(const uint8_t *from)
{
    const __m256i center = _mm256_set1_epi16(128);
    struct pixels chroma = load_pixels(from);
    return (struct pixels){_mm256_sub_epi16(chroma.even, center), _mm256_sub_epi16(chroma.odd, center)};
}

AVX2 static void ycc_to_rgb_avx2(uint8_t *const rgb[3], const uint8_t *const ycc[3], int width)
{
    uint8_t *const out[3] = {rgb[0], rgb[1], rgb[2]};
    const uint8_t *luma = ycc[0], *blue = ycc[1], *red = ycc[2];
    for (int x = 0; x < width; x += 32)
        store_rgb(out, x, load_pixels(luma + x), load_chroma(blue + x), load_chroma(red + x));
}

/* Each row is shuffled into (sample, neighbour) pairs, which one multiply-add weighs 3 to 1. */
AVX2_INLINE struct pixels upsample(const uint8_t *near, const uint8_t *far, struct pixels bias)
{
    /* The low half holds samples -1 to 14, the high half 1 to 16. */
    const __m256i with_left = _mm256_setr_epi8(1, 0, 2, 1, 3, 2, 4, 3, 5, 4, 6, 5, 7, 6, 8, 7, /**/
                                               7, 6, 8, 7, 9, 8, 10, 9, 11, 10, 12, 11, 13, 12, 14, 13);
    const __m256i with_right = _mm256_setr_epi8(1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, /**/
                                                7, 8, 8, 9, 9, 10, 10, 11, 11, 12, 12, 13, 13, 14, 14, 15);
    const __m256i near_weights = _mm256_set1_epi16(3 << 8 | 9), far_weights = _mm256_set1_epi16(1 << 8 | 3);
    __m256i near_row = _mm256_loadu2_m128i((const void *)(near + 1), (const void *)(near - 1));
    __m256i far_row = _mm256_loadu2_m128i((const void *)(far + 1), (const void *)(far - 1));
    __m256i even =
        _mm256_add_epi16(_mm256_maddubs_epi16(_mm256_shuffle_epi8(near_row, with_left), near_weights),
                         _mm256_maddubs_epi16(_mm256_shuffle_epi8(far_row, with_left), far_weights));
    __m256i odd =
        _mm256_add_epi16(_mm256_maddubs_epi16(_mm256_shuffle_epi8(near_row, with_right), near_weights),
                         _mm256_maddubs_epi16(_mm256_shuffle_epi8(far_row, with_right), far_weights));
    return (struct pixels){_mm256_srai_epi16(_mm256_add_epi16(even, bias.even), 4),
                           _mm256_srai_epi16(_mm256_add_epi16(odd, bias.odd), 4)};
}

AVX2 static void ycc_half_to_rgb_avx2(uint8_t *const rgb[3], const uint8_t *luma,
                                      const struct half_chroma *chroma, int width)
{
    uint8_t *const out[3] = {rgb[0], rgb[1], rgb[2]};
    const uint8_t *near_blue = chroma->near[0], *far_blue = chroma->far[0];
    const uint8_t *near_red = chroma->near[1], *far_red = chroma->far[1];
    const struct pixels bias = {_mm256_set1_epi16((short)(chroma->even_bias - 128 * 16)),
                                _mm256_set1_epi16((short)(chroma->odd_bias - 128 * 16))};
    for (int x = 0, half = 0; x < width; x += 32, half += 16)
        store_rgb(out, x, load_pixels(luma + x), upsample(near_blue + half, far_blue + half, bias),
                  upsample(near_red + half, far_red + half, bias));
}

/* The weights add up to one, so gray is green plus weighted differences, whose weights fit 16 bits. */
AVX2_INLINE __m256i gray_of(__m256i red, __m256i green, __m256i blue)
{
    return _mm256_add_epi16(green, mix(_mm256_sub_epi16(red, green), _mm256_sub_epi16(blue, green),
                                       GRAY_FROM_RED, GRAY_FROM_BLUE));
}

AVX2 static void rgb_to_gray_avx2(uint8_t *gray, const uint8_t *const rgb[3], int width)
{
    for (int x = 0; x < width; x += 32) {
        struct pixels red = load_pixels(rgb[0] + x), green = load_pixels(rgb[1] + x),
                      blue = load_pixels(rgb[2] + x);
        store_pixels(gray + x, gray_of(red.even, green.even, blue.even),
                     gray_of(red.odd, green.odd, blue.odd));
    }
}

void kernels_add_color_avx2(struct kernels *table)
{
    table->ycc_to_rgb = ycc_to_rgb_avx2;
    table->ycc_half_to_rgb = ycc_half_to_rgb_avx2;
    table->rgb_to_gray = rgb_to_gray_avx2;
}

#endif
