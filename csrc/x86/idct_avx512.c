/* A block is two registers. A pass takes four, each a pair of interleaved inputs for all eight lines, in both
 * halves. The halves work out different outputs, and a permute does all the reordering before, between and
 * after the passes. */
#ifdef __x86_64__

#include "jpeg/pixels.h"
#include "x86/avx512.h"

enum { GROUPS = 4 };

static _Alignas(64) struct {
    uint16_t to_zigzag[BLOCK_COEFFICIENTS];
    uint16_t to_columns[GROUPS][32];
    uint32_t to_rows[GROUPS][16];
    uint8_t to_pixels[BLOCK_COEFFICIENTS];
    int16_t weights[2][GROUPS][32]; /* for outputs 0 and 1, and for 3 and 2 */
} constants;

/* Where a pass leaves a value, among the 64 words of its result. */
static int place_of(int output, int line)
{
    const int sum = output < 4 ? output : 7 - output, half = sum < 2 ? sum : 3 - sum;
    return sum / 2 * 32 + half * 16 + line / 4 * 8 + output / 4 * 4 + line % 4;
}

static void build_constants(void)
{
    for (int index = 0; index < BLOCK_COEFFICIENTS; index++) {
        const int group = index / 16, slot = index % 16, word = place_of(index % 8, index / 8);
        constants.to_zigzag[zigzag_place(index)] = (uint16_t)index;
        constants.to_rows[group][slot] = (uint32_t)place_of(slot % 8, 2 * group) / 2;
        constants.to_pixels[index] = (uint8_t)(word % 32 / 8 * 16 + word / 32 * 8 + word % 8);
        for (int half = 0; half < 2; half++) {
            constants.to_columns[group][16 * half + slot] = (uint16_t)zigzag_place(index);
            constants.weights[0][group][16 * half + slot] = IDCT_WEIGHTS[half][2 * group + slot % 2];
            constants.weights[1][group][16 * half + slot] = IDCT_WEIGHTS[3 - half][2 * group + slot % 2];
        }
    }
}

AVX512_INLINE void idct_pass(__m512i out[2], const __m512i in[GROUPS], const __m512i weights[2][GROUPS],
                             const int bias, const int shift)
{
    const __m512i base = _mm512_dpwssd_epi32(_mm512_set1_epi32(bias), in[0], weights[0][0]);
    const __m512i turn = _mm512_madd_epi16(in[1], weights[0][1]);
    UNROLLED
    for (int set = 0; set < 2; set++) {
        /* The even halves of outputs n and 3 - n differ only in a sign. */
        const __m512i even = set ? _mm512_sub_epi32(base, turn) : _mm512_add_epi32(base, turn);
        const __m512i odd =
            _mm512_dpwssd_epi32(_mm512_madd_epi16(in[2], weights[set][2]), in[3], weights[set][3]);
        out[set] = _mm512_packs_epi32(_mm512_srai_epi32(_mm512_add_epi32(even, odd), shift),
                                      _mm512_srai_epi32(_mm512_sub_epi32(even, odd), shift));
    }
}

AVX512_INLINE void store_two_rows(uint8_t *out, ptrdiff_t stride, __m128i rows)
{
    _mm_storel_epi64((__m128i *)out, rows);
    _mm_storeh_pi((__m64 *)(out + stride), _mm_castsi128_ps(rows));
}

AVX512 static void idct_avx512(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step,
                               int count, const int16_t *quant)
{
    __m512i scales[2], weights[2][GROUPS], to_columns[GROUPS], to_rows[GROUPS];
    const __m512i to_pixels = load64(constants.to_pixels);
    UNROLLED
    for (int group = 0; group < GROUPS; group++) {
        if (group < 2)
            scales[group] = _mm512_permutex2var_epi16(load64(quant), load64(constants.to_zigzag + 32 * group),
                                                      load64(quant + 32));
        weights[0][group] = load64(constants.weights[0][group]);
        weights[1][group] = load64(constants.weights[1][group]);
        to_columns[group] = load64(constants.to_columns[group]);
        to_rows[group] = load64(constants.to_rows[group]);
    }
    for (; count; count--, in += in_step, out += out_step) {
        __m512i inputs[GROUPS], block[2] = {_mm512_mullo_epi16(load64(in), scales[0]),
                                            _mm512_mullo_epi16(load64(in + 32), scales[1])};
        UNROLLED
        for (int group = 0; group < GROUPS; group++)
            inputs[group] = _mm512_permutex2var_epi16(block[0], to_columns[group], block[1]);
        idct_pass(block, inputs, weights, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
        UNROLLED
        for (int group = 0; group < GROUPS; group++)
            inputs[group] = _mm512_permutex2var_epi32(block[0], to_rows[group], block[1]);
        idct_pass(block, inputs, weights, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
        const __m512i pixels = _mm512_permutexvar_epi8(to_pixels, _mm512_packus_epi16(block[0], block[1]));
        store_two_rows(out, stride, _mm512_castsi512_si128(pixels));
        store_two_rows(out + 2 * stride, stride, _mm512_extracti32x4_epi32(pixels, 1));
        store_two_rows(out + 4 * stride, stride, _mm512_extracti32x4_epi32(pixels, 2));
        store_two_rows(out + 6 * stride, stride, _mm512_extracti32x4_epi32(pixels, 3));
    }
}

void kernels_add_idct_avx512(struct kernels *table)
{
    build_constants();
    table->idct = idct_avx512;
}

#endif
