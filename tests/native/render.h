/* Drawing an open JPEG through random steps, for the native checks and the fuzzers. */
#ifndef RECIO_TESTS_RENDER_H
#define RECIO_TESTS_RENDER_H

#include <stdio.h>

#include "batch/rix.h"
#include "image/pipeline.h"
#include "record/record.h"

enum { MAX_TESTED_PIXELS = 8 << 20, MAX_FILE_BYTES = 8 << 20, ENTRY_STEP_AT = 4, ENTRY_POINTS_AT = 8 };

/* Allocated at its exact size, so that a sanitizer sees any overrun. No pixels: it did not decode. */
struct sample {
    uint8_t *pixels;
    size_t size;
};

static inline int between(struct random *random, int lowest, int highest)
{
    return lowest + random_up_to(random, highest - lowest);
}

static inline struct step random_step(struct random *random, bool is_last, int longest_side)
{
    return (struct step){
        .kind = between(random, 0, is_last ? STEP_ERASE_OUTPUT : STEP_ERASE),
        .width = between(random, 1, longest_side),
        .height = between(random, 1, longest_side),
        .resampling = {between(random, NEAREST, OPENCV_BILINEAR), between(random, 0, 3)},
        .padding = {between(random, 0, 9), between(random, 0, 9), between(random, 0, 9),
                    between(random, 0, 9), between(random, 0, PAD_SYMMETRIC)},
        .probability = 0.8,
        .scale = {0.01, 1},
        .ratio = {0.5, 2},
        .values = {0.5, 1.5, 0.5, 1.5, 0.5, 1.5, -0.5, 0.5},
    };
}

static inline void random_pipeline(struct pipeline *pipeline, struct random *random, int longest_side)
{
    *pipeline = (struct pipeline){
        .step_count = between(random, 0, 3),
        .format = {between(random, 0, 3) ? 3 : 1, between(random, 0, 1), between(random, 0, 1),
                   between(random, UINT8, BFLOAT16)},
        .applies_exif = 1,
    };
    pixel_format_set_affine(&pipeline->format, (float[]){0.1f, 0.2f, 0.3f}, (float[]){-1, -2, -3});
    for (int index = 0; index < pipeline->step_count; index++)
        pipeline->steps[index] = random_step(random, index == pipeline->step_count - 1, longest_side);
}

static inline bool is_quick_to_draw(const struct picture *picture, const struct plan *plan)
{
    int64_t pixels = (int64_t)picture->width * picture->height;
    for (int index = 0; index < plan->pass_count; index++)
        pixels = MAX(pixels, (int64_t)plan->passes[index].x.count * plan->passes[index].y.count);
    return pixels <= MAX_TESTED_PIXELS;
}

/* Draws the workspace's open JPEG, and resets its scratch memory. */
static inline struct sample draw_sample(struct workspace *workspace, const struct pipeline *pipeline,
                                        uint64_t key)
{
    struct picture *picture = &workspace->jpeg.picture;
    struct sample sample = {0};
    struct plan plan;
    if (pipeline_plan(pipeline, picture, &(struct random){key}, &plan) == STATUS_OK &&
        is_quick_to_draw(picture, &plan)) {
        sample.size = pixel_format_bytes(&pipeline->format, plan.width, plan.height);
        sample.pixels = malloc(sample.size);
        if (pipeline_draw(pipeline, picture, &plan, &workspace->scratch, sample.pixels) != STATUS_OK) {
            free(sample.pixels);
            sample = (struct sample){0};
        }
    }
    scratch_reset(&workspace->scratch);
    return sample;
}

/* A .rix entry, in memory of its own. */
struct entry {
    uint8_t *bytes;
    size_t size;
};

static inline struct entry make_entry(struct workspace *workspace, const uint8_t *image, size_t size)
{
    uint8_t *payload = calloc(1, RECORD_HEADER_BYTES + size);
    memcpy(payload + RECORD_HEADER_BYTES, image, size);
    struct entry entry;
    if (rix_make_entry(workspace, payload, RECORD_HEADER_BYTES + size, &entry.bytes, &entry.size))
        abort();
    entry.bytes = memcpy(malloc(entry.size), entry.bytes, entry.size);
    scratch_reset(&workspace->scratch);
    free(payload);
    return entry;
}

/* With the seek points of `entry`, if one is given and they fit. */
static inline struct sample render(struct workspace *workspace, const struct pipeline *pipeline,
                                   const uint8_t *image, size_t size, const struct entry *entry)
{
    if (jpeg_open(&workspace->jpeg, image, size, &workspace->scratch))
        return (struct sample){0};
    if (entry)
        jpeg_use_seek_points(&workspace->jpeg, (const void *)(entry->bytes + ENTRY_POINTS_AT),
                             (entry->size - ENTRY_POINTS_AT) / sizeof(struct seek_point),
                             load_le32(entry->bytes + ENTRY_STEP_AT));
    return draw_sample(workspace, pipeline, size);
}

/* Frees both. */
static inline bool are_same(struct sample first, struct sample second)
{
    bool same =
        first.size == second.size && (!first.size || !memcmp(first.pixels, second.pixels, first.size));
    free(first.pixels);
    free(second.pixels);
    return same;
}

#endif
