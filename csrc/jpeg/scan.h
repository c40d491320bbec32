/* A scan without its stuffed bytes and markers, in which a position is one integer. */
#ifndef RECIO_JPEG_SCAN_H
#define RECIO_JPEG_SCAN_H

#include "base/scratch.h"
#include "jpeg/header.h"

/* No Huffman code is all ones, so a lane that runs into these FF bytes stops there. That is why the lanes
 * need no bounds check on their input. */
enum { SCAN_PADDING_BYTES = 64 };

struct jpeg_scan {
    const uint8_t *data;
    /* The bit at which each restart interval starts, and behind them the bit at which the data ends. */
    const uint32_t *interval_starts;
    int interval_count;
    const uint8_t *next_marker; /* in the file; NULL if that ends here */
};

/* The header's latest scan. Advances *out, which needs room for the rest of the file and the padding. */
enum status jpeg_unstuff_scan(const struct jpeg_header *header, uint8_t **out, struct scratch *scratch,
                              struct jpeg_scan *scan);

#endif
