#include "png/inflate.h"

/* A table's entry. Its low byte is the number of bits that it takes, extra bits included.
 *   Literals: one or two bytes from bit 8, and their number in the top two bits.
 *   A length or distance: the code's own bits from bit 8, and the base from bit 12.
 *   0: a longer code, or none. */
enum {
    LITERAL_COUNT_SHIFT = 30,
    ONE_LITERAL = 1 << LITERAL_COUNT_SHIFT,
    BASE_SHIFT = 12,
    SMALLEST_BASE = 1 << BASE_SHIFT
};
enum {
    END_OF_BLOCK = 256,
    LITERAL_SYMBOLS = 286,
    DISTANCE_SYMBOLS = 30,
    LENGTH_SYMBOLS = 19,
    LENGTH_BITS = 7
};
enum { STORED, FIXED_CODES, DYNAMIC_CODES };
/* Below this much input, filling a large table takes longer than it saves. */
enum { SHORT_INPUT = 12 << 10, SHORT_TABLE_BITS = 10 };

static const uint32_t INVALID = 0x80; /* more bits than any entry takes */
static uint32_t literal_meanings[MAX_DEFLATE_SYMBOLS], distance_meanings[DISTANCE_SYMBOLS + 2];
static uint8_t reversed_bytes[256];

/* Each base follows the range of the one before (3.2.5). */
__attribute__((constructor)) static void describe_symbols(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        literal_meanings[byte] = ONE_LITERAL | byte << 8;
        reversed_bytes[byte] = (uint8_t)(reversed_bytes[byte / 2] / 2 | byte << 7);
    }
    for (uint32_t index = 0, base = 3; index < LITERAL_SYMBOLS - END_OF_BLOCK - 2; index++) {
        const uint32_t extra = index < 8 ? 0 : index / 4 - 1;
        literal_meanings[END_OF_BLOCK + 1 + index] = base << BASE_SHIFT | extra;
        base += 1u << extra;
    }
    literal_meanings[LITERAL_SYMBOLS - 1] = 258 << BASE_SHIFT;
    for (uint32_t index = 0, base = 1; index < DISTANCE_SYMBOLS; index++) {
        const uint32_t extra = index < 4 ? 0 : index / 2 - 1;
        distance_meanings[index] = base << BASE_SHIFT | extra;
        base += 1u << extra;
    }
    for (int unused = 0; unused < 2; unused++)
        literal_meanings[LITERAL_SYMBOLS + unused] = distance_meanings[DISTANCE_SYMBOLS + unused] = INVALID;
}

/* Afterwards there are at least 56 bits, and `bits` holds 64 true ones. */
ALWAYS_INLINE void refill(struct deflate_bits *in)
{
    in->bits |= load_le64(in->next) << (in->count & 63);
    in->next += (~in->count & 63) / 8;
    in->count |= 56;
}

/* Only the low byte of `count` matters, so a whole entry may be passed. */
ALWAYS_INLINE void drop(struct deflate_bits *in, uint32_t count)
{
    in->bits >>= count & 63;
    in->count -= count;
}

static uint32_t take(struct deflate_bits *in, unsigned count)
{
    refill(in);
    const uint32_t taken = (uint32_t)in->bits & ((1u << count) - 1);
    drop(in, count);
    return taken;
}

const uint8_t *inflater_next_byte(const struct inflater *inflater)
{
    return inflater->in.next - (inflater->in.count & 63) / 8;
}

static bool has_run_dry(const struct inflater *inflater)
{
    return inflater_next_byte(inflater) > inflater->end;
}

ALWAYS_INLINE uint32_t entry_for(uint32_t meaning, uint32_t length)
{
    return meaning + length + (meaning < ONE_LITERAL ? length << 8 : 0);
}

/* Two literals whose codes are `length` bits together. `starts` and `ends` bound the literals of each length.
 */
