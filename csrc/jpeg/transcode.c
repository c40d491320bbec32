/* The image is decoded twice: to count its symbols, and to write them in the best codes for those counts. */
#include "jpeg/transcode.h"

#include <stdlib.h>

enum { SYMBOLS = 256, END_OF_BLOCK = 0, SIXTEEN_ZEROS = 0xF0, MAX_DC_SIZE = 11, MAX_AC_SIZE = 10 };
enum { TABLE_SEGMENT_BYTES = 2048 }; /* room for all tables and the frame's and the scan's header */

struct code {
    uint64_t counts[SYMBOLS];
    uint16_t words[SYMBOLS];
    uint8_t lengths[SYMBOLS];
};

struct encoder {
    struct code codes[2][2]; /* DC and AC, for luma and for chroma */
    uint8_t *out;            /* NULL while counting */
    uint64_t bits, symbol_count;
    int bit_count;
};

static void put_bits(struct encoder *encoder, uint32_t bits, int count)
{
    encoder->bits = encoder->bits << count | bits;
    for (encoder->bit_count += count; encoder->bit_count >= 8;)
        if ((*encoder->out++ = (uint8_t)(encoder->bits >> (encoder->bit_count -= 8))) == 0xFF)
            *encoder->out++ = 0;
}

/* False if the value is too large. */
static bool put_symbol(struct encoder *encoder, struct code *code, int run_bits, int value, int max_size)
{
    const int size = value ? 32 - __builtin_clz((unsigned)abs(value)) : 0, symbol = run_bits | (size & 15);
    code->counts[symbol]++;
    encoder->symbol_count++;
    if (encoder->out) {
        put_bits(encoder, code->words[symbol], code->lengths[symbol]);
        put_bits(encoder, (uint32_t)(value - (value < 0)) & ((1u << size) - 1), size);
    }
    return size <= max_size;
}

static bool put_block(struct encoder *encoder, bool is_chroma, const int16_t *block, int *predicted)
{
    struct code *ac = &encoder->codes[1][is_chroma];
    bool fits = put_symbol(encoder, &encoder->codes[0][is_chroma], 0, block[0] - *predicted, MAX_DC_SIZE);
    *predicted = block[0];
    int run = 0;
    for (int place = 1; place < BLOCK_COEFFICIENTS; place++, run++) {
        if (!block[place])
            continue;
        for (; run >= 16; run -= 16)
            put_symbol(encoder, ac, SIXTEEN_ZEROS, 0, 0);
        fits &= put_symbol(encoder, ac, run << 4, block[place], MAX_AC_SIZE);
        run = -1;
    }
    return fits && (!run || put_symbol(encoder, ac, END_OF_BLOCK, 0, 0));
}

static enum status put_scan(struct encoder *encoder, struct multiscan_decoder *decoder)
{
    const struct jpeg_header *header = &decoder->header;
    int predicted[MAX_COMPONENTS] = {0};
    for (int row = 0; row < header->mcus_down; row++) {
        TRY(multiscan_decode_row(decoder, row));
        for (int column = 0; column < header->mcus_across; column++) {
            for (int index = 0; index < header->component_count; index++) {
                const struct block_rows *rows = &decoder->blocks[index];
                for (int block = 0; block < rows->across * rows->down; block++) {
                    const int at =
                        block / rows->across * rows->stride + column * rows->across + block % rows->across;
                    if (!put_block(encoder, index > 0, rows->coefficients[at], &predicted[index]))
                        return STATUS_DECLINED;
                }
            }
        }
    }
    return STATUS_OK;
}

/* The lightest tree, other than `taken`. Of equals it is the last, so that the reserved symbol ends up
 * deepest. */
static int lightest(const uint64_t weights[], int taken)
{
    int found = -1;
    for (int tree = 0; tree <= SYMBOLS; tree++)
        if (weights[tree] && tree != taken && (found < 0 || weights[tree] <= weights[found]))
            found = tree;
    return found;
}

/* Huffman's construction, with one more symbol that keeps the code of all ones unused (T.81, K.2). While it
 * comes out too deep, the counts are halved, which evens them out. */
static void choose_lengths(struct code *code)
{
    for (int halvings = 0, longest = MAX_CODE_BITS + 1; longest > MAX_CODE_BITS; halvings++) {
        uint64_t weights[SYMBOLS + 1] = {[SYMBOLS] = 1};
        int tree_of[SYMBOLS];
        for (int symbol = 0; symbol < SYMBOLS; symbol++) {
            weights[symbol] = code->counts[symbol] ? MAX(code->counts[symbol] >> halvings, 1) : 0;
            tree_of[symbol] = symbol;
            code->lengths[symbol] = 0;
        }
        longest = 0;
        for (int first, second; (second = lightest(weights, first = lightest(weights, -1))) >= 0;) {
            weights[first] += weights[second];
            weights[second] = 0;
            for (int symbol = 0; symbol < SYMBOLS; symbol++) {
                if (tree_of[symbol] == first || tree_of[symbol] == second) {
                    tree_of[symbol] = first;
                    code->lengths[symbol]++;
                    longest = MAX(longest, code->lengths[symbol]);
                }
            }
        }
    }
}

