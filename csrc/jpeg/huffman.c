#include "jpeg/huffman.h"

enum { MAX_DC_SIZE = 15, LEAD_COEFFICIENTS = 2 };

/* The three tables of a slot lie one after another, each moved up to its shift. */
static int pair_table(int slot)
{
    return slot * COMPONENT_ENTRIES + 64 - PAIR_BITS;
}

static int single_table(int slot)
{
    return slot * COMPONENT_ENTRIES + (1 << PAIR_BITS) + TABLE_ALIGNMENT + 64 - SINGLE_BITS;
}

static int dc_table(int slot)
{
    return (slot + 1) * COMPONENT_ENTRIES - (1 << DC_BITS) - DC_BITS;
}

bool huffman_define_code(struct huffman_code *code, struct huffman_spec spec, bool is_dc)
{
    code->spec_size = 0;
    uint32_t next = 0;
    int at = MAX_CODE_BITS;
    for (int length = 1; length <= MAX_CODE_BITS; length++) {
        next <<= 1;
        code->symbol_at[length] = at - (int32_t)next;
        at += spec.bytes[length - 1];
        code->limit[length] = next += spec.bytes[length - 1];
        if (next >= 1u << length) /* also when the code of all ones is taken */
            return false;
        code->ceiling[length - 1] = (int32_t)next << (MAX_CODE_BITS - length);
    }
    for (at = MAX_CODE_BITS; is_dc && at < spec.size; at++)
        if (spec.bytes[at] > MAX_DC_SIZE)
            return false;
    memcpy(code->spec, spec.bytes, (size_t)spec.size);
    code->spec_size = spec.size;
    return true;
}

/* Value bits that start with 0 stand for a negative number (F.2.2.1). */
static uint32_t sign_correction(int size, bool starts_with_one)
{
    return starts_with_one ? 0 : (1u << size) - 1;
}

static struct huffman_entry symbol_entry(int symbol, uint32_t code, int length, bool starts_with_one,
                                         bool is_dc)
{
    int size = symbol & 15;
    return (struct huffman_entry){
        .offset = (uint16_t)(0 - (code << size) - sign_correction(size, starts_with_one)),
        .advance = (uint8_t)huffman_advance(symbol, is_dc),
        .shift = (uint8_t)(64 - length - size),
    };
}

static void fill(struct huffman_entry *entries, size_t count, struct huffman_entry entry)
{
    for (size_t index = 0; index < count; index++)
        entries[index] = entry;
}

/* One symbol an entry. `needed`, if given, receives how many of the looked-up bits decide each entry. */
static void build_singles(struct huffman_entry *table, int bits, const struct huffman_code *code, bool is_dc,
                          uint8_t *needed)
{
    size_t at = 0;
    for (int length = 1; length <= bits; length++) {
        size_t span = (size_t)1 << (bits - length);
        for (uint32_t word = (uint32_t)(at >> (bits - length)); word < code->limit[length];
             word++, at += span) {
            int symbol = huffman_symbol(code, word, length), size = symbol & 15;
            bool fits = length + !!size <= bits && length + size <= MAX_STEP_BITS;
            if (fits) {
                fill(table + at, span / 2, symbol_entry(symbol, word, length, false, is_dc));
                fill(table + at + span / 2, span - span / 2, symbol_entry(symbol, word, length, true, is_dc));
            } else {
                memset(table + at, 0, span * sizeof *table);
            }
            if (needed)
                memset(needed + at, fits ? length + !!size : 255, span);
        }
    }
    memset(table + at, 0, (((size_t)1 << bits) - at) * sizeof *table);
    if (needed)
        memset(needed + at, 255, ((size_t)1 << bits) - at);
}

/* Lets a second symbol follow one whose value bits all lie within the look-up. */
static void add_second_symbols(struct huffman_entry *pairs, int symbol, uint32_t word, int length,
                               const struct huffman_entry *singles, const uint8_t *needed)
{
    int size = symbol & 15, run = symbol >> 4, left = PAIR_BITS - length - size;
    if (!size || run >= LEAD_COEFFICIENTS || left < 1)
        return;
    for (uint32_t rest = 0; rest < 1u << left; rest++) {
        uint32_t single = rest << (SINGLE_BITS - left);
        struct huffman_entry second = singles[single];
        int second_bits = 64 - second.shift;
        if (needed[single] > left || length + size + second_bits > MAX_STEP_BITS)
            continue;
        /* Assembled in a register: field by field, the copies would stall on store forwarding. */
        uint64_t common =
            (uint64_t)(second.advance + 2 * (run + 1)) << 8 * offsetof(struct huffman_entry, advance) |
            (uint64_t)(second.shift - length - size) << 8 * offsetof(struct huffman_entry, shift);
        for (uint32_t raw = 0; raw < 1u << size; raw++) {
            uint32_t first_bits = word << size | raw;
            uint64_t value = (uint16_t)(raw - sign_correction(size, raw >> (size - 1)));
            uint64_t offset = (uint16_t)(second.offset - (first_bits << second_bits));
            uint64_t entry =
                common | value << 16 * run | offset << 8 * offsetof(struct huffman_entry, offset);
            memcpy(&pairs[first_bits << left | rest], &entry, sizeof entry);
        }
    }
}

