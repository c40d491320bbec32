/* A Huffman decoder that starts at a wrong bit falls into step with the true one after a while. So a stretch
 * of the scan is cut into parts that are walked at once, all but the first from a guess. Then the parts are
 * joined: once the true walk starts an MCU at a bit where a guessing lane did too, the rest of that lane is
 * true. Wrong guesses cost time, never correctness. */
#include "jpeg/walk.h"

#include "jpeg/lanes.h"
#include "kernels.h"

enum {
    LOG_BLOCKS = 1 << 14,
    LOG_STRIDE = LOG_BLOCKS + ROUND_UP(LANE_OVERSHOOT_BLOCKS,
                                       MAX_MCU_BLOCKS), /* a lane overshoots, and starts on a whole MCU */
    /* Below this many MCUs a lane, getting into step costs more than the lanes gain. */
    MIN_LANE_MCUS = 10,
    MAX_PART_BITS = WALK_POSITION_MASK / (2 * MAX_LANES),
};

/* The whole MCUs that one lane walked. Cursors are too short for a whole scan, so they count from `origin`.
 */
struct trail {
    uint32_t origin, start;
    int first_block; /* in the log */
    int mcu_count;
    bool broken;
};

struct walker {
    const struct jpeg_header *header;
    const struct huffman_tables *tables;
    const struct walk_tables *walk_tables;
    const uint8_t *data;
    uint32_t *log;

    struct seek_point here; /* the start of the next MCU */
    int mcu, end_mcu;

    const struct seek_grid *grid;
    struct seek_point *next_point;
    int point_row, point_column, point_mcu;
};

static void aim_at_point(struct walker *walker, int row, int column)
{
    if (column >= walker->header->mcus_across) {
        row++;
        column = walker->grid->first_column;
    }
    walker->point_row = row;
    walker->point_column = column;
    walker->point_mcu = row < walker->grid->end_row ? row * walker->header->mcus_across + column : -1;
}

ALWAYS_INLINE uint32_t block_end(const struct walker *walker, const struct trail *trail, int block)
{
    return trail->origin + (walker->log[trail->first_block + block] & WALK_POSITION_MASK);
}

static uint32_t mcu_start(const struct walker *walker, const struct trail *trail, int index)
{
    const struct mcu_layout *mcu = &walker->tables->mcu;
    return index ? block_end(walker, trail, (index - 1) * mcu->padded_blocks + mcu->blocks - 1)
                 : trail->start;
}

ALWAYS_INLINE int dc_difference(const struct walker *walker, int block, uint32_t position)
{
    const struct huffman_tables *tables = walker->tables;
    uint64_t bits = bits_at(walker->data, position);
    const struct huffman_entry *entry =
        huffman_look_up(tables, tables->states[block * DECODE_BLOCK_BYTES].table, bits);
    if (UNLIKELY(!entry->shift)) {
        struct huffman_entry slow = huffman_decode_slowly(tables, (size_t)block, 0, bits);
        return huffman_value(&slow, bits);
    }
    return huffman_value(entry, bits);
}

/* Moves the true walk over `count` MCUs that are known to be true, summing their DC differences. */
static void advance(struct walker *walker, const struct trail *trail, int first, int count)
{
    const struct mcu_layout *mcu = &walker->tables->mcu;
    const int luma_blocks = mcu->blocks == 1 ? 1 : mcu->blocks - 2;
    uint32_t position = walker->here.position;
    int luma = walker->here.dc[0], blue = walker->here.dc[1], red = walker->here.dc[2];
    for (int index = first; index < first + count; index++) {
        const int at = index * mcu->padded_blocks;
        for (int block = 0; block < luma_blocks; block++) {
            luma += dc_difference(walker, block, position);
            position = block_end(walker, trail, at + block);
        }
        if (mcu->blocks > 1) {
            blue += dc_difference(walker, luma_blocks, position);
            red += dc_difference(walker, luma_blocks + 1, block_end(walker, trail, at + luma_blocks));
            position = block_end(walker, trail, at + luma_blocks + 1);
        }
    }
    walker->here = (struct seek_point){position, {(int16_t)luma, (int16_t)blue, (int16_t)red}};
    walker->mcu += count;
}

/* Takes the trail's MCUs from `index` on, noting seek points. False if damage follows them. */
static bool follow(struct walker *walker, const struct trail *trail, int index)
{
    while (index < trail->mcu_count && walker->mcu < walker->end_mcu) {
        if (walker->mcu == walker->point_mcu) {
            *walker->next_point++ = walker->here;
            aim_at_point(walker, walker->point_row, walker->point_column + walker->grid->step);
        }
        int count = MIN(trail->mcu_count - index, walker->end_mcu - walker->mcu);
        if (walker->point_mcu >= 0)
            count = MIN(count, walker->point_mcu - walker->mcu);
        advance(walker, trail, index, count);
        index += count;
    }
    return !trail->broken || walker->mcu == walker->end_mcu;
}

static uint32_t origin(const struct walker *walker)
{
    return walker->here.position & ~7u;
}

static struct walk_lane start_trail(const struct walker *walker, struct trail *trail, int number,
                                    uint32_t start, uint32_t stop, int blocks)
{
    *trail = (struct trail){.origin = origin(walker), .start = start, .first_block = number * LOG_STRIDE};
    uint64_t first = (uint64_t)trail->first_block << WALK_BLOCK_SHIFT;
    return (struct walk_lane){first | (start - trail->origin), first + ((uint64_t)blocks << WALK_BLOCK_SHIFT),
                              stop - trail->origin};
}

static void run_lanes(const struct walker *walker, struct walk_lane *lanes, int count)
{
    kernels.walk_lanes(walker->walk_tables, walker->data + origin(walker) / 8, walker->log, lanes, count);
}

