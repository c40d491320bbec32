#include "jpeg/blocks.h"

enum { ENDS_BLOCKS = 255, LONGEST_RUN = 15, VALUE_BITS = 15 };

/* No code is all ones, so decoding stops within a few bytes of a scan's padding. The loops that also take
 * bits without a code check their position after each block. */
struct bit_reader {
    const uint8_t *next;
    uint64_t bits; /* the first one on top */
    unsigned count;
};

/* Afterwards there are at least 56 bits. The address does not wait for the latest symbol. */
ALWAYS_INLINE void refill(struct bit_reader *reader)
{
    reader->bits |= load_be64(reader->next) >> reader->count;
    reader->next += (63 - reader->count) / 8;
    reader->count |= 56;
}

ALWAYS_INLINE uint64_t take_bits(struct bit_reader *reader, unsigned count)
{
    const uint64_t taken = reader->bits >> 1 >> (63 - count);
    reader->bits <<= count;
    reader->count -= count;
    return taken;
}

ALWAYS_INLINE struct bit_reader reader_at(const struct scan_decoder *decoder)
{
    struct bit_reader reader = {decoder->scan.data + decoder->cursor.position / 8};
    refill(&reader);
    take_bits(&reader, decoder->cursor.position % 8);
    return reader;
}

ALWAYS_INLINE uint32_t position_of(const struct bit_reader *reader, const struct scan_decoder *decoder)
{
    return (uint32_t)(reader->next - decoder->scan.data) * 8 - reader->count;
}

/* What a symbol means in this scan. It is invalid if it could make a coefficient overflow. */
static struct symbol symbol_for(const struct symbol_table *table, int value, int code_bits)
{
    const struct scan_header *scan = table->scan;
    int run = value >> 4, size = value & 15;
    if (!table->is_dc && !size && run != LONGEST_RUN) {
        size = scan->first ? run : 0; /* only progressive scans end several blocks at once */
        run = ENDS_BLOCKS;
    } else if (!table->is_dc && (scan->earlier_bit ? size > 1 : size + scan->bit > VALUE_BITS)) {
        return (struct symbol){0};
    }
    return (struct symbol){(uint8_t)(code_bits + size), (uint8_t)run, (uint8_t)size, (uint8_t)code_bits};
}

static enum status build_table(struct symbol_table **built, struct huffman_spec spec,
                               const struct scan_header *scan, bool is_dc, struct scratch *scratch)
{
    struct symbol_table *table = *built = scratch_alloc(scratch, sizeof *table);
    if (!table)
        return STATUS_NO_MEMORY;
    table->scan = scan;
    table->is_dc = is_dc;
    if (!huffman_define_code(&table->code, spec, is_dc))
        return STATUS_DECLINED;
    size_t at = 0;
    for (int length = 1; length <= SYMBOL_LOOK_UP_BITS; length++) {
        const int spare = SYMBOL_LOOK_UP_BITS - length;
        for (uint32_t word = (uint32_t)(at >> spare); word < table->code.limit[length]; word++) {
            const struct symbol symbol =
                symbol_for(table, huffman_symbol(&table->code, word, length), length);
            for (size_t end = at + ((size_t)1 << spare); at < end; at++)
                memcpy(&table->symbols[at], &symbol, sizeof symbol);
        }
    }
    memset(table->symbols + at, 0, sizeof table->symbols - at * sizeof *table->symbols);
    return STATUS_OK;
}

enum status scan_decoder_init(struct scan_decoder *decoder, const struct jpeg_header *header,
                              struct scratch *scratch)
{
    *decoder = (struct scan_decoder){header->scan};
    const struct scan_header *scan = &decoder->header;
    for (int index = 0; index < scan->component_count; index++) {
        const struct jpeg_component *component = &header->components[scan->components[index]];
        if (!scan->first && !scan->earlier_bit)
            TRY(build_table(&decoder->dc[index], component->dc, scan, true, scratch));
        if (scan->last)
            TRY(build_table(&decoder->ac[index], component->ac, scan, false, scratch));
    }
    return STATUS_OK;
}

static __attribute__((noinline)) struct symbol long_symbol(const struct symbol_table *table, uint64_t bits)
{
    const int length = huffman_length(&table->code, bits);
    if (length > MAX_CODE_BITS)
        return (struct symbol){0};
    return symbol_for(table, huffman_symbol(&table->code, (uint32_t)(bits >> (64 - length)), length), length);
}

/* Takes a code and the value bits behind it; false for an invalid code. It needs SYMBOL_LOOK_UP_BITS bits, so
 * that the look-up need not wait for the refill, and leaves at least 25. */
ALWAYS_INLINE bool take_symbol(struct bit_reader *reader, const struct symbol_table *table,
                               struct symbol *symbol, int *raw)
{
    *symbol = table->symbols[reader->bits >> (64 - SYMBOL_LOOK_UP_BITS)];
    refill(reader);
    if (UNLIKELY(!symbol->total_bits) && !(*symbol = long_symbol(table, reader->bits)).total_bits)
        return false;
    *raw = (int)(reader->bits >> (64 - symbol->total_bits)) & ((1 << symbol->size) - 1);
    reader->bits <<= symbol->total_bits;
    reader->count -= symbol->total_bits;
    return true;
}

