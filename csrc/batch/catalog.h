/* A data set as the workers see it: from a position to a record. It consists of parts, each a .rec or a
 * folder of image files. recio/_datasets/catalog.py builds it. */
#ifndef RECIO_BATCH_CATALOG_H
#define RECIO_BATCH_CATALOG_H

#include <stdatomic.h>

#include "batch/rix.h"
#include "record/record.h"

/* What has been fetched ahead for one row, from the start of each. Either may be empty, or too short.
 * Mirrored in recio/_engine/fetch_plan.py. */
struct fetched {
    struct bytes record, rix_entry;
};

/* A record in scratch memory. */
struct record {
    struct image_record image;
    const uint8_t *payload;
    size_t payload_size;
    int64_t stored_bytes;
    const struct rix_file *rix; /* NULL: it has no entry in one */
    int64_t rix_row;
    struct bytes rix_entry; /* if it has been fetched */
};

struct rec_part {
    struct storage *storage;
    struct rix_file rix;
    const uint32_t *rix_rows; /* NULL: a record's row in the .rix is its row here */
    atomic_bool uses_rix;
};

struct folder_part {
    const char *root;  /* ends in a slash */
    const char *names; /* one after another, each with its zero; a record's offset is that of its name */
    const float *labels;
};

struct part {
    const struct part_kind *kind;
    int64_t first, count; /* its positions */
    const int64_t *offsets;
    int64_t typical_bytes;
    union {
        struct rec_part rec;
        struct folder_part folder;
    };
};

struct part_kind {
    /* `fetched` is NULL where nothing is fetched ahead. */
    enum status (*read)(const struct part *part, int64_t row, const struct fetched *fetched,
                        struct scratch *scratch, struct record *record);
    enum status (*check_unchanged)(const struct part *part);
    bool (*is_cached)(const struct part *part, int64_t row);
    void (*read_ahead)(const struct part *part, int64_t first_row, int64_t last_row);
};

extern const struct part_kind REC_PART, FOLDER_PART;

struct catalog {
    struct part *parts;
    int64_t part_count, count;
};

const struct part *catalog_part(const struct catalog *catalog, int64_t position);

/* Announces the records at these ascending positions, unless a sample of them is cached already. */
void catalog_read_ahead(const struct catalog *catalog, const int64_t *positions, size_t count);

#endif
