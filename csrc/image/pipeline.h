/* From a picture to one finished sample. */
#ifndef RECIO_IMAGE_PIPELINE_H
#define RECIO_IMAGE_PIPELINE_H

#include "image/canvas.h"
#include "image/picture.h"
#include "image/plan.h"

struct pipeline {
    struct step steps[MAX_STEPS];
    int step_count;
    struct pixel_format format;
    int applies_exif;
    int takes_luma; /* gray is a JPEG's Y plane, as in OpenCV, and not computed from its RGB */
};

enum status pipeline_plan(const struct pipeline *pipeline, const struct picture *picture,
                          struct random *random, struct plan *plan);
/* `out` has room for pixel_format_bytes of the plan's size. */
enum status pipeline_draw(const struct pipeline *pipeline, struct picture *picture, const struct plan *plan,
                          struct scratch *scratch, void *out);

#endif
