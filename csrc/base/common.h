/* Small helpers that every part of the core uses. */
#ifndef RECIO_BASE_COMMON_H
#define RECIO_BASE_COMMON_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8
#error "recio needs a 64-bit little-endian machine"
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* about copies of loops that are never used */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNUSED __attribute__((unused))
/* These evaluate their arguments twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define CEIL_DIV(value, divisor) (((value) + (divisor)-1) / (divisor))
#define ROUND_UP(value, multiple) (CEIL_DIV(value, multiple) * (multiple))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MAX_PIXELS = 1 << 28,
    MAX_PLANES = 3,
    /* Kernels work in whole vectors, so they may touch this many bytes past a row in scratch memory. */
    ROW_SLACK = 64,
};

struct rect {
    int x, y, width, height;
};

struct bytes {
    uint8_t *data;
    size_t size;
};

#define DEFINE_LOAD(name, type)                                                                              \
    ALWAYS_INLINE type name(const void *from)                                                                \
    {                                                                                                        \
        type value;                                                                                          \
        memcpy(&value, from, sizeof value);                                                                  \
        return value;                                                                                        \
    }
DEFINE_LOAD(load_le16, uint16_t)
DEFINE_LOAD(load_le32, uint32_t)
DEFINE_LOAD(load_le64, uint64_t)

ALWAYS_INLINE uint16_t load_be16(const void *from)
{
    return __builtin_bswap16(load_le16(from));
}

ALWAYS_INLINE uint32_t load_be32(const void *from)
{
    return __builtin_bswap32(load_le32(from));
}

ALWAYS_INLINE uint64_t load_be64(const void *from)
{
    return __builtin_bswap64(load_le64(from));
}

ALWAYS_INLINE uint8_t clamp_byte(int value)
{
    return (uint8_t)CLAMP(value, 0, 255);
}

static inline bool is_gray(const uint8_t color[MAX_PLANES])
{
    return color[0] == color[1] && color[1] == color[2];
}

#endif