/* Value bits that start with 0 stand for a negative number (F.2.2.1). */
ALWAYS_INLINE int signed_value(int raw, int size)
{
    const int all = (1 << size) - 1;
    return raw - (all & (2 * raw - all) >> 31);
}

/* A block's first AC coefficients. Returns how many more blocks have none, or -1 for damage. */
ALWAYS_INLINE int start_block(struct bit_reader *reader, const struct symbol_table *table, int first,
                              int last, int unit, int16_t *block, uint64_t *nonzero)
{
    uint64_t found = 0;
    int ended = 0, raw;
    for (int place = first; place <= last; place++) {
        struct symbol symbol;
        if (!take_symbol(reader, table, &symbol, &raw))
            return -1;
        if ((place += symbol.run) > last) {
            ended = symbol.run == ENDS_BLOCKS ? (1 << symbol.size) + raw - 1 : -1;
            break;
        }
        block[place] = (int16_t)(signed_value(raw, symbol.size) * unit);
        found |= (uint64_t)(symbol.size != 0) << place;
    }
    *nonzero |= found;
    return ended;
}

typedef int16_t eight_values __attribute__((vector_size(16), may_alias));

/* For each byte of a mask of coefficients: how many bits are set, which ones (a byte each), and for each of
 * the eight its bit among the next corrections, whose first is the top one of 16. */
static uint8_t bit_counts[256];
static uint64_t bit_places[256];
static eight_values correction_bits[256];

__attribute__((constructor)) static void describe_bytes(void)
{
    for (int byte = 0; byte < 256; byte++) {
        for (int place = 0; place < 8; place++) {
            if (byte >> place & 1) {
                correction_bits[byte][place] = (int16_t)(0x8000 >> bit_counts[byte]);
                bit_places[byte] |= (uint64_t)place << 8 * bit_counts[byte]++;
            }
        }
    }
}

/* Returns how many there are, and may write 8 more. */
ALWAYS_INLINE int list_places(uint8_t *places, uint64_t mask)
{
    int count = 0;
    UNROLLED
    for (uint64_t part = 0; part < 8; part++, mask >>= 8) {
        const uint64_t listed = bit_places[mask & 255] + part * 0x0808080808080808u;
        memcpy(places + count, &listed, sizeof listed);
        count += bit_counts[mask & 255];
    }
    return count;
}

/* Each coefficient in `mask` whose bit is set, from the top of `corrections` on, moves away from zero. */
ALWAYS_INLINE void correct(int16_t *block, uint64_t mask, uint64_t corrections, int16_t unit)
{
    UNROLLED
    for (int part = 0; part < 8; part++, mask >>= 8) {
        eight_values *values = (eight_values *)block + part;
        const eight_values signs = *values >> 15,
                           stays = (correction_bits[mask & 255] & (int16_t)(corrections >> 48)) == 0;
        *values += ~stays & ((unit ^ signs) - signs);
        corrections <<= bit_counts[mask & 255];
    }
}

/* Up to 63 of them. It leaves enough for a look-up. */
ALWAYS_INLINE uint64_t append_bits(uint64_t so_far, struct bit_reader *reader, unsigned count)
{
    if (UNLIKELY(count + SYMBOL_LOOK_UP_BITS > reader->count)) {
        refill(reader);
        so_far = so_far << count / 2 | take_bits(reader, count / 2);
        count -= count / 2;
        refill(reader);
    }
    return so_far << count | take_bits(reader, count);
}

/* A refining scan passes over the coefficients that are still zero in runs, and has a bit for each of the
 * others on the way (G.1.2.3). Here a list of the zeros turns a run into a place, and the bits are only
 * collected, so that no branch depends on a coefficient. */
static bool refine_blocks(struct scan_decoder *decoder, struct bit_reader *shared,
                          const struct block_rows *rows, int at, int end, int first_wanted)
{
    const struct scan_header *scan = &decoder->header;
    const struct symbol_table *table = decoder->ac[0];
    const int first = scan->first, last = scan->last, unit = 1 << scan->bit;
    const uint64_t band = ~(uint64_t)0 << first & ~(uint64_t)0 >> (63 - last);
    const uint8_t *const data_end =
        decoder->scan.data + decoder->scan.interval_starts[decoder->scan.interval_count] / 8;
    struct bit_reader reader = *shared;
    int ended = decoder->cursor.carried[0];
    for (; at < end; at++) {
        const uint64_t known = rows->nonzero[at] & band;
        if (ended > 0 && !known) {
            ended--;
            continue;
        }
        int16_t *block = rows->coefficients[at];
        uint8_t zeros[BLOCK_COEFFICIENTS + 8];
        const int zero_count = list_places(zeros, band & ~known), known_count = last + 1 - first - zero_count;
        uint64_t corrections = 0, found = 0;
        int place = first, passed_zeros = 0, raw;
        while (ended <= 0 && place <= last) {
            struct symbol symbol;
            if (!take_symbol(&reader, table, &symbol, &raw))
                return false;
            if (passed_zeros + symbol.run >= zero_count) {
                if (symbol.run != ENDS_BLOCKS)
                    return false;
                ended = (1 << symbol.size) + raw;
                break;
            }
            passed_zeros += symbol.run;
            const int reached = zeros[passed_zeros++];
            corrections = append_bits(corrections, &reader, (unsigned)(reached - place - symbol.run));
            block[reached] = (int16_t)((2 * raw - symbol.size) * unit);
            found |= (uint64_t)symbol.size << reached;
            place = reached + 1;
        }
        ended -= ended > 0;
        refill(&reader);
        corrections =
            append_bits(corrections, &reader, (unsigned)(known_count - (place - first - passed_zeros)));
        rows->nonzero[at] |= found;
        if (known && at >= first_wanted)
            correct(block, known, corrections << (64 - known_count), (int16_t)unit);
        if (reader.next > data_end + sizeof reader.bits)
            return false;
    }
    decoder->cursor.carried[0] = (int16_t)ended;
    *shared = reader;
    return true;
}

