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

ALWAYS_INLINE void load_lines(int16x8_t lines[BLOCK_SIDE], const int16_t *in, const int16_t *quant)
{
    const uint8x16x4_t front = vld1q_u8_x4((const uint8_t *)in), back = vld1q_u8_x4((const uint8_t *)in + 64);
    UNROLLED
    for (int line = 0; line < BLOCK_SIDE; line++) {
        uint8x16_t gather = vld1q_u8(gathers[line]);
        uint8x16_t bytes = vqtbx4q_u8(vqtbl4q_u8(front, gather), back, vsubq_u8(gather, vdupq_n_u8(64)));
        uint16x8_t steps = vld2q_u16((const uint16_t *)quant + line / 2 * 16).val[line % 2];
        lines[line] = vreinterpretq_s16_u16(vmulq_u16(vreinterpretq_u16_u8(bytes), steps));
    }
}

static void idct_neon(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step, int count,
                      const int16_t *quant)
{
    for (; count; count--, in += in_step, out += out_step) {
        int16x8_t lines[BLOCK_SIDE];
        load_lines(lines, in, quant);
        idct_pass(lines, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
        idct_pass(lines, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
        UNROLLED
        for (int y = 0; y < BLOCK_SIDE; y++)
            vst1_u8(out + y * stride, vqmovun_s16(lines[y]));
    }
}

/* `out` gets `side` lines, not transposed. */
ALWAYS_INLINE void reduced_pass(int16x8_t out[], const int16x8_t lines[BLOCK_SIDE], const int side,
                                const int bias, const int shift)
{
    int16x4_t halves[2][4];
    UNROLLED
    for (int half = 0; half < 2; half++) {
        int16x4_t in[BLOCK_SIDE];
        UNROLLED
        for (int line = 0; line < BLOCK_SIDE; line++)
            in[line] = half ? vget_high_s16(lines[line]) : vget_low_s16(lines[line]);
        UNROLLED
        for (int output = 0; output < side / 2; output++) {
            const int16_t *weights = reduced_weights(side, output);
            const uint32x4_t even = vreinterpretq_u32_s32(half_of_sum(vdupq_n_s32(0), in, weights)) *
                                        (uint32_t)halvings_to(side) +
                                    (uint32_t)(bias << halvings_to(side));
            const uint32x4_t odd = vreinterpretq_u32_s32(half_of_sum(vdupq_n_s32(0), in + 4, weights + 4));
            halves[half][output] =
                vqmovn_s32(vreinterpretq_s32_u32(even + odd) >> (shift + halvings_to(side)));
            halves[half][side - 1 - output] =
                vqmovn_s32(vreinterpretq_s32_u32(even - odd) >> (shift + halvings_to(side)));
        }
    }
    UNROLLED
    for (int line = 0; line < side; line++)
        out[line] = vcombine_s16(halves[0][line], halves[1][line]);
}

ALWAYS_INLINE void reduce_blocks(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step,
                                 int count, const int16_t *quant, const int side)
{
    const int at_once = BLOCK_SIDE / side;
    for (int done = 0; done < count; done += at_once) {
        int16x8_t inputs[BLOCK_SIDE], lines[BLOCK_SIDE], columns[BLOCK_SIDE] = {0};
        UNROLLED
        for (int block = 0; block < at_once; block++) {
            load_lines(inputs, in + (ptrdiff_t)MIN(done + block, count - 1) * in_step, quant);
            reduced_pass(lines + block * side, inputs, side, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
        }
        transpose(lines);
        reduced_pass(columns, lines, side, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
        transpose(columns);
        uint8_t square[BLOCK_COEFFICIENTS];
        UNROLLED
        for (int y = 0; y < BLOCK_SIDE; y++)
            vst1_u8(square + y * BLOCK_SIDE, vqmovun_s16(columns[y]));
        spread_reduced(out + done * out_step, stride, out_step, square, count - done, side);
    }
}

static void idct_reduced_neon(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step,
                              int count, const int16_t *quant, int side)
{
    if (side == 4)
        reduce_blocks(out, stride, out_step, in, in_step, count, quant, 4);
    else
        reduce_blocks(out, stride, out_step, in, in_step, count, quant, 2);
}

void kernels_add_idct_neon(struct kernels *table)
{
    for (int line = 0; line < BLOCK_SIDE; line++)
        for (int byte = 0; byte < 16; byte++)
            gathers[line][byte] =
                (uint8_t)(2 * ZIGZAG[IDCT_SEQUENCE[line]][IDCT_SEQUENCE[byte / 2]] + byte % 2);
    table->idct = idct_neon;
    table->idct_reduced = idct_reduced_neon;
}

#endif