static void add_pairs(uint32_t *table, uint32_t length, const struct prefix_code *code,
                      const uint16_t words[], const uint16_t starts[], const uint16_t ends[])
{
    for (uint32_t lead = 1; lead < length; lead++) {
        for (int second = starts[length - lead]; starts[lead] < ends[lead] && second < ends[length - lead];
             second++) {
            uint32_t *part = table + ((uint32_t)words[second] << lead);
            const uint32_t rest = 2u * ONE_LITERAL | (uint32_t)code->sorted[second] << 16 | length;
            for (int first = starts[lead], end = ends[lead]; first < end; first++)
                part[words[first]] = rest | (uint32_t)code->sorted[first] << 8;
        }
    }
}

/* The table is doubled for each length, so every code is written once. As in zlib, the lengths must make a
 * complete code, unless there is at most one. */
static bool build_code(struct prefix_code *code, uint32_t *table, uint32_t bits, const uint8_t *lengths,
                       int count, const uint32_t *meanings, bool with_pairs)
{
    uint16_t starts[MAX_DEFLATE_BITS + 1], places[MAX_DEFLATE_BITS + 1], literal_ends[MAX_DEFLATE_BITS + 1];
    uint16_t words[MAX_DEFLATE_SYMBOLS];
    memset(code->counts, 0, sizeof code->counts);
    for (int symbol = 0; symbol < count; symbol++)
        code->counts[lengths[symbol]]++;
    int unused = 1, used = 0;
    for (int length = 1; length <= MAX_DEFLATE_BITS; used += code->counts[length++]) {
        starts[length] = (uint16_t)used;
        if ((unused = 2 * unused - code->counts[length]) < 0)
            return false;
    }
    if (unused && used != code->counts[1])
        return false;
    starts[0] = (uint16_t)used;
    memcpy(places, starts, sizeof places);
    for (int symbol = 0; symbol < MIN(count, END_OF_BLOCK); symbol++)
        code->sorted[places[lengths[symbol]]++] = (uint16_t)symbol;
    memcpy(literal_ends, places, sizeof places);
    for (int symbol = END_OF_BLOCK; symbol < count; symbol++)
        code->sorted[places[lengths[symbol]]++] = (uint16_t)symbol;

    code->mask = (1u << bits) - 1;
    code->meanings = meanings;
    table[0] = 0;
    for (uint32_t length = 1, word = 0; length <= bits; length++) {
        memcpy(table + (1u << length) / 2, table, sizeof *table << (length - 1));
        for (int at = starts[length]; at < places[length]; at++, word += 0x10000 >> length) {
            words[at] = (uint16_t)(reversed_bytes[word >> 8] | reversed_bytes[word & 255] << 8);
            table[words[at]] = entry_for(meanings[code->sorted[at]], length);
        }
        if (with_pairs)
            add_pairs(table, length, code, words, starts, literal_ends);
    }
    return true;
}

static __attribute__((noinline)) uint32_t long_entry(const struct prefix_code *code, uint64_t bits)
{
    const uint32_t word = (uint32_t)reversed_bytes[bits & 255] << 8 | reversed_bytes[bits >> 8 & 255];
    for (uint32_t length = 1, first = 0, at = 0; length <= MAX_DEFLATE_BITS; at += code->counts[length++]) {
        const uint32_t place = (word >> (16 - length)) - first;
        if (place < code->counts[length])
            return entry_for(code->meanings[code->sorted[at + place]], length);
        first = 2 * (first + code->counts[length]);
    }
    return INVALID;
}

static enum status use_lengths(struct inflater *inflater, const uint8_t *lengths, int literals, int distances)
{
    const bool is_short = inflater->end - inflater->in.next < SHORT_INPUT;
    const bool is_valid = lengths[END_OF_BLOCK] &&
                          build_code(&inflater->literal_code, inflater->literals,
                                     is_short ? SHORT_TABLE_BITS : LITERAL_TABLE_BITS, lengths, literals,
                                     literal_meanings, true) &&
                          build_code(&inflater->distance_code, inflater->distances, DISTANCE_TABLE_BITS,
                                     lengths + literals, distances, distance_meanings, false);
    return is_valid ? STATUS_OK : STATUS_DECLINED;
}

