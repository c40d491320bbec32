/* Sizes, rounding and distributions follow torchvision. */
#include "image/plan.h"

#include <math.h>

#include "image/orientation.h"
#include "image/plan_parts.h"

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

/* The window may also reach beyond the image, which is padding. */
static void reframe(struct mapping *mapping, int size, int start, int count)
{
    double zoom = (double)size / count, shift = -(double)start / count;
    *mapping =
        (struct mapping){mapping->scale * zoom, mapping->offset * zoom + shift,
                         CLAMP(mapping->low * zoom + shift, 0, 1), CLAMP(mapping->high * zoom + shift, 0, 1)};
}

static void mirror(struct mapping *mapping)
{
    *mapping = (struct mapping){-mapping->scale, 1 - mapping->offset, 1 - mapping->high, 1 - mapping->low};
}

static void set_window(struct plan *plan, struct rect window)
{
    reframe(&plan->trace.x, plan->width, window.x, window.width);
    reframe(&plan->trace.y, plan->height, window.y, window.height);
    plan->width = window.width;
    plan->height = window.height;
}

static void crop_axis(struct axis *axis, int start, int count)
{
    axis->start += axis->flipped ? axis->count - start - count : start;
    axis->count = count;
}

enum status plan_crop(struct plan *plan, struct rect window)
{
    if (window.x < 0 || window.y < 0 || window.width < 1 || window.height < 1 ||
        window.width > plan->width - window.x || window.height > plan->height - window.y)
        return STATUS_CROP_TOO_LARGE;
    crop_axis(&last_pass(plan)->x, window.x, window.width);
    crop_axis(&last_pass(plan)->y, window.y, window.height);
    set_window(plan, window);
    return STATUS_OK;
}

static void resize_axis(struct axis *axis, int size)
{
    *axis = (struct axis){axis->start, axis->count, size, 0, size, axis->flipped, axis->flipped};
}

enum status plan_resize(struct plan *plan, int64_t width, int64_t height, struct resampling resampling)
{
    if (width > MAX_SIDE || height > MAX_SIDE)
        return STATUS_TOO_MANY_PIXELS;
    if (width == plan->width && height == plan->height)
        return STATUS_OK;
    /* Pillow shrinks the height first when that is most of the work. Only a cubic, which clips, can tell. */
    if (resampling.interpolation == BICUBIC && resampling.antialias && width != plan->width &&
        plan->height - height > MAX(2 * (plan->width - width), 0))
        TRY(plan_resize(plan, plan->width, height, resampling));
    if (last_pass(plan)->resizes) /* each resize rounds and blurs, so two never fold into one */
        begin_pass(plan);
    struct pass *pass = last_pass(plan);
    pass->resizes = true;
    pass->resampling = resampling;
    resize_axis(&pass->x, plan->width = (int)width);
    resize_axis(&pass->y, plan->height = (int)height);
    return STATUS_OK;
}

enum status plan_resize_to(struct plan *plan, const struct resize *resize)
{
    return plan_resize(plan, resize->size.width, resize->size.height, resize->resampling);
}

static enum status resize_shorter(struct plan *plan, const struct resize_shorter *step)
{
    int64_t shorter = step->shorter, most = step->longest;
    int64_t longer = shorter * MAX(plan->width, plan->height) / MIN(plan->width, plan->height);
    if (most && longer > most) {
        shorter = MAX(most * shorter / longer, 1);
        longer = most;
    }
    bool upright = plan->width <= plan->height;
    return plan_resize(plan, upright ? shorter : longer, upright ? longer : shorter, step->resampling);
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
    set_window(plan, (struct rect){-padding.left, -padding.top, width, height});
    begin_pass(plan);
    return STATUS_OK;
}

static enum status pad_if_needed(struct plan *plan, const struct pad_if_needed *step)
{
    struct padding padding = step->padding;
    padding.left = padding.right = MAX(step->size.width - plan->width, 0);
    padding.top = padding.bottom = MAX(step->size.height - plan->height, 0);
    return pad(plan, padding);
}

static enum status center_crop(struct plan *plan, struct size size)
{
    int across = MAX(size.width - plan->width, 0), down = MAX(size.height - plan->height, 0);
    TRY(pad(plan,
            (struct padding){across / 2, down / 2, (across + 1) / 2, (down + 1) / 2, PAD_CONSTANT, {0}}));
    /* rint rounds halves to even, as Python does. */
    return plan_crop(plan,
                     (struct rect){(int)rint((plan->width - size.width) / 2.0),
                                   (int)rint((plan->height - size.height) / 2.0), size.width, size.height});
}

enum status plan_random_crop(struct plan *plan, int width, int height, struct random *random)
{
    if (width > plan->width || height > plan->height)
        return STATUS_CROP_TOO_LARGE;
    int y = random_up_to(random, plan->height - height);
    return plan_crop(plan, (struct rect){random_up_to(random, plan->width - width), y, width, height});
}

static void draw_shape(const struct plan *plan, const struct random_shape *shape, struct random *random,
                       double *times_ratio, double *over_ratio)
{
    double area = (double)plan->width * plan->height * random_within(random, shape->scale);
    double ratio = exp(random_between(random, log(shape->ratio.low), log(shape->ratio.high)));
    *times_ratio = rint(sqrt(area * ratio));
    *over_ratio = rint(sqrt(area / ratio));
}

