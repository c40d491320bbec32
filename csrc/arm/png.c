/* Each pixel of a PNG's row waits for the one before, so a vector holds one pixel. */
#ifdef __aarch64__

#include "arm/neon.h"
#include "png/filters.h"

ALWAYS_INLINE uint8x8_t paeth(uint8x8_t left, uint8x8_t above, uint8x8_t corner)
{
    /* The threshold is only compared with bytes, so it may saturate. */
    const uint16x8_t tripled = vmull_u8(corner, vdup_n_u8(3));
    const uint8x8_t threshold = vqmovn_u16(vqsubq_u16(tripled, vaddl_u8(left, above)));
    const uint8x8_t low = vmin_u8(left, above), high = vmax_u8(left, above);
    return vbsl_u8(vcle_u8(threshold, low), high, vbsl_u8(vcle_u8(high, threshold), low, corner));
}

static void unfilter_neon(uint8_t *out, const uint8_t *in, const uint8_t *above, int filter, int pixel_bytes,
                          size_t size)
{
    if (filter == FILTER_NONE || filter == FILTER_ABOVE) {
        unfilter_scalar(out, in, above, filter, pixel_bytes, size);
        return;
    }
    uint8x8_t left = vdup_n_u8(0), corner = left;
    for (size_t at = 0; at < size; at += (size_t)pixel_bytes) {
        const uint8x8_t up = vld1_u8(above + at);
        const uint8x8_t guess = filter == FILTER_LEFT      ? left
                                : filter == FILTER_AVERAGE ? vhadd_u8(left, up)
                                                           : paeth(left, up, corner);
        vst1_u8(out + at, left = vadd_u8(guess, vld1_u8(in + at)));
        corner = up;
    }
}

void kernels_add_png_neon(struct kernels *table)
{
    table->unfilter = unfilter_neon;
}

#endif
