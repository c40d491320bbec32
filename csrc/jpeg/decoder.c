#include "jpeg/decoder.h"

#include "base/clock.h"
#include "kernels.h"

enum { RING_MCU_ROWS = 8 };

static size_t mcu_bytes(const struct jpeg_decoder *decoder)
{
    return (size_t)decoder->tables.mcu.padded_blocks * DECODE_BLOCK_BYTES;
}

static void start_run(struct jpeg_decoder *decoder, int index, int row, int column, struct seek_point from)
{
    const struct jpeg_header *header = &decoder->header;
    struct run *run = &decoder->runs[index];
    struct decode_lane *lane = &decoder->lanes[index];
    int to_restart =
        header->scan.restart_interval - (row * header->mcus_across + column) % header->scan.restart_interval;
    *run = (struct run){run->coefficients,
                        row,
                        column,
                        MIN(decoder->samples.end_column - column, to_restart),
                        {from.dc[0], from.dc[1], from.dc[2]}};
    /* Stored points are not trusted to lie within the scan. */
    uint32_t last_bit = decoder->scan.interval_starts[decoder->scan.interval_count];
    decode_lane_seek(lane, decoder->scan.data, MIN(from.position, last_bit));
    lane->out = run->coefficients;
    lane->stop = lane->out + run->length * mcu_bytes(decoder);
}

static void start_row(struct jpeg_decoder *decoder, int index, int row)
{
    const struct seek_grid *grid = &decoder->grid;
    int point = (decoder->samples.first_column - grid->first_column) / grid->step;
    const struct seek_point *points =
        decoder->points + (size_t)(row - grid->first_row) * seek_grid_columns(grid, &decoder->header);
    start_run(decoder, index, row, grid->first_column + point * grid->step, points[point]);
}

static void sum_dc_differences(const struct mcu_layout *mcu, const struct run *run)
{
    int16_t *block = (int16_t *)run->coefficients;
    const int luma_blocks = mcu->blocks == 1 ? 1 : mcu->blocks - 2;
    const int step = mcu->padded_blocks * BLOCK_COEFFICIENTS, length = run->length;
    int16_t luma = run->dc[0];
    for (int index = 0; index < length; index++)
        for (int part = 0; part < luma_blocks; part++) {
            int16_t *dc = &block[index * step + part * BLOCK_COEFFICIENTS];
            *dc = luma = (int16_t)(luma + *dc);
        }
    for (int part = luma_blocks; part < mcu->blocks; part++) {
        int16_t chroma = run->dc[mcu->component[part]];
        for (int index = 0; index < length; index++) {
            int16_t *dc = &block[index * step + part * BLOCK_COEFFICIENTS];
            *dc = chroma = (int16_t)(chroma + *dc);
        }
    }
}

/* Transforms the run's blocks that the region needs. */
static void reconstruct(struct jpeg_decoder *decoder, const struct run *run)
{
    const struct jpeg_header *header = &decoder->header;
    const struct mcu_layout *mcu = &decoder->tables.mcu;
    const struct rect *region = &decoder->samples.region;
    const int step = mcu->padded_blocks * BLOCK_COEFFICIENTS;
    sum_dc_differences(mcu, run);
    for (int block = 0; block < mcu->blocks; block++) {
        int component = mcu->component[block], across = component ? 1 : header->max_across;
        const struct sample_ring *ring = &decoder->samples.rings[component];
        const int side = ring->side;
        int x = 0, y = run->row * ring->mcu_height;
        int first = decoder->samples.first_column, end = decoder->samples.end_column;
        if (component == 0) { /* luma needs no neighbours */
            x = block % across;
            y += block / across * side;
            if (y + side <= region->y || y >= region->y + region->height)
                continue;
            first = CEIL_DIV(region->x / side - x, across);
            end = CEIL_DIV(CEIL_DIV(region->x + region->width, side) - x, across);
        }
        first = MAX(first, run->column);
        end = MIN(end, run->column + run->length);
        if (first < end)
            jpeg_samples_transform(
                &decoder->samples, component, ((first - decoder->samples.first_column) * across + x) * side,
                y, across * side,
                (int16_t *)run->coefficients + (first - run->column) * step + block * BLOCK_COEFFICIENTS,
                step, end - first);
    }
}

