#include "image/effects.h"

#include "kernels.h"

/* Planes have no gaps, so the kernels take a whole plane as one row. */
enum status gray_plane(const struct planar_picture *image, struct scratch *scratch, const uint8_t **gray)
{
    *gray = image->pixels;
    if (image->picture.planes == 1)
        return STATUS_OK;
    uint8_t *converted = scratch_alloc(scratch, plane_size(image));
    if (!(*gray = converted))
        return STATUS_NO_MEMORY;
    const uint8_t *rgb[3] = {planar_row(image, 0, 0), planar_row(image, 1, 0), planar_row(image, 2, 0)};
    kernels.rgb_to_gray(converted, rgb, (int)plane_size(image));
    return STATUS_OK;
}

static enum status adjust(struct planar_picture *image, const struct effect *effect, struct scratch *scratch)
{
    if (effect->adjustment == SHARPNESS)
        return sharpen(image, (float)effect->amount, scratch);
    if (effect->adjustment == BOX_BLUR)
        return box_blur(image, (float)effect->amount, scratch);
    if (image->picture.planes == 1) /* gray has no hue or saturation */
        return STATUS_OK;
    const int count = (int)plane_size(image);
    if (effect->adjustment == HUE) {
        kernels.shift_hue(planar_row(image, 0, 0), planar_row(image, 1, 0), planar_row(image, 2, 0),
                          (int)(effect->amount * 255), count);
        return STATUS_OK;
    }
    const uint8_t *gray;
    TRY(gray_plane(image, scratch, &gray));
    for (int plane = 0; plane < 3; plane++)
        kernels.stretch(planar_row(image, plane, 0), gray, (float)effect->amount, effect->rounding, count);
    return STATUS_OK;
}

static void erase(struct planar_picture *image, struct rect area, const uint8_t fill[])
{
    for (int plane = 0; plane < image->picture.planes; plane++)
        for (int y = area.y; y < area.y + area.height; y++)
            memset(planar_row(image, plane, y) + area.x, fill[plane], (size_t)area.width);
}

static enum status effect_apply(struct planar_picture *image, const struct effect *effect,
                                struct scratch *scratch)
{
    const uint8_t *gray;
    switch (effect->kind) {
    case EFFECT_GRAY:
        TRY(gray_plane(image, scratch, &gray));
        image->pixels = (uint8_t *)gray;
        image->picture.planes = 1;
        return STATUS_OK;
    case EFFECT_BLUR:
        return gaussian_blur(image, effect->blur.kernel, effect->blur.sigma, scratch);
    case EFFECT_ERASE:
        erase(image, effect->erase.area, effect->erase.fill);
        return STATUS_OK;
    case EFFECT_WARP:
        return warp_apply(image, &effect->warp, scratch);
    default:
        return adjust(image, effect, scratch);
    }
}

static bool brings_color(const struct effect *effect)
{
    return effect->kind == EFFECT_LIGHT || (effect->kind == EFFECT_ERASE && !is_gray(effect->erase.fill)) ||
           (effect->kind == EFFECT_WARP && !is_gray(effect->warp.warping->fill));
}

static enum status repeat_gray(struct planar_picture *image, struct scratch *scratch)
{
    const uint8_t *gray = image->pixels;
    TRY(planar_picture_alloc(image, image->picture.width, image->picture.height, MAX_PLANES, scratch));
    for (int plane = 0; plane < MAX_PLANES; plane++)
        memcpy(planar_row(image, plane, 0), gray, plane_size(image));
    return STATUS_OK;
}

enum status effects_apply(struct planar_picture *image, const struct effect *effects, int count,
                          bool has_color, struct scratch *scratch)
{
    for (int index = 0; index < count;) {
        const struct effect *effect = &effects[index];
        if (has_color && image->picture.planes == 1 && brings_color(effect))
            TRY(repeat_gray(image, scratch));
        const int tones = tones_in_a_row(effect, count - index);
        TRY(tones ? tones_apply(image, effect, tones, scratch) : effect_apply(image, effect, scratch));
        index += MAX(tones, 1);
    }
    return STATUS_OK;
}
