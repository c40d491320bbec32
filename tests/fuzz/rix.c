/* The entries of a .rix. Input: a seed, the payload's size (uint16), the payload, and a file that begins with
 * its `starts` column. The first entry's checksum is usually made right, as a forger could. */
#include "record/crc32c.h"
#include "target.h"

static void forge_checksum(uint8_t *file, size_t size, const uint8_t *payload, size_t payload_size)
{
    uint64_t start = load_le64(file), end = load_le64(file + sizeof start);
    if (end > size || start > end || end - start < ENTRY_HINTS_AT)
        return;
    uint32_t crc =
        crc32c(crc32c(0, payload, payload_size), file + start + ENTRY_HINTS_AT, end - start - ENTRY_HINTS_AT);
    memcpy(file + start, &crc, sizeof crc);
}

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random) || size < 2 || size < 2 + load_le16(data) + 2 * sizeof(int64_t))
        return 0;
    size_t payload_size = load_le16(data), file_size = size - 2 - payload_size;
    uint8_t *payload = memcpy(malloc(payload_size), data + 2, payload_size);
    uint8_t *file = memcpy(malloc(file_size), data + 2 + payload_size, file_size);
    if (between(&random, 0, 7))
        forge_checksum(file, file_size, payload, payload_size);
    struct rix_file rix = {file_holding(file, file_size), 0};
    free(file);
    rix_read_ahead(&rix, between(&random, 0, 2), between(&random, 0, 2));

    struct image_record record;
    struct bytes entry, hints;
    if (record_parse(payload, payload_size, &record) == STATUS_OK &&
        rix_read_entry(&rix, !between(&random, 0, 7), &workspace->scratch, &entry) &&
        rix_find_hints(entry, payload, payload_size, &hints)) {
        const struct output *output = random_output(&(struct random_output){0}, &random, LONGEST_SIDE);
        free(render_with(workspace, output, record.body, record.body_size, hints).pixels);
    }
    scratch_reset(&workspace->scratch);
    free(payload);
    return 0;
}
