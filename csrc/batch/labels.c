#include "batch/labels.h"

#include <math.h>
#include <stdlib.h>

/* An object is its class, xmin, ymin, xmax, ymax as fractions of the image, and any extras. */
enum { XMIN = 1, YMIN, XMAX, YMAX, LEAST_OBJECT_VALUES, MOST_OBJECT_VALUES = 1 << 16 };

/* Rounding leaves up to this much of a box that only touches the edge of a crop. */
#define SLIVER 1e-5f
/* Annotation tools round, and so overshoot the image a little. */
#define BOX_TOLERANCE 0.01

static float label_at(const struct image_record *record, size_t index)
{
    float value;
    memcpy(&value, record->labels + index * sizeof value, sizeof value);
    return value;
}

static bool is_whole_within(float value, float lowest, float highest)
{
    return value == rintf(value) && value >= lowest && value <= highest;
}

/* Moves and clips a box's two ends along one axis. False if nothing is left of it. */
static bool move_ends(const struct mapping *mapping, double low, double high, float *new_low, float *new_high)
{
    double first = CLAMP(low * mapping->scale + mapping->offset, mapping->low, mapping->high);
    double second = CLAMP(high * mapping->scale + mapping->offset, mapping->low, mapping->high);
    *new_low = (float)MIN(first, second);
    *new_high = (float)MAX(first, second);
    return high > low && *new_high - *new_low > SLIVER;
}

static bool move_box(float *object, const struct trace *trace)
{
    const float xmin = object[XMIN + trace->transposed], xmax = object[XMAX + trace->transposed];
    const float ymin = object[YMIN - trace->transposed], ymax = object[YMAX - trace->transposed];
    return move_ends(&trace->x, xmin, xmax, &object[XMIN], &object[XMAX]) &&
           move_ends(&trace->y, ymin, ymax, &object[YMIN], &object[YMAX]);
}

/* Lists give an image without objects one whose class and corners are all -1. */
static bool is_placeholder(const struct image_record *record, size_t at)
{
    for (size_t index = 0; index < LEAST_OBJECT_VALUES; index++)
        if (label_at(record, at + index) != -1)
            return false;
    return true;
}

static bool are_valid_ends(float low, float high)
{
    return low >= -BOX_TOLERANCE && high <= 1 + BOX_TOLERANCE && fmaxf(low, 0) < fminf(high, 1);
}

static void note_if_invalid(const float *object, struct invalid_box *note)
{
    if (note->is_found ||
        (are_valid_ends(object[XMIN], object[XMAX]) && are_valid_ends(object[YMIN], object[YMAX])))
        return;
    note->is_found = true;
    memcpy(note->corners, object + XMIN, sizeof note->corners);
}

/* The labels are A, B, the rest of a header of A values, then objects of B values each. The tools read them
 * in recio/_recordio/detection_labels.py. */
static enum status keep_boxes(const struct label_format *format, const struct image_record *record,
                              const struct trace *trace, struct row_labels *row, struct failure *failure)
{
    if (!is_whole_within(row->first, 2, (float)record->label_count) ||
        !is_whole_within(label_at(record, 1), LEAST_OBJECT_VALUES, MOST_OBJECT_VALUES))
        return STATUS_NOT_BOXES;
    const size_t header = (size_t)row->first, size = (size_t)label_at(record, 1);
    const size_t values = record->label_count - header;
    if (values % size)
        return STATUS_NOT_BOXES;
    /* Checked before any are cropped away, so that an error does not depend on chance. */
    int objects = 0;
    for (size_t at = header; format->width && at < record->label_count; at += size)
        objects += !is_placeholder(record, at);
    if (objects > format->width)
        return fail_with(failure, STATUS_TOO_MANY_OBJECTS, objects, format->width);
    if (!(row->values = malloc(MAX(values, 1) * sizeof(float))))
        return STATUS_NO_MEMORY;
    row->item_values = (uint32_t)size;
    row->length = 0;
    for (size_t at = header; at < record->label_count; at += size) {
        if (is_placeholder(record, at))
            continue;
        float *object = row->values + row->length * size;
        memcpy(object, record->labels + at * sizeof(float), size * sizeof(float));
        note_if_invalid(object, &row->invalid_box);
        row->length += move_box(object, trace);
    }
    return STATUS_OK;
}

enum status labels_keep(const struct label_format *format, const struct image_record *record,
                        const struct trace *trace, struct row_labels *row, struct failure *failure)
{
    *row = (struct row_labels){record->id, record->label_count, 1, label_at(record, 0)};
    if (format->kind == LABELS_BOXES)
        return keep_boxes(format, record, trace, row, failure);
    if (format->kind == LABELS_CLASS) {
        bool is_class = row->first == rintf(row->first) && fabsf(row->first) < 0x1p63f;
        return is_class ? STATUS_OK : fail_with(failure, STATUS_NOT_A_CLASS, (int)load_le32(&row->first), 0);
    }
    if (format->width && row->length > (uint32_t)format->width)
        return fail_with(failure, STATUS_TOO_MANY_VALUES, (int)row->length, format->width);
    if (row->length == 1)
        return STATUS_OK;
    if (!(row->values = malloc(row->length * sizeof(float))))
        return STATUS_NO_MEMORY;
    memcpy(row->values, record->labels, row->length * sizeof(float));
    return STATUS_OK;
}

static void write_padded(float *out, size_t room, struct row_labels *row, float fill)
{
    size_t used = (size_t)row->length * row->item_values;
    memcpy(out, row->values ? row->values : &row->first, used * sizeof *out);
    for (; used < room; used++)
        out[used] = fill;
    free(row->values);
    row->values = NULL;
}

enum status labels_join(const struct label_format *format, struct row_labels *rows, int count,
                        struct batch_labels *batch, int *culprit, struct failure *failure)
{
    const bool is_class = format->kind == LABELS_CLASS;
    uint32_t width = (uint32_t)MAX(format->width, 1), item_values = rows[0].item_values;
    for (int row = 0; row < count && !is_class; row++) {
        width = MAX(width, rows[row].length);
        if (rows[row].item_values != item_values) {
            *culprit = row;
            return fail_with(failure, STATUS_OBJECTS_DIFFER, (int)rows[row].item_values, (int)item_values);
        }
    }
    const size_t room = (size_t)width * item_values;
    const size_t bytes = (size_t)count * (is_class ? sizeof(int64_t) : room * sizeof(float));
    void *labels = malloc(bytes);
    int64_t *lengths_and_ids = malloc(2 * (size_t)count * sizeof(int64_t));
    if (!labels || !lengths_and_ids) {
        free(labels);
        free(lengths_and_ids);
        *culprit = 0;
        return STATUS_NO_MEMORY;
    }
    for (int row = 0; row < count; row++) {
        lengths_and_ids[row] = rows[row].length;
        lengths_and_ids[count + row] = (int64_t)rows[row].id;
        if (is_class)
            ((int64_t *)labels)[row] = (int64_t)rows[row].first;
        else
            write_padded((float *)labels + row * room, room, &rows[row],
                         format->kind == LABELS_BOXES ? -1 : format->fill);
    }
    *batch = (struct batch_labels){labels, bytes, width, item_values, lengths_and_ids};
    for (int row = 0; row < count && !batch->invalid_box.is_found; row++) {
        batch->invalid_box = rows[row].invalid_box;
        batch->invalid_box_row = row;
    }
    return STATUS_OK;
}
