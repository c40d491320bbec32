/* Engine: the queue of one running loader, as its scheduler, its workers and its read-ahead thread use it. */
#include "python/bindings.h"

/* How soon a waiting consumer notices Ctrl-C. Nothing else depends on it. */
enum { SIGNAL_CHECK_MILLISECONDS = 50 };

typedef struct {
    PyObject_HEAD struct engine engine;
    PyObject *arguments;    /* what the engine points into */
    struct region *layouts; /* from malloc */
    int64_t layout_count, slot_bytes, map_bytes, batch_size;
    int gives_placements;
    int users; /* calls that are under way, counted under the GIL */
} Engine;

/* ---- Lifetime ---- */

static void release_job(struct job *job)
{
    for (int row = 0; !job->labels.bytes && row < job->count; row++) /* a job with labels had no failure */
        Py_XDECREF((PyObject *)job->outcomes[row].failure.explanation);
    PyObject *owner = job->owner, *fetched_owner = job->fetched_owner;
    job_free(job);
    Py_DECREF(owner);
    Py_XDECREF(fetched_owner);
}

/* Takes no lock: in a forked child one may be held by a thread that does not exist. */
static void release_everything(Engine *self)
{
    for (struct job *job; (job = self->engine.queue.oldest); release_job(job))
        self->engine.queue.oldest = job->next;
    catalog_free(&self->engine.catalog);
    free(self->layouts);
    self->layouts = NULL;
    free(self->engine.cache.lead);
    self->engine.cache.lead = NULL;
    Py_CLEAR(self->arguments);
}

/* Memory and files are released when the engine has stopped and its last user has left, even one that was
 * stuck for long. */
static PyObject *leave(Engine *self, PyObject *result)
{
    if (--self->users == 0 && self->engine.queue.stopped)
        release_everything(self);
    return result;
}

static bool enter(Engine *self)
{
    self->users += !self->engine.queue.stopped;
    return !self->engine.queue.stopped;
}

static bool parse_region(Engine *self, PyObject *description, int index, struct region *region)
{
    const struct pipeline *pipeline = self->engine.pipeline;
    if (!PyArg_ParseTuple(description, "iiLLLL", &region->size.width, &region->size.height, &region->offset,
                          &region->row_bytes, &region->erasures_offset, &region->pixel_bytes))
        return false;
    const struct size size = region->size;
    const bool is_output = index < pipeline->output_count,
               is_map = !is_output && self->engine.labels.kind == LABELS_SEGMENTATION;
    const int64_t pixels = (int64_t)size.width * size.height;
    const struct output *output = is_output ? &pipeline->routes[index].output : &pipeline->paired;
    if (size.width < 1 || size.height < 1 || pixels > MAX_PIXELS || region->offset < 0 ||
        region->pixel_bytes < 1 || region->row_bytes < 1 ||
        region->row_bytes / pixels % region->pixel_bytes || region->row_bytes % pixels ||
        (is_map ? (region->pixel_bytes != 4 && region->pixel_bytes != 8) ||
                      region->row_bytes / pixels != region->pixel_bytes
                : region->row_bytes < (int64_t)pixel_format_bytes(&output->format, size.width, size.height)))
        return misuse("an output does not fit its region");
    int64_t *needed = is_map ? &self->map_bytes : &self->slot_bytes;
    *needed = MAX(*needed, region->offset + self->batch_size * region->row_bytes);
    if (region->erasures_offset >= 0)
        *needed = MAX(*needed, region->erasures_offset + self->batch_size * ERASURES_BYTES);
    return true;
}

/* The regions of one layout after those of another. */
static bool parse_layouts(Engine *self, PyObject *regions)
{
    const Py_ssize_t count = PyTuple_Size(regions), each = region_count(&self->engine);
    if (!count || count % each ||
        (self->engine.labels.kind == LABELS_PAIRED && !self->engine.pipeline->paired.format.channels))
        return misuse("each output needs a region");
    if (!(self->layouts = calloc((size_t)count, sizeof *self->layouts)))
        return PyErr_NoMemory();
    self->layout_count = count / each;
    for (Py_ssize_t index = 0; index < count; index++)
        if (!parse_region(self, PyTuple_GetItem(regions, index), (int)(index % each), &self->layouts[index]))
            return false;
    return true;
}

