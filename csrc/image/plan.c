/* The passes of a plan: each crop, flip, resize, border and effect goes into the last one that can take it.
 */
#include "image/plan.h"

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
    plan->trace.is_resized = false;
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

/* Along one axis, what was at v is now at scale * v + offset. */
static void move_points(struct plan *plan, int axis, double scale, double offset)
{
    double *row = plan->trace.matrix[axis];
    row[0] *= scale;
    row[1] *= scale;
    row[2] = row[2] * scale + offset;
}

/* They go the other way than the warp's matrix says. */
static void warp_points(struct plan *plan, const double matrix[2][3])
{
    const double determinant = matrix[0][0] * matrix[1][1] - matrix[0][1] * matrix[1][0];
    for (int column = 0; column < 3; column++) {
        double *x = &plan->trace.matrix[0][column], *y = &plan->trace.matrix[1][column];
        const double across = *x - (column == 2 ? matrix[0][2] : 0),
                     down = *y - (column == 2 ? matrix[1][2] : 0);
        *x = (matrix[1][1] * across - matrix[0][1] * down) / determinant;
        *y = (matrix[0][0] * down - matrix[1][0] * across) / determinant;
    }
}

static void set_window(struct plan *plan, struct rect window)
{
    reframe(&plan->trace.x, plan->width, window.x, window.width);
    reframe(&plan->trace.y, plan->height, window.y, window.height);
    plan->trace.matrix[0][2] -= window.x;
    plan->trace.matrix[1][2] -= window.y;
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
    /* Pillow shrinks the height first when that is most of the work. Only a filter that overshoots, and so
     * clips, can tell. */
    bool overshoots = resampling.interpolation == BICUBIC || resampling.interpolation == LANCZOS;
    if (overshoots && resampling.antialias && width != plan->width &&
        plan->height - height > MAX(2 * (plan->width - width), 0))
        TRY(plan_resize(plan, plan->width, height, resampling));
    /* Each resize rounds and blurs, so two never fold into one. A flip after the first comes before the
     * second, also if another plan has made the first. */
    if (last_pass(plan)->resizes ||
        (plan->trace.is_resized && (last_pass(plan)->x.flipped || last_pass(plan)->y.flipped)))
        begin_pass(plan);
    struct pass *pass = last_pass(plan);
    pass->resizes = plan->trace.is_resized = true;
    pass->resampling = resampling;
    pass->resize_rules = plan->rules;
    move_points(plan, 0, (double)width / plan->width, 0);
    move_points(plan, 1, (double)height / plan->height, 0);
    resize_axis(&pass->x, plan->width = (int)width);
    resize_axis(&pass->y, plan->height = (int)height);
    return STATUS_OK;
}

enum status plan_pad(struct plan *plan, struct padding padding)
{
    if (!(padding.left | padding.top | padding.right | padding.bottom))
        return STATUS_OK;
    int width = plan->width + padding.left + padding.right;
    int height = plan->height + padding.top + padding.bottom;
    if ((int64_t)width * height > MAX_PIXELS)
        return STATUS_TOO_MANY_PIXELS;
    last_pass(plan)->pads = true;
    last_pass(plan)->padding = padding;
    last_pass(plan)->padding_rules = plan->rules;
    set_window(plan, (struct rect){-padding.left, -padding.top, width, height});
    begin_pass(plan);
    return STATUS_OK;
}

void plan_flip(struct plan *plan, bool is_vertical)
{
    (is_vertical ? &last_pass(plan)->y : &last_pass(plan)->x)->flipped ^= true;
    mirror(is_vertical ? &plan->trace.y : &plan->trace.x);
    move_points(plan, is_vertical, -1, is_vertical ? plan->height : plan->width);
}

static bool only_copies(const struct pass *pass)
{
    return !pass->resizes && !pass->x.flipped && !pass->y.flipped && pass->x.count == pass->x.length &&
           pass->y.count == pass->y.length;
}

