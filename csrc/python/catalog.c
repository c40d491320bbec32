/* From the description that recio/_datasets/catalog.py gives of a data set to a `struct catalog`. */
#include "python/bindings.h"

/* The memory of an array that is never resized, so it lasts as long as the array. */
static const void *memory_of(PyObject *array, int64_t least_bytes)
{
    BUFFER buffer = {0};
    if (PyObject_GetBuffer(array, &buffer, PyBUF_SIMPLE))
        return NULL;
    return buffer.len >= least_bytes ? buffer.buf : misuse("an array of the data set is too short");
}

static bool parse_rec(PyObject *details, struct part *part)
{
    struct rec_part *rec = &part->rec;
    File *file, *rix = NULL;
    PyObject *rix_rows = Py_None;
    if (!PyArg_ParseTuple(details, "O!|O!LO", FileType, &file, FileType, &rix, &rec->rix.starts_at,
                          &rix_rows))
        return false;
    part->kind = &REC_PART;
    rec->storage = file->storage;
    rec->rix.storage = rix ? rix->storage : NULL;
    rec->uses_rix = rix != NULL;
    return rix_rows == Py_None || (rec->rix_rows = memory_of(rix_rows, part->count * 4));
}

static bool parse_folder(PyObject *details, struct part *part)
{
    struct folder_part *folder = &part->folder;
    PyObject *names, *labels;
    part->kind = &FOLDER_PART;
    return PyArg_ParseTuple(details, "yOO", &folder->root, &names, &labels) &&
           (folder->names = memory_of(names, part->offsets[part->count - 1] + 1)) &&
           (folder->labels = memory_of(labels, part->count * 4));
}

bool parse_catalog(PyObject *offsets, PyObject *parts, struct catalog *catalog)
{
    *catalog = (struct catalog){.part_count = PyTuple_Size(parts)};
    if (!(catalog->parts = calloc((size_t)catalog->part_count, sizeof *catalog->parts)))
        return PyErr_NoMemory();
    for (Py_ssize_t index = 0; index < catalog->part_count; index++) {
        struct part *part = &catalog->parts[index];
        const char *kind;
        PyObject *details;
        if (!PyArg_ParseTuple(PyTuple_GetItem(parts, index), "sLLO!", &kind, &part->count,
                              &part->typical_bytes, &PyTuple_Type, &details))
            return false;
        if (part->count < 1)
            return misuse("a part of the data set is empty");
        part->first = catalog->count;
        catalog->count += part->count;
        if (!(part->offsets = memory_of(offsets, catalog->count * 8)))
            return false;
        part->offsets += part->first;
        if (!(strcmp(kind, "rec") ? parse_folder : parse_rec)(details, part))
            return false;
    }
    return true;
}