static enum status use_fixed_codes(struct inflater *inflater)
{
    uint8_t lengths[MAX_DEFLATE_SYMBOLS + DISTANCE_SYMBOLS + 2];
    for (int symbol = 0; symbol < (int)sizeof lengths; symbol++)
        lengths[symbol] = symbol < 144                   ? 8
                          : symbol < 256                 ? 9
                          : symbol < 280                 ? 7
                          : symbol < MAX_DEFLATE_SYMBOLS ? 8
                                                         : 5;
    return use_lengths(inflater, lengths, MAX_DEFLATE_SYMBOLS, DISTANCE_SYMBOLS + 2);
}

/* The lengths are themselves coded, with three symbols for runs (3.2.7). */
static enum status read_codes(struct inflater *inflater)
{
    static const uint8_t ORDER[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    enum { REPEAT = 16, FEW_ZEROS, LONGEST_RUN = 138 };
    struct deflate_bits *in = &inflater->in;
    const int literals = END_OF_BLOCK + 1 + (int)take(in, 5), distances = 1 + (int)take(in, 5);
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS + LONGEST_RUN] = {0};
    for (uint32_t index = 0, count = 4 + take(in, 4); index < count; index++)
        lengths[ORDER[index]] = (uint8_t)take(in, 3);
    uint32_t table[1 << LENGTH_BITS];
    if (literals > LITERAL_SYMBOLS || distances > DISTANCE_SYMBOLS ||
        !build_code(&inflater->literal_code, table, LENGTH_BITS, lengths, LENGTH_SYMBOLS, literal_meanings,
                    false))
        return STATUS_DECLINED;
    int at = 0;
    while (at < literals + distances && !has_run_dry(inflater)) {
        refill(in);
        const uint32_t entry = table[in->bits % COUNT_OF(table)], symbol = entry >> 8 & 255;
        drop(in, entry);
        if (!entry || (symbol == REPEAT && !at))
            return STATUS_DECLINED;
        if (symbol < REPEAT) {
            lengths[at++] = (uint8_t)symbol;
            continue;
        }
        const uint32_t run = symbol == REPEAT      ? 3 + take(in, 2)
                             : symbol == FEW_ZEROS ? 3 + take(in, 3)
                                                   : 11 + take(in, 7);
        memset(lengths + at, symbol == REPEAT ? lengths[at - 1] : 0, run);
        at += (int)run;
    }
    return at == literals + distances ? use_lengths(inflater, lengths, literals, distances) : STATUS_DECLINED;
}

static enum status begin_block(struct inflater *inflater)
{
    struct deflate_bits *in = &inflater->in;
    inflater->is_last_block = take(in, 1);
    const uint32_t type = take(in, 2);
    inflater->state = type == STORED ? IN_STORED_BLOCK : IN_CODED_BLOCK;
    if (type == STORED) {
        const uint8_t *sizes = inflater_next_byte(inflater);
        *in = (struct deflate_bits){sizes + 2 * sizeof(uint16_t)};
        inflater->stored_left = load_le16(sizes);
        return load_le16(sizes) + load_le16(sizes + 2) == UINT16_MAX ? STATUS_OK : STATUS_DECLINED;
    }
    const bool had_fixed_codes = inflater->has_fixed_codes;
    if ((inflater->has_fixed_codes = type == FIXED_CODES))
        return had_fixed_codes ? STATUS_OK : use_fixed_codes(inflater);
    return type == DYNAMIC_CODES ? read_codes(inflater) : STATUS_DECLINED;
}

static void end_block(struct inflater *inflater)
{
    inflater->state = inflater->is_last_block ? AT_END : BETWEEN_BLOCKS;
}

static enum status copy_stored(struct inflater *inflater, uint8_t *limit)
{
    const size_t size = MIN(inflater->stored_left, (size_t)(limit - inflater->out));
    if (size > (size_t)(inflater->end - inflater->in.next))
        return STATUS_PNG_CUT_SHORT;
    memcpy(inflater->out, inflater->in.next, size);
    inflater->out += size;
    inflater->in.next += size;
    if (!(inflater->stored_left -= size))
        end_block(inflater);
    return STATUS_OK;
}

