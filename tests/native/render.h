/* Drawing an image through random steps, for the native checks and the fuzzers. */
#ifndef RECIO_TESTS_RENDER_H
#define RECIO_TESTS_RENDER_H

#include <math.h>
#include <stdio.h>

#include "batch/rix.h"
#include "image/output.h"
#include "record/record.h"

enum { MOST_TESTED_STEPS = 5, STEPS_MAP_FILL = -100 };
enum { MAX_TESTED_PIXELS = 8 << 20, MAX_FILE_BYTES = 8 << 20, ENTRY_HINTS_AT = 4, EMPTY_ENTRY_BYTES = 8 };

/* Allocated at its exact size, so that a sanitizer sees any overrun. No pixels: it did not decode. */
struct drawing {
    uint8_t *pixels;
    size_t size;
};

static inline int between(struct random *random, int lowest, int highest)
{
    return lowest + random_up_to(random, highest - lowest);
}

/* An output with room for its steps. It must stay where it is. */
struct random_output {
    struct output output;
    struct step steps[MOST_TESTED_STEPS];
};

/* Mostly ordinary, and sometimes a right angle, nothing, or far beyond any image. */
static inline double random_number(struct random *random, double usual)
{
    static const double SPECIAL[] = {0, 1, 90, 180, 270, 1e-300, 3e4, 1e9, 1e300};
    if (between(random, 0, 3))
        return random_between(random, -usual, usual);
    return SPECIAL[between(random, 0, COUNT_OF(SPECIAL) - 1)] * (between(random, 0, 1) ? 1 : -1);
}

static inline struct amount random_amount(struct random *random, double usual, struct range limits)
{
    const double level = random_number(random, usual);
    return (struct amount){{level, level},
                           between(random, 0, 1) * 0.1,
                           {-INFINITY, INFINITY},
                           1,
                           between(random, 0, 1),
                           between(random, 0, 1),
                           0,
                           limits};
}