static bool start_blocks(struct scan_decoder *decoder, struct bit_reader *shared,
                         const struct block_rows *rows, int at, int end)
{
    const struct symbol_table *table = decoder->ac[0];
    const int first = decoder->header.first, last = decoder->header.last, unit = 1 << decoder->header.bit;
    struct bit_reader reader = *shared;
    for (at += MAX(decoder->cursor.carried[0], 0); at < end; at++) {
        const int ended =
            start_block(&reader, table, first, last, unit, rows->coefficients[at], &rows->nonzero[at]);
        if (ended < 0)
            return false;
        at += ended;
    }
    decoder->cursor.carried[0] = (int16_t)(at - end);
    *shared = reader;
    return true;
}

/* One block of a scan that has DC coefficients, or in a sequential image all. */
ALWAYS_INLINE bool decode_dc_block(struct scan_decoder *decoder, struct bit_reader *reader, int index,
                                   int16_t *block)
{
    const struct scan_header *scan = &decoder->header;
    if (scan->earlier_bit) {
        refill(reader);
        block[0] |= (int16_t)(take_bits(reader, 1) << scan->bit);
        return true;
    }
    struct symbol symbol;
    int raw;
    if (!take_symbol(reader, decoder->dc[index], &symbol, &raw))
        return false;
    int16_t *predicted = &decoder->cursor.carried[index];
    *predicted = (int16_t)(*predicted + signed_value(raw, symbol.size));
    block[0] = (int16_t)(*predicted * (1 << scan->bit));
    return !scan->last || !start_block(reader, decoder->ac[index], 1, scan->last, 1, block, &(uint64_t){0});
}

/* `at` and `end` count from the start of a lone component's blocks, or else are columns of MCUs. */
static bool decode_dc_blocks(struct scan_decoder *decoder, struct bit_reader *shared,
                             const struct block_rows rows[], int at, int end)
{
    const struct scan_header *scan = &decoder->header;
    const bool is_alone = scan->component_count == 1;
    const uint32_t last_bit = decoder->scan.interval_starts[decoder->scan.interval_count];
    struct bit_reader reader = *shared;
    for (; at < end; at++) {
        for (int index = 0; index < scan->component_count; index++) {
            const struct block_rows *own = &rows[scan->components[index]];
            const int across = is_alone ? 1 : own->across, down = is_alone ? 1 : own->down;
            for (int y = 0; y < down; y++)
                for (int x = 0; x < across; x++)
                    if (!decode_dc_block(decoder, &reader, index,
                                         own->coefficients[y * own->stride + at * across + x]))
                        return false;
        }
        if (position_of(&reader, decoder) > last_bit)
            return false;
    }
    *shared = reader;
    return true;
}

enum status scan_decode_row(struct scan_decoder *decoder, int row, int count, const struct block_rows rows[])
{
    const struct scan_header *scan = &decoder->header;
    const struct block_rows *own = &rows[scan->components[0]];
    const uint32_t *starts = decoder->scan.interval_starts;
    const int offset = scan->component_count == 1 ? row % own->down * own->stride : 0;
    for (int column = 0; column < count;) {
        const int mcu = row * scan->mcus_across + column;
        const int interval = mcu / scan->restart_interval, done = mcu % scan->restart_interval;
        const int at = offset + column, length = MIN(count - column, scan->restart_interval - done);
        if (!done)
            decoder->cursor = (struct scan_cursor){starts[interval]};
        if (decoder->cursor.position > starts[interval + 1]) /* stored points are not trusted */
            return STATUS_DECLINED;
        struct bit_reader reader = reader_at(decoder);
        const bool is_sound = !scan->first        ? decode_dc_blocks(decoder, &reader, rows, at, at + length)
                              : scan->earlier_bit ? refine_blocks(decoder, &reader, own, at, at + length,
                                                                  offset + own->first_wanted)
                                                  : start_blocks(decoder, &reader, own, at, at + length);
        decoder->cursor.position = position_of(&reader, decoder);
        if (!is_sound || decoder->cursor.position > starts[interval + 1])
            return STATUS_DECLINED;
        column += length;
    }
    return STATUS_OK;
}
