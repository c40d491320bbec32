/* The random draws that steps make from their ranges. */
#ifndef RECIO_IMAGE_DRAWS_H
#define RECIO_IMAGE_DRAWS_H

#include <math.h>

#include "base/random.h"
#include "image/step.h"

static inline double random_within(struct random *random, struct range range)
{
    return random_between(random, range.low, range.high);
}

static inline bool random_chance(struct random *random, double probability)
{
    return probability >= 1 || random_between(random, 0, 1) < probability;
}

static inline double random_normal(struct random *random)
{
    double radius = sqrt(-2 * log(1 - random_between(random, 0, 1)));
    return radius * cos(random_between(random, 0, 2 * M_PI));
}

/* A fixed amount takes no draw. */
static inline double draw_amount(const struct amount *amount, struct random *random)
{
    double level =
        amount->level.low < amount->level.high ? random_within(random, amount->level) : amount->level.low;
    if (amount->deviation > 0)
        level += amount->deviation * random_normal(random);
    double change = amount->slope * CLAMP(level, amount->level_limits.low, amount->level_limits.high);
    if (amount->truncates)
        change = trunc(change);
    if (amount->is_signed && random_up_to(random, 1))
        change = -change;
    return CLAMP(amount->base + change, amount->limits.low, amount->limits.high);
}

#endif
