/* Geometry, settled before any pixel is decoded: the user's steps and one sample's random draws become as few
 * passes over the pixels as possible. */
#ifndef RECIO_IMAGE_PLAN_H
#define RECIO_IMAGE_PLAN_H

#include "base/random.h"
#include "base/status.h"
#include "image/step.h"

/* Source pixels [offset, offset + length) are resized to `resized`, of which [start, start + count) are kept.
 */
struct axis {
    int offset, length, resized, start, count;
    bool flipped;
    bool flipped_first; /* the resize saw a mirrored source, which moves the choices of NEAREST */
};

/* A step that changes pixels, with its draws. */
struct effect {
    const struct step *step; /* NULL: none */
    int adjustment_count;
    uint8_t adjustments[ADJUSTMENTS];
    double amounts[ADJUSTMENTS];
    struct rect area;
};

/* Crops, flips and at most one resize, then padding or an effect. */
struct pass {
    struct axis x, y;
    bool resizes, pads;
    struct resampling resampling;
    struct padding padding;
    struct effect effect;
};

/* Where a coordinate of the stored image ends up, both as fractions of the size: at scale * v + offset, and
 * visible from `low` to `high`. */
struct mapping {
    double scale, offset, low, high;
};

/* Mirrored in recio/_cuda/finish.cu. */
struct erasure {
    struct rect area; /* empty when the step did not happen */
    uint64_t noise_key;
};

/* What happened to a picture: its boxes follow this, and a GPU erases after it has normalised. */
struct trace {
    struct mapping x, y;
    bool transposed;                       /* x comes from the stored y */
    struct erasure erasures[MAX_ERASURES]; /* one for each STEP_ERASE_OUTPUT */
};

struct plan {
    int width, height; /* of the result; after an error, of the image that the failing step got */
    struct trace trace;
    int pass_count;
    struct pass passes[2 * MAX_STEPS + 1];
};

/* A plan without steps for a picture that is seen in this EXIF orientation. */
void plan_begin(struct plan *plan, int width, int height, int orientation);
enum status plan_steps(struct plan *plan, const struct step *steps, int count, struct random *random);

#endif
