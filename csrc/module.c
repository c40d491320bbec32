/* The extension module recio._native. It only converts arguments; recio/_native.pyi describes the functions.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <errno.h>

#include "batch/order.h"
#include "batch/worker.h"
#include "jpeg/exif.h"
#include "record/crc32c.h"
#include "record/idx.h"
#include "record/readahead.h"

/* How soon a waiting consumer notices Ctrl-C. Nothing else depends on it. */
enum { SIGNAL_CHECK_MILLISECONDS = 50 };

#define WITHOUT_GIL(statement)                                                                               \
    do {                                                                                                     \
        PyThreadState *saved_ = PyEval_SaveThread();                                                         \
        statement;                                                                                           \
        PyEval_RestoreThread(saved_); /* keeps errno */                                                      \
    } while (0)

#define FUNCTION(name) static PyObject *py_##name(PyObject *module __attribute__((unused)), PyObject *args)
#define BUFFER __attribute__((cleanup(PyBuffer_Release))) Py_buffer
#define ITEMS(buffer, type) ((size_t)(buffer).len / sizeof(type))

/* An "O&" converter for objects that Python holds as capsules. */
#define DEFINE_CONVERTER(type)                                                                               \
    static int as_##type(PyObject *capsule, void *result)                                                    \
    {                                                                                                        \
        return (*(struct type **)result = PyCapsule_GetPointer(capsule, #type)) != NULL;                     \
    }
DEFINE_CONVERTER(pipeline)
DEFINE_CONVERTER(workspace)
DEFINE_CONVERTER(engine)
DEFINE_CONVERTER(worker)

static PyObject *Failure;

static const char *const STATUS_TEXT[] = {
#define AS_TEXT(name) #name,
    STATUS_NAMES(AS_TEXT)
#undef AS_TEXT
};

static PyObject *fail(enum status status, int first, int second)
{
    PyObject *details =
        Py_BuildValue("sii", STATUS_TEXT[status], status == STATUS_READ_FAILED ? errno : first, second);
    if (details)
        PyErr_SetObject(Failure, details);
    Py_XDECREF(details);
    return NULL;
}

static PyObject *misuse(const char *message)
{
    PyErr_SetString(PyExc_ValueError, message);
    return NULL;
}

/* PyByteArray_FromStringAndSize prints a SystemError when it runs out of memory. NULL `data`: uninitialised.
 */
static PyObject *new_bytearray(const void *data, size_t size)
{
    PyObject *array = PyByteArray_FromStringAndSize(NULL, 0);
    if (array && PyByteArray_Resize(array, (Py_ssize_t)size))
        Py_CLEAR(array);
    if (array && data)
        memcpy(PyByteArray_AsString(array), data, size);
    return array;
}

/* ---- Files ---- */

FUNCTION(read_record)
{
    int fd;
    long long offset;
    if (!PyArg_ParseTuple(args, "iL", &fd, &offset))
        return NULL;
    struct record_extent extent;
    enum status status;
    WITHOUT_GIL(status = record_measure(fd, offset, &extent));
    if (status != STATUS_OK)
        return fail(status, 0, 0);
    PyObject *payload = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)extent.size);
    if (!payload)
        return NULL;
    uint8_t *into = (uint8_t *)PyBytes_AsString(payload);
    WITHOUT_GIL(status = record_read(fd, &extent, into, extent.size));
    if (status == STATUS_OK)
        return Py_BuildValue("NL", payload, (long long)extent.end);
    fail(status, 0, 0);
    Py_DECREF(payload);
    return NULL;
}

FUNCTION(summarize)
{
    int fd, follows;
    long long end;
    BUFFER offsets_buffer = {0}, summaries_buffer = {0};
    if (!PyArg_ParseTuple(args, "iw*w*pL", &fd, &offsets_buffer, &summaries_buffer, &follows, &end))
        return NULL;
    int64_t *offsets = offsets_buffer.buf;
    struct record_summary *summaries = summaries_buffer.buf;
    size_t count = MIN(ITEMS(offsets_buffer, int64_t), ITEMS(summaries_buffer, struct record_summary)),
           done = 0;
    enum status status = STATUS_OK;
    PyThreadState *saved = PyEval_SaveThread();
    for (; done < count; done++) {
        if (follows && done)
            offsets[done] = summaries[done - 1].end;
        if (follows && offsets[done] >= end)
            break;
        if ((status = record_summarize(fd, end, offsets[done], &summaries[done])) != STATUS_OK)
            break;
    }
    PyEval_RestoreThread(saved);
    return Py_BuildValue("nsi", (Py_ssize_t)done, STATUS_TEXT[status], errno);
}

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

