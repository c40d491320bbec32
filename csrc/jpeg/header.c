#include "jpeg/header.h"

#include "jpeg/exif.h"

enum {
    MARKER_SOF0 = 0xC0,
    MARKER_SOF1 = 0xC1,
    MARKER_DHT = 0xC4,
    MARKER_SOI = 0xD8,
    MARKER_SOS = 0xDA,
    MARKER_DQT = 0xDB,
    MARKER_DRI = 0xDD,
    MARKER_APP0 = 0xE0,
    MARKER_APP1 = 0xE1,
    MARKER_APP14 = 0xEE,
    MARKER_APP15 = 0xEF,
    MARKER_COM = 0xFE,
};
enum { TABLE_SLOTS = 4, ADOBE_YCC = 1, NO_ADOBE_MARKER = -1 };
/* Bit positions are 32 bits wide. */
enum { MAX_SCAN_BYTES = 1 << 28 };

/* What the segments define, until the scan header picks from it. */
struct definitions {
    const uint8_t *quant[TABLE_SLOTS];
    bool wide_quant[TABLE_SLOTS];
    struct huffman_spec huffman[2][TABLE_SLOTS];
    const uint8_t *frame_components; /* three bytes each: id, sampling, quantisation table */
    bool jfif, exif;
    int adobe_transform;
};

static bool parse_quant(struct definitions *defined, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        int wide = *at >> 4, slot = *at & 15;
        if (wide > 1 || slot >= TABLE_SLOTS || end - ++at < BLOCK_COEFFICIENTS << wide)
            return false;
        defined->quant[slot] = at;
        defined->wide_quant[slot] = wide;
        at += BLOCK_COEFFICIENTS << wide;
    }
    return true;
}

static bool parse_huffman(struct definitions *defined, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        int is_ac = *at >> 4, slot = *at & 15, symbols = 0;
        if (is_ac > 1 || slot >= TABLE_SLOTS || end - ++at < MAX_CODE_BITS)
            return false;
        for (int length = 0; length < MAX_CODE_BITS; length++)
            symbols += at[length];
        if (symbols > 256 || end - at < MAX_CODE_BITS + symbols)
            return false;
        defined->huffman[is_ac][slot] = (struct huffman_spec){at, MAX_CODE_BITS + symbols};
        at += MAX_CODE_BITS + symbols;
    }
    return true;
}

static bool parse_frame(struct jpeg_header *header, struct definitions *defined, const uint8_t *at, int size)
{
    if (defined->frame_components || size < 6 || at[0] != 8 || size != 6 + 3 * at[5])
        return false;
    header->height = load_be16(at + 1);
    header->width = load_be16(at + 3);
    header->component_count = at[5];
    if (!header->width || !header->height || (at[5] != 1 && at[5] != 3))
        return false;
    const uint8_t *components = defined->frame_components = at + 6;
    int across = components[1] >> 4, down = components[1] & 15;
    if (across < 1 || across > 2 || down < 1 || down > 2)
        return false;
    if (header->component_count == 1)
        across = down = 1; /* a lone component is not interleaved (A.2.2) */
    else if (components[4] != 0x11 || components[7] != 0x11)
        return false;
    /* The reference decoder has another upsampling rule for chroma at most two samples wide. */
    if (across == 2 && header->width <= 4)
        return false;
    header->luma_across = across;
    header->luma_down = down;
    header->mcus_across = CEIL_DIV(header->width, BLOCK_SIDE * across);
    header->mcus_down = CEIL_DIV(header->height, BLOCK_SIDE * down);
    return true;
}

static bool is_ycc(const struct definitions *defined)
{
    const uint8_t *components = defined->frame_components;
    if (defined->jfif)
        return true;
    if (defined->adobe_transform != NO_ADOBE_MARKER)
        return defined->adobe_transform == ADOBE_YCC;
    return components[0] != 'R' || components[3] != 'G' || components[6] != 'B';
}

