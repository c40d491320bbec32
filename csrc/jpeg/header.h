/* The markers before a JPEG's scan (ITU-T T.81, annex B). */
#ifndef RECIO_JPEG_HEADER_H
#define RECIO_JPEG_HEADER_H

#include "base/common.h"
#include "base/status.h"

enum { BLOCK_SIDE = 8, BLOCK_COEFFICIENTS = 64, MAX_CODE_BITS = 16 };
enum { MARKER_RST0 = 0xD0, MARKER_EOI = 0xD9 };

/* A table as a DHT segment has it: how many codes there are of each length, then their symbols. */
struct huffman_spec {
    const uint8_t *bytes;
    int size;
};

struct jpeg_component {
    const uint8_t *quant; /* in zigzag order */
    bool wide_quant;
    struct huffman_spec dc, ac;
};

struct jpeg_header {
    int width, height;
    int component_count;        /* 1 (gray) or 3 (YCbCr) */
    int luma_across, luma_down; /* blocks in an MCU, 1 or 2; each chroma component has one */
    int mcus_across, mcus_down;
    int restart_interval; /* in MCUs; the whole image when it has no restart markers */
    int orientation;      /* from EXIF, 1 to 8 */
    struct jpeg_component components[MAX_PLANES];
    const uint8_t *scan, *end;
};

/* Declines whatever is not one interleaved, 8-bit, sequential Huffman scan in a common sampling. */
enum status jpeg_parse_header(const uint8_t *data, size_t size, struct jpeg_header *header);

#endif
