/* Affine warps. A pixel that shows a point outside the source gets the fill, unblended. Which pixels those
 * are, and which one is nearest, is worked out with Pillow's roundings, as ties are common. */
#include <math.h>

#include "image/effects.h"
#include "image/warp_loops.h"

enum { FIXED_BITS = 16, FIXED_ONE = 1 << FIXED_BITS, FIXED_LIMIT = 1 << 15 };

/* Where the first pixel's centre lies in the source, and how that moves with x and with y. */
struct lattice {
    double origin[2], along[2], down[2];
};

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

static double to_fixed_point(double value)
{
    return floor(value * FIXED_ONE + 0.5) / FIXED_ONE;
}

/* Pillow adds up the steps. For all but scalings and huge images they are in fixed point, and the sums exact.
 */
static struct lattice nearest_lattice(const struct warp *warp)
{
    const bool is_fixed = (warp->matrix[0][1] != 0 || warp->matrix[1][0] != 0) && fits_fixed_point(warp);
    struct lattice lattice;
    for (int axis = 0; axis < 2; axis++) {
        const double *row = warp->matrix[axis];
        lattice.origin[axis] = is_fixed ? to_fixed_point(row[2] + row[0] * 0.5 + row[1] * 0.5)
                                        : row[2] + row[1] * 0.5 + row[0] * 0.5;
        lattice.along[axis] = is_fixed ? to_fixed_point(row[0]) : row[0];
        lattice.down[axis] = is_fixed ? to_fixed_point(row[1]) : row[1];
    }
    return lattice;
}

ALWAYS_INLINE void nearest_row(uint8_t *restrict out, size_t out_plane, const struct planar_picture *source,
                               const struct lattice *lattice, int width, const int planes)
{
    const struct picture bounds = source->picture;
    const uint8_t *restrict pixels = source->pixels;
    const size_t in_plane = plane_size(source);
    const double along_x = lattice->along[0], along_y = lattice->along[1];
    double x = lattice->origin[0], y = lattice->origin[1];
    for (int at = 0; at < width; at++, x += along_x, y += along_y) {
        if (!is_inside(&bounds, x, y))
            continue;
        const uint8_t *in = pixels + (int)y * bounds.width + (int)x;
        for (int plane = 0; plane < planes; plane++)
            out[plane * out_plane + at] = in[plane * in_plane];
    }
}

static void warp_nearest(const struct planar_picture *result, const struct planar_picture *source,
                         const struct warp *warp)
{
    struct lattice lattice = nearest_lattice(warp);
    for (int plane = 0; plane < source->picture.planes; plane++)
        memset(planar_row(result, plane, 0), warp->warping->fill[plane], plane_size(result));
    for (int y = 0; y < warp->size.height; y++) {
        if (source->picture.planes == 1)
            nearest_row(planar_row(result, 0, y), plane_size(result), source, &lattice, warp->size.width, 1);
        else
            nearest_row(planar_row(result, 0, y), plane_size(result), source, &lattice, warp->size.width, 3);
        lattice.origin[0] += lattice.down[0];
        lattice.origin[1] += lattice.down[1];
    }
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
        /* A line enters and leaves a rectangle once, so all between these two is inside. The margin has half
         * a pixel to spare for rounding. */
        int first = 0, end = width;
        while (first < end && !shows_source(warp, &source->picture, first, y))
            first++;
        while (first < end && !shows_source(warp, &source->picture, end - 1, y))
            end--;
        for (int axis = 0; axis < 2; axis++)
            line.start[axis] = shown_point(warp, axis, first, y) + (WARP_MARGIN - 0.5);
        (warp->warping->interpolation == BILINEAR ? kernels.warp_bilinear : kernels.warp_bicubic)(
            (uint8_t *[]){rows, rows + row_bytes, rows + 2 * row_bytes}, &line, end - first);
        for (int plane = 0; plane < line.planes; plane++) {
            uint8_t *out = memset(planar_row(result, plane, y), warp->warping->fill[plane], (size_t)width);
            memcpy(out + first, rows + plane * row_bytes, (size_t)(end - first));
        }
    }
    return STATUS_OK;
}

enum status warp_apply(struct planar_picture *image, const struct warp *warp, struct scratch *scratch)
{
    const struct planar_picture source = *image;
    TRY(planar_picture_alloc(image, warp->size.width, warp->size.height, source.picture.planes, scratch));
    if (warp->warping->interpolation != NEAREST)
        return warp_smoothly(image, &source, warp, scratch);
    warp_nearest(image, &source, warp);
    return STATUS_OK;
}
