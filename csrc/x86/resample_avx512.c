/* Along a row, a vector of outputs loads its whole window once, and each step permutes the next taps out of
 * it. The layout is struct filter_span. */
#ifdef __x86_64__

#include "image/filter.h"
#include "x86/avx512.h"

static const __mmask64 LOW_BYTES = 0x5555555555555555;

AVX512_INLINE void sum_span(__m512i sums[], const uint8_t *const in[], const int planes,
                            const struct filter_span *span, const int16_t *weights, const int steps,
                            const int lanes, const bool is_long)
{
    __m512i gather = load64(span->gather), near[MAX_PLANES], far[MAX_PLANES];
    UNROLLED
    for (int plane = 0; plane < planes; plane++) {
        near[plane] = load64(in[plane] + span->windows[0]);
        far[plane] = is_long ? load64(in[plane] + span->windows[1]) : near[plane];
        sums[plane] = _mm512_set1_epi32(WEIGHT_ROUNDING / lanes);
    }
    for (int step = 0; step < steps;
         step++, gather = _mm512_add_epi8(gather, _mm512_set1_epi8((char)(2 * lanes)))) {
        UNROLLED
        for (int plane = 0; plane < planes; plane++) {
            const __m512i taps =
                is_long ? _mm512_maskz_permutex2var_epi8(LOW_BYTES, near[plane], gather, far[plane])
                        : _mm512_maskz_permutexvar_epi8(LOW_BYTES, gather, near[plane]);
            sums[plane] = _mm512_dpwssd_epi32(sums[plane], taps, load64(weights + 2 * SPAN_LANES * step));
        }
    }
}

/* In each quarter, the sums of the four lanes of each argument. */
AVX512_INLINE __m512i add_across(__m512i a, __m512i b, __m512i c, __m512i d)
{
    const __m512i first = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
    const __m512i second = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
    return _mm512_add_epi32(_mm512_unpacklo_epi64(first, second), _mm512_unpackhi_epi64(first, second));
}

/* Packing leaves four outputs of each plane in each quarter. After add_across they are transposed too. */
static _Alignas(64) uint8_t orders[2][64];

AVX512_INLINE void spans(uint8_t *const out_rows[], const uint8_t *const in_rows[], const int planes,
                         const struct row_filter *filter, const int steps, const int lanes,
                         const bool is_long)
{
    uint8_t *const out[MAX_PLANES] = {out_rows[0], out_rows[planes / 2], out_rows[planes - 1]};
    const uint8_t *const in[MAX_PLANES] = {in_rows[0], in_rows[planes / 2], in_rows[planes - 1]};
    const struct filter_span *span = filter->spans;
    const int16_t *weights = filter->weights;
    const __m512i order = load64(orders[lanes > 1]);
    for (int x = 0, end = filter->groups * GROUP_OUTPUTS; x < end; x += SPAN_LANES) {
        __m512i parts[WIDE_SPAN_LANES][MAX_PLANES], sums[MAX_PLANES];
        UNROLLED
        for (int part = 0; part < lanes; part++, span++, weights += 2 * SPAN_LANES * steps)
            sum_span(parts[part], in, planes, span, weights, steps, lanes, is_long);
        UNROLLED
        for (int plane = 0; plane < planes; plane++)
            sums[plane] = _mm512_srai_epi32(
                lanes == 1 ? parts[0][plane]
                           : add_across(parts[0][plane], parts[1][plane], parts[2][plane], parts[3][plane]),
                WEIGHT_BITS);
        const __m512i bytes = _mm512_permutexvar_epi8(
            order, _mm512_packus_epi16(_mm512_packs_epi32(sums[0], sums[planes / 2]),
                                       _mm512_packs_epi32(sums[planes - 1], sums[planes - 1])));
        _mm_storeu_si128((void *)(out[0] + x), _mm512_castsi512_si128(bytes));
        if (planes == 3) {
            _mm_storeu_si128((void *)(out[1] + x), _mm512_extracti32x4_epi32(bytes, 1));
            _mm_storeu_si128((void *)(out[2] + x), _mm512_extracti32x4_epi32(bytes, 2));
        }
    }
}

