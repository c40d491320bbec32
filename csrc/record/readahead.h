#ifndef RECIO_RECORD_READAHEAD_H
#define RECIO_RECORD_READAHEAD_H

#include "base/common.h"

struct byte_range {
    int64_t offset, size;
};

/* Asks the kernel to start reading the ranges, unless a sample of them is in the page cache already. Returns
 * whether it asked. */
bool read_ahead(int fd, const struct byte_range *ranges, size_t count);

void read_range_ahead(int fd, struct byte_range range);

#endif
