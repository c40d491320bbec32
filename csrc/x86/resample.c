#ifdef __x86_64__

#include "image/filter_loops.h"
#include "x86/avx2.h"

AVX2_INLINE __m256i descale(__m256i sums)
{
    return _mm256_srai_epi32(sums, WEIGHT_BITS);
}

/* Eight sums for each plane. The planes share the packing instructions. */
AVX2_INLINE void store_group(uint8_t *const out[], int x, const __m256i sums[], const int planes)
{
    __m256i first = _mm256_packs_epi32(descale(sums[0]), descale(sums[planes / 2]));
    __m256i last = _mm256_packs_epi32(descale(sums[planes - 1]), descale(sums[planes - 1]));
    __m256i bytes = _mm256_packus_epi16(first, last);
    __m128i left = _mm256_castsi256_si128(bytes), right = _mm256_extracti128_si256(bytes, 1);
    __m128i two_planes = _mm_unpacklo_epi32(left, right);
    _mm_storel_epi64((__m128i *)(out[0] + x), two_planes);
    if (planes == 3) {
        _mm_storeh_pi((__m64 *)(out[1] + x), _mm_castsi128_ps(two_planes));
        _mm_storel_epi64((__m128i *)(out[2] + x), _mm_unpackhi_epi32(left, right));
    }
}

/* Each window is loaded once for `at_once` pairs of taps, which must divide `pairs`. */
AVX2_INLINE void narrow(uint8_t *const out_rows[], const uint8_t *const in_rows[], const int planes,
                        const struct row_filter *filter, const int pairs, const int at_once)
{
    uint8_t *const out[MAX_PLANES] = {out_rows[0], out_rows[planes / 2], out_rows[planes - 1]};
    const uint8_t *const in[MAX_PLANES] = {in_rows[0], in_rows[planes / 2], in_rows[planes - 1]};
    const int16_t *weights = filter->weights;
    const struct filter_group *group = filter->narrow, *end = group + filter->groups;
    for (int x = 0; group < end; group++, x += GROUP_OUTPUTS) {
        const ptrdiff_t low = group->windows[0], high = group->windows[1];
        const __m256i rounding = _mm256_set1_epi32(WEIGHT_ROUNDING);
        __m256i sums[MAX_PLANES] = {rounding, rounding, rounding};
        for (int tap = 0; tap < 2 * pairs; tap += 2 * at_once) {
            __m256i windows[MAX_PLANES], gather = load(group->gather);
            UNROLLED
            for (int plane = 0; plane < planes; plane++)
                windows[plane] = _mm256_loadu2_m128i((const void *)(in[plane] + high + tap),
                                                     (const void *)(in[plane] + low + tap));
            UNROLLED
            for (int pair = 0; pair < at_once; pair++, weights += 2 * GROUP_OUTPUTS) {
                UNROLLED
                for (int plane = 0; plane < planes; plane++)
                    sums[plane] = _mm256_add_epi32(
                        sums[plane],
                        _mm256_madd_epi16(_mm256_shuffle_epi8(windows[plane], gather), load(weights)));
                gather = _mm256_add_epi16(gather, _mm256_set1_epi16(2));
            }
        }
        store_group(out, x, sums, planes);
    }
}

AVX2 static void resample_narrow_avx2(uint8_t *const out[], const uint8_t *const in[], int planes,
                                      const struct row_filter *filter)
{
    const int in_one_window = filter->pairs <= filter->pairs_in_window ? filter->pairs : 0;
    if (planes == 1)
        narrow(out, in, 1, filter, filter->pairs, 1);
    else if (in_one_window == 1) /* enlarging */
        narrow(out, in, 3, filter, 1, 1);
    else if (in_one_window == 2)
        narrow(out, in, 3, filter, 2, 2);
    else if (in_one_window == 3)
        narrow(out, in, 3, filter, 3, 3);
    else if (in_one_window == 4) /* shrinking by two, bicubically */
        narrow(out, in, 3, filter, 4, 4);
    else if (in_one_window == 5)
        narrow(out, in, 3, filter, 5, 5);
    else if (filter->pairs % 2 == 0 && filter->pairs_in_window > 1)
        narrow(out, in, 3, filter, filter->pairs, 2);
    else
        narrow(out, in, 3, filter, filter->pairs, 1);
}

