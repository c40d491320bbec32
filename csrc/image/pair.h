/* A record's second picture, which goes through the geometry of its image's plan, at a scale of its own. */
#ifndef RECIO_IMAGE_PAIR_H
#define RECIO_IMAGE_PAIR_H

#include "image/picture.h"
#include "image/plan.h"

/* The result is upright, and in gray or RGB as `planes` says. `is_resampled` becomes true if its scale is not
 * whole. */
enum status pair_draw(struct picture *pair, const struct plan *plan, int planes, struct scratch *scratch,
                      struct planar_picture *result, bool *is_resampled);

#endif
