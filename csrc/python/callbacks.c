/* The calls from a sample into Python: the last codec, users' steps, and samples that Python finishes.
 * Callbacks in recio/_transforms/pipeline.py is the other side. */
#include "python/bindings.h"

enum {
    /* A smaller picture is released at the next call, which saves a turn for the GIL. */
    RELEASE_AT_ONCE_BYTES = 1 << 20,
    /* What NumPy and OpenCV hold at once while they finish a sample, in copies of the input and the result.
     */
    COPIES_OF_HEAD = 5,
    COPIES_OF_RESULT = 4,
    COPIES_OF_MAP = 3,
};

bool parse_picture(PyObject *decoded, Py_buffer *pixels, struct packed_picture *picture,
                   struct scratch *scratch)
{
    PyObject *array;
    int orientation;
    if (!PyArg_ParseTuple(decoded, "Oi", &array, &orientation) ||
        PyObject_GetBuffer(array, pixels, PyBUF_STRIDES))
        return false;
    const Py_ssize_t *shape = pixels->shape;
    if (pixels->ndim != 3 || pixels->itemsize != 1 || !pixels->len || shape[0] * shape[1] > MAX_PIXELS ||
        (shape[2] != 1 && shape[2] != 3))
        return misuse("the pixels are no image");
    packed_picture_init(picture, pixels->buf, (int)shape[1], (int)shape[0], (int)shape[2], orientation,
                        scratch);
    memcpy(picture->strides, pixels->strides, sizeof picture->strides);
    return true;
}

static void release_pixels(struct callbacks *callbacks)
{
    PyBuffer_Release(&callbacks->pixels);
    callbacks->pixels = (Py_buffer){0};
}

static struct callbacks *enter_python(struct python *python)
{
    struct callbacks *callbacks = (struct callbacks *)python;
    PyEval_RestoreThread(callbacks->thread);
    release_pixels(callbacks);
    return callbacks;
}

/* The exception that was raised, or a text that was returned, becomes the explanation of a failure. */
static enum status leave_python(struct sample *sample, PyObject *result, enum status on_failure)
{
    PyObject *type, *explanation, *traceback;
    PyErr_Fetch(&type, &explanation, &traceback);
    PyErr_NormalizeException(&type, &explanation, &traceback);
    if (traceback)
        PyException_SetTraceback(explanation, traceback);
    if (result && PyUnicode_Check(result))
        explanation = Py_NewRef(result);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    Py_XDECREF(result);
    ((struct callbacks *)sample->python)->thread = PyEval_SaveThread();
    sample->failure.explanation = explanation;
    return explanation ? on_failure : STATUS_OK;
}

static bool is_answer(PyObject *result)
{
    return result && !PyUnicode_Check(result);
}

static PyObject *bytes_of(const uint8_t *data, size_t size)
{
    return PyBytes_FromStringAndSize((const char *)data, (Py_ssize_t)size);
}

static PyObject *describe_head(struct target head)
{
    return Py_BuildValue("Nii", memory_adopt(head.pixels, head.bytes), head.size.width, head.size.height);
}

static enum status select_deferred(struct picture *picture, struct rect region)
{
    struct sample *sample = ((struct deferred_picture *)picture)->sample;
    const int64_t start = clock_nanoseconds();
    struct callbacks *callbacks = enter_python(sample->python);
    struct picture *top = &callbacks->picture.picture;
    PyObject *result = PyObject_CallMethod(callbacks->object, "decode_top", "i", region.y + region.height);
    if (is_answer(result) &&
        parse_picture(result, &callbacks->pixels, &callbacks->picture, &sample->workspace->scratch) &&
        (top->width != picture->width || top->height < region.y + region.height ||
         top->planes != picture->planes))
        misuse("the image does not have the size in its header");
    TRY(leave_python(sample, result, STATUS_UNDECODABLE));
    picture->nanoseconds += clock_nanoseconds() - start;
    return top->select(top, region);
}

