/* One block at a time, in four registers that each hold two interleaved lines (IDCT order, jpeg/pixels.h), so
 * that a pass is multiply-adds with eight 32-bit results each. */
#ifdef __x86_64__

#include "jpeg/pixels.h"
#include "x86/avx2.h"

enum { GROUPS = 4, MOST_WINDOWS = 6, WINDOW = 8 };

/* A register is gathered from windows of eight zigzag-ordered coefficients. Its low and high halves see the
 * same window or two that follow each other, as either is one plain load. These are the fewest that do. */
static const struct window {
    uint8_t low, high;
} WINDOWS[GROUPS][MOST_WINDOWS] = {
    {{0, 0}, {38, 38}, {47, 47}, {7, 15}, {20, 28}},
    {{1, 1}, {10, 10}, {34, 34}, {43, 43}, {54, 54}, {18, 26}},
    {{0, 0}, {6, 6}, {11, 19}, {27, 35}, {38, 46}},
    {{15, 15}, {31, 31}, {39, 39}, {48, 48}, {56, 56}},
};
static const int WINDOW_COUNTS[GROUPS] = {5, 6, 5, 5};

static _Alignas(32) uint8_t shuffles[GROUPS][MOST_WINDOWS][32];

static void build_shuffles(void)
{
    memset(shuffles, 0x80, sizeof shuffles);
    for (int index = 0; index < BLOCK_COEFFICIENTS; index++) {
        int group = index / 16, slot = index % 16;
        for (int number = 0; number < WINDOW_COUNTS[group]; number++) {
            struct window window = WINDOWS[group][number];
            int at = zigzag_place(index) - (slot < 8 ? window.low : window.high);
            if (at >= 0 && at < WINDOW) {
                shuffles[group][number][2 * slot] = (uint8_t)(2 * at);
                shuffles[group][number][2 * slot + 1] = (uint8_t)(2 * at + 1);
            }
        }
    }
}

AVX2_INLINE __m256i gather_group(const int16_t *block, const int group)
{
    __m256i gathered = _mm256_setzero_si256();
    UNROLLED
    for (int number = 0; number < WINDOW_COUNTS[group]; number++) {
        struct window window = WINDOWS[group][number];
        __m256i source =
            window.low == window.high ? load_twice(block + window.low) : load(block + window.low);
        gathered = _mm256_or_si256(gathered, _mm256_shuffle_epi8(source, load(shuffles[group][number])));
    }
    return gathered;
}

AVX2_INLINE __m256i weigh(const __m256i in[GROUPS], const int output, const int group)
{
    const int16_t *weights = &IDCT_WEIGHTS[output][2 * group];
    return _mm256_madd_epi16(in[group], repeat_pair(weights[0], weights[1]));
}

/* Register n of `out` is lines 2n and 2n + 1, four values of each in either half. */
AVX2_INLINE void idct_pass(__m256i out[GROUPS], const __m256i in[GROUPS], const int bias, const int shift)
{
    __m256i lines[BLOCK_SIDE];
    UNROLLED
    for (int outer = 0; outer < 2; outer++) {
        /* The even halves of outputs n and 3 - n differ only in a sign. */
        __m256i base = _mm256_add_epi32(weigh(in, outer, 0), _mm256_set1_epi32(bias));
        __m256i turn = weigh(in, outer, 1);
        UNROLLED
        for (int inner = 0; inner < 2; inner++) {
            int output = inner ? 3 - outer : outer;
            __m256i even = inner ? _mm256_sub_epi32(base, turn) : _mm256_add_epi32(base, turn);
            __m256i odd = _mm256_add_epi32(weigh(in, output, 2), weigh(in, output, 3));
            lines[output] = _mm256_srai_epi32(_mm256_add_epi32(even, odd), shift);
            lines[7 - output] = _mm256_srai_epi32(_mm256_sub_epi32(even, odd), shift);
        }
    }
    UNROLLED
    for (int group = 0; group < GROUPS; group++)
        out[group] = _mm256_packs_epi32(lines[2 * group], lines[2 * group + 1]);
}

/* The columns are in IDCT order already, so pairs of them move as 32-bit units. */
AVX2_INLINE void transpose_pairs(__m256i out[GROUPS], const __m256i in[GROUPS])
{
    __m256 rows[GROUPS];
    UNROLLED
    for (int group = 0; group < GROUPS; group++)
        rows[group] = _mm256_castsi256_ps(in[group]);
    __m256i top_first = _mm256_castps_si256(_mm256_shuffle_ps(rows[0], rows[1], 0x88));
    __m256i top_second = _mm256_castps_si256(_mm256_shuffle_ps(rows[0], rows[1], 0xDD));
    __m256i bottom_first = _mm256_castps_si256(_mm256_shuffle_ps(rows[2], rows[3], 0x88));
    __m256i bottom_second = _mm256_castps_si256(_mm256_shuffle_ps(rows[2], rows[3], 0xDD));
    out[0] = _mm256_inserti128_si256(top_first, _mm256_castsi256_si128(bottom_first), 1);
    out[1] = _mm256_inserti128_si256(top_second, _mm256_castsi256_si128(bottom_second), 1);
    out[2] = _mm256_permute2x128_si256(top_first, bottom_first, 0x31);
    out[3] = _mm256_permute2x128_si256(top_second, bottom_second, 0x31);
}

