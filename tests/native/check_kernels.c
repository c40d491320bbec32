/* Runs every kernel of this CPU and its scalar twin on the same random input, and compares the bytes.
 *
 *   check_kernels [--time] [SEED]
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "image/canvas.h"
#include "image/effect_loops.h"
#include "image/filter.h"
#include "image/warp_loops.h"
#include "jpeg/lanes.h"
#include "png/filters.h"

enum { ROUNDS = 300, TIMED_ROUNDS = 40, TIMED_REPEATS = 20 };
enum { MAX_WIDTH = 700, INPUT_BYTES = 1 << 16, OUTPUT_BYTES = 1 << 16, PLANE = 1 << 12, UNTOUCHED = 0xA5 };

/* One random problem. Each kernel reads the parts it needs. */
static struct {
    _Alignas(64) uint8_t bytes[INPUT_BYTES];
    int width, planes, count;
    int16_t quant[BLOCK_COEFFICIENTS];
    struct pixel_format format;
    struct filter filter;
    struct axis axis;
    struct resampling resampling;
    struct row_filter row_filters[2]; /* for each of the tables */
    struct huffman_tables huffman;
    struct walk_tables walk;
} problem;

static struct random generator;
static struct scratch scratch;
static struct kernels tables[2]; /* the scalar one, and its twin */

static int between(int lowest, int highest)
{
    return lowest + random_up_to(&generator, highest - lowest);
}

static void draw_bytes(void)
{
    bool extremes = between(0, 3) == 0; /* these reach the saturating cases */
    for (int at = 0; at < 8 * PLANE; at++)
        problem.bytes[at] = (uint8_t)(extremes ? 255 * between(0, 1) : between(0, 255));
    problem.width = between(1, MAX_WIDTH);
    problem.planes = between(0, 3) ? 3 : 1;
}

static void draw_stuffed_bytes(void)
{
    draw_bytes();
    for (int at = 0; at < 8 * PLANE; at++)
        if (problem.bytes[at] == 0xFF && between(0, 200))
            problem.bytes[++at] = 0;
}

static void draw_blocks(void)
{
    draw_bytes();
    bool plausible = between(0, 3); /* otherwise the sums overflow, as a damaged image's can */
    for (int at = 0; plausible && at < 4 * PLANE; at++)
        ((int16_t *)problem.bytes)[at] = (int16_t)(between(-40, 40) / (1 + at % BLOCK_COEFFICIENTS / 4));
    for (int at = 0; at < BLOCK_COEFFICIENTS; at++)
        problem.quant[at] = (int16_t)between(1, plausible ? 20 : INT16_MAX);
}

static void draw_affine(void)
{
    draw_bytes();
    float scale[3], bias[3], magnitude = (float)(1LL << between(0, 40)) / (1 << 30);
    for (int channel = 0; channel < 3; channel++) {
        scale[channel] = magnitude * (float)random_between(&generator, -1, 1);
        bias[channel] = (float)random_between(&generator, -100, 100);
    }
    problem.format.channels = 3;
    pixel_format_set_affine(&problem.format, scale, bias);
}

static void draw_filter(bool narrow)
{
    draw_bytes();
    do {
        scratch_reset(&scratch);
        int resized = between(1, narrow ? MAX_WIDTH : 60), start = between(0, resized / 4);
        problem.axis = (struct axis){
            .length = between(1, MAX_WIDTH), .resized = resized, .start = start, .count = resized - start};
        problem.resampling = (struct resampling){between(NEAREST, LANCZOS), between(0, 3)};
        kernels = tables[0];
        if (filter_build(&problem.filter, &problem.axis, problem.resampling, &scratch) ||
            filter_for_rows(&problem.row_filters[0], &problem.filter, &tables[0], &scratch) ||
            filter_for_rows(&problem.row_filters[1], &problem.filter, &tables[1], &scratch))
            abort();
    } while (narrow != (problem.row_filters->narrow != NULL));
}

static void draw_any_filter(void)
{
    draw_filter(between(0, 1));
}

static void draw_narrow_filter(void)
{
    draw_filter(true);
}

static void draw_wide_filter(void)
{
    draw_filter(false);
}

