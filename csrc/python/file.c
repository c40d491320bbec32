/* File: a local or remote file, and reading its bytes and records from Python. */
#include "python/bindings.h"

#include <errno.h>
#include <fcntl.h>

static PyObject *file_new(PyTypeObject *type, PyObject *args, PyObject *keywords UNUSED)
{
    PyObject *location;
    long long remote_size = -1;
    if (!PyArg_ParseTuple(args, "O|L", &location, &remote_size))
        return NULL;
    File *self = (File *)PyType_GenericAlloc(type, 0);
    enum status status = STATUS_OK;
    if (self)
        self->storage = remote_size < 0 ? &self->file.storage : &self->remote.storage;
    if (self && remote_size >= 0) {
        self->remote =
            (struct remote_storage){REMOTE_STORAGE, Py_NewRef(location), self->file.size = remote_size};
    } else if (self && PyLong_Check(location)) {
        status = local_file_adopt(&self->file, fcntl((int)PyLong_AsLong(location), F_DUPFD_CLOEXEC, 0));
    } else if (self && PyUnicode_FSConverter(location, &self->path)) {
        const char *path = PyBytes_AsString(self->path);
        WITHOUT_GIL(status = local_file_open(&self->file, path));
    }
    if (status != STATUS_OK)
        raise_status(status);
    if (PyErr_Occurred())
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void dealloc(File *self)
{
    local_file_close(&self->file);
    Py_XDECREF(self->path);
    Py_XDECREF(self->remote.read);
    free_object(self);
}

static PyObject *py_stamp(File *self, PyObject *args UNUSED)
{
    return Py_BuildValue("LL", (long long)self->file.size, (long long)self->file.modified_nanoseconds);
}

static PyObject *py_read(File *self, PyObject *args)
{
    long long offset;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "Ln", &offset, &size))
        return NULL;
    PyObject *data = PyBytes_FromStringAndSize(NULL, size);
    if (!data)
        return NULL;
    struct storage *storage = self->storage;
    void *into = PyBytes_AsString(data);
    enum status status;
    WITHOUT_GIL(status = storage->read(storage, into, (size_t)size, offset));
    if (status == STATUS_OK)
        return data;
    raise_status(status);
    Py_DECREF(data);
    return NULL;
}

static PyObject *py_read_into(File *self, PyObject *args)
{
    long long offset;
    BUFFER into = {0};
    if (!PyArg_ParseTuple(args, "w*L", &into, &offset))
        return NULL;
    enum status status;
    int64_t nanoseconds; /* taken here, as waiting for the GIL is no part of it */
    WITHOUT_GIL(nanoseconds = -clock_nanoseconds();
                status = self->storage->read(self->storage, into.buf, (size_t)into.len, offset);
                nanoseconds += clock_nanoseconds());
    return status == STATUS_OK ? PyLong_FromLongLong(nanoseconds) : raise_status(status);
}

static PyObject *py_read_record(File *self, PyObject *args)
{
    long long offset;
    if (!PyArg_ParseTuple(args, "L", &offset))
        return NULL;
    struct record_extent extent;
    enum status status;
    WITHOUT_GIL(status = record_measure(self->storage, offset, &extent));
    if (status != STATUS_OK)
        return raise_status(status);
    PyObject *payload = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)extent.size);
    if (!payload)
        return NULL;
    uint8_t *into = (uint8_t *)PyBytes_AsString(payload);
    WITHOUT_GIL(status = record_read(self->storage, &extent, into, extent.size));
    if (status == STATUS_OK)
        return Py_BuildValue("NL", payload, (long long)extent.end);
    raise_status(status);
    Py_DECREF(payload);
    return NULL;
}

static PyObject *py_summarize(File *self, PyObject *args)
{
    int follows;
    BUFFER offsets_buffer = {0}, summaries_buffer = {0};
    if (!PyArg_ParseTuple(args, "w*w*p", &offsets_buffer, &summaries_buffer, &follows))
        return NULL;
    int64_t *offsets = offsets_buffer.buf, end = self->file.size;
    struct record_summary *summaries = summaries_buffer.buf;
    size_t count = MIN(ITEMS(offsets_buffer, int64_t), ITEMS(summaries_buffer, struct record_summary)),
           done = 0;
    enum status status = STATUS_OK;
    PyThreadState *saved = PyEval_SaveThread();
    for (; done < count; done++) {
        if (follows && done)
            offsets[done] = summaries[done - 1].end;
        if (follows && offsets[done] >= end)
            break;
        if ((status = record_summarize(self->storage, end, offsets[done], &summaries[done])) != STATUS_OK)
            break;
    }
    PyEval_RestoreThread(saved);
    if (status == STATUS_FETCH_FAILED)
        return NULL;
    struct failure failure = {status, {errno}};
    return Py_BuildValue("nN", (Py_ssize_t)done, status == STATUS_OK ? none() : describe_failure(&failure));
}

static PyObject *py_take_probes(File *self, PyObject *args)
{
    BUFFER ranges = {0};
    if (!PyArg_ParseTuple(args, "y*", &ranges))
        return NULL;
    struct local_file *file = &self->file;
    int count = (int)MIN(ITEMS(ranges, struct byte_range), MAX_PROBES);
    enum status status;
    WITHOUT_GIL(status = local_file_take_probes(file, ranges.buf, count));
    if (status != STATUS_OK)
        return raise_status(status);
    return PyBytes_FromStringAndSize((char *)file->probes, count * (Py_ssize_t)sizeof *file->probes);
}

static PyObject *py_expect_probes(File *self, PyObject *args)
{
    BUFFER probes = {0};
    if (!PyArg_ParseTuple(args, "y*", &probes))
        return NULL;
    int count = (int)MIN(ITEMS(probes, struct probe), MAX_PROBES);
    enum status status;
    WITHOUT_GIL(status = local_file_expect_probes(&self->file, probes.buf, count));
    return status == STATUS_OK ? none() : raise_status(status);
}

static PyMethodDef METHODS[] = {
    METHOD(stamp),     METHOD(read),        METHOD(read_into),     METHOD(read_record),
    METHOD(summarize), METHOD(take_probes), METHOD(expect_probes), {0},
};

PyType_Spec FILE_SPEC = {
    "recio._native.File", sizeof(File), 0, 0,
    (PyType_Slot[]){{Py_tp_new, file_new}, {Py_tp_dealloc, dealloc}, {Py_tp_methods, METHODS}, {0}}};
