/* A JPEG without seek points. Input: a seed, then the image. */
#include "target.h"

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random))
        return 0;
    const struct output *output = random_output(&(struct random_output){0}, &random, LONGEST_SIDE);
    assert(is_repeatable(output, data, size, NULL));
    return 0;
}
