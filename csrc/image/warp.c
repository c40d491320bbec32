/* Affine warps. A pixel that shows a point outside the source gets the fill, unblended. Which pixels those
 * are, and which one is nearest, is worked out with Pillow's roundings, as ties are common. */
#include <math.h>

#include "image/effects.h"
#include "image/warp_loops.h"

enum { FIXED_BITS = 16, FIXED_ONE = 1 << FIXED_BITS, FIXED_LIMIT = 1 << 15 };

static bool is_inside(const struct picture *source, double x, double y)
{
    return x >= 0 && x < source->width && y >= 0 && y < source->height;
}

static bool fits_fixed_point(const struct warp *warp)
{
    for (int corner = 0; corner < 8; corner++) {
        const double *row = warp->matrix[corner / 4];
        const double at =
            corner % 2 * warp->size.width * row[0] + corner / 2 % 2 * warp->size.height * row[1] + row[2];
        if (!(fabs(at) < FIXED_LIMIT))
            return false;
    }
    return true;
}

static int64_t to_fixed_point(double value)
{
    return (int64_t)floor(value * FIXED_ONE + 0.5);
}

ALWAYS_INLINE void copy_pixel(uint8_t *out, size_t out_plane, const uint8_t *in, size_t in_plane,
                              const int planes)
{
    for (int plane = 0; plane < planes; plane++)
        out[plane * out_plane] = in[plane * in_plane];
}

/* Pillow adds up the steps from pixel to pixel: as doubles for scalings and huge images, otherwise in fixed
 * point. */
static void nearest_in_doubles(const struct planar_picture *result, const struct planar_picture *source,
                               const struct warp *warp)
{
    const double *across = warp->matrix[0], *down = warp->matrix[1];
    double row_x = across[2] + across[1] * 0.5 + across[0] * 0.5,
           row_y = down[2] + down[1] * 0.5 + down[0] * 0.5;
    for (int row = 0; row < warp->size.height; row++, row_x += across[1], row_y += down[1]) {
        double x = row_x, y = row_y;
        for (int at = 0; at < warp->size.width; at++, x += across[0], y += down[0])
            if (is_inside(&source->picture, x, y))
                copy_pixel(planar_row(result, 0, row) + at, plane_size(result),
                           planar_row(source, 0, (int)y) + (int)x, plane_size(source),
                           source->picture.planes);
    }
}

/* Narrows [*first, *end) to the pixels i for which start + i * step lies within `size` whole pixels. */
static void keep_inside(int64_t start, int64_t step, int size, int *first, int *end)
{
    const int64_t last = (int64_t)size * FIXED_ONE - 1;
    if (step < 0) {
        start = last - start;
        step = -step;
    }
    if (start > last || (start < 0 && !step)) {
        *end = 0;
    } else if (step) {
        *first = (int)MIN(MAX(*first, CEIL_DIV(-start, step)), *end);
        *end = (int)MIN(*end, (last - start) / step + 1);
    }
}

ALWAYS_INLINE void nearest_in_fixed_point(const struct planar_picture *result,
                                          const struct planar_picture *source, const struct warp *warp,
                                          const int planes)
{
    const double *across = warp->matrix[0], *down = warp->matrix[1];
    const int64_t step_x = to_fixed_point(across[0]), step_y = to_fixed_point(down[0]),
                  stride = source->picture.width;
    int64_t row_x = to_fixed_point(across[2] + across[0] * 0.5 + across[1] * 0.5);
    int64_t row_y = to_fixed_point(down[2] + down[0] * 0.5 + down[1] * 0.5);
    const size_t out_plane = plane_size(result), in_plane = plane_size(source);
    const uint8_t *const pixels = source->pixels;
    for (int row = 0; row < warp->size.height;
         row++, row_x += to_fixed_point(across[1]), row_y += to_fixed_point(down[1])) {
        int first = 0, end = warp->size.width;
        keep_inside(row_x, step_x, source->picture.width, &first, &end);
        keep_inside(row_y, step_y, source->picture.height, &first, &end);
        uint8_t *const out = planar_row(result, 0, row);
        int64_t x = row_x + first * step_x, y = row_y + first * step_y;
        if (first < end && step_x == FIXED_ONE && !step_y) { /* a shear along the rows */
            for (int plane = 0; plane < planes; plane++)
                memcpy(out + plane * out_plane + first,
                       planar_row(source, plane, (int)(y >> FIXED_BITS)) + (x >> FIXED_BITS),
                       (size_t)(end - first));
            continue;
        }
        for (int64_t at = first; at < end; at++, x += step_x, y += step_y)
            copy_pixel(out + at, out_plane, pixels + (y >> FIXED_BITS) * stride + (x >> FIXED_BITS), in_plane,
                       planes);
    }
}

