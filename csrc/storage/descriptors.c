#include "storage/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#define ONE_USER ((uint64_t)1 << 32)

/* However crowded the process is, a few files stay open. */
enum { ALWAYS_KEPT = 16 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct descriptor table = {.older = &table, .newer = &table}; /* a circle; `newer` is the oldest */
static rlim_t table_size, crowded_size; /* the second is 0 while the rest of the program has left room */

static void lock_table(void)
{
    pthread_mutex_lock(&table_lock);
}

static void unlock_table(void)
{
    pthread_mutex_unlock(&table_lock);
}

__attribute__((constructor)) static void keep_table_whole_across_forks(void)
{
    pthread_atfork(lock_table, unlock_table, unlock_table);
}

static int fd_of(uint64_t state)
{
    return (int)(state % ONE_USER) - 1;
}

static void unlist(struct descriptor *place)
{
    place->older->newer = place->newer;
    place->newer->older = place->older;
    place->older = place->newer = NULL;
    table_size--;
}

static bool close_oldest_idle(void)
{
    int fd = -1;
    lock_table();
    for (struct descriptor *place = table.newer; place != &table; place = place->newer) {
        uint64_t idle = place->state % ONE_USER;
        if (atomic_compare_exchange_strong(&place->state, &idle, 0)) {
            fd = fd_of(idle);
            unlist(place);
            break;
        }
    }
    unlock_table();
    if (fd >= 0)
        close(fd); /* outside the lock, as a network file system may take its time */
    return fd >= 0;
}

int descriptor_open(const char *path)
{
    for (;;) {
        /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
        int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), cause = errno;
        if (fd >= 0) {
            fcntl(fd, F_SETFL, 0);
            return fd;
        }
        if (cause != EINTR && !((cause == EMFILE || cause == ENFILE) && close_oldest_idle())) {
            errno = cause;
            return -1;
        }
    }
}

int descriptor_acquire(struct descriptor *place)
{
    uint64_t state = place->state;
    while (state && !atomic_compare_exchange_weak(&place->state, &state, state + ONE_USER))
        continue;
    return fd_of(state);
}

void descriptor_release(struct descriptor *place)
{
    place->state -= ONE_USER;
}

/* The system gives out the lowest free number, so a high one shows that the rest of the program has many. The
 * table then stops growing, until it has been nearly empty again. */
static bool is_too_large(int newest_fd, rlim_t limit)
{
    if (table_size <= ALWAYS_KEPT)
        crowded_size = 0;
    else if (!crowded_size && (rlim_t)newest_fd > limit / 4 * 3)
        crowded_size = table_size;
    return table_size > MAX(limit / 2, ALWAYS_KEPT) || (crowded_size && table_size >= crowded_size);
}

int descriptor_install(struct descriptor *place, int fd, bool may_close)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    lock_table();
    int earlier = descriptor_acquire(place);
    if (earlier < 0)
        place->state = ONE_USER + (uint64_t)fd + 1;
    if (earlier < 0 && may_close) {
        place->older = table.older;
        place->newer = &table;
        table.older->newer = place;
        table.older = place;
        table_size++;
    }
    bool makes_room = is_too_large(fd, limit.rlim_cur);
    unlock_table();
    if (earlier >= 0) {
        close(fd);
        return earlier;
    }
    if (makes_room)
        close_oldest_idle();
    return fd;
}

void descriptor_close(struct descriptor *place)
{
    lock_table();
    int fd = fd_of(atomic_exchange(&place->state, 0));
    if (place->older)
        unlist(place);
    unlock_table();
    if (fd >= 0)
        close(fd);
}
