/* One step of a user's transform list. The numbers are mirrored in recio/transforms/_native_steps.py. */
#ifndef RECIO_IMAGE_STEP_H
#define RECIO_IMAGE_STEP_H

#include "base/common.h"

enum { MAX_STEPS = 32, MAX_SIDE = 1 << 28, MAX_ERASURES = 4 };

enum step_kind {
    STEP_RESIZE,
    STEP_RESIZE_SHORTER, /* width: the shorter side; height: the most for the longer one, or 0 */
    STEP_CENTER_CROP,
    STEP_RANDOM_CROP,
    STEP_RANDOM_RESIZED_CROP,
    STEP_FLIP_HORIZONTAL,
    STEP_FLIP_VERTICAL,
    STEP_PAD,
    STEP_PAD_IF_NEEDED,
    STEP_MXNET_CROP,        /* values[0]: at a random place */
    STEP_MXNET_SQUARE_CROP, /* the same; scale: the range of its side */
    STEP_MXNET_RESIZED_CROP,
    STEP_CROP,         /* the padding's left and top are the corner */
    STEP_APPLY,        /* width: how many of the following steps share this one's chance */
    STEP_COLOR_JITTER, /* values: the lowest and highest amount of each adjustment */
    STEP_MXNET_JITTER, /* the same, but rounding where Pillow truncates */
    STEP_LIGHTING,     /* values[0]: the deviation of PCA noise */
    STEP_GRAYSCALE,
    STEP_BLUR,         /* width and height: of the kernel; scale: the range of sigma */
    STEP_SOLARIZE,     /* values[0]: the threshold */
    STEP_ERASE,        /* with the padding's fill */
    STEP_ERASE_OUTPUT, /* after normalising, with `values`; NaN for noise */
    STEP_KINDS,
};
enum interpolation { NEAREST, BILINEAR, BICUBIC, OPENCV_NEAREST, OPENCV_BILINEAR, INTERPOLATIONS };
enum padding_mode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC, PADDING_MODES };
enum adjustment { BRIGHTNESS, CONTRAST, SATURATION, HUE, ADJUSTMENTS };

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
    int width, height;
    struct resampling resampling;
    struct padding padding;
    double probability; /* of the step happening at all */
    double scale[2], ratio[2], values[2 * ADJUSTMENTS];
};

bool step_is_valid(const struct step *step);

#endif
