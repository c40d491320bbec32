/* Geometry, settled before any pixel is decoded: the user's steps and one sample's random draws become as few
 * passes over the pixels as possible. */
#ifndef RECIO_IMAGE_PLAN_H
#define RECIO_IMAGE_PLAN_H

#include "base/random.h"
#include "base/status.h"
#include "image/step.h"

enum { WIDEST_FILTER_RADIUS = 3 }; /* Lanczos's */

/* Source pixels [offset, offset + length) are resized to `resized`, of which [start, start + count) are kept.
 */
struct axis {
    int offset, length, resized, start, count;
    bool flipped;
    bool flipped_first; /* the resize saw a mirrored source, which moves the choices of NEAREST */
};

/* Pixel (x, y) of the result shows the point matrix * (x + 0.5, y + 0.5, 1) of the source. */
struct warp {
    double matrix[2][3];
    struct size size;
    struct warping warping;
    int first_column; /* as in struct opencv_warp */
};

enum effect_kind {
    EFFECT_ADJUST,
    EFFECT_LIGHT,
    EFFECT_LINEAR,
    EFFECT_HSV,
    EFFECT_SHUFFLE,
    EFFECT_GRAY,
    EFFECT_BLUR,
    EFFECT_NOISE,
    EFFECT_ERASE,
    EFFECT_HOLES,
    EFFECT_WARP,
    EFFECT_TRANSPOSE,
};

/* Work that needs the whole image in memory, with its draws. */
struct effect {
    int kind;
    union {
        struct {
            int adjustment;
            float rounding;
            double amount;
        };
        double light[MAX_PLANES];
        struct {
            struct size kernel;
            double sigma;
        } blur;
        struct {
            struct rect area;
            const uint8_t *fill;
        } erase;
        struct {
            double gain, offset;
            bool by_mean;
        } linear;
        int hsv[3];
        int planes[MAX_PLANES]; /* that each takes its levels from */
        struct {
            double mean, deviation;
            bool is_shared;
            uint64_t key;
        } noise;
        struct {
            struct holes step;
            uint64_t key;
        } holes;
        struct warp warp;
    };
    const struct label_rules *rules;
};

/* Crops, flips and at most one resize, then effects or padding. */
struct pass {
    struct axis x, y;
    bool resizes, pads;
    struct resampling resampling;
    struct padding padding;
    const struct label_rules *resize_rules, *padding_rules;
    int effect_count; /* the plan's next ones */
};

/* Where a coordinate of the stored image ends up, both as fractions of the size: at scale * v + offset, and
 * visible from `low` to `high`. */
struct mapping {
    double scale, offset, low, high;
};

/* Mirrored in recio/_cuda/finish.cu. */
struct erasure {
    struct rect area; /* empty in those that are not in use */
    uint64_t noise_key;
    float values[MAX_PLANES]; /* NaN for noise */
};

/* What happened to a picture: its boxes follow this, and a GPU erases after it has normalised. */
struct trace {
    struct mapping x, y;
    bool transposed;      /* x comes from the stored y */
    bool is_resized;      /* by the last pass */
    struct size original; /* upright */
    double matrix[2][3];  /* where its points are now, in pixels */
    struct erasure erasures[MAX_ERASURES];
};

/* An object is its class, xmin, ymin, xmax, ymax as fractions of the image, and any extras. */
enum { XMIN = 1, YMIN, XMAX, YMAX, LEAST_OBJECT_VALUES };

struct boxes {
    float *values;
    uint32_t count, object_values;
};

struct plan {
    struct boxes *boxes; /* NULL without any. They lag behind by `trace`, until a step needs them */
    struct size source;  /* upright */
    int width, height;   /* of the result; after an error, of the image that the failing step got */
    const struct label_rules *rules; /* of the step that is being planned */
    struct trace trace;
    int step_count, erasure_count, pass_count, effect_count;
    struct pass passes[2 * MAX_STEPS + 1]; /* a step adds at most two */
    struct effect effects[JITTER_ADJUSTMENTS * MAX_STEPS];
};

/* A plan without steps for a picture that is seen in this EXIF orientation. */
void plan_begin(struct plan *plan, int width, int height, int orientation);
/* From step `first` on. */
enum status plan_steps(struct plan *plan, const struct step *steps, int first, int count,
                       struct random *random);

/* Moves and clips the boxes, drops those that nothing is left of, and starts the trace afresh. */
void boxes_catch_up(struct boxes *boxes, struct trace *trace);

/* A rectangle of the picture, seen upright, that holds every pixel that the plan reads. */
struct rect plan_source_region(const struct plan *plan);
/* By which of 1, 2, 4 and 8 its source can be reduced, and still not be enlarged. */
int plan_most_reduction(const struct plan *plan);
/* Makes the first pass read from a source that has been reduced so. Its window is rounded to the new pixels.
 */
void plan_reduce_source(struct plan *plan, int scale);
/* Makes the plan read from a picture that is this part of the one that it was made for. */
void plan_move_source(struct plan *plan, struct rect part);

#endif
