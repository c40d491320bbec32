#include "jpeg/multiscan.h"

#include "base/clock.h"
#include "kernels.h"

enum { RING_MCU_ROWS = 2, LOWEST_BIT_LIMIT = 13, NOT_SEEN = 255 };
/* If one of these first coefficients stays incomplete, libjpeg smooths the blocks with guesses. */
enum { SMOOTHED_COEFFICIENTS = 10 };

/* Notes the lowest known bit of each coefficient. False if the scan may not come now (G.1.1.1). */
static bool follows_in_order(const struct jpeg_header *header, uint8_t lowest_bits[][BLOCK_COEFFICIENTS])
{
    const struct scan_header *scan = &header->scan;
    if (scan->first > scan->last || scan->last >= BLOCK_COEFFICIENTS || scan->bit > LOWEST_BIT_LIMIT ||
        (scan->earlier_bit && scan->bit != scan->earlier_bit - 1) ||
        (header->is_progressive && scan->last && (!scan->first || scan->component_count > 1)))
        return false;
    for (int index = 0; index < scan->component_count; index++) {
        uint8_t *bits = lowest_bits[scan->components[index]];
        for (int place = scan->first; place <= scan->last; place++) {
            if (bits[place] != (scan->earlier_bit ? scan->earlier_bit : NOT_SEEN) ||
                (place && bits[0] == NOT_SEEN))
                return false;
            bits[place] = (uint8_t)scan->bit;
        }
    }
    return true;
}

static enum status read_scans(struct multiscan_decoder *decoder)
{
    struct jpeg_header *header = &decoder->header;
    uint8_t lowest_bits[MAX_COMPONENTS][BLOCK_COEFFICIENTS];
    memset(lowest_bits, NOT_SEEN, sizeof lowest_bits);
    uint8_t *data = scratch_alloc(decoder->scratch,
                                  (size_t)(header->end - header->scan_data) + MAX_SCANS * SCAN_PADDING_BYTES);
    decoder->scans = scratch_alloc(decoder->scratch, MAX_SCANS * sizeof *decoder->scans);
    if (!data || !decoder->scans)
        return STATUS_NO_MEMORY;
    for (decoder->scan_count = 0; header->scan_data;) {
        if (decoder->scan_count == MAX_SCANS || !follows_in_order(header, lowest_bits))
            return STATUS_DECLINED;
        struct scan_decoder *scan = &decoder->scans[decoder->scan_count++];
        TRY(scan_decoder_init(scan, header, decoder->scratch));
        TRY(jpeg_unstuff_scan(header, &data, decoder->scratch, &scan->scan));
        TRY(scan->scan.next_marker ? jpeg_parse_next_scan(header, scan->scan.next_marker) : STATUS_DECLINED);
    }
    for (int index = 0; index < header->component_count; index++)
        if (memcmp(lowest_bits[index], (uint8_t[SMOOTHED_COEFFICIENTS]){0}, SMOOTHED_COEFFICIENTS))
            return STATUS_DECLINED;
    return STATUS_OK;
}

