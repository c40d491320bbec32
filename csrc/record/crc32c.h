/* CRC-32C (Castagnoli), which x86 and Arm compute in hardware. */
#ifndef RECIO_RECORD_CRC32C_H
#define RECIO_RECORD_CRC32C_H

#include "kernels.h"

/* The instruction has a latency of three, so hardware kernels run three stripes of this size at once. */
enum { CRC_STRIPE_BYTES = 1024 };

/* The register after CRC_STRIPE_BYTES zero bytes; this is what joins the stripes. */
uint32_t crc32c_skip_stripe(uint32_t crc);

static inline uint32_t crc32c(uint32_t so_far, const void *data, size_t size)
{
    return ~kernels.crc32c(~so_far, data, size);
}

/* The body of a hardware kernel, given its instructions for eight bytes and for one. */
#define CRC32C_IN_STRIPES(crc, data, size, add_word, add_byte)                                               \
    for (; size >= 3 * CRC_STRIPE_BYTES; size -= 3 * CRC_STRIPE_BYTES, data += 3 * CRC_STRIPE_BYTES) {       \
        uint64_t first = crc, second = 0, third = 0;                                                         \
        for (int at = 0; at < CRC_STRIPE_BYTES; at += 8) {                                                   \
            first = add_word(first, load_le64(data + at));                                                   \
            second = add_word(second, load_le64(data + at + CRC_STRIPE_BYTES));                              \
            third = add_word(third, load_le64(data + at + 2 * CRC_STRIPE_BYTES));                            \
        }                                                                                                    \
        crc = crc32c_skip_stripe(crc32c_skip_stripe(first) ^ second) ^ third;                                \
    }                                                                                                        \
    for (; size >= 8; size -= 8, data += 8)                                                                  \
        crc = add_word(crc, load_le64(data));                                                                \
    for (; size; size--)                                                                                     \
        crc = add_byte(crc, *data++);                                                                        \
    return crc

#endif
