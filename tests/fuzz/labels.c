/* The labels of a batch. Input: a seed, then float32 values, which are dealt to a few records. */
#include "batch/labels.h"
#include "target.h"

enum { MOST_ROWS = 4 };

static void check_boxes(const struct batch_labels *batch, int count)
{
    for (int row = 0; row < count; row++) {
        for (int64_t index = 0; index < batch->width; index++) {
            const float *object = (float *)batch->labels + (row * batch->width + index) * batch->item_values;
            if (index < batch->lengths_and_ids[row])
                assert(0 <= object[1] && object[1] < object[3] && object[3] <= 1 && 0 <= object[2] &&
                       object[2] < object[4] && object[4] <= 1);
            else
                assert(object[0] == -1);
        }
    }
}

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random))
        return 0;
    const struct label_format format = {between(&random, 0, LABEL_KINDS - 1), between(&random, 0, 1) * 8};
    struct plan plan;
    const struct output *output = random_output(&(struct random_output){0}, &random, LONGEST_SIDE);
    if (output_plan(output, &(struct picture){50, 30, 3, between(&random, 1, 8)}, NULL, &random, &plan))
        return 0;

    struct row_labels rows[MOST_ROWS] = {0};
    struct failure failure;
    int count = 0;
    const uint32_t values = (uint32_t)(size / sizeof(float) / between(&random, 1, MOST_ROWS));
    for (; values && size >= values * sizeof(float) && count < MOST_ROWS; size -= values * sizeof(float)) {
        uint8_t *exact = memcpy(malloc(values * sizeof(float)), data, values * sizeof(float));
        count += labels_keep(&format, &(struct image_record){exact, values}, &plan.trace, &rows[count],
                             &failure) == STATUS_OK;
        free(exact);
        data += values * sizeof(float);
    }
    struct batch_labels batch = {0};
    int culprit;
    if (count && labels_join(&format, rows, count, &batch, &culprit, &failure) == STATUS_OK &&
        format.kind == LABELS_BOXES)
        check_boxes(&batch, count);
    for (int row = 0; row < count; row++)
        free(rows[row].values);
    free(batch.labels);
    free(batch.lengths_and_ids);
    return 0;
}