static inline struct step random_step(struct random *random, bool is_last, int longest_side)
{
    const int kind =
        between(random, 0, 4) ? between(random, 0, is_last ? STEP_ERASE_OUTPUT : STEP_ERASE) : STEP_ADJUST;
    const struct size size = {between(random, 1, longest_side), between(random, 1, longest_side)};
    const struct resize resize = {size, {between(random, NEAREST, OPENCV_AREA), between(random, 0, 3)}};
    const struct padding padding = {between(random, 0, 9),        between(random, 0, 9),
                                    between(random, 0, 9),        between(random, 0, 9),
                                    between(random, 0, PAD_WRAP), {1, 1, (uint8_t)between(random, 1, 2)}};
    const struct random_shape shape = {{0.01, 1}, {0.5, 2}};
    const struct mxnet_crop mxnet_crop = {resize, between(random, 0, 1), {1, size.width}};
    const struct step jitter = {.jitter = {{0.5, 1.5}, {0.5, 1.5}, {0.5, 1.5}, {-0.5, 0.5}}};
    const double center = between(random, 0, 2) ? NAN : random_number(random, 99);
    const struct warping warping = {between(random, NEAREST, BICUBIC),
                                    {1, 1, padding.fill[2]},
                                    {center, center},
                                    padding.mode,
                                    padding.left};
    const struct motion motion = {
        warping,
        random_amount(random, kind == STEP_ROTATE ? 400 : 2, (struct range){-INFINITY, INFINITY}),
        between(random, 0, 1),
        between(random, 0, 1),
        between(random, 0, 1),
        between(random, 0, 1)};
    const int adjustment = between(random, 0, ADJUSTMENTS - 1);
    const struct amount amount =
        random_amount(random, adjustment == SOLARIZE ? 300 : 4, (struct range){-1000, 1000});
    const double scale = fabs(random_number(random, 3)) + 1e-300;
    const struct step steps[STEP_KINDS] = {
        [STEP_RESIZE] = {.resize = resize},
        [STEP_RESIZE_SHORTER] = {.resize_shorter = {size.width, size.height, resize.resampling}},
        [STEP_RESIZE_KEEP_RATIO] = {.keep_ratio = {resize, padding.left / 9.0, 0.5, 0.5, shape.ratio,
                                                   shape.ratio, padding.top % 2}},
        [STEP_RESIZE_TO_FIT] = {.to_fit = {resize, shape.ratio, padding.top % 2, padding.left % 2,
                                           padding.right % 2, padding.bottom * 20}},
        [STEP_ZOOM_OUT] = {.zoom_out = {{1, MIN(scale, 3)}, {1, 1, padding.fill[2]}}},
        [STEP_IOU_CROP] = {.iou_crop = {shape, {{0, 0.3, 0.9, 1}, 1 + padding.left % 4}, padding.top}},
        [STEP_DROP_SMALL_BOXES] = {.least_box = {padding.left, padding.top, .ratio = 9}},
        [STEP_CENTER_CROP] = {.frame = {size, padding}},
        [STEP_RANDOM_CROP_OR_PAD] = {.frame = {size, padding}},
        [STEP_TRIM] = {.trimmed_border = padding.left},
        [STEP_RANDOM_CROP] = {.random_crop = {size, padding.top % 2}},
        [STEP_CENTER_CUT] = {.cut_size = size},
        [STEP_PAD_TO] =
            {.pad_to = {size, {1 + padding.left, 1 + padding.top}, {center, 0.5}, padding.top % 2, padding}},
        [STEP_OPENCV_AFFINE] = {.opencv_affine = {warping,
                                                  {0, 360},
                                                  {{scale, scale}, shape.ratio},
                                                  {{0, padding.top * 5}, {0, 45}},
                                                  {{-1, 1}, {0, 2}},
                                                  padding.top % 2,
                                                  padding.left % 2,
                                                  padding.right % 2}},
        [STEP_OPENCV_WARP] = {.opencv_warp = {warping, size, {{scale, 0.3, center}, {-0.2, 1, -9}}}},
        [STEP_OPENCV_JITTER] = jitter,
        [STEP_BRIGHTNESS_CONTRAST] = {.brightness_contrast = {{-1, scale}, {-1, 1}, padding.top % 2}},
        [STEP_SHIFT_HSV] = {.hsv = {{-200, 200}, {-300, 300}, {-300, 300}}},
        [STEP_NOISE] = {.noise = {{-300, 300}, {0, scale}, padding.top % 2}},
        [STEP_HOLES] = {.holes = {{0, 5},
                                  {0, scale},
                                  {0.1, 30},
                                  padding.top % 2,
                                  padding.left % HOLE_FILLINGS,
                                  {1, 2, 3}}},
        [STEP_RANDOM_RESIZED_CROP] = {.resized_crop = {resize, shape}},
        [STEP_PAD] = {.pad = padding},
        [STEP_PAD_IF_NEEDED] = {.frame = {size, padding}},
        [STEP_MXNET_CROP] = {.mxnet_crop = mxnet_crop},
        [STEP_MXNET_SQUARE_CROP] = {.mxnet_crop = mxnet_crop},
        [STEP_MXNET_RESIZED_CROP] = {.resized_crop = {resize, shape}},
        [STEP_CROP] = {.crop = {padding.left, padding.top, size.width, size.height}},
        [STEP_ROTATE] = {.motion = motion},
        [STEP_SHEAR] = {.motion = motion},
        [STEP_TRANSLATE] = {.motion = motion},
        [STEP_AFFINE] = {.affine = {warping,
                                    {0, padding.left * 20},
                                    {scale, scale},
                                    {0, padding.top * 10},
                                    {0, padding.right * 10},
                                    {0.5, 0.5}}},
        [STEP_APPLY] = {.applied_steps = padding.left},
        [STEP_CHOOSE] = {.choice = {padding.left, padding.top, padding.right % 2, padding.bottom % 2,
                                    padding.left % 3 == 0}},
        [STEP_ADJUST] = {.adjust = {adjustment, amount}},
        [STEP_COLOR_JITTER] = jitter,
        [STEP_MXNET_JITTER] = jitter,
        [STEP_LIGHTING] = {.lighting_deviation = 0.5},
        [STEP_BLUR] = {.blur = {size, {0.01, 1}, padding.top % 2 * 3.5}},
        [STEP_ERASE] = {.erase = {shape, .fill = {1, 2, 3}}},
        [STEP_ERASE_OUTPUT] = {.erase = {shape, padding.top % 2,
                                         .values = {padding.left % 2 ? NAN : 0.5, 1.5, 0.5}}},
    };
    struct step step = steps[kind];
    step.kind = kind;
    step.probability = 0.8;
    step.rules =
        (struct label_rules){padding.top % 2, STEPS_MAP_FILL, padding.left % 2, padding.right % 2 * 0.3};
    return step;
}

