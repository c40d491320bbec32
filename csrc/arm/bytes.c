/* The kernels that read compressed bytes. */
#ifdef __aarch64__

#include "arm/neon.h"
#include "jpeg/lanes.h"
#include "record/crc32c.h"

#ifdef __linux__
#include <sys/auxv.h>
#endif

/* Older compilers declare the ACLE names only when the whole file may use the instructions. */
#ifdef __clang__
#define WITH_CRC __attribute__((target("crc")))
#define ADD_WORD __builtin_arm_crc32cd
#define ADD_BYTE __builtin_arm_crc32cb
#else
#define WITH_CRC __attribute__((target("+crc")))
#define ADD_WORD __builtin_aarch64_crc32cx
#define ADD_BYTE __builtin_aarch64_crc32cb
#endif

static bool has_crc(void)
{
#if defined(__ARM_FEATURE_CRC32)
    return true;
#elif defined(__linux__)
    return getauxval(AT_HWCAP) & HWCAP_CRC32;
#else
    return false;
#endif
}

WITH_CRC static uint32_t crc32c_armv8(uint32_t crc, const uint8_t *data, size_t size)
{
    CRC32C_IN_STRIPES(crc, data, size, ADD_WORD, ADD_BYTE);
}

/* Copies 16 bytes before looking at them; what follows an FF is simply written again. */
static const uint8_t *unstuff_neon(uint8_t **result, const uint8_t *in, const uint8_t *end)
{
    uint8_t *out = *result;
    while (end - in > 16) {
        uint8x16_t bytes = vld1q_u8(in);
        vst1q_u8(out, bytes);
        /* Narrowing leaves four bits for each byte. */
        uint8x8_t nibbles = vshrn_n_u16(vreinterpretq_u16_u8(vceqq_u8(bytes, vdupq_n_u8(0xFF))), 4);
        uint64_t found = vget_lane_u64(vreinterpret_u64_u8(nibbles), 0);
        if (!found) {
            in += 16;
            out += 16;
            continue;
        }
        size_t plain = (size_t)__builtin_ctzll(found) / 4;
        if (in[plain + 1])
            break;
        in += plain + 2;
        out += plain + 1;
    }
    *result = out;
    return unstuff_scalar(result, in, end);
}

void kernels_add_bytes_neon(struct kernels *table)
{
    if (has_crc())
        table->crc32c = crc32c_armv8;
    table->unstuff = unstuff_neon;
}

#endif