/* Nearly all bit strings are valid in this code, and it has lengths for every table and the slow path. */
static void draw_scan(void)
{
    static uint8_t specs[2][MAX_CODE_BITS + 256];
    static const uint8_t COUNTS[MAX_CODE_BITS] = {0, 1, 2, 3, 3, 5, 10, 8, 8, 8, 8, 8, 8, 4, 2, 3};
    int size = MAX_CODE_BITS;
    for (int length = 0; length < MAX_CODE_BITS; length++) {
        specs[0][length] = specs[1][length] = COUNTS[length];
        for (int code = 0; code < COUNTS[length]; code++, size++) {
            specs[0][size] = (uint8_t)between(0, 11);
            specs[1][size] =
                (uint8_t)(length == 1 ? 0 : between(0, length / 3) << 4 | between(1, 2 + length / 2));
        }
    }
    struct jpeg_header header = {
        .component_count = 3, .max_across = between(1, 2), .max_down = between(1, 2)};
    for (int component = 0; component < 3; component++)
        header.components[component] =
            (struct jpeg_component){.dc = {specs[0], size}, .ac = {specs[1], size}};
    if (huffman_prepare(&problem.huffman, &header))
        abort();
    walk_tables_prepare(&problem.walk, &problem.huffman);
    for (int at = 0; at < 8 * PLANE; at++)
        problem.bytes[at] = (uint8_t)between(0, 255);
    memset(problem.bytes + 8 * PLANE, 0xFF, 64);
    problem.count = between(1, MAX_LANES);
}

/* A runner calls a kernel and returns how many bytes of `out` must agree. For exact kernels that includes a
 * margin that must stay untouched. */
typedef size_t runner(const struct kernels *table, uint8_t *out);

static const uint8_t *const PLANES[3] = {problem.bytes + 1, problem.bytes + PLANE + 3,
                                         problem.bytes + 2 * PLANE};

static size_t keep_rows(uint8_t *out, int planes, int width)
{
    for (int plane = 1; plane < planes; plane++)
        memmove(out + plane * width, out + plane * PLANE, (size_t)width);
    return (size_t)planes * width;
}

static size_t run_crc32c(const struct kernels *table, uint8_t *out)
{
    uint32_t crc = table->crc32c(load_le32(problem.bytes), PLANES[0], (size_t)problem.width * 41);
    memcpy(out, &crc, sizeof crc);
    return sizeof crc;
}

static size_t run_unstuff(const struct kernels *table, uint8_t *out)
{
    uint8_t *end = out + sizeof(ptrdiff_t);
    ptrdiff_t read = table->unstuff(&end, problem.bytes, problem.bytes + problem.width * 41) - problem.bytes;
    memcpy(out, &read, sizeof read);
    return (size_t)(end - out);
}

static size_t run_decode_lanes(const struct kernels *table, uint8_t *out)
{
    struct decode_lane lanes[MAX_LANES];
    const size_t lane_bytes = OUTPUT_BYTES / MAX_LANES;
    for (int index = 0; index < problem.count; index++) {
        decode_lane_seek(&lanes[index], problem.bytes, (uint32_t)index * 40001);
        lanes[index].out = out + index * lane_bytes;
        lanes[index].stop = lanes[index].out + lane_bytes - LANE_OVERSHOOT_BLOCKS * DECODE_BLOCK_BYTES;
    }
    table->decode_lanes(&problem.huffman, lanes, problem.count);
    return OUTPUT_BYTES;
}

static size_t run_walk_lanes(const struct kernels *table, uint8_t *out)
{
    struct walk_lane lanes[MAX_LANES];
    for (uint64_t index = 0; index < (uint64_t)problem.count; index++)
        lanes[index] = (struct walk_lane){index * 1024 << WALK_BLOCK_SHIFT | index * 40001,
                                          (index * 1024 + 512) << WALK_BLOCK_SHIFT, 8 * 8 * PLANE};
    table->walk_lanes(&problem.walk, problem.bytes, (uint32_t *)out, lanes, problem.count);
    return OUTPUT_BYTES;
}

static size_t run_idct(const struct kernels *table, uint8_t *out)
{
    table->idct(out, PLANE, 16, (int16_t *)problem.bytes, 2 * BLOCK_COEFFICIENTS, problem.width / 8 + 1,
                problem.quant);
    return OUTPUT_BYTES;
}

static size_t run_idct_reduced(const struct kernels *table, uint8_t *out)
{
    table->idct_reduced(out, PLANE, 16, (int16_t *)problem.bytes, 2 * BLOCK_COEFFICIENTS,
                        problem.width / 8 + 1, problem.quant, problem.width % 2 ? 2 : 4);
    return OUTPUT_BYTES;
}

