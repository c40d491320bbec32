#include "batch/worker.h"

#include <errno.h>

#include "base/clock.h"

static int64_t lap(struct worker *worker)
{
    int64_t start = worker->lap_start;
    return (worker->lap_start = clock_nanoseconds()) - start;
}

static struct outcome *own_outcome(const struct worker *worker)
{
    return &worker->job->outcomes[worker->row];
}

static void finish(struct worker *worker, enum status status)
{
    own_outcome(worker)->status = status;
    worker->counters.images_decoded += status == STATUS_OK;
    worker->need = NEEDS_NOTHING;
    scratch_reset(&worker->workspace->scratch);
}

static enum status with_size(struct worker *worker, enum status status, int width, int height)
{
    own_outcome(worker)->details[0] = width;
    own_outcome(worker)->details[1] = height;
    return status;
}

static enum status keep_labels(struct worker *worker)
{
    const struct image_record *record = &worker->record;
    struct outcome *outcome = own_outcome(worker);
    outcome->label_count = record->label_count;
    memcpy(&outcome->first_label, record->labels, sizeof(float));
    if (worker->engine->wants_all_labels && record->label_count > 1) {
        if (!(outcome->labels = malloc(record->label_count * sizeof(float))))
            return STATUS_NO_MEMORY;
        memcpy(outcome->labels, record->labels, record->label_count * sizeof(float));
    }
    return STATUS_OK;
}

static enum status read_and_open(struct worker *worker)
{
    const struct request *request = &worker->job->requests[worker->row];
    const struct source_file *file = &worker->engine->files[request->file];
    struct workspace *workspace = worker->workspace;
    struct record_extent extent;
    TRY(record_measure(file->fd, request->offset, &extent));
    uint8_t *payload = scratch_alloc(&workspace->scratch, extent.size);
    if (!payload)
        return STATUS_NO_MEMORY;
    TRY(record_read(file->fd, &extent, payload, extent.size));
    worker->counters.bytes_read += extent.end - extent.offset;
    TRY(record_parse(payload, extent.size, &worker->record));
    TRY(keep_labels(worker));
    if (!worker->record.body_size)
        return STATUS_EMPTY_IMAGE;
    if (worker->engine->makes_in_python)
        return STATUS_DECLINED;

    enum status status =
        jpeg_open(&workspace->jpeg, worker->record.body, worker->record.body_size, &workspace->scratch);
    if (status != STATUS_OK)
        return with_size(worker, status, workspace->jpeg.header.width, workspace->jpeg.header.height);
    if (worker->engine->pipeline.takes_luma)
        workspace->jpeg.picture.planes = 1;
    if (request->rix_row >= 0) {
        own_outcome(worker)->rix_mismatch =
            !rix_apply_entry(workspace, &file->rix, request->rix_row, payload, extent.size);
        worker->counters.rix_hits += workspace->jpeg.points != NULL;
    }
    return STATUS_OK;
}

static enum status draw_head(struct worker *worker, struct picture *picture, struct plan *plan)
{
    const struct pipeline *head = &worker->engine->head;
    struct scratch *scratch = &worker->workspace->scratch;
    TRY(pipeline_plan(head, picture, &worker->random, plan));
    worker->head_width = plan->width;
    worker->head_height = plan->height;
    worker->head_pixels =
        scratch_alloc(scratch, pixel_format_bytes(&head->format, plan->width, plan->height));
    return worker->head_pixels ? pipeline_draw(head, picture, plan, scratch, worker->head_pixels)
                               : STATUS_NO_MEMORY;
}

