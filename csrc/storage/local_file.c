#include "storage/local_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/random.h"
#include "record/crc32c.h"

/* Linux silently shortens longer advice to the device's read-ahead size, by default this much. */
enum { ADVICE_BYTES = 128 << 10 };

static enum status read_exactly(int fd, void *into, size_t size, int64_t offset)
{
    if (offset > INT64_MAX - (int64_t)size) /* pread would fail as if the disk had */
        return STATUS_FILE_ENDS;
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (uint8_t *)into + done, size - done, offset + (int64_t)done);
        if (count == 0)
            return STATUS_FILE_ENDS;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return STATUS_READ_FAILED;
    }
    return STATUS_OK;
}

/* ---- Noticing other data ---- */

static int64_t modified_nanoseconds(const struct stat *status)
{
#ifdef __APPLE__
    const struct timespec time = status->st_mtimespec;
#else
    const struct timespec time = status->st_mtim;
#endif
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static uint64_t stamp_of(const struct stat *status)
{
    return random_key(random_key(status->st_ino, (uint64_t)status->st_size),
                      (uint64_t)modified_nanoseconds(status));
}

static enum status checksum_at(int fd, const struct probe *probe, uint32_t *checksum)
{
    uint8_t bytes[MAX_PROBE_BYTES];
    size_t size = MIN(probe->size, sizeof bytes);
    TRY(read_exactly(fd, bytes, size, probe->offset));
    *checksum = crc32c(0, bytes, size);
    return STATUS_OK;
}

/* Records that were cut off pass here: they fail when they are read, and may be skipped. */
static enum status compare_probes(const struct local_file *file, int fd)
{
    for (int index = 0; index < file->probe_count; index++) {
        uint32_t checksum;
        enum status status = checksum_at(fd, &file->probes[index], &checksum);
        if (status == STATUS_READ_FAILED)
            return status;
        if (status == STATUS_OK && checksum != file->probes[index].checksum)
            return STATUS_FILE_CHANGED;
    }
    return STATUS_OK;
}

static enum status check_content(struct local_file *file, int fd, bool was_reopened)
{
    struct stat status;
    if (fstat(fd, &status))
        return STATUS_READ_FAILED;
    if (stamp_of(&status) == file->stamp)
        return STATUS_OK;
    /* Another inode may be a faithful copy, or a mount that numbers its files anew. */
    if (was_reopened && status.st_ino != file->inode && (status.st_size != file->size || !file->probe_count))
        return STATUS_FILE_CHANGED;
    TRY(compare_probes(file, fd));
    file->stamp = stamp_of(&status);
    return STATUS_OK;
}

/* ---- The descriptor ---- */

static enum status closed_after(int fd, enum status status)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return status;
}

static enum status opening_failure(enum status usual)
{
    return errno == EMFILE || errno == ENFILE ? STATUS_NO_DESCRIPTORS : usual;
}

static enum status acquire(struct local_file *file, int *fd)
{
    if ((*fd = descriptor_acquire(&file->descriptor)) >= 0)
        return STATUS_OK;
    if ((*fd = descriptor_open(file->path)) < 0)
        return opening_failure(STATUS_CANNOT_REOPEN);
    enum status status = check_content(file, *fd, true);
    if (status != STATUS_OK)
        return closed_after(*fd, status);
    *fd = descriptor_install(&file->descriptor, *fd, true);
    return STATUS_OK;
}

static enum status released(struct local_file *file, enum status status)
{
    descriptor_release(&file->descriptor);
    return status;
}

/* ---- Storage ---- */

static enum status read_range(struct storage *storage, void *into, size_t size, int64_t offset)
{
    struct local_file *file = (struct local_file *)storage;
    int fd;
    TRY(acquire(file, &fd));
    return released(file, read_exactly(fd, into, size, offset));
}

static enum status measure(struct storage *storage, int64_t *size)
{
    struct local_file *file = (struct local_file *)storage;
    struct stat status;
    int fd;
    TRY(acquire(file, &fd));
    TRY(released(file, fstat(fd, &status) ? STATUS_READ_FAILED : STATUS_OK));
    *size = status.st_size;
    return STATUS_OK;
}

