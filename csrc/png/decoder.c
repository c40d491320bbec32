#include "png/decoder.h"

#include "image/rows.h"
#include "png/filters.h"

/* The pixels of one pass over the image. */
static const struct lattice {
    int x, y, x_step, y_step;
} WHOLE = {0, 0, 1, 1}, ADAM7[] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                   {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};

/* How many of a lattice's columns or rows lie before `end`. */
static int count_before(int end, int first, int step)
{
    return CEIL_DIV(end - first, step);
}

static size_t row_bytes(const struct png_header *header, int width)
{
    return CEIL_DIV((size_t)width * header->channels * header->depth, 8);
}

/* Of the rows above `end`. Each starts with its filter's number, but a pass without columns has no rows. */
static int64_t pass_bytes(const struct png_header *header, struct lattice pass, int end)
{
    const int width = count_before(header->width, pass.x, pass.x_step);
    return width ? (int64_t)(row_bytes(header, width) + 1) * count_before(end, pass.y, pass.y_step) : 0;
}

/* Takes a row of `width` pixels. No pixel depends on any to its right, so only `needed` are worked out. */
static enum status next_row(struct png_decoder *decoder, int width, int needed)
{
    const struct png_header *header = &decoder->header;
    const uint8_t *stored;
    TRY(png_stream_take(&decoder->stream, row_bytes(header, width) + 1, &stored));
    if (*stored >= FILTERS)
        return STATUS_DECLINED;
    uint8_t *above = decoder->row;
    decoder->row = decoder->row_above;
    decoder->row_above = above;
    kernels.unfilter(decoder->row, stored + 1, above, *stored, (int)row_bytes(header, 1),
                     row_bytes(header, needed));
    return STATUS_OK;
}

ALWAYS_INLINE void look_up_colors(const struct png_decoder *decoder, size_t first, size_t count,
                                  const size_t depth)
{
    const uint8_t *restrict in = decoder->row;
    uint8_t *restrict out = decoder->planes;
    for (size_t at = 0, bit = first * depth; at < count; at++, bit += depth) {
        const uint32_t color = decoder->colors[in[bit / 8] >> (8 - depth - bit % 8) & ((1 << depth) - 1)];
        for (size_t plane = 0; plane < MAX_PLANES; plane++)
            out[plane * count + at] = (uint8_t)(color >> 8 * plane);
    }
}

static void split_ids(uint8_t *restrict planes, const uint8_t *restrict big_endian, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        planes[at] = planes[2 * count + at] = big_endian[2 * at + 1];
        planes[count + at] = big_endian[2 * at] ^ big_endian[2 * at + 1];
    }
}

static int color_count(const struct png_header *header)
{
    return header->color & PNG_RGB ? MAX_PLANES : 1;
}

/* Rounded as Pillow does when it pastes through a mask. */
static inline uint8_t blend(uint8_t color, uint8_t alpha, uint8_t background)
{
    const uint16_t sum = (uint16_t)(color * alpha + background * (255 - alpha) + 128);
    return (uint8_t)((sum + (sum >> 8)) >> 8);
}

/* Returns whether any pixel is less than opaque. */
static bool find_alphas(const struct png_header *header, const uint8_t *in, size_t count,
                        uint8_t *restrict alphas)
{
    const size_t step = row_bytes(header, 1), sample_bytes = (size_t)header->depth / 8;
    if (header->color & PNG_ALPHA) {
        pick_bytes(alphas, in + step - sample_bytes, (ptrdiff_t)step, (int)count);
    } else {
        uint8_t clear[2 * MAX_PLANES];
        for (size_t at = 0; at < step; at++)
            clear[at] = header->transparency[sample_bytes == 2 ? at : 2 * at + 1];
        for (size_t at = 0; at < count; at++)
            alphas[at] = memcmp(in + at * step, clear, step) ? 255 : 0;
    }
    uint8_t common = 255;
    for (size_t at = 0; at < count; at++)
        common &= alphas[at];
    return common != 255;
}

static void blend_row(uint8_t *restrict row, const uint8_t *restrict alphas, uint8_t background, size_t count)
{
    for (size_t at = 0; at < count; at++)
        row[at] = blend(row[at], alphas[at], background);
}

/* The arithmetic is that of recio/_transforms/deep_samples.py. */
static void scale_samples(uint8_t *restrict out, const uint8_t *restrict in, size_t step, size_t count,
                          const struct decoding *decoding)
{
    const double low = decoding->low, factor = 255 / (decoding->high - low);
    for (size_t at = 0; at < count; at++) {
        const double level = (load_be16(in + at * step) - low) * factor + 0.5;
        out[at] = (uint8_t)(int)CLAMP(level, 0, 255);
    }
}

