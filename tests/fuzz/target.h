/* What the libFuzzer targets share. seeds.py writes inputs in each one's layout. */
#ifndef RECIO_FUZZ_TARGET_H
#define RECIO_FUZZ_TARGET_H

#include <sys/mman.h>
#include <unistd.h>

#include "../native/render.h"
#include "storage/local_file.h"

#define FUZZ_TARGET int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)

enum { LONGEST_SIDE = 40 };

static struct workspace *workspace;
static struct kernels scalar, vector;

int LLVMFuzzerInitialize(int *count __attribute__((unused)), char ***arguments __attribute__((unused)))
{
    kernels_init(&scalar, SCALAR_ONLY);
    kernels_init(&vector, ALL_SIMD);
    kernels = vector;
    workspace = workspace_new(NULL);
    return 0;
}

/* The input's first bytes seed all choices, so that the fuzzer varies those too. */
static inline bool take_seed(const uint8_t **data, size_t *size, struct random *random)
{
    if (*size < sizeof(uint32_t))
        return false;
    random->state = load_le32(*data);
    *data += sizeof(uint32_t);
    *size -= sizeof(uint32_t);
    return true;
}

/* A file in memory, which lasts until the next call. */
static inline struct storage *file_holding(const uint8_t *data, size_t size)
{
    static struct local_file file;
    local_file_close(&file);
    int fd = memfd_create("input", 0);
    if (pwrite(fd, data, size, 0) != (ssize_t)size || local_file_adopt(&file, fd) != STATUS_OK)
        abort();
    return &file.storage;
}

/* If a result depends on this, it shows what an earlier image left in the scratch memory. */
static inline void soil_scratch(uint8_t value)
{
    enum { SOILED_BYTES = 512 << 10 };
    memset(scratch_alloc(&workspace->scratch, SOILED_BYTES), value, SOILED_BYTES);
    scratch_reset(&workspace->scratch);
}

/* Draws twice, with different kernels and leftovers, and frees the results. */
static inline bool is_repeatable(const struct output *output, const uint8_t *image, size_t size,
                                 const struct entry *entry)
{
    kernels = scalar;
    soil_scratch(0x00);
    struct drawing first = render(workspace, output, image, size, entry);
    kernels = vector;
    soil_scratch(0xA5);
    return are_same(first, render(workspace, output, image, size, entry));
}

#endif
