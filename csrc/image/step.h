/* One step of a transform list. recio/_steps/core.py has a class for each kind. */
#ifndef RECIO_IMAGE_STEP_H
#define RECIO_IMAGE_STEP_H

#include "base/common.h"

enum {
    MAX_STEPS = 64, /* that one sample goes through. With choices, a list may hold more */
    MAX_SIDE = 1 << 28,
    MAX_ERASURES = 4,
    MAX_OVERLAPS = 16,
    MAX_BOX_BLUR_SIGMA = 16,
};

enum step_kind {
    STEP_RESIZE,
    STEP_RESIZE_SHORTER,
    STEP_RESIZE_KEEP_RATIO,
    STEP_RESIZE_TO_FIT,
    STEP_CENTER_CROP,
    STEP_RANDOM_CROP_OR_PAD,
    STEP_TRIM,
    STEP_RANDOM_CROP,
    STEP_RANDOM_RESIZED_CROP,
    STEP_FLIP_HORIZONTAL,
    STEP_FLIP_VERTICAL,
    STEP_PAD,
    STEP_PAD_IF_NEEDED,
    STEP_ZOOM_OUT,
    STEP_IOU_CROP,
    STEP_DROP_SMALL_BOXES,
    STEP_MXNET_CROP,
    STEP_MXNET_SQUARE_CROP,
    STEP_MXNET_RESIZED_CROP,
    STEP_CROP,
    STEP_ROTATE,
    STEP_SHEAR,
    STEP_TRANSLATE,
    STEP_AFFINE,
    STEP_APPLY,
    STEP_CHOOSE,
    STEP_ADJUST,
    STEP_COLOR_JITTER,
    STEP_MXNET_JITTER, /* rounds where Pillow truncates */
    STEP_LIGHTING,
    STEP_GRAYSCALE,
    STEP_BLUR,
    STEP_ERASE,
    STEP_ERASE_OUTPUT, /* after normalising */
    STEP_KINDS,
};
enum interpolation { NEAREST, BILINEAR, BICUBIC, LANCZOS, OPENCV_NEAREST, OPENCV_BILINEAR, INTERPOLATIONS };
enum padding_mode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC, PADDING_MODES };
/* Changes to pixels that one number describes, or none. The first four make up a colour jitter. */
enum adjustment {
    BRIGHTNESS,
    CONTRAST,
    SATURATION,
    HUE,
    SHARPNESS,
    POSTERIZE,
    SOLARIZE,
    SOLARIZE_ADD,
    INVERT,
    AUTOCONTRAST,
    EQUALIZE,
    BOX_BLUR, /* Pillow's Gaussian blur */
    ADJUSTMENTS,
    JITTER_ADJUSTMENTS = HUE + 1,
};

struct size {
    int width, height;
};

struct range {
    double low, high;
};

/* The distribution of a step's argument. A level is drawn, and the argument is base + slope * level. */
struct amount {
    struct range level;        /* uniform */
    double deviation;          /* of normal noise on the level */
    struct range level_limits; /* the level is clipped to these */
    double slope;
    int truncates, is_signed; /* slope * level becomes whole, and gets a random sign */
    double base;
    struct range limits;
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
    int shorter, longest; /* one may be 0, which leaves the size to the other */
    struct resampling resampling;
};

/* Scales by a blend of the ratios that would fit the longer and the shorter side, perhaps with jitter. */
struct resize_keep_ratio {
    struct resize resize;
    double longest, scale_probability, aspect_probability;
    struct range scale, aspect;
    int scales_area;
};

/* Scales by the ratio that fits the image inside a size, times a random factor. */
struct resize_to_fit {
    struct resize resize;
    struct range factor;
    int truncates; /* the sides, as torchvision's ScaleJitter does; otherwise they are rounded */
};

struct zoom_out {
    struct range factor;
    uint8_t fill[MAX_PLANES];
};

struct overlaps {
    double values[MAX_OVERLAPS];
    int count;
};

/* A crop that some box overlaps by at least one of `overlaps`, drawn first. One of 1 or more means no crop.
 */
struct iou_crop {
    struct random_shape shape; /* here `scale` is a share of each side */
    struct overlaps overlaps;
    int trials;
};

/* In pixels. */
struct least_box {
    double side, area;
};

struct resized_crop {
    struct resize resize;
    struct random_shape shape;
};

/* A size, and the padding for an image that is smaller. */
struct frame {
    struct size size;
    struct padding padding; /* its mode and fill */
};

struct mxnet_crop {
    struct resize resize;
    int at_random;
    struct range side; /* of STEP_MXNET_SQUARE_CROP */
};

/* What the steps that warp have in common. */
struct warping {
    int interpolation; /* up to BICUBIC */
    uint8_t fill[MAX_PLANES];
    double center[2]; /* NaN: the image's */
};

/* STEP_ROTATE (degrees, counter-clockwise), STEP_SHEAR and STEP_TRANSLATE (pixels). */
struct motion {
    struct warping warping;
    struct amount amount;
    int expands, is_vertical;
    int is_relative, is_whole; /* a translation is in shares of the side; it is cut to whole pixels */
};

struct random_affine {
    struct warping warping;
    struct range degrees, scale, shear_x, shear_y;
    double translate[2]; /* at most, in shares of the sides */
};

struct adjust {
    int adjustment;
    struct amount amount;
};

/* The steps that follow are alternatives. Each is a STEP_APPLY with its steps, whose probability is its
 * weight. */
struct choice {
    int count, draws, distinct;
};

struct blur {
    struct size kernel;
    struct range sigma;
};

struct erase {
    struct random_shape shape;
    int random_color; /* of STEP_ERASE_OUTPUT: each channel's value is drawn from the standard normal */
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
        struct resize_keep_ratio keep_ratio;
        struct resize_to_fit to_fit;
        struct zoom_out zoom_out;
        struct iou_crop iou_crop;
        struct least_box least_box;
        struct size crop_size; /* STEP_RANDOM_CROP */
        int trimmed_border;
        struct resized_crop resized_crop; /* also STEP_MXNET_RESIZED_CROP */
        struct padding pad;
        struct frame frame; /* STEP_PAD_IF_NEEDED, STEP_CENTER_CROP and STEP_RANDOM_CROP_OR_PAD */
        struct mxnet_crop mxnet_crop;
        struct rect crop;
        struct motion motion;
        struct random_affine affine;
        int applied_steps; /* how many of the following steps share the chance of STEP_APPLY */
        struct choice choice;
        struct adjust adjust;
        struct range jitter[JITTER_ADJUSTMENTS];
        double lighting_deviation;
        struct blur blur;
        struct erase erase;
    };
};

#endif