static inline const struct output *random_output(struct random_output *room, struct random *random,
                                                 int longest_side)
{
    struct output *output = &room->output;
    *output = (struct output){
        room->steps,
        between(random, 0, MOST_TESTED_STEPS),
        {between(random, 0, 3) ? 3 : 1, between(random, 0, 1), between(random, 0, 1),
         between(random, UINT8, BFLOAT16)},
        !between(random, 0, 3),
    };
    pixel_format_set_affine(&output->format, (float[]){0.1f, 0.2f, 0.3f}, (float[]){-1, -2, -3});
    for (int index = 0; index < output->step_count; index++)
        output->steps[index] = random_step(random, index == output->step_count - 1, longest_side);
    return output;
}

static inline bool is_quick_to_draw(const struct picture *picture, const struct plan *plan)
{
    int64_t pixels = (int64_t)picture->width * picture->height;
    for (int index = 0; index < plan->pass_count; index++)
        pixels = MAX(pixels, (int64_t)plan->passes[index].x.count * plan->passes[index].y.count);
    return pixels <= MAX_TESTED_PIXELS;
}

/* With the hints, if there are any and they fit. It resets the scratch memory. */
static inline struct drawing render_with(struct workspace *workspace, const struct output *output,
                                         const uint8_t *image, size_t size, struct bytes hints)
{
    struct opened opened;
    /* By the image, so that its drawings agree. An 8-bit image ignores the range. */
    const struct decoding decoding = {AS_PILLOW, true, size % 3, {200, 200, size % 3 * 100},
                                      size % 5,  900,  40000};
    const bool is_open = codec_open(workspace, image, size, &decoding, &opened) == STATUS_OK;
    if (is_open && hints.size > EMPTY_HINTS_BYTES)
        opened.codec->use_hints(workspace, hints);
    struct picture *picture = is_open ? opened.picture : NULL;
    struct drawing drawing = {0};
    struct plan plan;
    if (picture && output_plan(output, picture, NULL, NULL, &(struct random){size}, &plan) == STATUS_OK &&
        is_quick_to_draw(picture, &plan)) {
        drawing.size = pixel_format_bytes(&output->format, plan.width, plan.height);
        drawing.pixels = malloc(drawing.size);
        const int scale = picture->reduce && size % 2 ? plan_most_reduction(&plan) : 1;
        if (scale > 1 && picture->reduce(picture, scale) == STATUS_OK)
            plan_reduce_source(&plan, scale);
        if (output_draw(output, picture, &plan, &workspace->scratch, drawing.pixels) != STATUS_OK) {
            free(drawing.pixels);
            drawing = (struct drawing){0};
        }
    }
    scratch_reset(&workspace->scratch);
    return drawing;
}

/* A .rix entry, in memory of its own. */
struct entry {
    uint8_t *bytes;
    size_t size;
};

static inline struct entry make_entry(struct workspace *workspace, const uint8_t *image, size_t size)
{
    /* Bytes behind a JPEG's end raise the budget, so that small images get many points too. */
    const size_t spare = size % 4 == 0 || size < 2 || load_be16(image + size - 2) != 0xFFD9 ? 0 : 32 << 10;
    uint8_t *payload = calloc(1, RECORD_HEADER_BYTES + size + spare);
    memcpy(payload + RECORD_HEADER_BYTES, image, size);
    struct rix_entry made;
    if (rix_make_entry(workspace, payload, RECORD_HEADER_BYTES + size + spare, false, &made))
        abort();
    const struct entry entry = {memcpy(malloc(made.bytes.size), made.bytes.data, made.bytes.size),
                                made.bytes.size};
    scratch_reset(&workspace->scratch);
    free(payload);
    return entry;
}

static inline struct drawing render(struct workspace *workspace, const struct output *output,
                                    const uint8_t *image, size_t size, const struct entry *entry)
{
    const struct bytes hints =
        entry ? (struct bytes){entry->bytes + ENTRY_HINTS_AT, entry->size - ENTRY_HINTS_AT}
              : (struct bytes){0};
    return render_with(workspace, output, image, size, hints);
}

/* Frees both. */
static inline bool are_same(struct drawing first, struct drawing second)
{
    bool same =
        first.size == second.size && (!first.size || !memcmp(first.pixels, second.pixels, first.size));
    free(first.pixels);
    free(second.pixels);
    return same;
}

#endif
