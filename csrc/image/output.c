#include "image/output.h"

#include "image/effects.h"
#include "image/erasing.h"
#include "image/resample.h"

static const struct pixel_format PLANAR_GRAY = {.channels = 1}, PLANAR_RGB = {.channels = 3};

enum status output_plan(const struct output *output, const struct picture *picture,
                        const struct trace *earlier, struct boxes *boxes, struct random *random,
                        struct plan *plan)
{
    plan_begin(plan, picture->width, picture->height, picture->orientation);
    plan->boxes = boxes;
    if (earlier)
        plan->trace = *earlier;
    return plan_steps(plan, output->steps, output->step_count, random);
}

static enum status draw_pass(struct picture *picture, const struct pass *pass,
                             const struct pixel_format *format, struct scratch *scratch, void *out)
{
    struct canvas canvas = {format,          out, pass->x.count, pass->y.count, pass->x.flipped,
                            pass->y.flipped, NULL};
    TRY(canvas_prepare(&canvas, scratch));
    return resample(picture, pass, &canvas, scratch);
}

struct picture *output_prepare(const struct output *output, struct picture *picture,
                               struct prepared_picture *views, struct scratch *scratch)
{
    if (output->starts_gray && picture->planes > 1)
        picture = view_as_gray(&views->gray, picture, scratch);
    return picture->orientation == 1 ? picture : view_upright(&views->upright, picture, scratch);
}

enum status output_draw(const struct output *output, struct picture *picture, const struct plan *plan,
                        struct scratch *scratch, void *out)
{
    struct prepared_picture prepared;
    picture = output_prepare(output, picture, &prepared, scratch);
    const bool has_color = !output->starts_gray || output->format.channels > 1;

    struct planar_picture between[2]; /* each pass reads one and writes the other */
    struct padded_view padded;
    const struct effect *effects = plan->effects;
    int last = plan->pass_count - 1;
    for (int index = 0; index < last; index++) {
        const struct pass *pass = &plan->passes[index];
        struct planar_picture *result = &between[index % 2];
        TRY(planar_picture_alloc(result, pass->x.count, pass->y.count, picture->planes, scratch));
        TRY(draw_pass(picture, pass, picture->planes == 1 ? &PLANAR_GRAY : &PLANAR_RGB, scratch,
                      result->pixels));
        TRY(effects_apply(result, effects, pass->effect_count, has_color, scratch));
        effects += pass->effect_count;
        const int planes = has_color && !is_gray(pass->padding.fill) ? MAX_PLANES : result->picture.planes;
        picture =
            pass->pads ? view_padded(&padded, result, pass->padding, planes, scratch) : &result->picture;
    }
    TRY(draw_pass(picture, &plan->passes[last], &output->format, scratch, out));
    /* In uint8 the sample is still to be normalised, on a GPU, and that kernel erases too. */
    for (int index = 0; index < plan->erasure_count && output->format.element_type != UINT8; index++)
        erase_output(&(struct canvas){&output->format, out, plan->width, plan->height},
                     &plan->trace.erasures[index]);
    return STATUS_OK;
}
