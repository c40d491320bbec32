#include "batch/catalog.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "storage/excerpt.h"
#include "storage/local_file.h"

/* Advice costs a system call and a look at every page, so cached data is only sampled. */
enum { SAMPLE_EVERY = 16 };

const struct part *catalog_part(const struct catalog *catalog, int64_t position)
{
    const struct part *part = catalog->parts;
    for (int64_t left = catalog->part_count; left > 1; left -= left / 2)
        part += part[left / 2].first <= position ? left / 2 : 0;
    return part;
}

void catalog_read_ahead(const struct catalog *catalog, const int64_t *positions, size_t count)
{
    bool cached = true;
    for (size_t index = 0; cached && index < count; index += SAMPLE_EVERY) {
        const struct part *part = catalog_part(catalog, positions[index]);
        cached = part->kind->is_cached(part, positions[index] - part->first);
    }
    for (size_t index = 0; !cached && index < count; index++) {
        const struct part *part = catalog_part(catalog, positions[index]);
        int64_t first = positions[index], end = part->first + part->count;
        while (index + 1 < count && positions[index + 1] <= MIN(positions[index] + 1, end - 1))
            index++;
        part->kind->read_ahead(part, first - part->first, positions[index] - part->first);
    }
}

/* ---- A .rec ---- */

static int64_t rix_row(const struct rec_part *rec, int64_t row)
{
    return rec->rix_rows ? rec->rix_rows[row] : row;
}

static enum status rec_read(const struct part *part, int64_t row, const struct fetched *fetched,
                            struct scratch *scratch, struct record *record)
{
    const struct rec_part *rec = &part->rec;
    struct excerpt excerpt;
    struct storage *storage =
        fetched ? excerpt_init(&excerpt, rec->storage, part->offsets[row], fetched->record) : rec->storage;
    /* An entry that was not fetched would cost more time than it saves. */
    const bool uses_rix = rec->uses_rix && (!fetched || fetched->rix_entry.size);
    struct record_extent extent;
    TRY(record_measure(storage, part->offsets[row], &extent));
    uint8_t *payload = scratch_alloc(scratch, extent.size);
    if (!payload)
        return STATUS_NO_MEMORY;
    TRY(record_read(storage, &extent, payload, extent.size));
    *record = (struct record){.payload = payload,
                              .payload_size = extent.size,
                              .stored_bytes = extent.end - extent.offset,
                              .rix = uses_rix ? &rec->rix : NULL,
                              .rix_row = rix_row(rec, row),
                              .rix_entry = fetched ? fetched->rix_entry : (struct bytes){0}};
    return record_parse(payload, extent.size, &record->image);
}

static enum status rec_check_unchanged(const struct part *part)
{
    return part->rec.storage->check_unchanged(part->rec.storage);
}

/* The index has no sizes, but the next line's offset is where the record ends, unless it lists a subset. */
static struct byte_range likely_range(const struct part *part, int64_t row)
{
    int64_t offset = part->offsets[row], size = row + 1 < part->count ? part->offsets[row + 1] - offset : 0;
    size = size > 0 && size <= 16 * part->typical_bytes ? size : 2 * part->typical_bytes;
    return (struct byte_range){offset, MIN(size, INT64_MAX - offset)};
}

static bool rec_is_cached(const struct part *part, int64_t row)
{
    struct byte_range range = likely_range(part, row);
    return part->rec.storage->is_cached(part->rec.storage, range.offset + range.size / 2);
}

static void rec_read_ahead(const struct part *part, int64_t first_row, int64_t last_row)
{
    const struct rec_part *rec = &part->rec;
    for (int64_t row = first_row; row <= last_row; row++) {
        int64_t start = row;
        struct byte_range range = likely_range(part, row);
        while (row < last_row && part->offsets[row + 1] == range.offset + range.size)
            range.size += likely_range(part, ++row).size;
        rec->storage->read_ahead(rec->storage, range);
        if (rec->uses_rix)
            rix_read_ahead(&rec->rix, rix_row(rec, start), rix_row(rec, row));
    }
}

const struct part_kind REC_PART = {rec_read, rec_check_unchanged, rec_is_cached, rec_read_ahead};

/* ---- A folder ---- */

struct image_file {
    struct local_file file;
    char path[PATH_MAX];
};

static enum status open_image(const struct part *part, int64_t row, struct image_file *image)
{
    const char *name = part->folder.names + part->offsets[row];
    errno = ENAMETOOLONG;
    if (snprintf(image->path, sizeof image->path, "%s%s", part->folder.root, name) >= PATH_MAX)
        return STATUS_CANNOT_OPEN;
    return local_file_adopt(&image->file, descriptor_open(image->path));
}

static enum status read_image(struct local_file *file, struct scratch *scratch, struct image_record *image)
{
    errno = EFBIG;
    if (file->size > MAX_PAYLOAD_BYTES - RECORD_HEADER_BYTES)
        return STATUS_READ_FAILED;
    uint8_t *body = scratch_alloc(scratch, image->body_size = (size_t)file->size);
    if (!(image->body = body))
        return STATUS_NO_MEMORY;
    errno = EIO; /* for a file that shrinks meanwhile */
    return file->storage.read(&file->storage, body, image->body_size, 0);
}

static enum status folder_read(const struct part *part, int64_t row, const struct fetched *fetched UNUSED,
                               struct scratch *scratch, struct record *record)
{
    *record = (struct record){.image = {(const uint8_t *)&part->folder.labels[row], 1, (uint64_t)row}};
    struct image_file image;
    enum status status = open_image(part, row, &image);
    if (status == STATUS_OK) {
        status = read_image(&image.file, scratch, &record->image);
        record->stored_bytes = image.file.size;
        local_file_close(&image.file);
    } else if (status == STATUS_NOT_A_FILE) {
        errno = ESPIPE;
    }
    bool blames_file = status != STATUS_OK && status != STATUS_NO_MEMORY && status != STATUS_NO_DESCRIPTORS;
    return blames_file ? STATUS_IMAGE_UNREADABLE : status;
}

/* A file is read whole, by its name, so no index can go stale. */
static enum status folder_check_unchanged(const struct part *part)
{
    (void)part;
    return STATUS_OK;
}

static bool folder_is_cached(const struct part *part, int64_t row)
{
    struct image_file image;
    if (open_image(part, row, &image) != STATUS_OK)
        return false;
    bool cached = image.file.storage.is_cached(&image.file.storage, image.file.size / 2);
    local_file_close(&image.file);
    return cached;
}

static void folder_read_ahead(const struct part *part, int64_t first_row, int64_t last_row)
{
    for (int64_t row = first_row; row <= last_row; row++) {
        struct image_file image;
        if (open_image(part, row, &image) != STATUS_OK)
            continue;
        image.file.storage.read_ahead(&image.file.storage, (struct byte_range){0, image.file.size});
        local_file_close(&image.file);
    }
}

const struct part_kind FOLDER_PART = {folder_read, folder_check_unchanged, folder_is_cached,
                                      folder_read_ahead};