FUNCTION(read_ahead)
{
    int fd;
    BUFFER ranges = {0};
    if (!PyArg_ParseTuple(args, "iy*", &fd, &ranges))
        return NULL;
    bool advised;
    WITHOUT_GIL(advised = read_ahead(fd, ranges.buf, ITEMS(ranges, struct byte_range)));
    return PyBool_FromLong(advised);
}

FUNCTION(read_ahead_rix)
{
    struct rix_file rix;
    BUFFER rows = {0};
    if (!PyArg_ParseTuple(args, "iLy*", &rix.fd, &rix.starts_at, &rows))
        return NULL;
    WITHOUT_GIL(rix_read_ahead(&rix, rows.buf, ITEMS(rows, struct row_span)));
    Py_RETURN_NONE;
}

/* ---- Order ---- */

FUNCTION(random_key)
{
    unsigned long long key, value;
    if (!PyArg_ParseTuple(args, "KK", &key, &value))
        return NULL;
    return PyLong_FromUnsignedLongLong(random_key(key, value));
}

FUNCTION(permute)
{
    BUFFER values = {0};
    unsigned long long size, key;
    if (!PyArg_ParseTuple(args, "w*KK", &values, &size, &key))
        return NULL;
    order_permute(values.buf, ITEMS(values, int64_t), size, key);
    Py_RETURN_NONE;
}

/* ---- Single images ---- */

static bool parse_step(PyObject *item, struct step *step)
{
    struct padding *padding = &step->padding;
    double *values = step->values;
    if (!PyArg_ParseTuple(item, "iiiip(iiii)i(bbb)d(dd)(dd)(dddddddd)", &step->kind, &step->width,
                          &step->height, &step->resampling.interpolation, &step->resampling.antialias,
                          &padding->left, &padding->top, &padding->right, &padding->bottom, &padding->mode,
                          &padding->fill[0], &padding->fill[1], &padding->fill[2], &step->probability,
                          &step->scale[0], &step->scale[1], &step->ratio[0], &step->ratio[1], &values[0],
                          &values[1], &values[2], &values[3], &values[4], &values[5], &values[6], &values[7]))
        return false;
    return step_is_valid(step) || misuse("a step is out of range");
}

static void free_pipeline(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, "pipeline"));
}

FUNCTION(new_pipeline)
{
    struct pipeline pipeline = {0};
    struct pixel_format *format = &pipeline.format;
    PyObject *steps;
    float scale[MAX_PLANES], bias[MAX_PLANES];
    if (!PyArg_ParseTuple(args, "O!ippi(fff)(fff)pp", &PyTuple_Type, &steps, &format->channels,
                          &format->reversed, &format->interleaved, &format->element_type, &scale[0],
                          &scale[1], &scale[2], &bias[0], &bias[1], &bias[2], &pipeline.applies_exif,
                          &pipeline.takes_luma))
        return NULL;
    if (PyTuple_Size(steps) > MAX_STEPS || (format->channels != 1 && format->channels != 3) ||
        (unsigned)format->element_type >= ELEMENT_TYPES)
        return misuse("the pipeline is out of range");
    pixel_format_set_affine(format, scale, bias);
    for (; pipeline.step_count < PyTuple_Size(steps); pipeline.step_count++)
        if (!parse_step(PyTuple_GetItem(steps, pipeline.step_count), &pipeline.steps[pipeline.step_count]))
            return NULL;
    struct pipeline *kept = malloc(sizeof *kept);
    return kept ? PyCapsule_New(memcpy(kept, &pipeline, sizeof pipeline), "pipeline", free_pipeline)
                : PyErr_NoMemory();
}

static void free_workspace(PyObject *capsule)
{
    workspace_free(PyCapsule_GetPointer(capsule, "workspace"));
}

