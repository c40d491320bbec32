#include "batch/table.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "image/plan.h"
#include "storage/local_file.h"

enum { DETECTION_HEADER_VALUES = 2 };

/* ---- Columns ---- */

static enum status open_file(const struct column *column, int64_t row, struct local_file *file)
{
    const char *name = (const char *)column->base + column->offsets[row];
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(path, sizeof path, "%s%s", name[0] == '/' ? "" : column->root, name) >= PATH_MAX)
        return STATUS_CANNOT_OPEN;
    return local_file_adopt(file, descriptor_open(path));
}

static enum status read_range(struct storage *storage, struct byte_range range, struct scratch *scratch,
                              struct bytes *bytes)
{
    errno = EFBIG;
    if (range.size > MAX_PAYLOAD_BYTES - RECORD_HEADER_BYTES)
        return STATUS_READ_FAILED;
    if (!(*bytes = (struct bytes){scratch_alloc(scratch, (size_t)range.size), (size_t)range.size}).data)
        return STATUS_NO_MEMORY;
    errno = EIO; /* for a file that shrinks meanwhile */
    return storage->read(storage, bytes->data, bytes->size, range.offset);
}

static enum status read_file(const struct column *column, int64_t row, struct scratch *scratch,
                             struct bytes *bytes)
{
    struct local_file file;
    enum status status = open_file(column, row, &file);
    if (status == STATUS_OK) {
        status = read_range(&file.storage, (struct byte_range){0, file.size}, scratch, bytes);
        local_file_close(&file);
    } else if (status == STATUS_NOT_A_FILE) {
        errno = ESPIPE;
    }
    bool blames_file = status != STATUS_OK && status != STATUS_NO_MEMORY && status != STATUS_NO_DESCRIPTORS;
    return blames_file ? STATUS_IMAGE_UNREADABLE : status;
}

static enum status column_read(const struct column *column, int64_t row, struct storage *storage,
                               struct bytes fetched, struct scratch *scratch, struct bytes *bytes)
{
    if (column->kind == IN_PYTHON)
        return STATUS_DECLINED;
    if (column->kind == IN_FILES)
        return (*bytes = fetched).size ? STATUS_OK : read_file(column, row, scratch, bytes);
    const struct byte_range range = column->offsets
                                        ? (struct byte_range){column->offsets[row], column->sizes[row]}
                                        : (struct byte_range){row * column->stride, column->stride};
    if (range.size < 0) /* Python knows why it is missing */
        return STATUS_DECLINED;
    if (column->kind == IN_STORAGE)
        return read_range(storage, range, scratch, bytes);
    *bytes =
        (struct bytes){(uint8_t *)((uintptr_t)column->base + (uintptr_t)range.offset), (size_t)range.size};
    return STATUS_OK;
}

enum status label_column_read(const struct label_column *column, int64_t row, struct scratch *scratch,
                              struct image_record *image)
{
    if ((uint64_t)row >= (uint64_t)column->count)
        return STATUS_BAD_HEADER;
    const int64_t start = column->bounds ? column->bounds[row] : row * column->width;
    const int64_t count = column->bounds ? column->bounds[row + 1] - start : column->width;
    image->labels = (const uint8_t *)(column->values + start);
    image->label_count = (uint32_t)count;
    if (!column->is_sparse)
        return STATUS_OK;
    float *vector = scratch_alloc(scratch, (size_t)column->width * sizeof *vector);
    if (!vector)
        return STATUS_NO_MEMORY;
    memset(vector, 0, (size_t)column->width * sizeof *vector);
    for (int64_t index = start; index < start + count; index++)
        vector[(int64_t)column->values[index]] = 1;
    image->labels = (const uint8_t *)vector;
    image->label_count = (uint32_t)column->width;
    return STATUS_OK;
}

/* ---- Fields ---- */

