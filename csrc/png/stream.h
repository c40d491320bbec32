/* A PNG's zlib stream (RFC 1950), handed out row by row through a window that stays in cache. */
#ifndef RECIO_PNG_STREAM_H
#define RECIO_PNG_STREAM_H

#include "png/chunks.h"
#include "png/inflate.h"

struct png_stream {
    struct inflater inflater;
    uint8_t *window_end, *next;
    int64_t wanted; /* how many more bytes will be asked for than have been inflated */
    bool is_checked;
    int64_t *nanoseconds;       /* the time of inflating is added here */
    uint32_t sum, weighted_sum; /* Adler-32 */
};

/* Up to `wanted` bytes will be taken, at most `longest` at once. With `is_checked` those are all of the
 * image's, and png_stream_finish must follow. */
enum status png_stream_open(struct png_stream *stream, const struct png_header *header, int64_t wanted,
                            size_t longest, bool is_checked, struct scratch *scratch);
/* The bytes have ROW_SLACK behind them, and last until the next call. */
enum status png_stream_take(struct png_stream *stream, size_t size, const uint8_t **bytes);
/* Inflates the rest, and compares the checksum. */
enum status png_stream_finish(struct png_stream *stream);

#endif
