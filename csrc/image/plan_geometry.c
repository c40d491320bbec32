/* Crops, resizes and borders. Sizes, rounding and distributions follow the libraries whose steps they are. */
#include "image/plan_parts.h"

enum status plan_resize_to(struct plan *plan, const struct resize *resize)
{
    return plan_resize(plan, resize->size.width, resize->size.height, resize->resampling);
}

static enum status resize_shorter(struct plan *plan, const struct resize_shorter *step)
{
    const int64_t short_side = MIN(plan->width, plan->height), long_side = MAX(plan->width, plan->height);
    int64_t shorter = step->shorter, most = step->longest, longer = shorter * long_side / short_side;
    if (!shorter) {
        shorter = MAX(most * short_side / long_side, 1);
        longer = MAX(most, 1);
    } else if (most && longer > most) {
        shorter = MAX(most * shorter / longer, 1);
        longer = most;
    }
    bool upright = plan->width <= plan->height;
    return plan_resize(plan, upright ? shorter : longer, upright ? longer : shorter, step->resampling);
}

/* rint rounds halves to even, as Python does. */
static int64_t nearest_length(double length)
{
    return (int64_t)fmin(fmax(rint(length), 1), MAX_SIDE + 1.0);
}

static double random_ratio(struct random *random, struct range range)
{
    return exp(random_between(random, log(range.low), log(range.high)));
}

static enum status resize_keep_ratio(struct plan *plan, const struct resize_keep_ratio *step,
                                     struct random *random)
{
    const double across = (double)plan->width / step->resize.size.width;
    const double down = (double)plan->height / step->resize.size.height;
    const double shrinking = MAX(across, down) * step->longest + MIN(across, down) * (1 - step->longest);
    double zoom = 1, widening = 1;
    if (random_chance(random, step->scale_probability)) {
        zoom = random_within(random, step->scale);
        zoom = step->scales_area ? 1 / sqrt(zoom) : zoom;
    }
    if (random_chance(random, step->aspect_probability))
        widening = sqrt(random_ratio(random, step->aspect));
    return plan_resize(plan, nearest_length(plan->width * (zoom * widening) / shrinking),
                       nearest_length(plan->height * (zoom / widening) / shrinking), step->resize.resampling);
}

static enum status resize_to_fit(struct plan *plan, const struct resize_to_fit *step, struct random *random)
{
    const struct size room = step->resize.size;
    const double across = room.width ? (double)room.width / plan->width : NAN;
    const double down = room.height ? (double)room.height / plan->height : NAN;
    double fitting = !room.width && !room.height ? 1 : step->covers ? fmax(across, down) : fmin(across, down);
    if (step->longest)
        fitting = MIN(fitting, (double)step->longest / MAX(plan->width, plan->height));
    const double factor = random_within(random, step->factor);
    double sides[2] = {plan->width, plan->height};
    for (int axis = 0; axis < 2; axis++) {
        const double side = sides[axis] * fitting * factor;
        sides[axis] = step->truncates ? floorf((float)sides[axis] * ((float)fitting * (float)factor))
                      : step->floors  ? floor(side)
                                      : side;
    }
    return plan_resize(plan, nearest_length(sides[0]), nearest_length(sides[1]), step->resize.resampling);
}

/* What an image lacks to fill the frame. */
static struct size shortfall(const struct plan *plan, const struct frame *frame)
{
    return (struct size){MAX(frame->size.width - plan->width, 0), MAX(frame->size.height - plan->height, 0)};
}

static enum status pad_sides(struct plan *plan, struct padding padding, int left, int top, struct size total)
{
    padding.left = left;
    padding.top = top;
    padding.right = total.width - left;
    padding.bottom = total.height - top;
    return plan_pad(plan, padding);
}

static enum status pad_if_needed(struct plan *plan, const struct frame *frame)
{
    const struct size lack = shortfall(plan, frame);
    return pad_sides(plan, frame->padding, lack.width, lack.height,
                     (struct size){2 * lack.width, 2 * lack.height});
}

static enum status pad_to(struct plan *plan, const struct pad_to *step, struct random *random)
{
    const struct size total = {
        ROUND_UP(MAX(plan->width, step->size.width), step->multiple.width) - plan->width,
        ROUND_UP(MAX(plan->height, step->size.height), step->multiple.height) - plan->height};
    int before[2];
    for (int axis = 0; axis < 2; axis++) {
        const int lack = axis ? total.height : total.width;
        const double share = lack * CLAMP(step->place[axis], 0, 1);
        before[axis] = isnan(step->place[axis]) ? random_up_to(random, lack)
                                                : (int)(step->rounds_up ? ceil(share) : share);
    }
    return pad_sides(plan, step->padding, before[0], before[1], total);
}

