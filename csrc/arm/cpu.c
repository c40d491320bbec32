#ifdef __aarch64__

#include "arm/neon.h"

/* The lanes, the warps and the other effects stay the portable ones: the base instruction set has all that
 * they need. */
void kernels_upgrade_arm(struct kernels *table)
{
    table->name = "neon";
    kernels_add_bytes_neon(table);
    kernels_add_idct_neon(table);
    kernels_add_color_neon(table);
    kernels_add_png_neon(table);
    kernels_add_resample_neon(table);
    kernels_add_tones_neon(table);
    kernels_add_store_neon(table);
}

#endif
