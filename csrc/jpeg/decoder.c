#include "jpeg/decoder.h"

#include "base/clock.h"
#include "jpeg/pixels.h"
#include "kernels.h"

enum {
    RING_MCU_ROWS = 8,
    RING_MARGIN = 32, /* room for chroma sample -1 */
};

static size_t mcu_bytes(const struct jpeg_decoder *decoder)
{
    return (size_t)decoder->tables.mcu.padded_blocks * DECODE_BLOCK_BYTES;
}

static uint8_t *ring_row(const struct sample_ring *ring, int y)
{
    return ring->samples + (y & (RING_MCU_ROWS * ring->rows_per_mcu - 1)) * ring->stride;
}

static void start_run(struct jpeg_decoder *decoder, int index, int row, int column, struct seek_point from)
{
    const struct jpeg_header *header = &decoder->header;
    struct run *run = &decoder->runs[index];
    struct decode_lane *lane = &decoder->lanes[index];
    int to_restart =
        header->restart_interval - (row * header->mcus_across + column) % header->restart_interval;
    *run = (struct run){run->coefficients,
                        row,
                        column,
                        MIN(decoder->end_column - column, to_restart),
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
    int point = (decoder->first_column - grid->first_column) / grid->step;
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
    const struct rect *region = &decoder->region;
    const int step = mcu->padded_blocks * BLOCK_COEFFICIENTS;
    sum_dc_differences(mcu, run);
    for (int block = 0; block < mcu->blocks; block++) {
        int component = mcu->component[block], across = component ? 1 : header->luma_across;
        const struct sample_ring *ring = &decoder->rings[component];
        int x = 0, y = run->row * ring->rows_per_mcu;
        int first = decoder->first_column, end = decoder->end_column;
        if (component == 0) { /* luma needs no neighbours */
            x = block % across;
            y += block / across * BLOCK_SIDE;
            if (y + BLOCK_SIDE <= region->y || y >= region->y + region->height)
                continue;
            first = CEIL_DIV(region->x / BLOCK_SIDE - x, across);
            end = CEIL_DIV(CEIL_DIV(region->x + region->width, BLOCK_SIDE) - x, across);
        }
        first = MAX(first, run->column);
        end = MIN(end, run->column + run->length);
        if (first < end)
            kernels.idct(ring_row(ring, y) + ((first - decoder->first_column) * across + x) * BLOCK_SIDE,
                         ring->stride, across * BLOCK_SIDE,
                         (int16_t *)run->coefficients + (first - run->column) * step +
                             block * BLOCK_COEFFICIENTS,
                         step, end - first, decoder->quant[component]);
    }
}

/* Upsampling repeats the outermost chroma samples of the image. */
static void extend_chroma_edges(struct jpeg_decoder *decoder, int row)
{
    const struct jpeg_header *header = &decoder->header;
    int width = CEIL_DIV(header->width, 2) - decoder->first_column * BLOCK_SIDE;
    for (int component = 1; component < MAX_PLANES; component++) {
        const struct sample_ring *ring = &decoder->rings[component];
        uint8_t *samples = ring_row(ring, row * BLOCK_SIDE);
        for (int y = 0; y < BLOCK_SIDE; y++, samples += ring->stride) {
            samples[-1] = samples[0];
            if (decoder->end_column == header->mcus_across)
                samples[width] = samples[width - 1];
        }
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
    if (column < decoder->end_column) {
        int interval = (run.row * header->mcus_across + column) / header->restart_interval;
        start_run(decoder, index, run.row, column,
                  (struct seek_point){.position = decoder->scan.interval_starts[interval]});
        return STATUS_OK;
    }
    if (header->luma_across == 2)
        extend_chroma_edges(decoder, run.row);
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
        int end = MIN(decoder->end_row, MIN(first, decoder->ready_rows) + RING_MCU_ROWS);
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
    decoder->nanoseconds += clock_nanoseconds() - start;
    return STATUS_OK;
}

/* Converts from sample `x` of the rings on, which is even when chroma has half the width. */
static void convert_row(struct jpeg_decoder *decoder, int x, int width, int y, int near_y, int far_y)
{
    const struct jpeg_header *header = &decoder->header;
    const uint8_t *ycc[3] = {ring_row(&decoder->rings[0], y) + x};
    struct half_chroma chroma = {.even_bias = header->luma_down == 2 ? 8 : 4,
                                 .odd_bias = header->luma_down == 2 ? 7 : 8};
    for (int plane = 0; plane < 2; plane++) {
        const struct sample_ring *ring = &decoder->rings[plane + 1];
        int chroma_x = header->luma_across == 2 ? x / 2 : x;
        ycc[plane + 1] = chroma.near[plane] = ring_row(ring, near_y) + chroma_x;
        chroma.far[plane] = ring_row(ring, far_y) + chroma_x;
    }
    if (header->luma_across == 2) {
        kernels.ycc_half_to_rgb(decoder->rgb, ycc[0], &chroma, width);
        return;
    }
    for (int plane = 0; header->luma_down == 2 && plane < 2; plane++) { /* 4:4:0, too rare for a kernel */
        uint8_t *blended = decoder->blended_chroma[plane];
        for (int at = 0; at < width; at++)
            blended[at] = (uint8_t)((3 * chroma.near[plane][at] + chroma.far[plane][at] + 1 + y % 2) >> 2);
        ycc[plane + 1] = blended;
    }
    kernels.ycc_to_rgb(decoder->rgb, ycc, width);
}

static enum status read_row(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    struct jpeg_decoder *decoder = (struct jpeg_decoder *)picture;
    const struct jpeg_header *header = &decoder->header;
    y += decoder->region.y;
    int near_y = y, far_y = y, top_y = y; /* chroma rows; top_y is the first that this or a later row needs */
    if (header->luma_down == 2) {
        near_y = y / 2;
        far_y = CLAMP(y % 2 ? near_y + 1 : near_y - 1, 0, (header->height - 1) / 2);
        top_y = MIN(near_y, far_y);
    }
    int last_row = MAX(near_y, far_y) / BLOCK_SIDE;
    if (decoder->ready_rows <= last_row)
        TRY(decode_rows(decoder, top_y / BLOCK_SIDE, last_row));

    int x = decoder->region.x - decoder->first_column * header->luma_across * BLOCK_SIDE;
    if (picture->planes == 1) {
        rows[0] = ring_row(&decoder->rings[0], y) + x;
        return STATUS_OK;
    }
    int odd = x & (header->luma_across - 1);
    convert_row(decoder, x - odd, decoder->region.width + odd, y, near_y, far_y);
    for (int plane = 0; plane < 3; plane++)
        rows[plane] = decoder->rgb[plane] + odd;
    return STATUS_OK;
}

/* The MCUs that cover `length` pixels from `start`, and with subsampling the chroma of one more on each side.
 */
static void cover(int start, int length, int size, int luma_blocks, int *first, int *end)
{
    int context = luma_blocks - 1, mcu_side = luma_blocks * BLOCK_SIDE;
    *first = MAX(start - context, 0) / mcu_side;
    *end = CEIL_DIV(MIN(start + length + context, size), mcu_side);
}

static enum status prepare_scan(struct jpeg_decoder *decoder)
{
    TRY(huffman_prepare(&decoder->tables, &decoder->header));
    return jpeg_unstuff_scan(&decoder->header, decoder->scratch, &decoder->scan);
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
    decoder->grid =
        (struct seek_grid){decoder->next_row, decoder->end_row, decoder->first_column, header->mcus_across};
    size_t count = (size_t)(decoder->end_row - decoder->next_row);
    struct seek_point *points = scratch_alloc(decoder->scratch, count * sizeof *points);
    if (!points)
        return STATUS_NO_MEMORY;
    decoder->points = points;
    int end_mcu = decoder->scan.has_end_marker
                      ? (decoder->end_row - 1) * header->mcus_across + decoder->end_column
                      : header->mcus_down * header->mcus_across;
    return walk(decoder, &decoder->grid, end_mcu, points);
}

static enum status allocate_buffers(struct jpeg_decoder *decoder)
{
    const struct jpeg_header *header = &decoder->header;
    struct scratch *scratch = decoder->scratch;
    int columns = decoder->end_column - decoder->first_column;
    for (int component = 0; component < header->component_count; component++) {
        struct sample_ring *ring = &decoder->rings[component];
        int width = columns * BLOCK_SIDE * (component ? 1 : header->luma_across);
        ring->stride = ROUND_UP(width + 2, RING_MARGIN);
        ring->rows_per_mcu = BLOCK_SIDE * (component ? 1 : header->luma_down);
        ring->samples =
            scratch_alloc(scratch, RING_MARGIN + (size_t)ring->stride * ring->rows_per_mcu * RING_MCU_ROWS);
        if (!ring->samples)
            return STATUS_NO_MEMORY;
        ring->samples += RING_MARGIN;
    }

    size_t row_bytes = ROUND_UP((size_t)decoder->region.width + 1 + ROW_SLACK, ROW_SLACK);
    uint8_t *rows = scratch_alloc(scratch, 5 * row_bytes);
    /* A run starts at the seek point before the region. */
    int lead_in = (decoder->first_column - decoder->grid.first_column) % decoder->grid.step;
    size_t lane_bytes = ROUND_UP((size_t)(lead_in + columns) * mcu_bytes(decoder) +
                                     LANE_OVERSHOOT_BLOCKS * DECODE_BLOCK_BYTES,
                                 DECODE_ALIGNMENT);
    uint8_t *coefficients = scratch_alloc(scratch, MAX_LANES * lane_bytes + DECODE_ALIGNMENT);
    if (!rows || !coefficients)
        return STATUS_NO_MEMORY;
    for (int plane = 0; plane < 3; plane++)
        decoder->rgb[plane] = rows + plane * row_bytes;
    for (int plane = 0; plane < 2; plane++)
        decoder->blended_chroma[plane] = rows + (3 + plane) * row_bytes;
    coefficients += -(uintptr_t)coefficients % DECODE_ALIGNMENT;
    memset(coefficients, 0, MAX_LANES * lane_bytes);
    for (int index = 0; index < MAX_LANES; index++)
        decoder->runs[index].coefficients = coefficients + index * lane_bytes;
    return STATUS_OK;
}

static void load_quant_tables(struct jpeg_decoder *decoder)
{
    for (int index = 0; index < BLOCK_COEFFICIENTS; index++) {
        int place = zigzag_place(index);
        for (int number = 0; number < decoder->header.component_count; number++) {
            const struct jpeg_component *component = &decoder->header.components[number];
            decoder->quant[number][index] =
                (int16_t)(component->wide_quant ? load_be16(component->quant + 2 * place)
                                                : component->quant[place]);
        }
    }
}

static enum status select_region(struct picture *picture, struct rect region)
{
    struct jpeg_decoder *decoder = (struct jpeg_decoder *)picture;
    const struct jpeg_header *header = &decoder->header;
    int64_t start = clock_nanoseconds();
    decoder->region = region;
    cover(region.x, region.width, header->width, header->luma_across, &decoder->first_column,
          &decoder->end_column);
    cover(region.y, region.height, header->height, header->luma_down, &decoder->next_row, &decoder->end_row);
    decoder->ready_rows = decoder->next_row;
    decoder->active_lanes = 0;
    TRY(prepare_scan(decoder));
    if (!decoder->points)
        TRY(walk_to_region(decoder));
    TRY(allocate_buffers(decoder));
    load_quant_tables(decoder);
    decoder->nanoseconds += clock_nanoseconds() - start;
    return STATUS_OK;
}

enum status jpeg_open(struct jpeg_decoder *decoder, const uint8_t *data, size_t size, struct scratch *scratch)
{
    const struct jpeg_header *header = &decoder->header;
    enum status status = jpeg_parse_header(data, size, &decoder->header);
    decoder->picture = (struct picture){header->width,       header->height, header->component_count,
                                        header->orientation, select_region,  read_row};
    decoder->scratch = scratch;
    decoder->points = NULL;
    return status;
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
