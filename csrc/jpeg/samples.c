#include "jpeg/samples.h"

#include "jpeg/pixels.h"
#include "kernels.h"

enum { RING_MARGIN = 32 }; /* room for sample -1 */

/* The MCUs that cover `length` pixels from `start`, and with subsampling the chroma of one more on each side.
 */
static void cover(int start, int length, int size, int mcu_blocks, int *first, int *end)
{
    int context = mcu_blocks > 1, mcu_side = mcu_blocks * BLOCK_SIDE;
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

enum status jpeg_samples_select(struct jpeg_samples *samples, const struct jpeg_header *header,
                                struct rect region, int mcu_rows, struct scratch *scratch)
{
    samples->header = header;
    samples->region = region;
    samples->is_common = jpeg_has_common_layout(header);
    cover(region.x, region.width, header->width, header->max_across, &samples->first_column,
          &samples->end_column);
    cover(region.y, region.height, header->height, header->max_down, &samples->first_row, &samples->end_row);
    const size_t row_bytes = ROUND_UP((size_t)region.width + 1 + ROW_SLACK, ROW_SLACK);
    uint8_t *rows = scratch_alloc(scratch, (MAX_PLANES + MAX_COMPONENTS) * row_bytes);
    if (!rows)
        return STATUS_NO_MEMORY;
    for (int plane = 0; plane < MAX_PLANES; plane++)
        samples->rgb[plane] = rows + plane * row_bytes;
    for (int index = 0; index < header->component_count; index++) {
        const struct jpeg_component *component = &header->components[index];
        const int width = (samples->end_column - samples->first_column) * component->across * BLOCK_SIDE;
        const int height = mcu_rows * (component->down == 3 ? 4 : component->down) * BLOCK_SIDE;
        const ptrdiff_t stride = ROUND_UP(width + 2, RING_MARGIN);
        uint8_t *memory = scratch_alloc(scratch, RING_MARGIN + (size_t)stride * height);
        if (!memory)
            return STATUS_NO_MEMORY;
        samples->rings[index] = (struct sample_ring){memory + RING_MARGIN, stride, height - 1};
        samples->upsampled[index] = rows + (MAX_PLANES + index) * row_bytes;
        load_quant_table(samples->quant[index], component->quant);
    }
    return STATUS_OK;
}

/* Upsampling repeats the outermost samples of the image. */
void jpeg_samples_finish_row(const struct jpeg_samples *samples, int row)
{
    const struct jpeg_header *header = samples->header;
    for (int index = 0; index < header->component_count; index++) {
        const struct jpeg_component *component = &header->components[index];
        const int width = component->width - samples->first_column * component->across * BLOCK_SIDE;
        const int height = 2 * component->across == header->max_across ? component->down * BLOCK_SIDE : 0;
        for (int y = row * height; y < (row + 1) * height; y++) {
            uint8_t *line = ring_row(&samples->rings[index], y);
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
    const int context = header->max_down > 1, mcu_height = header->max_down * BLOCK_SIDE;
    y += samples->region.y;
    *first = MAX(y - context, 0) / mcu_height;
    *last = MIN(y + context, header->height - 1) / mcu_height;
}

/* Row `y` of the image from column `x` of the rings on. Halved sides are interpolated, and others repeated.
 */
static const uint8_t *upsample(const struct jpeg_samples *samples, int index, int x, int y, int width)
{
    const struct jpeg_header *header = samples->header;
    const struct jpeg_component *component = &header->components[index];
    const int wider = header->max_across / component->across, higher = header->max_down / component->down;
    const uint8_t *near = ring_row(&samples->rings[index], y / higher);
    const uint8_t *far = higher == 2 ? ring_row(&samples->rings[index], far_row(y, component->height)) : near;
    uint8_t *restrict out = samples->upsampled[index];
    if (wider == 1 && higher != 2)
        return near + x;
    if (wider == 1) {
        for (int at = 0; at < width; at++)
            out[at] = (uint8_t)((3 * near[x + at] + far[x + at] + 1 + y % 2) >> 2);
    } else if (wider == 2 && higher <= 2 && component->width > 2) {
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
    const bool is_half_height = samples->header->max_down == 2;
    const int near_y = is_half_height ? y / 2 : y;
    const int far_y = is_half_height ? far_row(y, samples->header->components[1].height) : y;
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
    const int x = samples->region.x - samples->first_column * header->max_across * BLOCK_SIDE;
    const int width = samples->region.width;
    y += samples->region.y;
    if (planes > 1 && samples->is_common && header->max_across == 2) {
        convert_half_width(samples, x - x % 2, y, width + x % 2);
        for (int plane = 0; plane < planes; plane++)
            rows[plane] = samples->rgb[plane] + x % 2;
        return;
    }
    const bool is_whole =
        samples->is_common && header->max_across * header->max_down == 1; /* saves divisions */
    for (int plane = 0; plane < planes; plane++)
        rows[plane] =
            is_whole ? ring_row(&samples->rings[plane], y) + x : upsample(samples, plane, x, y, width);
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
