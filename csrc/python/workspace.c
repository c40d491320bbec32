/* Workspace: one thread's decoder and scratch memory, and single images made with them. */
#include "python/bindings.h"

#include "jpeg/transcode.h"

static PyObject *workspace_object_new(PyTypeObject *type, PyObject *args UNUSED, PyObject *keywords UNUSED)
{
    Workspace *self = (Workspace *)PyType_GenericAlloc(type, 0);
    if (self && !(self->workspace = workspace_new(allowance_of_process()))) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

static void dealloc(Workspace *self)
{
    if (self->workspace)
        workspace_free(self->workspace);
    free_object(self);
}

/* Takes over the targets' memory. */
static PyObject *describe_targets(struct target *targets, int count)
{
    PyObject *list = PyList_New(count);
    for (int index = 0; list && index < count; index++) {
        struct target *target = &targets[index];
        PyObject *item = Py_BuildValue("Nii", memory_adopt(target->pixels, target->bytes), target->size.width,
                                       target->size.height);
        target->pixels = NULL;
        if (!item || PyList_SetItem(list, index, item))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *py_render(Workspace *self, PyObject *args)
{
    Pipeline *pipeline;
    PyObject *object, *image, *annotation;
    unsigned long long key;
    if (!PyArg_ParseTuple(args, "O!OOKO", PipelineType, &pipeline, &object, &image, &key, &annotation))
        return NULL;
    struct scratch *scratch = &self->workspace->scratch;
    const bool is_decoded = PyTuple_Check(image);
    struct packed_picture decoded;
    BUFFER data = {0};
    if (is_decoded ? !parse_picture(image, &data, &decoded, scratch)
                   : PyObject_GetBuffer(image, &data, PyBUF_SIMPLE))
        return NULL;

    const int count = pipeline->pipeline->output_count;
    struct target targets[MAX_OUTPUTS];
    struct callbacks callbacks;
    struct sample sample = {
        pipeline->pipeline,
        self->workspace,
        &callbacks.python,
        &(struct counters){0},
        .record.image = {.body = data.buf,
                         .body_size = is_decoded ? 0 : footer_find(data.buf, (size_t)data.len).image_size},
        .random = {key},
        .targets = memset(targets, 0, (size_t)count * sizeof *targets),
    };
    struct scratch_mark mark = scratch_mark(scratch);
    PyObject *result = NULL;
    if (parse_annotation(annotation, &sample.stored, scratch)) {
        callbacks_begin(&callbacks, object);
        sample.failure.status =
            is_decoded ? sample_make_from(&sample, &decoded.picture) : sample_make(&sample);
        callbacks_end(&callbacks);
        result = sample.failure.status == STATUS_OK ? Py_BuildValue("NN", describe_targets(targets, count),
                                                                    describe_annotation(&sample.annotation))
                                                    : raise_failure(&sample.failure);
    }
    scratch_rewind(scratch, mark);
    for (int index = 0; index < count; index++)
        free(targets[index].pixels);
    return result;
}

static PyObject *py_reserve(Workspace *self, PyObject *args)
{
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "n", &size))
        return NULL;
    struct scratch *scratch = &self->workspace->scratch;
    if (scratch->foreign + (size_t)size <=
        SCRATCH_FOREIGN_BYTES) /* cannot wait, so need not let go of the GIL */
        scratch_reserve(scratch, (size_t)size);
    else
        WITHOUT_GIL(scratch_reserve(scratch, (size_t)size));
    return none();
}

static PyObject *py_rix_entry(Workspace *self, PyObject *args)
{
    BUFFER payload = {0};
    int is_bare_image = false;
    if (!PyArg_ParseTuple(args, "y*|p", &payload, &is_bare_image))
        return NULL;
    struct workspace *workspace = self->workspace;
    struct scratch_mark mark = scratch_mark(&workspace->scratch);
    struct rix_entry entry;
    enum status status;
    WITHOUT_GIL(status = rix_make_entry(workspace, payload.buf, (size_t)payload.len, is_bare_image, &entry));
    const struct codec *codec = entry.opened.codec;
    const struct picture *picture = codec ? entry.opened.picture : &(struct picture){0};
    PyObject *result =
        status != STATUS_OK
            ? PyErr_NoMemory()
            : Py_BuildValue("Niiisi",
                            PyBytes_FromStringAndSize((char *)entry.bytes.data, (Py_ssize_t)entry.bytes.size),
                            picture->width, picture->height, picture->orientation,
                            codec ? codec->kind(workspace) : "", entry.is_checked);
    scratch_rewind(&workspace->scratch, mark);
    return result;
}

static enum status to_baseline(struct workspace *workspace, const Py_buffer *image, struct bytes *result)
{
    TRY(multiscan_open(&workspace->multiscan, image->buf, (size_t)image->len, &workspace->scratch));
    return jpeg_transcode(&workspace->multiscan, image->buf, result);
}

static PyObject *py_to_baseline(Workspace *self, PyObject *args)
{
    BUFFER image = {0};
    if (!PyArg_ParseTuple(args, "y*", &image))
        return NULL;
    struct scratch_mark mark = scratch_mark(&self->workspace->scratch);
    struct bytes made;
    enum status status;
    WITHOUT_GIL(status = to_baseline(self->workspace, &image, &made));
    PyObject *result = status == STATUS_OK
                           ? PyBytes_FromStringAndSize((char *)made.data, (Py_ssize_t)made.size)
                       : status == STATUS_NO_MEMORY ? PyErr_NoMemory()
                                                    : none();
    scratch_rewind(&self->workspace->scratch, mark);
    return result;
}

static PyMethodDef METHODS[] = {METHOD(render), METHOD(reserve), METHOD(rix_entry), METHOD(to_baseline), {0}};

PyType_Spec WORKSPACE_SPEC = {
    "recio._native.Workspace", sizeof(Workspace), 0, 0,
    (PyType_Slot[]){
        {Py_tp_new, workspace_object_new}, {Py_tp_dealloc, dealloc}, {Py_tp_methods, METHODS}, {0}}};
