/* The process's table of open descriptors. It keeps to half of `ulimit -n` by closing the oldest idle one, so
 * a data set may have any number of files. */
#ifndef RECIO_STORAGE_DESCRIPTORS_H
#define RECIO_STORAGE_DESCRIPTORS_H

#include <stdatomic.h>

#include "base/common.h"

/* A place for one descriptor. Zeroed, it is empty. */
struct descriptor {
    /* The descriptor plus one in the low half, and how many threads use it in the high half. */
    _Atomic uint64_t state;
    struct descriptor *older, *newer;
};

/* Opens a file for reading, and closes idle descriptors if the process has none left. */
int descriptor_open(const char *path);

/* The descriptor, which stays open until descriptor_release, or -1 if the place is empty. Takes no lock. */
int descriptor_acquire(struct descriptor *place);
void descriptor_release(struct descriptor *place);

/* Puts `fd` into the place and acquires it. If another thread was faster, closes `fd` and acquires that one.
 * The table closes it again only if it `may_close`. */
int descriptor_install(struct descriptor *place, int fd, bool may_close);
/* Empties a place that nobody uses. */
void descriptor_close(struct descriptor *place);

#endif
