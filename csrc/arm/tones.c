/* The kernels that change colours. */
#ifdef __aarch64__

#include "arm/neon.h"
#include "image/rows.h"

/* An instruction looks up 64 entries, and leaves the result alone for an index beyond them. */
static void look_up_neon(uint8_t *pixels, const uint8_t table[256], int count)
{
    const uint8x16x4_t first = vld1q_u8_x4(table), second = vld1q_u8_x4(table + 64);
    const uint8x16x4_t third = vld1q_u8_x4(table + 128), fourth = vld1q_u8_x4(table + 192);
    int at = 0;
    for (; at + 16 <= count; at += 16) {
        const uint8x16_t levels = vld1q_u8(pixels + at);
        uint8x16_t found = vqtbl4q_u8(first, levels);
        found = vqtbx4q_u8(found, second, vsubq_u8(levels, vdupq_n_u8(64)));
        found = vqtbx4q_u8(found, third, vsubq_u8(levels, vdupq_n_u8(128)));
        vst1q_u8(pixels + at, vqtbx4q_u8(found, fourth, vsubq_u8(levels, vdupq_n_u8(192))));
    }
    look_up_scalar(pixels + at, table, count - at);
}

void kernels_add_tones_neon(struct kernels *table)
{
    table->look_up = look_up_neon;
}

#endif
