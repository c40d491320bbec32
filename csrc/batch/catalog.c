#include "batch/catalog.h"

#include "storage/excerpt.h"

/* Advice costs a system call and a look at every page, so cached data is only sampled. */
enum { SAMPLE_EVERY = 16 };

const struct part *catalog_part(const struct catalog *catalog, int64_t entry)
{
    const struct part *part = catalog->parts;
    for (int64_t left = catalog->part_count; left > 1; left -= left / 2)
        part += part[left / 2].first <= entry ? left / 2 : 0;
    return part;
}

void catalog_free(struct catalog *catalog)
{
    for (int64_t index = 0; index < catalog->part_count; index++)
        free(catalog->parts[index].table);
    free(catalog->parts);
    *catalog = (struct catalog){0};
}

void catalog_read_ahead(const struct catalog *catalog, const int64_t *entries, size_t count)
{
    bool cached = true;
    for (size_t index = 0; cached && index < count; index += SAMPLE_EVERY) {
        const struct part *part = catalog_part(catalog, entries[index]);
        cached = part->kind->is_cached(part, entries[index] - part->first);
    }
    for (size_t index = 0; !cached && index < count; index++) {
        const struct part *part = catalog_part(catalog, entries[index]);
        int64_t first = entries[index], end = part->first + part->count;
        while (index + 1 < count && entries[index + 1] <= MIN(entries[index] + 1, end - 1))
            index++;
        part->kind->read_ahead(part, first - part->first, entries[index] - part->first);
    }
}

static int64_t rix_row(const struct part *part, int64_t row)
{
    return part->rix_rows ? part->rix_rows[row] : row;
}

enum status part_read(const struct part *part, int64_t row, int64_t label_row, const struct fetched *fetched,
                      struct workspace *workspace, struct record *record)
{
    struct excerpt excerpt;
    struct storage *storage = fetched && part->storage
                                  ? excerpt_init(&excerpt, part->storage, part->offsets[row], fetched->record)
                                  : part->storage;
    /* An entry that was not fetched would cost more time than it saves. */
    const bool uses_rix = part->uses_rix && (!fetched || fetched->companion.size);
    *record = (struct record){.rix = uses_rix ? &part->rix : NULL, .rix_row = rix_row(part, row)};
    if (fetched)
        record->fetched = *fetched;
    TRY(part->kind->read(part, row, storage, workspace, record));
    return part->labels.values ? label_column_read(&part->labels, part->is_relabelled ? label_row : row,
                                                   &workspace->scratch, &record->image)
                               : STATUS_OK;
}

/* A loose file is read whole, by its name, so no index can go stale. */
enum status part_check_unchanged(const struct part *part)
{
    return part->storage ? part->storage->check_unchanged(part->storage) : STATUS_OK;
}

static enum status rec_read(const struct part *part, int64_t row, struct storage *storage,
                            struct workspace *workspace, struct record *record)
{
    struct record_extent extent;
    TRY(record_measure(storage, part->offsets[row], &extent));
    uint8_t *payload = scratch_alloc(&workspace->scratch, extent.size);
    if (!payload)
        return STATUS_NO_MEMORY;
    TRY(record_read(storage, &extent, payload, extent.size));
    record->stored_bytes = extent.end - extent.offset;
    return record_from_payload(payload, extent.size, record);
}

/* The index has no sizes, but the next line's offset is where the record ends, unless it lists a subset. */
static struct byte_range likely_range(const struct part *part, int64_t row)
{
    int64_t offset = part->offsets[row], size = row + 1 < part->count ? part->offsets[row + 1] - offset : 0;
    size = size > 0 && size <= 16 * part->typical_bytes ? size : 2 * part->typical_bytes;
    return (struct byte_range){offset, MIN(size, INT64_MAX - offset)};
}

static bool file_is_cached(const struct part *part, int64_t row)
{
    struct byte_range range = likely_range(part, row);
    return part->storage->is_cached(part->storage, range.offset + range.size / 2);
}

static void file_read_ahead(const struct part *part, int64_t first_row, int64_t last_row)
{
    for (int64_t row = first_row; row <= last_row; row++) {
        int64_t start = row;
        struct byte_range range = likely_range(part, row);
        while (row < last_row && part->offsets[row + 1] == range.offset + range.size)
            range.size += likely_range(part, ++row).size;
        part->storage->read_ahead(part->storage, range);
        if (part->uses_rix)
            rix_read_ahead(&part->rix, rix_row(part, start), rix_row(part, row));
    }
}

const struct part_kind REC_PART = {rec_read, file_is_cached, file_read_ahead},
                       ARCHIVE_PART = {table_read, file_is_cached, file_read_ahead},
                       LOOSE_PART = {table_read, table_is_cached, table_read_ahead};
