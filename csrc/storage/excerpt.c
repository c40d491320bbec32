#include "storage/excerpt.h"

static enum status read_range(struct storage *storage, void *into, size_t size, int64_t offset)
{
    const struct excerpt *excerpt = (struct excerpt *)storage;
    const uint64_t start = (uint64_t)offset - (uint64_t)excerpt->offset;
    if (start >= excerpt->bytes.size || size > excerpt->bytes.size - start)
        return excerpt->whole->read(excerpt->whole, into, size, offset);
    memcpy(into, excerpt->bytes.data + start, size);
    return STATUS_OK;
}

static enum status measure(struct storage *storage, int64_t *size)
{
    struct storage *whole = ((struct excerpt *)storage)->whole;
    return whole->measure(whole, size);
}

struct storage *excerpt_init(struct excerpt *excerpt, struct storage *whole, int64_t offset,
                             struct bytes bytes)
{
    *excerpt = (struct excerpt){{read_range, measure}, whole, offset, bytes};
    return &excerpt->storage;
}
