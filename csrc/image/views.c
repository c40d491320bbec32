#include "image/views.h"

#include "image/orientation.h"
#include "kernels.h"

static enum status gray_select(struct picture *picture, struct rect region)
{
    struct gray_view *view = (struct gray_view *)picture;
    view->row = scratch_alloc(view->scratch, (size_t)region.width);
    view->row_width = region.width;
    return view->row ? view->source->select(view->source, region) : STATUS_NO_MEMORY;
}

static enum status gray_read(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    struct gray_view *view = (struct gray_view *)picture;
    TRY(view->source->read(view->source, y, rows));
    kernels.rgb_to_gray(view->row, rows, view->row_width);
    rows[0] = view->row;
    return STATUS_OK;
}

struct picture *view_as_gray(struct gray_view *view, struct picture *source, struct scratch *scratch)
{
    *view = (struct gray_view){
        .picture = {source->width, source->height, 1, source->orientation, gray_select, gray_read},
        .source = source,
        .scratch = scratch,
    };
    return &view->picture;
}

static enum status upright_select(struct picture *picture, struct rect region)
{
    struct upright_view *view = (struct upright_view *)picture;
    struct picture *source = view->source;
    const struct turn turn = turn_of(source->orientation);
    const bool back_x = turn.back_x, back_y = turn.back_y, transposes = turn.transposes;

    struct rect stored = transposes ? (struct rect){region.y, region.x, region.height, region.width} : region;
    if (back_x)
        stored.x = source->width - stored.x - stored.width;
    if (back_y)
        stored.y = source->height - stored.y - stored.height;
    TRY(source->select(source, stored));
    TRY(planar_picture_alloc(&view->turned, region.width, region.height, source->planes, view->scratch));

    const ptrdiff_t x_step = transposes ? region.width : 1, y_step = transposes ? 1 : region.width;
    for (int y = 0; y < stored.height; y++) {
        const uint8_t *rows[MAX_PLANES];
        TRY(source->read(source, y, rows));
        for (int plane = 0; plane < source->planes; plane++) {
            uint8_t *out =
                planar_row(&view->turned, plane, 0) + (back_y ? stored.height - 1 - y : y) * y_step;
            for (int x = 0; x < stored.width; x++)
                out[(back_x ? stored.width - 1 - x : x) * x_step] = rows[plane][x];
        }
    }
    return STATUS_OK;
}

static enum status upright_read(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    struct picture *turned = &((struct upright_view *)picture)->turned.picture;
    return turned->read(turned, y, rows);
}

struct picture *view_upright(struct upright_view *view, struct picture *source, struct scratch *scratch)
{
    bool transposes = turn_of(source->orientation).transposes;
    *view = (struct upright_view){
        .picture = {transposes ? source->height : source->width, transposes ? source->width : source->height,
                    source->planes, 1, upright_select, upright_read},
        .source = source,
        .scratch = scratch,
    };
    return &view->picture;
}

int padding_source(int at, int size, int mode)
{
    if (at >= 0 && at < size)
        return at;
    if (mode == PAD_CONSTANT)
        return -1;
    if (mode == PAD_WRAP)
        return (at % size + size) % size;
    if (mode == PAD_EDGE || size == 1)
        return CLAMP(at, 0, size - 1);
    int repeats_edge = mode == PAD_SYMMETRIC, period = 2 * (size - 1 + repeats_edge);
    at = (at % period + period) % period;
    return at < size ? at : period - repeats_edge - at;
}

static enum status padded_select(struct picture *picture, struct rect region)
{
    struct padded_view *view = (struct padded_view *)picture;
    view->region = region;
    view->row = scratch_alloc(view->scratch, (size_t)region.width * picture->planes);
    return view->row ? STATUS_OK : STATUS_NO_MEMORY;
}

static enum status padded_read(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    const struct padded_view *view = (struct padded_view *)picture;
    const struct picture *source = &view->source->picture;
    const struct padding *padding = &view->padding;
    const int width = view->region.width, left = view->region.x - padding->left;
    const int source_y = padding_source(view->region.y + y - padding->top, source->height, padding->mode);
    for (int plane = 0; plane < picture->planes; plane++) {
        uint8_t *out = view->row + (size_t)plane * width;
        rows[plane] = memset(out, padding->fill[plane], (size_t)width);
        if (source_y < 0)
            continue;
        const uint8_t *in = planar_row(view->source, MIN(plane, source->planes - 1), source_y);
        const bool shows_fill = padding->mode == PAD_CONSTANT;
        const int end = shows_fill ? MIN(width, source->width - left) : width;
        for (int x = shows_fill ? MAX(-left, 0) : 0; x < end;) {
            int source_x = padding_source(left + x, source->width, padding->mode);
            int count = source_x == left + x ? MIN(width - x, source->width - source_x) : 1;
            memcpy(out + x, in + source_x, (size_t)count);
            x += count;
        }
    }
    return STATUS_OK;
}

struct picture *view_padded(struct padded_view *view, const struct planar_picture *source,
                            struct padding padding, int planes, struct scratch *scratch)
{
    *view = (struct padded_view){
        .picture = {source->picture.width + padding.left + padding.right,
                    source->picture.height + padding.top + padding.bottom, planes, 1, padded_select,
                    padded_read},
        .source = source,
        .padding = padding,
        .scratch = scratch,
    };
    return &view->picture;
}
