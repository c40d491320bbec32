#ifndef RECIO_JPEG_EXIF_H
#define RECIO_JPEG_EXIF_H

#include "base/common.h"

/* The orientation tag (1 to 8) in the first directory of a TIFF structure; 1 if it is missing or unreadable.
 */
int exif_orientation(const uint8_t *tiff, size_t size);

#endif
