/* Each pixel of a PNG's row waits for the one before. So a vector holds one pixel, a byte in each word, and
 * all that does not depend on the left neighbour stays off that chain. */
#ifdef __x86_64__

#include "png/filters.h"
#include "x86/avx2.h"

AVX2_INLINE __m128i load_pixel(const uint8_t *from)
{
    return _mm_cvtepu8_epi16(_mm_loadl_epi64((const void *)from));
}

AVX2_INLINE __m128i paeth(__m128i left, __m128i above, __m128i corner)
{
    __m128i known = _mm_sub_epi16(_mm_add_epi16(corner, _mm_add_epi16(corner, corner)), above);
    __asm__("" : "+x"(known)); /* or the compiler would subtract `left` first */
    const __m128i threshold = _mm_sub_epi16(known, left);
    const __m128i low = _mm_min_epi16(left, above), high = _mm_max_epi16(left, above);
    const __m128i lower = _mm_blendv_epi8(low, corner, _mm_cmpgt_epi16(high, threshold));
    return _mm_blendv_epi8(high, lower, _mm_cmpgt_epi16(threshold, low));
}

AVX2_INLINE void unfilter(uint8_t *out, const uint8_t *in, const uint8_t *above, const int filter,
                          size_t step, size_t size)
{
    __m128i left = _mm_setzero_si128(), corner = left;
    for (size_t at = 0; at < size; at += step) {
        const __m128i up = load_pixel(above + at);
        const __m128i guess = filter == FILTER_LEFT      ? left
                              : filter == FILTER_AVERAGE ? _mm_srli_epi16(_mm_add_epi16(left, up), 1)
                                                         : paeth(left, up, corner);
        left = _mm_add_epi8(guess, load_pixel(in + at));
        corner = up;
        _mm_storel_epi64((void *)(out + at), _mm_packus_epi16(left, left));
    }
}

AVX2 static void unfilter_avx2(uint8_t *out, const uint8_t *in, const uint8_t *above, int filter,
                               int pixel_bytes, size_t size)
{
    if (filter == FILTER_PAETH)
        unfilter(out, in, above, FILTER_PAETH, (size_t)pixel_bytes, size);
    else if (filter == FILTER_AVERAGE)
        unfilter(out, in, above, FILTER_AVERAGE, (size_t)pixel_bytes, size);
    else if (filter == FILTER_LEFT)
        unfilter(out, in, above, FILTER_LEFT, (size_t)pixel_bytes, size);
    else
        unfilter_scalar(out, in, above, filter, pixel_bytes, size);
}

void kernels_add_png_avx2(struct kernels *table)
{
    table->unfilter = unfilter_avx2;
}

#endif
