/* A file of this machine as storage. It reads with pread, so threads and forks share no position. If the
 * table of descriptors has closed it, the next read opens it again and makes sure that it is the same data.
 */
#ifndef RECIO_STORAGE_LOCAL_FILE_H
#define RECIO_STORAGE_LOCAL_FILE_H

#include "storage/descriptors.h"
#include "storage/storage.h"

enum { MAX_PROBES = 17, MAX_PROBE_BYTES = 4096 };

/* A sample of the content, which shows whether a file was overwritten. A new modification time proves
 * nothing: `touch` and copies give one. */
struct probe {
    int64_t offset;
    uint32_t size, checksum;
};

struct local_file {
    struct storage storage;
    struct descriptor descriptor;
    const char *path;
    int64_t size, modified_nanoseconds; /* when it was first opened */
    uint64_t inode;
    _Atomic uint64_t stamp; /* a hash of those three, when the content was last known to be the same */
    int probe_count;
    struct probe probes[MAX_PROBES];
};

/* `path` must outlive the file. After a failure there is nothing to close. The process's table points to the
 * file, so it must not lie on a worker's stack: a forked child reuses those. */
enum status local_file_open(struct local_file *file, const char *path);
/* Takes over a descriptor, or the -1 of a failed opening. It is never closed in between, and may lie
 * anywhere. */
enum status local_file_adopt(struct local_file *file, int fd);
void local_file_close(struct local_file *file);

/* Both are for a file that no other thread has yet. The first samples the start of each range. The second
 * takes the probes of an earlier opening, and checks them. */
enum status local_file_take_probes(struct local_file *file, const struct byte_range *ranges, int count);
enum status local_file_expect_probes(struct local_file *file, const struct probe *probes, int count);

#endif
