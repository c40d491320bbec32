#ifdef __aarch64__

#include "arm/neon.h"
#include "image/filter.h"

ALWAYS_INLINE uint8x8_t descale(int32x4_t left, int32x4_t right)
{
    return vqmovun_s16(vqrshrn_high_n_s32(vqrshrn_n_s32(left, WEIGHT_BITS), right, WEIGHT_BITS));
}

/* Four outputs. Their taps lie in pairs, so the halves of each sum meet in a pairwise add at the end. */
ALWAYS_INLINE int32x4_t narrow_half(const uint8_t *window, uint8x16_t gather, const int16_t *weights,
                                    int pairs)
{
    int32x4_t front = vdupq_n_s32(0), back = front;
    for (int pair = 0; pair < pairs; pair++, window += 2, weights += 2 * GROUP_OUTPUTS) {
        int16x8_t taps = vreinterpretq_s16_u8(vqtbl1q_u8(vld1q_u8(window), gather)),
                  factors = vld1q_s16(weights);
        front = vmlal_s16(front, vget_low_s16(taps), vget_low_s16(factors));
        back = vmlal_high_s16(back, taps, factors);
    }
    return vpaddq_s32(front, back);
}

static void resample_narrow_neon(uint8_t *const out[], const uint8_t *const in[], int planes,
                                 const struct row_filter *filter)
{
    const int pairs = filter->pairs, groups = filter->groups;
    const int16_t *weights = filter->weights;
    for (int number = 0; number < groups; number++, weights += 2 * GROUP_OUTPUTS * pairs) {
        const struct filter_group *group = &filter->narrow[number];
        uint8x16_t left = vld1q_u8(group->gather), right = vld1q_u8(group->gather + WINDOW_BYTES);
        for (int plane = 0; plane < planes; plane++)
            vst1_u8(
                out[plane] + number * GROUP_OUTPUTS,
                descale(narrow_half(in[plane] + group->windows[0], left, weights, pairs),
                        narrow_half(in[plane] + group->windows[1], right, weights + GROUP_OUTPUTS, pairs)));
    }
}

/* A dot product for each output, then one tree of pairwise adds for all eight. */
static void resample_wide_neon(uint8_t *const out[], const uint8_t *const in[], int planes,
                               const struct row_filter *filter)
{
    const size_t taps = (size_t)filter->taps;
    for (int plane = 0; plane < planes; plane++) {
        for (int x = 0; x < filter->groups * GROUP_OUTPUTS; x += GROUP_OUTPUTS) {
            int32x4_t dots[GROUP_OUTPUTS] = {0};
            for (size_t tap = 0; tap < taps; tap += 8) {
                UNROLLED
                for (int place = 0; place < GROUP_OUTPUTS; place++) {
                    int16x8_t source = widen(vld1_u8(in[plane] + filter->firsts[x + place] + tap));
                    int16x8_t weights = vld1q_s16(filter->weights + (size_t)(x + place) * taps + tap);
                    dots[place] = vmlal_s16(dots[place], vget_low_s16(source), vget_low_s16(weights));
                    dots[place] = vmlal_high_s16(dots[place], source, weights);
                }
            }
            vst1_u8(out[plane] + x,
                    descale(vpaddq_s32(vpaddq_s32(dots[0], dots[1]), vpaddq_s32(dots[2], dots[3])),
                            vpaddq_s32(vpaddq_s32(dots[4], dots[5]), vpaddq_s32(dots[6], dots[7]))));
        }
    }
}

static void blend_rows_neon(uint8_t *out, const uint8_t *const rows[], const int16_t *weights, int taps,
                            int width)
{
    for (int x = 0; x < width; x += 16) {
        int32x4_t sums[4] = {0};
        for (int tap = 0; tap < taps; tap++) {
            uint8x16_t bytes = vld1q_u8(rows[tap] + x);
            int16x8_t left = widen(vget_low_u8(bytes)), right = widen(vget_high_u8(bytes));
            sums[0] = vmlal_n_s16(sums[0], vget_low_s16(left), weights[tap]);
            sums[1] = vmlal_high_n_s16(sums[1], left, weights[tap]);
            sums[2] = vmlal_n_s16(sums[2], vget_low_s16(right), weights[tap]);
            sums[3] = vmlal_high_n_s16(sums[3], right, weights[tap]);
        }
        vst1q_u8(out + x, vcombine_u8(descale(sums[0], sums[1]), descale(sums[2], sums[3])));
    }
}

void kernels_add_resample_neon(struct kernels *table)
{
    table->resample_narrow = resample_narrow_neon;
    table->resample_wide = resample_wide_neon;
    table->blend_rows = blend_rows_neon;
}

#endif
