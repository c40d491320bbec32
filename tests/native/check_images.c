/* Decodes JPEG files, and damaged copies of them, through random transforms. Undamaged ones must agree
 * between the scalar and the vector kernels, with and without seek points. Built with sanitizers or for
 * another CPU, this covers what the Python tests cannot.
 *
 *   check_images FILE...
 */
#include <stdio.h>

#include "batch/rix.h"
#include "image/pipeline.h"
#include "kernels.h"
#include "record/record.h"

enum { CLEAN_ROUNDS = 4, DAMAGED_ROUNDS = 12, MAX_FILE_BYTES = 8 << 20, MAX_TESTED_PIXELS = 4 << 20 };

static struct random generator;
static struct workspace *workspace;
static struct kernels scalar, vector;

static int between(int lowest, int highest)
{
    return lowest + random_up_to(&generator, highest - lowest);
}

static void draw_pipeline(struct pipeline *pipeline)
{
    *pipeline = (struct pipeline){
        .step_count = between(0, 3),
        .format = {between(0, 3) ? 3 : 1, between(0, 1), between(0, 1), between(UINT8, BFLOAT16)},
        .applies_exif = 1,
    };
    pixel_format_set_affine(&pipeline->format, (float[]){0.1f, 0.2f, 0.3f}, (float[]){-1, -2, -3});
    for (int index = 0; index < pipeline->step_count; index++)
        pipeline->steps[index] = (struct step){
            .kind = between(0, index == pipeline->step_count - 1 ? STEP_ERASE_OUTPUT : STEP_ERASE),
            .width = between(1, 150),
            .height = between(1, 150),
            .resampling = {between(NEAREST, OPENCV_BILINEAR), between(0, 3)},
            .padding = {between(0, 9), between(0, 9), between(0, 9), between(0, 9),
                        between(0, PAD_SYMMETRIC)},
            .probability = 0.8,
            .scale = {0.01, 1},
            .ratio = {0.5, 2},
            .values = {0.5, 1.5, 0.5, 1.5, 0.5, 1.5, -0.5, 0.5},
        };
}

/* The output is allocated at its exact size, so that a sanitizer sees any overrun. NULL if it does not
 * decode. */
static uint8_t *render(const struct pipeline *pipeline, const uint8_t *data, size_t size,
                       const uint8_t *entry, size_t entry_size, size_t *out_size)
{
    struct jpeg_decoder *jpeg = &workspace->jpeg;
    struct plan plan;
    if (jpeg_open(jpeg, data, size, &workspace->scratch) ||
        (int64_t)jpeg->picture.width * jpeg->picture.height > MAX_TESTED_PIXELS ||
        pipeline_plan(pipeline, &jpeg->picture, &(struct random){size}, &plan))
        return NULL;
    if (entry)
        jpeg_use_seek_points(jpeg, (const void *)(entry + 8), (entry_size - 8) / sizeof(struct seek_point),
                             load_le32(entry + 4));
    uint8_t *out = malloc(*out_size = pixel_format_bytes(&pipeline->format, plan.width, plan.height));
    enum status status = pipeline_draw(pipeline, &jpeg->picture, &plan, &workspace->scratch, out);
    scratch_reset(&workspace->scratch);
    if (status == STATUS_OK)
        return out;
    free(out);
    return NULL;
}

static bool check_clean(const uint8_t *data, size_t size, const uint8_t *entry, size_t entry_size)
{
    struct pipeline pipeline;
    draw_pipeline(&pipeline);
    size_t out_size = 0;
    kernels = scalar;
    uint8_t *expected = render(&pipeline, data, size, NULL, 0, &out_size);
    kernels = vector;
    uint8_t *actual = render(&pipeline, data, size, between(0, 1) ? entry : NULL, entry_size, &out_size);
    bool agree = expected && actual ? !memcmp(expected, actual, out_size) : expected == actual;
    free(expected);
    free(actual);
    return agree;
}

static uint8_t *damaged_copy(const uint8_t *data, size_t size)
{
    uint8_t *copy = memcpy(malloc(size), data, size);
    int reach = (int)(between(0, 1) ? size : MIN(size, 700)); /* half of the time, the tables */
    for (int count = between(0, 4); count; count--)
        copy[between(0, reach - 1)] = (uint8_t)between(0, 255);
    return copy;
}

/* Any result is allowed, but no crash or hang, even with seek points that lie. */
static void check_damaged(const uint8_t *data, size_t size, const uint8_t *entry, size_t entry_size)
{
    struct pipeline pipeline;
    draw_pipeline(&pipeline);
    size_t kept = between(0, 3) ? size : (size_t)between(1, (int)size), out_size;
    uint8_t *image = damaged_copy(data, kept),
            *points = between(0, 1) ? damaged_copy(entry, entry_size) : NULL;
    free(render(&pipeline, image, kept, points, entry_size, &out_size));
    free(image);
    free(points);
}

static bool check_file(const char *path)
{
    static uint8_t payload[RECORD_HEADER_BYTES + MAX_FILE_BYTES];
    uint8_t *data = payload + RECORD_HEADER_BYTES, *entry;
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    size_t size = fread(data, 1, MAX_FILE_BYTES, file), entry_size;
    fclose(file);
    if (rix_make_entry(workspace, payload, RECORD_HEADER_BYTES + size, &entry, &entry_size))
        return false;
    entry = memcpy(malloc(entry_size), entry, entry_size);
    scratch_reset(&workspace->scratch);

    bool passed = true;
    for (int round = 0; round < CLEAN_ROUNDS; round++)
        passed &= check_clean(data, size, entry, entry_size);
    for (int round = 0; round < DAMAGED_ROUNDS; round++)
        check_damaged(data, size, entry, entry_size);
    free(entry);
    return passed;
}

int main(int count, char **paths)
{
    kernels_init(&scalar, true);
    kernels_init(&vector, false);
    kernels = vector;
    if (count < 2 || !(workspace = workspace_new(NULL)))
        return 2;
    int failed = 0;
    for (int index = 1; index < count; index++) {
        if (!check_file(paths[index])) {
            printf("FAILED %s\n", paths[index]);
            failed++;
        }
    }
    workspace_free(workspace);
    printf("%s: %d passed, %d failed\n", vector.name, count - 1 - failed, failed);
    return failed != 0;
}
