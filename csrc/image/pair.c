#include "image/pair.h"

#include "image/output.h"
#include "image/plan_parts.h"

static const struct resampling SMOOTH = {BICUBIC, .antialias = true};

static bool scale_length(int *length, int factor)
{
    const int64_t scaled = (int64_t)*length * factor;
    *length = (int)MIN(scaled, MAX_SIDE);
    return scaled <= MAX_SIDE;
}

static bool scale_pass(struct pass *pass, int factor)
{
    struct padding *padding = &pass->padding;
    int *const lengths[] = {&pass->x.offset, &pass->x.length, &pass->x.resized, &pass->x.start,
                            &pass->x.count,  &pass->y.offset, &pass->y.length,  &pass->y.resized,
                            &pass->y.start,  &pass->y.count,  &padding->left,   &padding->top,
                            &padding->right, &padding->bottom};
    bool fits = true;
    for (size_t index = 0; index < COUNT_OF(lengths); index++)
        fits &= scale_length(lengths[index], factor);
    return fits;
}

static bool scale_warp(struct warp *warp, const struct pass *pass, int factor)
{
    warp->matrix[0][2] *= factor;
    warp->matrix[1][2] *= factor;
    return scale_length(&warp->size.width, factor) && scale_length(&warp->size.height, factor) &&
           (warp->warping.interpolation != OPENCV_BILINEAR ||
            MAX(MAX(pass->x.count, pass->y.count), MAX(warp->size.width, warp->size.height)) <=
                MAX_WARPED_SIDE);
}

/* The same geometry for a picture that is `factor` times as large, without what changes colours. */
static enum status scale_plan(struct plan *scaled, const struct plan *plan, int factor)
{
    memcpy(scaled, plan, offsetof(struct plan, passes) + (size_t)plan->pass_count * sizeof *plan->passes);
    scaled->erasure_count = scaled->effect_count = 0;
    bool fits = scale_length(&scaled->width, factor) && scale_length(&scaled->height, factor);
    const struct effect *effect = plan->effects;
    for (struct pass *pass = scaled->passes; pass < scaled->passes + scaled->pass_count; pass++) {
        fits &= scale_pass(pass, factor);
        const struct effect *end = effect + pass->effect_count;
        for (pass->effect_count = 0; effect < end; effect++) {
            if (effect->kind != EFFECT_WARP && effect->kind != EFFECT_TRANSPOSE)
                continue;
            struct effect *kept = &scaled->effects[scaled->effect_count++];
            *kept = *effect;
            fits &= kept->kind != EFFECT_WARP || scale_warp(&kept->warp, pass, factor);
            pass->effect_count++;
        }
    }
    return fits ? STATUS_OK : STATUS_TOO_MANY_PIXELS;
}

/* `source` may be the picture of `result`. */
static enum status draw(struct picture *source, const struct plan *plan, int planes, struct scratch *scratch,
                        struct planar_picture *result)
{
    struct planar_picture drawn;
    TRY(planar_picture_alloc(&drawn, plan->width, plan->height, planes, scratch));
    const struct output output = {.format = {planes}, .starts_gray = planes == 1};
    TRY(output_draw(&output, source, plan, scratch, drawn.pixels));
    *result = drawn;
    return STATUS_OK;
}

static enum status resize(struct picture *source, struct size size, double scale, struct plan *plan,
                          int planes, struct scratch *scratch, struct planar_picture *result)
{
    plan_begin(plan, source->width, source->height, source->orientation);
    plan->rules = NULL;
    TRY(plan_resize(plan, (int64_t)fmax(rint(size.width * scale), 1),
                    (int64_t)fmax(rint(size.height * scale), 1), SMOOTH));
    return draw(source, plan, planes, scratch, result);
}

/* Crops at a scale that is not whole would cut pixels. So the work is done at the next whole one. */
enum status pair_draw(struct picture *pair, const struct plan *plan, int planes, struct scratch *scratch,
                      struct planar_picture *result, bool *is_resampled)
{
    struct plan *own = scratch_alloc(scratch, sizeof *own);
    if (!own)
        return STATUS_NO_MEMORY;
    plan_begin(own, pair->width, pair->height, pair->orientation);
    const struct size size = own->source, of_image = plan->source;
    if (fabs((double)size.width * of_image.height - (double)size.height * of_image.width) >
        of_image.width + of_image.height)
        return STATUS_PAIR_SIZE;
    const double scale = (double)size.width / of_image.width;
    const int factor = (int)ceil(scale);
    const bool is_whole = scale == factor && size.height == (int64_t)factor * of_image.height;
    if ((*is_resampled = !is_whole))
        TRY(resize(pair, of_image, factor, own, planes, scratch, result));
    TRY(scale_plan(own, plan, factor));
    TRY(draw(is_whole ? pair : &result->picture, own, planes, scratch, result));
    return is_whole ? STATUS_OK
                    : resize(&result->picture, (struct size){plan->width, plan->height}, scale, own, planes,
                             scratch, result);
}
