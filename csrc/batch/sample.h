/* Making one sample: a codec turns the record's bytes into a picture, and each output is planned and drawn
 * from that. A loader's workers and single images take this same path. */
#ifndef RECIO_BATCH_SAMPLE_H
#define RECIO_BATCH_SAMPLE_H

#include "base/clock.h"
#include "batch/catalog.h"
#include "batch/layout.h"
#include "image/id_map.h"
#include "image/output.h"

enum { MAX_OUTPUTS = 64 };

/* What Python does with a route's `head`, and with any annotation. Mirrored in recio/_transforms/pipeline.py.
 */
enum python_stage {
    NO_PYTHON_STAGE,
    PYTHON_TRANSFORMS, /* it returns another picture, from which the output is drawn */
    PYTHON_FINISHES,   /* it returns the output, or all outputs if there is only this route */
    PYTHON_MAKES,      /* it gets the record too, and returns the output and the labels */
};

/* The way from a picture to one output. */
struct route {
    int python_stage;
    struct output head, output;
};

enum { SHARED_ROUTE = -1 };

struct pipeline {
    struct decoding decoding;
    int has_shared;
    struct route shared;  /* to the picture that the others start from; its format is planar bytes */
    struct output paired; /* the format of a second picture */
    int output_count, route_count;
    int lead_steps; /* how many of the first ones a pixel cache has behind it */
    struct route routes[];
};

/* Where one output goes. Without `pixels`, it may have any size and is put into new memory from malloc, of at
 * most `bytes` unless that is 0. */
struct target {
    uint8_t *pixels;
    struct size size;
    size_t bytes;
    struct erasure *erasures;    /* if given, room for MAX_ERASURES */
    bool may_be_smaller;         /* `size` then becomes the output's */
    struct placement *placement; /* if it is wanted */
};

/* Mirrored in recio/_transforms/annotation.py. */
enum annotation_kind { NO_ANNOTATION, ANNOTATION_BOXES, ANNOTATION_MAP, ANNOTATION_PAIR, ANNOTATION_KINDS };

/* The labels that follow an image's geometry. */
struct annotation {
    int kind;
    int32_t fill; /* of a map */
    struct boxes boxes;
    struct picture
        *picture; /* a map of image/id_map.h, or a second picture. NULL while that is in the footer */
    int orientation;
    bool is_resampled;           /* a second picture, to a whole scale and back */
    struct planar_picture drawn; /* the picture, once it has been through a plan */
};

#define COUNTER_NAMES(X)                                                                                     \
    X(read_nanoseconds)                                                                                      \
    X(decode_nanoseconds)                                                                                    \
    X(resample_nanoseconds)                                                                                  \
    X(callable_nanoseconds)                                                                                  \
    X(network_nanoseconds)                                                                                   \
    X(bytes_read)                                                                                            \
    X(images_decoded)                                                                                        \
    X(rix_hits)                                                                                              \
    X(draft_hits)                                                                                            \
    X(pixel_cache_hits)                                                                                      \
    X(pillow_fallbacks)

struct counters {
#define AS_FIELD(name) int64_t name;
    COUNTER_NAMES(AS_FIELD)
#undef AS_FIELD
};

struct sample {
    const struct pipeline *pipeline;
    struct workspace *workspace;
    struct python *python;
    struct counters *counters;
    int64_t lap_start;

    struct record record;
    struct annotation stored; /* it stays as it is, as a codec may decline and the work begin again */
    struct random random;
    struct target *targets; /* one for each output */

    struct trace trace; /* of the first output */
    struct annotation annotation;
    struct failure failure;
    bool rix_mismatch;
    bool is_past_lead;
    bool may_be_reduced; /* the steps so far leave it to later ones whether the picture is reduced */
};

/* The calls into Python. A picture that one of them gives lasts until the next. */
struct python {
    enum status (*decode)(struct sample *sample, struct picture **picture);
    /* These three take over the memory of `head`. `route` is an index, or SHARED_ROUTE. */
    enum status (*transform)(struct sample *sample, int route, struct target head, struct picture **picture);
    enum status (*finish)(struct sample *sample, int route, struct target head);
    enum status (*make)(struct sample *sample, struct target head);
    /* Makes the exception of a STATUS_FETCH_FAILED the sample's explanation. */
    void (*explain)(struct sample *sample);
    /* Lets go of the last picture. */
    void (*end_sample)(struct python *python);
};

static inline const struct route *route_at(const struct sample *sample, int index)
{
    return index == SHARED_ROUTE ? &sample->pipeline->shared : &sample->pipeline->routes[index];
}

/* What a route draws from its picture. */
static inline const struct output *first_of(const struct route *route)
{
    return route->python_stage == NO_PYTHON_STAGE ? &route->output : &route->head;
}

static inline const struct output *pipeline_first_output(const struct pipeline *pipeline)
{
    return first_of(pipeline->has_shared ? &pipeline->shared : pipeline->routes);
}

/* Adds the time since the last lap to a counter. */
static inline void sample_lap(struct sample *sample, int64_t *nanoseconds)
{
    int64_t start = sample->lap_start;
    *nanoseconds += (sample->lap_start = clock_nanoseconds()) - start;
}

/* Checks that an output of this size suits the target, and notes it there. */
enum status target_take(struct target *target, struct size size, struct failure *failure);

/* Writes the drawn second picture in its format. */
enum status sample_store_pair(struct sample *sample, struct target *target);

/* Fills the targets and `annotation` from the record's image, without its footer, or from a picture. The
 * caller rewinds the scratch memory. */
enum status sample_make(struct sample *sample);
enum status sample_make_from(struct sample *sample, struct picture *picture);
/* The same from what the lead has made of an image of this size and orientation. */
enum status sample_make_after_lead(struct sample *sample, struct picture *picture, struct size stored,
                                   int orientation);

#endif
