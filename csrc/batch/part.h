/* One part of a data set, and the record that reading a row of it gives. */
#ifndef RECIO_BATCH_PART_H
#define RECIO_BATCH_PART_H

#include <stdatomic.h>

#include "batch/rix.h"
#include "batch/workspace.h"
#include "record/footer.h"
#include "record/record.h"

struct label_column {
    const float *values;
    const int64_t *bounds; /* of each row's values. NULL: all have `width` */
    int64_t count, width;
    int is_sparse; /* the values are the places of the ones among `width` zeros */
};

struct pixel_shape {
    int width, height, planes;
};

/* What has been fetched ahead for one row. Either may be empty, and a stretch of a larger file may be too
 * short. Mirrored in recio/_engine/fetch_plan.py. */
struct fetched {
    struct bytes record;
    struct bytes companion; /* its .rix entry, or the file of its map or second picture */
};

/* A record, in scratch memory or the data set's own. */
struct record {
    struct image_record image;
    struct footer footer;
    struct pixel_shape pixels; /* no planes unless the image's bytes are its pixels */
    const uint8_t *payload;    /* what its entry's checksum covers */
    size_t payload_size;
    int64_t stored_bytes;
    const struct rix_file *rix; /* NULL: it has no entry in one */
    int64_t rix_row;
    struct fetched fetched;
};

struct part {
    const struct part_kind *kind;
    int64_t first, count; /* its entries */
    int64_t typical_bytes;
    struct storage *storage; /* NULL unless its records lie in one file */
    const int64_t *offsets;  /* where they start there */
    struct rix_file rix;
    const uint32_t *rix_rows; /* NULL: a record's row in the .rix is its row here */
    atomic_bool uses_rix;
    struct label_column labels; /* without values, the records keep their own */
    int is_relabelled;          /* each request names its row of `labels` */
    struct table *table;        /* from malloc */
};

struct part_kind {
    /* `storage` is the part's, or an excerpt of it. */
    enum status (*read)(const struct part *part, int64_t row, struct storage *storage,
                        struct workspace *workspace, struct record *record);
    bool (*is_cached)(const struct part *part, int64_t row);
    void (*read_ahead)(const struct part *part, int64_t first_row, int64_t last_row);
};

static inline enum status record_from_payload(const uint8_t *payload, size_t size, struct record *record)
{
    record->payload = payload;
    record->payload_size = size;
    TRY(record_parse(payload, size, &record->image));
    record->footer = footer_find(record->image.body, record->image.body_size);
    record->image.body_size = record->footer.image_size;
    return STATUS_OK;
}

#endif
