/* A PNG's orientation, which programs put into an eXIf chunk or into one of three kinds of text. */
#ifndef RECIO_PNG_ORIENTATION_H
#define RECIO_PNG_ORIENTATION_H

#include "png/chunks.h"

/* Gives 1 to 8. Without `reads_profiles` it leaves out ImageMagick's and XMP, as OpenCV does. A damaged chunk
 * states nothing, so only memory can fail. */
enum status png_orientation(const uint8_t *data, size_t size, bool reads_profiles, int *orientation);

#endif
