#include "png/filters.h"

/* The neighbour nearest to left + above - corner. Only the corner can lie between the other two, so two
 * comparisons with one threshold decide, ties included. The vector kernels do the same. */
static int paeth(int left, int above, int corner)
{
    const int threshold = 3 * corner - left - above, low = MIN(left, above), high = MAX(left, above);
    return threshold <= low ? high : high <= threshold ? low : corner;
}

void unfilter_scalar(uint8_t *restrict out, const uint8_t *restrict in, const uint8_t *restrict above,
                     int filter, int pixel_bytes, size_t size)
{
    if (filter == FILTER_NONE) {
        memcpy(out, in, size);
    } else if (filter == FILTER_ABOVE) {
        for (size_t at = 0; at < size; at++)
            out[at] = (uint8_t)(in[at] + above[at]);
    } else {
        for (size_t first = 0; first < (size_t)pixel_bytes; first++) {
            uint8_t left = 0, corner = 0;
            for (size_t at = first; at < size; corner = above[at], at += (size_t)pixel_bytes) {
                const int guess = filter == FILTER_LEFT      ? left
                                  : filter == FILTER_AVERAGE ? (left + above[at]) / 2
                                                             : paeth(left, above[at], corner);
                out[at] = left = (uint8_t)(in[at] + guess);
            }
        }
    }
}

void kernels_add_png(struct kernels *table)
{
    table->unfilter = unfilter_scalar;
}
