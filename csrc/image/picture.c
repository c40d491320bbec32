#include "image/picture.h"

#include "kernels.h"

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
    const uint8_t *in =
        packed->pixels + ((size_t)(packed->region.y + y) * picture->width + packed->region.x) * planes;
    if (planes == 1)
        memcpy(packed->row, in, (size_t)width); /* for the slack behind it */
    else
        kernels.deinterleave(packed->row, in, width);
    for (int plane = 0; plane < planes; plane++)
        rows[plane] = packed->row + (size_t)plane * width;
    return STATUS_OK;
}

void packed_picture_init(struct packed_picture *packed, const uint8_t *pixels, int width, int height,
                         int planes, int orientation, struct scratch *scratch)
{
    *packed = (struct packed_picture){
        .picture = {width, height, planes, orientation, packed_select, packed_read},
        .pixels = pixels,
        .scratch = scratch,
    };
}