static void note_levels(struct png_decoder *decoder, size_t count)
{
    for (size_t at = 0; decoder->levels_wanted && at < count; at++) {
        decoder->levels_wanted -= !decoder->has_level[decoder->planes[at]];
        decoder->has_level[decoder->planes[at]] = true;
    }
}

/* Samples of 8 or 16 bits, in any of their arrangements. */
static void convert_samples(struct png_decoder *decoder, const uint8_t *in, size_t count)
{
    const struct png_header *header = &decoder->header;
    const size_t step = row_bytes(header, 1), planes = (size_t)decoder->picture.planes;
    for (size_t plane = 0; plane < planes; plane++) {
        const uint8_t *samples = in + plane % color_count(header) * header->depth / 8;
        if (header->depth == 16 && decoder->decoding.has_value_range)
            scale_samples(decoder->planes + plane * count, samples, step, count, &decoder->decoding);
        else
            pick_bytes(decoder->planes + plane * count, samples, (ptrdiff_t)step, (int)count);
    }
    note_levels(decoder, planes * count);
    if (decoder->blends && find_alphas(header, in, count, decoder->alphas))
        for (size_t plane = 0; plane < planes; plane++)
            blend_row(decoder->planes + plane * count, decoder->alphas, decoder->decoding.background[plane],
                      count);
}

/* `count` pixels of the latest row, as planes. */
static void convert(struct png_decoder *decoder, int first, int count, const uint8_t *rows[MAX_PLANES])
{
    const struct png_header *header = &decoder->header;
    const size_t step = row_bytes(header, 1), width = (size_t)count;
    const uint8_t *in = decoder->row + first * step;
    for (int plane = 0; plane < decoder->picture.planes; plane++)
        rows[plane] = decoder->planes + plane * width;
    if (header->depth < 8)
        look_up_colors(decoder, (size_t)first, width, (size_t)header->depth);
    else if (header->color == PNG_PALETTE && !decoder->gives_ids)
        look_up_colors(decoder, (size_t)first, width, 8);
    else if (step == 1 && !decoder->blends)
        rows[0] = in;
    else if (decoder->gives_ids)
        split_ids(decoder->planes, in, width);
    else if (step == 3 && !decoder->blends)
        kernels.deinterleave(decoder->planes, in, count);
    else
        convert_samples(decoder, in, width);
}

/* If the region has few levels, Python looks at all of the image, so that the verdict does not depend on a
 * crop. */
static enum status finish(struct png_decoder *decoder)
{
    TRY(decoder->is_vouched_for ? STATUS_OK : png_stream_finish(&decoder->stream));
    return decoder->levels_wanted ? STATUS_DECLINED : STATUS_OK;
}

static enum status read_row(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    struct png_decoder *decoder = (struct png_decoder *)picture;
    const struct rect *region = &decoder->region;
    if (decoder->header.is_interlaced)
        return decoder->deinterlaced.picture.read(&decoder->deinterlaced.picture, y, rows);
    const bool finishes = y == region->height - 1 && decoder->next_row <= region->y + y;
    for (; decoder->next_row <= region->y + y; decoder->next_row++)
        TRY(next_row(decoder, picture->width, region->x + region->width));
    convert(decoder, region->x, region->width, rows);
    return finishes ? finish(decoder) : STATUS_OK;
}

static enum status read_pass(struct png_decoder *decoder, struct lattice pass, int end)
{
    const struct rect *region = &decoder->region;
    const int width = count_before(decoder->header.width, pass.x, pass.x_step);
    const int first = count_before(region->x, pass.x, pass.x_step);
    const int last = count_before(region->x + region->width, pass.x, pass.x_step);
    memset(decoder->row, 0, row_bytes(&decoder->header, last));
    for (int y = pass.y; width && y < end; y += pass.y_step) {
        const bool is_below = y >= region->y + region->height;
        TRY(next_row(decoder, width, is_below ? 0 : last));
        if (y < region->y || is_below)
            continue;
        const uint8_t *rows[MAX_PLANES];
        convert(decoder, first, last - first, rows);
        for (int plane = 0; plane < decoder->picture.planes; plane++) {
            uint8_t *out = planar_row(&decoder->deinterlaced, plane, y - region->y);
            for (int at = first; at < last; at++)
                out[pass.x + at * pass.x_step - region->x] = rows[plane][at - first];
        }
    }
    return STATUS_OK;
}

static enum status deinterlace(struct png_decoder *decoder)
{
    const struct rect *region = &decoder->region;
    TRY(planar_picture_alloc(&decoder->deinterlaced, region->width, region->height, decoder->picture.planes,
                             decoder->scratch));
    for (size_t pass = 0; pass < COUNT_OF(ADAM7); pass++)
        TRY(read_pass(decoder, ADAM7[pass],
                      pass + 1 < COUNT_OF(ADAM7) ? decoder->header.height : region->y + region->height));
    return finish(decoder);
}

