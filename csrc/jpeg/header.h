/* The marker segments before each of a JPEG's scans (ITU-T T.81, annex B). */
#ifndef RECIO_JPEG_HEADER_H
#define RECIO_JPEG_HEADER_H

#include "base/common.h"
#include "base/status.h"

enum { BLOCK_SIDE = 8, BLOCK_COEFFICIENTS = 64, MAX_CODE_BITS = 16 };
enum { MAX_COMPONENTS = 4, MAX_SAMPLING = 4, TABLE_SLOTS = 4 };
enum {
    MARKER_SOF0 = 0xC0,
    MARKER_SOF1 = 0xC1,
    MARKER_SOF2 = 0xC2,
    MARKER_DHT = 0xC4,
    MARKER_RST0 = 0xD0,
    MARKER_SOI = 0xD8,
    MARKER_EOI = 0xD9,
    MARKER_SOS = 0xDA,
    MARKER_DQT = 0xDB,
    MARKER_DRI = 0xDD,
    MARKER_APP0 = 0xE0,
    MARKER_APP1 = 0xE1,
    MARKER_APP14 = 0xEE,
    MARKER_APP15 = 0xEF,
    MARKER_COM = 0xFE,
};
enum jpeg_color { JPEG_GRAY, JPEG_YCC, JPEG_RGB, JPEG_CMYK, JPEG_YCCK };

/* A table as a DHT segment has it: how many codes there are of each length, then their symbols. */
struct huffman_spec {
    const uint8_t *bytes;
    int size;
};

struct quant_spec {
    const uint8_t *bytes; /* in zigzag order */
    bool is_wide;
};

struct jpeg_component {
    int id, quant_slot;
    int across, down;           /* its blocks in an MCU */
    int width, height;          /* in samples */
    struct quant_spec quant;    /* as of its first scan */
    struct huffman_spec dc, ac; /* as of its latest */
};

/* What one scan holds. Alone in a scan, a component has an MCU for each block. */
struct scan_header {
    int component_count;
    uint8_t components[MAX_COMPONENTS]; /* places in the frame, ascending */
    int first, last;                    /* coefficients, in zigzag order */
    int earlier_bit, bit; /* the lowest bit so far (0 in their first scan), and after this scan */
    int mcus_across, mcus_down;
    int restart_interval; /* in MCUs; the whole scan when it has no restart markers */
};

struct jpeg_header {
    int width, height;
    int component_count, color;
    bool is_progressive;
    int max_across, max_down; /* of the components */
    int mcus_across, mcus_down;
    int orientation; /* from EXIF; 0 without */
    const uint8_t *xmp;
    size_t xmp_size;
    struct jpeg_component components[MAX_COMPONENTS];

    struct scan_header scan;
    const uint8_t *scan_data, *end;

    /* What the segments have defined so far. */
    struct quant_spec quant[TABLE_SLOTS];
    struct huffman_spec huffman[2][TABLE_SLOTS];
    int restart_interval, adobe_transform;
    bool has_jfif, has_exif;
};

/* Reads up to the first scan's data. Declines all but 8-bit Huffman JPEG, and anything irregular. */
enum status jpeg_parse_header(const uint8_t *data, size_t size, struct jpeg_header *header);
/* Goes on from the marker behind a scan to the next one's data. At the end marker, `scan_data` becomes NULL.
 */
enum status jpeg_parse_next_scan(struct jpeg_header *header, const uint8_t *marker);

/* Whether it is gray, or YCbCr in 4:4:4, 4:2:2, 4:4:0 or 4:2:0. */
bool jpeg_has_common_layout(const struct jpeg_header *header);

static inline bool jpeg_is_baseline(const struct jpeg_header *header)
{
    return !header->is_progressive && header->scan.component_count == header->component_count &&
           jpeg_has_common_layout(header);
}

static inline bool jpeg_is_metadata(int marker)
{
    return (marker >= MARKER_APP0 && marker <= MARKER_APP15) || marker == MARKER_COM;
}

#endif