static enum status check_unchanged(struct storage *storage)
{
    struct local_file *file = (struct local_file *)storage;
    int fd;
    TRY(acquire(file, &fd));
    return released(file, check_content(file, fd, false));
}

static bool is_cached(struct storage *storage, int64_t offset)
{
#ifdef RWF_NOWAIT
    struct local_file *file = (struct local_file *)storage;
    uint8_t byte;
    int fd;
    if (acquire(file, &fd) != STATUS_OK)
        return false;
    bool cached = preadv2(fd, &(struct iovec){&byte, 1}, 1, offset, RWF_NOWAIT) >= 0;
    descriptor_release(&file->descriptor);
    return cached;
#else
    (void)storage, (void)offset;
    return false;
#endif
}

static void read_ahead(struct storage *storage, struct byte_range range)
{
    struct local_file *file = (struct local_file *)storage;
    int fd;
    if (acquire(file, &fd) != STATUS_OK)
        return;
    range.size = MIN(range.size, file->size - range.offset);
    for (int64_t done = 0; done < range.size; done += ADVICE_BYTES) {
        int64_t offset = range.offset + done, size = MIN(ADVICE_BYTES, range.size - done);
#if defined(POSIX_FADV_WILLNEED)
        posix_fadvise(fd, offset, size, POSIX_FADV_WILLNEED);
#elif defined(F_RDADVISE)
        fcntl(fd, F_RDADVISE, &(struct radvisory){.ra_offset = offset, .ra_count = (int)size});
#endif
    }
    descriptor_release(&file->descriptor);
}

/* ---- Opening ---- */

/* Without a path, it stays out of the table of descriptors. */
static enum status begin(struct local_file *file, const char *path, int fd)
{
    struct stat status;
    if (fd < 0)
        return opening_failure(STATUS_CANNOT_OPEN);
    if (fstat(fd, &status))
        return closed_after(fd, STATUS_CANNOT_OPEN);
    if (!S_ISREG(status.st_mode))
        return closed_after(fd, STATUS_NOT_A_FILE);
    *file = (struct local_file){
        .storage = {read_range, measure, check_unchanged, is_cached, read_ahead},
        .path = path,
        .size = status.st_size,
        .modified_nanoseconds = modified_nanoseconds(&status),
        .inode = status.st_ino,
        .stamp = stamp_of(&status),
    };
    descriptor_install(&file->descriptor, fd, path != NULL);
    return released(file, STATUS_OK);
}

enum status local_file_open(struct local_file *file, const char *path)
{
    return begin(file, path, descriptor_open(path));
}

enum status local_file_adopt(struct local_file *file, int fd)
{
    return begin(file, NULL, fd);
}

void local_file_close(struct local_file *file)
{
    int cause = errno;
    descriptor_close(&file->descriptor);
    errno = cause;
}

enum status local_file_take_probes(struct local_file *file, const struct byte_range *ranges, int count)
{
    assert(count <= MAX_PROBES);
    int fd;
    TRY(acquire(file, &fd));
    enum status status = STATUS_OK;
    for (int index = 0; status == STATUS_OK && index < count; index++) {
        struct byte_range range = ranges[index];
        struct probe *probe = &file->probes[index];
        probe->offset = range.offset;
        probe->size = (uint32_t)MIN(MIN(range.size, MAX_PROBE_BYTES), file->size - range.offset);
        status = checksum_at(fd, probe, &probe->checksum);
        file->probe_count = index + (status == STATUS_OK);
    }
    return released(file, status);
}

enum status local_file_expect_probes(struct local_file *file, const struct probe *probes, int count)
{
    assert(count <= MAX_PROBES);
    memcpy(file->probes, probes, (size_t)count * sizeof *probes);
    file->probe_count = count;
    int fd;
    TRY(acquire(file, &fd));
    return released(file, compare_probes(file, fd));
}
