/* One step of a transform list. recio/_transforms/core.py has a class for each kind. */
#ifndef RECIO_IMAGE_STEP_H
#define RECIO_IMAGE_STEP_H

#include "base/common.h"

enum {
    MAX_STEPS = 64, /* that one sample goes through. With choices, a list may hold more */
    MAX_SIDE = 1 << 28,
    MAX_ERASURES = 4,
    MAX_OVERLAPS = 16,
    MAX_BOX_BLUR_SIGMA = 16,
    MAX_HOLES = 4096,
    MAX_WARPED_SIDE = 1 << 19, /* in OpenCV's warp, whose places have 32 bits */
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
    STEP_PAD_TO,
    STEP_CENTER_CUT,
    STEP_TRANSPOSE,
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
    STEP_OPENCV_AFFINE,
    STEP_OPENCV_WARP,
    STEP_APPLY,
    STEP_CHOOSE,
    STEP_ADJUST,
    STEP_COLOR_JITTER,
    STEP_MXNET_JITTER, /* rounds where Pillow truncates */
    STEP_OPENCV_JITTER,
    STEP_BRIGHTNESS_CONTRAST,
    STEP_SHIFT_HSV,
    STEP_SHUFFLE_CHANNELS,
    STEP_NOISE,
    STEP_HOLES,
    STEP_LIGHTING,
    STEP_GRAYSCALE,
    STEP_BLUR,
    STEP_ERASE,
    STEP_ERASE_OUTPUT, /* after normalising */
    STEP_KINDS,
};
enum interpolation {
    NEAREST,
    BILINEAR,
    BICUBIC,
    LANCZOS,
    OPENCV_NEAREST,
    OPENCV_BILINEAR,
    OPENCV_BICUBIC,
    OPENCV_AREA,
    INTERPOLATIONS
};
enum padding_mode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC, PAD_WRAP, PADDING_MODES };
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
    GAMMA,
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

/* Scales by the ratio that fits the image inside a size, or covers it, times a random factor. A side of 0
 * does not count, and without any the ratio is 1. */
struct resize_to_fit {
    struct resize resize;
    struct range factor;
    int truncates;       /* the sides, in the single precision of torchvision's ScaleJitter */
    int floors;          /* the same in double precision. Otherwise they are rounded */
    int covers, longest; /* the longer side's limit, or 0 */
};

/* Pads up to a size, and then to multiples. `place` is the share of it before the image, or NaN for any. */
struct pad_to {
    struct size size, multiple;
    double place[2];
    int rounds_up;
    struct padding padding;
};

struct random_crop {
    struct size size;
    int shrinks; /* to fit a smaller image */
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
    double side, area, width, height, ratio; /* the last is the most, of the longer side to the shorter */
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
    int interpolation; /* up to BICUBIC, or OPENCV_BILINEAR */
    uint8_t fill[MAX_PLANES];
    double center[2]; /* NaN: the image's */
    /* OPENCV_BILINEAR blends with what `mode` puts beyond the edge. It rounds a place to so many bits, up
     * to 8. */
    int mode, fraction_bits;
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

/* albumentations' Affine. Each pair is for x and y. */
struct opencv_affine {
    struct warping warping;
    struct range degrees, scale[2], shear[2], translate[2];
    int keeps_ratio, is_balanced; /* one scale for both; as likely to shrink as to grow */
    int is_relative;
};

struct opencv_warp {
    struct warping warping;
    struct size size;
    double matrix[2][3]; /* from a pixel's indices to those of its source */
    int first_column;    /* places are rounded as in a wider result, of which this is a part */
};

struct brightness_contrast {
    struct range gain, offset; /* the latter in shares of 255, or of the image's mean */
    int by_mean;
};

struct noise {
    struct range mean, deviation; /* in levels */
    int is_shared;                /* by the channels */
};

enum hole_filling { HOLES_OF_FILL, HOLES_OF_NOISE, HOLES_OF_ANY_COLOR, HOLE_FILLINGS };

struct holes {
    struct range count, width, height;
    int is_relative, filling;
    uint8_t fill[MAX_PLANES];
};

struct adjust {
    int adjustment;
    struct amount amount;
};

/* The steps that follow are alternatives. Each is a STEP_APPLY with its steps, whose probability is its
 * weight. */
struct choice {
    int count, draws, distinct;
    int keeps_order; /* those that are drawn happen in the list's order */
    int by_shape;    /* instead of a draw: the weights are aspect ratios, and the nearest to the original's is
                      * taken
                      */
};

struct blur {
    struct size kernel;
    struct range sigma;
    double reach; /* if above 0, the kernel ends at this many sigmas */
};

struct erase {
    struct random_shape shape;
    int random_color; /* of STEP_ERASE_OUTPUT: each channel's value is drawn from the standard normal */
    union {
        uint8_t fill[MAX_PLANES];
        double values[MAX_PLANES]; /* of STEP_ERASE_OUTPUT; NaN for noise */
    };
};

/* What a step does to the labels that follow the image. */
struct label_rules {
    int fills_map, map_fill; /* otherwise it has the loader's fill */
    int map_floors;          /* a resize takes the pixel under the corner, as OpenCV does, not the centre */
    double least_visible;    /* the share of a box that must stay in view */
};

struct step {
    int kind;
    double probability; /* of the step happening at all */
    struct label_rules rules;
    union {
        struct resize resize;
        struct resize_shorter resize_shorter;
        struct resize_keep_ratio keep_ratio;
        struct resize_to_fit to_fit;
        struct zoom_out zoom_out;
        struct iou_crop iou_crop;
        struct least_box least_box;
        struct random_crop random_crop;
        struct size cut_size;
        struct pad_to pad_to;
        int trimmed_border;
        struct resized_crop resized_crop; /* also STEP_MXNET_RESIZED_CROP */
        struct padding pad;
        struct frame frame; /* STEP_PAD_IF_NEEDED, STEP_CENTER_CROP and STEP_RANDOM_CROP_OR_PAD */
        struct mxnet_crop mxnet_crop;
        struct rect crop;
        struct motion motion;
        struct random_affine affine;
        struct opencv_affine opencv_affine;
        struct opencv_warp opencv_warp;
        struct brightness_contrast brightness_contrast;
        struct range hsv[3]; /* in OpenCV's units: 180 to a turn, and levels */
        struct noise noise;
        struct holes holes;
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
