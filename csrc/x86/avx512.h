/* The kernels that gain from AVX-512's byte permutes and fused dot products: Ice Lake, Zen 4 and later. */
#ifndef RECIO_X86_AVX512_H
#define RECIO_X86_AVX512_H

#include <immintrin.h>

#include "kernels.h"

#define AVX512 __attribute__((target("avx2,avx512f,avx512bw,avx512vl,avx512vbmi,avx512vnni")))
#define AVX512_INLINE AVX512 ALWAYS_INLINE

AVX512_INLINE __m512i load64(const void *from)
{
    return _mm512_loadu_si512(from);
}

void kernels_add_idct_avx512(struct kernels *table);
void kernels_add_color_avx512(struct kernels *table);
void kernels_add_resample_avx512(struct kernels *table);

#endif
