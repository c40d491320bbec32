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

/* `count` pixels of the latest row, as planes. */
static void convert(struct png_decoder *decoder, int first, int count, const uint8_t *rows[MAX_PLANES])
{
    const struct png_header *header = &decoder->header;
    const size_t step = row_bytes(header, 1), width = (size_t)count;
    const uint8_t *in = decoder->row + first * step;
    for (int plane = 0; plane < decoder->picture.planes; plane++)
        rows[plane] = decoder->planes + plane * width;
    if (header->depth < 8) {
        look_up_colors(decoder, (size_t)first, width, (size_t)header->depth);
    } else if (header->color == PNG_PALETTE && !decoder->gives_ids) {
        look_up_colors(decoder, (size_t)first, width, 8);
    } else if (step == 1) {
        rows[0] = in;
    } else if (decoder->gives_ids) {
        split_ids(decoder->planes, in, width);
    } else if (step == 3) {
        kernels.deinterleave(decoder->planes, in, count);
    } else {
        for (int plane = 0; plane < decoder->picture.planes; plane++, in += header->depth / 8)
            pick_bytes(decoder->planes + plane * width, in, (ptrdiff_t)step, count);
    }
    for (size_t at = 0; decoder->may_be_black && at < width * decoder->picture.planes; at++)
        decoder->may_be_black = decoder->planes[at] < NEARLY_BLACK;
}

/* Python looks at all of a dark 16-bit image, and warns if it has lost its content. */
static enum status finish(struct png_decoder *decoder)
{
    TRY(decoder->is_vouched_for ? STATUS_OK : png_stream_finish(&decoder->stream));
    return decoder->may_be_black ? STATUS_DECLINED : STATUS_OK;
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

/* An index beyond the palette is black. */
static void list_colors(struct png_decoder *decoder)
{
    const struct png_header *header = &decoder->header;
    const int levels = 1 << header->depth;
    for (int index = 0; index < levels; index++) {
        decoder->colors[index] = header->palette ? 0 : (uint32_t)(index * 255 / (levels - 1));
        if (index < header->palette_size)
            memcpy(&decoder->colors[index], header->palette + 3 * index, 3);
        if (decoder->gives_ids)
            decoder->colors[index] = (uint32_t)index;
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
    decoder->planes = scratch_alloc(decoder->scratch, (size_t)region.width * MAX_PLANES);
    if (!decoder->row || !decoder->row_above || !decoder->planes)
        return STATUS_NO_MEMORY;
    memset(decoder->row, 0, longest);
    if (header->palette || header->depth < 8)
        list_colors(decoder);
    return header->is_interlaced ? deinterlace(decoder) : STATUS_OK;
}

enum status png_open(struct png_decoder *decoder, const uint8_t *data, size_t size, struct scratch *scratch)
{
    const struct png_header *header = &decoder->header;
    const enum status status = png_parse(data, size, &decoder->header, scratch);
    const int planes = header->color == PNG_GRAY || header->color == PNG_GRAY_ALPHA ? 1 : MAX_PLANES;
    decoder->picture =
        (struct picture){header->width, header->height, planes, header->orientation, select_region, read_row};
    decoder->stream.nanoseconds = &decoder->picture.nanoseconds;
    decoder->scratch = scratch;
    decoder->is_vouched_for = decoder->gives_ids = false;
    decoder->may_be_black = header->depth == 16;
    return status;
}

enum status png_open_ids(struct png_decoder *decoder, const uint8_t *data, size_t size,
                         struct scratch *scratch)
{
    TRY(png_open(decoder, data, size, scratch));
    decoder->gives_ids = true;
    decoder->may_be_black = false;
    decoder->picture.planes = decoder->header.depth == 16 ? MAX_PLANES : 1;
    return decoder->header.channels == 1 ? STATUS_OK : STATUS_DECLINED;
}

enum status png_check(struct png_decoder *decoder)
{
    decoder->may_be_black = false;
    TRY(select_region(&decoder->picture, (struct rect){0, decoder->header.height - 1, 1, 1}));
    return read_row(&decoder->picture, 0, (const uint8_t *[MAX_PLANES]){0});
}
