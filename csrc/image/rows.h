/* What the vector row kernels share with the scalar ones. */
#ifndef RECIO_IMAGE_ROWS_H
#define RECIO_IMAGE_ROWS_H

#include "kernels.h"

/* ITU-R BT.601 luma, scaled by 2^16 as in Pillow. */
enum { GRAY_FROM_RED = 19595, GRAY_FROM_GREEN = 38470, GRAY_FROM_BLUE = 7471 };

/* Element `index` of an array of a floating-point `enum element_type`. */
void store_float(void *out, size_t index, int type, float value);

/* For rows shorter than a vector. */
void pick_bytes(uint8_t *out, const uint8_t *in, ptrdiff_t step, int count);
void look_up_scalar(uint8_t *pixels, const uint8_t table[256], int count);
void reverse_scalar(uint8_t *out, const uint8_t *in, int width);
void interleave_scalar(uint8_t *out, const uint8_t *const in[3], int width);
convert_kernel to_float32_scalar, to_float16_scalar, to_bfloat16_scalar;

/* Visits a row of at least `step` in whole steps, the last one overlapping, so that nothing is written past
 * it. */
#define EACH_OVERLAPPING(x, width, step)                                                                     \
    for (int x = 0; x < (width); x = x + (step) == (width) ? (width) : MIN(x + (step), (width) - (step)))

/* A convert_kernel around the including file's convert_eight. The end of a row overlaps what came before. */
#define DEFINE_CONVERTER(qualifiers, name, suffix, type)                                                     \
    qualifiers void name##_##suffix(void *restrict out, const uint8_t *in, int count,                        \
                                    const struct affine *affine)                                             \
    {                                                                                                        \
        int x = 0;                                                                                           \
        for (; x + AFFINE_PERIOD <= count; x += AFFINE_PERIOD) {                                             \
            convert_eight(out, in, x, affine, 0, type);                                                      \
            convert_eight(out, in, x + 8, affine, 8, type);                                                  \
            convert_eight(out, in, x + 16, affine, 16, type);                                                \
        }                                                                                                    \
        for (; x + 8 <= count; x += 8)                                                                       \
            convert_eight(out, in, x, affine, x % 3, type);                                                  \
        if (count < 8)                                                                                       \
            name##_scalar(out, in, count, affine);                                                           \
        else if (x < count)                                                                                  \
            convert_eight(out, in, count - 8, affine, (count - 8) % 3, type);                                \
    }

#endif
