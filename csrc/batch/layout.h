/* Where a batch's pictures lie in its memory. Mirrored in recio/_engine/layout.py. */
#ifndef RECIO_BATCH_LAYOUT_H
#define RECIO_BATCH_LAYOUT_H

#include "image/picture.h"
#include "image/plan.h"

enum { ERASURES_BYTES = MAX_ERASURES * sizeof(struct erasure) }; /* of one row */

/* Unless they are equal, rows may be smaller than their region's size. */
enum stacking { STACK_EQUAL, STACK_PADDED, STACK_NONE, STACKINGS };

/* The rows of one output. A layout has a region for each, and last one for any maps or second pictures. */
struct region {
    struct size size;
    int64_t offset, row_bytes;
    int64_t erasures_offset; /* -1: they are not wanted */
    int64_t pixel_bytes;     /* within one plane */
};

/* What one row has in one region. */
struct placement {
    struct size size, original;
    float matrix[2][3]; /* from a point of the upright original, in pixels */
};

static inline size_t region_bytes(const struct region *region, struct size size)
{
    return (size_t)(region->row_bytes / ((int64_t)region->size.width * region->size.height)) * size.width *
           size.height;
}

/* The size that holds each of `count` placements, which lie `stride` apart. */
struct size largest_size(const struct placement *placements, int count, int stride);

/* Moves a row down to `to`, where it has the padded size, with the pixel `fill` below and to its right. NULL
 * stands for zeros. */
void pad_row(const struct region *region, uint8_t *to, struct size padded, const uint8_t *from,
             struct size size, const void *fill);

#endif