static size_t run_ycc_to_rgb(const struct kernels *table, uint8_t *out)
{
    table->ycc_to_rgb((uint8_t *[]){out, out + PLANE, out + 2 * PLANE}, PLANES, problem.width);
    return keep_rows(out, 3, problem.width);
}

static size_t run_ycc_half_to_rgb(const struct kernels *table, uint8_t *out)
{
    struct half_chroma chroma = {{PLANES[1], PLANES[2]},
                                 {PLANES[1] + 999, PLANES[2] + 999},
                                 problem.planes == 1 ? 4 : 8,
                                 problem.planes == 1 ? 8 : 7};
    table->ycc_half_to_rgb((uint8_t *[]){out, out + PLANE, out + 2 * PLANE}, PLANES[0], &chroma,
                           problem.width);
    return keep_rows(out, 3, problem.width);
}

static size_t run_unfilter(const struct kernels *table, uint8_t *out)
{
    table->unfilter(out, PLANES[0], PLANES[1], problem.bytes[0] / 2 % FILTERS,
                    1 + problem.width % MAX_PIXEL_BYTES, (size_t)problem.width);
    return (size_t)problem.width;
}

static size_t run_rgb_to_gray(const struct kernels *table, uint8_t *out)
{
    table->rgb_to_gray(out, PLANES, problem.width);
    return (size_t)problem.width;
}

static size_t run_weigh(const struct kernels *table, uint8_t *out)
{
    const struct scratch_mark mark = scratch_mark(&scratch);
    struct filter filter;
    kernels = *table;
    if (filter_build(&filter, &problem.axis, problem.resampling, &scratch))
        abort();
    const size_t places = (size_t)filter.outputs * sizeof(int32_t),
                 weights = (size_t)filter.outputs * filter.stride * sizeof(int16_t);
    memcpy(out, filter.firsts, places);
    memcpy(out + places, filter.counts, places);
    memcpy(out + 2 * places, filter.weights, weights);
    scratch_rewind(&scratch, mark);
    return 2 * places + weights;
}

static size_t run_resample(const struct kernels *table, uint8_t *out)
{
    const struct row_filter *filter = &problem.row_filters[table - tables];
    filter->kernel((uint8_t *[]){out, out + PLANE, out + 2 * PLANE}, PLANES, problem.planes, filter);
    return keep_rows(out, problem.planes, problem.filter.outputs);
}

static size_t run_blend_rows(const struct kernels *table, uint8_t *out)
{
    const uint8_t *rows[2 * WIDE_TAP_MULTIPLE];
    int output = problem.filter.outputs / 2, taps = ROUND_UP(problem.filter.counts[output], 2);
    for (int tap = 0; tap < taps; tap++)
        rows[tap] = problem.bytes + tap * 811;
    table->blend_rows(out, rows, problem.filter.weights + output * problem.filter.stride, taps,
                      problem.width);
    return (size_t)problem.width;
}

static size_t run_stretch(const struct kernels *table, uint8_t *out)
{
    /* Simple fractions give products at the edge of a whole number, and so do their neighbours. */
    const float factor =
        problem.bytes[0] / 99.0f + (float)(problem.bytes[1] >> problem.bytes[2] % 9) / (1 << 18);
    table->stretch(memcpy(out + 65, PLANES[0], 5 * (size_t)problem.width), PLANES[1], factor,
                   problem.planes == 1 ? 0.5f : 0, 5 * problem.width);
    return PLANE;
}

static size_t run_shift_hue(const struct kernels *table, uint8_t *out)
{
    memcpy(out, problem.bytes, 3 * PLANE);
    table->shift_hue(out, out + PLANE, out + 2 * PLANE, problem.bytes[0] - 128, problem.width);
    return 3 * PLANE;
}

static const float BLUR_WEIGHTS[] = {0.27f, 0.46f, 0.27f};

static size_t run_blur_down(const struct kernels *table, uint8_t *out)
{
    table->blur_down((float *)out, PLANES, BLUR_WEIGHTS, 3, problem.width);
    return PLANE;
}

static size_t run_blur_along(const struct kernels *table, uint8_t *out)
{
    static float values[MAX_WIDTH + ROW_SLACK];
    for (int x = 0; x < problem.width + 2; x++)
        values[x] = problem.bytes[x] * 0.999f;
    table->blur_along(out, values, BLUR_WEIGHTS, 3, problem.width);
    return PLANE;
}

