/* One record's entry in a .rix (docs/formats.md): a checksum, and a codec's hints. */
#ifndef RECIO_BATCH_RIX_H
#define RECIO_BATCH_RIX_H

#include "batch/codecs.h"
#include "storage/storage.h"

struct rix_file {
    struct storage *storage;
    int64_t starts_at; /* the column of entry offsets */
};

struct rix_entry {
    struct bytes bytes;   /* in scratch memory */
    struct opened opened; /* no codec if none took the image's header */
    bool is_checked;      /* it decodes natively, to its end */
};

enum status rix_make_entry(struct workspace *workspace, const uint8_t *payload, size_t size,
                           bool is_bare_image, struct rix_entry *entry);

void rix_read_ahead(const struct rix_file *rix, int64_t first_row, int64_t last_row);

/* Into scratch memory. False if it cannot be read. */
bool rix_read_entry(const struct rix_file *rix, int64_t row, struct scratch *scratch, struct bytes *entry);
/* False when the entry is not this payload's. */
bool rix_find_hints(struct bytes entry, const uint8_t *payload, size_t size, struct bytes *hints);

#endif