static uint8_t alpha_of_index(const struct png_header *header, int index)
{
    if (header->color != PNG_PALETTE)
        return index == load_be16(header->transparency) ? 0 : 255;
    return (size_t)index < header->transparency_size ? header->transparency[index] : 255;
}

/* An index beyond the palette is black. */
static void list_colors(struct png_decoder *decoder)
{
    const struct png_header *header = &decoder->header;
    const int levels = 1 << header->depth;
    for (int index = 0; index < levels; index++) {
        uint8_t color[sizeof(uint32_t)] = {0};
        if (decoder->gives_ids)
            color[0] = (uint8_t)index;
        else if (!header->palette)
            memset(color, index * 255 / (levels - 1), MAX_PLANES);
        else if (index < header->palette_size)
            memcpy(color, header->palette + 3 * index, MAX_PLANES);
        for (int plane = 0; decoder->blends && plane < MAX_PLANES; plane++)
            color[plane] =
                blend(color[plane], alpha_of_index(header, index), decoder->decoding.background[plane]);
        decoder->colors[index] = load_le32(color);
    }
}

static enum status select_region(struct picture *picture, struct rect region)
{
    struct png_decoder *decoder = (struct png_decoder *)picture;
    const struct png_header *header = &decoder->header;
    const size_t longest = row_bytes(header, header->width);
    const int end = decoder->is_vouched_for ? region.y + region.height : header->height;
    int64_t wanted = pass_bytes(header, header->is_interlaced ? ADAM7[COUNT_OF(ADAM7) - 1] : WHOLE, end);
    for (size_t pass = 0; header->is_interlaced && pass + 1 < COUNT_OF(ADAM7); pass++)
        wanted += pass_bytes(header, ADAM7[pass], header->height);
    TRY(png_stream_open(&decoder->stream, header, wanted, longest + 1, !decoder->is_vouched_for,
                        decoder->scratch));
    decoder->region = region;
    decoder->next_row = 0;
    decoder->row = scratch_alloc(decoder->scratch, longest);
    decoder->row_above = scratch_alloc(decoder->scratch, longest);
    decoder->planes = scratch_alloc(decoder->scratch, (size_t)region.width * (MAX_PLANES + 1));
    if (!decoder->row || !decoder->row_above || !decoder->planes)
        return STATUS_NO_MEMORY;
    decoder->alphas = decoder->planes + (size_t)region.width * MAX_PLANES;
    memset(decoder->row, 0, longest);
    if (header->palette || header->depth < 8)
        list_colors(decoder);
    return header->is_interlaced ? deinterlace(decoder) : STATUS_OK;
}

static bool has_alpha(const struct png_header *header)
{
    const size_t size = header->transparency_size;
    return header->color & PNG_ALPHA ||
           (header->color == PNG_PALETTE ? size && size <= 256 : size == 2 * (size_t)header->channels);
}

enum status png_open(struct png_decoder *decoder, const uint8_t *data, size_t size,
                     const struct decoding *decoding, struct scratch *scratch)
{
    const struct png_header *header = &decoder->header;
    const enum status status = png_parse(data, size, &decoder->header, scratch);
    decoder->decoding = *decoding;
    decoder->blends = status == STATUS_OK && decoding->has_background && has_alpha(header);
    const int planes = decoder->blends && !is_gray(decoding->background) ? MAX_PLANES : color_count(header);
    decoder->picture = (struct picture){header->width, header->height, planes, 1, select_region, read_row};
    decoder->stream.nanoseconds = &decoder->picture.nanoseconds;
    decoder->scratch = scratch;
    decoder->is_vouched_for = decoder->gives_ids = false;
    decoder->levels_wanted = 0;
    if (header->depth == 16 && !decoding->has_value_range && decoding->convention == AS_PILLOW) {
        decoder->levels_wanted = FLAT_LEVELS + 1;
        memset(decoder->has_level, 0, sizeof decoder->has_level);
    }
    return status;
}

enum status png_open_ids(struct png_decoder *decoder, const uint8_t *data, size_t size,
                         struct scratch *scratch)
{
    TRY(png_open(decoder, data, size, &(struct decoding){0}, scratch));
    decoder->gives_ids = true;
    decoder->levels_wanted = 0;
    decoder->picture.planes = decoder->header.depth == 16 ? MAX_PLANES : 1;
    return decoder->header.channels == 1 ? STATUS_OK : STATUS_DECLINED;
}

enum status png_check(struct png_decoder *decoder)
{
    decoder->levels_wanted = 0;
    TRY(select_region(&decoder->picture, (struct rect){0, decoder->header.height - 1, 1, 1}));
    return read_row(&decoder->picture, 0, (const uint8_t *[MAX_PLANES]){0});
}
