/* The kernels that write into the batch. */
#ifdef __x86_64__

#include "image/canvas.h"
#include "image/rows.h"
#include "x86/avx2.h"

AVX2 static void reverse_avx2(uint8_t *out, const uint8_t *in, int width)
{
    if (width < 32) {
        reverse_scalar(out, in, width);
        return;
    }
    const __m256i backwards =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
    EACH_OVERLAPPING (x, width, 32) {
        const uint8_t *from = in + width - 32 - x;
        store(out + x, _mm256_shuffle_epi8(_mm256_loadu2_m128i((const void *)from, (const void *)(from + 16)),
                                           backwards));
    }
}

/* 16 pixels fill three 16-byte parts. Byte n of a plane belongs at (3n + plane) % 16 of one of them, so each
 * plane is shuffled once and the parts are blends of the three. */
AVX2 static void interleave_avx2(uint8_t *out, const uint8_t *const in[3], int width)
{
    if (width < 32) {
        interleave_scalar(out, in, width);
        return;
    }
    static const uint8_t SPREAD[] = {10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5};
    static const uint8_t THIRDS[] = {0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255};
    const __m256i second = load_twice(THIRDS + 1), third = load_twice(THIRDS);
    const uint8_t *const reds = in[0], *const greens = in[1], *const blues = in[2];
    EACH_OVERLAPPING (x, width, 32) {
        __m256i red = _mm256_shuffle_epi8(load(reds + x), load_twice(SPREAD + 2));
        __m256i green = _mm256_shuffle_epi8(load(greens + x), load_twice(SPREAD + 1));
        __m256i blue = _mm256_shuffle_epi8(load(blues + x), load_twice(SPREAD));
        __m256i head = _mm256_blendv_epi8(_mm256_blendv_epi8(red, green, second), blue, third);
        __m256i middle = _mm256_blendv_epi8(_mm256_blendv_epi8(green, blue, second), red, third);
        __m256i tail = _mm256_blendv_epi8(_mm256_blendv_epi8(blue, red, second), green, third);
        uint8_t *to = out + 3 * (size_t)x;
        store(to, _mm256_inserti128_si256(head, _mm256_castsi256_si128(middle), 1));
        store(to + 32, _mm256_blend_epi32(tail, head, 0xF0));
        store(to + 64, _mm256_permute2x128_si256(middle, tail, 0x31));
    }
}

AVX2_INLINE __m128i round_to_bfloat16(__m256 values)
{
    __m256i bits = _mm256_castps_si256(values);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_srli_epi32(_mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7FFF)), odd), 16);
    return _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1));
}

AVX2_INLINE void convert_eight(void *out, const uint8_t *in, int x, const struct affine *affine, int phase,
                               const int type)
{
    __m256 values = load_as_floats(in + x);
    values = _mm256_mul_ps(_mm256_add_ps(values, _mm256_loadu_ps(affine->bias + phase)),
                           _mm256_loadu_ps(affine->scale + phase));
    if (type == FLOAT32)
        _mm256_storeu_ps((float *)out + x, values);
    else
        _mm_storeu_si128((void *)((uint16_t *)out + x),
                         type == FLOAT16 ? _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT)
                                         : round_to_bfloat16(values));
}

DEFINE_CONVERTER(AVX2 static, to_float32, avx2, FLOAT32)
DEFINE_CONVERTER(AVX2 static, to_float16, avx2, FLOAT16)
DEFINE_CONVERTER(AVX2 static, to_bfloat16, avx2, BFLOAT16)

void kernels_add_store_avx2(struct kernels *table)
{
    table->reverse = reverse_avx2;
    table->interleave = interleave_avx2;
    table->to_float32 = to_float32_avx2;
    table->to_float16 = to_float16_avx2;
    table->to_bfloat16 = to_bfloat16_avx2;
}

#endif
