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
    worker->awaits_pixels = false;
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

    enum status status =
        jpeg_open(&workspace->jpeg, worker->record.body, worker->record.body_size, &workspace->scratch);
    if (status != STATUS_OK)
        return with_size(worker, status, workspace->jpeg.header.width, workspace->jpeg.header.height);
    if (request->rix_row >= 0) {
        own_outcome(worker)->rix_mismatch =
            !rix_apply_entry(workspace, &file->rix, request->rix_row, payload, extent.size);
        worker->counters.rix_hits += workspace->jpeg.points != NULL;
    }
    return STATUS_OK;
}

static enum status draw(struct worker *worker, struct picture *picture)
{
    const struct engine *engine = worker->engine;
    const struct request *request = &worker->job->requests[worker->row];
    /* Keyed by the record itself, not by its place in the epoch or in the index. */
    struct random random = {
        random_key(random_key(worker->job->random_key, (uint64_t)request->file), (uint64_t)request->offset)};
    struct plan plan;
    enum status status = pipeline_plan(&engine->pipeline, picture, random, &plan);
    if (status == STATUS_OK && (plan.width != engine->width || plan.height != engine->height))
        status = STATUS_WRONG_SIZE;
    if (status == STATUS_OK) {
        size_t bytes = pixel_format_bytes(&engine->pipeline.format, plan.width, plan.height);
        status = pipeline_draw(&engine->pipeline, picture, &plan, &worker->workspace->scratch,
                               worker->job->images + (size_t)worker->row * bytes);
    }
    int64_t decoding = worker->workspace->jpeg.nanoseconds;
    worker->workspace->jpeg.nanoseconds = 0;
    worker->counters.decode_nanoseconds += decoding;
    worker->counters.resample_nanoseconds += lap(worker) - decoding;
    return with_size(worker, status, plan.width, plan.height);
}

bool worker_run(struct worker *worker)
{
    while ((worker->row = queue_claim(&worker->engine->queue, &worker->job, &worker->counters)) >= 0) {
        lap(worker);
        enum status status = read_and_open(worker);
        if (status == STATUS_READ_FAILED)
            own_outcome(worker)->details[0] = errno;
        worker->counters.read_nanoseconds += lap(worker);
        if (status == STATUS_OK)
            status = draw(worker, &worker->workspace->jpeg.picture);
        if (status == STATUS_DECLINED)
            return worker->awaits_pixels = true;
        finish(worker, status);
    }
    return false;
}

void worker_deliver(struct worker *worker, struct picture *picture)
{
    worker->counters.pillow_fallbacks++;
    worker->counters.decode_nanoseconds += lap(worker);
    finish(worker, draw(worker, picture));
}

void worker_give_up(struct worker *worker, enum status status, const char *reason)
{
    worker->counters.decode_nanoseconds += lap(worker);
    own_outcome(worker)->reason = strdup(reason);
    finish(worker, status);
}
