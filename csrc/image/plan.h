/* Geometry, settled before any pixel is decoded: the user's steps and one sample's random draws become as few
 * passes over the pixels as possible. */
#ifndef RECIO_IMAGE_PLAN_H
#define RECIO_IMAGE_PLAN_H

#include "base/random.h"
#include "base/status.h"

enum { MAX_STEPS = 32, MAX_SIDE = 1 << 28 };

/* The numbers of these three are mirrored in recio/transforms/_native_steps.py. */
enum step_kind {
    STEP_RESIZE,
    STEP_RESIZE_SHORTER,
    STEP_CENTER_CROP,
    STEP_RANDOM_CROP,
    STEP_RANDOM_RESIZED_CROP,
    STEP_FLIP_HORIZONTAL,
    STEP_FLIP_VERTICAL,
    STEP_PAD,
    STEP_PAD_IF_NEEDED,
    STEP_CROP,
    STEP_KINDS,
};
enum interpolation { NEAREST, BILINEAR, BICUBIC, INTERPOLATIONS };
enum padding_mode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC, PADDING_MODES };

struct padding {
    int left, top, right, bottom;
    int mode;
    uint8_t fill[MAX_PLANES];
};

struct resampling {
    int interpolation, antialias;
};

/* Each kind reads the fields it needs. */
struct step {
    int kind;
    int width, height; /* STEP_RESIZE_SHORTER: the shorter side, and the most for the longer or 0 */
    struct resampling resampling;
    struct padding padding; /* STEP_CROP: left and top are the corner */
    double probability, scale[2], ratio[2];
};

/* Source pixels [offset, offset + length) are resized to `resized`, of which [start, start + count) are kept.
 */
struct axis {
    int offset, length, resized, start, count;
    bool flipped;
    bool flipped_first; /* the resize saw a mirrored source, which moves the choices of NEAREST */
};

/* Crops, flips and at most one resize, then padding. */
struct pass {
    struct axis x, y;
    bool resizes, pads;
    struct resampling resampling;
    struct padding padding;
};

struct plan {
    int width, height; /* of the result; after an error, of the image that the failing step got */
    int pass_count;
    struct pass passes[2 * MAX_STEPS + 1];
};

bool step_is_valid(const struct step *step);
enum status plan_steps(struct plan *plan, const struct step *steps, int count, int width, int height,
                       struct random random);

#endif
