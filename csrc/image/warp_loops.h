/* The kernels that read an image between its pixels. Like those of effect_loops.h, they are plain loops that
 * are compiled once for each instruction set.
 *
 * A row is done in chunks, and each chunk in three loops: where its pixels come from, fetching their
 * neighbours, and the arithmetic. Only the second cannot be vectorised, and it fetches four neighbours with
 * each load. */
#ifndef RECIO_IMAGE_WARP_LOOPS_H
#define RECIO_IMAGE_WARP_LOOPS_H

#include "kernels.h"

enum { WARP_CHUNK = 32, WARP_MARGIN = 2 };

/* A part of a row of the result, which shows only points inside the source. Its pixel i shows
 * start + i * step, where the source's pixel centres are at whole numbers and it begins at WARP_MARGIN. */
struct warp_line {
    const uint8_t *source; /* planes whose edges are repeated WARP_MARGIN times */
    size_t plane_bytes;
    int stride, planes;
    double start[2], step[2];
};

struct warp_places {
    int32_t offsets[WARP_CHUNK]; /* of the pixel above and left of the point */
    float across[WARP_CHUNK], down[WARP_CHUNK];
};

/* The places behind the last pixel repeat it. */
ALWAYS_INLINE void find_places(struct warp_places *restrict places, const struct warp_line *line, int first,
                               int last)
{
    const struct warp_line local = *line;
    for (int at = 0; at < WARP_CHUNK; at++) {
        const double pixel = MIN(first + at, last);
        const double x = local.start[0] + pixel * local.step[0], y = local.start[1] + pixel * local.step[1];
        const int column = (int)x, row = (int)y;
        places->offsets[at] = row * local.stride + column;
        places->across[at] = (float)(x - column);
        places->down[at] = (float)(y - row);
    }
}

ALWAYS_INLINE int byte_of(uint32_t word, int number)
{
    return (int)(word >> 8 * number & 255);
}

ALWAYS_INLINE void bilinear_chunk(uint8_t *restrict out, const uint8_t *source, int stride,
                                  const struct warp_places *places)
{
    uint32_t squares[WARP_CHUNK];
    for (int at = 0; at < WARP_CHUNK; at++)
        squares[at] = load_le16(source + places->offsets[at]) |
                      (uint32_t)load_le16(source + stride + places->offsets[at]) << 16;
    for (int at = 0; at < WARP_CHUNK; at++) {
        const uint32_t square = squares[at];
        const float across = places->across[at];
        const float upper =
            (float)byte_of(square, 0) + (float)(byte_of(square, 1) - byte_of(square, 0)) * across;
        const float lower =
            (float)byte_of(square, 2) + (float)(byte_of(square, 3) - byte_of(square, 2)) * across;
        out[at] = (uint8_t)(int)(upper + (lower - upper) * places->down[at]);
    }
}

/* Pillow's cubic for warps (a = -1), at `t` between the second and the third value. The weights apply to
 * differences from the second, so that flat areas stay exactly flat: the result is truncated, not rounded. */
ALWAYS_INLINE float cubic(float second, float to_first, float to_third, float to_fourth, float t)
{
    const float rest = 1 - t, hump = t * rest;
    return second + ((t + hump * t) * to_third - hump * rest * to_first - hump * t * to_fourth);
}

ALWAYS_INLINE float cubic_of_bytes(uint32_t word, float t)
{
    const int second = byte_of(word, 1);
    return cubic((float)second, (float)(byte_of(word, 0) - second), (float)(byte_of(word, 2) - second),
                 (float)(byte_of(word, 3) - second), t);
}

ALWAYS_INLINE void bicubic_chunk(uint8_t *restrict out, const uint8_t *source, int stride,
                                 const struct warp_places *places)
{
    uint32_t words[4][WARP_CHUNK];
    for (int at = 0; at < WARP_CHUNK; at++) {
        const uint8_t *corner = source + places->offsets[at] - stride - 1;
        UNROLLED
        for (int row = 0; row < 4; row++)
            words[row][at] = load_le32(corner + (ptrdiff_t)row * stride);
    }
    for (int at = 0; at < WARP_CHUNK; at++) {
        const float across = places->across[at], second = cubic_of_bytes(words[1][at], across);
        const float value = cubic(second, cubic_of_bytes(words[0][at], across) - second,
                                  cubic_of_bytes(words[2][at], across) - second,
                                  cubic_of_bytes(words[3][at], across) - second, places->down[at]);
        out[at] = clamp_byte((int)value);
    }
}

ALWAYS_INLINE void warp_loop(uint8_t *const out[], const struct warp_line *line, int count,
                             const bool is_cubic)
{
    struct warp_places places;
    for (int first = 0; first < count; first += WARP_CHUNK) {
        find_places(&places, line, first, count - 1);
        for (int plane = 0; plane < line->planes; plane++) {
            const uint8_t *source = line->source + plane * line->plane_bytes;
            if (is_cubic)
                bicubic_chunk(out[plane] + first, source, line->stride, &places);
            else
                bilinear_chunk(out[plane] + first, source, line->stride, &places);
        }
    }
}

