/* Sizes, rounding and distributions follow torchvision. */
#include "image/plan.h"

#include <math.h>

enum { CROP_ATTEMPTS = 10 };

static struct pass *last_pass(struct plan *plan)
{
    return &plan->passes[plan->pass_count - 1];
}

static struct axis whole_axis(int size)
{
    return (struct axis){.length = size, .resized = size, .count = size};
}

static void begin_pass(struct plan *plan)
{
    plan->passes[plan->pass_count++] =
        (struct pass){.x = whole_axis(plan->width), .y = whole_axis(plan->height)};
}

static void crop_axis(struct axis *axis, int start, int count)
{
    axis->start += axis->flipped ? axis->count - start - count : start;
    axis->count = count;
}

static enum status crop(struct plan *plan, struct rect window)
{
    if (window.x < 0 || window.y < 0 || window.width > plan->width - window.x ||
        window.height > plan->height - window.y)
        return STATUS_CROP_TOO_LARGE;
    crop_axis(&last_pass(plan)->x, window.x, window.width);
    crop_axis(&last_pass(plan)->y, window.y, window.height);
    plan->width = window.width;
    plan->height = window.height;
    return STATUS_OK;
}

static void resize_axis(struct axis *axis, int size)
{
    *axis = (struct axis){axis->start, axis->count, size, 0, size, axis->flipped, axis->flipped};
}

static enum status resize(struct plan *plan, int64_t width, int64_t height, struct resampling resampling)
{
    if (width > MAX_SIDE || height > MAX_SIDE)
        return STATUS_TOO_MANY_PIXELS;
    if (width == plan->width && height == plan->height)
        return STATUS_OK;
    /* Pillow shrinks the height first when that is most of the work. Only a cubic, which clips, can tell. */
    if (resampling.interpolation == BICUBIC && resampling.antialias && width != plan->width &&
        plan->height - height > MAX(2 * (plan->width - width), 0))
        TRY(resize(plan, plan->width, height, resampling));
    if (last_pass(plan)->resizes) /* each resize rounds and blurs, so two never fold into one */
        begin_pass(plan);
    struct pass *pass = last_pass(plan);
    pass->resizes = true;
    pass->resampling = resampling;
    resize_axis(&pass->x, plan->width = (int)width);
    resize_axis(&pass->y, plan->height = (int)height);
    return STATUS_OK;
}

static enum status resize_shorter(struct plan *plan, const struct step *step)
{
    int64_t shorter = step->width, most = step->height;
    int64_t longer = shorter * MAX(plan->width, plan->height) / MIN(plan->width, plan->height);
    if (most && longer > most) {
        shorter = MAX(most * shorter / longer, 1);
        longer = most;
    }
    bool upright = plan->width <= plan->height;
    return resize(plan, upright ? shorter : longer, upright ? longer : shorter, step->resampling);
}

static enum status pad(struct plan *plan, struct padding padding)
{
    if (!(padding.left | padding.top | padding.right | padding.bottom))
        return STATUS_OK;
    int width = plan->width + padding.left + padding.right,
        height = plan->height + padding.top + padding.bottom;
    if ((int64_t)width * height > MAX_PIXELS)
        return STATUS_TOO_MANY_PIXELS;
    last_pass(plan)->pads = true;
    last_pass(plan)->padding = padding;
    plan->width = width;
    plan->height = height;
    begin_pass(plan);
    return STATUS_OK;
}

static enum status pad_if_needed(struct plan *plan, const struct step *step)
{
    struct padding padding = step->padding;
    padding.left = padding.right = MAX(step->width - plan->width, 0);
    padding.top = padding.bottom = MAX(step->height - plan->height, 0);
    return pad(plan, padding);
}

static enum status center_crop(struct plan *plan, const struct step *step)
{
    int across = MAX(step->width - plan->width, 0), down = MAX(step->height - plan->height, 0);
    TRY(pad(plan,
            (struct padding){across / 2, down / 2, (across + 1) / 2, (down + 1) / 2, PAD_CONSTANT, {0}}));
    /* rint rounds halves to even, as Python does. */
    return crop(plan,
                (struct rect){(int)rint((plan->width - step->width) / 2.0),
                              (int)rint((plan->height - step->height) / 2.0), step->width, step->height});
}

