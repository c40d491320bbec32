/* Huffman tables as a state machine, so that decoding needs no branch at the end of a block.
 *
 * A lane's place in its MCU is a byte offset: block * block size + 2 * coefficient. The state at that offset
 * says which table applies. The table's entry for the next bits says how far the offset advances. An
 * end-of-block code makes the offset odd, and the state at an odd offset skips to the next block. An MCU is
 * padded to a power of two of blocks, so a mask finds the state, and states skip the padding too. */
#ifndef RECIO_JPEG_HUFFMAN_H
#define RECIO_JPEG_HUFFMAN_H

#include "jpeg/header.h"

enum {
    PAIR_BITS = 11,              /* AC, up to two symbols a look-up */
    SINGLE_BITS = PAIR_BITS - 2, /* AC, where a first symbol could be the last of its block */
    DC_BITS = 8,
    MAX_STEP_BITS = 18,
    STEPS_PER_REFILL = 3, /* a refill gives 56 bits */

    MAX_MCU_BLOCKS = 8,
    DECODE_BLOCK_BYTES = 2 * BLOCK_COEFFICIENTS,
    END_OF_BLOCK_ADVANCE = 3,

    TABLE_ALIGNMENT = 64,
    COMPONENT_ENTRIES = (1 << PAIR_BITS) + (1 << SINGLE_BITS) + (1 << DC_BITS) + 3 * TABLE_ALIGNMENT,
};

/* The last symbol's value need not lie in the looked-up bits, only its code and sign:
 * value = (bits >> shift) + offset, modulo 2^16. */
struct huffman_entry {
    int16_t lead[2]; /* the next two coefficients, if a first symbol set one of them */
    uint16_t offset;
    uint8_t advance; /* in bytes, to just past the last symbol's coefficient */
    uint8_t shift;   /* 64 less the bits consumed; 0 for an empty entry: use huffman_decode_slowly */
};

struct huffman_state {
    /* The table's first entry. Tables are placed so that this is, modulo 64, the shift that gives the index.
     */
    uint16_t table;
    int16_t skip;
};

struct huffman_code {
    uint8_t spec[MAX_CODE_BITS + 256];
    int spec_size;
    uint32_t limit[MAX_CODE_BITS + 1];    /* by length: the first code that is not in use */
    int32_t ceiling[MAX_CODE_BITS];       /* by length less one: `limit`, moved to the top of 16 bits */
    int32_t symbol_at[MAX_CODE_BITS + 1]; /* by length: added to a code, its symbol's place in `spec` */
};

/* Kept from image to image: only what differs is rebuilt. Must start out zeroed. */
struct huffman_tables {
    struct huffman_entry entries[MAX_PLANES * COMPONENT_ENTRIES];
    struct huffman_state states[MAX_MCU_BLOCKS * DECODE_BLOCK_BYTES];
    uint64_t version; /* counts changes */
    struct huffman_code dc[MAX_PLANES], ac[MAX_PLANES];
    struct mcu_layout {
        int blocks, padded_blocks;
        /* By block. Components with equal tables share the first one's, which saves building and cache. */
        uint8_t component[MAX_MCU_BLOCKS], dc[MAX_MCU_BLOCKS], ac[MAX_MCU_BLOCKS];
    } mcu;
};

enum status huffman_prepare(struct huffman_tables *tables, const struct jpeg_header *header);

/* The entry for the one symbol at the top of `bits`, for a lane at this coefficient of this block. It is
 * empty when no code matches. */
struct huffman_entry huffman_decode_slowly(const struct huffman_tables *tables, size_t block,
                                           size_t coefficient, uint64_t bits);

/* Assigns the canonical codes (T.81, annex C). False for an invalid table. */
bool huffman_define_code(struct huffman_code *code, struct huffman_spec spec, bool is_dc);

/* Of the code at the top of `bits`; above MAX_CODE_BITS if there is none. It is counted, not searched: the
 * branch that led here has already cost one misprediction. */
static inline int huffman_length(const struct huffman_code *code, uint64_t bits)
{
    int length = 1;
    _Pragma("GCC unroll 1") /* left whole, this becomes vector code */
        for (int tried = 0; tried < MAX_CODE_BITS; tried++) length +=
        (int32_t)(bits >> (64 - MAX_CODE_BITS)) >= code->ceiling[tried];
    return length;
}

static inline int huffman_symbol(const struct huffman_code *code, uint32_t word, int length)
{
    return code->spec[code->symbol_at[length] + (int32_t)word];
}

static inline int huffman_advance(int symbol, bool is_dc)
{
    enum { SIXTEEN_ZEROS = 0xF0 };
    bool ends_block = !is_dc && !(symbol & 15) && symbol != SIXTEEN_ZEROS;
    return ends_block ? END_OF_BLOCK_ADVANCE : 2 * ((symbol >> 4) + 1);
}

ALWAYS_INLINE const struct huffman_entry *huffman_look_up(const struct huffman_tables *tables, size_t table,
                                                          uint64_t bits)
{
    return &tables->entries[table + (bits >> (table & 63))];
}

ALWAYS_INLINE int16_t huffman_value(const struct huffman_entry *entry, uint64_t bits)
{
    return (int16_t)((bits >> entry->shift) + entry->offset);
}

/* At least 57 bits from a position in an unstuffed scan, first bit on top. */
ALWAYS_INLINE uint64_t bits_at(const uint8_t *data, uint32_t position)
{
    return load_be64(data + position / 8) << position % 8;
}

#endif