/* ---- OpenCV's warp ---- */

enum { PLACE_BITS = 8 };

/* Pixels as words, so that one load fetches two neighbours with all their levels. A place is in 256ths of a
 * pixel from the first one's centre, and is clamped to `limits`, behind which there is one more row and
 * column. */
struct packed_source {
    const uint32_t *pixels;
    int stride;
    int32_t limits[2];
};

ALWAYS_INLINE void pack_words_loop(uint32_t *restrict out, const uint8_t *reds, const uint8_t *greens,
                                   const uint8_t *blues, int width)
{
    for (int x = 0; x < width; x++)
        out[x] = reds[x] | (uint32_t)greens[x] << 8 | (uint32_t)blues[x] << 16;
}

/* Two levels at once, in the halves of a word. */
ALWAYS_INLINE uint32_t mix_pairs(uint32_t left, uint32_t right, uint32_t across)
{
    return ((left & 0xFF00FF) << PLACE_BITS) + ((right & 0xFF00FF) - (left & 0xFF00FF)) * across;
}

ALWAYS_INLINE uint8_t mix_rows(uint32_t upper, uint32_t lower, uint32_t down)
{
    return (uint8_t)(((upper << PLACE_BITS) + (lower - upper) * down + (1 << 15)) >> 16);
}

ALWAYS_INLINE void packed_chunk(uint8_t *restrict reds, uint8_t *restrict greens, uint8_t *restrict blues,
                                const struct packed_source source, const int32_t *xs, const int32_t *ys)
{
    uint32_t offsets[WARP_CHUNK], across[WARP_CHUNK], down[WARP_CHUNK], upper[2 * WARP_CHUNK],
        lower[2 * WARP_CHUNK];
    for (int at = 0; at < WARP_CHUNK; at++) {
        const int32_t right = MAX(xs[at], 0), below = MAX(ys[at], 0);
        const uint32_t x = (uint32_t)MIN(right, source.limits[0]), y = (uint32_t)MIN(below, source.limits[1]);
        offsets[at] = (y >> PLACE_BITS) * (uint32_t)source.stride + (x >> PLACE_BITS);
        across[at] = x & 255;
        down[at] = y & 255;
    }
    UNROLLED
    for (int at = 0; at < WARP_CHUNK; at++) {
        memcpy(upper + 2 * at, source.pixels + offsets[at], 8);
        memcpy(lower + 2 * at, source.pixels + source.stride + offsets[at], 8);
    }
    for (int at = 0; at < WARP_CHUNK; at++) {
        const uint32_t above = mix_pairs(upper[2 * at], upper[2 * at + 1], across[at]);
        const uint32_t below = mix_pairs(lower[2 * at], lower[2 * at + 1], across[at]);
        const uint32_t green =
            mix_pairs((upper[2 * at] >> 8 & 255) | (lower[2 * at] << 8 & 0xFF0000),
                      (upper[2 * at + 1] >> 8 & 255) | (lower[2 * at + 1] << 8 & 0xFF0000), across[at]);
        reds[at] = mix_rows(above & 65535, below & 65535, down[at]);
        greens[at] = mix_rows(green & 65535, green >> 16, down[at]);
        blues[at] = mix_rows(above >> 16, below >> 16, down[at]);
    }
}

#define DEFINE_WARP_KERNELS(qualifiers, suffix)                                                              \
    qualifiers void warp_bilinear_##suffix(uint8_t *const out[], const struct warp_line *line, int count)    \
    {                                                                                                        \
        warp_loop(out, line, count, false);                                                                  \
    }                                                                                                        \
    qualifiers void warp_bicubic_##suffix(uint8_t *const out[], const struct warp_line *line, int count)     \
    {                                                                                                        \
        warp_loop(out, line, count, true);                                                                   \
    }                                                                                                        \
    qualifiers void warp_packed_##suffix(uint8_t *const out[3], const struct packed_source *source,          \
                                         const int32_t *xs, const int32_t *ys, int count)                    \
    {                                                                                                        \
        for (int at = 0; at < count; at += WARP_CHUNK)                                                       \
            packed_chunk(out[0] + at, out[1] + at, out[2] + at, *source, xs + at, ys + at);                  \
    }                                                                                                        \
    qualifiers void pack_words_##suffix(uint32_t *out, const uint8_t *const in[3], int width)                \
    {                                                                                                        \
        pack_words_loop(out, in[0], in[1], in[2], width);                                                    \
    }                                                                                                        \
    void kernels_add_warps_##suffix(struct kernels *table)                                                   \
    {                                                                                                        \
        table->warp_bilinear = warp_bilinear_##suffix;                                                       \
        table->warp_packed = warp_packed_##suffix;                                                           \
        table->pack_words = pack_words_##suffix;                                                             \
        table->warp_bicubic = warp_bicubic_##suffix;                                                         \
    }

#endif
