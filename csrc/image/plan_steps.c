/* Going through a list of steps: which of them happen to this sample, and the draws of those that change
 * colours. */
#include "image/plan_parts.h"

struct walk {
    struct plan *plan;
    const struct step *steps;
    struct random *random;
};

/* Each adjustment goes to a random place among those before it, which makes all orders equally likely. */
static void plan_jitter(struct plan *plan, const struct step *step, struct random *random)
{
    struct effect effects[JITTER_ADJUSTMENTS] = {0};
    int count = 0;
    for (int adjustment = 0; adjustment < JITTER_ADJUSTMENTS; adjustment++) {
        const struct range range = step->jitter[adjustment];
        const double neutral = adjustment != HUE;
        if (range.low == neutral && range.high == neutral)
            continue;
        const int place = random_up_to(random, count);
        effects[count++] = effects[place];
        const double amount = random_within(random, range);
        const bool as_opencv = step->kind == STEP_OPENCV_JITTER;
        const bool rounds = step->kind == STEP_MXNET_JITTER || (as_opencv && adjustment == SATURATION);
        effects[place] = as_opencv && adjustment == HUE
                             ? (struct effect){EFFECT_HSV, .hsv = {(int)floor(180 * CLAMP(amount, -1, 1))}}
                             : (struct effect){EFFECT_ADJUST, .adjustment = adjustment,
                                               .rounding = rounds ? 0.5f : 0, .amount = amount};
    }
    for (int index = 0; index < count; index++)
        plan_effect(plan, effects[index]);
}

static void plan_blur(struct plan *plan, const struct blur *step, struct random *random)
{
    const double sigma = random_within(random, step->sigma);
    const double taps = step->reach > 0 ? 2 * floor(step->reach * sigma) + 1 : INFINITY;
    const struct size kernel = {(int)fmin(step->kernel.width, taps), (int)fmin(step->kernel.height, taps)};
    plan_effect(plan, (struct effect){EFFECT_BLUR, .blur = {kernel, sigma}});
}

static void plan_erasure(const struct walk *walk, const struct step *step)
{
    struct plan *plan = walk->plan;
    if (plan->erasure_count == MAX_ERASURES)
        return;
    struct erasure *erasure = &plan->trace.erasures[plan->erasure_count++];
    erasure->area = area_to_erase(plan, &step->erase.shape, walk->random);
    erasure->noise_key = random_key(walk->random->state, (uint64_t)(step - walk->steps));
    for (int channel = 0; channel < MAX_PLANES; channel++)
        erasure->values[channel] =
            (float)(step->erase.random_color ? random_normal(walk->random) : step->erase.values[channel]);
}

static enum status plan_step(const struct walk *walk, const struct step *step)
{
    struct plan *plan = walk->plan;
    struct random *random = walk->random;
    switch (step->kind) {
    case STEP_MXNET_CROP:
    case STEP_MXNET_SQUARE_CROP:
    case STEP_MXNET_RESIZED_CROP:
        return plan_mxnet_crop(plan, step, random);
    case STEP_ROTATE:
    case STEP_SHEAR:
    case STEP_TRANSLATE:
    case STEP_AFFINE:
        return plan_warp(plan, step, random);
    case STEP_OPENCV_AFFINE:
    case STEP_OPENCV_WARP:
        return plan_opencv_warp(plan, step, random);
    case STEP_BRIGHTNESS_CONTRAST:
    case STEP_SHIFT_HSV:
    case STEP_SHUFFLE_CHANNELS:
    case STEP_NOISE:
    case STEP_HOLES:
        plan_opencv_effect(plan, step, random);
        break;
    case STEP_TRANSPOSE:
        plan_effect(plan, (struct effect){EFFECT_TRANSPOSE});
        break;
    case STEP_IOU_CROP:
        return plan_crop(plan, choose_iou_crop(plan, &step->iou_crop, random));
    case STEP_DROP_SMALL_BOXES:
        plan_drop_small_boxes(plan, step->least_box);
        break;
    case STEP_ADJUST:
        plan_effect(plan, (struct effect){EFFECT_ADJUST, .adjustment = step->adjust.adjustment,
                                          .amount = draw_amount(&step->adjust.amount, random)});
        break;
    case STEP_COLOR_JITTER:
    case STEP_MXNET_JITTER:
    case STEP_OPENCV_JITTER:
        plan_jitter(plan, step, random);
        break;
    case STEP_LIGHTING:
        plan_lighting(plan, step->lighting_deviation, random);
        break;
    case STEP_GRAYSCALE:
        plan_effect(plan, (struct effect){EFFECT_GRAY});
        break;
    case STEP_BLUR:
        plan_blur(plan, &step->blur, random);
        break;
    case STEP_ERASE:
        plan_effect(plan,
                    (struct effect){EFFECT_ERASE, .erase = {area_to_erase(plan, &step->erase.shape, random),
                                                            step->erase.fill}});
        break;
    case STEP_ERASE_OUTPUT:
        plan_erasure(walk, step);
        break;
    default:
        return plan_geometry(plan, step, random);
    }
    return STATUS_OK;
}