/* Moves a stopped lane on to the rest of its row, or retires it. */
static enum status finish_run(struct jpeg_decoder *decoder, int index)
{
    const struct jpeg_header *header = &decoder->header;
    struct run run = decoder->runs[index];
    size_t written = (size_t)(decoder->lanes[index].out - run.coefficients);
    if (written < run.length * mcu_bytes(decoder))
        return STATUS_DECLINED; /* an invalid code */
    reconstruct(decoder, &run);
    memset(run.coefficients, 0, written + DECODE_BLOCK_BYTES);

    int column = run.column + run.length;
    if (column < decoder->samples.end_column) {
        int interval = (run.row * header->mcus_across + column) / header->scan.restart_interval;
        start_run(decoder, index, run.row, column,
                  (struct seek_point){.position = decoder->scan.interval_starts[interval]});
        return STATUS_OK;
    }
    jpeg_samples_finish_row(&decoder->samples, run.row);
    int last = --decoder->active_lanes;
    decoder->lanes[index] = decoder->lanes[last];
    decoder->runs[index] = decoder->runs[last];
    decoder->runs[last] = run;
    return STATUS_OK;
}

/* Decodes until MCU row `last` is in the ring, without overwriting rows from `first` on. */
static enum status decode_rows(struct jpeg_decoder *decoder, int first, int last)
{
    int64_t start = clock_nanoseconds();
    while (decoder->ready_rows <= last) {
        int end = MIN(decoder->samples.end_row, MIN(first, decoder->ready_rows) + RING_MCU_ROWS);
        while (decoder->active_lanes < MAX_LANES && decoder->next_row < end)
            start_row(decoder, decoder->active_lanes++, decoder->next_row++);
        kernels.decode_lanes(&decoder->tables, decoder->lanes, decoder->active_lanes);
        for (int index = decoder->active_lanes - 1; index >= 0; index--)
            if ((uintptr_t)decoder->lanes[index].out >= (uintptr_t)decoder->lanes[index].stop)
                TRY(finish_run(decoder, index));
        decoder->ready_rows = decoder->next_row;
        for (int index = 0; index < decoder->active_lanes; index++)
            decoder->ready_rows = MIN(decoder->ready_rows, decoder->runs[index].row);
    }
    decoder->picture.nanoseconds += clock_nanoseconds() - start;
    return STATUS_OK;
}

static enum status read_row(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    struct jpeg_decoder *decoder = (struct jpeg_decoder *)picture;
    if (decoder->samples.region.y + y >= decoder->ready_rows * decoder->samples.mcu_height - 1) {
        int first, last;
        jpeg_samples_needed(&decoder->samples, y, &first, &last);
        if (decoder->ready_rows <= last)
            TRY(decode_rows(decoder, first, last));
    }
    jpeg_samples_read(&decoder->samples, y, picture->planes, rows);
    return STATUS_OK;
}

static enum status prepare_scan(struct jpeg_decoder *decoder)
{
    const struct jpeg_header *header = &decoder->header;
    TRY(huffman_prepare(&decoder->tables, header));
    uint8_t *data =
        scratch_alloc(decoder->scratch, (size_t)(header->end - header->scan_data) + SCAN_PADDING_BYTES);
    TRY(data ? jpeg_unstuff_scan(header, &data, decoder->scratch, &decoder->scan) : STATUS_NO_MEMORY);
    const uint8_t *marker = decoder->scan.next_marker;
    return !marker || marker[1] == MARKER_EOI ? STATUS_OK : STATUS_DECLINED;
}

static enum status walk(struct jpeg_decoder *decoder, const struct seek_grid *grid, int end_mcu,
                        struct seek_point *points)
{
    walk_tables_prepare(&decoder->walk_tables, &decoder->tables);
    return jpeg_walk(&decoder->header, &decoder->scan, &decoder->walk_tables, grid, end_mcu, decoder->scratch,
                     points);
}

/* One point for each row of the region. A scan without an end marker may be cut short, so all of it is
 * checked. */