static enum status random_crop(struct plan *plan, int width, int height, struct random *random)
{
    if (width > plan->width || height > plan->height)
        return STATUS_CROP_TOO_LARGE;
    int y = random_up_to(random, plan->height - height);
    return crop(plan, (struct rect){random_up_to(random, plan->width - width), y, width, height});
}

static enum status random_area_crop(struct plan *plan, const struct step *step, struct random *random)
{
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        double area =
            (double)plan->width * plan->height * random_between(random, step->scale[0], step->scale[1]);
        double ratio = exp(random_between(random, log(step->ratio[0]), log(step->ratio[1])));
        double width = rint(sqrt(area * ratio)), height = rint(sqrt(area / ratio));
        if (width >= 1 && width <= plan->width && height >= 1 && height <= plan->height)
            return random_crop(plan, (int)width, (int)height, random);
    }
    int width = plan->width, height = plan->height;
    if ((double)width / height < step->ratio[0])
        height = (int)MAX(rint(width / step->ratio[0]), 1);
    else if ((double)width / height > step->ratio[1])
        width = (int)MAX(rint(height * step->ratio[1]), 1);
    return crop(plan, (struct rect){(plan->width - width) / 2, (plan->height - height) / 2, width, height});
}

static enum status plan_step(struct plan *plan, const struct step *step, struct random *random)
{
    switch (step->kind) {
    case STEP_RESIZE:
        return resize(plan, step->width, step->height, step->resampling);
    case STEP_RESIZE_SHORTER:
        return resize_shorter(plan, step);
    case STEP_CENTER_CROP:
        return center_crop(plan, step);
    case STEP_RANDOM_CROP:
        return random_crop(plan, step->width, step->height, random);
    case STEP_RANDOM_RESIZED_CROP:
        TRY(random_area_crop(plan, step, random));
        return resize(plan, step->width, step->height, step->resampling);
    case STEP_FLIP_HORIZONTAL:
        last_pass(plan)->x.flipped ^= random_between(random, 0, 1) < step->probability;
        return STATUS_OK;
    case STEP_FLIP_VERTICAL:
        last_pass(plan)->y.flipped ^= random_between(random, 0, 1) < step->probability;
        return STATUS_OK;
    case STEP_PAD:
        return pad(plan, step->padding);
    case STEP_PAD_IF_NEEDED:
        return pad_if_needed(plan, step);
    default:
        return crop(plan, (struct rect){step->padding.left, step->padding.top, step->width, step->height});
    }
}

bool step_is_valid(const struct step *step)
{
    const struct padding *padding = &step->padding;
    const int lengths[] = {step->width,  step->height,   padding->left,
                           padding->top, padding->right, padding->bottom};
    for (size_t index = 0; index < COUNT_OF(lengths); index++)
        if ((unsigned)lengths[index] > MAX_SIDE)
            return false;
    return step->width && (step->height || step->kind == STEP_RESIZE_SHORTER) &&
           (unsigned)step->kind < STEP_KINDS && (unsigned)step->resampling.interpolation < INTERPOLATIONS &&
           (unsigned)padding->mode < PADDING_MODES && step->ratio[0] > 0 && step->ratio[1] > 0;
}

enum status plan_steps(struct plan *plan, const struct step *steps, int count, int width, int height,
                       struct random random)
{
    assert(count <= MAX_STEPS); /* a step adds at most two passes */
    plan->width = width;
    plan->height = height;
    plan->pass_count = 0;
    begin_pass(plan);
    for (int index = 0; index < count; index++)
        TRY(plan_step(plan, &steps[index], &random));
    return (int64_t)plan->width * plan->height > MAX_PIXELS ? STATUS_TOO_MANY_PIXELS : STATUS_OK;
}
