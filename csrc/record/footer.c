#include "record/footer.h"

#include "record/crc32c.h"

/* Its last bytes, which follow the map and the meta. */
struct __attribute__((packed)) footer_end {
    uint32_t map_size, meta_size, version, checksum;
    char magic[8];
};

enum { FOOTER_VERSION = 1 };

struct footer footer_find(const uint8_t *body, size_t size)
{
    struct footer_end end = {0};
    if (size >= sizeof end)
        memcpy(&end, body + size - sizeof end, sizeof end);
    if (memcmp(end.magic, "RECIOEXT", sizeof end.magic))
        return (struct footer){STATUS_OK, size};
    const size_t content = (size_t)end.map_size + end.meta_size, start = size - sizeof end - content;
    if (content > size - sizeof end ||
        crc32c(0, body + start, content + offsetof(struct footer_end, checksum)) != end.checksum)
        return (struct footer){STATUS_BAD_FOOTER, size};
    if (end.version != FOOTER_VERSION)
        return (struct footer){STATUS_NEWER_FOOTER, start};
    return (struct footer){STATUS_OK,    start,         body + start, body + start + end.map_size,
                           end.map_size, end.meta_size, true};
}
