/* A baseline JPEG as a picture: decodes the rows of MCUs that a region needs, several at a time, into a small
 * ring. */
#ifndef RECIO_JPEG_DECODER_H
#define RECIO_JPEG_DECODER_H

#include "image/picture.h"
#include "jpeg/lanes.h"
#include "jpeg/samples.h"
#include "jpeg/walk.h"

/* The stretch of one row that a lane is decoding. It ends with the region or at a restart marker. */
struct run {
    uint8_t *coefficients;
    int row, column, length;
    int16_t dc[MAX_PLANES];
};

/* One per thread; must start out zeroed. */
struct jpeg_decoder {
    struct picture picture;
    struct huffman_tables tables;
    struct walk_tables walk_tables;
    struct jpeg_header header;
    struct jpeg_scan scan;
    struct scratch *scratch;

    struct seek_grid grid;
    const struct seek_point *points; /* NULL: the scan is walked to find them */

    struct jpeg_samples samples;
    int next_row;   /* of MCUs, that no lane has begun */
    int ready_rows; /* every row before this one is in the ring, or has been */

    int active_lanes;
    struct decode_lane lanes[MAX_LANES];
    struct run runs[MAX_LANES];
};

/* Sets up `decoder->picture`, if the header says that it is baseline. `data` must outlive it. */
enum status jpeg_open(struct jpeg_decoder *decoder, const uint8_t *data, size_t size,
                      struct scratch *scratch);

/* Offers seek points for every `step`-th MCU of each row. False if they cannot be this image's. */
bool jpeg_use_seek_points(struct jpeg_decoder *decoder, const struct seek_point *points, size_t count,
                          uint32_t step);

/* Checks the whole scan and finds such points. */
enum status jpeg_find_seek_points(struct jpeg_decoder *decoder, int step, struct seek_point *points);

#endif
