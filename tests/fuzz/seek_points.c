/* A JPEG with seek points: true ones change nothing, and false ones do no harm. Input: a seed, then the
 * image.
 */
#include "target.h"

static void falsify(struct entry *entry, struct random *random, size_t image_size)
{
    struct seek_point *points = (void *)(entry->bytes + EMPTY_ENTRY_BYTES);
    int count = (int)((entry->size - EMPTY_ENTRY_BYTES) / sizeof *points);
    for (int left = between(random, 1, count); left; left--) {
        struct seek_point *point = &points[between(random, 0, count - 1)];
        uint32_t positions[] = {point->position + (uint32_t)between(random, -20, 20),
                                (uint32_t)between(random, 0, 8 * (int)image_size), UINT32_MAX};
        point->position = positions[between(random, 0, COUNT_OF(positions) - 1)];
        point->dc[between(random, 0, MAX_PLANES - 1)] = (int16_t)between(random, INT16_MIN, INT16_MAX);
    }
}

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random))
        return 0;
    struct entry entry = make_entry(workspace, data, size);
    if (load_le32(entry.bytes + ENTRY_HINTS_AT)) { /* the step of a baseline image */
        const struct output *output = random_output(&(struct random_output){0}, &random, LONGEST_SIDE);
        struct drawing walked = render(workspace, output, data, size, NULL);
        assert(are_same(walked, render(workspace, output, data, size, &entry)));
        falsify(&entry, &random, size);
        assert(is_repeatable(output, data, size, &entry));
    }
    free(entry.bytes);
    return 0;
}
