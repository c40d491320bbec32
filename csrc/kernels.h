/* The inner loops. The table is filled with plain C, then upgraded for the CPU at hand. Every version of a
 * kernel gives the same bytes for every input; tests/native/check_kernels.c holds them to that.
 *
 * Unless marked exact, a kernel may read and write up to ROW_SLACK bytes past the end of a row. */
#ifndef RECIO_KERNELS_H
#define RECIO_KERNELS_H

#include "base/common.h"

struct huffman_tables;
struct walk_tables;
struct decode_lane;
struct walk_lane;
struct filter;
struct weighing;
struct row_filter;
struct box;
struct warp_line;
struct packed_source;

/* One row of half-width chroma. Sample i is 3 * near[i] + far[i]; samples -1 and (width + 1) / 2 must exist.
 * Without vertical subsampling, far is near. */
struct half_chroma {
    const uint8_t *near[2], *far[2];
    int16_t even_bias, odd_bias;
};

enum { AFFINE_PERIOD = 24 }; /* a whole number of vectors and of RGB pixels */

/* (value + bias) * scale, with constants that repeat every three values. */
struct affine {
    float scale[AFFINE_PERIOD], bias[AFFINE_PERIOD];
};

typedef void convert_kernel(void *out, const uint8_t *in, int count, const struct affine *affine);
typedef void resample_kernel(uint8_t *const out[], const uint8_t *const in[], int planes,
                             const struct row_filter *filter);
typedef void warp_kernel(uint8_t *const out[], const struct warp_line *line, int count);

struct kernels {
    const char *name;

    /* Exact. Continues the register `crc`; the caller inverts it before and after. */
    uint32_t (*crc32c)(uint32_t crc, const uint8_t *data, size_t size);

    /* Copies entropy-coded bytes, turning FF 00 into FF, up to the first other FF or `end`, where it returns.
     * Advances *out. Reads nothing past `end`. */
    const uint8_t *(*unstuff)(uint8_t **out, const uint8_t *in, const uint8_t *end);
    /* Advance 1 to MAX_LANES bit streams side by side until one of them stops (jpeg/lanes.h). */
    void (*decode_lanes)(const struct huffman_tables *tables, struct decode_lane *lanes, int count);
    void (*walk_lanes)(const struct walk_tables *tables, const uint8_t *data, uint32_t *block_ends,
                       struct walk_lane *lanes, int count);
    /* Exact. Zigzag-ordered blocks, `in_step` coefficients apart, to 8x8 samples, `out_step` bytes apart.
     * `quant` is in IDCT order (jpeg/pixels.h). */
    void (*idct)(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step, int count,
                 const int16_t *quant);
    /* Exact. The same to `side` x `side` samples, where that is 4 or 2. */
    void (*idct_reduced)(uint8_t *out, ptrdiff_t stride, int out_step, const int16_t *in, int in_step,
                         int count, const int16_t *quant, int side);
    void (*ycc_to_rgb)(uint8_t *const rgb[3], const uint8_t *const ycc[3], int width);
    void (*ycc_half_to_rgb)(uint8_t *const rgb[3], const uint8_t *luma, const struct half_chroma *chroma,
                            int width);

    /* A row of a PNG (png/filters.h). */
    void (*unfilter)(uint8_t *out, const uint8_t *in, const uint8_t *above, int filter, int pixel_bytes,
                     size_t size);

    void (*rgb_to_gray)(uint8_t *gray, const uint8_t *const rgb[3], int width);
    void (*weigh)(struct filter *filter, const struct weighing *weighing);
    /* Along a row; the layouts are in image/filter.h. Only AVX-512 has the last, which stands in for both. */
    resample_kernel *resample_narrow, *resample_wide, *resample_spans;
    /* Across rows. `taps` is even. */
    void (*blend_rows)(uint8_t *out, const uint8_t *const rows[], const int16_t *weights, int taps,
                       int width);

    /* Exact. Multiplies each pixel's distance from its base, adds `rounding` and truncates. */
    void (*stretch)(uint8_t *pixels, const uint8_t *bases, float factor, float rounding, int count);
    /* Exact. `shift` is in 255ths of a turn. */
    void (*shift_hue)(uint8_t *reds, uint8_t *greens, uint8_t *blues, int shift, int count);
    /* Exact. The shifts of hue, in 180ths of a turn from -180 to 180, of saturation and of value. */
    void (*shift_hsv)(uint8_t *reds, uint8_t *greens, uint8_t *blues, const int shifts[3], int count);
    /* These two write exactly. `in` has taps - 1 values more than `out`. */
    void (*blur_down)(float *out, const uint8_t *const rows[], const float *weights, int taps, int width);
    void (*blur_along)(uint8_t *out, const float *in, const float *weights, int taps, int width);
    /* Exact, as are the next three. `rows` has one for each tap. */
    void (*blur_box)(uint8_t *out, const uint8_t *const rows[], const struct box *box, int width);
    /* Reads each pixel's eight neighbours too. */
    void (*smooth)(uint8_t *out, const uint8_t *in, int stride, int count);
    void (*look_up)(uint8_t *pixels, const uint8_t table[256], int count);
    /* Into three rows of `width`, one after another. */
    void (*deinterleave)(uint8_t *planes, const uint8_t *in, int width);
    warp_kernel *warp_bilinear, *warp_bicubic;
    /* Bilinear, at any places (image/warp_loops.h). Reads and writes whole chunks. */
    void (*warp_packed)(uint8_t *const out[3], const struct packed_source *source, const int32_t *xs,
                        const int32_t *ys, int count);
    /* Exact. A pixel's three levels become the low bytes of a word. */
    void (*pack_words)(uint32_t *out, const uint8_t *const in[3], int width);

    /* These are exact, as they write into the user's batch. */
    void (*reverse)(uint8_t *out, const uint8_t *in, int width);
    void (*interleave)(uint8_t *out, const uint8_t *const in[3], int width);
    convert_kernel *to_float32, *to_float16, *to_bfloat16;
};

extern struct kernels kernels;

enum simd_limit { SCALAR_ONLY, WITHOUT_AVX512, ALL_SIMD };

/* Call once, before any thread uses the table. */
void kernels_init(struct kernels *table, int limit);

void kernels_add_crc32c(struct kernels *table);
void kernels_add_entropy(struct kernels *table);
void kernels_add_jpeg_pixels(struct kernels *table);
void kernels_add_png(struct kernels *table);
void kernels_add_rows(struct kernels *table);
void kernels_add_effects_scalar(struct kernels *table);
void kernels_add_warps_scalar(struct kernels *table);
void kernels_upgrade_x86(struct kernels *table, int limit);
void kernels_upgrade_arm(struct kernels *table);

#endif