void plan_effect(struct plan *plan, struct effect effect)
{
    /* Effects in a row work on one copy of the image. */
    if (plan->pass_count > 1 && only_copies(last_pass(plan)) && !last_pass(plan)[-1].pads)
        plan->pass_count--;
    last_pass(plan)->effect_count++;
    effect.rules = plan->rules;
    plan->effects[plan->effect_count++] = effect;
    if (effect.kind == EFFECT_WARP) {
        plan_warp_boxes(plan, &effect.warp);
        warp_points(plan, (const double(*)[3])effect.warp.matrix);
        plan->width = effect.warp.size.width;
        plan->height = effect.warp.size.height;
    } else if (effect.kind == EFFECT_TRANSPOSE) {
        const struct mapping x = plan->trace.x;
        const int width = plan->width;
        plan->trace.x = plan->trace.y;
        plan->trace.y = x;
        plan->trace.transposed ^= true;
        warp_points(plan, (const double[2][3]){{0, 1}, {1, 0}});
        plan->width = plan->height;
        plan->height = width;
    }
    begin_pass(plan);
}

void plan_begin(struct plan *plan, int width, int height, int orientation)
{
    struct turn turn = turn_of(orientation);
    struct mapping x = {1, 0, 0, 1}, y = x;
    if (turn.back_x)
        mirror(&x);
    if (turn.back_y)
        mirror(&y);
    plan->width = turn.transposes ? height : width;
    plan->height = turn.transposes ? width : height;
    plan->source = (struct size){plan->width, plan->height};
    plan->trace = (struct trace){turn.transposes ? y : x,
                                 turn.transposes ? x : y,
                                 turn.transposes,
                                 .original = plan->source,
                                 {{1, 0}, {0, 1}}};
    plan->boxes = NULL;
    plan->step_count = plan->erasure_count = plan->pass_count = plan->effect_count = 0;
    begin_pass(plan);
}

static void source_span(const struct pass *pass, const struct axis *axis, int *start, int *length)
{
    int first = axis->start, end = first + axis->count;
    if (pass->resizes) {
        const double scale = (double)axis->length / axis->resized,
                     reach = WIDEST_FILTER_RADIUS * MAX(scale, 1) + 1;
        first = axis->offset + (int)MAX(axis->start * scale - reach, 0);
        end = axis->offset + (int)MIN((axis->start + axis->count) * scale + reach, axis->length);
    }
    *start = first;
    *length = end - first;
}

struct rect plan_source_region(const struct plan *plan)
{
    struct rect region;
    source_span(plan->passes, &plan->passes->x, &region.x, &region.width);
    source_span(plan->passes, &plan->passes->y, &region.y, &region.height);
    return region;
}

/* The reduced pixels are spread evenly over the side, as when Pillow resizes what `draft` has given. */
static struct axis reduced_axis(struct axis axis, int side, int scale)
{
    const int64_t reduced = CEIL_DIV(side, scale);
    const int start = (int)((axis.offset * reduced + side / 2) / side);
    axis.length = (int)(((axis.offset + axis.length) * reduced + side / 2) / side) - start;
    axis.offset = start;
    return axis;
}

int plan_most_reduction(const struct plan *plan)
{
    const struct pass *pass = plan->passes;
    int scale = pass->resizes ? 8 : 1;
    while (scale > 1 && (reduced_axis(pass->x, plan->source.width, scale).length < pass->x.resized ||
                         reduced_axis(pass->y, plan->source.height, scale).length < pass->y.resized))
        scale /= 2;
    return scale;
}

void plan_reduce_source(struct plan *plan, int scale)
{
    plan->passes->x = reduced_axis(plan->passes->x, plan->source.width, scale);
    plan->passes->y = reduced_axis(plan->passes->y, plan->source.height, scale);
}

void plan_move_source(struct plan *plan, struct rect part)
{
    struct pass *pass = plan->passes;
    *(pass->resizes ? &pass->x.offset : &pass->x.start) -= part.x;
    *(pass->resizes ? &pass->y.offset : &pass->y.start) -= part.y;
}
