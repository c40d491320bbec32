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
    return plan_steps(plan, output->steps, output->first_step, output->step_count, random);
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

    struct picture_pair pair = {0};
    struct padded_view padded;
    const struct effect *effects = plan->effects;
    for (int index = 0;; index++) {
        const struct pass *pass = &plan->passes[index];
        const bool is_last = index == plan->pass_count - 1;
        const int planes = index ? pair.image.picture.planes : picture->planes;
        const bool pads = index && pass[-1].pads;
        const int drawn = pads && has_color && !is_gray(pass[-1].padding.fill) ? MAX_PLANES : planes;
        TRY(is_last ? STATUS_OK : picture_pair_advance(&pair, pass->x.count, pass->y.count, drawn, scratch));
        struct planar_picture *before = is_last ? &pair.image : &pair.earlier;
        if (index)
            picture =
                pads ? view_padded(&padded, before, pass[-1].padding, drawn, scratch) : &before->picture;
        if (is_last)
            break;
        const struct scratch_mark mark = scratch_mark(scratch);
        TRY(draw_pass(picture, pass, drawn == 1 ? &PLANAR_GRAY : &PLANAR_RGB, scratch, pair.image.pixels));
        if (index) /* a codec may still count on what it has taken */
            scratch_rewind(scratch, mark);
        TRY(effects_apply(&pair, effects, pass->effect_count, has_color, scratch));
        effects += pass->effect_count;
    }
    TRY(draw_pass(picture, &plan->passes[plan->pass_count - 1], &output->format, scratch, out));
    /* In uint8 the sample is still to be normalised, on a GPU, and that kernel erases too. */
    for (int index = 0; index < plan->erasure_count && output->format.element_type != UINT8; index++)
        erase_output(&(struct canvas){&output->format, out, plan->width, plan->height},
                     &plan->trace.erasures[index]);
    return STATUS_OK;
}
