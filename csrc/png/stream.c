#include "png/stream.h"

#include "base/clock.h"

enum { STRETCH_BYTES = 96 << 10, ADLER_MODULUS = 65521, ZLIB_HEADER_BYTES = 2 };
/* Some encoders write a little more than the pixels. Beyond this, a stream is taken for an attack. */
enum { MAX_SURPLUS_BYTES = 16 << 20 };

/* Each lane sums every 16th byte, in loops that compilers vectorise. */
static void add_to_checksum(struct png_stream *stream, const uint8_t *bytes, size_t size)
{
    enum { LANES = 16, MOST_TURNS = 4096 }; /* whose sums fit 32 bits */
    uint64_t sum = stream->sum, weighted = stream->weighted_sum;
    for (size_t turns; (turns = MIN(size / LANES, MOST_TURNS)); size -= turns * LANES) {
        uint32_t sums[LANES] = {0}, earlier[LANES] = {0};
        for (size_t turn = 0; turn < turns; turn++, bytes += LANES) {
            _Pragma("GCC unroll 1") for (int lane = 0; lane < LANES; lane++)
            {
                earlier[lane] += sums[lane];
                sums[lane] += bytes[lane];
            }
        }
        weighted += sum * turns * LANES;
        for (uint64_t lane = 0; lane < LANES; lane++) {
            weighted += (uint64_t)earlier[lane] * LANES + (LANES - lane) * sums[lane];
            sum += sums[lane];
        }
        sum %= ADLER_MODULUS;
        weighted %= ADLER_MODULUS;
    }
    for (; size; size--)
        weighted += sum += *bytes++;
    stream->sum = (uint32_t)(sum % ADLER_MODULUS);
    stream->weighted_sum = (uint32_t)(weighted % ADLER_MODULUS);
}

enum status png_stream_open(struct png_stream *stream, const struct png_header *header, int64_t wanted,
                            size_t longest, bool is_checked, struct scratch *scratch)
{
    enum { DEFLATE = 8, LARGEST_WINDOW = 7, HAS_DICTIONARY = 0x20 };
    const uint8_t *data = header->stream;
    if ((data[0] & 15) != DEFLATE || data[0] >> 4 > LARGEST_WINDOW || load_be16(data) % 31 ||
        data[1] & HAS_DICTIONARY)
        return STATUS_DECLINED;
    const size_t size = INFLATE_HISTORY + STRETCH_BYTES + longest;
    if (!(stream->next = scratch_alloc(scratch, size + INFLATE_OVERSHOOT)))
        return STATUS_NO_MEMORY;
    inflater_init(&stream->inflater, data + ZLIB_HEADER_BYTES, header->stream_size - ZLIB_HEADER_BYTES,
                  stream->next);
    stream->window_end = stream->next + size;
    stream->wanted = wanted;
    stream->is_checked = is_checked;
    stream->sum = 1;
    stream->weighted_sum = 0;
    return STATUS_OK;
}

/* Keeps the history and what has not been taken, and fills the window with up to `most` more bytes. */
static enum status inflate_more(struct png_stream *stream, int64_t most)
{
    struct inflater *inflater = &stream->inflater;
    const int64_t started = clock_nanoseconds();
    const ptrdiff_t kept = MAX(inflater->out - stream->next, INFLATE_HISTORY);
    const ptrdiff_t dropped = inflater->out - inflater->history - kept;
    if (dropped > 0) {
        memmove(inflater->history, inflater->history + dropped, (size_t)kept);
        inflater->out -= dropped;
        stream->next -= dropped;
    }
    const uint8_t *start = inflater->out;
    const enum status status = inflate_until(inflater, inflater->out + MIN(most, stream->window_end - start));
    stream->wanted -= inflater->out - start;
    if (stream->is_checked)
        add_to_checksum(stream, start, (size_t)(inflater->out - start));
    *stream->nanoseconds += clock_nanoseconds() - started;
    /* All the pixels may be there even so, which the next codec finds out. */
    return status == STATUS_PNG_CUT_SHORT && stream->wanted <= 0 ? STATUS_DECLINED : status;
}

enum status png_stream_take(struct png_stream *stream, size_t size, const uint8_t **bytes)
{
    if ((size_t)(stream->inflater.out - stream->next) < size)
        TRY(inflate_more(stream, stream->wanted));
    if ((size_t)(stream->inflater.out - stream->next) < size)
        return STATUS_DECLINED; /* the stream has ended */
    *bytes = stream->next;
    stream->next += size;
    return STATUS_OK;
}

enum status png_stream_finish(struct png_stream *stream)
{
    struct inflater *inflater = &stream->inflater;
    while (inflater->state != AT_END) {
        if (stream->wanted < -MAX_SURPLUS_BYTES)
            return STATUS_PNG_TOO_LONG;
        stream->next = inflater->out;
        TRY(inflate_more(stream, INT64_MAX));
    }
    const uint8_t *checksum = inflater_next_byte(inflater);
    const bool is_sound = stream->wanted <= 0 && inflater->end - checksum >= 4 &&
                          load_be32(checksum) == (stream->weighted_sum << 16 | stream->sum);
    return is_sound ? STATUS_OK : STATUS_DECLINED;
}
