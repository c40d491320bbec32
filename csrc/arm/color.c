/* Colour conversion, eight pixels to a register. Upsampling delivers even and odd pixels apart, and the
 * interleaving loads and stores take them that way. */
#ifdef __aarch64__

#include "arm/neon.h"
#include "image/rows.h"
#include "jpeg/pixels.h"

/* round((a * a_weight + b * b_weight) / 2^16) */
ALWAYS_INLINE int16x8_t mix(int16x8_t a, int16x8_t b, const int16_t a_weight, const int16_t b_weight)
{
    int32x4_t low = vmlal_n_s16(vmull_n_s16(vget_low_s16(a), a_weight), vget_low_s16(b), b_weight);
    int32x4_t high = vmlal_high_n_s16(vmull_high_n_s16(a, a_weight), b, b_weight);
    return vrshrn_high_n_s32(vrshrn_n_s32(low, 16), high, 16);
}

/* Cr's weight in green needs 17 bits, so one whole Cr is taken out of it. */
ALWAYS_INLINE uint8x8x3_t to_rgb(uint8x8_t luma_bytes, int16x8_t blue, int16x8_t red)
{
    int16x8_t luma = widen(luma_bytes);
    blue -= 128;
    red -= 128;
    return (uint8x8x3_t){{
        vqmovun_s16(luma + red + vqrdmulhq_n_s16(red, RED_FRACTION)),
        vqmovun_s16(luma - red + mix(blue, red, GREEN_FROM_CB, GREEN_FROM_CR + 65536)),
        vqmovun_s16(luma + blue + vqrdmulhq_n_s16(blue, BLUE_FRACTION)),
    }};
}

static void ycc_to_rgb_neon(uint8_t *const rgb[3], const uint8_t *const ycc[3], int width)
{
    uint8_t *const out[3] = {rgb[0], rgb[1], rgb[2]};
    const uint8_t *luma = ycc[0], *blue = ycc[1], *red = ycc[2];
    for (int x = 0; x < width; x += 8) {
        uint8x8x3_t pixels = to_rgb(vld1_u8(luma + x), widen(vld1_u8(blue + x)), widen(vld1_u8(red + x)));
        UNROLLED
        for (int plane = 0; plane < 3; plane++)
            vst1_u8(out[plane] + x, pixels.val[plane]);
    }
}

ALWAYS_INLINE int16x8_t blend_vertically(const struct half_chroma *chroma, int plane, int at)
{
    return vreinterpretq_s16_u16(vmlal_u8(vmovl_u8(vld1_u8(chroma->far[plane] + at)),
                                          vld1_u8(chroma->near[plane] + at), vdup_n_u8(3)));
}

static void ycc_half_to_rgb_neon(uint8_t *const rgb[3], const uint8_t *luma, const struct half_chroma *chroma,
                                 int width)
{
    uint8_t *const out[3] = {rgb[0], rgb[1], rgb[2]};
    const struct half_chroma in = *chroma;
    for (int x = 0; x < width; x += 16) {
        int16x8_t even[2], odd[2];
        UNROLLED
        for (int plane = 0; plane < 2; plane++) {
            int16x8_t own = 3 * blend_vertically(&in, plane, x / 2);
            even[plane] = (own + blend_vertically(&in, plane, x / 2 - 1) + in.even_bias) >> 4;
            odd[plane] = (own + blend_vertically(&in, plane, x / 2 + 1) + in.odd_bias) >> 4;
        }
        uint8x8x2_t lumas = vld2_u8(luma + x);
        uint8x8x3_t evens = to_rgb(lumas.val[0], even[0], even[1]),
                    odds = to_rgb(lumas.val[1], odd[0], odd[1]);
        UNROLLED
        for (int plane = 0; plane < 3; plane++)
            vst2_u8(out[plane] + x, ((uint8x8x2_t){{evens.val[plane], odds.val[plane]}}));
    }
}

/* The weights add up to one, so gray is green plus weighted differences, whose weights fit 16 bits. */
static void rgb_to_gray_neon(uint8_t *gray, const uint8_t *const rgb[3], int width)
{
    for (int x = 0; x < width; x += 8) {
        int16x8_t red = widen(vld1_u8(rgb[0] + x)), green = widen(vld1_u8(rgb[1] + x));
        int16x8_t blue = widen(vld1_u8(rgb[2] + x));
        vst1_u8(gray + x, vqmovun_s16(green + mix(red - green, blue - green, GRAY_FROM_RED, GRAY_FROM_BLUE)));
    }
}

void kernels_add_color_neon(struct kernels *table)
{
    table->ycc_to_rgb = ycc_to_rgb_neon;
    table->ycc_half_to_rgb = ycc_half_to_rgb_neon;
    table->rgb_to_gray = rgb_to_gray_neon;
}

#endif
