/* Entropy decoding of any Huffman scan into blocks of coefficients (T.81, annexes F and G). It follows one
 * bit stream, so baseline images have the faster jpeg/lanes.h. */
#ifndef RECIO_JPEG_BLOCKS_H
#define RECIO_JPEG_BLOCKS_H

#include "jpeg/huffman.h"
#include "jpeg/scan.h"

enum { SYMBOL_LOOK_UP_BITS = 10 };

struct symbol {
    uint8_t total_bits; /* of the code and the value behind it; 0 for a code that is longer, or invalid */
    uint8_t run;        /* of zeros before the value, or ENDS_BLOCKS */
    uint8_t size;       /* of the value */
    uint8_t code_bits;
};

struct symbol_table {
    struct symbol symbols[1 << SYMBOL_LOOK_UP_BITS];
    struct huffman_code code;
    const struct scan_header *scan;
    bool is_dc;
};

/* One component's blocks in a row of MCUs: `down` rows of `stride`. */
struct block_rows {
    int16_t (*coefficients)[BLOCK_COEFFICIENTS]; /* in zigzag order */
    uint64_t *nonzero;                           /* a bit for each of them but DC */
    int across, down, stride;
    int first_wanted; /* the blocks before this in a row need only their `nonzero` */
};

/* All that decoding carries from one MCU to the next. */
struct scan_cursor {
    uint32_t position;
    /* How many more blocks have nothing new in this scan, or each component's DC prediction. */
    int16_t carried[MAX_COMPONENTS];
};

struct scan_decoder {
    struct scan_header header;
    struct jpeg_scan scan;
    struct symbol_table *dc[MAX_COMPONENTS], *ac[MAX_COMPONENTS];
    struct scan_cursor cursor;
};

/* For the header's latest scan, whose data the caller puts into `decoder->scan`. */
enum status scan_decoder_init(struct scan_decoder *decoder, const struct jpeg_header *header,
                              struct scratch *scratch);
/* Decodes the first `count` MCUs of one of the scan's rows, from its cursor. `rows` has each component of the
 * frame. */
enum status scan_decode_row(struct scan_decoder *decoder, int row, int count, const struct block_rows rows[]);

#endif
