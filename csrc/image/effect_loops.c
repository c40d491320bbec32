#include "image/effect_loops.h"
#include "image/warp_loops.h"

DEFINE_EFFECT_KERNELS(static, scalar)
DEFINE_WARP_KERNELS(static, scalar)
