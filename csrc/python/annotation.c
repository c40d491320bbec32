/* Boxes, maps and second pictures to and from Annotation in recio/_transforms/annotation.py. */
#include "python/bindings.h"

PyObject *describe_annotation(const struct annotation *annotation)
{
    if (annotation->kind == NO_ANNOTATION)
        return none();
    const struct boxes *boxes = &annotation->boxes;
    const struct picture *map = &annotation->drawn.picture;
    const bool is_map = annotation->kind == ANNOTATION_MAP, is_pair = annotation->kind == ANNOTATION_PAIR;
    const Py_ssize_t rows = is_map || is_pair ? (uint32_t)map->height : boxes->count;
    const Py_ssize_t columns = is_map || is_pair ? (uint32_t)map->width : boxes->object_values;
    const size_t bytes = (size_t)(rows * columns) * (is_pair  ? (size_t)map->planes
                                                     : is_map ? sizeof(int32_t)
                                                              : sizeof(float));
    void *values = malloc(MAX(bytes, 1));
    if (!values)
        return PyErr_NoMemory();
    if (is_map)
        WITHOUT_GIL(id_map_to_ids(&annotation->drawn, values, sizeof(int32_t)));
    else if (bytes)
        memcpy(values, is_pair ? (void *)annotation->drawn.pixels : boxes->values, bytes);
    return Py_BuildValue("iNnni", annotation->kind, memory_adopt(values, bytes), rows, columns,
                         annotation->fill);
}

/* Without the GIL, as scratch memory may have to be waited for. */
static enum status copy_in(const Py_buffer *values, struct annotation *annotation, struct scratch *scratch)
{
    const int rows = (int)values->shape[0], columns = (int)values->shape[1];
    annotation->picture = annotation->kind == ANNOTATION_BOXES ? NULL : &annotation->drawn.picture;
    if (annotation->kind == ANNOTATION_MAP)
        return id_map_from_ids(&annotation->drawn, values->buf, (struct size){columns, rows}, scratch);
    if (annotation->kind == ANNOTATION_PAIR) {
        struct packed_picture pair;
        packed_picture_init(&pair, values->buf, columns, rows, (int)values->shape[2], 1, scratch);
        return planar_picture_copy(&annotation->drawn, &pair.picture, (struct rect){0, 0, columns, rows},
                                   scratch);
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
    const bool is_pair = annotation->kind == ANNOTATION_PAIR && values.ndim == 3 && values.itemsize == 1 &&
                         values.len && (values.shape[2] == 1 || values.shape[2] == 3) &&
                         values.len / values.shape[2] <= MAX_PIXELS;
    if (!is_pair &&
        ((!is_map && annotation->kind != ANNOTATION_BOXES) || values.ndim != 2 || values.itemsize != 4 ||
         values.len / 4 > MAX_PIXELS || (is_map ? !values.len : values.shape[1] < LEAST_OBJECT_VALUES)))
        return misuse("these are no boxes, no map and no picture");
    enum status status;
    WITHOUT_GIL(status = copy_in(&values, annotation, scratch));
    return status == STATUS_OK || PyErr_NoMemory();
}
