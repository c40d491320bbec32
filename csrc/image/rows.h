/* What the vector row kernels share with the scalar ones. */
#ifndef RECIO_IMAGE_ROWS_H
#define RECIO_IMAGE_ROWS_H

#include "kernels.h"

/* ITU-R BT.601 luma, scaled by 2^16 as in Pillow. */
enum { GRAY_FROM_RED = 19595, GRAY_FROM_GREEN = 38470, GRAY_FROM_BLUE = 7471 };

/* For rows shorter than a vector. */
void reverse_scalar(uint8_t *out, const uint8_t *in, int width);
void interleave_scalar(uint8_t *out, const uint8_t *const in[3], int width);
convert_kernel to_float32_scalar, to_float16_scalar, to_bfloat16_scalar;

/* Visits a row of at least `step` in whole steps, the last one overlapping, so that nothing is written past
 * it. */
#define EACH_OVERLAPPING(x, width, step)                                                                     \
    for (int x = 0; x < (width); x = x + (step) == (width) ? (width) : MIN(x + (step), (width) - (step)))

#endif
