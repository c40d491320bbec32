#ifdef __x86_64__

#include <cpuid.h>

#include "x86/avx2.h"

__attribute__((target("xsave"))) static bool system_saves_wide_registers(void)
{
    enum { SSE_AND_AVX_STATE = 6 };
    return (_xgetbv(0) & SSE_AND_AVX_STATE) == SSE_AND_AVX_STATE;
}

/* __builtin_cpu_supports would need a run-time library that not every toolchain links. */
static bool has_avx2(void)
{
    const unsigned basic = bit_SSE4_2 | bit_MOVBE | bit_F16C | bit_AVX | bit_OSXSAVE;
    const unsigned extended = bit_AVX2 | bit_BMI | bit_BMI2;
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && (c & basic) == basic && system_saves_wide_registers() &&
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
    kernels_add_png_avx2(table);
    kernels_add_resample_avx2(table);
    kernels_add_effects_avx2(table);
    kernels_add_warps_avx2(table);
    kernels_add_tones_avx2(table);
    kernels_add_hue_avx2(table);
    kernels_add_store_avx2(table);
}

#endif
