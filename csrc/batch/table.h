/* A part whose fields are columns: images and maps in files, in memory or in an archive, and labels and boxes
 * in arrays. recio/_data/table.py is its twin, and makes the records that need more than this knows. */
#ifndef RECIO_BATCH_TABLE_H
#define RECIO_BATCH_TABLE_H

#include "batch/part.h"

/* Mirrored in recio/_data/columns.py. */
enum column_kind { IN_PYTHON, IN_MEMORY, IN_FILES, IN_STORAGE, NO_COLUMN };

/* Each row's bytes. */
struct column {
    int kind;
    const char *root;       /* of files; empty, or it ends in a slash */
    const uint8_t *base;    /* their names, each with its zero; or what offsets in memory count from */
    const int64_t *offsets; /* NULL: the rows are `stride` bytes each */
    const int64_t *sizes;
    int64_t stride;
};

/* Objects on the upright image, with corners that are not clipped yet. */
struct box_column {
    const float *values;
    const int64_t *bounds; /* of each row's objects */
    int object_values, in_pixels;
    const int32_t *sizes; /* the width and height that the source claims for each image, or 0 */
};

struct table {
    struct column images, maps, pairs, meta;
    const int64_t *meta_bounds; /* of the pieces of `meta` that each row has */
    struct pixel_shape pixels;
    struct box_column boxes;
    const uint8_t *is_unusual; /* for each row, or NULL */
    /* The payload that a .rec would hold, in scratch memory. */
    enum status (*make_payload)(void *maker, int64_t row, struct scratch *scratch, struct bytes *payload);
    void *maker;
};

enum status table_read(const struct part *part, int64_t row, struct storage *storage,
                       struct workspace *workspace, struct record *record);

/* For a table whose rows lie in files of their own, or in memory. */
bool table_is_cached(const struct part *part, int64_t row);
void table_read_ahead(const struct part *part, int64_t first_row, int64_t last_row);

enum status label_column_read(const struct label_column *column, int64_t row, struct scratch *scratch,
                              struct image_record *image);

#endif
