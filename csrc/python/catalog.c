/* From the description that recio/_data/catalog.py gives of a data set to a `struct catalog`. */
#include "python/bindings.h"

/* For "O&": the memory of an array that is never resized, so it lasts as long as the array. NULL for None. */
static int memory_of(PyObject *array, void *pointer)
{
    BUFFER buffer = {0};
    if (array != Py_None && PyObject_GetBuffer(array, &buffer, PyBUF_SIMPLE))
        return false;
    memcpy(pointer, &buffer.buf, sizeof buffer.buf);
    return true;
}

static int storage_of(PyObject *file, void *pointer)
{
    if (file != Py_None && !PyObject_TypeCheck(file, FileType))
        return misuse("this is no file") != NULL;
    *(struct storage **)pointer = file == Py_None ? NULL : ((File *)file)->storage;
    return true;
}

static int parse_column(PyObject *description, void *pointer)
{
    struct column *column = pointer;
    return PyArg_ParseTuple(description, "i|yO&O&O&L", &column->kind, &column->root, memory_of, &column->base,
                            memory_of, &column->offsets, memory_of, &column->sizes, &column->stride);
}

static int parse_labels(PyObject *description, void *pointer)
{
    struct label_column *column = pointer;
    return PyArg_ParseTuple(description, "|O&O&LLp", memory_of, &column->values, memory_of, &column->bounds,
                            &column->count, &column->width, &column->is_sparse);
}

static int parse_boxes(PyObject *description, void *pointer)
{
    struct box_column *column = pointer;
    return PyArg_ParseTuple(description, "|O&O&ipO&", memory_of, &column->values, memory_of, &column->bounds,
                            &column->object_values, &column->in_pixels, memory_of, &column->sizes);
}

static enum status make_payload(void *maker, int64_t row, struct scratch *scratch, struct bytes *payload)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *made = PyObject_CallFunction(maker, "L", (long long)row);
    char *data;
    Py_ssize_t size;
    enum status status = STATUS_FETCH_FAILED;
    if (made && !PyBytes_AsStringAndSize(made, &data, &size)) {
        /* It may wait for memory that a thread holds which needs the GIL. */
        payload->size = (size_t)size;
        WITHOUT_GIL(payload->data = scratch_alloc(scratch, payload->size));
        if ((status = payload->data ? STATUS_OK : STATUS_NO_MEMORY) == STATUS_OK)
            memcpy(payload->data, data, payload->size);
    }
    Py_XDECREF(made);
    PyGILState_Release(gil);
    return status;
}

static bool parse_table(PyObject *description, struct part *part)
{
    struct table *table = part->table = calloc(1, sizeof *table);
    if (!table)
        return PyErr_NoMemory();
    part->kind = part->storage ? &ARCHIVE_PART : &LOOSE_PART;
    table->make_payload = make_payload;
    return PyArg_ParseTuple(description, "O&(iii)O&O&O&O&O&O&O", parse_column, &table->images,
                            &table->pixels.width, &table->pixels.height, &table->pixels.planes, parse_column,
                            &table->maps, parse_column, &table->pairs, parse_boxes, &table->boxes,
                            parse_column, &table->meta, memory_of, &table->meta_bounds, memory_of,
                            &table->is_unusual, &table->maker);
}

/* A CorePart of recio/_data/part.py. */
static bool parse_part(PyObject *description, struct part *part)
{
    PyObject *table;
    if (!PyArg_ParseTuple(description, "LLO&O&O&LO&O&pO", &part->count, &part->typical_bytes, storage_of,
                          &part->storage, memory_of, &part->offsets, storage_of, &part->rix.storage,
                          &part->rix.starts_at, memory_of, &part->rix_rows, parse_labels, &part->labels,
                          &part->is_relabelled, &table))
        return false;
    if (part->count < 1 || !part->storage != !part->offsets || (table == Py_None && !part->storage))
        return misuse("a part of the data set has no records");
    part->uses_rix = part->rix.storage != NULL;
    part->kind = &REC_PART;
    return table == Py_None || parse_table(table, part);
}

bool parse_catalog(PyObject *parts, struct catalog *catalog)
{
    const Py_ssize_t count = PyTuple_Size(parts);
    if (!(*catalog = (struct catalog){calloc((size_t)count, sizeof *catalog->parts)}).parts)
        return PyErr_NoMemory();
    while (catalog->part_count < count) {
        struct part *part = &catalog->parts[catalog->part_count];
        if (!parse_part(PyTuple_GetItem(parts, catalog->part_count++), part))
            return false;
        part->first = catalog->count;
        catalog->count += part->count;
    }
    return true;
}
