/* Rotations, shears, translations and general affine maps. Where one only moves whole pixels it becomes
 * flips, or a crop and a border, which cost next to nothing. Two never fold into one: each cuts off corners
 * and rounds. */
#include <stdlib.h>

#include "image/plan_parts.h"

static double radians(double degrees)
{
    return degrees * (M_PI / 180);
}

static struct warp identity(const struct plan *plan, const struct warping *warping)
{
    return (struct warp){{{1, 0, 0}, {0, 1, 0}}, {plan->width, plan->height}, *warping};
}

/* Where the result's point (x, y) lies along one axis of the source. */
static double source_of(const struct warp *warp, int axis, double x, double y)
{
    return warp->matrix[axis][0] * x + warp->matrix[axis][1] * y + warp->matrix[axis][2];
}

/* Turns the map about the centre instead of the origin, and moves its result by (across, down). */
static void place(struct warp *warp, double across, double down)
{
    const double *given = warp->warping.center;
    const double center[2] = {isnan(given[0]) ? warp->size.width / 2.0 : given[0],
                              isnan(given[0]) ? warp->size.height / 2.0 : given[1]};
    for (int axis = 0; axis < 2; axis++)
        warp->matrix[axis][2] = source_of(warp, axis, -center[0] - across, -center[1] - down) + center[axis];
}

static enum status add_warp(struct plan *plan, struct warp warp)
{
    const double(*matrix)[3] = (const double(*)[3])warp.matrix;
    const double across = matrix[0][2], down = matrix[1][2];
    const bool only_shifts = matrix[0][0] == 1 && matrix[0][1] == 0 && matrix[1][0] == 0 &&
                             matrix[1][1] == 1 && warp.size.width == plan->width &&
                             warp.size.height == plan->height;
    if (!only_shifts || across != rint(across) || down != rint(down) || fabs(across) >= plan->width ||
        fabs(down) >= plan->height) {
        plan_effect(plan, (struct effect){EFFECT_WARP, .warp = warp});
        return STATUS_OK;
    }
    const int x = (int)across, y = (int)down;
    struct padding border = {MAX(-x, 0), MAX(-y, 0), MAX(x, 0), MAX(y, 0), PAD_CONSTANT};
    memcpy(border.fill, warp.warping.fill, sizeof border.fill);
    TRY(plan_crop(plan,
                  (struct rect){border.right, border.bottom, plan->width - abs(x), plan->height - abs(y)}));
    return plan_pad(plan, border);
}

/* Grows the result until it holds the whole image. */
static enum status expand(struct warp *warp)
{
    const struct size size = warp->size;
    double extents[2];
    for (int axis = 0; axis < 2; axis++) {
        double lowest = INFINITY, highest = -INFINITY;
        for (int corner = 0; corner < 4; corner++) {
            const double at = source_of(warp, axis, corner % 2 * size.width, corner / 2 * size.height);
            lowest = MIN(at, lowest); /* fmin in a loop crashes gcc 12 for Arm */
            highest = MAX(at, highest);
        }
        extents[axis] = ceil(highest) - floor(lowest);
    }
    if (!(extents[0] >= 1 && extents[1] >= 1 && extents[0] * extents[1] <= MAX_PIXELS))
        return STATUS_TOO_MANY_PIXELS;
    warp->size = (struct size){(int)extents[0], (int)extents[1]};
    for (int axis = 0; axis < 2; axis++)
        warp->matrix[axis][2] =
            source_of(warp, axis, (size.width - extents[0]) / 2, (size.height - extents[1]) / 2);
    return STATUS_OK;
}

/* Pillow rounds a sine to 15 decimals, which makes those of right angles exact. */
static double without_residue(double value)
{
    const double whole = rint(value * 1e15);
    return (whole + rint(fma(value, 1e15, -whole))) / 1e15; /* the first product's rounding can make a tie */
}

static enum status rotate(struct plan *plan, const struct motion *step, double degrees)
{
    degrees = fmod(degrees, 360);
    degrees += degrees < 0 ? 360 : 0;
    const bool is_centered = isnan(step->warping.center[0]);
    if (is_centered && degrees == 180) {
        plan_flip(plan, false);
        plan_flip(plan, true);
        return STATUS_OK;
    }
    const double cosine = without_residue(cos(radians(degrees))),
                 sine = without_residue(sin(radians(degrees)));
    struct warp warp = {{{cosine, -sine, 0}, {sine, cosine, 0}}, {plan->width, plan->height}, step->warping};
    if (is_centered && step->expands &&
        cosine == 0) { /* exactly the turned image, whatever its sides' parity */
        warp.size = (struct size){plan->height, plan->width};
        warp.matrix[sine < 0][2] = sine < 0 ? plan->height : plan->width;
        return add_warp(plan, warp);
    }
    place(&warp, 0, 0);
    TRY(step->expands ? expand(&warp) : STATUS_OK);
    return add_warp(plan, warp);
}

static enum status translate(struct plan *plan, const struct motion *step, double distance)
{
    struct warp warp = identity(plan, &step->warping);
    if (step->is_relative)
        distance *= step->is_vertical ? plan->height : plan->width;
    /* A share that is exactly some pixels must not lose one to rounding. */
    warp.matrix[step->is_vertical][2] = step->is_whole ? trunc(distance * (1 + 1e-12)) : distance;
    return add_warp(plan, warp);
}

/* The inverse of: shear along x, shear along y, turn clockwise and scale, all about the centre, then move. */
static enum status random_affine(struct plan *plan, const struct random_affine *step, struct random *random)
{
    const double turn = radians(random_within(random, step->degrees));
    const double across = rint(random_between(random, -1, 1) * step->translate[0] * plan->width);
    const double down = rint(random_between(random, -1, 1) * step->translate[1] * plan->height);
    const double scale = random_within(random, step->scale);
    const double slant = tan(radians(random_within(random, step->shear_x)));
    const double tilt = radians(random_within(random, step->shear_y));
    const double cosine = cos(turn - tilt) / cos(tilt), sine = sin(turn - tilt) / cos(tilt);
    struct warp warp = {{{(cos(turn) - sine * slant) / scale, (sin(turn) + cosine * slant) / scale, 0},
                         {-sine / scale, cosine / scale, 0}},
                        {plan->width, plan->height},
                        step->warping};
    place(&warp, across, down);
    return add_warp(plan, warp);
}

enum status plan_warp(struct plan *plan, const struct step *step, struct random *random)
{
    if (step->kind == STEP_AFFINE)
        return random_affine(plan, &step->affine, random);
    const struct motion *motion = &step->motion;
    const double amount = draw_amount(&motion->amount, random);
    if (step->kind == STEP_ROTATE)
        return rotate(plan, motion, amount);
    if (step->kind == STEP_TRANSLATE)
        return translate(plan, motion, amount);
    struct warp shear = identity(plan, &motion->warping);
    shear.matrix[motion->is_vertical][!motion->is_vertical] = amount;
    return add_warp(plan, shear);
}
