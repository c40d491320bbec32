#include "image/id_map.h"

#include "image/effects.h"
#include "image/output.h"

static uint8_t level_of(int32_t id, int plane)
{
    return (uint8_t)(plane ? (uint32_t)id >> 8 * plane ^ (uint32_t)id : (uint32_t)id);
}

static void set_fill(uint8_t levels[MAX_PLANES], const struct label_rules *rules, int32_t fill)
{
    for (int plane = 0; plane < MAX_PLANES; plane++)
        levels[plane] = level_of(rules->fills_map ? rules->map_fill : fill, plane);
}

/* Makes an image's effect that of its map. False if it has none there. */
static bool adapt_effect(struct effect *effect, int32_t fill)
{
    if (effect->kind == EFFECT_WARP) {
        struct warping *warping = &effect->warp.warping;
        warping->interpolation = warping->interpolation == OPENCV_BILINEAR ? OPENCV_BILINEAR : NEAREST;
        warping->fraction_bits = 0;
        set_fill(warping->fill, effect->rules, fill);
    } else if (effect->kind == EFFECT_HOLES) {
        effect->holes.step.filling = HOLES_OF_FILL;
        set_fill(effect->holes.step.fill, effect->rules, fill);
        return effect->rules->fills_map;
    }
    return effect->kind == EFFECT_WARP || effect->kind == EFFECT_TRANSPOSE;
}

/* Returns whether a fill needs more than one plane. */
static bool keep_only_geometry(struct plan *plan, int32_t fill)
{
    struct effect *effect = plan->effects, *kept = plan->effects;
    bool has_wide_fill = false;
    for (struct pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        if (pass->resizes)
            pass->resampling.interpolation = pass->resize_rules->map_floors ? OPENCV_NEAREST : NEAREST;
        if (pass->pads)
            set_fill(pass->padding.fill, pass->padding_rules, fill);
        has_wide_fill |= !is_gray(pass->padding.fill);
        const struct effect *first_kept = kept;
        for (const struct effect *end = effect + pass->effect_count; effect < end; effect++) {
            if (adapt_effect(effect, fill)) {
                has_wide_fill |= effect_brings_color(effect);
                *kept++ = *effect;
            }
        }
        pass->effect_count = (int)(kept - first_kept);
    }
    return has_wide_fill;
}

enum status id_map_draw(struct picture *map, struct plan *plan, int32_t fill, struct scratch *scratch,
                        struct planar_picture *result)
{
    const int planes = keep_only_geometry(plan, fill) ? MAX_PLANES : map->planes;
    struct planar_picture drawn;
    TRY(planar_picture_alloc(&drawn, plan->width, plan->height, planes, scratch));
    TRY(output_draw(&(struct output){.format = {planes}}, map, plan, scratch, drawn.pixels));
    *result = drawn;
    return STATUS_OK;
}

enum status id_map_from_ids(struct planar_picture *map, const int32_t *ids, struct size size,
                            struct scratch *scratch)
{
    const size_t count = (size_t)size.width * size.height;
    int32_t bits = 0;
    for (size_t at = 0; at < count; at++)
        bits |= ids[at];
    TRY(planar_picture_alloc(map, size.width, size.height, bits & ~255 ? MAX_PLANES : 1, scratch));
    for (int plane = 0; plane < map->picture.planes; plane++) {
        uint8_t *restrict out = planar_row(map, plane, 0);
        for (size_t at = 0; at < count; at++)
            out[at] = level_of(ids[at], plane);
    }
    return STATUS_OK;
}

ALWAYS_INLINE void store_ids(const uint8_t *restrict low, size_t count, void *restrict ids,
                             const bool has_one_plane, const bool is_int64)
{
    for (size_t at = 0; at < count; at++) {
        const int32_t id = has_one_plane ? low[at]
                                         : low[at] + (low[count + at] ^ low[at]) * 256 +
                                               (int8_t)(low[2 * count + at] ^ low[at]) * 65536;
        if (is_int64)
            ((int64_t *)ids)[at] = id;
        else
            ((int32_t *)ids)[at] = id;
    }
}

void id_map_to_ids(const struct planar_picture *map, void *ids, size_t id_bytes)
{
    const bool has_one_plane = map->picture.planes == 1;
    if (id_bytes == sizeof(int64_t))
        store_ids(map->pixels, plane_size(map), ids, has_one_plane, true);
    else
        store_ids(map->pixels, plane_size(map), ids, has_one_plane, false);
}