/* Boxes lose what went out of view before this step, so that only its own loss counts against them. */
static enum status plan_step_by_its_rules(const struct walk *walk, const struct step *step)
{
    struct plan *plan = walk->plan;
    const bool sifts = plan->boxes && step->rules.least_visible > 0;
    plan->rules = &step->rules;
    if (sifts)
        boxes_catch_up(plan->boxes, &plan->trace);
    TRY(plan_step(walk, step));
    if (sifts)
        plan_drop_hidden_boxes(plan);
    return STATUS_OK;
}

/* The step behind this one and all that it holds. */
static const struct step *skip(const struct step *step, const struct step *end)
{
    const int held = step->kind == STEP_APPLY    ? step->applied_steps
                     : step->kind == STEP_CHOOSE ? step->choice.count
                                                 : 0;
    return step + 1 + MIN(held, end - step - 1);
}

static double weight_of(const struct step *alternative, const struct step *const taken[], int taken_count)
{
    for (int index = 0; index < taken_count; index++)
        if (taken[index] == alternative)
            return 0;
    return alternative->probability;
}

/* One of the alternatives that are not taken, by weight. NULL if none has any. */
static const struct step *draw_alternative(const struct step *first, const struct step *end,
                                           const struct step *const taken[], int taken_count,
                                           struct random *random)
{
    double total = 0;
    for (const struct step *each = first; each < end; each = skip(each, end))
        total += weight_of(each, taken, taken_count);
    double left = random_between(random, 0, total);
    const struct step *drawn = NULL;
    for (const struct step *each = first; each < end && left >= 0; each = skip(each, end)) {
        const double weight = weight_of(each, taken, taken_count);
        drawn = weight > 0 ? each : drawn;
        left -= weight;
    }
    return drawn;
}

/* With the arithmetic of recio/_order/buckets.py. */
static const struct step *nearest_shape(const struct step *first, const struct step *end,
                                        const struct plan *plan)
{
    const double ratio = (double)plan->trace.original.width / plan->trace.original.height;
    const struct step *nearest = NULL;
    double least = INFINITY;
    for (const struct step *each = first; each < end; each = skip(each, end)) {
        const double distance = MAX(ratio / each->probability, each->probability / ratio);
        nearest = distance < least ? each : nearest;
        least = MIN(distance, least);
    }
    return nearest;
}

static enum status walk_steps(const struct walk *walk, const struct step *step, const struct step *end);

static enum status walk_choice(const struct walk *walk, const struct step *step, const struct step *end)
{
    const struct step *taken[MAX_STEPS];
    const struct choice *choice = &step->choice;
    const int draws = MIN(choice->draws, MAX_STEPS);
    for (int draw = 0; draw < draws; draw++) {
        taken[draw] = choice->by_shape
                          ? nearest_shape(step + 1, end, walk->plan)
                          : draw_alternative(step + 1, end, taken, choice->distinct ? draw : 0, walk->random);
        if (taken[draw] && !choice->keeps_order)
            TRY(walk_steps(walk, taken[draw] + 1, skip(taken[draw], end)));
    }
    for (const struct step *each = step + 1; choice->keeps_order && each < end; each = skip(each, end))
        for (int draw = 0; draw < draws; draw++)
            TRY(taken[draw] == each ? walk_steps(walk, each + 1, skip(each, end)) : STATUS_OK);
    return STATUS_OK;
}

static enum status walk_steps(const struct walk *walk, const struct step *step, const struct step *end)
{
    for (; step < end; step = skip(step, end)) {
        if (!random_chance(walk->random, step->probability))
            continue;
        if (step->kind == STEP_APPLY)
            TRY(walk_steps(walk, step + 1, skip(step, end)));
        else if (step->kind == STEP_CHOOSE)
            TRY(walk_choice(walk, step, skip(step, end)));
        else if (walk->plan->step_count++ < MAX_STEPS) /* Python refuses a list that could go further */
            TRY(plan_step_by_its_rules(walk, step));
    }
    return STATUS_OK;
}

enum status plan_steps(struct plan *plan, const struct step *steps, int first, int count,
                       struct random *random)
{
    if (count)
        TRY(walk_steps(&(struct walk){plan, steps, random}, steps + first, steps + count));
    return (int64_t)plan->width * plan->height > MAX_PIXELS ? STATUS_TOO_MANY_PIXELS : STATUS_OK;
}