/* It declines an image that is turned, as Python knows on which side up its labels were drawn. */
static enum status measure(const struct record *record, struct workspace *workspace, struct size *size)
{
    *size = (struct size){record->pixels.width, record->pixels.height};
    if (record->pixels.planes)
        return STATUS_OK;
    const struct scratch_mark mark = scratch_mark(&workspace->scratch);
    struct opened opened;
    const bool is_plain = codec_open(workspace, record->image.body, record->image.body_size,
                                     &(struct decoding){.applies_exif = true}, &opened) == STATUS_OK &&
                          opened.picture->orientation == 1;
    if (is_plain)
        *size = (struct size){opened.picture->width, opened.picture->height};
    scratch_rewind(&workspace->scratch, mark);
    return is_plain ? STATUS_OK : STATUS_DECLINED;
}

/* As a detection label, with the arithmetic of recio/_data/boxes.py. */
static enum status read_boxes(const struct box_column *column, int64_t row, struct size size,
                              struct scratch *scratch, struct image_record *image)
{
    const int32_t *claimed = column->sizes ? column->sizes + 2 * row : (int32_t[]){0, 0};
    if (claimed[0] && (claimed[0] != size.width || claimed[1] != size.height))
        return STATUS_DECLINED;
    const size_t width = (size_t)column->object_values;
    const size_t most = (size_t)MAX(column->bounds[row + 1] - column->bounds[row], 1);
    float *label = scratch_alloc(scratch, (DETECTION_HEADER_VALUES + most * width) * sizeof *label);
    if (!label)
        return STATUS_NO_MEMORY;
    label[0] = DETECTION_HEADER_VALUES;
    label[1] = (float)width;
    float *const objects = label + DETECTION_HEADER_VALUES, *object = objects;
    for (int64_t index = column->bounds[row]; index < column->bounds[row + 1]; index++) {
        memcpy(object, column->values + index * width, width * sizeof *object);
        for (int at = XMIN; at <= YMAX; at++) {
            const float side = column->in_pixels ? (float)((at - XMIN) % 2 ? size.height : size.width) : 1;
            object[at] = CLAMP(object[at] / side, 0, 1);
        }
        if (object[XMIN] < object[XMAX] && object[YMIN] < object[YMAX])
            object += width;
    }
    for (const bool is_empty = object == objects; is_empty && object < objects + width; object++)
        *object = -1;
    image->labels = (const uint8_t *)label;
    image->label_count = (uint32_t)(object - label);
    return STATUS_OK;
}

/* Those that a footer may hold. */
static bool is_plain_map(struct bytes png)
{
    enum { DEPTH_AT = 24, COLOR_AT, INTERLACE_AT = 28, GRAY = 0, PALETTE = 3 };
    return png.size > INTERLACE_AT && !memcmp(png.data, "\x89PNG", 4) && !png.data[INTERLACE_AT] &&
           (png.data[COLOR_AT] == PALETTE || (png.data[COLOR_AT] == GRAY && png.data[DEPTH_AT] >= 8));
}

/* Python converts a second picture that is turned or an array, and explains one of another shape. */
static enum status read_pair(const struct table *table, int64_t row, struct size of_image,
                             struct storage *storage, struct workspace *workspace, struct record *record)
{
    struct bytes pair;
    struct size size;
    const enum status status =
        column_read(&table->pairs, row, storage, record->fetched.companion, &workspace->scratch, &pair);
    TRY(status == STATUS_IMAGE_UNREADABLE ? STATUS_DECLINED : status);
    TRY(measure(&(struct record){{.body = pair.data, pair.size}}, workspace, &size));
    record->footer = (struct footer){.pair = pair.data, .pair_size = pair.size};
    record->stored_bytes += (int64_t)pair.size;
    return (int64_t)size.width * of_image.height == (int64_t)size.height * of_image.width ? STATUS_OK
                                                                                          : STATUS_DECLINED;
}

