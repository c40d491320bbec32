/* One output of a sample: the steps that a picture goes through, and the format that it ends in. */
#ifndef RECIO_IMAGE_OUTPUT_H
#define RECIO_IMAGE_OUTPUT_H

#include "image/canvas.h"
#include "image/picture.h"
#include "image/views.h"

struct output {
    struct step *steps;
    int step_count;
    struct pixel_format format;
    int starts_gray; /* the steps get one plane */
    int first_step;  /* those before it have been done */
};

/* Both see the picture in its orientation. `earlier`, if given, is what happened to it before, and
 * `boxes` are for the steps that need them. */
enum status output_plan(const struct output *output, const struct picture *picture,
                        const struct trace *earlier, struct boxes *boxes, struct random *random,
                        struct plan *plan);
/* A picture as outputs start from it: upright, and gray if they start so. */
struct prepared_picture {
    struct gray_view gray;
    struct upright_view upright;
};

struct picture *output_prepare(const struct output *output, struct picture *picture,
                               struct prepared_picture *views, struct scratch *scratch);
/* `out` has room for pixel_format_bytes of the plan's size. */
enum status output_draw(const struct output *output, struct picture *picture, const struct plan *plan,
                        struct scratch *scratch, void *out);

#endif
