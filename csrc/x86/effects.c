#ifdef __x86_64__

#include "image/effect_loops.h"
#include "image/warp_loops.h"
#include "x86/avx2.h"

DEFINE_EFFECT_KERNELS(AVX2 static, avx2)
DEFINE_WARP_KERNELS(AVX2 static, avx2)

#endif
