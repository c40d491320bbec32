/* Entropy decoding of several bit streams in one loop.
 *
 * A Huffman look-up depends on the one before, so one stream leaves most of the CPU idle. These loops step up
 * to MAX_LANES streams in turn, without a branch that depends on the data but for long codes. They are
 * inlined once for each instruction set. */
#ifndef RECIO_JPEG_LANES_H
#define RECIO_JPEG_LANES_H

#include "jpeg/huffman.h"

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

/* Only notes the bit at which each block ends. */
struct walk_lane {
    uint32_t position, stop_position;
    uint32_t offset, stop_offset; /* in bytes of state; stop_offset is set to 0 at an invalid code */
    uint32_t *block_ends;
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

struct walk_cursor {
    uint32_t position, offset;
};

struct decode_cursor decode_long_code(const struct huffman_tables *tables, struct decode_lane *lane,
                                      struct decode_cursor cursor) COLD;
struct walk_cursor walk_long_code(const struct huffman_tables *tables, const uint8_t *data,
                                  struct walk_lane *lane, struct walk_cursor cursor) COLD;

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

#define EACH_LANE(lane, count) _Pragma("GCC unroll 4") for (int lane = 0; lane < (count); lane++)
#define EACH_STEP(step) _Pragma("GCC unroll 4") for (int step = 0; step < STEPS_PER_REFILL; step++)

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
                const struct huffman_state *state = &tables->decode_states[(uintptr_t)cursor->out & mask];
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

ALWAYS_INLINE struct walk_cursor walk_entry(const struct huffman_entry *entry, struct walk_lane *lane,
                                            struct walk_cursor cursor)
{
    uint32_t position = cursor.position + 64 - entry->shift, offset = cursor.offset + entry->advance;
    /* Every step overwrites its block's end, so the last one leaves the true end. */
    lane->block_ends[cursor.offset / WALK_BLOCK_BYTES] = position;
    return (struct walk_cursor){position, offset};
}

ALWAYS_INLINE void walk_together(const struct huffman_tables *tables, const uint8_t *data,
                                 struct walk_lane *lanes, const int count)
{
    const uint32_t mask = (uint32_t)tables->mcu.padded_blocks * WALK_BLOCK_BYTES - 1;
    struct walk_cursor cursors[MAX_LANES];
    uint64_t bits[MAX_LANES];
    EACH_LANE (lane, count)
        cursors[lane] = (struct walk_cursor){lanes[lane].position, lanes[lane].offset};
    for (;;) {
        EACH_LANE (lane, count) {
            if (UNLIKELY(cursors[lane].position >= lanes[lane].stop_position ||
                         cursors[lane].offset >= lanes[lane].stop_offset))
                goto stopped;
            bits[lane] = bits_at(data, cursors[lane].position);
        }
        EACH_STEP (step) {
            EACH_LANE (lane, count) {
                struct walk_cursor *cursor = &cursors[lane];
                const struct huffman_state *state = &tables->walk_states[cursor->offset & mask];
                const struct huffman_entry *entry = huffman_look_up(tables, state->table, bits[lane]);
                cursor->offset += (uint32_t)state->skip;
                if (UNLIKELY(!entry->shift)) {
                    *cursor = walk_long_code(tables, data, &lanes[lane], *cursor);
                    bits[lane] = bits_at(data, cursor->position);
                } else {
                    bits[lane] <<= -entry->shift & 63;
                    *cursor = walk_entry(entry, &lanes[lane], *cursor);
                }
            }
        }
    }
stopped:
    EACH_LANE (lane, count) {
        lanes[lane].position = cursors[lane].position;
        lanes[lane].offset = cursors[lane].offset;
    }
}

/* The lane count must be a constant for the cursors to live in registers. */
#define WITH_CONSTANT_COUNT(count, loop, ...)                                                                \
    ((count) == 4   ? loop(__VA_ARGS__, 4)                                                                   \
     : (count) == 3 ? loop(__VA_ARGS__, 3)                                                                   \
     : (count) == 2 ? loop(__VA_ARGS__, 2)                                                                   \
                    : loop(__VA_ARGS__, 1))

#endif
