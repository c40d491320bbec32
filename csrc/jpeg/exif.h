/* The orientation that an image's metadata states: 1 to 8, or 0 if it states none. */
#ifndef RECIO_JPEG_EXIF_H
#define RECIO_JPEG_EXIF_H

#include "base/common.h"

/* In the first directory of a TIFF structure, with or without the prefix that it has in a JPEG. */
int exif_orientation(const uint8_t *tiff, size_t size);
int xmp_orientation(const uint8_t *xmp, size_t size);

#endif
