/* What the files of the extension module recio._native share. They convert arguments and manage lifetimes;
 * recio/_native.pyi describes what they offer. */
#ifndef RECIO_PYTHON_BINDINGS_H
#define RECIO_PYTHON_BINDINGS_H

/* One wheel runs on every Python from 3.11, whichever built it. Newer headers break that in two ways. From
 * 3.12, Py_RETURN_NONE and its kin take no reference. From 3.13, the formats with "#" call functions that
 * refuse them in older Pythons; without PY_SSIZE_T_CLEAN they fail on the oldest at once. So we use neither.
 */
#include <Python.h>
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

#include "batch/engine.h"
#include "storage/local_file.h"

#define WITHOUT_GIL(statement)                                                                               \
    do {                                                                                                     \
        PyThreadState *saved_ = PyEval_SaveThread();                                                         \
        statement;                                                                                           \
        PyEval_RestoreThread(saved_); /* keeps errno */                                                      \
    } while (0)

#define BUFFER __attribute__((cleanup(PyBuffer_Release))) Py_buffer
#define ITEMS(buffer, type) ((size_t)(buffer).len / sizeof(type))
/* clang-format off */
#define METHOD(name) {#name, (PyCFunction)(void (*)(void))py_##name, METH_VARARGS, NULL}
/* clang-format on */

struct remote_storage {
    struct storage storage;
    PyObject *read; /* from an offset and a size to those bytes */
    int64_t size;
};
extern const struct storage REMOTE_STORAGE;

typedef struct {
    PyObject_HEAD struct storage *storage; /* that of one of the next two */
    struct local_file file;
    struct remote_storage remote;
    PyObject *path; /* bytes */
} File;

typedef struct {
    PyObject_HEAD struct pipeline *pipeline;
} Pipeline;

typedef struct {
    PyObject_HEAD struct workspace *workspace;
} Workspace;

extern PyType_Spec ENGINE_SPEC, FILE_SPEC, LEASE_SPEC, MEMORY_SPEC, PIPELINE_SPEC, RING_SPEC, WORKSPACE_SPEC;
extern PyTypeObject *FileType, *LeaseType, *MemoryType, *PipelineType, *WorkspaceType;
extern PyMethodDef FUNCTIONS[];

/* module.c */
static inline PyObject *none(void)
{
    return Py_NewRef(Py_None);
}
/* Frees an object of one of these types. */
void free_object(void *object);
/* Raises ValueError. */
PyObject *misuse(const char *message);
/* The arguments of recio._errors.Failure. It takes over the explanation. */
PyObject *describe_failure(struct failure *failure);
/* Both raise them as _native.Failure. The second takes its details from errno, and leaves alone an
 * exception that remote storage has raised. */
PyObject *raise_failure(struct failure *failure);
PyObject *raise_status(enum status status);

/* memory.c: a writable buffer that takes over memory from malloc, even if it cannot be made. */
PyObject *memory_adopt(void *data, size_t size);

/* steps.c */
bool parse_step(PyObject *object, struct step *step);

/* annotation.c. Both take None for no annotation. The second copies into scratch memory. */
PyObject *describe_annotation(const struct annotation *annotation);
bool parse_annotation(PyObject *object, struct annotation *annotation, struct scratch *scratch);

/* catalog.c: it points into the arguments, which must outlive it. The caller frees it. */
bool parse_catalog(PyObject *parts, struct catalog *catalog);

/* callbacks.c: the calls from C into a Python object, on a thread that has let go of the GIL. */
struct callbacks {
    struct python python;
    PyObject *object;
    PyThreadState *thread;
    Py_buffer pixels; /* of the last picture that Python gave */
    struct packed_picture picture;
    /* An RGB image that Python decodes once it is known how many of its rows are needed. */
    struct deferred_picture {
        struct picture picture;
        struct sample *sample;
    } deferred;
};
/* The first lets go of the GIL, and the second takes it again. */
void callbacks_begin(struct callbacks *callbacks, PyObject *object);
void callbacks_end(struct callbacks *callbacks);
/* Makes a picture of a Decoded tuple, whose pixels the caller must release. */
bool parse_picture(PyObject *decoded, Py_buffer *pixels, struct packed_picture *picture,
                   struct scratch *scratch);

#endif
