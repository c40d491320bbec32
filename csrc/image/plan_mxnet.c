/* The crops of MXNet's ImageRecordIter. recio/mx/_record_iter_steps.py has the same ones on OpenCV, for rarer
 * settings. */
#include "image/plan_parts.h"

static enum status cut(struct plan *plan, int width, int height, bool at_random, struct random *random)
{
    if (at_random)
        return plan_random_crop(plan, width, height, random);
    return plan_crop(plan,
                     (struct rect){(plan->width - width) / 2, (plan->height - height) / 2, width, height});
}

static enum status enlarge_and_cut(struct plan *plan, const struct resize *to, bool at_random,
                                   struct random *random)
{
    const struct size size = to->size;
    if (plan->height < size.height) {
        int64_t width = (int64_t)((float)size.height / (float)plan->height * (float)plan->width);
        TRY(plan_resize(plan, width, size.height, to->resampling));
    }
    if (plan->width < size.width) {
        int64_t height = (int64_t)((float)size.width / (float)plan->width * (float)plan->height);
        TRY(plan_resize(plan, size.width, height, to->resampling));
    }
    return cut(plan, size.width, size.height, at_random, random);
}

static enum status resized_crop(struct plan *plan, const struct resized_crop *step, struct random *random)
{
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        double area = (double)plan->width * plan->height * random_within(random, step->shape.scale);
        double ratio = random_within(random, step->shape.ratio);
        if (random_up_to(random, 1))
            ratio = 1 / ratio;
        double width = round(sqrt(area * ratio)), height = round(sqrt(area / ratio));
        if (width >= 1 && width <= plan->width && height >= 1 && height <= plan->height) {
            TRY(cut(plan, (int)width, (int)height, true, random));
            return plan_resize_to(plan, &step->resize);
        }
    }
    return enlarge_and_cut(plan, &step->resize, false, random);
}

enum status plan_mxnet_crop(struct plan *plan, const struct step *step, struct random *random)
{
    if (step->kind == STEP_MXNET_RESIZED_CROP)
        return resized_crop(plan, &step->resized_crop, random);
    const struct mxnet_crop *crop = &step->mxnet_crop;
    if (step->kind == STEP_MXNET_CROP)
        return enlarge_and_cut(plan, &crop->resize, crop->at_random, random);
    if (crop->side.high > MIN(plan->width, plan->height))
        return STATUS_CROP_TOO_LARGE;
    int side = (int)random_between(random, crop->side.low, crop->side.high + 1);
    TRY(cut(plan, side, side, crop->at_random, random));
    return plan_resize_to(plan, &crop->resize);
}

void plan_lighting(struct plan *plan, double deviation, struct random *random)
{
    /* The principal components of ImageNet's colours. */
    static const double STRENGTHS[3] = {55.46, 4.794, 1.148};
    static const double DIRECTIONS[3][3] = {
        {-0.5675, 0.7192, 0.4009}, {-0.5808, -0.0045, -0.8140}, {-0.5836, -0.6948, 0.4203}};
    struct effect effect = {EFFECT_LIGHT, .light = {0}};
    for (int component = 0; component < 3; component++) {
        const double normal = random_normal(random);
        for (int channel = 0; channel < 3; channel++)
            effect.light[channel] +=
                DIRECTIONS[channel][component] * STRENGTHS[component] * deviation * normal;
    }
    plan_effect(plan, effect);
}
