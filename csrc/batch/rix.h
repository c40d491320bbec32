/* One record's entry in a .rix (docs/formats.md): a checksum and the JPEG's seek points. */
#ifndef RECIO_BATCH_RIX_H
#define RECIO_BATCH_RIX_H

#include "batch/workspace.h"
#include "storage/storage.h"

struct rix_file {
    struct storage *storage;
    int64_t starts_at; /* the column of entry offsets */
};

/* Makes the entry for a payload, in scratch memory. It has seek points if the native decoder takes the image,
 * whose header is then in workspace->jpeg. */
enum status rix_make_entry(struct workspace *workspace, const uint8_t *payload, size_t size, uint8_t **entry,
                           size_t *entry_size);

void rix_read_ahead(const struct rix_file *rix, int64_t first_row, int64_t last_row);

/* Gives the open JPEG its seek points, if it has any. False when the entry is not this payload's. */
bool rix_apply_entry(struct workspace *workspace, const struct rix_file *rix, int64_t row,
                     const uint8_t *payload, size_t size);

#endif