static size_t run_blur_box(const struct kernels *table, uint8_t *out)
{
    const uint8_t *rows[] = {PLANES[0], PLANES[1], PLANES[2], PLANES[0] + 999, PLANES[1] + 999};
    const uint32_t inner_taps = (uint32_t)problem.planes,
                   weight = BOX_UNIT / (inner_taps + problem.bytes[0] / 128.0f);
    const struct box box = {(int)inner_taps + 2, weight, (BOX_UNIT - inner_taps * weight) / 2};
    table->blur_box(out + 65, rows, &box, problem.width);
    return PLANE;
}

static size_t run_smooth(const struct kernels *table, uint8_t *out)
{
    table->smooth(out + 65, PLANES[1], 1 + problem.bytes[0], problem.width);
    return PLANE;
}

static size_t run_look_up(const struct kernels *table, uint8_t *out)
{
    table->look_up(memcpy(out + 65, PLANES[0], (size_t)problem.width), PLANES[1], problem.width);
    return PLANE;
}

static size_t run_deinterleave(const struct kernels *table, uint8_t *out)
{
    table->deinterleave(out + 65, PLANES[0], problem.width);
    return PLANE;
}

/* A line between two random points of a source of 60 x 60, whose margin is part of the random bytes. */
static size_t run_warp(warp_kernel *kernel, uint8_t *out)
{
    struct warp_line line = {problem.bytes, PLANE, 64, problem.planes};
    for (int axis = 0; axis < 2; axis++) {
        line.start[axis] = WARP_MARGIN + problem.bytes[axis] * 0.23;
        line.step[axis] = (problem.bytes[2 + axis] - problem.bytes[axis]) * 0.23 / problem.width;
    }
    kernel((uint8_t *[]){out, out + PLANE, out + 2 * PLANE}, &line, problem.width);
    return keep_rows(out, problem.planes, problem.width);
}

static size_t run_warp_bilinear(const struct kernels *table, uint8_t *out)
{
    return run_warp(table->warp_bilinear, out);
}

static size_t run_warp_bicubic(const struct kernels *table, uint8_t *out)
{
    return run_warp(table->warp_bicubic, out);
}

static size_t run_warp_packed(const struct kernels *table, uint8_t *out)
{
    enum { COUNT = 2 * WARP_CHUNK, SIDE = 16 };
    int32_t places[2 * COUNT];
    for (int at = 0; at < 2 * COUNT; at++)
        places[at] = (int16_t)load_le16(problem.bytes + 2 * at) / 4;
    const struct packed_source source = {
        (const void *)problem.bytes, SIDE, {(SIDE - 2) * 256, (SIDE - 2) * 256}};
    table->warp_packed((uint8_t *[]){out, out + COUNT, out + 2 * COUNT}, &source, places, places + COUNT,
                       COUNT);
    return 3 * COUNT;
}

static size_t run_pack_words(const struct kernels *table, uint8_t *out)
{
    table->pack_words((void *)out, PLANES, problem.width);
    return 4 * PLANE;
}

static size_t run_shift_hsv(const struct kernels *table, uint8_t *out)
{
    memcpy(out, problem.bytes, 3 * PLANE);
    const int shifts[3] = {problem.bytes[0] - 128, problem.bytes[1] - 128, problem.bytes[2] - 128};
    table->shift_hsv(out, out + PLANE, out + 2 * PLANE, shifts, problem.width);
    return 3 * PLANE;
}

static size_t run_reverse(const struct kernels *table, uint8_t *out)
{
    table->reverse(out + 65, PLANES[0], problem.width);
    return PLANE;
}

static size_t run_interleave(const struct kernels *table, uint8_t *out)
{
    table->interleave(out + 65, PLANES, problem.width);
    return PLANE;
}

#define DEFINE_CONVERT_RUNNER(name)                                                                          \
    static size_t run_##name(const struct kernels *table, uint8_t *out)                                      \
    {                                                                                                        \
        table->name(out + 68, PLANES[0], problem.width, &problem.format.packed);                             \
        return PLANE;                                                                                        \
    }
DEFINE_CONVERT_RUNNER(to_float32)
DEFINE_CONVERT_RUNNER(to_float16)
DEFINE_CONVERT_RUNNER(to_bfloat16)

