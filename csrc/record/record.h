/* Reading the records of a .rec (docs/formats.md) from its storage. */
#ifndef RECIO_RECORD_RECORD_H
#define RECIO_RECORD_RECORD_H

#include "storage/storage.h"

enum { RECORD_HEADER_BYTES = 24, MAX_LABELS = 1 << 20, MAX_PAYLOAD_BYTES = (1 << 29) - 1 };

/* Where a record lies. `size` is that of the payload once its pieces are joined. */
struct record_extent {
    int64_t offset, data_end, end; /* padding lies between the last two */
    size_t size;
    bool split;
};

/* The parts of an image record's payload. */
struct image_record {
    const uint8_t *labels; /* float32 */
    uint32_t label_count;
    uint64_t id;
    const uint8_t *body;
    size_t body_size;
};

enum status record_measure(struct storage *storage, int64_t offset, struct record_extent *extent);
/* Reads the first `size` bytes of the payload. */
enum status record_read(struct storage *storage, const struct record_extent *extent, uint8_t *into,
                        size_t size);
enum status record_parse(const uint8_t *payload, size_t size, struct image_record *record);

/* What the start of a record says. Mirrored by SUMMARY in recio/_recordio/frames.py. */
struct record_summary {
    int64_t end;
    uint64_t id;
    float label;
    int32_t body_size; /* -1: the payload is no image record */
    int64_t label_count;
};

/* A file may lack its last padding, but no byte of a payload. */
enum status record_summarize(struct storage *storage, int64_t file_size, int64_t offset,
                             struct record_summary *summary);

#endif