static enum status allocate_blocks(struct multiscan_decoder *decoder)
{
    for (int index = 0; index < decoder->header.component_count; index++) {
        const struct jpeg_component *component = &decoder->header.components[index];
        const int stride = decoder->header.mcus_across * component->across;
        const size_t count = (size_t)stride * component->down;
        struct block_rows *rows = &decoder->blocks[index];
        *rows = (struct block_rows){scratch_alloc(decoder->scratch, count * sizeof *rows->coefficients),
                                    scratch_alloc(decoder->scratch, count * sizeof *rows->nonzero),
                                    component->across, component->down, stride};
        if (!rows->coefficients || !rows->nonzero)
            return STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

/* A point is as much of a cursor as its scan uses. */
static size_t point_bytes(const struct scan_header *scan)
{
    const size_t carried = scan->first ? 1 : scan->earlier_bit ? 0 : (size_t)scan->component_count;
    return offsetof(struct scan_cursor, carried) + carried * sizeof(int16_t);
}

size_t multiscan_points_bytes(const struct multiscan_decoder *decoder)
{
    size_t bytes = 0;
    for (const struct scan_decoder *each = decoder->scans; each < decoder->scans + decoder->scan_count;
         each++)
        bytes += point_bytes(&each->header) * each->header.mcus_down;
    return bytes;
}

/* Only the MCUs from `first` to `end` get their coefficients. `found`, if given, receives the row's points.
 */
static enum status decode_row(struct multiscan_decoder *decoder, int row, int first, int end, uint8_t *found)
{
    for (struct block_rows *rows = decoder->blocks; rows < decoder->blocks + decoder->header.component_count;
         rows++) {
        rows->first_wanted = first * rows->across;
        memset(rows->nonzero, 0, (size_t)rows->stride * rows->down * sizeof *rows->nonzero);
        for (int y = 0; y < rows->down; y++)
            memset(rows->coefficients + y * rows->stride + rows->first_wanted, 0,
                   (size_t)(end - first) * rows->across * sizeof *rows->coefficients);
    }
    size_t points_at = 0;
    for (struct scan_decoder *each = decoder->scans; each < decoder->scans + decoder->scan_count; each++) {
        const struct scan_header *scan = &each->header;
        const struct block_rows *own = &decoder->blocks[scan->components[0]];
        const int across = scan->component_count == 1 ? own->across : 1;
        const int down = scan->component_count == 1 ? own->down : 1;
        const size_t size = point_bytes(scan);
        /* Without points, a row starts where the one before it ends. */
        const int count = decoder->points ? MIN(end * across, scan->mcus_across) : scan->mcus_across;
        const bool needs_only_dc =
            decoder->samples.side == 1 && decoder->samples.rings[scan->components[0]].side == 1;
        for (int y = row * down;
             y < MIN((row + 1) * down, scan->mcus_down) && !(scan->first && needs_only_dc); y++) {
            if (decoder->points)
                memcpy(&each->cursor, decoder->points + points_at + y * size, size);
            if (found)
                memcpy(found + points_at + y * size, &each->cursor, size);
            TRY(scan_decode_row(each, y, count, decoder->blocks));
        }
        points_at += size * scan->mcus_down;
    }
    return STATUS_OK;
}

enum status multiscan_decode_row(struct multiscan_decoder *decoder, int row)
{
    return decode_row(decoder, row, 0, decoder->header.mcus_across, NULL);
}

static enum status pass_row(struct multiscan_decoder *decoder, int row, uint8_t *found)
{
    return decode_row(decoder, row, decoder->header.mcus_across, decoder->header.mcus_across, found);
}

enum status multiscan_find_points(struct multiscan_decoder *decoder, uint8_t *points)
{
    for (int row = 0; row < decoder->header.mcus_down; row++)
        TRY(pass_row(decoder, row, points));
    return STATUS_OK;
}

static void reconstruct(const struct multiscan_decoder *decoder, int row)
{
    const struct jpeg_samples *samples = &decoder->samples;
    for (int index = 0; index < decoder->header.component_count; index++) {
        const struct block_rows *rows = &decoder->blocks[index];
        const struct sample_ring *ring = &samples->rings[index];
        for (int y = 0; y < rows->down; y++)
            jpeg_samples_transform(samples, index, 0, (row * rows->down + y) * ring->side, ring->side,
                                   rows->coefficients[y * rows->stride + rows->first_wanted],
                                   BLOCK_COEFFICIENTS,
                                   (samples->end_column - samples->first_column) * rows->across);
    }
    jpeg_samples_finish_row(samples, row);
}

static enum status read_row(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    struct multiscan_decoder *decoder = (struct multiscan_decoder *)picture;
    const struct jpeg_samples *samples = &decoder->samples;
    int first, last;
    jpeg_samples_needed(samples, y, &first, &last);
    for (int row; (row = decoder->next_row) <= last; decoder->next_row++) {
        const int64_t start = clock_nanoseconds();
        if (row >= first) {
            TRY(decode_row(decoder, row, samples->first_column, samples->end_column, NULL));
            reconstruct(decoder, row);
        } else if (!decoder->points) {
            TRY(pass_row(decoder, row, NULL));
        }
        picture->nanoseconds += clock_nanoseconds() - start;
    }
    jpeg_samples_read(samples, y, picture->planes, rows);
    return STATUS_OK;
}

static enum status select_region(struct picture *picture, struct rect region)
{
    struct multiscan_decoder *decoder = (struct multiscan_decoder *)picture;
    decoder->next_row = 0;
    return jpeg_samples_select(&decoder->samples, &decoder->header, region, RING_MCU_ROWS, decoder->scratch);
}

static enum status reduce(struct picture *picture, int scale)
{
    jpeg_samples_reduce(&((struct multiscan_decoder *)picture)->samples, picture, scale);
    return STATUS_OK;
}

enum status multiscan_open(struct multiscan_decoder *decoder, const uint8_t *data, size_t size,
                           struct scratch *scratch)
{
    const struct jpeg_header *header = &decoder->header;
    const enum status status = jpeg_parse_header(data, size, &decoder->header);
    decoder->picture = (struct picture){
        header->width, header->height,  MIN(header->component_count, MAX_PLANES), 1, select_region,
        read_row,      .reduce = reduce};
    decoder->samples.side = BLOCK_SIDE;
    decoder->scratch = scratch;
    decoder->points = NULL;
    TRY(status);
    TRY(read_scans(decoder));
    return allocate_blocks(decoder);
}
