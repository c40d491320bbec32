/* Storage turns a byte range into bytes. Its readers never know where those live. */
#ifndef RECIO_STORAGE_STORAGE_H
#define RECIO_STORAGE_STORAGE_H

#include "base/common.h"
#include "base/status.h"

struct byte_range {
    int64_t offset, size;
};

/* Any number of threads may call these at once. After a failure of the system, errno has the cause. */
struct storage {
    /* All `size` bytes, or STATUS_FILE_ENDS. */
    enum status (*read)(struct storage *storage, void *into, size_t size, int64_t offset);
    enum status (*measure)(struct storage *storage, int64_t *size);
    /* STATUS_FILE_CHANGED if it now holds other data than when it was opened. */
    enum status (*check_unchanged)(struct storage *storage);
    /* Whether this byte can be read without waiting. */
    bool (*is_cached)(struct storage *storage, int64_t offset);
    /* Announces a read that will come. */
    void (*read_ahead)(struct storage *storage, struct byte_range range);
};

#endif
