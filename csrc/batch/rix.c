#include "batch/rix.h"

#include "record/crc32c.h"
#include "record/record.h"

enum {
    CRC_BYTES = 4,
    ENTRY_HEADER_BYTES = 8, /* the checksum and the step */
    COLUMN_BYTES = 36,      /* what a record costs in the columns */
    BUDGET_PER_MILLE = 35,  /* of the record's size */
    MIN_STEP = 4,
    MAX_ENTRY_BYTES = 16 << 20,
};

static uint32_t checksum(const uint8_t *payload, size_t size, const uint8_t *entry, size_t entry_size)
{
    return crc32c(crc32c(0, payload, size), entry + CRC_BYTES, entry_size - CRC_BYTES);
}

/* As many points as the budget allows, but always one for each row. */
static int choose_step(const struct jpeg_header *header, size_t record_size)
{
    int64_t budget = (int64_t)record_size * BUDGET_PER_MILLE / 1000 - COLUMN_BYTES - ENTRY_HEADER_BYTES;
    int64_t per_row = MAX(budget / (int64_t)sizeof(struct seek_point) / header->mcus_down, 1);
    return (int)MIN(MAX(CEIL_DIV(header->mcus_across, per_row), MIN_STEP), header->mcus_across);
}

enum status rix_make_entry(struct workspace *workspace, const uint8_t *payload, size_t size, uint8_t **entry,
                           size_t *entry_size)
{
    const struct jpeg_header *header = &workspace->jpeg.header;
    struct image_record record;
    uint32_t step = 0;
    size_t count = 0;
    if (record_parse(payload, size, &record) == STATUS_OK &&
        jpeg_open(&workspace->jpeg, record.body, record.body_size, &workspace->scratch) == STATUS_OK) {
        step = (uint32_t)choose_step(header, size);
        count = (size_t)header->mcus_down * CEIL_DIV(header->mcus_across, step);
    }
    *entry = scratch_alloc(&workspace->scratch, ENTRY_HEADER_BYTES + count * sizeof(struct seek_point));
    if (!*entry)
        return STATUS_NO_MEMORY;
    if (step) {
        enum status status =
            jpeg_find_seek_points(&workspace->jpeg, (int)step, (void *)(*entry + ENTRY_HEADER_BYTES));
        if (status == STATUS_NO_MEMORY)
            return status;
        if (status != STATUS_OK)
            count = step = 0;
    }
    *entry_size = ENTRY_HEADER_BYTES + count * sizeof(struct seek_point);
    memcpy(*entry + CRC_BYTES, &step, sizeof step);
    uint32_t crc = checksum(payload, size, *entry, *entry_size);
    memcpy(*entry, &crc, sizeof crc);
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

bool rix_apply_entry(struct workspace *workspace, const struct rix_file *rix, int64_t row,
                     const uint8_t *payload, size_t size)
{
    struct byte_range range;
    if (!locate_entry(rix, row, &range))
        return false;
    size_t entry_size = (size_t)range.size;
    uint8_t *entry = scratch_alloc(&workspace->scratch, entry_size);
    if (!entry || rix->storage->read(rix->storage, entry, entry_size, range.offset) != STATUS_OK ||
        load_le32(entry) != checksum(payload, size, entry, entry_size))
        return false;
    uint32_t step = load_le32(entry + CRC_BYTES);
    return !step || jpeg_use_seek_points(&workspace->jpeg, (void *)(entry + ENTRY_HEADER_BYTES),
                                         (entry_size - ENTRY_HEADER_BYTES) / sizeof(struct seek_point), step);
}
