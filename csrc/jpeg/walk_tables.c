#include "jpeg/walk_tables.h"

enum {
    /* The most coefficients that an entry of several symbols covers. So many before the end of a block,
     * single symbols take over, since a block that ends on its last coefficient has no code that says so. */
    MOST_COEFFICIENTS = 8,
    WIDEST_REST = WALK_AC_BITS - 1,
};

static int ac_table(int slot)
{
    return slot * WALK_SLOT_ENTRIES + 64 - WALK_AC_BITS;
}

static int tail_table(int slot)
{
    return slot * WALK_SLOT_ENTRIES + (1 << WALK_AC_BITS) + TABLE_ALIGNMENT + 64 - WALK_TAIL_BITS;
}

static int dc_table(int slot)
{
    return (slot + 1) * WALK_SLOT_ENTRIES - (1 << WALK_DC_BITS) - WALK_DC_BITS;
}

static void append_symbols(uint32_t *out, uint32_t first, const uint32_t *rest, int count)
{
    for (int index = 0; index < count; index++) {
        int32_t both = (int32_t)(first + rest[index]);
        bool fits = ((both & WALK_POSITION_MASK) <= MAX_STEP_BITS) &
                    (both >> WALK_POSITION_BITS <= 2 * MOST_COEFFICIENTS);
        out[index] = fits ? (uint32_t)both : first;
    }
}

/* `rests`, if given, holds the AC table of each smaller width w, at index 2^w. */
static void build_table(uint32_t *table, int bits, const struct huffman_code *code, bool is_dc,
                        const uint32_t *rests)
{
    int at = 0;
    for (int length = 1; length <= bits; length++) {
        int span = 1 << (bits - length);
        for (uint32_t word = (uint32_t)at >> (bits - length); word < code->limit[length];
             word++, at += span) {
            int symbol = huffman_symbol(code, word, length), advance = huffman_advance(symbol, is_dc);
            int total = length + (symbol & 15), left = bits - total, done = 0;
            uint32_t entry = total <= MAX_STEP_BITS ? walk_entry(total, advance) : 0;
            if (rests && left > 0 && advance != END_OF_BLOCK_ADVANCE) {
                append_symbols(table + at, entry, rests + (1 << left), 1 << left);
                for (done = 1 << left; done < span; done *= 2) /* the same for every value */
                    memcpy(table + at + done, table + at, (size_t)done * sizeof *table);
            }
            for (; done < span; done++)
                table[at + done] = entry;
        }
    }
    memset(table + at, 0, (size_t)((1 << bits) - at) * sizeof *table);
}

static void build_slot(struct walk_tables *tables, int slot, const struct huffman_code *dc,
                       const struct huffman_code *ac)
{
    uint32_t rests[2 << WIDEST_REST];
    /* An AC symbol with a value takes two bits or more, so the widest rest only follows a one-bit ZRL. */
    for (int bits = 1; bits < WIDEST_REST; bits++)
        build_table(rests + (1 << bits), bits, ac, false, rests);
    if (ac->limit[1])
        memset(rests + (1 << WIDEST_REST), 0, sizeof rests / 2);
    build_table(tables->entries + ac_table(slot), WALK_AC_BITS, ac, false, rests);
    build_table(tables->entries + dc_table(slot), WALK_DC_BITS, dc, true, rests);
    build_table(tables->entries + tail_table(slot), WALK_TAIL_BITS, ac, false, NULL);
}

static void build_states(struct walk_tables *tables, const struct mcu_layout *mcu, const int slots[])
{
    for (int block = 0; block < mcu->blocks; block++) {
        uint32_t *skips = tables->skips + block * WALK_BLOCK_BYTES;
        uint16_t *table_at = tables->tables + block * WALK_BLOCK_BYTES;
        bool is_last = block == mcu->blocks - 1;
        int to_next = (is_last ? mcu->padded_blocks - block : 1) * WALK_BLOCK_BYTES;
        int slot = slots[block], next_table = dc_table(slots[is_last ? 0 : block + 1]);
        for (int at = 0; at <= DECODE_BLOCK_BYTES; at++) {
            bool has_ended = at % 2 || at == DECODE_BLOCK_BYTES;
            int own_table =
                at <= 2 * (BLOCK_COEFFICIENTS - MOST_COEFFICIENTS) ? ac_table(slot) : tail_table(slot);
            skips[at] = has_ended ? (uint32_t)(to_next - at) << WALK_POSITION_BITS : 0;
            table_at[at] = (uint16_t)(has_ended ? next_table : own_table);
        }
        table_at[0] = (uint16_t)dc_table(slot);
        for (int at = DECODE_BLOCK_BYTES + 1; at < WALK_BLOCK_BYTES; at++)
            table_at[at] = WALK_OVERRUN_TABLE;
    }
}

void walk_tables_prepare(struct walk_tables *tables, const struct huffman_tables *huffman)
{
    if (tables->huffman_version == huffman->version)
        return;
    tables->huffman = huffman;
    tables->huffman_version = huffman->version;
    const struct mcu_layout *mcu = &huffman->mcu;
    int slots[MAX_MCU_BLOCKS];
    for (int block = 0; block < mcu->blocks; block++) {
        bool shares = block && mcu->dc[block] == mcu->dc[block - 1] && mcu->ac[block] == mcu->ac[block - 1];
        slots[block] = shares ? slots[block - 1] : mcu->component[block];
        if (!shares)
            build_slot(tables, slots[block], &huffman->dc[mcu->dc[block]], &huffman->ac[mcu->ac[block]]);
    }
    build_states(tables, mcu, slots);
}