static const struct region *layout_at(const Engine *self, int number)
{
    if (number < 0 || number >= self->layout_count)
        return (void *)misuse("there is no such layout");
    return self->layouts + (size_t)number * region_count(&self->engine);
}

static bool initialize(Engine *self, PyObject *args)
{
    struct engine *engine = &self->engine;
    struct label_format *labels = &engine->labels;
    Pipeline *pipeline;
    PyObject *parts, *regions;
    BUFFER cache = {0};
    queue_init(&engine->queue);
    allowance_init(&engine->allowance);
    self->arguments = Py_NewRef(args);
    if (!PyArg_ParseTuple(args, "O!O!O!L(iifp)ip|w*L", &PyTuple_Type, &parts, PipelineType, &pipeline,
                          &PyTuple_Type, &regions, &self->batch_size, &labels->kind, &labels->width,
                          &labels->fill, &labels->keeps_meta, &engine->stacking, &self->gives_placements,
                          &cache, &engine->cache.positions))
        return false;
    if ((unsigned)labels->kind >= LABEL_KINDS || labels->width < 0 ||
        (unsigned)engine->stacking >= STACKINGS || self->batch_size > INT_MAX / 2)
        return misuse("the labels or the batch size are out of range");
    engine->pipeline = pipeline->pipeline;
    engine->cache.index = cache.buf;
    engine->cache.bytes = cache.len;
    if (cache.buf && (engine->cache.positions < 0 || engine->cache.positions > cache.len / 8 - 2))
        return misuse("the cache has no room for its index");
    if (cache.buf && !pixel_cache_init(&engine->cache, engine->pipeline))
        return PyErr_NoMemory();
    return parse_layouts(self, regions) && parse_catalog(parts, &engine->catalog);
}

