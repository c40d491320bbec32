/* From the label values of a batch's records to the arrays that the user gets. */
#ifndef RECIO_BATCH_LABELS_H
#define RECIO_BATCH_LABELS_H

#include "image/plan.h"
#include "record/record.h"

/* Mirrored in recio/_engine/labels.py. */
enum label_kind { LABELS_CLASS, LABELS_VECTOR, LABELS_BOXES, LABEL_KINDS };

struct label_format {
    int kind;
    int width; /* values or boxes a row; 0: as many as the batch's longest has */
    float fill;
};

/* A box that is wrong as it is stored, whatever the steps then do with it. */
struct invalid_box {
    bool is_found;
    float corners[4];
};

/* One row's share: `length` items of `item_values` floats each. */
struct row_labels {
    uint64_t id;
    uint32_t length, item_values;
    float first, *values;           /* from malloc; NULL when `first` is all that is needed */
    struct invalid_box invalid_box; /* its first */
};

/* Both arrays are from malloc. */
struct batch_labels {
    void *labels; /* int64 classes, or float32 [row][width][item_values] */
    size_t bytes;
    uint32_t width, item_values;
    int64_t *lengths_and_ids;       /* [2][row] */
    struct invalid_box invalid_box; /* its first */
    int invalid_box_row;
};

/* Checks a record's labels and keeps those that are wanted. Boxes move as the trace says their image did. */
enum status labels_keep(const struct label_format *format, const struct image_record *record,
                        const struct trace *trace, struct row_labels *row, struct failure *failure);

/* Joins the rows, and frees their values. After a failure they are unchanged, and `culprit` is one of them.
 */
enum status labels_join(const struct label_format *format, struct row_labels *rows, int count,
                        struct batch_labels *batch, int *culprit, struct failure *failure);

#endif
