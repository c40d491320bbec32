/* Decompression of a deflate stream (RFC 1951) that is all in memory, a stretch at a time. */
#ifndef RECIO_PNG_INFLATE_H
#define RECIO_PNG_INFLATE_H

#include "base/common.h"
#include "base/status.h"

enum {
    INFLATE_HISTORY = 32 << 10,
    INFLATE_OVERSHOOT = 320, /* a few literals, the longest match, and the rest of its last vector */
    INFLATE_PADDING = 64,    /* readable bytes behind the input */
    MAX_DEFLATE_BITS = 15,
    MAX_DEFLATE_SYMBOLS = 288,
    LITERAL_TABLE_BITS = 12,
    DISTANCE_TABLE_BITS = 9,
};

/* Codes that are longer than the table's bits are found from the counts. */
struct prefix_code {
    uint32_t mask; /* of the table */
    uint16_t counts[MAX_DEFLATE_BITS + 1];
    uint16_t sorted[MAX_DEFLATE_SYMBOLS];
    const uint32_t *meanings; /* by symbol: its entry, but for the code's length */
};

struct deflate_bits {
    const uint8_t *next;
    uint64_t bits; /* the first one lowest */
    unsigned count;
};

struct inflater {
    struct deflate_bits in;
    const uint8_t *end;
    uint8_t *history, *out; /* matches may reach back to the first. The caller may move both */

    enum { BETWEEN_BLOCKS, IN_STORED_BLOCK, IN_CODED_BLOCK, AT_END } state;
    bool is_last_block, has_fixed_codes;
    size_t stored_left;
    struct prefix_code literal_code, distance_code;
    uint32_t literals[1 << LITERAL_TABLE_BITS], distances[1 << DISTANCE_TABLE_BITS];
};

void inflater_init(struct inflater *inflater, const uint8_t *data, size_t size, uint8_t *out);
/* Goes on until `out` has reached `limit`, or the stream's end. Damage is STATUS_DECLINED, and input that
 * stops early STATUS_PNG_CUT_SHORT. */
enum status inflate_until(struct inflater *inflater, uint8_t *limit);
/* The first whole byte that has not been used. */
const uint8_t *inflater_next_byte(const struct inflater *inflater);

#endif
