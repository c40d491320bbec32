/* The chunks of a PNG. Only those that decide the pixels and the orientation are looked into, so no other can
 * stop an image. */
#ifndef RECIO_PNG_CHUNKS_H
#define RECIO_PNG_CHUNKS_H

#include "base/scratch.h"
#include "base/status.h"

#define PNG_SIGNATURE "\x89PNG\r\n\x1A\n"

enum png_color { PNG_GRAY = 0, PNG_RGB = 2, PNG_PALETTE = 3, PNG_GRAY_ALPHA = 4, PNG_RGB_ALPHA = 6 };

struct png_header {
    int width, height;
    int color, depth, channels;
    bool is_interlaced;
    int orientation;
    const uint8_t *palette; /* RGB */
    int palette_size;
    const uint8_t *stream; /* the data chunks, joined, with INFLATE_PADDING behind them */
    size_t stream_size;
};

/* Declines a damaged header or palette. The size is set even if it is refused. */
enum status png_parse(const uint8_t *data, size_t size, struct png_header *header, struct scratch *scratch);

#endif