FUNCTION(new_workspace)
{
    (void)args;
    struct workspace *workspace = workspace_new(NULL);
    return workspace ? PyCapsule_New(workspace, "workspace", free_workspace) : PyErr_NoMemory();
}

/* Takes a Decoded tuple, whose pixels are immutable bytes that the caller keeps alive. */
static bool parse_decoded(PyObject *decoded, struct packed_picture *packed, struct scratch *scratch)
{
    const char *pixels;
    Py_ssize_t size;
    int width, height, planes, orientation;
    if (!PyArg_ParseTuple(decoded, "y#iiii", &pixels, &size, &width, &height, &planes, &orientation))
        return false;
    if (width < 1 || height < 1 || (int64_t)width * height > MAX_PIXELS || (planes != 1 && planes != 3) ||
        size != (int64_t)width * height * planes)
        return misuse("the pixels do not match their size");
    packed_picture_init(packed, (const uint8_t *)pixels, width, height, planes, orientation, scratch);
    return true;
}

static PyObject *render(const struct pipeline *pipeline, struct picture *picture, uint64_t key,
                        struct scratch *scratch)
{
    struct plan plan;
    enum status status = pipeline_plan(pipeline, picture, &(struct random){key}, &plan);
    if (status != STATUS_OK)
        return fail(status, plan.width, plan.height);
    size_t size = pixel_format_bytes(&pipeline->format, plan.width, plan.height);
    PyObject *pixels = new_bytearray(NULL, size);
    if (!pixels)
        return NULL;
    void *out = PyByteArray_AsString(pixels);
    WITHOUT_GIL(status = pipeline_draw(pipeline, picture, &plan, scratch, out); scratch_reset(scratch));
    if (status == STATUS_OK)
        return Py_BuildValue("Nii", pixels, plan.width, plan.height);
    Py_DECREF(pixels);
    return fail(status, plan.width, plan.height);
}

FUNCTION(render_jpeg)
{
    struct workspace *workspace;
    struct pipeline *pipeline;
    BUFFER data = {0};
    unsigned long long key;
    if (!PyArg_ParseTuple(args, "O&O&y*K", as_workspace, &workspace, as_pipeline, &pipeline, &data, &key))
        return NULL;
    struct picture *picture = &workspace->jpeg.picture;
    enum status status = jpeg_open(&workspace->jpeg, data.buf, (size_t)data.len, &workspace->scratch);
    if (pipeline->takes_luma)
        picture->planes = 1;
    return status == STATUS_OK ? render(pipeline, picture, key, &workspace->scratch)
                               : fail(status, picture->width, picture->height);
}

FUNCTION(render_decoded)
{
    struct workspace *workspace;
    struct pipeline *pipeline;
    PyObject *decoded;
    struct packed_picture packed;
    unsigned long long key;
    if (!PyArg_ParseTuple(args, "O&O&O!K", as_workspace, &workspace, as_pipeline, &pipeline, &PyTuple_Type,
                          &decoded, &key) ||
        !parse_decoded(decoded, &packed, &workspace->scratch))
        return NULL;
    return render(pipeline, &packed.picture, key, &workspace->scratch);
}

FUNCTION(rix_entry)
{
    struct workspace *workspace;
    BUFFER payload = {0};
    if (!PyArg_ParseTuple(args, "O&y*", as_workspace, &workspace, &payload))
        return NULL;
    uint8_t *entry;
    size_t size;
    enum status status;
    WITHOUT_GIL(status = rix_make_entry(workspace, payload.buf, (size_t)payload.len, &entry, &size));
    const struct jpeg_header *header = &workspace->jpeg.header;
    PyObject *result = status != STATUS_OK
                           ? PyErr_NoMemory()
                           : Py_BuildValue("y#iiii", entry, (Py_ssize_t)size, header->width, header->height,
                                           header->orientation, header->scan != NULL);
    scratch_reset(&workspace->scratch);
    return result;
}

FUNCTION(exif_orientation)
{
    BUFFER tiff = {0};
    if (!PyArg_ParseTuple(args, "y*", &tiff))
        return NULL;
    return PyLong_FromLong(exif_orientation(tiff.buf, (size_t)tiff.len));
}

/* ---- Batches ---- */

static void release_job(struct job *job)
{
    PyBuffer_Release(job->owner);
    free(job->owner);
    job_free(job);
}

