/* Shuffling without memory: the record at any place of an epoch is computed from the place and a key. */
#ifndef RECIO_BATCH_ORDER_H
#define RECIO_BATCH_ORDER_H

#include "base/common.h"

/* Replaces each value below `size` by its image under the permutation that `key` selects. */
void order_permute(int64_t *values, size_t count, uint64_t size, uint64_t key);

#endif