static enum status walk_to_region(struct jpeg_decoder *decoder)
{
    const struct jpeg_header *header = &decoder->header;
    decoder->grid = (struct seek_grid){decoder->next_row, decoder->samples.end_row,
                                       decoder->samples.first_column, header->mcus_across};
    size_t count = (size_t)(decoder->samples.end_row - decoder->next_row);
    struct seek_point *points = scratch_alloc(decoder->scratch, count * sizeof *points);
    if (!points)
        return STATUS_NO_MEMORY;
    decoder->points = points;
    int end_mcu = decoder->scan.next_marker
                      ? (decoder->samples.end_row - 1) * header->mcus_across + decoder->samples.end_column
                      : header->mcus_down * header->mcus_across;
    return walk(decoder, &decoder->grid, end_mcu, points);
}

static enum status allocate_lanes(struct jpeg_decoder *decoder)
{
    struct scratch *scratch = decoder->scratch;
    int columns = decoder->samples.end_column - decoder->samples.first_column;
    /* A run starts at the seek point before the region. */
    int lead_in = (decoder->samples.first_column - decoder->grid.first_column) % decoder->grid.step;
    size_t lane_bytes = ROUND_UP((size_t)(lead_in + columns) * mcu_bytes(decoder) +
                                     LANE_OVERSHOOT_BLOCKS * DECODE_BLOCK_BYTES,
                                 DECODE_ALIGNMENT);
    uint8_t *coefficients = scratch_alloc(scratch, MAX_LANES * lane_bytes + DECODE_ALIGNMENT);
    if (!coefficients)
        return STATUS_NO_MEMORY;
    coefficients += -(uintptr_t)coefficients % DECODE_ALIGNMENT;
    memset(coefficients, 0, MAX_LANES * lane_bytes);
    for (int index = 0; index < MAX_LANES; index++)
        decoder->runs[index].coefficients = coefficients + index * lane_bytes;
    return STATUS_OK;
}

static enum status select_region(struct picture *picture, struct rect region)
{
    struct jpeg_decoder *decoder = (struct jpeg_decoder *)picture;
    const struct jpeg_header *header = &decoder->header;
    int64_t start = clock_nanoseconds();
    TRY(jpeg_samples_select(&decoder->samples, header, region, RING_MCU_ROWS, decoder->scratch));
    decoder->ready_rows = decoder->next_row = decoder->samples.first_row;
    decoder->active_lanes = 0;
    TRY(prepare_scan(decoder));
    if (!decoder->points)
        TRY(walk_to_region(decoder));
    TRY(allocate_lanes(decoder));
    decoder->picture.nanoseconds += clock_nanoseconds() - start;
    return STATUS_OK;
}

static enum status reduce(struct picture *picture, int scale)
{
    jpeg_samples_reduce(&((struct jpeg_decoder *)picture)->samples, picture, scale);
    return STATUS_OK;
}

enum status jpeg_open(struct jpeg_decoder *decoder, const uint8_t *data, size_t size, struct scratch *scratch)
{
    const struct jpeg_header *header = &decoder->header;
    enum status status = jpeg_parse_header(data, size, &decoder->header);
    decoder->picture = (struct picture){header->width, header->height, header->component_count, 1,
                                        select_region, read_row,       .reduce = reduce};
    decoder->samples.side = BLOCK_SIDE;
    decoder->scratch = scratch;
    decoder->points = NULL;
    return status == STATUS_OK && !jpeg_is_baseline(header) ? STATUS_DECLINED : status;
}

bool jpeg_use_seek_points(struct jpeg_decoder *decoder, const struct seek_point *points, size_t count,
                          uint32_t step)
{
    const struct jpeg_header *header = &decoder->header;
    if (step < 1 || step > (uint32_t)header->mcus_across)
        return false;
    decoder->grid = (struct seek_grid){0, header->mcus_down, 0, (int)step};
    if (count != (size_t)header->mcus_down * seek_grid_columns(&decoder->grid, header))
        return false;
    decoder->points = points;
    return true;
}

enum status jpeg_find_seek_points(struct jpeg_decoder *decoder, int step, struct seek_point *points)
{
    const struct jpeg_header *header = &decoder->header;
    TRY(prepare_scan(decoder));
    return walk(decoder, &(struct seek_grid){0, header->mcus_down, 0, step},
                header->mcus_down * header->mcus_across, points);
}
