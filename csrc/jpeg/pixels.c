/* The scalar kernels from coefficients to RGB. */
#include "jpeg/pixels.h"

const uint8_t ZIGZAG[BLOCK_SIDE][BLOCK_SIDE] = {
    {0, 1, 5, 6, 14, 15, 27, 28},     {2, 4, 7, 13, 16, 26, 29, 42},    {3, 8, 12, 17, 25, 30, 41, 43},
    {9, 11, 18, 24, 31, 40, 44, 53},  {10, 19, 23, 32, 39, 45, 52, 54}, {20, 22, 33, 38, 46, 51, 55, 60},
    {21, 34, 37, 47, 50, 56, 59, 61}, {35, 36, 48, 49, 57, 58, 62, 63},
};

/* Transforms eight lines at once, in loops that compilers vectorise. Sums wrap and results saturate exactly
 * as in the vector kernels, which only matters for damaged images. */
ALWAYS_INLINE void idct_pass(int16_t out[BLOCK_SIDE][BLOCK_SIDE], int16_t in[BLOCK_SIDE][BLOCK_SIDE],
                             uint32_t bias, int shift)
{
    UNROLLED
    for (int output = 0; output < 4; output++) {
        const int16_t *weights = IDCT_WEIGHTS[output];
        for (int line = 0; line < BLOCK_SIDE; line++) {
            uint32_t even = bias, odd = 0;
            UNROLLED
            for (int term = 0; term < 4; term++) {
                even += (uint32_t)(weights[term] * in[term][line]);
                odd += (uint32_t)(weights[term + 4] * in[term + 4][line]);
            }
            out[output][line] = (int16_t)CLAMP((int32_t)(even + odd) >> shift, INT16_MIN, INT16_MAX);
            out[7 - output][line] = (int16_t)CLAMP((int32_t)(even - odd) >> shift, INT16_MIN, INT16_MAX);
        }
    }
}

static void idct_scalar(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step,
                        int count, const int16_t *quant)
{
    for (; count; count--, in += in_step, out += out_step) {
        int16_t inputs[BLOCK_SIDE][BLOCK_SIDE], outputs[BLOCK_SIDE][BLOCK_SIDE];
        UNROLLED
        for (int row = 0; row < BLOCK_SIDE; row++) {
            UNROLLED
            for (int column = 0; column < BLOCK_SIDE; column++) {
                int index = row / 2 * 16 + 2 * column + row % 2;
                inputs[row][column] = (int16_t)(in[zigzag_place(index)] * quant[index]);
            }
        }
        idct_pass(outputs, inputs, IDCT_COLUMN_BIAS, IDCT_COLUMN_SHIFT);
        for (int y = 0; y < BLOCK_SIDE; y++)
            for (int column = 0; column < BLOCK_SIDE; column++)
                inputs[column][y] = outputs[y][column];
        idct_pass(outputs, inputs, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
        for (int y = 0; y < BLOCK_SIDE; y++)
            for (int x = 0; x < BLOCK_SIDE; x++)
                out[y * stride + x] = clamp_byte(outputs[x][y]);
    }
}

static void reduced_pass(int16_t *out, int out_step, const int16_t in[BLOCK_SIDE], int side, uint32_t bias,
                         int shift)
{
    for (int output = 0; output < side / 2; output++) {
        const int16_t *weights = reduced_weights(side, output);
        uint32_t even = 0, odd = 0;
        for (int term = 0; term < 4; term++) {
            even += (uint32_t)(weights[term] * in[term]);
            odd += (uint32_t)(weights[term + 4] * in[term + 4]);
        }
        even = even * halvings_to(side) + (bias << halvings_to(side));
        const int32_t sum = (int32_t)(even + odd) >> (shift + halvings_to(side));
        const int32_t difference = (int32_t)(even - odd) >> (shift + halvings_to(side));
        out[output * out_step] = (int16_t)CLAMP(sum, INT16_MIN, INT16_MAX);
        out[(side - 1 - output) * out_step] = (int16_t)CLAMP(difference, INT16_MIN, INT16_MAX);
    }
}

static void idct_reduced_scalar(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step,
                                int count, const int16_t *quant, int side)
{
    for (; count; count--, in += in_step, out += out_step) {
        int16_t line[BLOCK_SIDE], rows[4][BLOCK_SIDE];
        for (int column = 0; column < BLOCK_SIDE; column++) {
            for (int row = 0; row < BLOCK_SIDE; row++) {
                const int index = row / 2 * 16 + 2 * column + row % 2;
                line[row] = (int16_t)(in[zigzag_place(index)] * quant[index]);
            }
            reduced_pass((int16_t *)rows + column, BLOCK_SIDE, line, side, IDCT_COLUMN_BIAS,
                         IDCT_COLUMN_SHIFT);
        }
        for (int y = 0; y < side; y++) {
            reduced_pass(line, 1, rows[y], side, IDCT_ROW_BIAS, IDCT_ROW_SHIFT);
            for (int x = 0; x < side; x++)
                out[y * stride + x] = clamp_byte(line[x]);
        }
    }
}

ALWAYS_INLINE void store_rgb(uint8_t *const rgb[3], int x, int luma, int blue, int red)
{
    const int half = 1 << 15;
    blue -= 128;
    red -= 128;
    rgb[0][x] = clamp_byte(luma + ((RED_FROM_CR * red + half) >> 16));
    rgb[1][x] = clamp_byte(luma + ((GREEN_FROM_CB * blue + GREEN_FROM_CR * red + half) >> 16));
    rgb[2][x] = clamp_byte(luma + ((BLUE_FROM_CB * blue + half) >> 16));
}

static void ycc_to_rgb_scalar(uint8_t *const rgb[3], const uint8_t *const ycc[3], int width)
{
    for (int x = 0; x < width; x++)
        store_rgb(rgb, x, ycc[0][x], ycc[1][x], ycc[2][x]);
}

static void ycc_half_to_rgb_scalar(uint8_t *const rgb[3], const uint8_t *luma,
                                   const struct half_chroma *chroma, int width)
{
    for (int x = 0; x < width; x++)
        store_rgb(rgb, x, luma[x], upsampled(chroma, 0, x), upsampled(chroma, 1, x));
}

void kernels_add_jpeg_pixels(struct kernels *table)
{
    table->idct = idct_scalar;
    table->idct_reduced = idct_reduced_scalar;
    table->ycc_to_rgb = ycc_to_rgb_scalar;
    table->ycc_half_to_rgb = ycc_half_to_rgb_scalar;
}
