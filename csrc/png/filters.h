/* PNG's filters. Each byte of a row is stored as its difference from a guess, which is made from the same
 * byte of the pixels to the left, above, and above to the left. */
#ifndef RECIO_PNG_FILTERS_H
#define RECIO_PNG_FILTERS_H

#include "kernels.h"

enum png_filter { FILTER_NONE, FILTER_LEFT, FILTER_ABOVE, FILTER_AVERAGE, FILTER_PAETH, FILTERS };
enum { MAX_PIXEL_BYTES = 8 };

void unfilter_scalar(uint8_t *out, const uint8_t *in, const uint8_t *above, int filter, int pixel_bytes,
                     size_t size);

#endif
