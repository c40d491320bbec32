/* Pipeline: what becomes of each image, in the form that the core reads. */
#include "python/bindings.h"

static bool parse_output(PyObject *description, struct output *output)
{
    struct pixel_format *format = &output->format;
    PyObject *steps;
    float scale[MAX_PLANES], bias[MAX_PLANES];
    if (!PyArg_ParseTuple(description, "O!ippi(fff)(fff)", &PyTuple_Type, &steps, &format->channels,
                          &format->reversed, &format->interleaved, &format->element_type, &scale[0],
                          &scale[1], &scale[2], &bias[0], &bias[1], &bias[2]))
        return false;
    if (PyTuple_Size(steps) > MAX_STEPS || (format->channels != 1 && format->channels != 3) ||
        (unsigned)format->element_type >= ELEMENT_TYPES)
        return misuse("the output is out of range");
    pixel_format_set_affine(format, scale, bias);
    for (; output->step_count < PyTuple_Size(steps); output->step_count++)
        if (!parse_step(PyTuple_GetItem(steps, output->step_count), &output->steps[output->step_count]))
            return false;
    return true;
}

static bool parse_outputs(PyObject *head, PyObject *outputs, struct pipeline *pipeline)
{
    if (pipeline->python_stage != NO_PYTHON_STAGE && !parse_output(head, &pipeline->head))
        return false;
    for (int index = 0; pipeline->python_stage != PYTHON_FINISHES && index < pipeline->output_count; index++)
        if (!parse_output(PyTuple_GetItem(outputs, index), &pipeline->outputs[index]))
            return false;
    return true;
}

static PyObject *pipeline_new(PyTypeObject *type, PyObject *args, PyObject *keywords UNUSED)
{
    PyObject *outputs, *head;
    int exif, takes_luma, python_stage;
    if (!PyArg_ParseTuple(args, "O!Oipp", &PyTuple_Type, &outputs, &head, &python_stage, &exif, &takes_luma))
        return NULL;
    Py_ssize_t count = PyTuple_Size(outputs);
    if (count < 1 || count > MAX_OUTPUTS || (unsigned)python_stage > PYTHON_FINISHES)
        return misuse("the pipeline is out of range");
    Pipeline *self = (Pipeline *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    if (!(self->pipeline = calloc(1, sizeof *self->pipeline + (size_t)count * sizeof(struct output))))
        PyErr_NoMemory();
    else
        *self->pipeline = (struct pipeline){exif, takes_luma, python_stage, .output_count = (int)count};
    if (!self->pipeline || !parse_outputs(head, outputs, self->pipeline))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void dealloc(Pipeline *self)
{
    free(self->pipeline);
    free_object(self);
}

PyType_Spec PIPELINE_SPEC = {"recio._native.Pipeline", sizeof(Pipeline), 0, 0,
                             (PyType_Slot[]){{Py_tp_new, pipeline_new}, {Py_tp_dealloc, dealloc}, {0}}};
