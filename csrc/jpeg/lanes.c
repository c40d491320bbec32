/* The portable entropy kernels, and the slow paths that all versions share. */
#include "jpeg/lanes.h"

#include "kernels.h"

struct decode_cursor decode_long_code(const struct huffman_tables *tables, struct decode_lane *lane,
                                      struct decode_cursor cursor)
{
    cursor.bits = decode_refill(lane, cursor.bits);
    uintptr_t offset = (uintptr_t)cursor.out;
    struct huffman_entry entry = huffman_decode_slowly(tables, offset / DECODE_BLOCK_BYTES,
                                                       offset % DECODE_BLOCK_BYTES / 2, cursor.bits);
    if (!entry.shift) {
        lane->stop = NULL;
        return cursor;
    }
    cursor = decode_entry(&entry, cursor);
    cursor.bits = decode_refill(lane, cursor.bits);
    return cursor;
}

uint32_t walk_long_code(const struct walk_tables *tables, const uint8_t *data, struct walk_lane *lane,
                        uint64_t cursor)
{
    size_t offset = cursor >> WALK_POSITION_BITS;
    struct huffman_entry entry =
        huffman_decode_slowly(tables->huffman, offset / WALK_BLOCK_BYTES, offset % WALK_BLOCK_BYTES / 2,
                              bits_at(data, cursor & WALK_POSITION_MASK));
    if (entry.shift)
        return walk_entry(64 - entry.shift, entry.advance);
    lane->stop_cursor = 0;
    return 0;
}

static void decode_lanes_scalar(const struct huffman_tables *tables, struct decode_lane *lanes, int count)
{
    WITH_CONSTANT_COUNT(count, decode_together, tables, lanes);
}

static void walk_lanes_scalar(const struct walk_tables *tables, const uint8_t *data, uint32_t *block_ends,
                              struct walk_lane *lanes, int count)
{
    WITH_CONSTANT_COUNT(count, walk_together, tables, data, block_ends, lanes);
}

/* The C library's memchr and memcpy are vectorised everywhere. */
const uint8_t *unstuff_scalar(uint8_t **out, const uint8_t *in, const uint8_t *end)
{
    for (;; in += 2) {
        const uint8_t *found = memchr(in, 0xFF, (size_t)(end - in));
        size_t plain = (size_t)((found ? found : end) - in);
        memcpy(*out, in, plain);
        *out += plain;
        in += plain;
        if (end - in < 2 || in[1])
            return in;
        *(*out)++ = 0xFF;
    }
}

void kernels_add_entropy(struct kernels *table)
{
    table->unstuff = unstuff_scalar;
    table->decode_lanes = decode_lanes_scalar;
    table->walk_lanes = walk_lanes_scalar;
}
