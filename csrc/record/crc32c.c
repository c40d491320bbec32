#include "record/crc32c.h"

#define REFLECTED_POLYNOMIAL 0x82F63B78u

/* [n][b]: the register after byte b and n zero bytes. */
static uint32_t after_zeros[8][256];
/* [n][b]: the register after a stripe of zeros, when it started with b in byte n. */
static uint32_t after_stripe[4][256];

static uint32_t crc32c_scalar(uint32_t crc, const uint8_t *data, size_t size)
{
    for (; size >= 8; size -= 8, data += 8) {
        uint64_t word = load_le64(data) ^ crc;
        crc = 0;
        UNROLLED
        for (int byte = 0; byte < 8; byte++)
            crc ^= after_zeros[7 - byte][(word >> 8 * byte) & 255];
    }
    for (; size; size--)
        crc = (crc >> 8) ^ after_zeros[0][(crc ^ *data++) & 255];
    return crc;
}

uint32_t crc32c_skip_stripe(uint32_t crc)
{
    return after_stripe[0][crc & 255] ^ after_stripe[1][(crc >> 8) & 255] ^
           after_stripe[2][(crc >> 16) & 255] ^ after_stripe[3][crc >> 24];
}

void kernels_add_crc32c(struct kernels *table)
{
    static const uint8_t zeros[CRC_STRIPE_BYTES];
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int count = 0; count < 8; count++) {
            for (int bit = 0; bit < 8; bit++)
                crc = (crc >> 1) ^ (crc & 1 ? REFLECTED_POLYNOMIAL : 0);
            after_zeros[count][byte] = crc;
        }
    }
    for (int place = 0; place < 4; place++)
        for (uint32_t byte = 0; byte < 256; byte++)
            after_stripe[place][byte] = crc32c_scalar(byte << 8 * place, zeros, sizeof zeros);
    table->crc32c = crc32c_scalar;
}