static bool parse_scan(struct jpeg_header *header, const struct definitions *defined, const uint8_t *at,
                       int size)
{
    int count = header->component_count;
    if (!defined->frame_components || size != 4 + 2 * count || *at++ != count)
        return false;
    for (int index = 0; index < count; index++, at += 2) {
        const uint8_t *in_frame = defined->frame_components + 3 * index;
        int quant = in_frame[2], dc = at[1] >> 4, ac = at[1] & 15;
        if (at[0] != in_frame[0] || quant >= TABLE_SLOTS || dc >= TABLE_SLOTS || ac >= TABLE_SLOTS)
            return false;
        struct jpeg_component *component = &header->components[index];
        *component = (struct jpeg_component){defined->quant[quant], defined->wide_quant[quant],
                                             defined->huffman[0][dc], defined->huffman[1][ac]};
        if (!component->quant || !component->dc.bytes || !component->ac.bytes)
            return false;
    }
    return at[0] == 0 && at[1] == BLOCK_COEFFICIENTS - 1 && at[2] == 0 && (count == 1 || is_ycc(defined));
}

static bool parse_segment(struct jpeg_header *header, struct definitions *defined, int marker,
                          const uint8_t *at, int size)
{
    switch (marker) {
    case MARKER_SOF0:
    case MARKER_SOF1:
        return parse_frame(header, defined, at, size);
    case MARKER_DQT:
        return parse_quant(defined, at, at + size);
    case MARKER_DHT:
        return parse_huffman(defined, at, at + size);
    case MARKER_SOS:
        return parse_scan(header, defined, at, size);
    case MARKER_DRI:
        if (size == 2)
            header->restart_interval = load_be16(at);
        return size == 2;
    case MARKER_APP0:
        defined->jfif |= size >= 14 && !memcmp(at, "JFIF", 5);
        return true;
    case MARKER_APP1:
        if (!defined->exif && size >= 6 && !memcmp(at, "Exif\0", 6)) {
            defined->exif = true;
            header->orientation = exif_orientation(at + 6, (size_t)size - 6);
        }
        return true;
    case MARKER_APP14:
        if (size >= 12 && !memcmp(at, "Adobe", 5))
            defined->adobe_transform = at[11];
        return true;
    default:
        return (marker > MARKER_APP0 && marker <= MARKER_APP15) || marker == MARKER_COM;
    }
}

/* Checked before anyone allocates for the size that the header claims. */
static bool has_room_for_its_blocks(const struct jpeg_header *header)
{
    enum { MIN_BLOCK_BITS = 2 }; /* a DC code and an end-of-block code */
    int mcu_blocks = header->luma_across * header->luma_down + header->component_count - 1;
    int64_t blocks = (int64_t)header->mcus_across * header->mcus_down * mcu_blocks;
    return blocks * MIN_BLOCK_BITS <= 8 * (header->end - header->scan);
}

enum status jpeg_parse_header(const uint8_t *data, size_t size, struct jpeg_header *header)
{
    *header = (struct jpeg_header){.orientation = 1, .end = data + size};
    if (size < 2 || size > MAX_SCAN_BYTES || data[0] != 0xFF || data[1] != MARKER_SOI)
        return STATUS_DECLINED;
    struct definitions defined = {.adobe_transform = NO_ADOBE_MARKER};
    const uint8_t *at = data + 2;
    for (int marker = 0; marker != MARKER_SOS;) {
        if (header->end - at < 4 || at[0] != 0xFF)
            return STATUS_DECLINED;
        marker = at[1];
        if (marker == 0xFF) { /* a fill byte */
            at++;
            continue;
        }
        int length = load_be16(at + 2);
        if (length < 2 || length > header->end - at - 2 ||
            !parse_segment(header, &defined, marker, at + 4, length - 2))
            return STATUS_DECLINED;
        at += 2 + length;
    }
    header->scan = at;
    if (!header->restart_interval)
        header->restart_interval = header->mcus_across * header->mcus_down;
    if ((int64_t)header->width * header->height > MAX_PIXELS)
        return STATUS_TOO_MANY_PIXELS;
    return has_room_for_its_blocks(header) ? STATUS_OK : STATUS_DECLINED;
}
