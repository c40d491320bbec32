#include "kernels.h"

struct kernels kernels;

void kernels_init(struct kernels *table, int limit)
{
    table->name = "scalar";
    kernels_add_crc32c(table);
    kernels_add_entropy(table);
    kernels_add_jpeg_pixels(table);
    kernels_add_png(table);
    kernels_add_rows(table);
    kernels_add_effects_scalar(table);
    kernels_add_warps_scalar(table);
    if (limit == SCALAR_ONLY)
        return;
#if defined(__x86_64__)
    kernels_upgrade_x86(table, limit);
#elif defined(__aarch64__)
    kernels_upgrade_arm(table);
#endif
}
