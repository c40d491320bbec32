#include "record/footer.h"

#include "record/crc32c.h"

/* Its last bytes, which follow the map and the meta. */
struct __attribute__((packed)) footer_end {
    uint32_t map_size, meta_size, version, checksum;
    char magic[8];
};

/* What follows a second picture, which lies between the image and the rest. */
struct __attribute__((packed)) pair_end {
    uint32_t size, checksum;
    char magic[8];
};

enum { FOOTER_VERSION = 1 };

static struct footer find_map_and_meta(const uint8_t *body, size_t size)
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
    return (struct footer){STATUS_OK,
                           start,
                           body + start,
                           body + start + end.map_size,
                           .map_size = end.map_size,
                           end.meta_size,
                           .has_checksum = true};
}

struct footer footer_find(const uint8_t *body, size_t size)
{
    struct footer footer = find_map_and_meta(body, size);
    struct pair_end end = {0};
    if (footer.status == STATUS_OK && footer.image_size >= sizeof end)
        memcpy(&end, body + footer.image_size - sizeof end, sizeof end);
    if (memcmp(end.magic, "RECIOTWO", sizeof end.magic))
        return footer;
    const size_t before = footer.image_size - sizeof end;
    if (end.size > before || crc32c(0, body + before - end.size, end.size + sizeof end.size) != end.checksum)
        return (struct footer){STATUS_BAD_FOOTER, footer.image_size};
    footer.image_size = before - end.size;
    footer.pair = body + footer.image_size;
    footer.pair_size = end.size;
    return footer;
}
