/* The module's plain functions: parsing, checksums and orders. */
#include "python/bindings.h"

#include <sched.h>

#include "batch/order.h"
#include "jpeg/exif.h"
#include "png/orientation.h"
#include "record/crc32c.h"
#include "record/idx.h"

#define FUNCTION(name) static PyObject *py_##name(PyObject *module UNUSED, PyObject *args)

FUNCTION(parse_idx)
{
    BUFFER text = {0}, keys = {0}, offsets = {0};
    if (!PyArg_ParseTuple(args, "y*w*w*", &text, &keys, &offsets))
        return NULL;
    size_t capacity = MIN(ITEMS(keys, int64_t), ITEMS(offsets, int64_t));
    return PyLong_FromSsize_t(idx_parse(text.buf, (size_t)text.len, keys.buf, offsets.buf, capacity));
}

FUNCTION(crc32c)
{
    BUFFER data = {0};
    unsigned so_far = 0;
    if (!PyArg_ParseTuple(args, "y*|I", &data, &so_far))
        return NULL;
    return PyLong_FromUnsignedLong(crc32c(so_far, data.buf, (size_t)data.len));
}

FUNCTION(exif_orientation)
{
    BUFFER tiff = {0};
    if (!PyArg_ParseTuple(args, "y*", &tiff))
        return NULL;
    return PyLong_FromLong(exif_orientation(tiff.buf, (size_t)tiff.len));
}

static PyObject *py_xmp_orientation(PyObject *module UNUSED, PyObject *args)
{
    BUFFER xmp = {0};
    if (!PyArg_ParseTuple(args, "y*", &xmp))
        return NULL;
    return PyLong_FromLong(xmp_orientation(xmp.buf, (size_t)xmp.len));
}

static PyObject *py_png_orientation(PyObject *module UNUSED, PyObject *args)
{
    BUFFER png = {0};
    int reads_profiles, orientation;
    if (!PyArg_ParseTuple(args, "y*p", &png, &reads_profiles))
        return NULL;
    const enum status status = png_orientation(png.buf, (size_t)png.len, reads_profiles, &orientation);
    return status == STATUS_OK ? PyLong_FromLong(orientation) : PyErr_NoMemory();
}

static PyObject *py_current_cpu(PyObject *module UNUSED, PyObject *args UNUSED)
{
#ifdef __linux__
    const int cpu = sched_getcpu();
    return PyLong_FromLong(MAX(cpu, 0));
#else
    return PyLong_FromLong(0);
#endif
}

FUNCTION(random_key)
{
    unsigned long long key, value;
    if (!PyArg_ParseTuple(args, "KK", &key, &value))
        return NULL;
    return PyLong_FromUnsignedLongLong(random_key(key, value));
}

FUNCTION(permute)
{
    BUFFER values = {0}, rounds = {0};
    unsigned long long size, key;
    if (!PyArg_ParseTuple(args, "w*KK|y*", &values, &size, &key, &rounds))
        return NULL;
    if (!rounds.obj)
        order_permute(values.buf, ITEMS(values, int64_t), size, key);
    for (size_t index = 0; index < MIN(ITEMS(values, int64_t), ITEMS(rounds, uint64_t)); index++)
        order_permute((int64_t *)values.buf + index, 1, size,
                      random_key(key, ((uint64_t *)rounds.buf)[index]));
    return none();
}

FUNCTION(pick_distinct)
{
    BUFFER members = {0}, fractions = {0}, sizes = {0};
    if (!PyArg_ParseTuple(args, "w*y*y*", &members, &fractions, &sizes))
        return NULL;
    const size_t groups = ITEMS(sizes, int64_t), picks = ITEMS(members, int64_t) / MAX(groups, 1);
    if (fractions.len != members.len)
        return misuse("each pick needs a fraction");
    int64_t *taken = PyMem_Malloc(picks * sizeof *taken);
    if (!taken)
        return PyErr_NoMemory();
    for (size_t group = 0; group < groups; group++)
        order_pick_distinct((int64_t *)members.buf + group * picks, (double *)fractions.buf + group * picks,
                            picks, MAX(((int64_t *)sizes.buf)[group], 1), taken);
    PyMem_Free(taken);
    return none();
}

PyMethodDef FUNCTIONS[] = {
    METHOD(parse_idx),        METHOD(crc32c),
    METHOD(exif_orientation), METHOD(xmp_orientation),
    METHOD(png_orientation),  METHOD(current_cpu),
    METHOD(random_key),       METHOD(permute),
    METHOD(pick_distinct),    {0},
};
