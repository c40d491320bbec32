/* Every AArch64 CPU has NEON. The CRC instructions are optional, and checked for. */
#ifndef RECIO_ARM_NEON_H
#define RECIO_ARM_NEON_H

#include <arm_neon.h>

#include "kernels.h"

ALWAYS_INLINE int16x8_t widen(uint8x8_t bytes)
{
    return vreinterpretq_s16_u16(vmovl_u8(bytes));
}

void kernels_add_bytes_neon(struct kernels *table);
void kernels_add_idct_neon(struct kernels *table);
void kernels_add_color_neon(struct kernels *table);
void kernels_add_png_neon(struct kernels *table);
void kernels_add_resample_neon(struct kernels *table);
void kernels_add_tones_neon(struct kernels *table);
void kernels_add_store_neon(struct kernels *table);

#endif
