#include "jpeg/header.h"

#include "jpeg/exif.h"

enum { ADOBE_UNTRANSFORMED = 0, NO_ADOBE_MARKER = -1, MAX_SCAN_MCU_BLOCKS = 10 };
/* Bit positions are 32 bits wide. */
enum { MAX_SCAN_BYTES = 1 << 28 };

static const char XMP_START[] = "http://ns.adobe.com/xap/1.0/";

static bool parse_quant(struct jpeg_header *header, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        int wide = *at >> 4, slot = *at & 15;
        if (wide > 1 || slot >= TABLE_SLOTS || end - ++at < BLOCK_COEFFICIENTS << wide)
            return false;
        header->quant[slot] = (struct quant_spec){at, wide};
        at += BLOCK_COEFFICIENTS << wide;
    }
    return true;
}

static bool parse_huffman(struct jpeg_header *header, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        int is_ac = *at >> 4, slot = *at & 15, symbols = 0;
        if (is_ac > 1 || slot >= TABLE_SLOTS || end - ++at < MAX_CODE_BITS)
            return false;
        for (int length = 0; length < MAX_CODE_BITS; length++)
            symbols += at[length];
        if (symbols > 256 || end - at < MAX_CODE_BITS + symbols)
            return false;
        header->huffman[is_ac][slot] = (struct huffman_spec){at, MAX_CODE_BITS + symbols};
        at += MAX_CODE_BITS + symbols;
    }
    return true;
}

static bool parse_frame(struct jpeg_header *header, const uint8_t *at, int size)
{
    if (header->component_count || size < 6 || at[0] != 8 || size != 6 + 3 * at[5])
        return false;
    header->height = load_be16(at + 1);
    header->width = load_be16(at + 3);
    const int count = header->component_count = at[5];
    if (!header->width || !header->height || (count != 1 && count != 3 && count != 4))
        return false;
    for (int index = 0; index < count; index++) {
        const uint8_t *given = at + 6 + 3 * index;
        int across = given[1] >> 4, down = given[1] & 15;
        if (across < 1 || across > MAX_SAMPLING || down < 1 || down > MAX_SAMPLING || given[2] >= TABLE_SLOTS)
            return false;
        if (count == 1)
            across = down = 1; /* a lone component is not interleaved (A.2.2) */
        header->components[index] = (struct jpeg_component){given[0], given[2], across, down};
        header->max_across = MAX(header->max_across, across);
        header->max_down = MAX(header->max_down, down);
    }
    for (struct jpeg_component *each = header->components; each < header->components + count; each++) {
        if (header->max_across % each->across || header->max_down % each->down)
            return false;
        each->width = CEIL_DIV(header->width * each->across, header->max_across);
        each->height = CEIL_DIV(header->height * each->down, header->max_down);
    }
    header->mcus_across = CEIL_DIV(header->width, BLOCK_SIDE * header->max_across);
    header->mcus_down = CEIL_DIV(header->height, BLOCK_SIDE * header->max_down);
    return true;
}

/* T.81 leaves this to the applications' markers. Without one, the components' names are the last hint. */
static int color_of(const struct jpeg_header *header)
{
    const struct jpeg_component *components = header->components;
    const bool has_adobe = header->adobe_transform != NO_ADOBE_MARKER;
    if (header->component_count != 3)
        return header->component_count == 1                                  ? JPEG_GRAY
               : has_adobe && header->adobe_transform != ADOBE_UNTRANSFORMED ? JPEG_YCCK
                                                                             : JPEG_CMYK;
    const bool is_rgb = has_adobe
                            ? header->adobe_transform == ADOBE_UNTRANSFORMED
                            : components[0].id == 'R' && components[1].id == 'G' && components[2].id == 'B';
    return is_rgb && !header->has_jfif ? JPEG_RGB : JPEG_YCC;
}

static bool parse_scan(struct jpeg_header *header, const uint8_t *at, int size)
{
    const int count = size ? *at++ : 0;
    if (count < 1 || count > header->component_count || size != 4 + 2 * count)
        return false;
    const uint8_t *band = at + 2 * count;
    struct scan_header *scan = &header->scan;
    *scan = (struct scan_header){
        count, {0}, band[0], band[1], band[2] >> 4, band[2] & 15, header->mcus_across, header->mcus_down};
    int blocks = 0;
    for (int index = 0, place = 0; index < count; index++, place++, at += 2) {
        while (place < header->component_count && header->components[place].id != at[0])
            place++;
        const int dc = at[1] >> 4, ac = at[1] & 15;
        if (place == header->component_count || dc >= TABLE_SLOTS || ac >= TABLE_SLOTS)
            return false;
        struct jpeg_component *component = &header->components[scan->components[index] = (uint8_t)place];
        if (!component->quant.bytes)
            component->quant = header->quant[component->quant_slot];
        component->dc = header->huffman[0][dc];
        component->ac = header->huffman[1][ac];
        if (!component->quant.bytes || (!component->dc.bytes && !scan->first && !scan->earlier_bit) ||
            (!component->ac.bytes && scan->last))
            return false;
        blocks += component->across * component->down;
        if (count == 1) {
            scan->mcus_across = CEIL_DIV(component->width, BLOCK_SIDE);
            scan->mcus_down = CEIL_DIV(component->height, BLOCK_SIDE);
        }
    }
    scan->restart_interval =
        header->restart_interval ? header->restart_interval : scan->mcus_across * scan->mcus_down;
    const bool is_whole = scan->first == 0 && scan->last == BLOCK_COEFFICIENTS - 1 && !band[2];
    return (count == 1 || blocks <= MAX_SCAN_MCU_BLOCKS) && (header->is_progressive || is_whole);
}

