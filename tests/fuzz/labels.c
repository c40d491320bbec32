/* The labels and meta of a batch. Input: a seed, then float32 values, which are dealt to a few records. */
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

static enum status keep_row(const struct label_format *format, const struct output *output,
                            struct image_record image, struct random *random, struct row_labels *row)
{
    struct sample sample = {.workspace = workspace, .record.image = image};
    const struct footer footer = {.meta = image.labels, .meta_size = image.label_count};
    struct plan plan;
    TRY(labels_find_annotation(format, &footer, &sample));
    struct boxes *boxes = &sample.stored.boxes;
    TRY(output_plan(output, &(struct picture){50, 30, 3, between(random, 1, 8)}, NULL, boxes, random, &plan));
    boxes_catch_up(boxes, &plan.trace);
    const enum status status = labels_keep(format, &image, &footer, boxes, row, &sample.failure);
    if (status != STATUS_OK)
        row_labels_free(row);
    return status;
}

FUZZ_TARGET
{
    struct random random;
    if (!take_seed(&data, &size, &random))
        return 0;
    const struct label_format format = {between(&random, 0, LABELS_BOXES), between(&random, 0, 1) * 8,
                                        .keeps_meta = between(&random, 0, 1)};
    const struct output *output = random_output(&(struct random_output){0}, &random, LONGEST_SIDE);

    struct row_labels rows[MOST_ROWS] = {0};
    struct failure failure;
    int count = 0;
    const uint32_t values = (uint32_t)(size / sizeof(float) / between(&random, 1, MOST_ROWS));
    for (; values && size >= values * sizeof(float) && count < MOST_ROWS; size -= values * sizeof(float)) {
        uint8_t *exact = memcpy(malloc(values * sizeof(float)), data, values * sizeof(float));
        count += keep_row(&format, output, (struct image_record){exact, values}, &random, &rows[count]) ==
                 STATUS_OK;
        scratch_reset(&workspace->scratch);
        free(exact);
        data += values * sizeof(float);
    }
    struct batch_labels batch = {0};
    int culprit;
    if (count && labels_join(&format, rows, count, &batch, &culprit, &failure) == STATUS_OK &&
        format.kind == LABELS_BOXES)
        check_boxes(&batch, count);
    for (int row = 0; row < count; row++)
        row_labels_free(&rows[row]);
    free(batch.meta.data);
    free(batch.labels);
    free(batch.lengths_and_ids);
    return 0;
}
