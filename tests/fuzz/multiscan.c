/* A JPEG that is not baseline. If all of it decodes, neither its seek points nor transcoding change a pixel,
 * and false points do no harm. Input: a seed, then the image. */
#include "jpeg/transcode.h"
#include "target.h"

static void check_transcoding(const uint8_t *data, size_t size)
{
    static const struct output whole = {.format = {3}};
    struct bytes made;
    if (multiscan_open(&workspace->multiscan, data, size, &workspace->scratch) != STATUS_OK ||
        jpeg_transcode(&workspace->multiscan, data, &made) != STATUS_OK) {
        scratch_reset(&workspace->scratch);
        return;
    }
    uint8_t *baseline = memcpy(malloc(made.size), made.data, made.size);
    assert(jpeg_open(&workspace->jpeg, baseline, made.size, &workspace->scratch) == STATUS_OK);
    assert(are_same(render(workspace, &whole, baseline, made.size, NULL),
                    render(workspace, &whole, data, size, NULL)));
    free(baseline);
}

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random))
        return 0;
    const struct output *output = random_output(&(struct random_output){0}, &random, LONGEST_SIDE);
    assert(is_repeatable(output, data, size, NULL));
    struct entry entry = make_entry(workspace, data, size);
    if (entry.size > EMPTY_ENTRY_BYTES && !load_le32(entry.bytes + ENTRY_HINTS_AT)) {
        assert(are_same(render(workspace, output, data, size, NULL),
                        render(workspace, output, data, size, &entry)));
        for (int left = between(&random, 1, 4); left; left--)
            entry.bytes[between(&random, EMPTY_ENTRY_BYTES, (int)entry.size - 1)] ^=
                1 << between(&random, 0, 7);
        assert(is_repeatable(output, data, size, &entry));
        if (!between(&random, 0, 3))
            check_transcoding(data, size);
    }
    free(entry.bytes);
    return 0;
}
