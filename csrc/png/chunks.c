#include "png/chunks.h"

#include "png/inflate.h"

enum { SIGNATURE_BYTES = sizeof PNG_SIGNATURE - 1, HEADER_BYTES = 13, BEST_DEFLATE_RATIO = 1032 };

bool png_next_chunk(const uint8_t **at, const uint8_t *end, struct png_chunk *chunk)
{
    if (end - *at < 8)
        return false;
    const size_t claimed = load_be32(*at), left = (size_t)(end - *at) - 8;
    *chunk = (struct png_chunk){*at + 4, *at + 8, MIN(claimed, left), claimed + 4 <= left};
    *at = chunk->is_whole ? chunk->content + claimed + 4 : end;
    return true;
}

static uint32_t crc_steps[256];

__attribute__((constructor)) static void find_crc_steps(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        crc_steps[byte] = crc;
    }
}

/* For short chunks. The pixels have the stream's own checksum. */
static bool is_intact(const struct png_chunk *chunk)
{
    uint32_t crc = UINT32_MAX;
    for (const uint8_t *at = chunk->type; at < chunk->content + chunk->size; at++)
        crc = crc >> 8 ^ crc_steps[(crc ^ *at) & 255];
    return chunk->is_whole && ~crc == load_be32(chunk->content + chunk->size);
}

static enum status parse_header(const struct png_chunk *chunk, struct png_header *header)
{
    /* By colour type; the depths are a mask. */
    static const uint8_t CHANNELS[] = {1, 0, 3, 1, 2, 0, 4}, DEPTHS[] = {31, 0, 24, 15, 24, 0, 24};
    if (!png_chunk_is(chunk, "IHDR") || chunk->size != HEADER_BYTES || !is_intact(chunk))
        return STATUS_DECLINED;
    const uint8_t *at = chunk->content;
    const uint32_t width = load_be32(at), height = load_be32(at + 4);
    const int depth = at[8], color = at[9];
    if (!width || !height || (width | height) > INT32_MAX || color > PNG_RGB_ALPHA || depth & (depth - 1) ||
        !(depth & DEPTHS[color]) || at[10] || at[11] || at[12] > 1)
        return STATUS_DECLINED;
    *header = (struct png_header){(int)width, (int)height, color, depth, CHANNELS[color], at[12]};
    return (int64_t)width * height > MAX_PIXELS ? STATUS_TOO_MANY_PIXELS : STATUS_OK;
}

enum status png_parse(const uint8_t *data, size_t size, struct png_header *header, struct scratch *scratch)
{
    *header = (struct png_header){0};
    const uint8_t *at = data + MIN(size, SIGNATURE_BYTES), *end = data + size;
    struct png_chunk chunk;
    TRY(png_next_chunk(&at, end, &chunk) ? parse_header(&chunk, header) : STATUS_DECLINED);
    uint8_t *stream = scratch_alloc(scratch, size + INFLATE_PADDING);
    if (!(header->stream = stream))
        return STATUS_NO_MEMORY;
    while (png_next_chunk(&at, end, &chunk) && !png_chunk_is(&chunk, "IEND")) {
        if (png_chunk_is(&chunk, "IDAT")) {
            memcpy(stream + header->stream_size, chunk.content, chunk.size);
            header->stream_size += chunk.size;
        } else if (png_chunk_is(&chunk, "PLTE") && header->color == PNG_PALETTE && !header->stream_size) {
            if (chunk.size > 3 * 256 || !is_intact(&chunk))
                return STATUS_DECLINED;
            header->palette = chunk.content;
            header->palette_size = (int)chunk.size / 3;
        } else if (png_chunk_is(&chunk, "tRNS") && !header->stream_size && is_intact(&chunk)) {
            header->transparency = chunk.content;
            header->transparency_size = chunk.size;
        }
    }
    memset(stream + header->stream_size, 0, INFLATE_PADDING);
    /* Checked before anyone allocates for the size that the header claims. */
    const int64_t bits = (int64_t)header->width * header->height * header->channels * header->depth;
    if (bits / 8 > (int64_t)header->stream_size * BEST_DEFLATE_RATIO || header->stream_size < 2)
        return STATUS_PNG_CUT_SHORT;
    return header->color == PNG_PALETTE && !header->palette_size ? STATUS_DECLINED : STATUS_OK;
}