static bool parse_segment(struct jpeg_header *header, int marker, const uint8_t *at, int size)
{
    switch (marker) {
    case MARKER_SOF0:
    case MARKER_SOF1:
    case MARKER_SOF2:
        header->is_progressive = marker == MARKER_SOF2;
        return parse_frame(header, at, size);
    case MARKER_DQT:
        return parse_quant(header, at, at + size);
    case MARKER_DHT:
        return parse_huffman(header, at, at + size);
    case MARKER_SOS:
        return parse_scan(header, at, size);
    case MARKER_DRI:
        if (size == 2)
            header->restart_interval = load_be16(at);
        return size == 2;
    case MARKER_APP0:
        header->has_jfif |= size >= 14 && !memcmp(at, "JFIF", 5);
        return true;
    case MARKER_APP1:
        if (!header->has_exif && size >= 6 && !memcmp(at, "Exif\0", 6)) {
            header->has_exif = true;
            header->orientation = exif_orientation(at, (size_t)size);
        } else if (size >= (int)sizeof XMP_START && !memcmp(at, XMP_START, sizeof XMP_START)) {
            header->xmp = at;
            header->xmp_size = (size_t)size;
        }
        return true;
    case MARKER_APP14:
        if (size >= 12 && !memcmp(at, "Adobe", 5))
            header->adobe_transform = at[11];
        return true;
    default:
        return jpeg_is_metadata(marker);
    }
}

enum status jpeg_parse_next_scan(struct jpeg_header *header, const uint8_t *at)
{
    header->scan_data = NULL;
    for (int marker = 0; marker != MARKER_SOS;) {
        if (header->end - at < 2 || at[0] != 0xFF)
            return STATUS_DECLINED;
        marker = at[1];
        if (marker == MARKER_EOI)
            return STATUS_OK;
        if (marker == 0xFF) { /* a fill byte */
            at++;
            continue;
        }
        int length = header->end - at < 4 ? 0 : load_be16(at + 2);
        if (length < 2 || length > header->end - at - 2 || !parse_segment(header, marker, at + 4, length - 2))
            return STATUS_DECLINED;
        at += 2 + length;
    }
    header->scan_data = at;
    return STATUS_OK;
}

/* Checked before anyone allocates for the size that the header claims. */
static bool has_room_for_its_blocks(const struct jpeg_header *header)
{
    const int least_bits = header->is_progressive ? 1 : 2; /* a DC code, and an end-of-block code */
    int64_t blocks = 0;
    for (const struct jpeg_component *each = header->components;
         each < header->components + header->component_count; each++)
        blocks += (int64_t)CEIL_DIV(each->width, BLOCK_SIDE) * CEIL_DIV(each->height, BLOCK_SIDE);
    return blocks * least_bits <= 8 * (header->end - header->scan_data);
}

enum status jpeg_parse_header(const uint8_t *data, size_t size, struct jpeg_header *header)
{
    *header = (struct jpeg_header){.end = data + size, .adobe_transform = NO_ADOBE_MARKER};
    if (size < 2 || size > MAX_SCAN_BYTES || data[0] != 0xFF || data[1] != MARKER_SOI ||
        jpeg_parse_next_scan(header, data + 2) != STATUS_OK || !header->scan_data)
        return STATUS_DECLINED;
    header->color = color_of(header);
    header->has_exif = true; /* what follows a scan does not count */
    if ((int64_t)header->width * header->height > MAX_PIXELS)
        return STATUS_TOO_MANY_PIXELS;
    return has_room_for_its_blocks(header) ? STATUS_OK : STATUS_DECLINED;
}

bool jpeg_has_common_layout(const struct jpeg_header *header)
{
    const struct jpeg_component *chroma = header->components + 1;
    /* The reference decoder has another upsampling rule for chroma at most two samples wide. */
    return header->color == JPEG_GRAY ||
           (header->color == JPEG_YCC && header->max_across <= 2 && header->max_down <= 2 &&
            chroma[0].across * chroma[0].down * chroma[1].across * chroma[1].down == 1 &&
            (header->max_across == 1 || chroma->width > 2));
}
