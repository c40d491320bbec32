/* The way from a JPEG's blocks to the rows of a region: a ring of samples for each component, upsampling and
 * colour conversion. */
#ifndef RECIO_JPEG_SAMPLES_H
#define RECIO_JPEG_SAMPLES_H

#include "image/picture.h"
#include "jpeg/header.h"

struct sample_ring {
    uint8_t *samples; /* the first sample of MCU column `first_column` */
    ptrdiff_t stride;
    int row_mask;
    int side;                  /* of a block's samples. In a reduced image, chroma keeps more than luma */
    int mcu_width, mcu_height; /* in samples */
    int width, height;         /* the component's */
    int wider, higher;         /* the image is than that */
};

struct jpeg_samples {
    const struct jpeg_header *header;
    int side;                          /* of a block of the image: 8, or 4, 2 or 1 once it is reduced */
    int height, mcu_width, mcu_height; /* in pixels */
    struct rect region;
    int first_column, end_column, first_row, end_row; /* the MCUs that it needs */
    bool is_common;                                   /* see jpeg_has_common_layout */
    int16_t quant[MAX_COMPONENTS][BLOCK_COEFFICIENTS];
    struct sample_ring rings[MAX_COMPONENTS];
    uint8_t *rgb[MAX_PLANES], *upsampled[MAX_COMPONENTS];
};

static inline uint8_t *ring_row(const struct sample_ring *ring, int y)
{
    return ring->samples + (y & ring->row_mask) * ring->stride;
}

/* The `reduce` of either decoder's picture. */
void jpeg_samples_reduce(struct jpeg_samples *samples, struct picture *picture, int scale);

/* Each ring holds `mcu_rows` rows of MCUs, a power of two from 2 up. */
enum status jpeg_samples_select(struct jpeg_samples *samples, const struct jpeg_header *header,
                                struct rect region, int mcu_rows, struct scratch *scratch);
/* Transforms blocks into a component's ring, from sample `x` of row `y` on and `step` samples apart. */
void jpeg_samples_transform(const struct jpeg_samples *samples, int component, int x, int y, int step,
                            const int16_t *blocks, int block_step, int count);
/* Call once the blocks of a row of MCUs are in the rings. */
void jpeg_samples_finish_row(const struct jpeg_samples *samples, int row);
/* The rows of MCUs that row `y` of the region needs. No later one needs any before `first`. */
void jpeg_samples_needed(const struct jpeg_samples *samples, int y, int *first, int *last);
/* With one plane, it gives the first component. */
void jpeg_samples_read(const struct jpeg_samples *samples, int y, int planes,
                       const uint8_t *rows[MAX_PLANES]);

#endif
