#include "record/record.h"

enum { FRAME_HEADER_BYTES = 8, LENGTH_BITS = 29 };
enum { WHOLE, FIRST_PIECE, MIDDLE_PIECE, LAST_PIECE };
enum { FLAG_AT = 0, LABEL_AT = 4, ID_AT = 8 };
/* Above this, a length is compared with the file's size before anyone allocates for it. */
enum { SUSPICIOUS_BYTES = 4 << 20 };

static const uint8_t MAGIC[4] = {0x0A, 0x23, 0xD7, 0xCE};

struct frame {
    int kind;
    size_t length;
    int64_t data, next;
};

static enum status read_frame(struct storage *storage, int64_t offset, struct frame *frame)
{
    uint8_t header[FRAME_HEADER_BYTES];
    TRY(storage->read(storage, header, sizeof header, offset));
    if (memcmp(header, MAGIC, sizeof MAGIC))
        return STATUS_NO_RECORD;
    uint32_t word = load_le32(header + sizeof MAGIC);
    frame->kind = (int)(word >> LENGTH_BITS);
    frame->length = word & MAX_PAYLOAD_BYTES;
    frame->data = offset + FRAME_HEADER_BYTES;
    frame->next = frame->data + (int64_t)ROUND_UP(frame->length, 4);
    return STATUS_OK;
}

enum status record_measure(struct storage *storage, int64_t offset, struct record_extent *extent)
{
    struct frame frame;
    TRY(read_frame(storage, offset, &frame));
    if (frame.kind > FIRST_PIECE)
        return STATUS_NO_RECORD;
    *extent = (struct record_extent){.offset = offset, .size = frame.length, .split = frame.kind != WHOLE};
    while (extent->split && frame.kind != LAST_PIECE) {
        enum status status = read_frame(storage, frame.next, &frame);
        if (status != STATUS_OK)
            return status == STATUS_NO_RECORD ? STATUS_BROKEN_PIECES : status;
        extent->size += sizeof MAGIC + frame.length;
        if ((frame.kind != MIDDLE_PIECE && frame.kind != LAST_PIECE) || extent->size > MAX_PAYLOAD_BYTES)
            return STATUS_BROKEN_PIECES;
    }
    extent->data_end = frame.data + (int64_t)frame.length;
    extent->end = frame.next;
    if (extent->size > SUSPICIOUS_BYTES) {
        int64_t file_size;
        TRY(storage->measure(storage, &file_size));
        if (extent->data_end > file_size)
            return STATUS_FILE_ENDS;
    }
    return STATUS_OK;
}

enum status record_read(struct storage *storage, const struct record_extent *extent, uint8_t *into,
                        size_t size)
{
    assert(size <= extent->size);
    if (!extent->split)
        return storage->read(storage, into, size, extent->offset + FRAME_HEADER_BYTES);
    struct frame frame = {.next = extent->offset};
    for (size_t done = 0; done < size;) {
        TRY(read_frame(storage, frame.next, &frame));
        size_t count = MIN(frame.length, size - done);
        TRY(storage->read(storage, into + done, count, frame.data));
        done += count;
        /* The writer dropped the magic word at each cut. */
        count = MIN(sizeof MAGIC, size - done);
        memcpy(into + done, MAGIC, count);
        done += count;
    }
    return STATUS_OK;
}

enum status record_parse(const uint8_t *payload, size_t size, struct image_record *record)
{
    if (size < RECORD_HEADER_BYTES)
        return STATUS_BAD_HEADER;
    uint32_t flag = load_le32(payload + FLAG_AT);
    size_t body_at = RECORD_HEADER_BYTES + sizeof(float) * flag;
    if (flag > MAX_LABELS || body_at > size)
        return STATUS_BAD_HEADER;
    record->labels = payload + (flag ? RECORD_HEADER_BYTES : LABEL_AT);
    record->label_count = flag ? flag : 1;
    record->id = load_le64(payload + ID_AT);
    record->body = payload + body_at;
    record->body_size = size - body_at;
    return STATUS_OK;
}

enum status record_summarize(struct storage *storage, int64_t file_size, int64_t offset,
                             struct record_summary *summary)
{
    struct record_extent extent;
    TRY(record_measure(storage, offset, &extent));
    if (extent.data_end > file_size)
        return STATUS_FILE_ENDS;
    uint8_t start[RECORD_HEADER_BYTES + sizeof(float)];
    TRY(record_read(storage, &extent, start, MIN(sizeof start, extent.size)));
    *summary = (struct record_summary){.end = extent.end, .body_size = -1};
    uint32_t flag = extent.size >= RECORD_HEADER_BYTES ? load_le32(start + FLAG_AT) : UINT32_MAX;
    size_t body_at = RECORD_HEADER_BYTES + sizeof(float) * flag;
    if (flag <= MAX_LABELS && body_at <= extent.size) {
        summary->id = load_le64(start + ID_AT);
        memcpy(&summary->label, start + (flag ? RECORD_HEADER_BYTES : LABEL_AT), sizeof(float));
        summary->label_count = flag ? flag : 1;
        summary->body_size = (int32_t)(extent.size - body_at);
    }
    return STATUS_OK;
}
