/* A PNG, with and without a .rix that vouches for it. Input: a seed, then the image. The checksums of its
 * header and palette are usually made right, or no change to them would get far. */
#include <zlib.h>

#include "image/id_map.h"
#include "target.h"

static void forge_checksums(uint8_t *image, size_t size)
{
    for (size_t at = sizeof PNG_SIGNATURE - 1, length;
         at + 12 <= size && (length = load_be32(image + at)) <= size - at - 12; at += length + 12)
        memcpy(image + at + 8 + length,
               &(uint32_t){__builtin_bswap32((uint32_t)crc32(0, image + at + 4, (uInt)length + 4))}, 4);
}

/* zlib must accept the same streams, and give the same bytes. */
static void check_inflating(const struct png_header *header, struct random *random)
{
    enum { MOST = 1 << 17 };
    static uint8_t expected[MOST + 1];
    static struct inflater inflater;
    z_stream theirs = {(uint8_t *)header->stream + 2, (uInt)header->stream_size - 2, .next_out = expected,
                       sizeof expected};
    assert(inflateInit2(&theirs, -MAX_WBITS) == Z_OK);
    const bool is_sound = inflate(&theirs, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&theirs);
    if (theirs.total_out >= MOST)
        return;
    uint8_t *actual = malloc(MOST + INFLATE_OVERSHOOT);
    inflater_init(&inflater, header->stream + 2, header->stream_size - 2, actual);
    enum status status = STATUS_OK;
    while (status == STATUS_OK && inflater.state != AT_END && inflater.out < actual + MOST) {
        const int stretch = between(random, 1, 3000);
        status = inflate_until(&inflater, inflater.out + MIN(stretch, actual + MOST - inflater.out));
    }
    assert(is_sound == (status == STATUS_OK && inflater.state == AT_END));
    assert(!is_sound ||
           (inflater.out == actual + theirs.total_out && !memcmp(actual, expected, theirs.total_out)));
    free(actual);
}

/* As a segmentation map, whose ids come from the file, or are the loader's fill or a step's. */
static void check_as_map(const struct output *output, const uint8_t *image, size_t size,
                         struct random *random)
{
    struct scratch *scratch = &workspace->scratch;
    struct picture *picture = &workspace->map.picture;
    const int32_t fill = between(random, 0, 1) ? 255 : -1;
    struct plan plan;
    struct planar_picture drawn;
    if (png_open_ids(&workspace->map, image, size, scratch) == STATUS_OK &&
        output_plan(output, picture, NULL, NULL, random, &plan) == STATUS_OK &&
        is_quick_to_draw(picture, &plan) && id_map_draw(picture, &plan, fill, scratch, &drawn) == STATUS_OK) {
        int32_t *ids = malloc(plane_size(&drawn) * sizeof *ids);
        id_map_to_ids(&drawn, ids, sizeof *ids);
        for (size_t at = 0; at < plane_size(&drawn); at++)
            assert(ids[at] == fill || ids[at] == STEPS_MAP_FILL ||
                   (ids[at] >= 0 && ids[at] < 1 << workspace->map.header.depth));
        free(ids);
    }
    scratch_reset(scratch);
}

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random))
        return 0;
    uint8_t *image = memcpy(malloc(size), data, size);
    if (between(&random, 0, 15))
        forge_checksums(image, size);
    struct png_header header;
    if (png_parse(image, size, &header, &workspace->scratch) == STATUS_OK)
        check_inflating(&header, &random);
    scratch_reset(&workspace->scratch);

    const struct output *output = random_output(&(struct random_output){0}, &random, LONGEST_SIDE);
    struct entry entry = make_entry(workspace, image, size);
    assert(is_repeatable(output, image, size, &(struct entry){(uint8_t[]){0, 0, 0, 0, 0, 0, 0, 0, 1}, 9}));
    if (entry.size > EMPTY_ENTRY_BYTES)
        assert(are_same(render(workspace, output, image, size, NULL),
                        render(workspace, output, image, size, &entry)));
    check_as_map(output, image, size, &random);
    free(entry.bytes);
    free(image);
    return 0;
}
