/* What there is to choose when an image's bytes become pixels. Mirrored in recio/_transforms/decoding.py. */
#ifndef RECIO_IMAGE_DECODING_H
#define RECIO_IMAGE_DECODING_H

#include "base/common.h"

/* What MXNet's users get from OpenCV, and where that differs from Pillow. */
enum convention { AS_PILLOW, AS_OPENCV, AS_OPENCV_GRAY, CONVENTIONS };

/* An image of deep samples with no more levels than this may have lost its content. 14 bits leave as many. */
enum { FLAT_LEVELS = 64 };

struct decoding {
    int convention;
    int applies_exif;
    int has_background; /* otherwise alpha is dropped */
    uint8_t background[MAX_PLANES];
    int has_value_range; /* otherwise 16-bit samples keep their high byte */
    double low, high;
    int drafts; /* a JPEG may be reduced as it is decoded */
};

#endif