AVX2_INLINE void store_two_rows(uint8_t *out, ptrdiff_t stride, __m128i rows)
{
    _mm_storel_epi64((__m128i *)out, rows);
    _mm_storeh_pi((__m64 *)(out + stride), _mm_castsi128_ps(rows));
}

AVX2_INLINE void store_columns(uint8_t *out, ptrdiff_t stride, const __m256i columns[GROUPS])
{
    const __m256i transpose =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    __m256i left = _mm256_shuffle_epi8(_mm256_packus_epi16(columns[0], columns[1]), transpose);
    __m256i right = _mm256_shuffle_epi8(_mm256_packus_epi16(columns[2], columns[3]), transpose);
    __m256i upper = _mm256_unpacklo_epi32(left, right), lower = _mm256_unpackhi_epi32(left, right);
    store_two_rows(out, stride, _mm256_castsi256_si128(upper));
    store_two_rows(out + 2 * stride, stride, _mm256_castsi256_si128(lower));
    store_two_rows(out + 4 * stride, stride, _mm256_extracti128_si256(upper, 1));
    store_two_rows(out + 6 * stride, stride, _mm256_extracti128_si256(lower, 1));
}

AVX2 static void idct_avx2(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step,
                           int count, const int16_t *quant)
{
    for (; count; count--, in += in_step, out += out_step) {
        __m256i inputs[GROUPS], outputs[GROUPS];
        UNROLLED
        for (int group = 0; group < GROUPS; group++)
            inputs[group] = _mm256_mullo_epi16(gather_group(in, group), load(quant + 16 * group));
        idct_pass(outputs, inputs, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
        transpose_pairs(inputs, outputs);
        idct_pass(outputs, inputs, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
        store_columns(out, stride, outputs);
    }
}

AVX2_INLINE __m256i weigh_reduced(const __m256i in[GROUPS], const int side, const int output, const int group)
{
    const int16_t *weights = &reduced_weights(side, output)[2 * group];
    return _mm256_madd_epi16(in[group], repeat_pair(weights[0], weights[1]));
}

/* As idct_pass, with side / 2 registers of results. */
AVX2_INLINE void reduced_pass(__m256i out[], const __m256i in[GROUPS], const int side, const int bias,
                              const int shift)
{
    __m256i lines[4];
    const __m256i first = weigh_reduced(in, side, 0, 0),
                  turn = side == 4 ? weigh_reduced(in, side, 0, 1) : first;
    const __m256i base = _mm256_add_epi32(first, _mm256_set1_epi32(bias << halvings_to(side)));
    UNROLLED
    for (int output = 0; output < side / 2; output++) {
        const __m256i even = output ? _mm256_sub_epi32(base, turn) : _mm256_add_epi32(base, turn);
        const __m256i odd =
            _mm256_add_epi32(weigh_reduced(in, side, output, 2), weigh_reduced(in, side, output, 3));
        lines[output] = _mm256_srai_epi32(_mm256_add_epi32(even, odd), shift + halvings_to(side));
        lines[side - 1 - output] = _mm256_srai_epi32(_mm256_sub_epi32(even, odd), shift + halvings_to(side));
    }
    UNROLLED
    for (int pair = 0; pair < side / 2; pair++)
        out[pair] = _mm256_packs_epi32(lines[2 * pair], lines[2 * pair + 1]);
}

AVX2_INLINE void reduce_blocks(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step,
                               int count, const int16_t *quant, const int side)
{
    const int at_once = BLOCK_SIDE / side;
    for (int done = 0; done < count; done += at_once) {
        __m256i inputs[GROUPS], lines[GROUPS];
        UNROLLED
        for (int block = 0; block < at_once; block++) {
            const int16_t *own = in + (ptrdiff_t)MIN(done + block, count - 1) * in_step;
            UNROLLED
            for (int group = 0; group < GROUPS; group++)
                inputs[group] = _mm256_mullo_epi16(gather_group(own, group), load(quant + 16 * group));
            reduced_pass(lines + block * side / 2, inputs, side, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
        }
        transpose_pairs(inputs, lines);
        __m256i columns[GROUPS] = {0};
        reduced_pass(columns, inputs, side, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
        uint8_t square[BLOCK_COEFFICIENTS];
        store_columns(square, BLOCK_SIDE, columns);
        spread_reduced(out + done * out_step, stride, out_step, square, count - done, side);
    }
}

AVX2 static void idct_reduced_avx2(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in,
                                   int in_step, int count, const int16_t *quant, int side)
{
    if (side == 4)
        reduce_blocks(out, stride, out_step, in, in_step, count, quant, 4);
    else
        reduce_blocks(out, stride, out_step, in, in_step, count, quant, 2);
}

void kernels_add_idct_avx2(struct kernels *table)
{
    build_shuffles();
    table->idct = idct_avx2;
    table->idct_reduced = idct_reduced_avx2;
}

#endif
