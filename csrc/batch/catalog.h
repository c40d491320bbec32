/* A data set as the workers see it: from an entry to a record. It consists of parts, each a .rec or a table
 * (table.h). recio/_data/catalog.py builds it, and turns a subset's positions into entries. */
#ifndef RECIO_BATCH_CATALOG_H
#define RECIO_BATCH_CATALOG_H

#include <stdatomic.h>

#include "batch/rix.h"
#include "batch/table.h"
#include "record/footer.h"
#include "record/record.h"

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

/* Parts in one file are read ahead in the same way, whatever their records are. */
extern const struct part_kind REC_PART, ARCHIVE_PART, LOOSE_PART;

struct catalog {
    struct part *parts;
    int64_t part_count, count;
};

const struct part *catalog_part(const struct catalog *catalog, int64_t entry);
void catalog_free(struct catalog *catalog);

/* `fetched` is NULL where nothing is fetched ahead. */
enum status part_read(const struct part *part, int64_t row, int64_t label_row, const struct fetched *fetched,
                      struct workspace *workspace, struct record *record);
enum status part_check_unchanged(const struct part *part);

/* Announces the records at these ascending entries, unless a sample of them is cached already. */
void catalog_read_ahead(const struct catalog *catalog, const int64_t *entries, size_t count);

/* Takes a record apart. */
enum status record_from_payload(const uint8_t *payload, size_t size, struct record *record);

#endif
