#include "image/effects.h"

#include "kernels.h"

static enum status adjust(struct planar_picture *image, const struct effect *effect, struct scratch *scratch)
{
    if (effect->adjustment == SHARPNESS)
        return sharpen(image, (float)effect->amount, scratch);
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

/* A gray keeps its hue and saturation. */
static void shift_hsv(const struct planar_picture *image, const int shifts[3])
{
    const size_t count = plane_size(image);
    uint8_t *levels = image->pixels;
    if (image->picture.planes > 1)
        kernels.shift_hsv(levels, levels + count, levels + 2 * count, shifts, (int)count);
    else
        for (size_t at = 0; at < count; at++)
            levels[at] = clamp_byte(levels[at] + shifts[2]);
}

static void copy_planes(const struct picture_pair *pair, const int from[MAX_PLANES])
{
    for (int plane = 0; plane < pair->image.picture.planes; plane++)
        memcpy(planar_row(&pair->image, plane, 0),
               planar_row(&pair->earlier, MIN(from[plane], pair->earlier.picture.planes - 1), 0),
               plane_size(&pair->image));
}

/* Those that cannot work in place get a new image. */
static enum status make_room(struct picture_pair *pair, const struct effect *effect, struct scratch *scratch)
{
    const struct picture old = pair->image.picture;
    const int kind = effect->kind;
    if (kind == EFFECT_WARP)
        return picture_pair_advance(pair, effect->warp.size.width, effect->warp.size.height, old.planes,
                                    scratch);
    if (kind == EFFECT_TRANSPOSE)
        return picture_pair_advance(pair, old.height, old.width, old.planes, scratch);
    const bool copies = kind == EFFECT_GRAY || kind == EFFECT_BLUR || kind == EFFECT_SHUFFLE ||
                        (kind == EFFECT_ADJUST && effect->adjustment == BOX_BLUR);
    return copies ? picture_pair_advance(pair, old.width, old.height, kind == EFFECT_GRAY ? 1 : old.planes,
                                         scratch)
                  : STATUS_OK;
}

static enum status effect_apply(struct picture_pair *pair, const struct effect *effect,
                                struct scratch *scratch)
{
    struct planar_picture *image = &pair->image, *earlier = &pair->earlier;
    const uint8_t *gray;
    switch (effect->kind) {
    case EFFECT_GRAY:
        TRY(gray_plane(earlier, scratch, &gray));
        memcpy(image->pixels, gray, plane_size(image));
        break;
    case EFFECT_HSV:
        shift_hsv(image, effect->hsv);
        break;
    case EFFECT_SHUFFLE:
        copy_planes(pair, effect->planes);
        break;
    case EFFECT_BLUR:
        return gaussian_blur(image, earlier, effect->blur.kernel, effect->blur.sigma, scratch);
    case EFFECT_NOISE:
        add_noise(image, effect);
        break;
    case EFFECT_ERASE:
        erase(image, effect->erase.area, effect->erase.fill);
        break;
    case EFFECT_HOLES:
        cut_holes(image, effect);
        break;
    case EFFECT_WARP:
        return warp_apply(image, earlier, &effect->warp, scratch);
    case EFFECT_TRANSPOSE:
        planar_picture_transpose(image, earlier);
        break;
    default:
        return effect->adjustment == BOX_BLUR ? box_blur(image, earlier, (float)effect->amount, scratch)
                                              : adjust(image, effect, scratch);
    }
    return STATUS_OK;
}

bool effect_brings_color(const struct effect *effect)
{
    switch (effect->kind) {
    case EFFECT_NOISE:
        return !effect->noise.is_shared;
    case EFFECT_ERASE:
        return !is_gray(effect->erase.fill);
    case EFFECT_HOLES:
        return effect->holes.step.filling != HOLES_OF_FILL || !is_gray(effect->holes.step.fill);
    case EFFECT_WARP:
        return !is_gray(effect->warp.warping.fill);
    default:
        return effect->kind == EFFECT_LIGHT;
    }
}

enum status effects_apply(struct picture_pair *pair, const struct effect *effects, int count, bool has_color,
                          struct scratch *scratch)
{
    const struct picture *now = &pair->image.picture;
    for (int index = 0; index < count;) {
        const struct effect *effect = &effects[index];
        if (has_color && now->planes == 1 && effect_brings_color(effect)) {
            TRY(picture_pair_advance(pair, now->width, now->height, MAX_PLANES, scratch));
            copy_planes(pair, (int[MAX_PLANES]){0});
        }
        const int tones = tones_in_a_row(effect, count - index);
        TRY(make_room(pair, effect, scratch));
        const struct scratch_mark mark = scratch_mark(scratch);
        TRY(tones ? tones_apply(&pair->image, effect, tones, scratch) : effect_apply(pair, effect, scratch));
        scratch_rewind(scratch, mark);
        index += MAX(tones, 1);
    }
    return STATUS_OK;
}
