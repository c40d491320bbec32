#include "record/idx.h"

enum { MAX_DIGITS = 18 };

/* The text ends in a line feed, which stops the loop. */
static const uint8_t *parse_number(const uint8_t *at, int64_t *number)
{
    const uint8_t *start = at;
    uint64_t value = 0;
    for (; (unsigned)(*at - '0') < 10; at++)
        value = value * 10 + (uint64_t)(*at - '0');
    *number = (int64_t)value;
    ptrdiff_t digits = at - start;
    return digits == 0 || digits > MAX_DIGITS ? NULL : at;
}

ptrdiff_t idx_parse(const uint8_t *text, size_t size, int64_t *keys, int64_t *offsets, size_t capacity)
{
    if (size && text[size - 1] != '\n')
        return -1;
    size_t count = 0;
    for (const uint8_t *at = text; at < text + size; count++) {
        if (count == capacity || !(at = parse_number(at, &keys[count])) || *at++ != '\t')
            return -1;
        if (!(at = parse_number(at, &offsets[count])))
            return -1;
        at += *at == '\r';
        if (*at++ != '\n')
            return -1;
    }
    return (ptrdiff_t)count;
}
