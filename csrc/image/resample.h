#ifndef RECIO_IMAGE_RESAMPLE_H
#define RECIO_IMAGE_RESAMPLE_H

#include "image/canvas.h"
#include "image/picture.h"
#include "image/plan.h"

/* Draws the crop and resize of a pass. Flips are the canvas's job. */
enum status resample(struct picture *source, const struct pass *pass, const struct canvas *canvas,
                     struct scratch *scratch);
enum status resample_as_opencv(struct picture *source, const struct pass *pass, const struct canvas *canvas,
                               struct scratch *scratch);

#endif
