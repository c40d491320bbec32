/* Preloaded into a test's child process, this makes one chosen read or allocation fail, and notes advice. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Set through ctypes. The call that counts one of these down from 1 fails. */
atomic_int reads_until_failure, allocations_until_failure;
/* As on some network file systems: every other read is interrupted, and the rest are short. */
atomic_int reads_stutter;
atomic_int read_delay_microseconds;
atomic_int nothing_is_cached, advised_count;
int64_t advised[4096][2];

void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);

static bool counts_down(atomic_int *counter)
{
    return *counter > 0 && atomic_fetch_sub(counter, 1) == 1;
}

ssize_t pread64(int fd, void *into, size_t size, off64_t offset)
{
    static _Thread_local bool interrupts;
    if (read_delay_microseconds)
        usleep((useconds_t)read_delay_microseconds);
    bool fails = counts_down(&reads_until_failure);
    if (fails || (reads_stutter && (interrupts = !interrupts))) {
        errno = fails ? EIO : EINTR;
        return -1;
    }
    return syscall(SYS_pread64, fd, into, reads_stutter ? (size + 1) / 2 : size, offset);
}

ssize_t pread(int fd, void *into, size_t size, off_t offset)
{
    return pread64(fd, into, size, offset);
}

ssize_t preadv64v2(int fd, const struct iovec *parts, int count, off64_t offset, int flags)
{
    errno = EAGAIN;
    return nothing_is_cached ? -1 : syscall(SYS_preadv2, fd, parts, count, offset, 0, flags);
}

ssize_t preadv2(int fd, const struct iovec *parts, int count, off_t offset, int flags)
    __attribute__((alias("preadv64v2")));

int posix_fadvise(int fd, off_t offset, off_t size, int advice)
{
    if (advised_count < 4096) {
        advised[advised_count][0] = offset;
        advised[advised_count][1] = size;
        advised_count++;
    }
    return 0;
}

/* Only recio's C core is refused: Python itself does not survive every failed allocation. */
static bool refuses(const void *caller)
{
    Dl_info found;
    if (allocations_until_failure <= 0 || !dladdr(caller, &found) ||
        !strstr(found.dli_fname, "recio/_native") || !counts_down(&allocations_until_failure))
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return refuses(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return refuses(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

void *mmap64(void *at, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return refuses(__builtin_return_address(0))
               ? MAP_FAILED
               : (void *)syscall(SYS_mmap, at, size, protection, flags, fd, offset);
}

void *mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
    __attribute__((alias("mmap64")));