static PyObject *engine_new(PyTypeObject *type, PyObject *args, PyObject *keywords UNUSED)
{
    Engine *self = (Engine *)PyType_GenericAlloc(type, 0);
    if (self && !initialize(self, args))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void dealloc(Engine *self)
{
    release_everything(self);
    free_object(self);
}

static PyObject *py_stop(Engine *self, PyObject *args UNUSED)
{
    self->users++;
    queue_stop(&self->engine.queue);
    return leave(self, none());
}

static PyObject *py_has_stopped(Engine *self, PyObject *args UNUSED)
{
    return PyBool_FromLong(self->engine.queue.stopped);
}

/* ---- The scheduler. After a stop, each of these does nothing and returns None. ---- */

static bool are_positions(const Engine *self, const int64_t *values, size_t count, size_t stride)
{
    for (size_t index = 0; index < count; index++)
        if ((uint64_t)values[index * stride] >= (uint64_t)self->engine.catalog.count)
            return misuse("the data set has no such position");
    return true;
}

static bool are_requests(const Engine *self, const Py_buffer *requests)
{
    size_t count = ITEMS(*requests, struct request);
    if (count < 1 || count > (size_t)self->batch_size)
        return misuse("the requests do not fit a batch");
    return are_positions(self, requests->buf, count, sizeof(struct request) / sizeof(int64_t));
}

static PyObject *py_submit(Engine *self, PyObject *args)
{
    BUFFER requests = {0}, slot = {0};
    unsigned long long key;
    int layout, awaits_data;
    if (!PyArg_ParseTuple(args, "y*w*iKp", &requests, &slot, &layout, &key, &awaits_data))
        return NULL;
    if (self->engine.queue.stopped)
        return none();
    if (!are_requests(self, &requests) || !layout_at(self, layout))
        return NULL;
    if (slot.len < self->slot_bytes)
        return misuse("the slot is too small");
    struct job *job =
        job_new(requests.buf, (int)ITEMS(requests, struct request), region_count(&self->engine));
    if (!job)
        return PyErr_NoMemory();
    job->layout = layout_at(self, layout);
    job->random_key = key;
    job->awaits_data = awaits_data;
    job->slot = slot.buf;
    job->owner = Py_NewRef(slot.obj);
    return PyLong_FromLongLong(queue_submit(&self->engine.queue, job));
}

static bool is_oldest(const Engine *self, int64_t ticket)
{
    const struct queue *queue = &self->engine.queue;
    return !queue->stopped && queue->oldest && queue->oldest->ticket == ticket;
}

/* False if the job has gone, or a signal handler has raised. */
static bool await_oldest(Engine *self, int64_t ticket)
{
    /* The GIL is kept when the batch is ready: winning it back from a busy thread takes milliseconds. */
    while (is_oldest(self, ticket) && !queue_wait(&self->engine.queue, 0)) {
        bool finished;
        WITHOUT_GIL(finished = queue_wait(&self->engine.queue, SIGNAL_CHECK_MILLISECONDS));
        if (!finished && PyErr_CheckSignals())
            return false;
    }
    return is_oldest(self, ticket);
}

static PyObject *none_unless_raised(void)
{
    return PyErr_Occurred() ? NULL : none();
}

static bool append(PyObject *list, PyObject *item)
{
    bool appended = item && !PyList_Append(list, item);
    Py_XDECREF(item);
    return appended;
}

static PyObject *list_rows(struct job *job, bool failed)
{
    PyObject *list = PyList_New(0);
    for (int row = 0; list && job->has_failures && row < job->count; row++) {
        struct outcome *outcome = &job->outcomes[row];
        if (failed ? outcome->failure.status == STATUS_OK : !outcome->rix_mismatch)
            continue;
        if (!append(list, failed ? Py_BuildValue("iN", row, describe_failure(&outcome->failure))
                                 : PyLong_FromLong(row)))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *describe_result(const Engine *self, struct job *job)
{
    const Py_ssize_t placed = self->gives_placements * (Py_ssize_t)job->count * job->region_count;
    struct batch_labels labels = job->labels;
    job->labels.labels = job->labels.lengths_and_ids = NULL;
    job->labels.meta.data = NULL;
#define AS_FORMAT(name) "L"
#define AS_ARGUMENT(name) , (long long)job->counters.name
    return Py_BuildValue(
        "NNIINN(" COUNTER_NAMES(AS_FORMAT) ")",
        PyByteArray_FromStringAndSize((char *)job->placements, placed * (Py_ssize_t)sizeof *job->placements),
        memory_adopt(labels.labels, labels.bytes), labels.width, labels.item_values,
        memory_adopt(labels.lengths_and_ids, COLUMNS_PER_ROW * (size_t)job->count * sizeof(int64_t)),
        labels.meta.data ? memory_adopt(labels.meta.data, labels.meta.size)
                         : none() COUNTER_NAMES(AS_ARGUMENT));
}

static PyObject *py_collect(Engine *self, PyObject *args)
{
    long long ticket;
    BUFFER maps = {0};
    if (!PyArg_ParseTuple(args, "L|w*", &ticket, &maps))
        return NULL;
    if (maps.len < self->map_bytes)
        return misuse("the maps do not fit");
    if (!enter(self))
        return none();
    if (!await_oldest(self, ticket))
        return leave(self, none_unless_raised());
    struct job *job = self->engine.queue.oldest;
    if (job->has_failures)
        return leave(self, Py_BuildValue("NNO", list_rows(job, true), list_rows(job, false), Py_None));
    queue_remove(&self->engine.queue);
    if (self->map_bytes)
        WITHOUT_GIL(engine_write_maps(&self->engine, job, maps.buf));
    PyObject *result =
        Py_BuildValue("NNN", list_rows(job, true), list_rows(job, false), describe_result(self, job));
    release_job(job);
    return leave(self, result);
}

static PyObject *py_mend(Engine *self, PyObject *args)
{
    long long ticket;
    BUFFER flags = {0}, requests = {0};
    int layout;
    if (!PyArg_ParseTuple(args, "Ly*y*i", &ticket, &flags, &requests, &layout))
        return NULL;
    if (!is_oldest(self, ticket))
        return none();
    struct job *job = self->engine.queue.oldest;
    if (!queue_wait(&self->engine.queue, 0) || !job->has_failures || flags.len != job->count)
        return misuse("this job is not to be mended");
    const bool *is_left_out = flags.buf;
    const size_t added = ITEMS(requests, struct request);
    size_t kept = 0;
    for (int row = 0; row < job->count; row++) {
        if (!is_left_out[row] && job->outcomes[row].failure.status != STATUS_OK)
            return misuse("a failed row cannot stay");
        kept += !is_left_out[row];
    }
    if (kept + added < 1 || kept + added > (size_t)job->count)
        return misuse("the requests do not fit the job");
    if ((added && !are_requests(self, &requests)) || !layout_at(self, layout))
        return NULL;
    if (kept && layout_at(self, layout) != job->layout)
        return misuse("rows cannot change their layout");
    job->layout = layout_at(self, layout);
    self->users++;
    WITHOUT_GIL(engine_mend(&self->engine, is_left_out, requests.buf, (int)added));
    return leave(self, none());
}

static PyObject *py_cancel(Engine *self, PyObject *args UNUSED)
{
    if (!enter(self))
        return none();
    struct queue *queue = &self->engine.queue;
    int64_t first_ticket = queue_cancel(queue);
    while (queue->oldest) {
        if (!await_oldest(self, queue->oldest->ticket))
            return leave(self, none_unless_raised());
        release_job(queue_remove(queue));
    }
    return leave(self, PyLong_FromLongLong(first_ticket));
}

static PyObject *py_check_unchanged(Engine *self, PyObject *args)
{
    int64_t position;
    if (!PyArg_ParseTuple(args, "L", &position))
        return NULL;
    if (!enter(self))
        return none();
    const struct part *part = catalog_part(&self->engine.catalog, position);
    enum status status;
    WITHOUT_GIL(status = part_check_unchanged(part));
    return leave(self, status == STATUS_OK ? none() : raise_status(status));
}

static PyObject *py_ignore_rix(Engine *self, PyObject *args)
{
    int64_t position;
    if (!PyArg_ParseTuple(args, "L", &position))
        return NULL;
    if (self->engine.queue.stopped)
        return none();
    struct part *part = (struct part *)catalog_part(&self->engine.catalog, position);
    part->uses_rix = false;
    return none();
}

/* ---- The other threads ---- */

static PyObject *py_work(Engine *self, PyObject *args)
{
    Workspace *workspace;
    PyObject *object;
    if (!PyArg_ParseTuple(args, "O!O", WorkspaceType, &workspace, &object))
        return NULL;
    if (!enter(self))
        return none();
    struct callbacks callbacks;
    callbacks_begin(&callbacks, object);
    engine_work(&self->engine, workspace->workspace, &callbacks.python);
    callbacks_end(&callbacks);
    return leave(self, none());
}

/* The job keeps the arguments, and so the array and the memory that it points into. */
static PyObject *py_supply(Engine *self, PyObject *args)
{
    long long ticket;
    PyObject *memory;
    BUFFER rows = {0};
    if (!PyArg_ParseTuple(args, "L|w*O", &ticket, &rows, &memory))
        return NULL;
    struct queue *queue = &self->engine.queue;
    if (!queue->stopped && queue_supply(queue, ticket, rows.buf, (int)ITEMS(rows, struct fetched), args))
        Py_INCREF(args);
    return none();
}

static PyObject *py_await_progress(Engine *self, PyObject *args)
{
    long long first_ticket, count, begun;
    if (!PyArg_ParseTuple(args, "LL", &first_ticket, &count))
        return NULL;
    WITHOUT_GIL(begun = queue_await_progress(&self->engine.queue, first_ticket, count));
    return begun < 0 ? none() : PyLong_FromLongLong(begun);
}

static PyObject *py_read_ahead(Engine *self, PyObject *args)
{
    BUFFER positions = {0};
    if (!PyArg_ParseTuple(args, "y*", &positions))
        return NULL;
    if (!enter(self))
        return none();
    if (are_positions(self, positions.buf, ITEMS(positions, int64_t), 1))
        WITHOUT_GIL(catalog_read_ahead(&self->engine.catalog, positions.buf, ITEMS(positions, int64_t)));
    return leave(self, none_unless_raised());
}

static PyMethodDef METHODS[] = {
    METHOD(stop), METHOD(has_stopped), METHOD(submit),          METHOD(collect),
    METHOD(mend), METHOD(cancel),      METHOD(check_unchanged), METHOD(ignore_rix),
    METHOD(work), METHOD(supply),      METHOD(await_progress),  METHOD(read_ahead),
    {0},
};

PyType_Spec ENGINE_SPEC = {
    "recio._native.Engine", sizeof(Engine), 0, 0,
    (PyType_Slot[]){{Py_tp_new, engine_new}, {Py_tp_dealloc, dealloc}, {Py_tp_methods, METHODS}, {0}}};