static enum status draw_into_batch(struct worker *worker, struct picture *picture, struct plan *plan)
{
    const struct engine *engine = worker->engine;
    const struct pipeline *pipeline = &engine->pipeline;
    plan_begin(plan, picture->width, picture->height, pipeline->applies_exif ? picture->orientation : 1);
    if (engine->has_callables)
        plan->trace = own_outcome(worker)->trace;
    TRY(plan_steps(plan, pipeline->steps, pipeline->step_count, &worker->random));
    if (plan->width != engine->width || plan->height != engine->height)
        return STATUS_WRONG_SIZE;
    size_t bytes = pixel_format_bytes(&pipeline->format, plan->width, plan->height);
    return pipeline_draw(pipeline, picture, plan, &worker->workspace->scratch,
                         worker->job->images + (size_t)worker->row * bytes);
}

/* Keyed by the record itself, not by its place in the epoch or in the index, unless a sampler may repeat it.
 */
static struct random sample_random(const struct worker *worker)
{
    const struct request *request = &worker->job->requests[worker->row];
    uint64_t key = random_key(worker->job->random_key, (uint64_t)request->file);
    return (struct random){random_key(random_key(key, (uint64_t)request->offset), (uint64_t)request->draw)};
}

/* Takes the sample as far as C can. */
static void draw(struct worker *worker, struct picture *picture)
{
    bool is_first_stage = worker->need != NEEDS_CALLABLES,
         is_head = is_first_stage && worker->engine->has_callables;
    if (is_first_stage)
        worker->random = sample_random(worker);
    struct plan plan;
    enum status status =
        is_head ? draw_head(worker, picture, &plan) : draw_into_batch(worker, picture, &plan);
    own_outcome(worker)->trace = plan.trace;
    int64_t decoding = worker->workspace->jpeg.nanoseconds;
    worker->workspace->jpeg.nanoseconds = 0;
    worker->counters.decode_nanoseconds += decoding;
    worker->counters.resample_nanoseconds += lap(worker) - decoding;
    if (status == STATUS_DECLINED)
        worker->need = NEEDS_DECODER;
    else if (status == STATUS_OK && is_head)
        worker->need = NEEDS_CALLABLES;
    else
        finish(worker, with_size(worker, status, plan.width, plan.height));
}

enum need worker_run(struct worker *worker)
{
    while (!worker->need &&
           (worker->row = queue_claim(&worker->engine->queue, &worker->job, &worker->counters)) >= 0) {
        lap(worker);
        enum status status = read_and_open(worker);
        if (status == STATUS_READ_FAILED)
            own_outcome(worker)->details[0] = errno;
        worker->counters.read_nanoseconds += lap(worker);
        if (status == STATUS_OK)
            draw(worker, &worker->workspace->jpeg.picture);
        else if (status == STATUS_DECLINED)
            worker->need = NEEDS_DECODER;
        else
            finish(worker, status);
    }
    return worker->need;
}

static void count_time_in_python(struct worker *worker)
{
    struct counters *counters = &worker->counters;
    *(worker->need == NEEDS_DECODER ? &counters->decode_nanoseconds : &counters->callable_nanoseconds) +=
        lap(worker);
}

void worker_deliver(struct worker *worker, struct picture *picture)
{
    worker->counters.pillow_fallbacks += worker->need == NEEDS_DECODER;
    count_time_in_python(worker);
    draw(worker, picture);
}

uint64_t worker_sample_key(const struct worker *worker)
{
    return sample_random(worker).state;
}

void worker_deliver_sample(struct worker *worker, const uint8_t *sample, size_t size, const uint8_t *labels,
                           uint32_t label_count)
{
    count_time_in_python(worker);
    memcpy(worker->job->images + (size_t)worker->row * size, sample, size);
    free(own_outcome(worker)->labels);
    own_outcome(worker)->labels = NULL;
    worker->record.labels = labels;
    worker->record.label_count = label_count;
    finish(worker, keep_labels(worker));
}

void worker_give_up(struct worker *worker, const char *reason)
{
    count_time_in_python(worker);
    own_outcome(worker)->reason = reason ? strdup(reason) : NULL;
    enum status status = worker->need == NEEDS_DECODER ? STATUS_UNDECODABLE : STATUS_CALLABLE_FAILED;
    finish(worker, own_outcome(worker)->reason ? status : STATUS_NO_MEMORY);
}