/* A dot product for each output, then one tree of horizontal adds for all eight. */
AVX2 static void resample_wide_avx2(uint8_t *const out[], const uint8_t *const in[], int planes,
                                    const struct row_filter *filter)
{
    const size_t taps = (size_t)filter->taps;
    for (int plane = 0; plane < planes; plane++) {
        for (int x = 0; x < filter->groups * GROUP_OUTPUTS; x += GROUP_OUTPUTS) {
            __m256i dots[GROUP_OUTPUTS] = {0};
            for (size_t tap = 0; tap < taps; tap += WIDE_TAP_MULTIPLE) {
                UNROLLED
                for (int place = 0; place < GROUP_OUTPUTS; place++) {
                    __m256i source = load_widened(in[plane] + filter->firsts[x + place] + tap);
                    __m256i weights = load(filter->weights + (size_t)(x + place) * taps + tap);
                    dots[place] = _mm256_add_epi32(dots[place], _mm256_madd_epi16(source, weights));
                }
            }
            __m256i left =
                _mm256_hadd_epi32(_mm256_hadd_epi32(dots[0], dots[1]), _mm256_hadd_epi32(dots[2], dots[3]));
            __m256i right =
                _mm256_hadd_epi32(_mm256_hadd_epi32(dots[4], dots[5]), _mm256_hadd_epi32(dots[6], dots[7]));
            __m256i sums = _mm256_add_epi32(_mm256_blend_epi32(left, right, 0xF0),
                                            _mm256_permute2x128_si256(left, right, 0x21));
            sums = _mm256_add_epi32(sums, _mm256_set1_epi32(WEIGHT_ROUNDING));
            store_group(&out[plane], x, &sums, 1);
        }
    }
}

/* Two rows are interleaved and widened, so that one multiply-add applies a pair of taps. */
AVX2_INLINE void blend(uint8_t *restrict out, const uint8_t *const rows[], const int16_t *weights,
                       const int taps, int width)
{
    const __m256i zero = _mm256_setzero_si256(), rounding = _mm256_set1_epi32(WEIGHT_ROUNDING);
    for (int x = 0; x < width; x += 32) {
        __m256i sums[4] = {rounding, rounding, rounding, rounding};
        for (int tap = 0; tap < taps; tap += 2) {
            __m256i pair = _mm256_set1_epi32((int32_t)load_le32(weights + tap));
            __m256i upper = load(rows[tap] + x), lower = load(rows[tap + 1] + x);
            __m256i left = _mm256_unpacklo_epi8(upper, lower), right = _mm256_unpackhi_epi8(upper, lower);
            sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(_mm256_unpacklo_epi8(left, zero), pair));
            sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(_mm256_unpackhi_epi8(left, zero), pair));
            sums[2] = _mm256_add_epi32(sums[2], _mm256_madd_epi16(_mm256_unpacklo_epi8(right, zero), pair));
            sums[3] = _mm256_add_epi32(sums[3], _mm256_madd_epi16(_mm256_unpackhi_epi8(right, zero), pair));
        }
        store(out + x, _mm256_packus_epi16(_mm256_packs_epi32(descale(sums[0]), descale(sums[1])),
                                           _mm256_packs_epi32(descale(sums[2]), descale(sums[3]))));
    }
}

/* Two weights that add up to one give the upper row plus a share of the difference, which fits 16 bits. */
AVX2_INLINE void interpolate(uint8_t *restrict out, const uint8_t *upper, const uint8_t *lower, int16_t share,
                             int width)
{
    const __m256i twice_difference = _mm256_set1_epi16(2 << 8 | (uint8_t)-2),
                  shares = _mm256_set1_epi16(share);
    for (int x = 0; x < width; x += 32) {
        const __m256i above = load(upper + x), below = load(lower + x);
        __m256i halves[2] = {_mm256_unpacklo_epi8(above, below), _mm256_unpackhi_epi8(above, below)};
        UNROLLED
        for (int half = 0; half < 2; half++)
            halves[half] = _mm256_add_epi16(
                _mm256_and_si256(halves[half], _mm256_set1_epi16(255)),
                _mm256_mulhrs_epi16(_mm256_maddubs_epi16(halves[half], twice_difference), shares));
        store(out + x, _mm256_packus_epi16(halves[0], halves[1]));
    }
}

AVX2 static void blend_rows_avx2(uint8_t *out, const uint8_t *const rows[], const int16_t *weights, int taps,
                                 int width)
{
    if (taps == 2 && weights[0] + weights[1] == 1 << WEIGHT_BITS)
        interpolate(out, rows[0], rows[1], weights[1], width);
    else if (taps == 2)
        blend(out, rows, weights, 2, width);
    else if (taps == 4)
        blend(out, rows, weights, 4, width);
    else if (taps == 6)
        blend(out, rows, weights, 6, width);
    else if (taps == 8)
        blend(out, rows, weights, 8, width);
    else
        blend(out, rows, weights, taps, width);
}

AVX2 static void weigh_avx2(struct filter *filter, const struct weighing *weighing)
{
    weigh_loop(filter, weighing);
}

void kernels_add_resample_avx2(struct kernels *table)
{
    table->weigh = weigh_avx2;
    table->resample_narrow = resample_narrow_avx2;
    table->resample_wide = resample_wide_avx2;
    table->blend_rows = blend_rows_avx2;
}

#endif