/* Workers keep their engine alive, so none is running. The locks are not destroyed: in a forked child they
 * may be held by threads that do not exist. */
static void free_engine(PyObject *capsule)
{
    struct engine *engine = PyCapsule_GetPointer(capsule, "engine");
    for (struct job *job; (job = engine->queue.jobs); release_job(job))
        engine->queue.jobs = job->next;
    free(engine);
}

FUNCTION(new_engine)
{
    struct pipeline *pipeline, *head = NULL;
    PyObject *files;
    int width, height, wants_all_labels, wants_traces, makes_in_python;
    if (!PyArg_ParseTuple(args, "O&iipppO!|O&", as_pipeline, &pipeline, &width, &height, &wants_all_labels,
                          &wants_traces, &makes_in_python, &PyTuple_Type, &files, as_pipeline, &head))
        return NULL;
    Py_ssize_t count = PyTuple_Size(files);
    struct engine *engine = malloc(sizeof *engine + (size_t)count * sizeof *engine->files);
    if (!engine)
        return PyErr_NoMemory();
    *engine = (struct engine){.head = head ? *head : *pipeline,
                              .pipeline = *pipeline,
                              .has_callables = head != NULL,
                              .width = width,
                              .height = height,
                              .wants_all_labels = wants_all_labels,
                              .wants_traces = wants_traces,
                              .makes_in_python = makes_in_python,
                              .files = (void *)(engine + 1),
                              .file_count = count};
    for (Py_ssize_t index = 0; index < count; index++) {
        struct source_file *file = &engine->files[index];
        if (!PyArg_ParseTuple(PyTuple_GetItem(files, index), "iiL", &file->fd, &file->rix.fd,
                              &file->rix.starts_at)) {
            free(engine);
            return NULL;
        }
    }
    queue_init(&engine->queue);
    allowance_init(&engine->allowance);
    return PyCapsule_New(engine, "engine", free_engine);
}

FUNCTION(submit)
{
    struct engine *engine;
    BUFFER requests = {0}, images = {0};
    unsigned long long key;
    int urgent;
    if (!PyArg_ParseTuple(args, "O&y*w*Kp", as_engine, &engine, &requests, &images, &key, &urgent))
        return NULL;
    size_t count = ITEMS(requests, struct request);
    if (count > INT_MAX / 2 || (size_t)images.len < count * pixel_format_bytes(&engine->pipeline.format,
                                                                               engine->width, engine->height))
        return misuse("the images do not fit their buffer");
    for (size_t row = 0; row < count; row++)
        if ((uint64_t)((struct request *)requests.buf)[row].file >= (uint64_t)engine->file_count)
            return misuse("no such file");
    struct job *job = job_new(requests.buf, (int)count);
    if (!job || !(job->owner = malloc(sizeof images))) {
        free(job);
        return PyErr_NoMemory();
    }
    job->random_key = key;
    job->images = images.buf;
    memcpy(job->owner, &images, sizeof images);
    images.obj = NULL; /* the job releases it */
    return PyLong_FromLongLong(queue_submit(&engine->queue, job, urgent));
}

static bool append(PyObject *list, PyObject *item)
{
    bool appended = item && !PyList_Append(list, item);
    Py_XDECREF(item);
    return appended;
}

