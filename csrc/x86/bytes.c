/* The kernels that read compressed bytes. */
#ifdef __x86_64__

#include "jpeg/lanes.h"
#include "record/crc32c.h"
#include "x86/avx2.h"

AVX2 static uint32_t crc32c_sse42(uint32_t crc, const uint8_t *data, size_t size)
{
    CRC32C_IN_STRIPES(crc, data, size, _mm_crc32_u64, _mm_crc32_u8);
}

/* Copies 64 bytes before looking at them; what follows an FF is simply written again. */
AVX2 static const uint8_t *unstuff_avx2(uint8_t **result, const uint8_t *in, const uint8_t *end)
{
    const __m256i ones = _mm256_set1_epi8(-1);
    uint8_t *out = *result;
    while (end - in > 64) {
        __m256i low = load(in), high = load(in + 32);
        store(out, low);
        store(out + 32, high);
        uint64_t found = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, ones)) |
                         (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, ones)) << 32;
        if (!found) {
            in += 64;
            out += 64;
            continue;
        }
        size_t plain = _tzcnt_u64(found);
        if (in[plain + 1])
            break;
        in += plain + 2;
        out += plain + 1;
    }
    *result = out;
    return unstuff_scalar(result, in, end);
}

/* The portable loops, compiled with shifts that need no fixed register and with byte-swapping loads. */
AVX2 static void decode_lanes_bmi2(const struct huffman_tables *tables, struct decode_lane *lanes, int count)
{
    WITH_CONSTANT_COUNT(count, decode_together, tables, lanes);
}

AVX2 static void walk_lanes_bmi2(const struct walk_tables *tables, const uint8_t *data, uint32_t *block_ends,
                                 struct walk_lane *lanes, int count)
{
    WITH_CONSTANT_COUNT(count, walk_together, tables, data, block_ends, lanes);
}

void kernels_add_bytes_avx2(struct kernels *table)
{
    table->crc32c = crc32c_sse42;
    table->unstuff = unstuff_avx2;
    table->decode_lanes = decode_lanes_bmi2;
    table->walk_lanes = walk_lanes_bmi2;
}

#endif