static enum status read_deferred(struct picture *picture, int y, const uint8_t *rows[MAX_PLANES])
{
    struct picture *top =
        &((struct callbacks *)((struct deferred_picture *)picture)->sample->python)->picture.picture;
    return top->read(top, y, rows);
}

/* Leaves `picture` NULL unless Python can decode this image in part. */
static enum status open_deferred(struct sample *sample, struct picture **picture)
{
    const struct image_record *image = &sample->record.image;
    struct callbacks *callbacks = enter_python(sample->python);
    PyObject *result =
        PyObject_CallMethod(callbacks->object, "open_webp", "N", bytes_of(image->body, image->body_size));
    if (is_answer(result) && result != Py_None) {
        callbacks->deferred =
            (struct deferred_picture){{0, 0, MAX_PLANES, 1, select_deferred, read_deferred}, sample};
        struct picture *sized = *picture = &callbacks->deferred.picture;
        PyArg_ParseTuple(result, "iii", &sized->width, &sized->height, &sized->orientation);
    }
    return leave_python(sample, result, STATUS_UNDECODABLE);
}

static enum status decode(struct sample *sample, struct picture **picture)
{
    const struct image_record *image = &sample->record.image;
    *picture = NULL;
    if (sample->pipeline->decoding.convention == AS_PILLOW && image->body_size >= 4 &&
        !memcmp(image->body, "RIFF", 4))
        TRY(open_deferred(sample, picture));
    if (*picture)
        return STATUS_OK;
    struct callbacks *callbacks = enter_python(sample->python);
    PyObject *result =
        PyObject_CallMethod(callbacks->object, "decode", "N", bytes_of(image->body, image->body_size));
    if (is_answer(result))
        parse_picture(result, &callbacks->pixels, &callbacks->picture, &sample->workspace->scratch);
    *picture = &callbacks->picture.picture;
    return leave_python(sample, result, STATUS_UNDECODABLE);
}

static void reserve_for_map(struct sample *sample)
{
    if (sample->annotation.kind >= ANNOTATION_MAP)
        scratch_reserve(&sample->workspace->scratch,
                        COPIES_OF_MAP * plane_size(&sample->annotation.drawn) * sizeof(int32_t));
}

static enum status transform(struct sample *sample, int route, struct target head, struct picture **picture)
{
    struct scratch *scratch = &sample->workspace->scratch;
    reserve_for_map(sample);
    struct callbacks *callbacks = enter_python(sample->python);
    const unsigned long long key = sample->random.state;
    PyObject *decoded, *annotation;
    PyObject *result = PyObject_CallMethod(callbacks->object, "transform", "iNKN", route, describe_head(head),
                                           key, describe_annotation(&sample->annotation));
    if (result && PyArg_ParseTuple(result, "OO", &decoded, &annotation) &&
        parse_annotation(annotation, &sample->annotation, scratch))
        parse_picture(decoded, &callbacks->pixels, &callbacks->picture, scratch);
    *picture = &callbacks->picture.picture;
    return leave_python(sample, result, STATUS_CALLABLE_FAILED);
}

/* Without a target, the callbacks' object keeps the array. */
static bool copy_finished(PyObject *array, const struct target *target)
{
    BUFFER output = {0};
    if (PyObject_GetBuffer(array, &output, PyBUF_SIMPLE))
        return false;
    if (target->pixels &&
        (target->may_be_smaller ? (size_t)output.len > target->bytes : (size_t)output.len != target->bytes))
        return misuse("the sample has the wrong size");
    if (target->pixels)
        WITHOUT_GIL(memcpy(target->pixels, output.buf, (size_t)output.len));
    return true;
}

