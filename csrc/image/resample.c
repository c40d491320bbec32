/* Along the rows first, rounded to bytes, then across them. This is Pillow's order, and it matters: a cubic
 * overshoots, and what is clipped in between changes the result. */
#include "image/resample.h"

#include "image/filter.h"

static enum status copy_window(struct picture *source, const struct pass *pass, const struct canvas *canvas)
{
    TRY(source->select(source, (struct rect){pass->x.start, pass->y.start, pass->x.count, pass->y.count}));
    for (int y = 0; y < pass->y.count; y++) {
        const uint8_t *rows[MAX_PLANES];
        TRY(source->read(source, y, rows));
        canvas_write(canvas, y, rows, source->planes);
    }
    return STATUS_OK;
}

struct resampler {
    struct picture *source;
    struct filter across, down;
    struct row_filter row_filter;
    size_t row_bytes;
    uint8_t *ring; /* the latest resampled rows, each with all its planes */
    int ring_mask;
    uint8_t *spacious_row; /* only when the filter reads further than ROW_SLACK past a source row */
};

static uint8_t *ring_row(const struct resampler *resampler, int y, int plane)
{
    return resampler->ring + ((size_t)(y & resampler->ring_mask) * MAX_PLANES + plane) * resampler->row_bytes;
}

static enum status resample_row(const struct resampler *resampler, int y)
{
    struct picture *source = resampler->source;
    const struct row_filter *filter = &resampler->row_filter;
    const uint8_t *in[MAX_PLANES];
    uint8_t *out[MAX_PLANES];
    TRY(source->read(source, y, in));
    for (int plane = 0; plane < source->planes; plane++) {
        out[plane] = ring_row(resampler, y, plane);
        if (resampler->spacious_row) {
            size_t width = (size_t)(resampler->across.end - resampler->across.begin);
            in[plane] = memcpy(resampler->spacious_row + plane * width, in[plane], width);
        }
    }
    filter->kernel(out, in, source->planes, filter);
    return STATUS_OK;
}

static enum status prepare(struct resampler *resampler, const struct pass *pass, struct scratch *scratch)
{
    struct filter *across = &resampler->across, *down = &resampler->down;
    TRY(filter_build(across, &pass->x, pass->resampling, scratch));
    TRY(filter_build(down, &pass->y, pass->resampling, scratch));
    TRY(filter_for_rows(&resampler->row_filter, across, &kernels, scratch));
    while (resampler->ring_mask + 1 < down->taps)
        resampler->ring_mask = 2 * resampler->ring_mask + 1;
    resampler->row_bytes = ROUND_UP((size_t)across->outputs + ROW_SLACK, ROW_SLACK);
    resampler->ring =
        scratch_alloc(scratch, ((size_t)resampler->ring_mask + 1) * MAX_PLANES * resampler->row_bytes);
    struct rect region = {across->begin, down->begin, across->end - across->begin, down->end - down->begin};
    if (resampler->row_filter.overread > ROW_SLACK) {
        resampler->spacious_row =
            scratch_alloc(scratch, (size_t)region.width * MAX_PLANES + resampler->row_filter.overread);
        if (!resampler->spacious_row)
            return STATUS_NO_MEMORY;
    }
    return resampler->ring ? resampler->source->select(resampler->source, region) : STATUS_NO_MEMORY;
}

enum status resample(struct picture *source, const struct pass *pass, const struct canvas *canvas,
                     struct scratch *scratch)
{
    if (!pass->resizes)
        return copy_window(source, pass, canvas);
    if (pass->resampling.interpolation >= OPENCV_NEAREST)
        return resample_as_opencv(source, pass, canvas, scratch);
    struct resampler resampler = {.source = source};
    TRY(prepare(&resampler, pass, scratch));
    const struct filter *down = &resampler.down;
    const uint8_t **taps = scratch_alloc(scratch, (size_t)down->stride * sizeof *taps);
    uint8_t *blended = scratch_alloc(scratch, MAX_PLANES * resampler.row_bytes);
    if (!taps || !blended)
        return STATUS_NO_MEMORY;

    for (int y = 0, next_source = 0; y < down->outputs; y++) {
        int first = down->firsts[y], count = down->counts[y];
        for (next_source = MAX(next_source, first); next_source < first + count; next_source++)
            TRY(resample_row(&resampler, next_source));
        count = ROUND_UP(count, 2); /* the extra tap has no weight */
        const uint8_t *rows[MAX_PLANES];
        for (int plane = 0; plane < source->planes; plane++) {
            uint8_t *out = blended + plane * resampler.row_bytes;
            for (int tap = 0; tap < count; tap++)
                taps[tap] = ring_row(&resampler, first + tap, plane);
            kernels.blend_rows(out, taps, down->weights + (size_t)y * down->stride, count, canvas->width);
            rows[plane] = out;
        }
        canvas_write(canvas, y, rows, source->planes);
    }
    return STATUS_OK;
}
