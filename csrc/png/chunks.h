/* The chunks of a PNG. Only those that decide the pixels are looked into, so no other can
 * stop an image. */
#ifndef RECIO_PNG_CHUNKS_H
#define RECIO_PNG_CHUNKS_H

#include "base/scratch.h"
#include "base/status.h"

#define PNG_SIGNATURE "\x89PNG\r\n\x1A\n"

/* PNG_RGB and PNG_ALPHA are also the bits that say so of the others. */
enum png_color { PNG_GRAY = 0, PNG_RGB = 2, PNG_PALETTE = 3, PNG_ALPHA = 4, PNG_RGB_ALPHA = 6 };

struct png_chunk {
    const uint8_t *type, *content;
    size_t size;
    bool is_whole; /* otherwise the file ends within it, and `size` is what is there */
};

bool png_next_chunk(const uint8_t **at, const uint8_t *end, struct png_chunk *chunk);

static inline bool png_chunk_is(const struct png_chunk *chunk, const char *type)
{
    return !memcmp(chunk->type, type, 4);
}

struct png_header {
    int width, height;
    int color, depth, channels;
    bool is_interlaced;
    const uint8_t *palette; /* RGB */
    int palette_size;
    const uint8_t *transparency; /* the palette's alphas, or the 16-bit samples of the colour that is clear */
    size_t transparency_size;
    const uint8_t *stream; /* the data chunks, joined, with INFLATE_PADDING behind them */
    size_t stream_size;
};

/* Declines a damaged header or palette. The size is set even if it is refused. */
enum status png_parse(const uint8_t *data, size_t size, struct png_header *header, struct scratch *scratch);

#endif
