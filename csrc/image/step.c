#include "image/step.h"

bool step_is_valid(const struct step *step)
{
    const struct padding *padding = &step->padding;
    const int lengths[] = {step->width,  step->height,   padding->left,
                           padding->top, padding->right, padding->bottom};
    for (size_t index = 0; index < COUNT_OF(lengths); index++)
        if ((unsigned)lengths[index] > MAX_SIDE)
            return false;
    return step->width && (step->height || step->kind == STEP_RESIZE_SHORTER) &&
           (unsigned)step->kind < STEP_KINDS && (unsigned)step->resampling.interpolation < INTERPOLATIONS &&
           (unsigned)padding->mode < PADDING_MODES && step->ratio[0] > 0 && step->ratio[1] > 0;
}
