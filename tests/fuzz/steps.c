/* The steps' arguments, out to the limits that recio/_transforms/ allows. Input: a seed, which chooses the
 * steps and the picture, then the arguments. A picture of one colour, with that as every fill, shows a read
 * outside it even within the scratch memory. */
#include <float.h>

#include "target.h"

enum { LEVEL = 7, SIDE_LIMIT = 65535, KERNEL_LIMIT = 1023, QUICK_PIXELS = 1 << 16 };
#define DEGREES_LIMIT 1e6
#define FACTOR_LIMIT 1000

struct input {
    const uint8_t *at, *end;
    struct random *rest;
};

static uint64_t take(struct input *input, size_t bytes)
{
    uint64_t value = 0;
    while (bytes--)
        value = value << 8 | (input->at < input->end ? *input->at++ : (uint8_t)between(input->rest, 0, 255));
    return value;
}

/* A number at which something degenerates or one beside it, an ordinary one, a power of ten, or any bits. */
static double number(struct input *input, double lowest, double highest)
{
    static const double EDGES[] = {0, 0, 1, 45, 90, 90, 180, 270, DBL_TRUE_MIN, DBL_MAX};
    const uint64_t kind = take(input, 1), bits = take(input, 8);
    double value;
    memcpy(&value, &bits, sizeof value);
    if (kind % 8 < 5)
        value = EDGES[bits % COUNT_OF(EDGES)] + (bits >> 16 & 7 ? 0 : pow(10, -(double)(bits >> 9 & 15)));
    else if (kind % 8 == 5)
        value = (double)(bits % 4096) / 1024;
    else if (kind % 8 == 6)
        value = pow(10, (double)(bits % 41) - 20);
    return isnan(value) ? lowest : CLAMP(kind & 8 && lowest < 0 ? -value : value, lowest, highest);
}

static struct range range(struct input *input, double lowest, double highest)
{
    const double one = number(input, lowest, highest),
                 other = take(input, 1) % 4 ? one : number(input, lowest, highest);
    return (struct range){MIN(one, other), MAX(one, other)};
}

static struct range positive_range(struct input *input)
{
    return range(input, DBL_TRUE_MIN, DBL_MAX);
}

static int length(struct input *input, int lowest, int highest)
{
    const uint64_t bits = take(input, 3);
    return CLAMP((int)(bits >> 8) >> bits % 16, lowest, highest);
}

static struct size size_of(struct input *input)
{
    const int width = length(input, 1, SIDE_LIMIT);
    return (struct size){width, length(input, 1, SIDE_LIMIT)};
}

static struct random_shape shape(struct input *input, double largest_share)
{
    const struct range scale = range(input, 0, largest_share);
    return (struct random_shape){scale, positive_range(input)};
}

static void vary_warping(struct warping *warping, struct input *input)
{
    memset(warping->fill, LEVEL, MAX_PLANES);
    for (int axis = 0; axis < 2 && !isnan(warping->center[0]); axis++)
        warping->center[axis] = number(input, -MAX_SIDE, MAX_SIDE);
}