static enum status random_area_crop(struct plan *plan, const struct random_shape *shape,
                                    struct random *random)
{
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        double width, height;
        draw_shape(plan, shape, random, &width, &height);
        if (width >= 1 && width <= plan->width && height >= 1 && height <= plan->height)
            return plan_random_crop(plan, (int)width, (int)height, random);
    }
    int width = plan->width, height = plan->height;
    if ((double)width / height < shape->ratio.low)
        height = (int)MAX(rint(width / shape->ratio.low), 1);
    else if ((double)width / height > shape->ratio.high)
        width = (int)MAX(rint(height * shape->ratio.high), 1);
    return plan_crop(plan,
                     (struct rect){(plan->width - width) / 2, (plan->height - height) / 2, width, height});
}

static struct rect area_to_erase(const struct plan *plan, const struct random_shape *shape,
                                 struct random *random)
{
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        double width, height;
        draw_shape(plan, shape, random, &height, &width);
        if (width < plan->width && height < plan->height) {
            int y = random_up_to(random, plan->height - (int)height);
            return (struct rect){random_up_to(random, plan->width - (int)width), y, (int)width, (int)height};
        }
    }
    return (struct rect){0};
}

/* Each adjustment goes to a random place among those before it, which makes all orders equally likely. */
static void draw_adjustments(struct effect *effect, struct random *random)
{
    for (int adjustment = 0; adjustment < ADJUSTMENTS; adjustment++) {
        const struct range range = effect->step->jitter[adjustment];
        const double neutral = adjustment != HUE;
        if (range.low == neutral && range.high == neutral)
            continue;
        int last = effect->adjustment_count++, place = random_up_to(random, last);
        effect->adjustments[last] = effect->adjustments[place];
        effect->amounts[last] = effect->amounts[place];
        effect->adjustments[place] = (uint8_t)adjustment;
        effect->amounts[place] = random_within(random, range);
    }
}

static void add_effect(struct plan *plan, const struct step *step, struct random *random)
{
    struct effect *effect = &last_pass(plan)->effect;
    effect->step = step;
    if (step->kind == STEP_COLOR_JITTER || step->kind == STEP_MXNET_JITTER)
        draw_adjustments(effect, random);
    else if (step->kind == STEP_LIGHTING)
        plan_lighting(effect, random);
    else if (step->kind == STEP_BLUR)
        effect->amounts[0] = random_within(random, step->blur.sigma);
    else if (step->kind == STEP_ERASE)
        effect->area = area_to_erase(plan, &step->erase.shape, random);
    begin_pass(plan);
}

static enum status plan_step(struct plan *plan, const struct step *step, struct random *random)
{
    switch (step->kind) {
    case STEP_RESIZE:
        return plan_resize_to(plan, &step->resize);
    case STEP_RESIZE_SHORTER:
        return resize_shorter(plan, &step->resize_shorter);
    case STEP_CENTER_CROP:
        return center_crop(plan, step->crop_size);
    case STEP_RANDOM_CROP:
        return plan_random_crop(plan, step->crop_size.width, step->crop_size.height, random);
    case STEP_RANDOM_RESIZED_CROP:
        TRY(random_area_crop(plan, &step->resized_crop.shape, random));
        return plan_resize_to(plan, &step->resized_crop.resize);
    case STEP_FLIP_HORIZONTAL:
        last_pass(plan)->x.flipped ^= true;
        mirror(&plan->trace.x);
        return STATUS_OK;
    case STEP_FLIP_VERTICAL:
        last_pass(plan)->y.flipped ^= true;
        mirror(&plan->trace.y);
        return STATUS_OK;
    case STEP_PAD:
        return pad(plan, step->pad);
    case STEP_PAD_IF_NEEDED:
        return pad_if_needed(plan, &step->pad_if_needed);
    case STEP_MXNET_CROP:
    case STEP_MXNET_SQUARE_CROP:
    case STEP_MXNET_RESIZED_CROP:
        return plan_mxnet_crop(plan, step, random);
    case STEP_CROP:
        return plan_crop(plan, step->crop);
    default:
        add_effect(plan, step, random);
        return STATUS_OK;
    }
}

void plan_begin(struct plan *plan, int width, int height, int orientation)
{
    struct turn turn = turn_of(orientation);
    struct mapping x = {1, 0, 0, 1}, y = x;
    if (turn.back_x)
        mirror(&x);
    if (turn.back_y)
        mirror(&y);
    plan->trace = (struct trace){turn.transposes ? y : x, turn.transposes ? x : y, turn.transposes};
    plan->width = turn.transposes ? height : width;
    plan->height = turn.transposes ? width : height;
    plan->pass_count = 0;
    begin_pass(plan);
}

enum status plan_steps(struct plan *plan, const struct step *steps, int count, struct random *random)
{
    assert(count <= MAX_STEPS); /* a step adds at most two passes */
    struct erasure *erasure = plan->trace.erasures;
    for (int index = 0; index < count; index++) {
        const struct step *step = &steps[index];
        bool happens = step->probability >= 1 || random_between(random, 0, 1) < step->probability;
        if (step->kind == STEP_APPLY) {
            index += happens ? 0 : step->applied_steps;
        } else if (step->kind != STEP_ERASE_OUTPUT) {
            TRY(happens ? plan_step(plan, step, random) : STATUS_OK);
        } else if (erasure < plan->trace.erasures + MAX_ERASURES) {
            erasure->area = happens ? area_to_erase(plan, &step->erase.shape, random) : (struct rect){0};
            erasure++->noise_key = random_key(random->state, (uint64_t)index);
        }
    }
    return (int64_t)plan->width * plan->height > MAX_PIXELS ? STATUS_TOO_MANY_PIXELS : STATUS_OK;
}
