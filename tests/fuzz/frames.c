/* The frames and image headers of a .rec. Input: an offset as an .idx could give it, then the file. */
#include "target.h"

/* Returns where to look next. */
static int64_t check_record(struct storage *file, int64_t offset, size_t file_size)
{
    struct record_extent extent;
    struct record_summary summary;
    enum status status = record_measure(file, offset, &extent);
    assert(status != STATUS_READ_FAILED); /* that would blame the disk */
    enum status summarized = record_summarize(file, (int64_t)file_size, offset, &summary);
    if (status != STATUS_OK) {
        assert(summarized == status);
        return offset;
    }
    assert(extent.end > offset && extent.size <= MAX(file_size, 4 << 20));
    uint8_t *payload = malloc(extent.size);
    status = record_read(file, &extent, payload, extent.size);
    assert(summarized == status); /* what a scan calls intact can be read */
    if (status == STATUS_OK) {
        struct image_record record;
        assert(summary.end == extent.end);
        if (record_parse(payload, extent.size, &record) == STATUS_OK) {
            assert(record.labels + record.label_count * sizeof(float) <= record.body);
            assert(record.body + record.body_size == payload + extent.size);
            assert(summary.body_size == (int64_t)record.body_size && summary.id == record.id);
            assert(summary.label_count == record.label_count);
            assert(!memcmp(&summary.label, record.labels, sizeof(float)));
        } else {
            assert(summary.body_size == -1);
        }
    }
    free(payload);
    return extent.end;
}

FUZZ_TARGET
{
    if (size < sizeof(int64_t))
        return 0;
    struct storage *file = file_holding(data + sizeof(int64_t), size -= sizeof(int64_t));
    check_record(file, (int64_t)(load_le64(data) & INT64_MAX), size);
    for (int64_t offset = 0, next; (next = check_record(file, offset, size)) > offset;)
        offset = next;
    return 0;
}