/* An exception counts for more than the status. */
static enum status take_finished(struct sample *sample, struct target *targets, int count, PyObject *result)
{
    PyObject *arrays, *annotation, *array;
    if (!PyArg_ParseTuple(result, "O!O", &PyList_Type, &arrays, &annotation) ||
        !parse_annotation(annotation, &sample->annotation, &sample->workspace->scratch))
        return STATUS_OK;
    for (int index = 0; index < count; index++) {
        struct size size;
        PyObject *item = PyList_GetItem(arrays, index);
        if (!item || !PyArg_ParseTuple(item, "Oii", &array, &size.width, &size.height))
            break;
        TRY(targets[index].pixels ? target_take(&targets[index], size, &sample->failure) : STATUS_OK);
        if (!copy_finished(array, &targets[index]))
            break;
    }
    return STATUS_OK;
}

static enum status finish(struct sample *sample, int route, struct target head)
{
    struct target *targets = &sample->targets[route];
    const int count = 1 + sample->pipeline->output_count - sample->pipeline->route_count;
    size_t bytes = 0;
    for (int index = 0; index < count; index++)
        bytes += targets[index].may_be_smaller ? 0 : targets[index].bytes;
    scratch_reserve(&sample->workspace->scratch, COPIES_OF_RESULT * MAX(bytes, head.bytes * sizeof(float)));
    reserve_for_map(sample);
    struct callbacks *callbacks = enter_python(sample->python);
    PyObject *result = PyObject_CallMethod(callbacks->object, "finish", "iNKN", route, describe_head(head),
                                           (unsigned long long)sample->random.state,
                                           describe_annotation(&sample->annotation));
    const enum status status = result ? take_finished(sample, targets, count, result) : STATUS_OK;
    TRY(leave_python(sample, result, STATUS_CALLABLE_FAILED));
    return status;
}

static void take_made(struct sample *sample, PyObject *result)
{
    struct image_record *image = &sample->record.image;
    PyObject *output;
    BUFFER labels = {0};
    if (!PyArg_ParseTuple(result, "Oy*", &output, &labels) || !copy_finished(output, sample->targets))
        return;
    if (ITEMS(labels, float) < 1 || ITEMS(labels, float) > MAX_LABELS) {
        misuse("the label has the wrong size");
        return;
    }
    /* These stay alive as a picture's pixels would. */
    image->labels = labels.buf;
    image->label_count = (uint32_t)ITEMS(labels, float);
    ((struct callbacks *)sample->python)->pixels = labels;
    labels.obj = NULL;
}

static enum status make(struct sample *sample, struct target head)
{
    TRY(target_take(sample->targets, sample->targets->size, &sample->failure));
    scratch_reserve(&sample->workspace->scratch,
                    COPIES_OF_HEAD * head.bytes + COPIES_OF_RESULT * sample->targets->bytes);
    struct callbacks *callbacks = enter_python(sample->python);
    const struct image_record *image = &sample->record.image;
    PyObject *result = PyObject_CallMethod(
        callbacks->object, "make", "NKNNK", describe_head(head), (unsigned long long)sample->random.state,
        bytes_of(image->body, image->body_size), bytes_of(image->labels, image->label_count * sizeof(float)),
        (unsigned long long)image->id);
    if (is_answer(result))
        take_made(sample, result);
    return leave_python(sample, result, STATUS_UNDECODABLE);
}

static void explain(struct sample *sample)
{
    enter_python(sample->python);
    leave_python(sample, NULL, STATUS_FETCH_FAILED);
}

static void end_sample(struct python *python)
{
    struct callbacks *callbacks = (struct callbacks *)python;
    if (callbacks->pixels.len > RELEASE_AT_ONCE_BYTES) {
        enter_python(python);
        callbacks->thread = PyEval_SaveThread();
    }
}

void callbacks_begin(struct callbacks *callbacks, PyObject *object)
{
    *callbacks = (struct callbacks){{decode, transform, finish, make, explain, end_sample}, object};
    callbacks->thread = PyEval_SaveThread();
}

void callbacks_end(struct callbacks *callbacks)
{
    enter_python(&callbacks->python);
}
