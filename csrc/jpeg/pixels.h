/* The arithmetic from coefficients to RGB. T.81 leaves its rounding open; these constants and shifts are the
 * ones that give libjpeg's default results (accurate integer IDCT, triangle upsampling), and so Pillow's. */
#ifndef RECIO_JPEG_PIXELS_H
#define RECIO_JPEG_PIXELS_H

#include "jpeg/header.h"
#include "kernels.h"

/* By row and column, the place in zigzag order. */
extern const uint8_t ZIGZAG[BLOCK_SIDE][BLOCK_SIDE];

/* IDCT order: four groups of two interleaved rows, with the columns in the same sequence. It pairs the
 * inputs that a multiply-add instruction combines. */
static const uint8_t IDCT_SEQUENCE[BLOCK_SIDE] = {0, 4, 2, 6, 1, 3, 5, 7};

static inline int zigzag_place(int idct_index)
{
    int group = idct_index / 16, column = idct_index % 16 / 2;
    return ZIGZAG[IDCT_SEQUENCE[2 * group + idct_index % 2]][IDCT_SEQUENCE[column]];
}

/* One pass as a matrix, scaled by 2^13. Row n weighs the inputs in IDCT_SEQUENCE. Output n is the sum of its
 * even half (the first four terms) and its odd half; output 7 - n is their difference. */
static const int16_t IDCT_WEIGHTS[4][BLOCK_SIDE] = {
    {8192, 8192, 10703, 4433, 11363, 9633, 6437, 2260},
    {8192, -8192, 4433, -10704, 9633, -2259, -11362, -6436},
    {8192, -8192, -4433, 10704, 6437, -11362, 2261, 9633},
    {8192, 8192, -10703, -4433, 2260, -6436, 9633, -11363},
};

enum {
    IDCT_COLUMN_SHIFT = 11,
    IDCT_ROW_SHIFT = 18,
    IDCT_COLUMN_BIAS = 1 << (IDCT_COLUMN_SHIFT - 1),
    IDCT_ROW_BIAS = (1 << (IDCT_ROW_SHIFT - 1)) + (128 << IDCT_ROW_SHIFT),
};

/* The same for 4 and for 2 outputs, which are the means of that many of the 8. Each halving doubles the
 * scale. That of 2 outputs' even half has no room in 16 bits, so it counts twice. */
static const int16_t QUARTET_WEIGHTS[2][BLOCK_SIDE] = {
    {16384, 0, 15137, -6270, 20995, 7373, -4926, -4176},
    {16384, 0, -15137, 6270, 8697, -17799, 11893, -1730},
};
static const int16_t DUET_WEIGHTS[BLOCK_SIDE] = {16384, 0, 0, 0, 29692, -10426, 6967, -5906};

static inline const int16_t *reduced_weights(int side, int output)
{
    return side == 4 ? QUARTET_WEIGHTS[output] : DUET_WEIGHTS;
}

static inline int halvings_to(int side)
{
    return side == 4 ? 1 : 2;
}

/* Vector kernels take as many blocks as have 8 lines together, and leave them one below another in `square`.
 */
ALWAYS_INLINE void spread_reduced(uint8_t *out, ptrdiff_t stride, int out_step, const uint8_t *square,
                                  int count, const int side)
{
    for (int block = 0; block < MIN(count, BLOCK_SIDE / side); block++) {
        UNROLLED
        for (int y = 0; y < side; y++)
            memcpy(out + block * out_step + y * stride, square + (block * side + y) * BLOCK_SIDE,
                   (size_t)side);
    }
}

static inline int upsampled(const struct half_chroma *chroma, int plane, int x)
{
    const uint8_t *near = chroma->near[plane] + x / 2, *far = chroma->far[plane] + x / 2;
    int side = x % 2 ? 1 : -1, bias = x % 2 ? chroma->odd_bias : chroma->even_bias;
    return (3 * (3 * near[0] + far[0]) + 3 * near[side] + far[side] + bias) >> 4;
}

/* JFIF's colour matrix, scaled by 2^16. */
enum { RED_FROM_CR = 91881, GREEN_FROM_CB = -22554, GREEN_FROM_CR = -46802, BLUE_FROM_CB = 116130 };

/* For 16-bit kernels: c + round(c * fraction / 2^15) equals the scaled product for every chroma value c. */
enum { RED_FRACTION = 13173, BLUE_FRACTION = 25297 };

#endif
