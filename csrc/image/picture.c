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
