/* What plan.c and plan_mxnet.c share. */
#ifndef RECIO_IMAGE_PLAN_PARTS_H
#define RECIO_IMAGE_PLAN_PARTS_H

#include "image/plan.h"

enum { CROP_ATTEMPTS = 10 };

static inline double random_within(struct random *random, struct range range)
{
    return random_between(random, range.low, range.high);
}

enum status plan_crop(struct plan *plan, struct rect window);
enum status plan_random_crop(struct plan *plan, int width, int height, struct random *random);
enum status plan_resize(struct plan *plan, int64_t width, int64_t height, struct resampling resampling);
enum status plan_resize_to(struct plan *plan, const struct resize *resize);

enum status plan_mxnet_crop(struct plan *plan, const struct step *step, struct random *random);
void plan_lighting(struct effect *effect, struct random *random);

#endif
