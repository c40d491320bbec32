/* The .idx as MXNet writes it, against the C library's reading. Input: a seed, then the file. */
#include "record/idx.h"

#include "target.h"

static void check_values(const uint8_t *data, size_t size, const int64_t *keys, const int64_t *offsets,
                         ptrdiff_t count)
{
    char *text = memcpy(calloc(1, size + 1), data, size), *at = text;
    for (ptrdiff_t line = 0; line < count; line++) {
        assert(strtoll(at, &at, 10) == keys[line] && *at == '\t');
        assert(strtoll(at, &at, 10) == offsets[line] && offsets[line] >= 0);
        at += *at == '\r';
        assert(*at++ == '\n');
    }
    assert(at == text + size);
    free(text);
}

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random))
        return 0;
    size_t capacity = (size_t)between(&random, 0, (int)size / 2);
    int64_t *keys = malloc(capacity * sizeof *keys), *offsets = malloc(capacity * sizeof *offsets);
    ptrdiff_t count = idx_parse(data, size, keys, offsets, capacity);
    if (count >= 0)
        check_values(data, size, keys, offsets, count);
    free(keys);
    free(offsets);
    return 0;
}
