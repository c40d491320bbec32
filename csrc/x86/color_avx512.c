/* Colour conversion as in color.c, 64 pixels at a time. */
#ifdef __x86_64__

#include "jpeg/pixels.h"
#include "x86/avx512.h"

struct pixels {
    __m512i even, odd;
};

/* The first two pair each of 32 samples with a neighbour, in a row that is loaded from sample -1. */
static _Alignas(64) uint8_t with_left[64], with_right[64], weave[64];

AVX512_INLINE struct pixels load_pixels(const uint8_t *from, const short center)
{
    const __m512i bytes = load64(from), centers = _mm512_set1_epi16(center);
    return (struct pixels){_mm512_sub_epi16(_mm512_and_si512(bytes, _mm512_set1_epi16(255)), centers),
                           _mm512_sub_epi16(_mm512_srli_epi16(bytes, 8), centers)};
}

AVX512_INLINE void store_pixels(uint8_t *to, __m512i even, __m512i odd)
{
    _mm512_storeu_si512(to, _mm512_shuffle_epi8(_mm512_packus_epi16(even, odd), load64(weave)));
}

AVX512_INLINE __m512i add_scaled(__m512i luma, __m512i chroma, const short fraction)
{
    return _mm512_add_epi16(_mm512_add_epi16(luma, chroma),
                            _mm512_mulhrs_epi16(chroma, _mm512_set1_epi16(fraction)));
}

/* Cr's weight needs 17 bits, so one whole Cr is taken out of it. Each product's upper word is its result. */
AVX512_INLINE __m512i green_of(__m512i luma, __m512i blue, __m512i red)
{
    const __m512i half = _mm512_set1_epi32(1 << 15);
    const __m512i weights = _mm512_set1_epi32((GREEN_FROM_CR + 65536) << 16 | (uint16_t)GREEN_FROM_CB);
    const __mmask64 upper_words = 0xCCCCCCCCCCCCCCCC;
    const __m512i swap = _mm512_set4_epi32(0x0D0C0F0E, 0x09080B0A, 0x05040706, 0x01000302);
    const __m512i first =
        _mm512_dpwssd_epi32(half, _mm512_mask_shuffle_epi8(blue, upper_words, red, swap), weights);
    const __m512i second =
        _mm512_dpwssd_epi32(half, _mm512_mask_shuffle_epi8(red, ~upper_words, blue, swap), weights);
    return _mm512_add_epi16(_mm512_sub_epi16(luma, red),
                            _mm512_mask_shuffle_epi8(second, ~upper_words, first, swap));
}

AVX512_INLINE void store_rgb(uint8_t *const rgb[3], int x, struct pixels luma, struct pixels blue,
                             struct pixels red)
{
    store_pixels(rgb[0] + x, add_scaled(luma.even, red.even, RED_FRACTION),
                 add_scaled(luma.odd, red.odd, RED_FRACTION));
    store_pixels(rgb[1] + x, green_of(luma.even, blue.even, red.even), green_of(luma.odd, blue.odd, red.odd));
    store_pixels(rgb[2] + x, add_scaled(luma.even, blue.even, BLUE_FRACTION),
                 add_scaled(luma.odd, blue.odd, BLUE_FRACTION));
}

AVX512 static void ycc_to_rgb_avx512(uint8_t *const rgb[3], const uint8_t *const ycc[3], int width)
{
    uint8_t *const out[3] = {rgb[0], rgb[1], rgb[2]};
    const uint8_t *luma = ycc[0], *blue = ycc[1], *red = ycc[2];
    for (int x = 0; x < width; x += 64)
        store_rgb(out, x, load_pixels(luma + x, 0), load_pixels(blue + x, 128), load_pixels(red + x, 128));
}

AVX512_INLINE __m512i upsample_half(__m512i near, __m512i far, const uint8_t *pairing, __m512i bias)
{
    const __m512i from_near =
        _mm512_maddubs_epi16(_mm512_permutexvar_epi8(load64(pairing), near), _mm512_set1_epi16(3 << 8 | 9));
    const __m512i from_far =
        _mm512_maddubs_epi16(_mm512_permutexvar_epi8(load64(pairing), far), _mm512_set1_epi16(1 << 8 | 3));
    return _mm512_srai_epi16(_mm512_add_epi16(_mm512_add_epi16(from_near, from_far), bias), 4);
}

AVX512_INLINE struct pixels upsample(const uint8_t *near_row, const uint8_t *far_row, struct pixels bias)
{
    const __m512i near = load64(near_row - 1), far = load64(far_row - 1);
    return (struct pixels){upsample_half(near, far, with_left, bias.even),
                           upsample_half(near, far, with_right, bias.odd)};
}

AVX512 static void ycc_half_to_rgb_avx512(uint8_t *const rgb[3], const uint8_t *luma,
                                          const struct half_chroma *chroma, int width)
{
    uint8_t *const out[3] = {rgb[0], rgb[1], rgb[2]};
    const struct half_chroma rows = *chroma;
    const struct pixels bias = {_mm512_set1_epi16((short)(rows.even_bias - 128 * 16)),
                                _mm512_set1_epi16((short)(rows.odd_bias - 128 * 16))};
    for (int x = 0, half = 0; x < width; x += 64, half += 32)
        store_rgb(out, x, load_pixels(luma + x, 0), upsample(rows.near[0] + half, rows.far[0] + half, bias),
                  upsample(rows.near[1] + half, rows.far[1] + half, bias));
}

void kernels_add_color_avx512(struct kernels *table)
{
    for (int at = 0; at < 64; at++) {
        with_left[at] = (uint8_t)(1 + at / 2 - at % 2);
        with_right[at] = (uint8_t)(1 + at / 2 + at % 2);
        weave[at] = (uint8_t)(at % 16 / 2 + at % 2 * 8);
    }
    table->ycc_to_rgb = ycc_to_rgb_avx512;
    table->ycc_half_to_rgb = ycc_half_to_rgb_avx512;
}

#endif
