/* Shuffling without memory: the record at any place of an epoch is computed from the place and a key. */
#ifndef RECIO_BATCH_ORDER_H
#define RECIO_BATCH_ORDER_H

#include "base/common.h"

/* Replaces each value below `size` by its image under the permutation that `key` selects. */
void order_permute(int64_t *values, size_t count, uint64_t size, uint64_t key);

/* Draws `picks` members of a group of `size` without repeats, and starts over if it has fewer. Each fraction,
 * from 0 to below 1, chooses among those not yet taken. `taken` is room for `picks` values. */
void order_pick_distinct(int64_t *members, const double *fractions, size_t picks, int64_t size,
                         int64_t *taken);

#endif
