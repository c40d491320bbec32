/* Boxes and maps to and from Annotation in recio/_transforms/annotation.py. */
#include "python/bindings.h"

PyObject *describe_annotation(const struct annotation *annotation)
{
    if (annotation->kind == NO_ANNOTATION)
        return none();
    const struct boxes *boxes = &annotation->boxes;
    const struct picture *map = &annotation->drawn.picture;
    const bool is_map = annotation->kind == ANNOTATION_MAP;
    const Py_ssize_t rows = is_map ? (uint32_t)map->height : boxes->count;
    const Py_ssize_t columns = is_map ? (uint32_t)map->width : boxes->object_values;
    const size_t bytes = (size_t)(rows * columns) * (is_map ? sizeof(int32_t) : sizeof(float));
    void *values = malloc(MAX(bytes, 1));
    if (!values)
        return PyErr_NoMemory();
    if (is_map)
        WITHOUT_GIL(id_map_to_ids(&annotation->drawn, values, sizeof(int32_t)));
    else if (bytes)
        memcpy(values, boxes->values, bytes);
    return Py_BuildValue("iNnni", annotation->kind, memory_adopt(values, bytes), rows, columns,
                         annotation->fill);
}

/* Without the GIL, as scratch memory may have to be waited for. */
static enum status copy_in(const Py_buffer *values, struct annotation *annotation, struct scratch *scratch)
{
    const int rows = (int)values->shape[0], columns = (int)values->shape[1];
    if (annotation->kind == ANNOTATION_MAP) {
        annotation->map = &annotation->drawn.picture;
        return id_map_from_ids(&annotation->drawn, values->buf, (struct size){columns, rows}, scratch);
    }
    annotation->boxes =
        (struct boxes){scratch_alloc(scratch, (size_t)values->len), (uint32_t)rows, (uint32_t)columns};
    if (!annotation->boxes.values)
        return STATUS_NO_MEMORY;
    memcpy(annotation->boxes.values, values->buf, (size_t)values->len);
    return STATUS_OK;
}

bool parse_annotation(PyObject *object, struct annotation *annotation, struct scratch *scratch)
{
    PyObject *array;
    BUFFER values = {0};
    if (object == Py_None)
        return true;
    if (!PyArg_ParseTuple(object, "iOi", &annotation->kind, &array, &annotation->fill) ||
        PyObject_GetBuffer(array, &values, PyBUF_ND))
        return false;
    const bool is_map = annotation->kind == ANNOTATION_MAP;
    if ((!is_map && annotation->kind != ANNOTATION_BOXES) || values.ndim != 2 || values.itemsize != 4 ||
        values.len / 4 > MAX_PIXELS || (is_map ? !values.len : values.shape[1] < LEAST_OBJECT_VALUES))
        return misuse("these are no boxes and no map");
    enum status status;
    WITHOUT_GIL(status = copy_in(&values, annotation, scratch));
    return status == STATUS_OK || PyErr_NoMemory();
}