static uint8_t *put_bytes(uint8_t *out, const void *bytes, size_t size)
{
    return (uint8_t *)memcpy(out, bytes, size) + size;
}

/* Its content has been written from `start` + 4 to `end`. */
static uint8_t *finish_segment(uint8_t *start, uint8_t marker, uint8_t *end)
{
    const size_t length = (size_t)(end - start) - 2;
    put_bytes(start, (uint8_t[]){0xFF, marker, (uint8_t)(length >> 8), (uint8_t)length}, 4);
    return end;
}

static uint8_t *put_code(uint8_t *start, struct code *code, uint8_t name)
{
    choose_lengths(code);
    start[4] = name;
    uint8_t *counts = memset(start + 5, 0, MAX_CODE_BITS), *out = counts + MAX_CODE_BITS;
    for (uint32_t length = 1, word = 0; length <= MAX_CODE_BITS; length++, word *= 2) {
        for (int symbol = 0; symbol < SYMBOLS; symbol++) {
            if (code->lengths[symbol] == length) {
                code->words[symbol] = (uint16_t)word++;
                counts[length - 1]++;
                *out++ = (uint8_t)symbol;
            }
        }
    }
    return finish_segment(start, MARKER_DHT, out);
}

/* The header has been parsed, so its segments are in bounds. An index of further images would point nowhere.
 */
static uint8_t *copy_metadata(uint8_t *out, const uint8_t *at)
{
    out = put_bytes(out, at, 2);
    for (at += 2; at[1] != MARKER_SOS;) {
        const size_t size = at[1] == 0xFF ? 1 : 2u + load_be16(at + 2);
        if (jpeg_is_metadata(at[1]) && (size < 8 || memcmp(at + 4, "MPF", 4)))
            out = put_bytes(out, at, size);
        at += size;
    }
    return out;
}

static uint8_t *put_headers(uint8_t *out, struct encoder *encoder, const struct jpeg_header *header)
{
    const int count = header->component_count;
    uint8_t frame[6 + 3 * MAX_PLANES] = {
        8, header->height >> 8, header->height & 255, header->width >> 8, header->width & 255, count};
    uint8_t scan[4 + 2 * MAX_PLANES] = {count};
    bool is_extended = false;
    for (int index = 0; index < count; index++) {
        const struct jpeg_component *component = &header->components[index];
        const struct quant_spec quant = component->quant;
        const int slot = index == 2 && quant.bytes == component[-1].quant.bytes ? 1 : index;
        if (slot == index) {
            out[4] = (uint8_t)(quant.is_wide << 4 | slot);
            out = finish_segment(out, MARKER_DQT,
                                 put_bytes(out + 5, quant.bytes, BLOCK_COEFFICIENTS << quant.is_wide));
        }
        is_extended |= quant.is_wide;
        put_bytes(frame + 6 + 3 * index,
                  (uint8_t[]){component->id, component->across << 4 | component->down, slot}, 3);
        put_bytes(scan + 1 + 2 * index, (uint8_t[]){component->id, index ? 0x11 : 0}, 2);
    }
    out = finish_segment(out, is_extended ? MARKER_SOF1 : MARKER_SOF0,
                         put_bytes(out + 4, frame, 6 + 3 * (size_t)count));
    for (int is_chroma = 0; is_chroma <= (count > 1); is_chroma++)
        for (int is_ac = 0; is_ac < 2; is_ac++)
            out = put_code(out, &encoder->codes[is_ac][is_chroma], (uint8_t)(is_ac << 4 | is_chroma));
    scan[2 + 2 * count] = BLOCK_COEFFICIENTS - 1;
    return finish_segment(out, MARKER_SOS, put_bytes(out + 4, scan, 4 + 2 * (size_t)count));
}

enum status jpeg_transcode(struct multiscan_decoder *decoder, const uint8_t *source, struct bytes *result)
{
    enum { SYMBOL_BYTES = 2 * CEIL_DIV(MAX_CODE_BITS + MAX_DC_SIZE, 8) }; /* at most, and all stuffed */
    const struct jpeg_header *header = &decoder->header;
    struct encoder encoder = {0};
    TRY(jpeg_has_common_layout(header) ? put_scan(&encoder, decoder) : STATUS_DECLINED);
    const size_t room =
        (size_t)(header->end - source) + TABLE_SEGMENT_BYTES + encoder.symbol_count * SYMBOL_BYTES;
    if (!(result->data = scratch_alloc(decoder->scratch, room)))
        return STATUS_NO_MEMORY;
    encoder.out = put_headers(copy_metadata(result->data, source), &encoder, header);
    TRY(put_scan(&encoder, decoder));
    put_bits(&encoder, 0x7F, 7);
    result->size = (size_t)(put_bytes(encoder.out, (uint8_t[]){0xFF, MARKER_EOI}, 2) - result->data);
    return STATUS_OK;
}
