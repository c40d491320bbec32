/* Working memory for one image at a time: a fixed arena per thread, and a shared allowance for images that
 * outgrow it. */
#ifndef RECIO_BASE_SCRATCH_H
#define RECIO_BASE_SCRATCH_H

#include <pthread.h>

#include "base/common.h"

enum {
    SCRATCH_ARENA_BYTES = 16 << 20,
    SCRATCH_FOREIGN_BYTES = 14 << 20,    /* what Python may use on a thread without borrowing */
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

/* How much was in use at some moment. */
struct scratch_mark {
    size_t used, borrowed, foreign;
    struct overflow *overflow;
    bool overdrawing;
};

void allowance_init(struct allowance *allowance);
/* For images that no loader asked for. */
struct allowance *allowance_of_process(void);

bool scratch_init(struct scratch *scratch, struct allowance *allowance);
/* Takes no lock, so it is safe in a forked child. */
void scratch_destroy(struct scratch *scratch);

/* Uninitialised, aligned to 64 bytes, with ROW_SLACK spare bytes behind it. NULL when memory has run out. */
void *scratch_alloc(struct scratch *scratch, size_t size);
/* Waits for the right to use memory that someone else allocates. */
void scratch_reserve(struct scratch *scratch, size_t size);

/* An image may be made in the middle of another, by a user's step. So each ends by going back to its mark. */
struct scratch_mark scratch_mark(const struct scratch *scratch);
/* Frees what came after the mark, and repays the allowance. */
void scratch_rewind(struct scratch *scratch, struct scratch_mark mark);

static inline void scratch_reset(struct scratch *scratch)
{
    scratch_rewind(scratch, (struct scratch_mark){0});
}

#endif
