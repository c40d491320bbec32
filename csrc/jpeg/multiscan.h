/* Any Huffman JPEG as a picture: progressive, in several scans, in other colours or samplings. Each row of
 * MCUs is taken through all scans before the next, so only that row's coefficients are ever in memory. */
#ifndef RECIO_JPEG_MULTISCAN_H
#define RECIO_JPEG_MULTISCAN_H

#include "image/picture.h"
#include "jpeg/blocks.h"
#include "jpeg/samples.h"

/* Encoders write 10 to 64. Each may cost a visit to every block, for a few bytes. */
enum { MAX_SCANS = 500 };

struct multiscan_decoder {
    struct picture picture;
    struct jpeg_header header;
    struct scratch *scratch;
    struct scan_decoder *scans;
    int scan_count;
    struct block_rows blocks[MAX_COMPONENTS];
    const uint8_t *points; /* NULL: the rows above the region are decoded too */

    struct jpeg_samples samples;
    int next_row;
};

/* Reads the headers of all scans, and sets up `decoder->picture`. `data` must outlive it. */
enum status multiscan_open(struct multiscan_decoder *decoder, const uint8_t *data, size_t size,
                           struct scratch *scratch);

/* Fills `decoder->blocks` with all of a row of MCUs. The rows must come in order, from 0. */
enum status multiscan_decode_row(struct multiscan_decoder *decoder, int row);

/* Seek points: for each scan, its cursor at the start of each of its rows (docs/formats.md). */
size_t multiscan_points_bytes(const struct multiscan_decoder *decoder);
/* Checks the whole image, and writes them. */
enum status multiscan_find_points(struct multiscan_decoder *decoder, uint8_t *points);

#endif