static void warp_nearest(const struct planar_picture *result, const struct planar_picture *source,
                         const struct warp *warp)
{
    for (int plane = 0; plane < source->picture.planes; plane++)
        memset(planar_row(result, plane, 0), warp->warping.fill[plane], plane_size(result));
    if ((warp->matrix[0][1] == 0 && warp->matrix[1][0] == 0) || !fits_fixed_point(warp))
        nearest_in_doubles(result, source, warp);
    else if (source->picture.planes == 1)
        nearest_in_fixed_point(result, source, warp, 1);
    else
        nearest_in_fixed_point(result, source, warp, 3);
}

/* Copies the source with a margin, which spares the kernels any test for its edges. */
static enum status add_margin(struct warp_line *line, const struct planar_picture *source,
                              struct scratch *scratch)
{
    const int width = source->picture.width, height = source->picture.height;
    line->planes = source->picture.planes;
    line->stride = width + 2 * WARP_MARGIN;
    line->plane_bytes = (size_t)line->stride * (height + 2 * WARP_MARGIN);
    uint8_t *out = scratch_alloc(scratch, line->plane_bytes * line->planes);
    if (!(line->source = out))
        return STATUS_NO_MEMORY;
    for (int plane = 0; plane < line->planes; plane++) {
        for (int y = -WARP_MARGIN; y < height + WARP_MARGIN; y++, out += line->stride) {
            const uint8_t *row = planar_row(source, plane, CLAMP(y, 0, height - 1));
            memset(out, row[0], WARP_MARGIN);
            memcpy(out + WARP_MARGIN, row, (size_t)width);
            memset(out + WARP_MARGIN + width, row[width - 1], WARP_MARGIN);
        }
    }
    return STATUS_OK;
}

static double shown_point(const struct warp *warp, int axis, int x, int y)
{
    return warp->matrix[axis][0] * (x + 0.5) + warp->matrix[axis][1] * (y + 0.5) + warp->matrix[axis][2];
}

static bool shows_source(const struct warp *warp, const struct picture *source, int x, int y)
{
    return is_inside(source, shown_point(warp, 0, x, y), shown_point(warp, 1, x, y));
}

/* Whether stepping along the line reaches its last pixel within the margin, which has half a pixel to spare.
 * Rounding keeps the order of the points, so all before it are inside too. */
static bool ends_inside(const struct warp_line *line, const struct picture *source, int count)
{
    const double x = line->start[0] + (count - 1) * line->step[0],
                 y = line->start[1] + (count - 1) * line->step[1];
    return x >= 1 && x < source->width + WARP_MARGIN && y >= 1 && y < source->height + WARP_MARGIN;
}

static enum status warp_smoothly(const struct planar_picture *result, const struct planar_picture *source,
                                 const struct warp *warp, struct scratch *scratch)
{
    const int width = warp->size.width;
    struct warp_line line = {.step = {warp->matrix[0][0], warp->matrix[1][0]}};
    TRY(add_margin(&line, source, scratch));
    const size_t row_bytes = (size_t)width + ROW_SLACK;
    uint8_t *rows = scratch_alloc(scratch, MAX_PLANES * row_bytes);
    if (!rows)
        return STATUS_NO_MEMORY;
    for (int y = 0; y < warp->size.height; y++) {
        for (int plane = 0; plane < line.planes; plane++)
            memset(planar_row(result, plane, y), warp->warping.fill[plane], (size_t)width);
        /* A line enters and leaves a rectangle once, so all between its ends is inside. */
        int end = width;
        while (end && !shows_source(warp, &source->picture, end - 1, y))
            end--;
        for (int first = 0; first < end; first++) {
            if (!shows_source(warp, &source->picture, first, y))
                continue;
            for (int axis = 0; axis < 2; axis++)
                line.start[axis] = shown_point(warp, axis, first, y) + (WARP_MARGIN - 0.5);
            /* With huge steps, rounding makes the two ways to a point disagree. Then it goes pixel by pixel.
             */
            const int count = ends_inside(&line, &source->picture, end - first) ? end - first : 1;
            (warp->warping.interpolation == BILINEAR ? kernels.warp_bilinear : kernels.warp_bicubic)(
                (uint8_t *[]){rows, rows + row_bytes, rows + 2 * row_bytes}, &line, count);
            for (int plane = 0; plane < line.planes; plane++)
                memcpy(planar_row(result, plane, y) + first, rows + plane * row_bytes, (size_t)count);
            first += count - 1;
        }
    }
    return STATUS_OK;
}

enum status warp_apply(const struct planar_picture *result, const struct planar_picture *source,
                       const struct warp *warp, struct scratch *scratch)
{
    if (warp->warping.interpolation == OPENCV_BILINEAR)
        return warp_as_opencv(result, source, warp, scratch);
    if (warp->warping.interpolation != NEAREST)
        return warp_smoothly(result, source, warp, scratch);
    warp_nearest(result, source, warp);
    return STATUS_OK;
}