static enum status read_natively(const struct table *table, int64_t row, struct storage *storage,
                                 struct workspace *workspace, struct record *record)
{
    if (table->is_unusual && table->is_unusual[row])
        return STATUS_DECLINED;
    struct scratch *scratch = &workspace->scratch;
    struct bytes image, map;
    TRY(column_read(&table->images, row, storage, record->fetched.record, scratch, &image));
    static const float NO_LABEL = 0;
    record->image =
        (struct image_record){(const uint8_t *)&NO_LABEL, 1, (uint64_t)row, image.data, image.size};
    record->payload = image.data;
    record->stored_bytes = (int64_t)(record->payload_size = image.size);
    record->pixels = table->pixels;
    if (!table->boxes.values && table->maps.kind == NO_COLUMN && table->pairs.kind == NO_COLUMN)
        return STATUS_OK;
    struct size size;
    TRY(measure(record, workspace, &size));
    if (table->boxes.values)
        return read_boxes(&table->boxes, row, size, scratch, &record->image);
    if (table->pairs.kind != NO_COLUMN)
        return read_pair(table, row, size, storage, workspace, record);
    const enum status status =
        column_read(&table->maps, row, storage, record->fetched.companion, scratch, &map);
    if (status == STATUS_IMAGE_UNREADABLE || (status == STATUS_OK && !is_plain_map(map)))
        return STATUS_DECLINED;
    TRY(status);
    record->footer = (struct footer){.map = map.data, .map_size = map.size};
    record->stored_bytes += (int64_t)map.size;
    return STATUS_OK;
}

/* The pieces one after another. Python knows their sizes. */
static enum status read_meta(const struct table *table, int64_t row, struct storage *storage,
                             struct scratch *scratch, struct footer *footer)
{
    const int64_t first = table->meta_bounds[row], end = table->meta_bounds[row + 1];
    size_t total = 0;
    for (int64_t piece = first; piece < end; piece++)
        total += (size_t)table->meta.sizes[piece];
    uint8_t *into = scratch_alloc(scratch, total);
    if (!(footer->meta = into))
        return STATUS_NO_MEMORY;
    footer->meta_size = total;
    for (int64_t piece = first; piece < end; into += table->meta.sizes[piece++])
        TRY(storage->read(storage, into, (size_t)table->meta.sizes[piece], table->meta.offsets[piece]));
    return STATUS_OK;
}

enum status table_read(const struct part *part, int64_t row, struct storage *storage,
                       struct workspace *workspace, struct record *record)
{
    const struct table *table = part->table;
    struct scratch *scratch = &workspace->scratch;
    const struct scratch_mark mark = scratch_mark(scratch);
    enum status status = read_natively(table, row, storage, workspace, record);
    if (status == STATUS_DECLINED) {
        scratch_rewind(scratch, mark);
        struct bytes payload;
        TRY(table->make_payload(table->maker, row, scratch, &payload));
        *record = (struct record){.stored_bytes = (int64_t)payload.size};
        status = record_from_payload(payload.data, payload.size, record);
    }
    TRY(status);
    return table->meta_bounds ? read_meta(table, row, storage, scratch, &record->footer) : STATUS_OK;
}

/* ---- Reading ahead ---- */

bool table_is_cached(const struct part *part, int64_t row)
{
    struct local_file file;
    if (part->table->images.kind != IN_FILES)
        return true;
    if (open_file(&part->table->images, row, &file) != STATUS_OK)
        return false;
    bool cached = file.storage.is_cached(&file.storage, file.size / 2);
    local_file_close(&file);
    return cached;
}

static void announce(const struct column *column, int64_t row)
{
    struct local_file file;
    if (column->kind != IN_FILES || open_file(column, row, &file) != STATUS_OK)
        return;
    file.storage.read_ahead(&file.storage, (struct byte_range){0, file.size});
    local_file_close(&file);
}

void table_read_ahead(const struct part *part, int64_t first_row, int64_t last_row)
{
    for (int64_t row = first_row; row <= last_row; row++) {
        announce(&part->table->images, row);
        announce(&part->table->maps, row);
        announce(&part->table->pairs, row);
    }
}
