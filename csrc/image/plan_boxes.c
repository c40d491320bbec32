/* Boxes on their way through a plan, and the steps that look at them. The rules are torchvision's. */
#include "image/plan_parts.h"

/* Rounding leaves up to this much of a box that only touches the edge of a crop. */
#define SLIVER 1e-5f
/* A float's rounding must not make a box of exactly the least size too small. In pixels. */
#define SIZE_TOLERANCE 1e-3

/* Boxes in whole pixels are often centred on a crop's edge, which is outside, however they are rounded. */
#define ON_THE_EDGE 1e-6

/* torchvision goes on for ever when no crop can pass. */
enum { MOST_IOU_ROUNDS = 100 };

static const struct mapping UNMOVED = {1, 0, 0, 1};

static float *object_at(const struct boxes *boxes, uint32_t index)
{
    return boxes->values + (size_t)index * boxes->object_values;
}

/* `visit` may change an object, and says whether it stays. */
static void filter_boxes(struct boxes *boxes, bool (*visit)(float *object, const void *argument),
                         const void *argument)
{
    uint32_t kept = 0;
    for (uint32_t index = 0; index < boxes->count; index++)
        if (visit(object_at(boxes, index), argument))
            memmove(object_at(boxes, kept++), object_at(boxes, index), boxes->object_values * sizeof(float));
    boxes->count = kept;
}

/* Moves and clips a box's two ends along one axis. False if nothing is left of it. */
static bool move_ends(const struct mapping *mapping, double low, double high, float *new_low, float *new_high)
{
    double first = CLAMP(low * mapping->scale + mapping->offset, mapping->low, mapping->high);
    double second = CLAMP(high * mapping->scale + mapping->offset, mapping->low, mapping->high);
    *new_low = (float)MIN(first, second);
    *new_high = (float)MAX(first, second);
    return high > low && *new_high - *new_low > SLIVER;
}

static bool follow_trace(float *object, const void *argument)
{
    const struct trace *trace = argument;
    const float xmin = object[XMIN + trace->transposed], xmax = object[XMAX + trace->transposed];
    const float ymin = object[YMIN - trace->transposed], ymax = object[YMAX - trace->transposed];
    return move_ends(&trace->x, xmin, xmax, &object[XMIN], &object[XMAX]) &&
           move_ends(&trace->y, ymin, ymax, &object[YMIN], &object[YMAX]);
}

void boxes_catch_up(struct boxes *boxes, struct trace *trace)
{
    filter_boxes(boxes, follow_trace, trace);
    trace->x = trace->y = UNMOVED;
    trace->transposed = false;
}

static bool stays_in_view(float *object, const void *argument)
{
    const struct plan *plan = argument;
    float moved[LEAST_OBJECT_VALUES];
    const double whole = (double)(object[XMAX] - object[XMIN]) * (object[YMAX] - object[YMIN]) *
                         fabs(plan->trace.x.scale * plan->trace.y.scale);
    return follow_trace(memcpy(moved, object, sizeof moved), &plan->trace) &&
           (moved[XMAX] - moved[XMIN]) * (moved[YMAX] - moved[YMIN]) >=
               (plan->rules->least_visible - SLIVER) * whole;
}

void plan_drop_hidden_boxes(struct plan *plan)
{
    filter_boxes(plan->boxes, stays_in_view, plan);
}

/* ---- Warps ---- */

/* From fractions of a warp's source to fractions of its result. */
struct forward_map {
    double matrix[2][3];
    double least_visible;
};

/* The box becomes the smallest one around its four moved corners. */
static bool follow_warp(float *object, const void *argument)
{
    const struct forward_map *map = argument;
    const float box[] = {[XMIN] = object[XMIN], object[YMIN], object[XMAX], object[YMAX]};
    double visible = 1;
    for (int axis = 0; axis < 2; axis++) {
        const double *row = map->matrix[axis];
        const double left = row[0] * box[XMIN], right = row[0] * box[XMAX];
        const double top = row[1] * box[YMIN], bottom = row[1] * box[YMAX];
        const double low = row[2] + MIN(left, right) + MIN(top, bottom),
                     high = row[2] + MAX(left, right) + MAX(top, bottom);
        if (!move_ends(&UNMOVED, low, high, &object[XMIN + axis], &object[XMAX + axis]))
            return false;
        visible *= (object[XMAX + axis] - object[XMIN + axis]) / (high - low);
    }
    return visible >= map->least_visible - SLIVER;
}

