#include "batch/rix.h"

#include "record/crc32c.h"
#include "record/footer.h"
#include "record/record.h"

enum {
    CRC_BYTES = 4,
    ENTRY_HEADER_BYTES = CRC_BYTES + EMPTY_HINTS_BYTES,
    COLUMN_BYTES = 36,     /* what a record costs in the columns */
    BUDGET_PER_MILLE = 35, /* of the record's size */
    MAX_ENTRY_BYTES = 16 << 20,
};

static const struct decoding AS_TAGGED = {.applies_exif = true};

static uint32_t checksum(const uint8_t *payload, size_t size, const uint8_t *entry, size_t entry_size)
{
    return crc32c(crc32c(0, payload, size), entry + CRC_BYTES, entry_size - CRC_BYTES);
}

enum status rix_make_entry(struct workspace *workspace, const uint8_t *payload, size_t size,
                           bool is_bare_image, struct rix_entry *entry)
{
    const int64_t budget = (int64_t)size * BUDGET_PER_MILLE / 1000 - COLUMN_BYTES - CRC_BYTES;
    struct image_record record = {.body = payload, .body_size = size};
    struct bytes hints;
    enum status status = is_bare_image ? STATUS_OK : record_parse(payload, size, &record);
    if (status == STATUS_OK)
        status = codec_open(workspace, record.body, footer_find(record.body, record.body_size).image_size,
                            &AS_TAGGED, &entry->opened);
    if (status == STATUS_OK)
        status = entry->opened.codec->make_hints(workspace, budget, &hints);
    else
        entry->opened = (struct opened){0};
    if (status == STATUS_NO_MEMORY)
        return status;
    uint8_t empty[EMPTY_HINTS_BYTES] = {0};
    if (!(entry->is_checked = status == STATUS_OK && hints.size <= MAX_ENTRY_BYTES - CRC_BYTES))
        hints = (struct bytes){empty, sizeof empty};
    struct bytes *bytes = &entry->bytes;
    *bytes =
        (struct bytes){scratch_alloc(&workspace->scratch, CRC_BYTES + hints.size), CRC_BYTES + hints.size};
    if (!bytes->data)
        return STATUS_NO_MEMORY;
    memcpy(bytes->data + CRC_BYTES, hints.data, hints.size);
    memcpy(bytes->data, &(uint32_t){checksum(payload, size, bytes->data, bytes->size)}, CRC_BYTES);
    return STATUS_OK;
}

static bool locate_entry(const struct rix_file *rix, int64_t row, struct byte_range *range)
{
    int64_t bounds[2];
    if (rix->storage->read(rix->storage, bounds, sizeof bounds,
                           rix->starts_at + row * (int64_t)sizeof *bounds) != STATUS_OK ||
        bounds[0] < 0 || bounds[1] < bounds[0])
        return false;
    *range = (struct byte_range){bounds[0], bounds[1] - bounds[0]};
    return range->size >= ENTRY_HEADER_BYTES && range->size <= MAX_ENTRY_BYTES;
}

void rix_read_ahead(const struct rix_file *rix, int64_t first_row, int64_t last_row)
{
    struct byte_range first, last;
    if (!locate_entry(rix, first_row, &first) || !locate_entry(rix, last_row, &last))
        return;
    first.size = MIN(last.offset + last.size - first.offset, MAX_ENTRY_BYTES);
    rix->storage->read_ahead(rix->storage, first);
}

bool rix_read_entry(const struct rix_file *rix, int64_t row, struct scratch *scratch, struct bytes *entry)
{
    struct byte_range range;
    if (!locate_entry(rix, row, &range))
        return false;
    *entry = (struct bytes){scratch_alloc(scratch, (size_t)range.size), (size_t)range.size};
    return entry->data &&
           rix->storage->read(rix->storage, entry->data, entry->size, range.offset) == STATUS_OK;
}

bool rix_find_hints(struct bytes entry, const uint8_t *payload, size_t size, struct bytes *hints)
{
    if (entry.size < ENTRY_HEADER_BYTES)
        return false;
    *hints = (struct bytes){entry.data + CRC_BYTES, entry.size - CRC_BYTES};
    return load_le32(entry.data) == checksum(payload, size, entry.data, entry.size);
}
