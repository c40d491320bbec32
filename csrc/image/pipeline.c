#include "image/pipeline.h"

#include "image/resample.h"
#include "image/views.h"

static const struct pixel_format PLANAR_GRAY = {.channels = 1}, PLANAR_RGB = {.channels = 3};

enum status pipeline_plan(const struct pipeline *pipeline, const struct picture *picture,
                          struct random random, struct plan *plan)
{
    bool transposes = pipeline->applies_exif && orientation_transposes(picture->orientation);
    return plan_steps(plan, pipeline->steps, pipeline->step_count,
                      transposes ? picture->height : picture->width,
                      transposes ? picture->width : picture->height, random);
}

static enum status draw_pass(struct picture *picture, const struct pass *pass,
                             const struct pixel_format *format, struct scratch *scratch, void *out)
{
    struct canvas canvas = {format,          out, pass->x.count, pass->y.count, pass->x.flipped,
                            pass->y.flipped, NULL};
    TRY(canvas_prepare(&canvas, scratch));
    return resample(picture, pass, &canvas, scratch);
}

enum status pipeline_draw(const struct pipeline *pipeline, struct picture *picture, const struct plan *plan,
                          struct scratch *scratch, void *out)
{
    struct gray_view gray;
    struct upright_view upright;
    if (pipeline->format.channels < picture->planes)
        picture = view_as_gray(&gray, picture, scratch);
    if (pipeline->applies_exif && picture->orientation != 1)
        picture = view_upright(&upright, picture, scratch);

    struct planar_picture between[2]; /* each pass reads one and writes the other */
    struct padded_view padded;
    int last = plan->pass_count - 1;
    for (int index = 0; index < last; index++) {
        const struct pass *pass = &plan->passes[index];
        struct planar_picture *result = &between[index % 2];
        TRY(planar_picture_alloc(result, pass->x.count, pass->y.count, picture->planes, scratch));
        TRY(draw_pass(picture, pass, picture->planes == 1 ? &PLANAR_GRAY : &PLANAR_RGB, scratch,
                      result->pixels));
        picture = pass->pads ? view_padded(&padded, result, pass->padding, pipeline->format.channels, scratch)
                             : &result->picture;
    }
    return draw_pass(picture, &plan->passes[last], &pipeline->format, scratch, out);
}