static PyObject *describe_job(const struct job *job, bool with_traces)
{
    PyObject *traces =
        PyBytes_FromStringAndSize(NULL, with_traces * job->count * (Py_ssize_t)sizeof(struct trace));
    PyObject *firsts = PyBytes_FromStringAndSize(NULL, job->count * (Py_ssize_t)sizeof(float));
    PyObject *lengths = PyBytes_FromStringAndSize(NULL, job->count * (Py_ssize_t)sizeof(uint32_t));
    PyObject *vectors = PyList_New(0), *failures = PyList_New(0), *mismatches = PyList_New(0);
    bool good = traces && firsts && lengths && vectors && failures && mismatches;
    for (int row = 0; good && row < job->count; row++) {
        const struct outcome *outcome = &job->outcomes[row];
        memcpy(PyBytes_AsString(firsts) + row * sizeof(float), &outcome->first_label, sizeof(float));
        memcpy(PyBytes_AsString(lengths) + row * sizeof(uint32_t), &outcome->label_count, sizeof(uint32_t));
        if (with_traces)
            memcpy(PyBytes_AsString(traces) + row * sizeof(struct trace), &outcome->trace,
                   sizeof(struct trace));
        if (outcome->status != STATUS_OK)
            good = append(failures, Py_BuildValue("i(siiz)", row, STATUS_TEXT[outcome->status],
                                                  outcome->details[0], outcome->details[1], outcome->reason));
        else if (outcome->labels)
            good = append(vectors, Py_BuildValue("iy#", row, outcome->labels,
                                                 (Py_ssize_t)(outcome->label_count * sizeof(float))));
        if (good && outcome->rix_mismatch)
            good = append(mismatches, PyLong_FromLong(row));
    }
#define AS_FORMAT(name) "sL"
#define AS_ARGUMENTS(name) , #name, (long long)job->counters.name
    PyObject *counters = Py_BuildValue("{" COUNTER_NAMES(AS_FORMAT) "}" COUNTER_NAMES(AS_ARGUMENTS));
    PyObject *result =
        Py_BuildValue("NNNNNNN", firsts, lengths, vectors, traces, failures, mismatches, counters);
    if (!good)
        Py_CLEAR(result);
    return result;
}

FUNCTION(collect)
{
    struct engine *engine;
    long long ticket;
    if (!PyArg_ParseTuple(args, "O&L", as_engine, &engine, &ticket))
        return NULL;
    /* The GIL is kept when the batch is ready: winning it back from a busy thread takes milliseconds. */
    struct job *job = queue_take(&engine->queue, ticket, 0);
    while (!job) {
        if (engine->queue.stopped)
            Py_RETURN_NONE;
        if (PyErr_CheckSignals())
            return NULL;
        WITHOUT_GIL(job = queue_take(&engine->queue, ticket, SIGNAL_CHECK_MILLISECONDS));
    }
    PyObject *result = describe_job(job, engine->wants_traces);
    release_job(job);
    return result;
}

FUNCTION(stop)
{
    struct engine *engine;
    if (!PyArg_ParseTuple(args, "O&", as_engine, &engine))
        return NULL;
    queue_stop(&engine->queue);
    Py_RETURN_NONE;
}

static void free_worker(PyObject *capsule)
{
    struct worker *worker = PyCapsule_GetPointer(capsule, "worker");
    workspace_free(worker->workspace);
    free(worker);
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

FUNCTION(new_worker)
{
    struct engine *engine;
    if (!PyArg_ParseTuple(args, "O&", as_engine, &engine))
        return NULL;
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker || !(worker->workspace = workspace_new(&engine->allowance))) {
        free(worker);
        return PyErr_NoMemory();
    }
    worker->engine = engine;
    PyObject *capsule = PyCapsule_New(worker, "worker", free_worker);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(PyTuple_GetItem(args, 0)));
    return capsule;
}

static int as_waiting_worker(PyObject *capsule, void *result)
{
    return as_worker(capsule, result) &&
           ((*(struct worker **)result)->need || misuse("the worker has no image"));
}

FUNCTION(work)
{
    struct worker *worker;
    if (!PyArg_ParseTuple(args, "O&", as_worker, &worker))
        return NULL;
    enum need need = worker->need;
    if (!need)
        WITHOUT_GIL(need = worker_run(worker));
    return PyLong_FromLong(need);
}

FUNCTION(head_image)
{
    struct worker *worker;
    if (!PyArg_ParseTuple(args, "O&", as_waiting_worker, &worker))
        return NULL;
    if (worker->need != NEEDS_CALLABLES)
        return misuse("the worker's image is not decoded");
    size_t size = pixel_format_bytes(&worker->engine->head.format, worker->head_width, worker->head_height);
    return Py_BuildValue("NiiK", new_bytearray(worker->head_pixels, size), worker->head_width,
                         worker->head_height, (unsigned long long)worker->random.state);
}

FUNCTION(declined_record)
{
    struct worker *worker;
    if (!PyArg_ParseTuple(args, "O&", as_waiting_worker, &worker))
        return NULL;
    const struct image_record *record = &worker->record;
    return Py_BuildValue("y#y#KK", record->body, (Py_ssize_t)record->body_size, record->labels,
                         (Py_ssize_t)(record->label_count * sizeof(float)), (unsigned long long)record->id,
                         (unsigned long long)worker_sample_key(worker));
}

