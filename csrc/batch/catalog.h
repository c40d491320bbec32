/* A data set as the workers see it: from an entry to a record. It consists of parts, each a .rec or a table
 * (table.h). recio/_data/catalog.py builds it, and turns a subset's positions into entries. */
#ifndef RECIO_BATCH_CATALOG_H
#define RECIO_BATCH_CATALOG_H

#include "batch/part.h"
#include "batch/table.h"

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

#endif