ALWAYS_INLINE size_t value_of(uint32_t entry, uint64_t bits)
{
    return (entry >> BASE_SHIFT) + ((bits & ~(~(uint64_t)0 << (entry & 63))) >> (entry >> 8 & 15));
}

/* It writes whole words, and so up to 15 bytes too many. */
ALWAYS_INLINE void copy_match(uint8_t *out, size_t distance, size_t length)
{
    const uint8_t *from = out - distance, *end = out + length;
    if (distance >= 16) {
        do
            memcpy(out, from, 16);
        while (from += 16, (out += 16) < end);
        return;
    }
    /* The match overlaps itself. Each copy doubles the part that is right, until that is a word. */
    for (;;) {
        const uint64_t word = load_le64(from);
        memcpy(out, &word, sizeof word);
        if ((out += MIN(distance, sizeof word)) >= end)
            return;
        if (distance < sizeof word)
            distance *= 2;
        from = out - distance;
    }
}

/* Each turn starts with 56 bits: enough for three look-ups of literals, or for one match. It reads at most 16
 * bytes further than the turn before, which the padding allows. */
static enum status decode_block(struct inflater *inflater, uint8_t *limit)
{
    struct deflate_bits in = inflater->in;
    uint8_t *out = inflater->out;
    const uint8_t *const last_input = inflater->end + sizeof in.bits;
    const uint32_t mask = inflater->literal_code.mask;
    enum status status = STATUS_OK;
    refill(&in);
    uint32_t entry = inflater->literals[in.bits & mask];
    while (out < limit && in.next <= last_input) {
        if (entry >= ONE_LITERAL) {
            UNROLLED
            for (int turn = 0; turn < 3; turn++) {
                memcpy(out, &(uint16_t){(uint16_t)(entry >> 8)}, sizeof(uint16_t));
                out += entry >> LITERAL_COUNT_SHIFT;
                drop(&in, entry);
                if ((entry = inflater->literals[in.bits & mask]) < ONE_LITERAL)
                    break;
            }
            refill(&in);
            if (entry >= ONE_LITERAL)
                continue;
        }
        if (UNLIKELY(entry < SMALLEST_BASE)) {
            if (!entry) {
                entry = long_entry(&inflater->literal_code, in.bits);
                continue;
            }
            if (entry & INVALID) {
                status = STATUS_DECLINED;
            } else {
                drop(&in, entry);
                end_block(inflater);
            }
            break;
        }
        const size_t length = value_of(entry, in.bits);
        drop(&in, entry);
        uint32_t far = inflater->distances[in.bits % COUNT_OF(inflater->distances)];
        if (UNLIKELY(!far))
            far = long_entry(&inflater->distance_code, in.bits);
        const size_t distance = value_of(far, in.bits);
        if (UNLIKELY(far < SMALLEST_BASE || distance > (size_t)(out - inflater->history))) {
            status = STATUS_DECLINED;
            break;
        }
        drop(&in, far);
        entry = inflater->literals[in.bits & mask]; /* a match takes at most 48 of the 64 true bits */
        refill(&in);
        copy_match(out, distance, length);
        out += length;
    }
    inflater->in = in;
    inflater->out = out;
    return status;
}

void inflater_init(struct inflater *inflater, const uint8_t *data, size_t size, uint8_t *out)
{
    inflater->in = (struct deflate_bits){data};
    inflater->end = data + size;
    inflater->history = inflater->out = out;
    inflater->state = BETWEEN_BLOCKS;
    inflater->has_fixed_codes = false;
}

enum status inflate_until(struct inflater *inflater, uint8_t *limit)
{
    while (inflater->out < limit && inflater->state != AT_END) {
        const enum status status = inflater->state == BETWEEN_BLOCKS    ? begin_block(inflater)
                                   : inflater->state == IN_STORED_BLOCK ? copy_stored(inflater, limit)
                                                                        : decode_block(inflater, limit);
        TRY(has_run_dry(inflater) ? STATUS_PNG_CUT_SHORT : status);
    }
    return STATUS_OK;
}