static enum status zoom_out(struct plan *plan, const struct zoom_out *step, struct random *random)
{
    const double factor = fmax(random_within(random, step->factor), 1);
    const double width = floor(plan->width * factor), height = floor(plan->height * factor);
    if (width * height > MAX_PIXELS)
        return STATUS_TOO_MANY_PIXELS;
    const struct size border = {(int)width - plan->width, (int)height - plan->height};
    const int left = (int)random_between(random, 0, border.width);
    struct padding padding = {.mode = PAD_CONSTANT};
    memcpy(padding.fill, step->fill, sizeof padding.fill);
    return pad_sides(plan, padding, left, (int)random_between(random, 0, border.height), border);
}

static enum status center_crop(struct plan *plan, const struct frame *frame)
{
    const struct size size = frame->size, lack = shortfall(plan, frame);
    TRY(pad_sides(plan, frame->padding, lack.width / 2, lack.height / 2, lack));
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

static enum status random_crop(struct plan *plan, const struct random_crop *step, struct random *random)
{
    return plan_random_crop(plan, MIN(step->size.width, step->shrinks ? plan->width : MAX_SIDE),
                            MIN(step->size.height, step->shrinks ? plan->height : MAX_SIDE), random);
}

static enum status random_crop_or_pad(struct plan *plan, const struct frame *frame, struct random *random)
{
    const struct size lack = shortfall(plan, frame);
    const int top = random_up_to(random, lack.height);
    TRY(pad_sides(plan, frame->padding, random_up_to(random, lack.width), top, lack));
    return plan_random_crop(plan, frame->size.width, frame->size.height, random);
}

static void draw_shape(const struct plan *plan, const struct random_shape *shape, struct random *random,
                       double *times_ratio, double *over_ratio)
{
    double area = (double)plan->width * plan->height * random_within(random, shape->scale);
    double ratio = random_ratio(random, shape->ratio);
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

struct rect area_to_erase(const struct plan *plan, const struct random_shape *shape, struct random *random)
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

enum status plan_geometry(struct plan *plan, const struct step *step, struct random *random)
{
    switch (step->kind) {
    case STEP_RESIZE:
        return plan_resize_to(plan, &step->resize);
    case STEP_RESIZE_SHORTER:
        return resize_shorter(plan, &step->resize_shorter);
    case STEP_RESIZE_KEEP_RATIO:
        return resize_keep_ratio(plan, &step->keep_ratio, random);
    case STEP_RESIZE_TO_FIT:
        return resize_to_fit(plan, &step->to_fit, random);
    case STEP_ZOOM_OUT:
        return zoom_out(plan, &step->zoom_out, random);
    case STEP_CENTER_CROP:
        return center_crop(plan, &step->frame);
    case STEP_RANDOM_CROP_OR_PAD:
        return random_crop_or_pad(plan, &step->frame, random);
    case STEP_TRIM:
        return plan_crop(plan, (struct rect){step->trimmed_border, step->trimmed_border,
                                             plan->width - 2 * step->trimmed_border,
                                             plan->height - 2 * step->trimmed_border});
    case STEP_RANDOM_CROP:
        return random_crop(plan, &step->random_crop, random);
    case STEP_CENTER_CUT:
        return plan_crop(plan, (struct rect){(plan->width - step->cut_size.width) / 2,
                                             (plan->height - step->cut_size.height) / 2, step->cut_size.width,
                                             step->cut_size.height});
    case STEP_PAD_TO:
        return pad_to(plan, &step->pad_to, random);
    case STEP_RANDOM_RESIZED_CROP:
        TRY(random_area_crop(plan, &step->resized_crop.shape, random));
        return plan_resize_to(plan, &step->resized_crop.resize);
    case STEP_FLIP_HORIZONTAL:
    case STEP_FLIP_VERTICAL:
        plan_flip(plan, step->kind == STEP_FLIP_VERTICAL);
        return STATUS_OK;
    case STEP_PAD:
        return plan_pad(plan, step->pad);
    case STEP_PAD_IF_NEEDED:
        return pad_if_needed(plan, &step->frame);
    default:
        return plan_crop(plan, step->crop);
    }
}
