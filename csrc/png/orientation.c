#include "png/orientation.h"

#include <ctype.h>
#include <stdlib.h>

#include "jpeg/exif.h"
#include "png/inflate.h"

/* The tag comes early in both kinds of profile. */
enum { MOST_TEXT_BYTES = 64 << 10, ZLIB_HEADER_BYTES = 2, PROFILE_HEADER_LINES = 3 };

struct text {
    const uint8_t *at;
    size_t size;
    bool is_compressed;
};

static void skip(struct text *text, size_t count)
{
    count = MIN(count, text->size);
    text->at += count;
    text->size -= count;
}

static void skip_past(struct text *text, int byte)
{
    const uint8_t *found = memchr(text->at, byte, text->size);
    skip(text, found ? (size_t)(found - text->at) + 1 : text->size);
}

/* Sets `text` if this is a text chunk of that keyword. */
static void find_text(const struct png_chunk *chunk, const char *keyword, struct text *text)
{
    const bool is_zipped = png_chunk_is(chunk, "zTXt"), is_international = png_chunk_is(chunk, "iTXt");
    const size_t start = strlen(keyword) + 1;
    if (!(is_zipped || is_international || png_chunk_is(chunk, "tEXt")) || chunk->size <= start ||
        memcmp(chunk->content, keyword, start))
        return;
    *text =
        (struct text){chunk->content, chunk->size, is_zipped || (is_international && chunk->content[start])};
    skip(text, start + is_zipped + 2 * is_international);
    for (int field = 0; is_international && field < 2; field++) /* a language and a translated keyword */
        skip_past(text, 0);
}

/* ImageMagick writes an empty line, the profile's name, its size, and then lines of hexadecimal digits. */
static int profile_orientation(struct text text, uint8_t room[MOST_TEXT_BYTES])
{
    for (int line = 0; line < PROFILE_HEADER_LINES; line++)
        skip_past(&text, '\n');
    size_t digits = 0;
    for (size_t at = 0; at < text.size && digits < 2 * MOST_TEXT_BYTES; at++) {
        const int letter = tolower(text.at[at]), value = isdigit(letter) ? letter - '0' : letter - 'a' + 10;
        if (isxdigit(letter)) {
            room[digits / 2] = (uint8_t)(digits % 2 ? room[digits / 2] | value : value << 4);
            digits++;
        }
    }
    return exif_orientation(room, digits / 2);
}

static enum status orientation_in(struct text text, bool is_xmp, int *orientation)
{
    struct {
        struct inflater inflater;
        uint8_t input[MOST_TEXT_BYTES + INFLATE_PADDING], output[MOST_TEXT_BYTES + INFLATE_OVERSHOOT];
    } *room = malloc(sizeof *room);
    if (!room)
        return STATUS_NO_MEMORY;
    if (text.is_compressed) {
        skip(&text, ZLIB_HEADER_BYTES);
        const size_t size = MIN(text.size, MOST_TEXT_BYTES);
        memset((uint8_t *)memcpy(room->input, text.at, size) + size, 0, INFLATE_PADDING);
        inflater_init(&room->inflater, room->input, size, room->output);
        const bool is_sound = inflate_until(&room->inflater, room->output + MOST_TEXT_BYTES) == STATUS_OK;
        text = (struct text){room->output, is_sound ? (size_t)(room->inflater.out - room->output) : 0};
    }
    *orientation = is_xmp ? xmp_orientation(text.at, text.size) : profile_orientation(text, room->input);
    free(room);
    return STATUS_OK;
}

enum status png_orientation(const uint8_t *data, size_t size, bool reads_profiles, int *orientation)
{
    struct text exif = {0}, profile = {0}, xmp = {0};
    struct png_chunk chunk;
    for (const uint8_t *at = data + MIN(size, sizeof PNG_SIGNATURE - 1);
         png_next_chunk(&at, data + size, &chunk) && !png_chunk_is(&chunk, "IEND");) {
        if (png_chunk_is(&chunk, "eXIf"))
            exif = (struct text){chunk.content, chunk.size};
        find_text(&chunk, "exif", &exif);
        find_text(&chunk, "Raw profile type exif", &profile);
        find_text(&chunk, "XML:com.adobe.xmp", &xmp);
    }
    int stated = exif_orientation(exif.at, exif.size);
    if (reads_profiles && !exif.size && profile.size)
        TRY(orientation_in(profile, false, &stated));
    if (reads_profiles && !stated && xmp.size)
        TRY(orientation_in(xmp, true, &stated));
    *orientation = MAX(stated, 1);
    return STATUS_OK;
}
