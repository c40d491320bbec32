#include "jpeg/samples.h"

#include "jpeg/pixels.h"
#include "kernels.h"

enum { RING_MARGIN = 32 }; /* room for sample -1 */

/* The MCUs that cover `length` pixels from `start`, and with subsampling the chroma of one more on each side.
 */
static void cover(int start, int length, int size, int mcu_blocks, int side, int *first, int *end)
{
    int context = mcu_blocks > 1, mcu_side = mcu_blocks * side;
    *first = MAX(start - context, 0) / mcu_side;
    *end = CEIL_DIV(MIN(start + length + context, size), mcu_side);
}

static void load_quant_table(int16_t table[BLOCK_COEFFICIENTS], struct quant_spec spec)
{
    for (int index = 0; index < BLOCK_COEFFICIENTS; index++) {
        int place = zigzag_place(index);
        table[index] = (int16_t)(spec.is_wide ? load_be16(spec.bytes + 2 * place) : spec.bytes[place]);
    }
}

void jpeg_samples_reduce(struct jpeg_samples *samples, struct picture *picture, int scale)
{
    samples->side = BLOCK_SIDE / scale;
    picture->width = CEIL_DIV(picture->width, scale);
    picture->height = CEIL_DIV(picture->height, scale);
}

/* As libjpeg does, a larger block spares subsampled chroma its upsampling where that works along both axes.
 */
static struct sample_ring measure_ring(const struct jpeg_samples *samples,
                                       const struct jpeg_component *component)
{
    int side = samples->side;
    while (side < BLOCK_SIDE && samples->mcu_width % (2 * side * component->across) == 0 &&
           samples->mcu_height % (2 * side * component->down) == 0)
        side *= 2;
    const int across = side * component->across, down = side * component->down;
    return (struct sample_ring){.side = side,
                                across,
                                down,
                                CEIL_DIV(component->width * side, BLOCK_SIDE),
                                CEIL_DIV(component->height * side, BLOCK_SIDE),
                                samples->mcu_width / across,
                                samples->mcu_height / down};
}

enum status jpeg_samples_select(struct jpeg_samples *samples, const struct jpeg_header *header,
                                struct rect region, int mcu_rows, struct scratch *scratch)
{
    samples->header = header;
    samples->region = region;
    samples->is_common = jpeg_has_common_layout(header);
    const int side = samples->side;
    samples->height = CEIL_DIV(header->height * side, BLOCK_SIDE);
    samples->mcu_width = header->max_across * side;
    samples->mcu_height = header->max_down * side;
    cover(region.x, region.width, CEIL_DIV(header->width * side, BLOCK_SIDE), header->max_across, side,
          &samples->first_column, &samples->end_column);
    cover(region.y, region.height, samples->height, header->max_down, side, &samples->first_row,
          &samples->end_row);
    const size_t row_bytes = ROUND_UP((size_t)region.width + 1 + ROW_SLACK, ROW_SLACK);
    uint8_t *rows = scratch_alloc(scratch, (MAX_PLANES + MAX_COMPONENTS) * row_bytes);
    if (!rows)
        return STATUS_NO_MEMORY;
    for (int plane = 0; plane < MAX_PLANES; plane++)
        samples->rgb[plane] = rows + plane * row_bytes;
    for (int index = 0; index < header->component_count; index++) {
        const struct jpeg_component *component = &header->components[index];
        struct sample_ring *ring = &samples->rings[index];
        *ring = measure_ring(samples, component);
        const int height = mcu_rows * (component->down == 3 ? 4 : component->down) * ring->side;
        ring->stride =
            ROUND_UP((samples->end_column - samples->first_column) * ring->mcu_width + 2, RING_MARGIN);
        ring->row_mask = height - 1;
        if (!(ring->samples = scratch_alloc(scratch, RING_MARGIN + (size_t)ring->stride * height)))
            return STATUS_NO_MEMORY;
        ring->samples += RING_MARGIN;
        samples->upsampled[index] = rows + (MAX_PLANES + index) * row_bytes;
        load_quant_table(samples->quant[index], component->quant);
    }
    return STATUS_OK;
}

void jpeg_samples_transform(const struct jpeg_samples *samples, int component, int x, int y, int step,
                            const int16_t *blocks, int block_step, int count)
{
    const struct sample_ring *ring = &samples->rings[component];
    const int16_t *quant = samples->quant[component];
    uint8_t *out = ring_row(ring, y) + x;
    if (ring->side == BLOCK_SIDE)
        kernels.idct(out, ring->stride, step, blocks, block_step, count, quant);
    else if (ring->side > 1)
        kernels.idct_reduced(out, ring->stride, step, blocks, block_step, count, quant, ring->side);
    else
        for (ptrdiff_t block = 0; block < count; block++)
            out[block * step] = clamp_byte(128 + (((int16_t)(blocks[block * block_step] * *quant) + 4) >> 3));
}

