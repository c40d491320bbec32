/* One step of a transform list. recio/_steps/core.py has a class for each kind. */
#ifndef RECIO_IMAGE_STEP_H
#define RECIO_IMAGE_STEP_H

#include "base/common.h"

enum { MAX_STEPS = 32, MAX_SIDE = 1 << 28, MAX_ERASURES = 4 };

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
    STEP_MXNET_CROP,
    STEP_MXNET_SQUARE_CROP,
    STEP_MXNET_RESIZED_CROP,
    STEP_CROP,
    STEP_APPLY,
    STEP_COLOR_JITTER,
    STEP_MXNET_JITTER, /* rounds where Pillow truncates */
    STEP_LIGHTING,
    STEP_GRAYSCALE,
    STEP_BLUR,
    STEP_SOLARIZE,
    STEP_ERASE,
    STEP_ERASE_OUTPUT, /* after normalising */
    STEP_KINDS,
};
enum interpolation { NEAREST, BILINEAR, BICUBIC, OPENCV_NEAREST, OPENCV_BILINEAR, INTERPOLATIONS };
enum padding_mode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC, PADDING_MODES };
enum adjustment { BRIGHTNESS, CONTRAST, SATURATION, HUE, ADJUSTMENTS };

struct size {
    int width, height;
};

struct range {
    double low, high;
};

struct resampling {
    int interpolation, antialias;
};

struct padding {
    int left, top, right, bottom;
    int mode;
    uint8_t fill[MAX_PLANES];
};

/* The distribution of a rectangle: its share of the image's area, and its aspect ratio. */
struct random_shape {
    struct range scale, ratio;
};

struct resize {
    struct size size;
    struct resampling resampling;
};

struct resize_shorter {
    int shorter, longest; /* 0: the longer side has no limit */
    struct resampling resampling;
};

struct resized_crop {
    struct resize resize;
    struct random_shape shape;
};

struct pad_if_needed {
    struct size size;
    struct padding padding; /* its mode and fill */
};

struct mxnet_crop {
    struct resize resize;
    int at_random;
    struct range side; /* of STEP_MXNET_SQUARE_CROP */
};

struct blur {
    struct size kernel;
    struct range sigma;
};

struct erase {
    struct random_shape shape;
    union {
        uint8_t fill[MAX_PLANES];
        double values[MAX_PLANES]; /* of STEP_ERASE_OUTPUT; NaN for noise */
    };
};

struct step {
    int kind;
    double probability; /* of the step happening at all */
    union {
        struct resize resize;
        struct resize_shorter resize_shorter;
        struct size crop_size;            /* STEP_CENTER_CROP and STEP_RANDOM_CROP */
        struct resized_crop resized_crop; /* also STEP_MXNET_RESIZED_CROP */
        struct padding pad;
        struct pad_if_needed pad_if_needed;
        struct mxnet_crop mxnet_crop;
        struct rect crop;
        int applied_steps; /* how many of the following steps share the chance of STEP_APPLY */
        struct range jitter[ADJUSTMENTS];
        double lighting_deviation;
        struct blur blur;
        double solarize_threshold;
        struct erase erase;
    };
};

#endif