AVX512_INLINE void spans_of(uint8_t *const out[], const uint8_t *const in[], const int planes,
                            const struct row_filter *filter)
{
    if (filter->lanes > 1 && filter->has_long_spans)
        spans(out, in, planes, filter, filter->pairs, WIDE_SPAN_LANES, true);
    else if (filter->lanes > 1)
        spans(out, in, planes, filter, filter->pairs, WIDE_SPAN_LANES, false);
    else if (filter->has_long_spans)
        spans(out, in, planes, filter, filter->pairs, 1, true);
    else if (filter->pairs == 1) /* enlarging */
        spans(out, in, planes, filter, 1, 1, false);
    else if (filter->pairs == 2) /* shrinking by up to two */
        spans(out, in, planes, filter, 2, 1, false);
    else
        spans(out, in, planes, filter, filter->pairs, 1, false);
}

AVX512 static void resample_spans_avx512(uint8_t *const out[], const uint8_t *const in[], int planes,
                                         const struct row_filter *filter)
{
    if (planes == 1)
        spans_of(out, in, 1, filter);
    else
        spans_of(out, in, 3, filter);
}

/* Two rows are interleaved and widened, so that one dot product applies a pair of taps. */
AVX512_INLINE void blend(uint8_t *restrict out, const uint8_t *const rows[], const int16_t *weights,
                         const int taps, int width)
{
    const __m512i zero = _mm512_setzero_si512(), rounding = _mm512_set1_epi32(WEIGHT_ROUNDING);
    for (int x = 0; x < width; x += 64) {
        __m512i sums[4] = {rounding, rounding, rounding, rounding};
        for (int tap = 0; tap < taps; tap += 2) {
            const __m512i pair = _mm512_set1_epi32((int32_t)load_le32(weights + tap));
            const __m512i upper = load64(rows[tap] + x), lower = load64(rows[tap + 1] + x);
            const __m512i left = _mm512_unpacklo_epi8(upper, lower),
                          right = _mm512_unpackhi_epi8(upper, lower);
            sums[0] = _mm512_dpwssd_epi32(sums[0], _mm512_unpacklo_epi8(left, zero), pair);
            sums[1] = _mm512_dpwssd_epi32(sums[1], _mm512_unpackhi_epi8(left, zero), pair);
            sums[2] = _mm512_dpwssd_epi32(sums[2], _mm512_unpacklo_epi8(right, zero), pair);
            sums[3] = _mm512_dpwssd_epi32(sums[3], _mm512_unpackhi_epi8(right, zero), pair);
        }
        UNROLLED
        for (int part = 0; part < 4; part++)
            sums[part] = _mm512_srai_epi32(sums[part], WEIGHT_BITS);
        _mm512_storeu_si512(out + x, _mm512_packus_epi16(_mm512_packs_epi32(sums[0], sums[1]),
                                                         _mm512_packs_epi32(sums[2], sums[3])));
    }
}

AVX512 static void blend_rows_avx512(uint8_t *out, const uint8_t *const rows[], const int16_t *weights,
                                     int taps, int width)
{
    if (taps == 2)
        blend(out, rows, weights, 2, width);
    else if (taps == 4)
        blend(out, rows, weights, 4, width);
    else
        blend(out, rows, weights, taps, width);
}

void kernels_add_resample_avx512(struct kernels *table)
{
    for (int at = 0; at < 64; at++) {
        const int plane = at / SPAN_LANES, output = at % SPAN_LANES;
        orders[0][at] = (uint8_t)(output / 4 * 16 + plane * 4 + output % 4);
        orders[1][at] = (uint8_t)(output % 4 * 16 + plane * 4 + output / 4);
    }
    table->resample_spans = resample_spans_avx512;
    table->blend_rows = blend_rows_avx512;
}

#endif
