#ifndef RECIO_RECORD_IDX_H
#define RECIO_RECORD_IDX_H

#include "base/common.h"

/* Parses whole `key<TAB>offset` lines as MXNet writes them. Returns their number, or -1 at the first line of
 * any other form, or when there are more than `capacity`: recio/_recordio/idx.py reads those files. */
ptrdiff_t idx_parse(const uint8_t *text, size_t size, int64_t *keys, int64_t *offsets, size_t capacity);

#endif
