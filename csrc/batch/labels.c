#include "batch/labels.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_OBJECT_VALUES = 1 << 16 };

/* An object at the edge may be drawn beyond it. Corners further out than this are in other units. */
#define MOST_OVERSHOOT 0.5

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

/* Lists give an image without objects one whose class and corners are all -1. */
static bool is_placeholder(const struct image_record *record, size_t at)
{
    for (size_t index = 0; index < LEAST_OBJECT_VALUES; index++)
        if (label_at(record, at + index) != -1)
            return false;
    return true;
}

/* `at` is a box's xmin or ymin. */
static enum status check_ends(const struct image_record *record, size_t at, struct failure *failure)
{
    const float low = label_at(record, at), high = label_at(record, at + XMAX - XMIN);
    if (-MOST_OVERSHOOT <= low && low <= high && high <= 1 + MOST_OVERSHOOT && low <= 1 && high >= 0)
        return STATUS_OK;
    return fail_with(failure, STATUS_BAD_BOX, (int)load_le32(&low), (int)load_le32(&high));
}

/* The labels are A, B, the rest of a header of A values, then objects of B values each. The tools read them
 * in recio/_recordio/detection_labels.py. */
static bool find_objects(const struct image_record *record, size_t *header, size_t *size)
{
    if (!is_whole_within(label_at(record, 0), 2, (float)record->label_count) ||
        !is_whole_within(label_at(record, 1), LEAST_OBJECT_VALUES, MOST_OBJECT_VALUES))
        return false;
    *header = (size_t)label_at(record, 0);
    *size = (size_t)label_at(record, 1);
    return (record->label_count - *header) % *size == 0;
}

static enum status find_boxes(const struct image_record *record, struct scratch *scratch, struct boxes *boxes)
{
    size_t header, size;
    *boxes = (struct boxes){.object_values = LEAST_OBJECT_VALUES};
    if (!find_objects(record, &header, &size))
        return STATUS_OK;
    *boxes = (struct boxes){scratch_alloc(scratch, record->label_count * sizeof(float)), 0, (uint32_t)size};
    if (!boxes->values)
        return STATUS_NO_MEMORY;
    for (size_t at = header; at < record->label_count; at += size)
        if (!is_placeholder(record, at))
            memcpy(boxes->values + boxes->count++ * size, record->labels + at * sizeof(float),
                   size * sizeof(float));
    return STATUS_OK;
}

static enum status open_map(const struct footer *footer, struct workspace *workspace)
{
    TRY(footer->status);
    if (!footer->map_size)
        return STATUS_NO_MAP;
    const enum status status =
        png_open_ids(&workspace->map, footer->map, footer->map_size, &workspace->scratch);
    workspace->map.is_vouched_for = footer->has_checksum;
    return status == STATUS_OK || status == STATUS_NO_MEMORY ? status : STATUS_BAD_MAP;
}

enum status labels_find_annotation(const struct label_format *format, const struct footer *footer,
                                   struct sample *sample)
{
    struct workspace *workspace = sample->workspace;
    if (format->kind == LABELS_BOXES) {
        sample->stored.kind = ANNOTATION_BOXES;
        return find_boxes(&sample->record.image, &workspace->scratch, &sample->stored.boxes);
    }
    if (format->kind == LABELS_PAIRED) {
        sample->stored.kind = ANNOTATION_PAIR;
        TRY(footer->status);
        return footer->pair_size ? STATUS_OK : STATUS_NO_PAIR;
    }
    if (format->kind != LABELS_SEGMENTATION)
        return STATUS_OK;
    sample->stored =
        (struct annotation){ANNOTATION_MAP, (int32_t)format->fill, .picture = &workspace->map.picture};
    return open_map(footer, workspace);
}

static void *copy_of(const void *data, size_t size)
{
    void *copy = malloc(MAX(size, 1));
    return copy && size ? memcpy(copy, data, size) : copy;
}

static enum status keep_boxes(const struct label_format *format, const struct image_record *record,
                              const struct boxes *boxes, struct row_labels *row, struct failure *failure)
{
    size_t header, size;
    if (!find_objects(record, &header, &size))
        return STATUS_NOT_BOXES;
    /* Those that were cropped away count too, so that an error does not depend on chance. */
    uint32_t stored = 0;
    for (size_t at = header; at < record->label_count; at += size) {
        if (!is_placeholder(record, at)) {
            TRY(check_ends(record, at + XMIN, failure));
            TRY(check_ends(record, at + YMIN, failure));
            stored++;
        }
    }
    if (format->width && MAX(stored, boxes->count) > (uint32_t)format->width)
        return fail_with(failure, STATUS_TOO_MANY_OBJECTS, (int)MAX(stored, boxes->count), format->width);
    row->length = boxes->count;
    row->item_values = boxes->object_values;
    row->values = copy_of(boxes->values, (size_t)row->length * row->item_values * sizeof(float));
    return row->values ? STATUS_OK : STATUS_NO_MEMORY;
}

