/* Storage that Python provides: recio/_storage/remote_file.py. It serves the reads that were not fetched
 * ahead. */
#include "python/bindings.h"

static enum status read_range(struct storage *storage, void *into, size_t size, int64_t offset)
{
    const struct remote_storage *remote = (struct remote_storage *)storage;
    if (offset > remote->size - (int64_t)size)
        return STATUS_FILE_ENDS;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *data = PyObject_CallFunction(remote->read, "Ln", (long long)offset, (Py_ssize_t)size);
    Py_buffer buffer;
    if (data && !PyObject_GetBuffer(data, &buffer, PyBUF_SIMPLE)) {
        PyBuffer_ToContiguous(into, &buffer, (Py_ssize_t)size, 'C');
        PyBuffer_Release(&buffer);
    }
    Py_XDECREF(data);
    const enum status status = PyErr_Occurred() ? STATUS_FETCH_FAILED : STATUS_OK;
    PyGILState_Release(gil);
    return status;
}

static enum status measure(struct storage *storage, int64_t *size)
{
    *size = ((struct remote_storage *)storage)->size;
    return STATUS_OK;
}

/* Each request does that. */
static enum status check_unchanged(struct storage *storage UNUSED)
{
    return STATUS_OK;
}

/* The fetcher reads ahead instead, so the last two are never asked. */
const struct storage REMOTE_STORAGE = {read_range, measure, check_unchanged};