/* Upsampling repeats the outermost samples of the image. */
void jpeg_samples_finish_row(const struct jpeg_samples *samples, int row)
{
    const struct jpeg_header *header = samples->header;
    for (int index = 0; index < header->component_count; index++) {
        const struct sample_ring *ring = &samples->rings[index];
        const int width = ring->width - samples->first_column * ring->mcu_width;
        const int height = ring->wider == 2 ? ring->mcu_height : 0;
        for (int y = row * height; y < (row + 1) * height; y++) {
            uint8_t *line = ring_row(ring, y);
            line[-1] = line[0];
            if (samples->end_column == header->mcus_across)
                line[width] = line[width - 1];
        }
    }
}

/* A pixel of an image with chroma of half the height lies between two of its rows. */
static int far_row(int y, int rows)
{
    return CLAMP(y / 2 + (y % 2 ? 1 : -1), 0, rows - 1);
}

void jpeg_samples_needed(const struct jpeg_samples *samples, int y, int *first, int *last)
{
    const struct jpeg_header *header = samples->header;
    const int context = header->max_down > 1, mcu_height = samples->mcu_height;
    y += samples->region.y;
    *first = MAX(y - context, 0) / mcu_height;
    *last = MIN(y + context, samples->height - 1) / mcu_height;
}

static bool is_interpolated(const struct jpeg_samples *samples, const struct sample_ring *ring)
{
    return ring->wider == 2 && ring->width > 2 && samples->side > 1;
}

/* Row `y` of the image from column `x` of the rings on. Halved sides are interpolated, except at an eighth of
 * the size, and others repeated.
 */
static const uint8_t *upsample(const struct jpeg_samples *samples, int index, int x, int y, int width)
{
    const struct sample_ring *ring = &samples->rings[index];
    const int wider = ring->wider, higher = ring->higher;
    const uint8_t *near = ring_row(ring, higher == 1 ? y : y / higher);
    const uint8_t *far = higher == 2 ? ring_row(ring, far_row(y, ring->height)) : near;
    uint8_t *restrict out = samples->upsampled[index];
    if (wider == 1 && (higher != 2 || samples->side == 1))
        return near + x;
    if (wider == 1) {
        for (int at = 0; at < width; at++)
            out[at] = (uint8_t)((3 * near[x + at] + far[x + at] + 1 + y % 2) >> 2);
    } else if (higher <= 2 && is_interpolated(samples, ring)) {
        const struct half_chroma half = {{near}, {far}, higher == 2 ? 8 : 4, higher == 2 ? 7 : 8};
        for (int at = 0; at < width; at++)
            out[at] = (uint8_t)upsampled(&half, 0, x + at);
    } else {
        for (int at = 0; at < width; at++)
            out[at] = near[(x + at) / wider];
    }
    return out;
}

/* Adobe's convention, which Pillow assumes of all: the stored black is the light that is left, and so are the
 * other inks unless they came through YCbCr. */
static void darken(uint8_t *out, const uint8_t *inks, uint8_t inversion, const uint8_t *restrict light,
                   int width)
{
    for (int x = 0; x < width; x++) {
        const uint16_t absorbed = (uint16_t)((inks[x] ^ inversion) * light[x] + 128);
        out[x] = (uint8_t)(light[x] - ((absorbed + (absorbed >> 8)) >> 8));
    }
}

/* From sample `x` of the rings on, which is even. */
static void convert_half_width(const struct jpeg_samples *samples, int x, int y, int width)
{
    const bool is_half_height = samples->rings[1].higher == 2;
    const int near_y = is_half_height ? y / 2 : y;
    const int far_y = is_half_height ? far_row(y, samples->rings[1].height) : y;
    struct half_chroma chroma = {.even_bias = is_half_height ? 8 : 4, .odd_bias = is_half_height ? 7 : 8};
    for (int plane = 0; plane < 2; plane++) {
        chroma.near[plane] = ring_row(&samples->rings[plane + 1], near_y) + x / 2;
        chroma.far[plane] = ring_row(&samples->rings[plane + 1], far_y) + x / 2;
    }
    kernels.ycc_half_to_rgb(samples->rgb, ring_row(&samples->rings[0], y) + x, &chroma, width);
}

void jpeg_samples_read(const struct jpeg_samples *samples, int y, int planes, const uint8_t *rows[MAX_PLANES])
{
    const struct jpeg_header *header = samples->header;
    const int x = samples->region.x - samples->first_column * samples->mcu_width;
    const int width = samples->region.width;
    y += samples->region.y;
    if (planes > 1 && samples->is_common && is_interpolated(samples, &samples->rings[1])) {
        convert_half_width(samples, x - x % 2, y, width + x % 2);
        for (int plane = 0; plane < planes; plane++)
            rows[plane] = samples->rgb[plane] + x % 2;
        return;
    }
    for (int plane = 0; plane < planes; plane++)
        rows[plane] = upsample(samples, plane, x, y, width);
    if (planes == 1 || header->color == JPEG_RGB)
        return;
    if (header->color != JPEG_CMYK)
        kernels.ycc_to_rgb(samples->rgb, rows, width);
    const uint8_t *light = header->color == JPEG_YCC ? NULL : upsample(samples, 3, x, y, width);
    for (int plane = 0; plane < planes; plane++) {
        if (header->color == JPEG_CMYK)
            darken(samples->rgb[plane], rows[plane], 255, light, width);
        else if (light)
            darken(samples->rgb[plane], samples->rgb[plane], 0, light, width);
        rows[plane] = samples->rgb[plane];
    }
}
