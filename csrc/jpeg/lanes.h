/* Entropy decoding of several bit streams in one loop.
 *
 * A Huffman look-up depends on the one before, so one stream leaves most of the CPU idle. These loops step up
 * to MAX_LANES streams in turn, without a branch that depends on the data but for long codes. They are
 * inlined once for each instruction set. */
#ifndef RECIO_JPEG_LANES_H
#define RECIO_JPEG_LANES_H

#include "jpeg/walk_tables.h"

enum {
    MAX_LANES = 4,
    /* A lane checks where to stop once per refill. Each step can move on by a block and an MCU's padding. */
    LANE_OVERSHOOT_BLOCKS = 3 * (STEPS_PER_REFILL + 2),
    DECODE_ALIGNMENT = MAX_MCU_BLOCKS * DECODE_BLOCK_BYTES,
};

/* Writes zigzag-ordered coefficients, with DC as a difference, into zeroed memory. */
struct decode_lane {
    const uint8_t *next;
    /* The bits from `next` on, above a marker bit that counts how many have been shifted out. */
    uint64_t bits;
    uint8_t *out;  /* its address modulo an MCU's size is the state */
    uint8_t *stop; /* set to NULL at an invalid code */
};

/* Only notes its cursor (jpeg/walk_tables.h) at the end of each block, in a log that the lanes share. */
struct walk_lane {
    uint64_t cursor, stop_cursor; /* stop_cursor is set to 0 at an invalid code */
    uint32_t stop_position;
};

static inline void decode_lane_seek(struct decode_lane *lane, const uint8_t *data, uint32_t position)
{
    lane->next = data + position / 8;
    lane->bits = (uint64_t)1 << position % 8;
}

/* What a lane keeps in registers. */
struct decode_cursor {
    uint64_t bits;
    uint8_t *out;
};

struct decode_cursor decode_long_code(const struct huffman_tables *tables, struct decode_lane *lane,
                                      struct decode_cursor cursor);
/* The entry for a code that the tables lack; 0 for an invalid one. */
uint32_t walk_long_code(const struct walk_tables *tables, const uint8_t *data, struct walk_lane *lane,
                        uint64_t cursor);

const uint8_t *unstuff_scalar(uint8_t **out, const uint8_t *in, const uint8_t *end);

ALWAYS_INLINE uint64_t decode_refill(struct decode_lane *lane, uint64_t bits)
{
    size_t used = (size_t)__builtin_ctzll(bits);
    lane->next += used / 8;
    return (load_be64(lane->next) | 1) << used % 8;
}

ALWAYS_INLINE struct decode_cursor decode_entry(const struct huffman_entry *entry,
                                                struct decode_cursor cursor)
{
    size_t shift = entry->shift;
    uint8_t *out = cursor.out + entry->advance;
    int16_t value = huffman_value(entry, cursor.bits);
    memcpy(cursor.out, entry->lead, sizeof entry->lead);
    memcpy(out - sizeof value, &value, sizeof value);
    return (struct decode_cursor){cursor.bits << (-shift & 63), out};
}

#define EACH_LANE(lane, count) UNROLLED for (int lane = 0; lane < (count); lane++)
#define EACH_STEP(step) UNROLLED for (int step = 0; step < STEPS_PER_REFILL; step++)

ALWAYS_INLINE void decode_together(const struct huffman_tables *tables, struct decode_lane *lanes,
                                   const int count)
{
    const uintptr_t mask = (uintptr_t)tables->mcu.padded_blocks * DECODE_BLOCK_BYTES - 1;
    struct decode_cursor cursors[MAX_LANES];
    EACH_LANE (lane, count)
        cursors[lane] = (struct decode_cursor){lanes[lane].bits, lanes[lane].out};
    for (;;) {
        EACH_LANE (lane, count) {
            if (UNLIKELY((uintptr_t)cursors[lane].out >= (uintptr_t)lanes[lane].stop))
                goto stopped;
            cursors[lane].bits = decode_refill(&lanes[lane], cursors[lane].bits);
        }
        EACH_STEP (step) {
            EACH_LANE (lane, count) {
                struct decode_cursor *cursor = &cursors[lane];
                const struct huffman_state *state = &tables->states[(uintptr_t)cursor->out & mask];
                const struct huffman_entry *entry = huffman_look_up(tables, state->table, cursor->bits);
                cursor->out += state->skip;
                *cursor = UNLIKELY(!entry->shift) ? decode_long_code(tables, &lanes[lane], *cursor)
                                                  : decode_entry(entry, *cursor);
            }
        }
    }
stopped:
    EACH_LANE (lane, count) {
        lanes[lane].bits = cursors[lane].bits;
        lanes[lane].out = cursors[lane].out;
    }
}

ALWAYS_INLINE bool walk_lane_stops(const struct walk_lane *lane, uint64_t cursor)
{
    return (cursor & WALK_POSITION_MASK) >= lane->stop_position || cursor >= lane->stop_cursor;
}

ALWAYS_INLINE void walk_together(const struct walk_tables *tables, const uint8_t *data, uint32_t *block_ends,
                                 struct walk_lane *lanes, const int count)
{
    const uint32_t mask = (uint32_t)tables->huffman->mcu.padded_blocks * WALK_BLOCK_BYTES - 1;
    uint64_t cursors[MAX_LANES], bits[MAX_LANES];
    EACH_LANE (lane, count)
        cursors[lane] = lanes[lane].cursor;
    for (;;) {
        EACH_LANE (lane, count) {
            if (UNLIKELY(walk_lane_stops(&lanes[lane], cursors[lane])))
                goto stopped;
            bits[lane] = bits_at(data, cursors[lane] & WALK_POSITION_MASK);
        }
        EACH_STEP (step) {
            EACH_LANE (lane, count) {
                size_t state = (cursors[lane] >> WALK_POSITION_BITS) & mask, table = tables->tables[state];
                uint64_t cursor = cursors[lane] + tables->skips[state];
                uint64_t entry = tables->entries[table + (bits[lane] >> (table & 63))];
                if (UNLIKELY(!entry)) {
                    entry = walk_long_code(tables, data, &lanes[lane], cursor);
                    bits[lane] = bits_at(data, (cursor + entry) & WALK_POSITION_MASK);
                } else {
                    bits[lane] <<= entry & 63;
                }
                cursors[lane] = cursor += entry;
                /* Every step overwrites its block's end, so the last one leaves the true end. */
                block_ends[cursor >> WALK_BLOCK_SHIFT] = (uint32_t)cursor;
            }
        }
    }
stopped:
    EACH_LANE (lane, count)
        lanes[lane].cursor = cursors[lane];
}

/* The lane count must be a constant for the cursors to live in registers. */
#define WITH_CONSTANT_COUNT(count, loop, ...)                                                                \
    ((count) == 4   ? loop(__VA_ARGS__, 4)                                                                   \
     : (count) == 3 ? loop(__VA_ARGS__, 3)                                                                   \
     : (count) == 2 ? loop(__VA_ARGS__, 2)                                                                   \
                    : loop(__VA_ARGS__, 1))

#endif
