/* Overwriting rectangles of a finished floating-point sample. recio/_cuda/finish.cu does the same on a GPU.
 */
#ifndef RECIO_IMAGE_ERASING_H
#define RECIO_IMAGE_ERASING_H

#include "image/canvas.h"
#include "image/plan.h"

void erase_output(const struct canvas *canvas, const struct erasure *erasure);

#endif