static void finish_trail(const struct walker *walker, struct trail *trail, const struct walk_lane *lane)
{
    const int padded_blocks = walker->tables->mcu.padded_blocks;
    size_t state = (lane->cursor >> WALK_POSITION_BITS) & ((size_t)padded_blocks * WALK_BLOCK_BYTES - 1);
    int end_block = (int)((lane->cursor + walker->walk_tables->skips[state]) >> WALK_BLOCK_SHIFT);
    trail->mcu_count = (end_block - trail->first_block) / padded_blocks;
    trail->broken = !lane->stop_cursor;
}

/* Uses the first part of the log, which the first lane's trail is done with by then. */
static bool walk_alone(struct walker *walker, int count)
{
    struct trail trail;
    struct walk_lane lane = start_trail(walker, &trail, 0, walker->here.position, UINT32_MAX,
                                        count * walker->tables->mcu.padded_blocks);
    run_lanes(walker, &lane, 1);
    finish_trail(walker, &trail, &lane);
    return follow(walker, &trail, 0);
}

static void walk_parts(const struct walker *walker, struct trail *trails, uint32_t part_bits)
{
    struct walk_lane lanes[MAX_LANES];
    int numbers[MAX_LANES];
    for (int number = 0; number < MAX_LANES; number++) {
        uint32_t start = walker->here.position + (uint32_t)number * part_bits;
        lanes[number] = start_trail(walker, &trails[number], number, start, start + part_bits, LOG_BLOCKS);
        numbers[number] = number;
    }
    for (int active = MAX_LANES; active;) {
        run_lanes(walker, lanes, active);
        for (int index = active - 1; index >= 0; index--) {
            struct walk_lane *lane = &lanes[index];
            struct trail *trail = &trails[numbers[index]];
            uint32_t position = trail->origin + (lane->cursor & WALK_POSITION_MASK);
            uint32_t stop = trail->origin + lane->stop_position;
            if (!lane->stop_cursor && numbers[index] && position + 2 * MAX_CODE_BITS < stop) {
                /* An invalid code after a guess: guess again. */
                *lane = start_trail(walker, trail, numbers[index], position + 1, stop, LOG_BLOCKS);
            } else if (walk_lane_stops(lane, lane->cursor)) {
                finish_trail(walker, trail, lane);
                *lane = lanes[--active];
                numbers[index] = numbers[active];
            }
        }
    }
}

/* Walks on alone until the true walk meets the trail or has passed it. */
static bool join(struct walker *walker, const struct trail *trail)
{
    for (int index = 0; index < trail->mcu_count && walker->mcu < walker->end_mcu;) {
        uint32_t start = mcu_start(walker, trail, index);
        if (start == walker->here.position)
            return follow(walker, trail, index);
        if (start < walker->here.position)
            index++;
        else if (!walk_alone(walker, 1))
            return false;
    }
    return true;
}

/* Walks up to walker->end_mcu, within an interval that ends at MCU `last_mcu` and bit `last_bit`. */
static bool walk_interval(struct walker *walker, int last_mcu, uint32_t last_bit)
{
    /* Half a log, as some parts have far more MCUs than the mean. */
    const int most_mcus = MAX_LANES * LOG_BLOCKS / 2 / walker->tables->mcu.padded_blocks;
    while (walker->mcu < walker->end_mcu && walker->here.position < last_bit) {
        int before = walker->mcu, wanted = MIN(walker->end_mcu - before, most_mcus);
        if (wanted >= MAX_LANES * MIN_LANE_MCUS) {
            uint64_t bits = (uint64_t)(last_bit - walker->here.position) * (uint64_t)wanted;
            struct trail trails[MAX_LANES];
            walk_parts(walker, trails,
                       (uint32_t)MIN(bits / (uint64_t)(last_mcu - before) / MAX_LANES, MAX_PART_BITS));
            if (!follow(walker, &trails[0], 0))
                return false;
            for (int index = 1; index < MAX_LANES; index++)
                if (!join(walker, &trails[index]))
                    return false;
        }
        if (walker->mcu == before && !walk_alone(walker, MIN(wanted, MAX_LANES * MIN_LANE_MCUS)))
            return false;
    }
    return walker->mcu == walker->end_mcu && walker->here.position <= last_bit;
}

enum status jpeg_walk(const struct jpeg_header *header, const struct jpeg_scan *scan,
                      const struct walk_tables *tables, const struct seek_grid *grid, int end_mcu,
                      struct scratch *scratch, struct seek_point *points)
{
    struct walker walker = {
        .header = header,
        .tables = tables->huffman,
        .walk_tables = tables,
        .data = scan->data,
        .log = scratch_alloc(scratch, MAX_LANES * LOG_STRIDE * sizeof *walker.log),
        .grid = grid,
        .next_point = points,
    };
    if (!walker.log)
        return STATUS_NO_MEMORY;
    aim_at_point(&walker, grid->first_row, grid->first_column);
    const int length = header->scan.restart_interval, all_mcus = header->mcus_across * header->mcus_down;
    for (int interval = walker.point_mcu / length; interval * length < end_mcu; interval++) {
        walker.here = (struct seek_point){.position = scan->interval_starts[interval]};
        walker.mcu = interval * length;
        walker.end_mcu = MIN(walker.mcu + length, end_mcu);
        if (!walk_interval(&walker, MIN(walker.mcu + length, all_mcus), scan->interval_starts[interval + 1]))
            return scan->next_marker ? STATUS_DECLINED : STATUS_JPEG_CUT_SHORT;
    }
    return STATUS_OK;
}
