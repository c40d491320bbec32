#include "base/scratch.h"

#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__
#endif
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GUARD_BYTES = 64 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GUARD_BYTES = 0 };
#endif

enum {
    ALIGNMENT = 64,
    /* Trimming walks the whole heap, which only pays after a really large image. */
    TRIM_ABOVE_BYTES = 64 << 20,
};

/* The head of a mapping of its own, which unlike malloc is certain to go back to the system. */
struct overflow {
    struct overflow *next;
    size_t size;
};

static void *map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void allowance_init(struct allowance *allowance)
{
    *allowance = (struct allowance){.left = ALLOWANCE_BYTES};
    pthread_mutex_init(&allowance->lock, NULL);
    pthread_cond_init(&allowance->repaid, NULL);
}

static struct allowance process_allowance;

static void reset_process_allowance(void)
{
    allowance_init(&process_allowance);
}

/* The threads that have borrowed do not exist in a forked child. */
__attribute__((constructor)) static void create_process_allowance(void)
{
    reset_process_allowance();
    pthread_atfork(NULL, NULL, reset_process_allowance);
}

struct allowance *allowance_of_process(void)
{
    return &process_allowance;
}

static void borrow(struct scratch *scratch, size_t size)
{
    struct allowance *allowance = scratch->allowance;
    if (!allowance || scratch->overdrawing)
        return;
    pthread_mutex_lock(&allowance->lock);
    while (size > allowance->left && allowance->overdrawn)
        pthread_cond_wait(&allowance->repaid, &allowance->lock);
    if (size <= allowance->left) {
        allowance->left -= size;
        scratch->borrowed += size;
    } else {
        allowance->overdrawn = scratch->overdrawing = true;
    }
    pthread_mutex_unlock(&allowance->lock);
}

static void repay(struct scratch *scratch, struct scratch_mark mark)
{
    struct allowance *allowance = scratch->allowance;
    pthread_mutex_lock(&allowance->lock);
    allowance->left += scratch->borrowed - mark.borrowed;
    if (scratch->overdrawing && !mark.overdrawing)
        allowance->overdrawn = false;
    pthread_cond_broadcast(&allowance->repaid);
    pthread_mutex_unlock(&allowance->lock);
    scratch->borrowed = mark.borrowed;
    scratch->overdrawing = mark.overdrawing;
}

static void free_overflow(struct scratch *scratch, const struct overflow *kept)
{
    while (scratch->overflow != kept) {
        struct overflow *piece = scratch->overflow;
        scratch->overflow = piece->next;
        ASAN_UNPOISON_MEMORY_REGION(piece, piece->size);
        munmap(piece, piece->size);
    }
}

bool scratch_init(struct scratch *scratch, struct allowance *allowance)
{
    *scratch = (struct scratch){.arena = map(SCRATCH_ARENA_BYTES), .allowance = allowance};
    if (!scratch->arena)
        return false;
#ifdef MADV_HUGEPAGE
    madvise(scratch->arena, SCRATCH_ARENA_BYTES, MADV_HUGEPAGE);
#endif
    ASAN_POISON_MEMORY_REGION(scratch->arena, SCRATCH_ARENA_BYTES);
    return true;
}

void scratch_destroy(struct scratch *scratch)
{
    free_overflow(scratch, NULL);
    if (scratch->arena) {
        ASAN_UNPOISON_MEMORY_REGION(scratch->arena, SCRATCH_ARENA_BYTES);
        munmap(scratch->arena, SCRATCH_ARENA_BYTES);
    }
}

void *scratch_alloc(struct scratch *scratch, size_t size)
{
    size_t taken = ROUND_UP(size + ROW_SLACK + GUARD_BYTES, ALIGNMENT);
    if (taken <= SCRATCH_ARENA_BYTES - scratch->used) {
        uint8_t *memory = scratch->arena + scratch->used;
        scratch->used += taken;
        ASAN_UNPOISON_MEMORY_REGION(memory, size + ROW_SLACK);
        return memory;
    }
    taken += ALIGNMENT;
    borrow(scratch, taken);
    struct overflow *piece = map(taken);
    if (!piece)
        return NULL;
    *piece = (struct overflow){scratch->overflow, taken};
    scratch->overflow = piece;
    ASAN_POISON_MEMORY_REGION((uint8_t *)piece + taken - GUARD_BYTES, GUARD_BYTES);
    return (uint8_t *)piece + ALIGNMENT;
}

void scratch_reserve(struct scratch *scratch, size_t size)
{
    scratch->foreign += size;
    if (scratch->foreign > SCRATCH_FOREIGN_BYTES)
        borrow(scratch, size);
}

struct scratch_mark scratch_mark(const struct scratch *scratch)
{
    return (struct scratch_mark){scratch->used, scratch->borrowed, scratch->foreign, scratch->overflow,
                                 scratch->overdrawing};
}

void scratch_rewind(struct scratch *scratch, struct scratch_mark mark)
{
    ASAN_POISON_MEMORY_REGION(scratch->arena + mark.used, scratch->used - mark.used);
    scratch->used = mark.used;
    free_overflow(scratch, mark.overflow);
#ifdef __GLIBC__
    if (scratch->foreign - mark.foreign > TRIM_ABOVE_BYTES)
        malloc_trim(0);
#endif
    scratch->foreign = mark.foreign;
    if (scratch->borrowed != mark.borrowed || scratch->overdrawing != mark.overdrawing)
        repay(scratch, mark);
}
