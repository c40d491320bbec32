/* Working memory for one image at a time: a fixed arena per thread, and a shared allowance for images that
 * outgrow it. */
#ifndef RECIO_BASE_SCRATCH_H
#define RECIO_BASE_SCRATCH_H

#include <pthread.h>

#include "base/common.h"

enum {
    SCRATCH_ARENA_BYTES = 16 << 20,
    SCRATCH_FOREIGN_BYTES = 14 << 20,    /* what Pillow may use on a thread without borrowing */
    SCRATCH_BYTES_PER_THREAD = 32 << 20, /* both of the above, the Huffman tables and the stack */
    ALLOWANCE_BYTES = 512 << 20,
};

/* Threads borrow while bytes are left. One thread at a time may overdraw, and it never waits again before it
 * repays, so borrowing piece by piece cannot deadlock. */
struct allowance {
    pthread_mutex_t lock;
    pthread_cond_t repaid;
    size_t left;
    bool overdrawn;
};

struct scratch {
    uint8_t *arena;
    size_t used;
    struct overflow *overflow;
    struct allowance *allowance; /* NULL: nobody to take turns with */
    size_t borrowed, foreign;
    bool overdrawing;
};

void allowance_init(struct allowance *allowance);

bool scratch_init(struct scratch *scratch, struct allowance *allowance);
/* Takes no lock, so it is safe in a forked child. */
void scratch_destroy(struct scratch *scratch);

/* Uninitialised, aligned to 64 bytes, with ROW_SLACK spare bytes behind it. NULL when memory has run out. */
void *scratch_alloc(struct scratch *scratch, size_t size);
/* Waits for the right to use memory that someone else allocates. */
void scratch_reserve(struct scratch *scratch, size_t size);
/* Ends an image: frees everything and repays the allowance. */
void scratch_reset(struct scratch *scratch);

#endif
