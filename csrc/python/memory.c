/* Memory: bytes that a thread made without the GIL, handed to NumPy without a copy. */
#include "python/bindings.h"

typedef struct {
    PyObject_HEAD void *data;
    Py_ssize_t size;
} Memory;

PyObject *memory_adopt(void *data, size_t size)
{
    Memory *self = PyObject_New(Memory, MemoryType);
    if (!self) {
        free(data);
        return NULL;
    }
    self->data = data;
    self->size = (Py_ssize_t)size;
    return (PyObject *)self;
}

static int get_buffer(Memory *self, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, (PyObject *)self, self->data, self->size, 0, flags);
}

static void dealloc(Memory *self)
{
    free(self->data);
    free_object(self);
}

PyType_Spec MEMORY_SPEC = {"recio._native.Memory", sizeof(Memory), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION,
                           (PyType_Slot[]){{Py_bf_getbuffer, get_buffer}, {Py_tp_dealloc, dealloc}, {0}}};
