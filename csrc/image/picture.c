#include "image/picture.h"

#include "image/rows.h"

static enum status planar_select(struct picture *picture, struct rect region)
{
    ((struct planar_picture *)picture)->region = region;
    return STATUS_OK;
}

static enum status planar_read(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    const struct planar_picture *planar = (struct planar_picture *)picture;
    for (int plane = 0; plane < picture->planes; plane++)
        rows[plane] = planar_row(planar, plane, planar->region.y + y) + planar->region.x;
    return STATUS_OK;
}

void planar_picture_init(struct planar_picture *planar, uint8_t *pixels, int width, int height, int planes)
{
    *planar = (struct planar_picture){{width, height, planes, 1, planar_select, planar_read}, pixels};
}

enum status planar_picture_alloc(struct planar_picture *planar, int width, int height, int planes,
                                 struct scratch *scratch)
{
    if ((int64_t)width * height > MAX_PIXELS)
        return STATUS_TOO_MANY_PIXELS;
    planar_picture_init(planar, scratch_alloc(scratch, (size_t)width * height * planes), width, height,
                        planes);
    return planar->pixels ? STATUS_OK : STATUS_NO_MEMORY;
}

enum status planar_picture_copy(struct planar_picture *planar, struct picture *source, struct rect part,
                                struct scratch *scratch)
{
    TRY(source->select(source, part));
    TRY(planar_picture_alloc(planar, part.width, part.height, source->planes, scratch));
    for (int y = 0; y < part.height; y++) {
        const uint8_t *rows[MAX_PLANES];
        TRY(source->read(source, y, rows));
        for (int plane = 0; plane < source->planes; plane++)
            memcpy(planar_row(planar, plane, y), rows[plane], (size_t)part.width);
    }
    return STATUS_OK;
}

enum status picture_pair_advance(struct picture_pair *pair, int width, int height, int planes,
                                 struct scratch *scratch)
{
    *pair = (struct picture_pair){pair->earlier, pair->image, pair->earlier_room, pair->image_room};
    const size_t bytes = (size_t)width * height * planes;
    if (bytes <= pair->image_room) {
        planar_picture_init(&pair->image, pair->image.pixels, width, height, planes);
        return STATUS_OK;
    }
    pair->image_room = bytes;
    return planar_picture_alloc(&pair->image, width, height, planes, scratch);
}

/* Swaps the blocks across the diagonal, of 4, 2 and then 1 byte. Each word is a row, on a little-endian CPU.
 */
static void transpose_eight(uint8_t *out, size_t out_stride, const uint8_t *in, size_t in_stride)
{
    static const uint64_t LOW_BLOCKS[] = {0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};
    uint64_t rows[8];
    UNROLLED
    for (int row = 0; row < 8; row++)
        memcpy(&rows[row], in + row * in_stride, 8);
    UNROLLED
    for (int level = 0; level < 3; level++) {
        UNROLLED
        for (int swap = 0; swap < 4; swap++) {
            const int side = 1 << level, row = swap / side * 2 * side + swap % side;
            const uint64_t difference = (rows[row] >> 8 * side ^ rows[row + side]) & LOW_BLOCKS[level];
            rows[row] ^= difference << 8 * side;
            rows[row + side] ^= difference;
        }
    }
    UNROLLED
    for (int row = 0; row < 8; row++)
        memcpy(out + row * out_stride, &rows[row], 8);
}

void planar_picture_transpose(const struct planar_picture *result, const struct planar_picture *source)
{
    const int width = source->picture.width, height = source->picture.height;
    for (int plane = 0; plane < source->picture.planes; plane++) {
        const uint8_t *in = planar_row(source, plane, 0);
        uint8_t *out = planar_row(result, plane, 0);
        if (MIN(width, height) < 8) {
            for (int x = 0; x < width; x++)
                pick_bytes(out + (size_t)x * height, in + x, width, height);
            continue;
        }
        EACH_OVERLAPPING (x, width, 8)
            EACH_OVERLAPPING (y, height, 8)
                transpose_eight(out + (size_t)x * height + y, (size_t)height, in + (size_t)y * width + x,
                                (size_t)width);
    }
}

static enum status packed_select(struct picture *picture, struct rect region)
{
    struct packed_picture *packed = (struct packed_picture *)picture;
    packed->region = region;
    packed->row = scratch_alloc(packed->scratch, (size_t)region.width * picture->planes);
    return packed->row ? STATUS_OK : STATUS_NO_MEMORY;
}

static enum status packed_read(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    const struct packed_picture *packed = (struct packed_picture *)picture;
    const int planes = picture->planes, width = packed->region.width;
    const ptrdiff_t step = packed->strides[1], plane_step = packed->strides[2];
    const uint8_t *in =
        packed->pixels + (packed->region.y + y) * packed->strides[0] + packed->region.x * step;
    const bool is_dense = planes == 3 && step == 3 && (plane_step == 1 || plane_step == -1);
    if (is_dense)
        kernels.deinterleave(packed->row, plane_step < 0 ? in - 2 : in, width);
    for (int plane = 0; plane < planes; plane++) {
        uint8_t *row = packed->row + (size_t)(is_dense && plane_step < 0 ? 2 - plane : plane) * width;
        if (!is_dense)
            pick_bytes(row, in + plane * plane_step, step, width);
        rows[plane] = row;
    }
    return STATUS_OK;
}

void packed_picture_init(struct packed_picture *packed, const uint8_t *pixels, int width, int height,
                         int planes, int orientation, struct scratch *scratch)
{
    *packed = (struct packed_picture){
        .picture = {width, height, planes, orientation, packed_select, packed_read},
        .pixels = pixels,
        .strides = {(ptrdiff_t)width * planes, planes, 1},
        .scratch = scratch,
    };
}

/* Planes have no gaps, so the kernels take a whole plane as one row. */
enum status gray_plane(const struct planar_picture *image, struct scratch *scratch, const uint8_t **gray)
{
    *gray = image->pixels;
    if (image->picture.planes == 1)
        return STATUS_OK;
    uint8_t *converted = scratch_alloc(scratch, plane_size(image));
    if (!(*gray = converted))
        return STATUS_NO_MEMORY;
    const uint8_t *rgb[3] = {planar_row(image, 0, 0), planar_row(image, 1, 0), planar_row(image, 2, 0)};
    kernels.rgb_to_gray(converted, rgb, (int)plane_size(image));
    return STATUS_OK;
}