/* Returns whether a picture of one colour stays so. */
static bool vary(struct step *step, struct input *input)
{
    switch (step->kind) {
    case STEP_RESIZE:
        step->resize.size = size_of(input);
        return true;
    case STEP_RESIZE_SHORTER:
        step->resize_shorter.shorter = length(input, 0, SIDE_LIMIT);
        step->resize_shorter.longest = length(input, !step->resize_shorter.shorter, SIDE_LIMIT);
        return true;
    case STEP_RESIZE_KEEP_RATIO:
        step->keep_ratio.scale = positive_range(input);
        step->keep_ratio.aspect = positive_range(input);
        return true;
    case STEP_RESIZE_TO_FIT:
        step->to_fit.resize.size = size_of(input);
        step->to_fit.factor = positive_range(input);
        return true;
    case STEP_CENTER_CROP:
    case STEP_RANDOM_CROP_OR_PAD:
    case STEP_PAD_IF_NEEDED:
        step->frame.size = size_of(input);
        memset(step->frame.padding.fill, LEVEL, MAX_PLANES);
        return true;
    case STEP_PAD:
        step->pad.left = length(input, 0, SIDE_LIMIT);
        step->pad.bottom = length(input, 0, SIDE_LIMIT);
        memset(step->pad.fill, LEVEL, MAX_PLANES);
        return true;
    case STEP_RANDOM_RESIZED_CROP:
    case STEP_MXNET_RESIZED_CROP:
        step->resized_crop.shape = shape(input, DBL_MAX);
        return true;
    case STEP_ZOOM_OUT:
        step->zoom_out = (struct zoom_out){range(input, 1, DBL_MAX), {LEVEL, LEVEL, LEVEL}};
        return true;
    case STEP_IOU_CROP:
        step->iou_crop.shape = shape(input, 1);
        step->iou_crop.overlaps.values[0] = number(input, 0, DBL_MAX);
        return true;
    case STEP_ROTATE:
    case STEP_SHEAR:
    case STEP_TRANSLATE:
        vary_warping(&step->motion.warping, input);
        step->motion.amount.level = range(input, -DEGREES_LIMIT, DEGREES_LIMIT);
        return true;
    case STEP_AFFINE:
        vary_warping(&step->affine.warping, input);
        step->affine.degrees = range(input, -DEGREES_LIMIT, DEGREES_LIMIT);
        step->affine.shear_x = range(input, -DEGREES_LIMIT, DEGREES_LIMIT);
        step->affine.shear_y = range(input, -DEGREES_LIMIT, DEGREES_LIMIT);
        step->affine.scale = positive_range(input);
        step->affine.translate[0] = step->affine.translate[1] = number(input, 0, 1);
        return true;
    case STEP_OPENCV_AFFINE:
        memset(step->opencv_affine.warping.fill, LEVEL, MAX_PLANES);
        step->opencv_affine.degrees = range(input, -DEGREES_LIMIT, DEGREES_LIMIT);
        for (int axis = 0; axis < 2; axis++) {
            step->opencv_affine.scale[axis] = positive_range(input);
            step->opencv_affine.shear[axis] = range(input, -DEGREES_LIMIT, DEGREES_LIMIT);
            step->opencv_affine.translate[axis] = range(input, -DEGREES_LIMIT, DEGREES_LIMIT);
        }
        return true;
    case STEP_OPENCV_WARP:
        memset(step->opencv_warp.warping.fill, LEVEL, MAX_PLANES);
        for (int at = 0; at < 6; at++)
            step->opencv_warp.matrix[at / 3][at % 3] = number(input, -DBL_MAX, DBL_MAX);
        return true;
    case STEP_PAD_TO:
        step->pad_to.size = size_of(input);
        step->pad_to.multiple = size_of(input);
        memset(step->pad_to.padding.fill, LEVEL, MAX_PLANES);
        return true;
    case STEP_NOISE:
        step->noise.mean = range(input, -FACTOR_LIMIT, FACTOR_LIMIT);
        step->noise.deviation = range(input, 0, FACTOR_LIMIT);
        return false;
    case STEP_HOLES:
        step->holes.width = range(input, 0, SIDE_LIMIT);
        step->holes.height = range(input, 0, SIDE_LIMIT);
        return false;
    case STEP_BRIGHTNESS_CONTRAST:
    case STEP_SHIFT_HSV:
        return false;
    case STEP_OPENCV_JITTER:
    case STEP_COLOR_JITTER:
    case STEP_MXNET_JITTER:
        for (int each = 0; each < JITTER_ADJUSTMENTS; each++)
            step->jitter[each] = each == HUE ? range(input, -0.5, 0.5) : range(input, 0, FACTOR_LIMIT);
        return false;
    case STEP_BLUR:
        step->blur.kernel.width = length(input, 1, KERNEL_LIMIT) | 1;
        step->blur.kernel.height = length(input, 1, KERNEL_LIMIT) | 1;
        step->blur.sigma = positive_range(input);
        return true;
    case STEP_LIGHTING:
        step->lighting_deviation = number(input, 0, DBL_MAX);
        return false;
    case STEP_ERASE:
    case STEP_ERASE_OUTPUT:
        step->erase.shape = shape(input, 1);
        return false;
    default:
        return step->kind != STEP_ADJUST;
    }
}

static bool is_quick(const struct plan *plan)
{
    for (const struct pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        if ((int64_t)MAX(pass->x.count, pass->x.length) * MAX(pass->y.count, pass->y.length) > QUICK_PIXELS)
            return false;
    for (int index = 0; index < plan->effect_count; index++) {
        const struct effect *effect = &plan->effects[index];
        if (effect->kind == EFFECT_WARP &&
            (int64_t)effect->warp.size.width * effect->warp.size.height > QUICK_PIXELS)
            return false;
    }
    return true;
}

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random))
        return 0;
    struct input input = {data, data + size, &random};
    struct random_output room;
    random_output(&room, &random, LONGEST_SIDE);
    struct output *output = &room.output;
    output->format.element_type = UINT8;
    /* A warp's arguments matter in combination, so it gets more than its share. */
    while (size % 2 && output->step_count &&
           output->steps[0].kind != (size % 8 < 4 ? STEP_AFFINE : STEP_OPENCV_AFFINE))
        output->steps[0] = random_step(&random, false, LONGEST_SIDE);
    output->step_count = size % 4 == 1 ? MIN(output->step_count, 1) : output->step_count;
    bool stays_flat = true;
    for (int index = 0; index < output->step_count; index++)
        stays_flat &= vary(&output->steps[index], &input);

    struct scratch *scratch = &workspace->scratch;
    struct planar_picture source;
    kernels = between(&random, 0, 1) ? scalar : vector;
    soil_scratch(0xA5);
    const int width = between(&random, 1, 110), height = between(&random, 1, 110);
    assert(planar_picture_alloc(&source, width, height, MAX_PLANES, scratch) == STATUS_OK);
    memset(source.pixels, LEVEL, MAX_PLANES * plane_size(&source));
    struct boxes boxes = {(float[]){0, 0.1f, 0.2f, 0.6f, 0.9f}, 1, LEAST_OBJECT_VALUES};
    struct plan plan;
    if (output_plan(output, &source.picture, NULL, &boxes, &random, &plan) == STATUS_OK && is_quick(&plan)) {
        boxes_catch_up(&boxes, &plan.trace);
        for (uint32_t at = XMIN; boxes.count && at <= YMAX; at++)
            assert(boxes.values[at] >= 0 && boxes.values[at] <= 1);
        const size_t bytes = pixel_format_bytes(&output->format, plan.width, plan.height);
        uint8_t *pixels = malloc(bytes);
        if (output_draw(output, &source.picture, &plan, scratch, pixels) == STATUS_OK)
            for (size_t at = 0; stays_flat && at < bytes; at++)
                assert(pixels[at] == LEVEL);
        free(pixels);
    }
    scratch_reset(scratch);
    return 0;
}
