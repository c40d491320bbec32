/* The kernels that write into the batch. */
#ifdef __aarch64__

#include "arm/neon.h"
#include "image/canvas.h"
#include "image/rows.h"

static void reverse_neon(uint8_t *out, const uint8_t *in, int width)
{
    if (width < 16) {
        reverse_scalar(out, in, width);
        return;
    }
    EACH_OVERLAPPING (x, width, 16) {
        uint8x16_t halves = vrev64q_u8(vld1q_u8(in + width - 16 - x));
        vst1q_u8(out + x, vextq_u8(halves, halves, 8));
    }
}

static void interleave_neon(uint8_t *out, const uint8_t *const in[3], int width)
{
    if (width < 16) {
        interleave_scalar(out, in, width);
        return;
    }
    EACH_OVERLAPPING (x, width, 16)
        vst3q_u8(out + 3 * (size_t)x,
                 ((uint8x16x3_t){{vld1q_u8(in[0] + x), vld1q_u8(in[1] + x), vld1q_u8(in[2] + x)}}));
}

ALWAYS_INLINE void convert_eight(void *out, const uint8_t *in, int x, const struct affine *affine, int phase,
                                 const int type)
{
    uint16x8_t words = vmovl_u8(vld1_u8(in + x));
    UNROLLED
    for (int at = 0; at < 8; at += 4) {
        float32x4_t values = vcvtq_f32_u32(at ? vmovl_high_u16(words) : vmovl_u16(vget_low_u16(words)));
        values = (values + vld1q_f32(affine->bias + phase + at)) * vld1q_f32(affine->scale + phase + at);
        uint32x4_t bits = vreinterpretq_u32_f32(values);
        if (type == FLOAT32)
            vst1q_f32((float *)out + x + at, values);
        else if (type == FLOAT16)
            vst1_u16((uint16_t *)out + x + at, vreinterpret_u16_f16(vcvt_f16_f32(values)));
        else
            vst1_u16((uint16_t *)out + x + at, vshrn_n_u32(bits + 0x7FFF + ((bits >> 16) & 1), 16));
    }
}

DEFINE_CONVERTER(static, to_float32, neon, FLOAT32)
DEFINE_CONVERTER(static, to_float16, neon, FLOAT16)
DEFINE_CONVERTER(static, to_bfloat16, neon, BFLOAT16)

void kernels_add_store_neon(struct kernels *table)
{
    table->reverse = reverse_neon;
    table->interleave = interleave_neon;
    table->to_float32 = to_float32_neon;
    table->to_float16 = to_float16_neon;
    table->to_bfloat16 = to_bfloat16_neon;
}

#endif
