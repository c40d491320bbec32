/* The module itself: its constants, its types and its exception. */
#include "python/bindings.h"

#include <errno.h>

PyTypeObject *FileType, *LeaseType, *MemoryType, *PipelineType, *WorkspaceType;
static PyTypeObject *EngineType, *RingType;
static PyObject *FailureError;

static const char *const STATUS_TEXT[] = {
#define AS_TEXT(name) #name,
    STATUS_NAMES(AS_TEXT)
#undef AS_TEXT
};

void free_object(void *object)
{
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    PyObject_Free(object);
    Py_DECREF(type);
}

PyObject *misuse(const char *message)
{
    PyErr_SetString(PyExc_ValueError, message);
    return NULL;
}

PyObject *describe_failure(struct failure *failure)
{
    PyObject *explanation = failure->explanation ? failure->explanation : none();
    failure->explanation = NULL;
    return Py_BuildValue("siiN", STATUS_TEXT[failure->status], failure->details[0], failure->details[1],
                         explanation);
}

PyObject *raise_failure(struct failure *failure)
{
    PyObject *arguments = describe_failure(failure);
    if (arguments)
        PyErr_SetObject(FailureError, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

PyObject *raise_status(enum status status)
{
    return status == STATUS_FETCH_FAILED ? NULL : raise_failure(&(struct failure){status, {errno}});
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    return (*type = (PyTypeObject *)PyType_FromSpec(spec)) && !PyModule_AddType(module, *type);
}

static bool add(PyObject *module, const char *name, PyObject *value)
{
    bool added = !PyModule_AddObjectRef(module, name, value);
    Py_XDECREF(value);
    return added;
}

static bool fill(PyObject *module)
{
#define ADD_NUMBER(name) add(module, #name, PyLong_FromLong(name))
#define AS_WORD(name) #name " "
    return (FailureError = PyErr_NewException("recio._native.Failure", NULL, NULL)) &&
           add(module, "Failure", Py_NewRef(FailureError)) && add_type(module, &ENGINE_SPEC, &EngineType) &&
           add_type(module, &FILE_SPEC, &FileType) && add_type(module, &MEMORY_SPEC, &MemoryType) &&
           add_type(module, &RING_SPEC, &RingType) && add_type(module, &LEASE_SPEC, &LeaseType) &&
           add_type(module, &PIPELINE_SPEC, &PipelineType) &&
           add_type(module, &WORKSPACE_SPEC, &WorkspaceType) &&
           add(module, "SIMD", PyUnicode_FromString(kernels.name)) &&
           add(module, "COUNTERS", PyUnicode_FromString(COUNTER_NAMES(AS_WORD))) && ADD_NUMBER(MAX_PIXELS) &&
           ADD_NUMBER(MAX_LABELS) && ADD_NUMBER(MAX_STEPS) && ADD_NUMBER(MAX_SCANS) &&
           ADD_NUMBER(FLAT_LEVELS) && ADD_NUMBER(MAX_OUTPUTS) && ADD_NUMBER(MAX_ERASURES) &&
           ADD_NUMBER(MAX_OVERLAPS) && ADD_NUMBER(MAX_HOLES) && ADD_NUMBER(MAX_BOX_BLUR_SIGMA) &&
           ADD_NUMBER(ID_LIMIT) && ADD_NUMBER(ERASURES_BYTES) && ADD_NUMBER(SCRATCH_BYTES_PER_THREAD);
}

static struct PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "recio._native", .m_size = -1,
                                    .m_methods = FUNCTIONS};

PyMODINIT_FUNC PyInit__native(void)
{
    const char *simd = getenv("RECIO_SIMD");
    const int limit = !simd || !*simd ? ALL_SIMD : !strcmp(simd, "avx2") ? WITHOUT_AVX512 : SCALAR_ONLY;
    if (limit == SCALAR_ONLY && strcmp(simd, "scalar"))
        return PyErr_Format(PyExc_ImportError,
                            "RECIO_SIMD is '%s'; set it to 'scalar' or 'avx2', or leave it unset", simd);
    kernels_init(&kernels, limit);
    PyObject *module = PyModule_Create(&MODULE);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
