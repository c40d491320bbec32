/* The steps that albumentations and MXNet do with OpenCV. */
#include "image/plan_parts.h"

/* Both ends included. */
static double random_whole(struct random *random, struct range range)
{
    return floor(random_between(random, range.low, range.high + 1));
}

static double draw_scale(const struct opencv_affine *step, int axis, struct random *random)
{
    struct range range = step->scale[axis];
    if (step->is_balanced) {
        const bool shrinks = range.low < 1 && (range.high <= 1 || random_up_to(random, 1));
        range = shrinks ? (struct range){range.low, 1} : (struct range){1, MAX(range.high, 1)};
    }
    return random_within(random, range);
}

/* The inverse of: scale, turn counter-clockwise and shear, all about the centre, then move by whole pixels.
 */
static void draw_affine(struct warp *warp, const struct opencv_affine *step, struct random *random)
{
    const double sides[2] = {warp->size.width, warp->size.height};
    double scale[2], slant[2], moved_center[2];
    for (int axis = 0; axis < 2; axis++) {
        scale[axis] = axis && step->keeps_ratio ? scale[0] : draw_scale(step, axis, random);
        slant[axis] = -tan(random_within(random, step->shear[axis]) * (M_PI / 180));
        moved_center[axis] =
            sides[axis] / 2 + (step->is_relative
                                   ? trunc(random_within(random, step->translate[axis]) * sides[axis])
                                   : random_whole(random, step->translate[axis]));
    }
    const double turn = random_within(random, step->degrees) * (M_PI / 180), cosine = cos(turn),
                 sine = sin(turn);
    const double unturned[2][2] = {{cosine + sine * slant[1], -cosine * slant[0] - sine},
                                   {sine - cosine * slant[1], cosine - sine * slant[0]}};
    for (int axis = 0; axis < 2; axis++) {
        double *row = warp->matrix[axis];
        for (int column = 0; column < 2; column++)
            row[column] = unturned[axis][column] / (scale[axis] * (1 - slant[0] * slant[1]));
        row[2] = sides[axis] / 2 - row[0] * moved_center[0] - row[1] * moved_center[1];
    }
}

enum status plan_opencv_warp(struct plan *plan, const struct step *step, struct random *random)
{
    struct warp warp = {.size = {plan->width, plan->height}, step->opencv_affine.warping};
    if (step->kind == STEP_OPENCV_AFFINE) {
        draw_affine(&warp, &step->opencv_affine, random);
    } else {
        warp = (struct warp){
            .size = step->opencv_warp.size, step->opencv_warp.warping, step->opencv_warp.first_column};
        for (int axis = 0; axis < 2; axis++) {
            double *row = memcpy(warp.matrix[axis], step->opencv_warp.matrix[axis], sizeof warp.matrix[axis]);
            row[2] += 0.5 - 0.5 * (row[0] + row[1]);
        }
    }
    if (MAX(plan->width, plan->height) > MAX_WARPED_SIDE)
        return STATUS_TOO_MANY_PIXELS;
    warp.warping.interpolation = OPENCV_BILINEAR;
    plan_effect(plan, (struct effect){EFFECT_WARP, .warp = warp});
    return STATUS_OK;
}

static int draw_shift(struct range range, double (*make_whole)(double), int limit, struct random *random)
{
    return (int)fmin(fmax(make_whole(random_within(random, range)), -limit), limit);
}

void plan_opencv_effect(struct plan *plan, const struct step *step, struct random *random)
{
    struct effect effect = {EFFECT_HOLES, .holes = {step->holes}};
    switch (step->kind) {
    case STEP_BRIGHTNESS_CONTRAST:
        effect = (struct effect){EFFECT_LINEAR, .linear.by_mean = step->brightness_contrast.by_mean};
        effect.linear.gain = random_within(random, step->brightness_contrast.gain);
        effect.linear.offset = random_within(random, step->brightness_contrast.offset);
        break;
    case STEP_SHIFT_HSV:
        effect.kind = EFFECT_HSV;
        for (int channel = 0; channel < 3; channel++)
            effect.hsv[channel] =
                draw_shift(step->hsv[channel], channel ? trunc : floor, channel ? 255 : 180, random);
        break;
    case STEP_SHUFFLE_CHANNELS:
        effect = (struct effect){EFFECT_SHUFFLE, .planes = {0}};
        for (int plane = 1; plane < MAX_PLANES; plane++) {
            const int place = random_up_to(random, plane);
            effect.planes[plane] = effect.planes[place];
            effect.planes[place] = plane;
        }
        break;
    case STEP_NOISE:
        effect = (struct effect){EFFECT_NOISE, .noise.is_shared = step->noise.is_shared};
        effect.noise.mean = random_within(random, step->noise.mean);
        effect.noise.deviation = random_within(random, step->noise.deviation);
        effect.noise.key = random_fork(random);
        break;
    default:
        effect.holes.key = random_fork(random);
    }
    plan_effect(plan, effect);
}
