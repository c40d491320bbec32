#include "jpeg/exif.h"

enum { ORIENTATION_TAG = 0x0112, TYPE_SHORT = 3, TYPE_LONG = 4, FIELD_BYTES = 12, UPRIGHT = 1 };

static uint32_t load_number(const uint8_t *at, int bytes, bool big_endian)
{
    uint32_t number = 0;
    for (int index = 0; index < bytes; index++)
        number = number << 8 | at[big_endian ? index : bytes - 1 - index];
    return number;
}

int exif_orientation(const uint8_t *tiff, size_t size)
{
    for (; size >= 6 && !memcmp(tiff, "Exif\0", 6); size -= 6)
        tiff += 6;
    if (size < 8 || (memcmp(tiff, "II*\0", 4) && memcmp(tiff, "MM\0*", 4)))
        return 0;
    bool big_endian = tiff[0] == 'M';
    size_t at = load_number(tiff + 4, 4, big_endian);
    if (at + 2 > size)
        return 0;
    uint32_t fields = load_number(tiff + at, 2, big_endian);
    for (at += 2; fields && at + FIELD_BYTES <= size; fields--, at += FIELD_BYTES) {
        uint32_t type = load_number(tiff + at + 2, 2, big_endian);
        if (load_number(tiff + at, 2, big_endian) == ORIENTATION_TAG &&
            (type == TYPE_SHORT || type == TYPE_LONG)) {
            uint32_t value = load_number(tiff + at + 8, type == TYPE_SHORT ? 2 : 4, big_endian);
            return value >= 1 && value <= 8 ? (int)value : UPRIGHT;
        }
    }
    return 0;
}

/* It is an attribute or an element. */
int xmp_orientation(const uint8_t *xmp, size_t size)
{
    static const char NAME[] = "tiff:Orientation";
    const uint8_t *at = size ? memmem(xmp, size, NAME, sizeof NAME - 1) : NULL;
    if (!at || size - (size_t)(at - xmp) < sizeof NAME + 2)
        return 0;
    at += sizeof NAME - 1;
    const int digit = at[0] == '>' ? at[1] : at[0] == '=' ? at[2] : 0;
    return digit >= '1' && digit <= '8' ? digit - '0' : 0;
}
