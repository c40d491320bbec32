/* Only functions marked AVX2 use these instructions, so the extension loads on any x86-64. */
#ifndef RECIO_X86_AVX2_H
#define RECIO_X86_AVX2_H

#include <immintrin.h>

#include "kernels.h"

/* Newer clang counts the CRC instruction as a feature of its own. */
#if __has_include(<crc32intrin.h>)
#define AVX2 __attribute__((target("avx2,bmi,bmi2,movbe,f16c,sse4.2,crc32")))
#else
#define AVX2 __attribute__((target("avx2,bmi,bmi2,movbe,f16c,sse4.2")))
#endif
#define AVX2_INLINE AVX2 ALWAYS_INLINE

AVX2_INLINE __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

AVX2_INLINE void store(void *to, __m256i value)
{
    _mm256_storeu_si256(to, value);
}

AVX2_INLINE __m256i load_twice(const void *from)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(from));
}

AVX2_INLINE __m256i load_widened(const void *from)
{
    return _mm256_cvtepu8_epi16(_mm_loadu_si128(from));
}

AVX2_INLINE __m256 load_as_floats(const uint8_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from)));
}

/* Saturates. Each half of the result has four values of each argument. */
AVX2_INLINE __m256i truncate_to_bytes(__m256 a, __m256 b, __m256 c, __m256 d)
{
    return _mm256_packus_epi16(_mm256_packs_epi32(_mm256_cvttps_epi32(a), _mm256_cvttps_epi32(b)),
                               _mm256_packs_epi32(_mm256_cvttps_epi32(c), _mm256_cvttps_epi32(d)));
}

/* The operand of a multiply-add. */
AVX2_INLINE __m256i repeat_pair(int first, int second)
{
    return _mm256_set1_epi32((int32_t)((uint32_t)second << 16 | (uint16_t)first));
}

void kernels_add_bytes_avx2(struct kernels *table);
void kernels_add_idct_avx2(struct kernels *table);
void kernels_add_color_avx2(struct kernels *table);
void kernels_add_png_avx2(struct kernels *table);
void kernels_add_resample_avx2(struct kernels *table);
void kernels_add_effects_avx2(struct kernels *table);
void kernels_add_warps_avx2(struct kernels *table);
void kernels_add_hue_avx2(struct kernels *table);
void kernels_add_tones_avx2(struct kernels *table);
void kernels_add_store_avx2(struct kernels *table);

#endif