enum status labels_keep(const struct label_format *format, const struct image_record *record,
                        const struct footer *footer, const struct boxes *boxes, struct row_labels *row,
                        struct failure *failure)
{
    *row = (struct row_labels){record->id, record->label_count, 1, label_at(record, 0)};
    if (format->keeps_meta) {
        TRY(footer->status);
        row->meta = (struct bytes){copy_of(footer->meta, footer->meta_size), footer->meta_size};
        if (!row->meta.data)
            return STATUS_NO_MEMORY;
    }
    if (format->kind >= LABELS_SEGMENTATION) {
        row->length = 1; /* one picture, whatever else the record has */
        return STATUS_OK;
    }
    if (format->kind == LABELS_BOXES)
        return keep_boxes(format, record, boxes, row, failure);
    if (format->kind == LABELS_CLASS) {
        bool is_class = row->first == rintf(row->first) && fabsf(row->first) < 0x1p63f;
        return is_class ? STATUS_OK : fail_with(failure, STATUS_NOT_A_CLASS, (int)load_le32(&row->first), 0);
    }
    if (format->width && row->length > (uint32_t)format->width)
        return fail_with(failure, STATUS_TOO_MANY_VALUES, (int)row->length, format->width);
    if (row->length == 1)
        return STATUS_OK;
    row->values = copy_of(record->labels, row->length * sizeof(float));
    return row->values ? STATUS_OK : STATUS_NO_MEMORY;
}

void row_labels_free(struct row_labels *row)
{
    free(row->values);
    free(row->meta.data);
    row->values = NULL;
    row->meta.data = NULL;
}

static void write_padded(float *out, size_t room, const struct row_labels *row, float fill)
{
    size_t used = (size_t)row->length * row->item_values;
    memcpy(out, row->values ? row->values : &row->first, used * sizeof *out);
    for (; used < room; used++)
        out[used] = fill;
}

enum status labels_join(const struct label_format *format, struct row_labels *rows, int count,
                        struct batch_labels *batch, int *culprit, struct failure *failure)
{
    const bool has_rows_of_floats = format->kind == LABELS_VECTOR || format->kind == LABELS_BOXES;
    uint32_t width = (uint32_t)MAX(format->width, 1), item_values = rows[0].item_values;
    for (int row = 0; row < count && has_rows_of_floats; row++) {
        width = MAX(width, rows[row].length);
        if (rows[row].item_values != item_values) {
            *culprit = row;
            return fail_with(failure, STATUS_OBJECTS_DIFFER, (int)rows[row].item_values, (int)item_values);
        }
    }
    const size_t room = (size_t)width * item_values;
    const size_t bytes = (size_t)count * (has_rows_of_floats ? room * sizeof(float) : sizeof(int64_t));
    size_t meta_bytes = 0;
    for (int row = 0; row < count; row++)
        meta_bytes += rows[row].meta.size;
    void *labels = malloc(bytes);
    int64_t *lengths_and_ids = malloc(COLUMNS_PER_ROW * (size_t)count * sizeof(int64_t));
    struct bytes meta = {meta_bytes ? malloc(meta_bytes) : NULL};
    if (!labels || !lengths_and_ids || (meta_bytes && !meta.data)) {
        free(labels);
        free(lengths_and_ids);
        free(meta.data);
        *culprit = 0;
        return STATUS_NO_MEMORY;
    }
    for (int row = 0; row < count; row++) {
        lengths_and_ids[row] = rows[row].length;
        lengths_and_ids[count + row] = (int64_t)rows[row].id;
        lengths_and_ids[2 * (size_t)count + row] = (int64_t)rows[row].meta.size;
        if (has_rows_of_floats)
            write_padded((float *)labels + row * room, room, &rows[row],
                         format->kind == LABELS_BOXES ? -1 : format->fill);
        else
            ((int64_t *)labels)[row] = format->kind == LABELS_CLASS ? (int64_t)rows[row].first : 0;
        if (rows[row].meta.size)
            memcpy(meta.data + meta.size, rows[row].meta.data, rows[row].meta.size);
        meta.size += rows[row].meta.size;
        row_labels_free(&rows[row]);
    }
    *batch = (struct batch_labels){labels, bytes, width, item_values, lengths_and_ids, meta};
    return STATUS_OK;
}
