#include "image/output.h"

#include "image/effects.h"
#include "image/resample.h"
#include "image/views.h"

static const struct pixel_format PLANAR_GRAY = {.channels = 1}, PLANAR_RGB = {.channels = 3};

enum status output_plan(const struct output *output, const struct picture *picture,
                        const struct trace *earlier, struct random *random, struct plan *plan)
{
    plan_begin(plan, picture->width, picture->height, picture->orientation);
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

/* Only a fill or a light with a colour makes gray need three planes. */
static int planes_after(const struct pass *pass, const struct picture *picture, int channels)
{
    const struct step *step = pass->effect.step;
    return step && (step->kind == STEP_ERASE || step->kind == STEP_LIGHTING) ? channels : picture->planes;
}

/* In uint8 the sample is still to be normalised, on a GPU, and that kernel erases too. */
static void erase_finished(const struct output *output, const struct plan *plan, void *out)
{
    const struct canvas canvas = {&output->format, out, plan->width, plan->height};
    for (int index = 0, done = 0; index < output->step_count && done < MAX_ERASURES; index++)
        if (output->steps[index].kind == STEP_ERASE_OUTPUT && output->format.element_type != UINT8)
            erase_output(&canvas, &plan->trace.erasures[done++], &output->steps[index]);
}

enum status output_draw(const struct output *output, struct picture *picture, const struct plan *plan,
                        struct scratch *scratch, void *out)
{
    struct gray_view gray;
    struct upright_view upright;
    if (output->format.channels < picture->planes)
        picture = view_as_gray(&gray, picture, scratch);
    if (picture->orientation != 1)
        picture = view_upright(&upright, picture, scratch);

    struct planar_picture between[2]; /* each pass reads one and writes the other */
    struct padded_view padded;
    int last = plan->pass_count - 1;
    for (int index = 0; index < last; index++) {
        const struct pass *pass = &plan->passes[index];
        struct planar_picture *result = &between[index % 2];
        int planes = planes_after(pass, picture, output->format.channels);
        TRY(planar_picture_alloc(result, pass->x.count, pass->y.count, planes, scratch));
        TRY(draw_pass(picture, pass, planes == 1 ? &PLANAR_GRAY : &PLANAR_RGB, scratch, result->pixels));
        if (pass->effect.step)
            TRY(effect_apply(result, &pass->effect, scratch));
        picture = pass->pads ? view_padded(&padded, result, pass->padding, output->format.channels, scratch)
                             : &result->picture;
    }
    TRY(draw_pass(picture, &plan->passes[last], &output->format, scratch, out));
    erase_finished(output, plan, out);
    return STATUS_OK;
}
