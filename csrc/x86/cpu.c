#ifdef __x86_64__

#include <cpuid.h>

#include "x86/avx2.h"
#include "x86/avx512.h"

enum { AVX_STATE = 0x06, AVX512_STATE = 0xE6 };

__attribute__((target("xsave"))) static bool system_saves(unsigned state)
{
    return (_xgetbv(0) & state) == state;
}

/* __builtin_cpu_supports would need a run-time library that not every toolchain links. */
static bool has_avx2(void)
{
    const unsigned basic = bit_SSE4_2 | bit_MOVBE | bit_F16C | bit_AVX | bit_OSXSAVE;
    const unsigned extended = bit_AVX2 | bit_BMI | bit_BMI2;
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && (c & basic) == basic && system_saves(AVX_STATE) &&
           __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & extended) == extended;
}

static bool has_avx512(void)
{
    const unsigned basic = bit_AVX512F | bit_AVX512BW | bit_AVX512VL, later = bit_AVX512VBMI | bit_AVX512VNNI;
    unsigned a, b, c, d;
    return system_saves(AVX512_STATE) && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & basic) == basic &&
           (c & later) == later;
}

void kernels_upgrade_x86(struct kernels *table, int limit)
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
    if (limit == WITHOUT_AVX512 || !has_avx512())
        return;
    table->name = "avx512";
    kernels_add_idct_avx512(table);
    kernels_add_color_avx512(table);
    kernels_add_resample_avx512(table);
}

#endif
