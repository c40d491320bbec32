#include "record/footer.h"

#include "record/crc32c.h"

/* Its last bytes, which follow the map and the meta. */
struct __attribute__((packed)) footer_end {
    uint32_t map_size, meta_size, version, checksum;
    char magic[8];
};

size_t size_before_footer(const uint8_t *body, size_t size)
{
    struct footer_end end;
    if (size < sizeof end)
        return size;
    memcpy(&end, body + size - sizeof end, sizeof end);
    const size_t content = (size_t)end.map_size + end.meta_size;
    if (memcmp(end.magic, "RECIOEXT", sizeof end.magic) || content > size - sizeof end)
        return size;
    const size_t start = size - sizeof end - content;
    return crc32c(0, body + start, content + offsetof(struct footer_end, checksum)) == end.checksum ? start
                                                                                                    : size;
}
