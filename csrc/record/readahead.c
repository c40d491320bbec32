#include "record/readahead.h"

#include <fcntl.h>
#include <sys/uio.h>

enum {
    /* Linux silently shortens longer requests to the device's read-ahead size, by default this much. */
    REQUEST_BYTES = 128 << 10,
    /* Advice costs a system call and a look at every page, so cached data is only sampled. */
    PROBE_EVERY = 16,
};

static bool is_cached(int fd, int64_t offset)
{
#ifdef RWF_NOWAIT
    uint8_t byte;
    return preadv2(fd, &(struct iovec){&byte, 1}, 1, offset, RWF_NOWAIT) >= 0;
#else
    (void)fd, (void)offset;
    return false;
#endif
}

static void advise(int fd, int64_t offset, int64_t size)
{
#if defined(POSIX_FADV_WILLNEED)
    posix_fadvise(fd, offset, size, POSIX_FADV_WILLNEED);
#elif defined(F_RDADVISE)
    fcntl(fd, F_RDADVISE, &(struct radvisory){.ra_offset = offset, .ra_count = (int)size});
#endif
}

void read_range_ahead(int fd, struct byte_range range)
{
    for (int64_t done = 0; done < range.size; done += REQUEST_BYTES)
        advise(fd, range.offset + done, MIN(REQUEST_BYTES, range.size - done));
}

bool read_ahead(int fd, const struct byte_range *ranges, size_t count)
{
    bool cached = true;
    for (size_t index = 0; cached && index < count; index += PROBE_EVERY)
        cached = is_cached(fd, ranges[index].offset + ranges[index].size / 2);
    for (size_t index = 0; !cached && index < count; index++)
        read_range_ahead(fd, ranges[index]);
    return !cached;
}
