#include "image/effect_loops.h"

DEFINE_EFFECT_KERNELS(static, scalar)
