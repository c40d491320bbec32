/* Changes to the pixels of a whole image, with Pillow's arithmetic. */
#ifndef RECIO_IMAGE_EFFECTS_H
#define RECIO_IMAGE_EFFECTS_H

#include "image/canvas.h"
#include "image/picture.h"
#include "image/plan.h"

enum status effect_apply(struct planar_picture *image, const struct effect *effect, struct scratch *scratch);

/* Overwrites a rectangle of a finished floating-point sample. */
void erase_output(const struct canvas *canvas, const struct erasure *erasure, const struct step *step);

#endif