FUNCTION(reserve)
{
    struct worker *worker;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&n", as_waiting_worker, &worker, &size))
        return NULL;
    struct scratch *scratch = &worker->workspace->scratch;
    if (size <= SCRATCH_FOREIGN_BYTES) /* this cannot wait, so it need not cost a turn for the GIL */
        scratch_reserve(scratch, (size_t)size);
    else
        WITHOUT_GIL(scratch_reserve(scratch, (size_t)size));
    Py_RETURN_NONE;
}

FUNCTION(deliver)
{
    struct worker *worker;
    PyObject *decoded;
    struct packed_picture packed;
    if (!PyArg_ParseTuple(args, "O&O!", as_waiting_worker, &worker, &PyTuple_Type, &decoded) ||
        !parse_decoded(decoded, &packed, &worker->workspace->scratch))
        return NULL;
    WITHOUT_GIL(worker_deliver(worker, &packed.picture));
    Py_RETURN_NONE;
}

FUNCTION(deliver_sample)
{
    struct worker *worker;
    BUFFER sample = {0}, labels = {0};
    if (!PyArg_ParseTuple(args, "O&y*y*", as_waiting_worker, &worker, &sample, &labels))
        return NULL;
    const struct engine *engine = worker->engine;
    if ((size_t)sample.len != pixel_format_bytes(&engine->pipeline.format, engine->width, engine->height) ||
        !ITEMS(labels, float) || ITEMS(labels, float) > MAX_LABELS)
        return misuse("the sample or its label has the wrong size");
    WITHOUT_GIL(worker_deliver_sample(worker, sample.buf, (size_t)sample.len, labels.buf,
                                      (uint32_t)ITEMS(labels, float)));
    Py_RETURN_NONE;
}

FUNCTION(give_up)
{
    struct worker *worker;
    const char *reason;
    if (!PyArg_ParseTuple(args, "O&z", as_waiting_worker, &worker, &reason))
        return NULL;
    worker_give_up(worker, reason);
    Py_RETURN_NONE;
}

#define METHOD(name)                                                                                         \
    {                                                                                                        \
#name, py_##name, METH_VARARGS, NULL                                                                 \
    }

/* clang-format off */
static PyMethodDef METHODS[] = {
    METHOD(read_record), METHOD(summarize), METHOD(parse_idx), METHOD(crc32c), METHOD(read_ahead),
    METHOD(read_ahead_rix), METHOD(random_key), METHOD(permute), METHOD(new_pipeline), METHOD(new_workspace),
    METHOD(render_jpeg), METHOD(render_decoded), METHOD(rix_entry), METHOD(exif_orientation),
    METHOD(new_engine), METHOD(submit), METHOD(collect), METHOD(stop), METHOD(new_worker),
    METHOD(work), METHOD(declined_record), METHOD(reserve), METHOD(deliver), METHOD(give_up),
    METHOD(head_image), METHOD(deliver_sample), {0},
};
/* clang-format on */

static struct PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "recio._native", .m_size = -1,
                                    .m_methods = METHODS};

PyMODINIT_FUNC PyInit__native(void)
{
    const char *simd = getenv("RECIO_SIMD");
    if (simd && *simd && strcmp(simd, "scalar"))
        return PyErr_Format(PyExc_ImportError, "RECIO_SIMD is '%s'; set it to 'scalar' or leave it unset",
                            simd);
    kernels_init(&kernels, simd && *simd);
    PyObject *module = PyModule_Create(&MODULE);
    Failure = PyErr_NewException("recio._native.Failure", NULL, NULL);
    if (!module || !Failure || PyModule_AddObjectRef(module, "Failure", Failure) ||
        PyModule_AddStringConstant(module, "SIMD", kernels.name) ||
        PyModule_AddIntMacro(module, MAX_PIXELS) || PyModule_AddIntMacro(module, MAX_LABELS) ||
        PyModule_AddIntMacro(module, MAX_STEPS) || PyModule_AddIntMacro(module, MAX_ERASURES) ||
        PyModule_AddIntMacro(module, SCRATCH_BYTES_PER_THREAD))
        Py_CLEAR(module);
    return module;
}
