/* Storage of which one stretch has been fetched into memory. What lies outside that comes from the whole. */
#ifndef RECIO_STORAGE_EXCERPT_H
#define RECIO_STORAGE_EXCERPT_H

#include "storage/storage.h"

/* It can only be read and measured. */
struct excerpt {
    struct storage storage, *whole;
    int64_t offset;
    struct bytes bytes;
};

struct storage *excerpt_init(struct excerpt *excerpt, struct storage *whole, int64_t offset,
                             struct bytes bytes);

#endif
