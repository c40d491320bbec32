/* The scalar kernels that work on rows of pixels. */
#include "image/rows.h"

#include "image/canvas.h"
#include "image/filter_loops.h"

static void rgb_to_gray_scalar(uint8_t *gray, const uint8_t *const rgb[3], int width)
{
    for (int x = 0; x < width; x++)
        gray[x] = (uint8_t)((GRAY_FROM_RED * rgb[0][x] + GRAY_FROM_GREEN * rgb[1][x] +
                             GRAY_FROM_BLUE * rgb[2][x] + (1 << 15)) >>
                            16);
}

static void resample_narrow_scalar(uint8_t *const out[], const uint8_t *const in[], int planes,
                                   const struct row_filter *filter)
{
    for (int plane = 0; plane < planes; plane++) {
        for (int x = 0; x < filter->groups * GROUP_OUTPUTS; x++) {
            size_t number = (size_t)x / GROUP_OUTPUTS, place = (size_t)x % GROUP_OUTPUTS;
            const struct filter_group *group = &filter->narrow[number];
            const uint8_t *source = in[plane] + group->windows[place / 4] + group->gather[4 * place];
            const int16_t *weights = filter->weights + (number * filter->pairs * GROUP_OUTPUTS + place) * 2;
            int sum = WEIGHT_ROUNDING;
            for (int pair = 0; pair < filter->pairs; pair++, source += 2, weights += 2 * GROUP_OUTPUTS)
                sum += source[0] * weights[0] + source[1] * weights[1];
            out[plane][x] = clamp_byte(sum >> WEIGHT_BITS);
        }
    }
}

static void resample_wide_scalar(uint8_t *const out[], const uint8_t *const in[], int planes,
                                 const struct row_filter *filter)
{
    for (int plane = 0; plane < planes; plane++) {
        const int16_t *weights = filter->weights;
        for (int x = 0; x < filter->groups * GROUP_OUTPUTS; x++, weights += filter->taps) {
            int sum = WEIGHT_ROUNDING;
            for (int tap = 0; tap < filter->taps; tap++)
                sum += in[plane][filter->firsts[x] + tap] * weights[tap];
            out[plane][x] = clamp_byte(sum >> WEIGHT_BITS);
        }
    }
}

static void blend_rows_scalar(uint8_t *out, const uint8_t *const rows[], const int16_t *weights, int taps,
                              int width)
{
    for (int x = 0; x < width; x++) {
        int sum = WEIGHT_ROUNDING;
        for (int tap = 0; tap < taps; tap++)
            sum += rows[tap][x] * weights[tap];
        out[x] = clamp_byte(sum >> WEIGHT_BITS);
    }
}

void pick_bytes(uint8_t *restrict out, const uint8_t *restrict in, ptrdiff_t step, int count)
{
    if (step == 1) {
        memcpy(out, in, (size_t)count);
    } else if (step == 4) { /* a constant step vectorises */
        for (ptrdiff_t at = 0; at < count; at++)
            out[at] = in[4 * at];
    } else {
        for (ptrdiff_t at = 0; at < count; at++)
            out[at] = in[step * at];
    }
}

void look_up_scalar(uint8_t *pixels, const uint8_t table[256], int count)
{
    for (int at = 0; at < count; at++)
        pixels[at] = table[pixels[at]];
}

void reverse_scalar(uint8_t *out, const uint8_t *in, int width)
{
    for (int x = 0; x < width; x++)
        out[x] = in[width - 1 - x];
}

void interleave_scalar(uint8_t *out, const uint8_t *const in[3], int width)
{
    for (int x = 0; x < width; x++)
        for (int plane = 0; plane < 3; plane++)
            *out++ = in[plane][x];
}

ALWAYS_INLINE float apply_affine(const uint8_t *in, int x, const struct affine *affine)
{
    return (in[x] + affine->bias[x % AFFINE_PERIOD]) * affine->scale[x % AFFINE_PERIOD];
}

/* To nearest, ties to even. */
static uint32_t shift_rounding(uint32_t value, int shift)
{
    return (value + (1u << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

/* For finite numbers and infinity. */
static uint16_t float16_from_bits(uint32_t bits)
{
    enum { MANTISSA_BITS = 23, DROPPED_BITS = 13, EXPONENT_DIFFERENCE = 127 - 15, INFINITE = 0x7C00 };
    uint32_t sign = (bits >> 16) & 0x8000, magnitude = bits & 0x7FFFFFFF;
    int exponent = (int)(magnitude >> MANTISSA_BITS) - EXPONENT_DIFFERENCE;
    if (exponent > 0) {
        uint32_t rounded = shift_rounding(magnitude - (EXPONENT_DIFFERENCE << MANTISSA_BITS), DROPPED_BITS);
        return (uint16_t)(sign | MIN(rounded, INFINITE));
    }
    uint32_t mantissa = (magnitude & ((1 << MANTISSA_BITS) - 1)) | 1 << MANTISSA_BITS;
    return (uint16_t)(sign | shift_rounding(mantissa, MIN(DROPPED_BITS + 1 - exponent, 31)));
}

void store_float(void *out, size_t index, int type, float value)
{
    uint32_t bits = load_le32(&value);
    if (type == FLOAT32)
        ((float *)out)[index] = value;
    else
        ((uint16_t *)out)[index] =
            type == FLOAT16 ? float16_from_bits(bits) : (uint16_t)shift_rounding(bits, 16);
}

#define DEFINE_SCALAR_CONVERTER(name, type)                                                                  \
    void name##_scalar(void *out, const uint8_t *in, int count, const struct affine *affine)                 \
    {                                                                                                        \
        for (int x = 0; x < count; x++)                                                                      \
            store_float(out, (size_t)x, type, apply_affine(in, x, affine));                                  \
    }
DEFINE_SCALAR_CONVERTER(to_float32, FLOAT32)
DEFINE_SCALAR_CONVERTER(to_float16, FLOAT16)
DEFINE_SCALAR_CONVERTER(to_bfloat16, BFLOAT16)

void kernels_add_rows(struct kernels *table)
{
    table->rgb_to_gray = rgb_to_gray_scalar;
    table->weigh = weigh_scalar;
    table->resample_spans = NULL;
    table->resample_narrow = resample_narrow_scalar;
    table->resample_wide = resample_wide_scalar;
    table->blend_rows = blend_rows_scalar;
    table->look_up = look_up_scalar;
    table->reverse = reverse_scalar;
    table->interleave = interleave_scalar;
    table->to_float32 = to_float32_scalar;
    table->to_float16 = to_float16_scalar;
    table->to_bfloat16 = to_bfloat16_scalar;
}
