/* The state machine of jpeg/huffman.h for a lane that only wants to know where blocks end. As values do not
 * matter, one look-up passes over as many symbols as fit.
 *
 * A lane is one integer, its cursor: a bit position in the low WALK_POSITION_BITS, and above them its offset
 * in the blocks. Entries and skips have the same form, so a step is two additions. */
#ifndef RECIO_JPEG_WALK_TABLES_H
#define RECIO_JPEG_WALK_TABLES_H

#include "jpeg/huffman.h"

enum {
    WALK_POSITION_BITS = 22,
    WALK_POSITION_MASK = (1 << WALK_POSITION_BITS) - 1,
    /* Twice the coefficients' room: the second half catches runs that pass the end of a block. */
    WALK_BLOCK_BYTES = 2 * DECODE_BLOCK_BYTES,
    WALK_BLOCK_SHIFT = WALK_POSITION_BITS + 8,

    WALK_AC_BITS = 11,
    WALK_DC_BITS = 9,   /* DC, and the AC symbols behind it */
    WALK_TAIL_BITS = 9, /* one symbol, near the end of a block */
    WALK_SLOT_ENTRIES =
        (1 << WALK_AC_BITS) + (1 << WALK_DC_BITS) + (1 << WALK_TAIL_BITS) + 3 * TABLE_ALIGNMENT,
    WALK_OVERRUN_TABLE = MAX_PLANES * WALK_SLOT_ENTRIES + TABLE_ALIGNMENT - 1, /* two entries, always empty */
};

/* Must start out zeroed. */
struct walk_tables {
    uint32_t entries[WALK_OVERRUN_TABLE + 2]; /* 0: use huffman_decode_slowly */
    uint32_t skips[MAX_MCU_BLOCKS * WALK_BLOCK_BYTES];
    uint16_t tables[MAX_MCU_BLOCKS * WALK_BLOCK_BYTES];
    const struct huffman_tables *huffman;
    uint64_t huffman_version;
};

void walk_tables_prepare(struct walk_tables *tables, const struct huffman_tables *huffman);

/* The end of a block advances by one here, which keeps the lane inside that block until its skip. */
static inline uint32_t walk_entry(int bits, int advance)
{
    return (uint32_t)(advance == END_OF_BLOCK_ADVANCE ? 1 : advance) << WALK_POSITION_BITS | (uint32_t)bits;
}

#endif
