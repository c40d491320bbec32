/* Ring: the pool of slots that batches are decoded into. Lease: one slot while it is out.
 *
 * A lease is the base of every array on its slot, so the slot returns only when the last slice has gone. That
 * is in C because Python drops a Ctrl-C that comes during a finaliser. */
#include "python/bindings.h"

#include <structmember.h>

typedef struct {
    PyObject_HEAD PyObject *allocate, *free_slots;
    Py_ssize_t slot_bytes, capacity;
    Py_ssize_t in_progress; /* slots that are out, with batches that the user has not been given yet */
} Ring;

typedef struct {
    PyObject_HEAD Ring *ring;
    Py_buffer slot;
} Lease;

static PyObject *ring_new(PyTypeObject *type, PyObject *args, PyObject *keywords UNUSED)
{
    PyObject *allocate;
    Py_ssize_t slot_bytes, capacity;
    if (!PyArg_ParseTuple(args, "Onn", &allocate, &slot_bytes, &capacity))
        return NULL;
    Ring *self = (Ring *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->allocate = Py_NewRef(allocate);
    self->slot_bytes = slot_bytes;
    self->capacity = capacity;
    if (!(self->free_slots = PyList_New(0)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void ring_dealloc(Ring *self)
{
    Py_XDECREF(self->allocate);
    Py_XDECREF(self->free_slots);
    free_object(self);
}

/* The one that came back last, as its pages are the likeliest to be in cache. */
static PyObject *take_slot(Ring *self)
{
    Py_ssize_t count = PyList_Size(self->free_slots);
    if (!count)
        return PyObject_CallFunction(self->allocate, "n", self->slot_bytes);
    PyObject *slot = Py_NewRef(PyList_GetItem(self->free_slots, count - 1));
    if (PyList_SetSlice(self->free_slots, count - 1, count, NULL))
        Py_CLEAR(slot);
    return slot;
}

static PyObject *py_lease(Ring *self, PyObject *args UNUSED)
{
    PyObject *slot = take_slot(self);
    Lease *lease = slot ? (Lease *)PyType_GenericAlloc(LeaseType, 0) : NULL;
    if (lease) {
        lease->ring = (Ring *)Py_NewRef((PyObject *)self);
        if (PyObject_GetBuffer(slot, &lease->slot, PyBUF_WRITABLE) ||
            (lease->slot.len < self->slot_bytes && !misuse("the slot is too small")))
            Py_CLEAR(lease);
    }
    Py_XDECREF(slot);
    return (PyObject *)lease;
}

static PyObject *py_release(Ring *self, PyObject *args UNUSED)
{
    self->capacity = 0;
    return PyList_SetSlice(self->free_slots, 0, PY_SSIZE_T_MAX, NULL) ? NULL : none();
}

static int lease_get_buffer(Lease *self, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, (PyObject *)self, self->slot.buf, self->ring->slot_bytes, 0, flags);
}

static void lease_dealloc(Lease *self)
{
    Ring *ring = self->ring;
    if (self->slot.obj && PyList_Size(ring->free_slots) + ring->in_progress < ring->capacity) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyList_Append(ring->free_slots, self->slot.obj); /* without memory for that, the slot is freed */
        PyErr_Restore(type, value, traceback);
    }
    PyBuffer_Release(&self->slot);
    Py_DECREF((PyObject *)ring);
    free_object(self);
}

static PyMethodDef METHODS[] = {METHOD(lease), METHOD(release), {0}};
static PyMemberDef MEMBERS[] = {{"in_progress", T_PYSSIZET, offsetof(Ring, in_progress)}, {0}};

PyType_Spec RING_SPEC = {"recio._native.Ring", sizeof(Ring), 0, 0,
                         (PyType_Slot[]){{Py_tp_new, ring_new},
                                         {Py_tp_dealloc, ring_dealloc},
                                         {Py_tp_methods, METHODS},
                                         {Py_tp_members, MEMBERS},
                                         {0}}};
PyType_Spec LEASE_SPEC = {
    "recio._native.Lease", sizeof(Lease), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION,
    (PyType_Slot[]){{Py_bf_getbuffer, lease_get_buffer}, {Py_tp_dealloc, lease_dealloc}, {0}}};