void plan_warp_boxes(struct plan *plan, const struct warp *warp)
{
    if (!plan->boxes)
        return;
    const double *across = warp->matrix[0], *down = warp->matrix[1];
    const double determinant = across[0] * down[1] - across[1] * down[0];
    const double adjugate[2][2] = {{down[1], -across[1]}, {-down[0], across[0]}};
    struct forward_map map = {.least_visible = plan->rules->least_visible};
    for (int axis = 0; axis < 2; axis++) {
        const double *row = adjugate[axis],
                     divisor = determinant * (axis ? warp->size.height : warp->size.width);
        map.matrix[axis][0] = row[0] * plan->width / divisor;
        map.matrix[axis][1] = row[1] * plan->height / divisor;
        map.matrix[axis][2] = -(row[0] * across[2] + row[1] * down[2]) / divisor;
    }
    boxes_catch_up(plan->boxes, &plan->trace);
    filter_boxes(plan->boxes, follow_warp, &map);
}

/* ---- RandomIoUCrop ---- */

/* In fractions of the image. */
struct window {
    double left, top, right, bottom;
};

static bool is_centered_in(float *object, const void *argument)
{
    const struct window *window = argument;
    const double x = 0.5 * object[XMIN] + 0.5 * object[XMAX], y = 0.5 * object[YMIN] + 0.5 * object[YMAX];
    return MIN(MIN(x - window->left, window->right - x), MIN(y - window->top, window->bottom - y)) >
           ON_THE_EDGE;
}

static double intersection_over_union(const float *object, const struct window *window)
{
    const double shared = (MIN(object[XMAX], window->right) - MAX(object[XMIN], window->left)) *
                          (MIN(object[YMAX], window->bottom) - MAX(object[YMIN], window->top));
    const double box = (double)(object[XMAX] - object[XMIN]) * (object[YMAX] - object[YMIN]);
    return shared / (box + (window->right - window->left) * (window->bottom - window->top) - shared);
}

static bool overlaps_enough(const struct boxes *boxes, const struct window *window, double least)
{
    for (uint32_t index = 0; index < boxes->count; index++)
        if (is_centered_in(object_at(boxes, index), window) &&
            intersection_over_union(object_at(boxes, index), window) >= least)
            return true;
    return false;
}

/* False if its shape does not suit. */
static bool draw_crop(const struct plan *plan, const struct random_shape *shape, struct random *random,
                      struct rect *crop)
{
    const double width = floor(plan->width * random_within(random, shape->scale));
    const double height = floor(plan->height * random_within(random, shape->scale));
    if (!(width >= 1 && width <= plan->width && height >= 1 && height <= plan->height &&
          width / height >= shape->ratio.low && width / height <= shape->ratio.high))
        return false;
    const int left = (int)random_between(random, 0, plan->width - width);
    *crop =
        (struct rect){left, (int)random_between(random, 0, plan->height - height), (int)width, (int)height};
    return true;
}

struct rect choose_iou_crop(struct plan *plan, const struct iou_crop *step, struct random *random)
{
    const struct rect whole = {0, 0, plan->width, plan->height};
    if (!plan->boxes)
        return whole;
    boxes_catch_up(plan->boxes, &plan->trace);
    const double width = plan->width, height = plan->height;
    for (int round = 0; plan->boxes->count && round < MOST_IOU_ROUNDS; round++) {
        const double least = step->overlaps.values[random_up_to(random, step->overlaps.count - 1)];
        if (least >= 1)
            break;
        for (int trial = 0; trial < step->trials; trial++) {
            struct rect crop;
            if (!draw_crop(plan, &step->shape, random, &crop))
                continue;
            const struct window window = {crop.x / width, crop.y / height, (crop.x + crop.width) / width,
                                          (crop.y + crop.height) / height};
            if (overlaps_enough(plan->boxes, &window, least)) {
                filter_boxes(plan->boxes, is_centered_in, &window);
                return crop;
            }
        }
    }
    return whole;
}

/* ---- SanitizeBoundingBoxes ---- */

struct sieve {
    struct size image;
    struct least_box least;
};

static bool is_large_enough(float *object, const void *argument)
{
    const struct sieve *sieve = argument;
    const double width = (double)(object[XMAX] - object[XMIN]) * sieve->image.width + SIZE_TOLERANCE;
    const double height = (double)(object[YMAX] - object[YMIN]) * sieve->image.height + SIZE_TOLERANCE;
    const struct least_box *least = &sieve->least;
    return width >= MAX(least->side, least->width) && height >= MAX(least->side, least->height) &&
           width * height >= least->area && MAX(width, height) <= least->ratio * MIN(width, height);
}

void plan_drop_small_boxes(struct plan *plan, struct least_box least)
{
    if (!plan->boxes)
        return;
    boxes_catch_up(plan->boxes, &plan->trace);
    filter_boxes(plan->boxes, is_large_enough, &(struct sieve){{plan->width, plan->height}, least});
}