static void build_ac_tables(struct huffman_tables *tables, int slot)
{
    const struct huffman_code *code = &tables->ac[slot];
    struct huffman_entry *pairs = tables->entries + pair_table(slot);
    struct huffman_entry *singles = tables->entries + single_table(slot);
    uint8_t needed[1 << SINGLE_BITS];
    build_singles(singles, SINGLE_BITS, code, false, needed);
    build_singles(pairs, PAIR_BITS, code, false, NULL);
    for (int length = 1; length < PAIR_BITS; length++)
        for (uint32_t word = code->limit[length] - code->spec[length - 1]; word < code->limit[length]; word++)
            add_second_symbols(pairs, huffman_symbol(code, word, length), word, length, singles, needed);
}

static struct huffman_state state_at_block(const struct mcu_layout *mcu, int block, int from)
{
    int next = block < mcu->blocks ? block : mcu->padded_blocks;
    return (struct huffman_state){(uint16_t)dc_table(mcu->dc[next % mcu->padded_blocks]),
                                  (int16_t)(next * DECODE_BLOCK_BYTES - from)};
}

static void build_states(struct huffman_state *states, const struct mcu_layout *mcu)
{
    for (int block = 0; block < mcu->padded_blocks; block++) {
        int start = block * DECODE_BLOCK_BYTES;
        struct huffman_state *state = states + start;
        struct huffman_state next = state_at_block(mcu, block + 1, start);
        for (int at = 0; at < DECODE_BLOCK_BYTES; at++)
            state[at] = (struct huffman_state){next.table, (int16_t)(next.skip - at)};
        if (block >= mcu->blocks)
            continue;
        /* Offset 1 is the end-of-block code at the last coefficient of the block before. */
        for (int at = 0; at < 2; at++)
            state[at] = state_at_block(mcu, block, start + at);
        for (int index = 1; index < BLOCK_COEFFICIENTS; index++) {
            bool may_pair = index < BLOCK_COEFFICIENTS - LEAD_COEFFICIENTS;
            int table = may_pair ? pair_table(mcu->ac[block]) : single_table(mcu->ac[block]);
            state[2 * index] = (struct huffman_state){(uint16_t)table, 0};
        }
    }
}

static bool holds(const struct huffman_code *code, struct huffman_spec spec)
{
    return code->spec_size == spec.size && !memcmp(code->spec, spec.bytes, (size_t)spec.size);
}

/* The slot that has the component's table, built if need be, or -1 for an invalid table. */
static int find_slot(struct huffman_tables *tables, int component, struct huffman_spec spec, bool is_dc)
{
    struct huffman_code *codes = is_dc ? tables->dc : tables->ac;
    for (int slot = 0; slot <= component; slot++)
        if (holds(&codes[slot], spec))
            return slot;
    tables->version++;
    if (!huffman_define_code(&codes[component], spec, is_dc))
        return -1;
    if (is_dc)
        build_singles(tables->entries + dc_table(component), DC_BITS, &codes[component], true, NULL);
    else
        build_ac_tables(tables, component);
    return component;
}

enum status huffman_prepare(struct huffman_tables *tables, const struct jpeg_header *header)
{
    struct mcu_layout mcu = {.padded_blocks = 1};
    for (int component = 0; component < header->component_count; component++) {
        int dc = find_slot(tables, component, header->components[component].dc, true);
        int ac = find_slot(tables, component, header->components[component].ac, false);
        if (dc < 0 || ac < 0)
            return STATUS_DECLINED;
        for (int left = component ? 1 : header->max_across * header->max_down; left; left--, mcu.blocks++) {
            mcu.component[mcu.blocks] = (uint8_t)component;
            mcu.dc[mcu.blocks] = (uint8_t)dc;
            mcu.ac[mcu.blocks] = (uint8_t)ac;
        }
    }
    while (mcu.padded_blocks < mcu.blocks)
        mcu.padded_blocks *= 2;
    if (memcmp(&mcu, &tables->mcu, sizeof mcu)) {
        tables->mcu = mcu;
        tables->version++;
        build_states(tables->states, &mcu);
    }
    return STATUS_OK;
}

struct huffman_entry huffman_decode_slowly(const struct huffman_tables *tables, size_t block,
                                           size_t coefficient, uint64_t bits)
{
    block &= (size_t)tables->mcu.padded_blocks - 1;
    bool is_dc = coefficient == 0;
    const struct huffman_code *code =
        is_dc ? &tables->dc[tables->mcu.dc[block]] : &tables->ac[tables->mcu.ac[block]];
    const int length = huffman_length(code, bits);
    if (length > MAX_CODE_BITS || coefficient >= BLOCK_COEFFICIENTS)
        return (struct huffman_entry){0};
    uint32_t word = (uint32_t)(bits >> (64 - length));
    int symbol = huffman_symbol(code, word, length);
    return symbol_entry(symbol, word, length, (bits >> (63 - length)) & 1, is_dc);
}
