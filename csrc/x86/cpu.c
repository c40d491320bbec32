#ifdef __x86_64__

#include <cpuid.h>

#include "x86/avx2.h"

static bool has_avx2(void)
{
    const unsigned basic = bit_SSE4_2 | bit_MOVBE | bit_F16C, extended = bit_BMI | bit_BMI2;
    unsigned a, b, c, d;
    /* The built-in also checks that the system saves the wide registers. */
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &a, &b, &c, &d) && (c & basic) == basic &&
           __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & extended) == extended;
}

void kernels_upgrade_x86(struct kernels *table)
{
    if (!has_avx2())
        return;
    table->name = "avx2";
    kernels_add_bytes_avx2(table);
    kernels_add_idct_avx2(table);
    kernels_add_color_avx2(table);
    kernels_add_resample_avx2(table);
    kernels_add_effects_avx2(table);
    kernels_add_store_avx2(table);
}

#endif
