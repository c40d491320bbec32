/* Pipeline: what becomes of each image, in the form that the core reads. */
#include "python/bindings.h"

/* None is an output that C does not draw. */
static bool parse_output(PyObject *description, struct output *output)
{
    struct pixel_format *format = &output->format;
    PyObject *steps;
    float scale[MAX_PLANES], bias[MAX_PLANES];
    if (description == Py_None)
        return true;
    if (!PyArg_ParseTuple(description, "O!pippi(fff)(fff)", &PyTuple_Type, &steps, &output->starts_gray,
                          &format->channels, &format->reversed, &format->interleaved, &format->element_type,
                          &scale[0], &scale[1], &scale[2], &bias[0], &bias[1], &bias[2]))
        return false;
    if (PyTuple_Size(steps) > INT_MAX || (format->channels != 1 && format->channels != 3) ||
        (unsigned)format->element_type >= ELEMENT_TYPES)
        return misuse("the output is out of range");
    pixel_format_set_affine(format, scale, bias);
    if (!(output->steps = calloc((size_t)PyTuple_Size(steps) + 1, sizeof *output->steps)))
        return PyErr_NoMemory();
    for (; output->step_count < PyTuple_Size(steps); output->step_count++)
        if (!parse_step(PyTuple_GetItem(steps, output->step_count), &output->steps[output->step_count]))
            return false;
    return true;
}

static bool parse_route(PyObject *description, struct route *route, int last_stage)
{
    PyObject *head, *output;
    if (!PyArg_ParseTuple(description, "iOO", &route->python_stage, &head, &output))
        return false;
    if ((unsigned)route->python_stage > (unsigned)last_stage ||
        (head == Py_None) != (route->python_stage == NO_PYTHON_STAGE) ||
        (output == Py_None) != (route->python_stage >= PYTHON_FINISHES))
        return misuse("the route is out of range");
    return parse_output(head, &route->head) && parse_output(output, &route->output);
}

static bool parse_routes(PyObject *shared, PyObject *routes, struct pipeline *pipeline)
{
    if (pipeline->has_shared && !parse_route(shared, &pipeline->shared, PYTHON_TRANSFORMS))
        return false;
    for (int index = 0; index < pipeline->route_count; index++)
        if (!parse_route(PyTuple_GetItem(routes, index), &pipeline->routes[index],
                         pipeline->output_count == 1 ? PYTHON_MAKES : PYTHON_FINISHES))
            return false;
    return pipeline->route_count == pipeline->output_count ||
           (pipeline->route_count == 1 && pipeline->routes->python_stage == PYTHON_FINISHES) ||
           misuse("each output needs a route");
}

static PyObject *pipeline_new(PyTypeObject *type, PyObject *args, PyObject *keywords UNUSED)
{
    PyObject *routes, *shared, *paired;
    int count, lead_steps;
    struct decoding decoding;
    uint8_t *background = decoding.background;
    if (!PyArg_ParseTuple(args, "O!iOO(ipp(bbb)p(dd)p)i", &PyTuple_Type, &routes, &count, &shared, &paired,
                          &decoding.convention, &decoding.applies_exif, &decoding.has_background,
                          &background[0], &background[1], &background[2], &decoding.has_value_range,
                          &decoding.low, &decoding.high, &decoding.drafts, &lead_steps))
        return NULL;
    if (PyTuple_Size(routes) < 1 || PyTuple_Size(routes) > count || count > MAX_OUTPUTS ||
        (unsigned)decoding.convention >= CONVENTIONS)
        return misuse("the pipeline is out of range");
    Pipeline *self = (Pipeline *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    if (!(self->pipeline = calloc(1, sizeof *self->pipeline + (size_t)count * sizeof(struct route))))
        PyErr_NoMemory();
    else
        *self->pipeline = (struct pipeline){decoding, shared != Py_None, .output_count = count,
                                            (int)PyTuple_Size(routes), lead_steps};
    if (!self->pipeline || !parse_routes(shared, routes, self->pipeline) ||
        !parse_output(paired, &self->pipeline->paired))
        Py_CLEAR(self);
    else if (lead_steps < 0 || lead_steps > pipeline_first_output(self->pipeline)->step_count) {
        misuse("the lead is out of range");
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void free_steps(struct route *route)
{
    free(route->head.steps);
    free(route->output.steps);
}

static void dealloc(Pipeline *self)
{
    struct pipeline *pipeline = self->pipeline;
    for (int index = SHARED_ROUTE; pipeline && index < pipeline->output_count; index++)
        free_steps(index == SHARED_ROUTE ? &pipeline->shared : &pipeline->routes[index]);
    free(pipeline ? pipeline->paired.steps : NULL);
    free(pipeline);
    free_object(self);
}

PyType_Spec PIPELINE_SPEC = {"recio._native.Pipeline", sizeof(Pipeline), 0, 0,
                             (PyType_Slot[]){{Py_tp_new, pipeline_new}, {Py_tp_dealloc, dealloc}, {0}}};
