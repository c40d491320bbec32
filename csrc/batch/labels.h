/* From the label values of a batch's records to the arrays that the user gets. */
#ifndef RECIO_BATCH_LABELS_H
#define RECIO_BATCH_LABELS_H

#include "batch/sample.h"
#include "record/footer.h"
#include "record/record.h"

/* Mirrored in recio/_engine/labels.py. */
enum label_kind {
    LABELS_CLASS,
    LABELS_VECTOR,
    LABELS_BOXES,
    LABELS_SEGMENTATION,
    LABELS_PAIRED,
    LABEL_KINDS
};

struct label_format {
    int kind;
    int width; /* values or boxes a row; 0: as many as the batch's longest has */
    float fill;
    int keeps_meta;
};

/* One row's share: `length` items of `item_values` floats each. */
struct row_labels {
    uint64_t id;
    uint32_t length, item_values;
    float first, *values; /* from malloc; NULL when `first` is all that is needed */
    struct bytes meta;    /* from malloc */
};

/* The arrays are from malloc. */
struct batch_labels {
    void *labels; /* int64 classes, or float32 [row][width][item_values]. Pictures lie elsewhere */
    size_t bytes;
    uint32_t width, item_values;
    int64_t *lengths_and_ids; /* [3][row], with the size of each row's meta last */
    struct bytes meta;        /* the rows', one after another */
};

enum { COLUMNS_PER_ROW = 3 }; /* of `lengths_and_ids` */

/* Sets the sample's `stored` annotation. A label that holds no boxes is left for labels_keep to refuse. */
enum status labels_find_annotation(const struct label_format *format, const struct footer *footer,
                                   struct sample *sample);

/* Checks a record's labels and keeps those that are wanted. `boxes` are what has become of its boxes. */
enum status labels_keep(const struct label_format *format, const struct image_record *record,
                        const struct footer *footer, const struct boxes *boxes, struct row_labels *row,
                        struct failure *failure);
void row_labels_free(struct row_labels *row);

/* Joins the rows, and frees their values. After a failure they are unchanged, and `culprit` is one of them.
 */
enum status labels_join(const struct label_format *format, struct row_labels *rows, int count,
                        struct batch_labels *batch, int *culprit, struct failure *failure);

#endif
