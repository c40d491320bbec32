/* One block at a time, a line in each register. Lines and columns enter in IDCT_SEQUENCE, so that after the
 * transposition the second pass finds its inputs where the first did. */
#ifdef __aarch64__

#include "arm/neon.h"
#include "jpeg/pixels.h"

/* For each line, its bytes within the zigzag-ordered block. */
static uint8_t gathers[BLOCK_SIDE][16];

ALWAYS_INLINE int32x4_t half_of_sum(int32x4_t start, const int16x4_t in[4], const int16_t *weights)
{
    UNROLLED
    for (int term = 0; term < 4; term++)
        start = vmlal_n_s16(start, in[term], weights[term]);
    return start;
}

ALWAYS_INLINE void transpose(int16x8_t lines[BLOCK_SIDE])
{
    /* Three rounds of zipping line n with line n + 4 are a transposition. */
    UNROLLED
    for (int round = 0; round < 3; round++) {
        int16x8_t zipped[BLOCK_SIDE];
        UNROLLED
        for (int line = 0; line < 4; line++) {
            zipped[2 * line] = vzip1q_s16(lines[line], lines[line + 4]);
            zipped[2 * line + 1] = vzip2q_s16(lines[line], lines[line + 4]);
        }
        memcpy(lines, zipped, sizeof zipped);
    }
}

ALWAYS_INLINE void idct_pass(int16x8_t lines[BLOCK_SIDE], const int bias, const int shift)
{
    int16x4_t out[2][BLOCK_SIDE];
    UNROLLED
    for (int side = 0; side < 2; side++) {
        int16x4_t in[BLOCK_SIDE];
        UNROLLED
        for (int line = 0; line < BLOCK_SIDE; line++)
            in[line] = side ? vget_high_s16(lines[line]) : vget_low_s16(lines[line]);
        UNROLLED
        for (int output = 0; output < 4; output++) {
            int32x4_t even = half_of_sum(vdupq_n_s32(bias), in, IDCT_WEIGHTS[output]);
            int32x4_t odd = half_of_sum(vdupq_n_s32(0), in + 4, IDCT_WEIGHTS[output] + 4);
            /* Unsigned, because the sums of a damaged image wrap. */
            uint32x4_t a = vreinterpretq_u32_s32(even), b = vreinterpretq_u32_s32(odd);
            out[side][output] = vqmovn_s32(vreinterpretq_s32_u32(a + b) >> shift);
            out[side][7 - output] = vqmovn_s32(vreinterpretq_s32_u32(a - b) >> shift);
        }
    }
    UNROLLED
    for (int line = 0; line < BLOCK_SIDE; line++)
        lines[line] = vcombine_s16(out[0][line], out[1][line]);
    transpose(lines);
}

static void idct_neon(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step, int count,
                      const int16_t *quant)
{
    for (; count; count--, in += in_step, out += out_step) {
        const uint8x16x4_t front = vld1q_u8_x4((const uint8_t *)in),
                           back = vld1q_u8_x4((const uint8_t *)in + 64);
        int16x8_t lines[BLOCK_SIDE];
        UNROLLED
        for (int line = 0; line < BLOCK_SIDE; line++) {
            uint8x16_t gather = vld1q_u8(gathers[line]);
            uint8x16_t bytes = vqtbx4q_u8(vqtbl4q_u8(front, gather), back, vsubq_u8(gather, vdupq_n_u8(64)));
            uint16x8_t steps = vld2q_u16((const uint16_t *)quant + line / 2 * 16).val[line % 2];
            lines[line] = vreinterpretq_s16_u16(vmulq_u16(vreinterpretq_u16_u8(bytes), steps));
        }
        idct_pass(lines, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
        idct_pass(lines, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
        UNROLLED
        for (int y = 0; y < BLOCK_SIDE; y++)
            vst1_u8(out + y * stride, vqmovun_s16(lines[y]));
    }
}

void kernels_add_idct_neon(struct kernels *table)
{
    for (int line = 0; line < BLOCK_SIDE; line++)
        for (int byte = 0; byte < 16; byte++)
            gathers[line][byte] =
                (uint8_t)(2 * ZIGZAG[IDCT_SEQUENCE[line]][IDCT_SEQUENCE[byte / 2]] + byte % 2);
    table->idct = idct_neon;
}

#endif
