/* The kernels that change colours. */
#ifdef __x86_64__

#include "image/rows.h"
#include "x86/avx2.h"

/* A shuffle looks up 16 entries, and gives zero for a negative index. So each half of the table is kept as
 * eight parts, each the exclusive or of 16 entries and the 16 before. With the index falling by 16, the parts
 * up to a pixel's own answer, and all but its entry cancels. */
AVX2 static void look_up_avx2(uint8_t *pixels, const uint8_t table[256], int count)
{
    __m256i parts[16];
    for (int part = 0; part < 16; part++)
        parts[part] =
            _mm256_xor_si256(load_twice(table + 16 * part),
                             part % 8 ? load_twice(table + 16 * (part - 1)) : _mm256_setzero_si256());
    int at = 0;
    for (; at + 32 <= count; at += 32) {
        const __m256i levels = load(pixels + at);
        __m256i index = _mm256_and_si256(levels, _mm256_set1_epi8(127));
        __m256i dark = _mm256_setzero_si256(), light = dark;
        UNROLLED
        for (int part = 0; part < 8; part++) {
            dark = _mm256_xor_si256(dark, _mm256_shuffle_epi8(parts[part], index));
            light = _mm256_xor_si256(light, _mm256_shuffle_epi8(parts[8 + part], index));
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        store(pixels + at, _mm256_blendv_epi8(dark, light, levels));
    }
    look_up_scalar(pixels + at, table, count - at);
}

void kernels_add_tones_avx2(struct kernels *table)
{
    table->look_up = look_up_avx2;
}

#endif
