/* A Feistel network permutes the next power of two; applying it until the value is in range again (cycle
 * walking) permutes the range. */
#include "batch/order.h"

#include "base/random.h"

/* A network on very few bits has too few round functions to reach all orders evenly. */
enum { MIN_BITS = 8, ROUNDS = 8 };

static uint64_t feistel(uint64_t value, int bits, uint64_t key)
{
    int low_bits = bits / 2;
    for (int round = 0; round < ROUNDS; round++, low_bits = bits - low_bits) {
        int high_bits = bits - low_bits;
        uint64_t low = value & (((uint64_t)1 << low_bits) - 1);
        uint64_t noise = random_scramble((key += RANDOM_INCREMENT) ^ low) >> (64 - high_bits);
        value = low << high_bits | ((value >> low_bits) ^ noise);
    }
    return value;
}

void order_permute(int64_t *values, size_t count, uint64_t size, uint64_t key)
{
    int bits = MIN_BITS;
    while (bits < 63 && (uint64_t)1 << bits < size)
        bits++;
    for (size_t index = 0; index < count; index++) {
        uint64_t value = (uint64_t)values[index];
        if (value >= size)
            continue;
        do
            value = feistel(value, bits, key);
        while (value >= size);
        values[index] = (int64_t)value;
    }
}

void order_pick_distinct(int64_t *members, const double *fractions, size_t picks, int64_t size,
                         int64_t *taken)
{
    for (int64_t turn = 0; turn < (int64_t)picks; turn++) {
        if (turn >= size) {
            members[turn] = members[turn % size];
            continue;
        }
        /* `taken` ascends, and taken[i] - i members before taken[i] are free. */
        int64_t free_before = (int64_t)(fractions[turn] * (double)(size - turn)), low = 0, high = turn;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            if (taken[middle] - middle <= free_before)
                low = middle + 1;
            else
                high = middle;
        }
        memmove(taken + low + 1, taken + low, (size_t)(turn - low) * sizeof *taken);
        members[turn] = taken[low] = free_before + low;
    }
}