static const struct check {
    const char *name;
    void (*draw)(void);
    runner *run;
} CHECKS[] = {
    {"crc32c", draw_bytes, run_crc32c},
    {"unstuff", draw_stuffed_bytes, run_unstuff},
    {"decode_lanes", draw_scan, run_decode_lanes},
    {"walk_lanes", draw_scan, run_walk_lanes},
    {"idct", draw_blocks, run_idct},
    {"idct_reduced", draw_blocks, run_idct_reduced},
    {"ycc_to_rgb", draw_bytes, run_ycc_to_rgb},
    {"ycc_half_to_rgb", draw_bytes, run_ycc_half_to_rgb},
    {"unfilter", draw_bytes, run_unfilter},
    {"rgb_to_gray", draw_bytes, run_rgb_to_gray},
    {"weigh", draw_any_filter, run_weigh},
    {"resample_narrow", draw_narrow_filter, run_resample},
    {"resample_wide", draw_wide_filter, run_resample},
    {"resample_spans", draw_any_filter, run_resample},
    {"blend_rows", draw_narrow_filter, run_blend_rows},
    {"stretch", draw_bytes, run_stretch},
    {"shift_hue", draw_bytes, run_shift_hue},
    {"blur_down", draw_bytes, run_blur_down},
    {"blur_along", draw_bytes, run_blur_along},
    {"blur_box", draw_bytes, run_blur_box},
    {"smooth", draw_bytes, run_smooth},
    {"look_up", draw_bytes, run_look_up},
    {"deinterleave", draw_bytes, run_deinterleave},
    {"warp_bilinear", draw_bytes, run_warp_bilinear},
    {"warp_bicubic", draw_bytes, run_warp_bicubic},
    {"warp_packed", draw_bytes, run_warp_packed},
    {"pack_words", draw_bytes, run_pack_words},
    {"shift_hsv", draw_bytes, run_shift_hsv},
    {"reverse", draw_bytes, run_reverse},
    {"interleave", draw_bytes, run_interleave},
    {"to_float32", draw_affine, run_to_float32},
    {"to_float16", draw_affine, run_to_float16},
    {"to_bfloat16", draw_affine, run_to_bfloat16},
};
_Static_assert(COUNT_OF(CHECKS) == sizeof(struct kernels) / sizeof(void *) - 1, "every kernel needs a check");

static _Alignas(DECODE_ALIGNMENT) uint8_t outputs[2][OUTPUT_BYTES];

static bool twins_agree(const struct check *check)
{
    for (int round = 0; round < ROUNDS; round++) {
        check->draw();
        memset(outputs, UNTOUCHED, sizeof outputs);
        size_t size = check->run(&tables[0], outputs[0]);
        if (check->run(&tables[1], outputs[1]) != size || memcmp(outputs[0], outputs[1], size))
            return false;
    }
    return true;
}

static void print_times(const struct check *check)
{
    double totals[2] = {0};
    for (int round = 0; round < TIMED_ROUNDS; round++) {
        check->draw();
        for (int side = 0; side < 2; side++) {
            int64_t start = clock_nanoseconds();
            for (int repeat = 0; repeat < TIMED_REPEATS; repeat++)
                check->run(&tables[side], outputs[side]);
            totals[side] += (double)(clock_nanoseconds() - start) / (TIMED_ROUNDS * TIMED_REPEATS);
        }
    }
    printf("  scalar %7.0f ns  %s %7.0f ns  %5.1fx", totals[0], tables[1].name, totals[1],
           totals[0] / totals[1]);
}

static size_t count_failures(bool timed)
{
    size_t failed = 0;
    for (const struct check *check = CHECKS; check < CHECKS + COUNT_OF(CHECKS); check++) {
        bool agrees = twins_agree(check);
        failed += !agrees;
        printf("%-16s %s", check->name, agrees ? "ok" : "DIFFERS");
        if (timed)
            print_times(check);
        putchar('\n');
    }
    printf("%s: %zu passed, %zu failed\n", tables[1].name, COUNT_OF(CHECKS) - failed, failed);
    return failed;
}

int main(int count, char **arguments)
{
    bool timed = count > 1 && !strcmp(arguments[1], "--time");
    generator.state = count > 1 + timed ? strtoull(arguments[1 + timed], NULL, 10) : 0;
    if (!scratch_init(&scratch, NULL))
        return 2;
    kernels_init(&tables[0], SCALAR_ONLY);
    size_t failed = 0;
    for (int limit = WITHOUT_AVX512; limit <= ALL_SIMD; limit++) {
        const char *checked = tables[1].name;
        kernels_init(&tables[1], limit);
        if (tables[1].name != checked)
            failed += count_failures(timed);
    }
    return failed != 0;
}
