/* The kernels that mix a pixel with its neighbours. */
#ifdef __x86_64__

#include "image/effect_loops.h"
#include "image/rows.h"
#include "image/warp_loops.h"
#include "x86/avx2.h"

DEFINE_EFFECT_KERNELS(AVX2 static, avx2)
DEFINE_WARP_KERNELS(AVX2 static, avx2)

AVX2 static void blur_down_avx2(float *out, const uint8_t *const rows[], const float *weights, int taps,
                                int width)
{
    if (width < BLUR_CHUNK) {
        blur_down_scalar(out, rows, weights, taps, width);
        return;
    }
    EACH_OVERLAPPING (x, width, BLUR_CHUNK) {
        __m256 sums[BLUR_VECTORS] = {0};
        for (int tap = 0; tap < taps; tap++) {
            UNROLLED
            for (int part = 0; part < BLUR_VECTORS; part++)
                sums[part] += weights[tap] * load_as_floats(rows[tap] + x + 8 * part);
        }
        UNROLLED
        for (int part = 0; part < BLUR_VECTORS; part++)
            _mm256_storeu_ps(out + x + 8 * part, sums[part]);
    }
}

AVX2 static void blur_along_avx2(uint8_t *out, const float *in, const float *weights, int taps, int width)
{
    if (width < BLUR_CHUNK) {
        blur_along_scalar(out, in, weights, taps, width);
        return;
    }
    EACH_OVERLAPPING (x, width, BLUR_CHUNK) {
        __m256 sums[BLUR_VECTORS] = {0};
        for (int tap = 0; tap < taps; tap++) {
            UNROLLED
            for (int part = 0; part < BLUR_VECTORS; part++)
                sums[part] += weights[tap] * _mm256_loadu_ps(in + x + tap + 8 * part);
        }
        const __m256i bytes =
            truncate_to_bytes(sums[0] + 0.5f, sums[1] + 0.5f, sums[2] + 0.5f, sums[3] + 0.5f);
        store(out + x, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
}

void kernels_add_effects_avx2(struct kernels *table)
{
    kernels_add_effect_loops_avx2(table);
    table->blur_down = blur_down_avx2;
    table->blur_along = blur_along_avx2;
}

#endif
