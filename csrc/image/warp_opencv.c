/* OpenCV's affine warp. A place is the sum of its column's and its row's part, each rounded to 1,024ths of a
 * pixel, and is then rounded to `fraction_bits`: 5 give OpenCV 4's bytes, and 0 the nearest pixel. */
#include <math.h>

#include "image/effects.h"
#include "image/views.h"
#include "image/warp_loops.h"

enum { PART_BITS = 10, PIXEL = 1 << PLACE_BITS, FURTHEST_PART = MAX_WARPED_SIDE << PART_BITS };

static int32_t to_part(double pixels)
{
    return (int32_t)rint(fmin(fmax(pixels * (1 << PART_BITS), -FURTHEST_PART), FURTHEST_PART));
}

/* With a margin of one pixel before and two behind, as the mode has them. */
static enum status pack_source(struct packed_source *packed, const struct planar_picture *source,
                               const struct warping *warping, struct scratch *scratch)
{
    const int width = source->picture.width, height = source->picture.height,
              last = source->picture.planes - 1;
    const uint32_t fill = warping->fill[0] | warping->fill[1] << 8 | warping->fill[2] << 16;
    uint32_t *out = scratch_alloc(scratch, ((size_t)width + 3) * ((size_t)height + 3) * sizeof *out);
    *packed = (struct packed_source){out, width + 3, {(width + 1) * PIXEL, (height + 1) * PIXEL}};
    if (!out)
        return STATUS_NO_MEMORY;
    const int left = padding_source(-1, width, warping->mode),
              right = padding_source(width, width, warping->mode);
    for (int row = -1; row < height + 2; row++, out += packed->stride) {
        const int y = padding_source(row, height, warping->mode);
        for (int x = 0; y < 0 && x < width; x++)
            out[1 + x] = fill;
        if (y >= 0)
            kernels.pack_words(out + 1,
                               (const uint8_t *[]){planar_row(source, 0, y), planar_row(source, last / 2, y),
                                                   planar_row(source, last, y)},
                               width);
        out[0] = left < 0 ? fill : out[1 + left];
        out[width + 1] = out[width + 2] = right < 0 ? fill : out[1 + right];
    }
    return STATUS_OK;
}

/* The place within the source and its margin that shows the same as one beyond them. */
static int32_t folded(int32_t place, int size, int mode)
{
    const int32_t start = mode == PAD_SYMMETRIC ? PIXEL / 2 : PIXEL;
    const int32_t span = MAX((size - (mode == PAD_REFLECT)) * PIXEL, 1),
                  period = mode == PAD_WRAP ? span : 2 * span;
    int32_t within = place - start + (place < start ? period : 0);
    if (within < 0 || within >= period)
        within = (within % period + period) % period;
    return start + (within > span ? period - within : within);
}

/* The kernel's clamping is all that the fill and a repeated edge need. A line is outside only at its ends. */
static void find_row(int32_t *restrict places, const int32_t *restrict parts, int32_t row_part, int count,
                     int size, const struct warping *warping)
{
    const int32_t unit = 1 << (PART_BITS - MIN(warping->fraction_bits, PLACE_BITS));
    for (int at = 0; at < count; at++)
        places[at] = (((parts[at] + row_part + unit / 2) & -unit) >> (PART_BITS - PLACE_BITS)) + PIXEL;
    if (warping->mode == PAD_CONSTANT || warping->mode == PAD_EDGE)
        return;
    int first = 0;
    for (; first < count && (uint32_t)places[first] > (uint32_t)(size + 1) * PIXEL; first++)
        places[first] = folded(places[first], size, warping->mode);
    for (int at = count - 1; at > first && (uint32_t)places[at] > (uint32_t)(size + 1) * PIXEL; at--)
        places[at] = folded(places[at], size, warping->mode);
}

enum status warp_as_opencv(const struct planar_picture *result, const struct planar_picture *source,
                           const struct warp *warp, struct scratch *scratch)
{
    const int width = warp->size.width, count = ROUND_UP(width, WARP_CHUNK);
    const int sizes[2] = {source->picture.width, source->picture.height};
    struct packed_source packed;
    TRY(pack_source(&packed, source, &warp->warping, scratch));
    int32_t *parts = scratch_alloc(scratch, 4 * (size_t)count * sizeof *parts),
            *places = parts + 2 * (size_t)count;
    uint8_t *rows = scratch_alloc(scratch, MAX_PLANES * (size_t)count);
    if (!parts || !rows)
        return STATUS_NO_MEMORY;
    for (int at = 0; at < 2 * count; at++)
        parts[at] = to_part(warp->matrix[at / count][0] * ((double)(at % count) + warp->first_column));
    for (int y = 0; y < warp->size.height; y++) {
        for (int axis = 0; axis < 2; axis++) {
            const double *row = warp->matrix[axis];
            const double start = row[2] - (0.5 - 0.5 * (row[0] + row[1])) - row[0] * warp->first_column;
            const int32_t row_part = to_part(row[1] * y + start);
            find_row(places + axis * count, parts + axis * count, row_part, count, sizes[axis],
                     &warp->warping);
        }
        kernels.warp_packed((uint8_t *[]){rows, rows + count, rows + 2 * (size_t)count}, &packed, places,
                            places + count, count);
        for (int plane = 0; plane < source->picture.planes; plane++)
            memcpy(planar_row(result, plane, y), rows + (size_t)plane * count, (size_t)width);
    }
    return STATUS_OK;
}
