/* A source of pixels, read row by row from one region, so that a decoder does only the work that is needed
 * and its rows are used while they are in cache. */
#ifndef RECIO_IMAGE_PICTURE_H
#define RECIO_IMAGE_PICTURE_H

#include "base/scratch.h"
#include "base/status.h"

struct picture {
    int width, height;
    int planes;      /* 1 (gray) or 3 (RGB) */
    int orientation; /* from EXIF, 1 to 8 */
    enum status (*select)(struct picture *picture, struct rect region);
    /* Row `y` of the region; y never decreases. The rows have ROW_SLACK behind them and last until the next
     * call. */
    enum status (*read)(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES]);
    int64_t nanoseconds; /* that a codec has spent in those two, for the caller to read and reset */
    /* If it is given, and before `select`: makes the picture 2, 4 or 8 times smaller, with less work. */
    enum status (*reduce)(struct picture *picture, int scale);
};

/* Whole planes, one after another. */
struct planar_picture {
    struct picture picture;
    uint8_t *pixels;
    struct rect region;
};

/* Height x width x planes, in someone else's memory. */
struct packed_picture {
    struct picture picture;
    const uint8_t *pixels;
    ptrdiff_t strides[3]; /* of those three; without gaps, unless they are changed */
    struct scratch *scratch;
    uint8_t *row;
    struct rect region;
};

/* `pixels` has ROW_SLACK behind it. */
void planar_picture_init(struct planar_picture *planar, uint8_t *pixels, int width, int height, int planes);
enum status planar_picture_alloc(struct planar_picture *planar, int width, int height, int planes,
                                 struct scratch *scratch);
/* Reads a part of `source`, for those who need more than one region of it. */
enum status planar_picture_copy(struct planar_picture *planar, struct picture *source, struct rect part,
                                struct scratch *scratch);

static inline uint8_t *planar_row(const struct planar_picture *planar, int plane, int y)
{
    return planar->pixels + ((size_t)plane * planar->picture.height + y) * planar->picture.width;
}

static inline size_t plane_size(const struct planar_picture *planar)
{
    return (size_t)planar->picture.width * planar->picture.height;
}

/* Two pictures' memory, for work in stages: each stage reads the one before, and writes over the one before
 * that. */
struct picture_pair {
    struct planar_picture image, earlier;
    size_t image_room, earlier_room;
};

/* `image` becomes `earlier`, and then has this size and no content. */
enum status picture_pair_advance(struct picture_pair *pair, int width, int height, int planes,
                                 struct scratch *scratch);
/* `result` has the other's sides swapped. */
void planar_picture_transpose(const struct planar_picture *result, const struct planar_picture *source);

void packed_picture_init(struct packed_picture *packed, const uint8_t *pixels, int width, int height,
                         int planes, int orientation, struct scratch *scratch);

/* The image's own pixels if it is gray. */
enum status gray_plane(const struct planar_picture *image, struct scratch *scratch, const uint8_t **gray);

#endif
