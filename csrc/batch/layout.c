#include "batch/layout.h"

struct size largest_size(const struct placement *placements, int count, int stride)
{
    struct size largest = {0};
    for (size_t row = 0; row < (size_t)count; row++) {
        const struct size size = placements[row * stride].size;
        largest = (struct size){MAX(largest.width, size.width), MAX(largest.height, size.height)};
    }
    return largest;
}

static void fill_bytes(uint8_t *out, size_t bytes, const void *fill, size_t pixel_bytes)
{
    if (!fill || !bytes) {
        memset(out, 0, bytes);
        return;
    }
    memcpy(out, fill, pixel_bytes);
    for (size_t filled = pixel_bytes; filled < bytes; filled *= 2)
        memcpy(out + filled, out, MIN(filled, bytes - filled));
}

/* From the last line to the first, so that none is written over before it has moved. */
void pad_row(const struct region *region, uint8_t *to, struct size padded, const uint8_t *from,
             struct size size, const void *fill)
{
    const size_t pixel = (size_t)region->pixel_bytes, line = size.width * pixel,
                 padded_line = padded.width * pixel;
    if (from != to && from < to + region_bytes(region, padded))
        from = memmove(to, from, region_bytes(region, size));
    for (size_t plane = region_bytes(region, (struct size){1, 1}) / pixel; plane--;) {
        uint8_t *out = to + plane * padded.height * padded_line;
        fill_bytes(out + size.height * padded_line, (size_t)(padded.height - size.height) * padded_line, fill,
                   pixel);
        for (size_t y = (size_t)size.height; y--;) {
            memmove(out + y * padded_line, from + (plane * size.height + y) * line, line);
            fill_bytes(out + y * padded_line + line, padded_line - line, fill, pixel);
        }
    }
}
