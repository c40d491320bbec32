#include "batch/engine.h"

#include <errno.h>

/* Asking about a file is a round trip on some network file systems. */
enum { FILES_CHECKED_PER_JOB = 4 };

static struct target target_of(const struct region *region, const struct job *job, int64_t row)
{
    return (struct target){
        job->slot + region->offset + row * region->row_bytes,
        region->size,
        (size_t)region->row_bytes,
        region->erasures_offset < 0 ? NULL
                                    : (void *)(job->slot + region->erasures_offset + row * ERASURES_BYTES),
    };
}

static enum status store_map(struct sample *sample, struct target target)
{
    const struct planar_picture *map = &sample->annotation.drawn;
    if (map->picture.width != target.size.width || map->picture.height != target.size.height)
        return fail_with(&sample->failure, STATUS_WRONG_SIZE, map->picture.width, map->picture.height);
    id_map_to_ids(map, target.pixels, target.bytes / plane_size(map));
    sample_lap(sample, &sample->counters->resample_nanoseconds);
    return STATUS_OK;
}

static enum status make_row(struct engine *engine, struct job *job, int row, struct sample *sample)
{
    const struct request *request = &job->requests[row];
    const struct part *part = catalog_part(&engine->catalog, request->entry);
    const int64_t part_row = request->entry - part->first;
    enum status status =
        part_read(part, part_row, request->label_row, job->fetched ? &job->fetched[row] : NULL,
                  sample->workspace, &sample->record);
    sample->failure.details[0] = errno;
    sample->counters->bytes_read += sample->record.stored_bytes;
    sample_lap(sample, &sample->counters->read_nanoseconds);
    if (status == STATUS_FETCH_FAILED)
        sample->python->explain(sample);
    TRY(status);

    /* Keyed by the record itself, not by its place in the epoch or the index, unless a sampler may repeat it.
     */
    uint64_t key = random_key(job->random_key, (uint64_t)(part - engine->catalog.parts));
    sample->random.state =
        random_key(random_key(key, (uint64_t)(part->offsets ? part->offsets[part_row] : part_row)),
                   (uint64_t)request->draw);
    for (int index = 0; index < engine->pipeline->output_count; index++)
        sample->targets[index] = target_of(&engine->regions[index], job, row);
    const struct footer *footer = &sample->record.footer;
    TRY(labels_find_annotation(&engine->labels, footer, sample));
    TRY(sample_make(sample));
    if (sample->annotation.kind == ANNOTATION_MAP)
        TRY(store_map(sample, target_of(&engine->regions[engine->pipeline->output_count], job, row)));
    return labels_keep(&engine->labels, &sample->record.image, footer, &sample->annotation.boxes,
                       &job->row_labels[row], &sample->failure);
}

/* After the reads, as a file that is copied over an open one could have records at the same offsets. */
static void check_files(struct engine *engine, struct job *job)
{
    const struct part *checked = NULL;
    for (int row = 0; row < MIN(job->count, FILES_CHECKED_PER_JOB); row++) {
        const struct part *part = catalog_part(&engine->catalog, job->requests[row].entry);
        struct failure *failure = &job->outcomes[row].failure;
        if (part == checked || failure->status != STATUS_OK) /* the scheduler looks into failures */
            continue;
        failure->status = part_check_unchanged(checked = part);
        failure->details[0] = errno;
    }
}

static void complete(struct engine *engine, struct job *job)
{
    check_files(engine, job);
    job->has_failures = false;
    for (int row = 0; row < job->count; row++)
        job->has_failures |=
            job->outcomes[row].failure.status != STATUS_OK || job->outcomes[row].rix_mismatch;
    if (job->has_failures)
        return;
    struct failure failure = {0};
    int culprit;
    failure.status =
        labels_join(&engine->labels, job->row_labels, job->count, &job->labels, &culprit, &failure);
    if ((job->has_failures = failure.status != STATUS_OK))
        job->outcomes[culprit].failure = failure;
}

void engine_work(struct engine *engine, struct workspace *workspace, struct python *python)
{
    struct target targets[MAX_OUTPUTS];
    struct allowance *usual = workspace->scratch.allowance;
    workspace->scratch.allowance = &engine->allowance;
    for (struct job *job; (job = queue_join(&engine->queue));) {
        struct counters counters = {0};
        for (int row; (row = queue_claim(&engine->queue, job)) >= 0;) {
            struct sample sample = {engine->pipeline, workspace,           python,
                                    &counters,        clock_nanoseconds(), .targets = targets};
            sample.failure.status = make_row(engine, job, row, &sample);
            job->outcomes[row] = (struct outcome){sample.failure, sample.rix_mismatch};
            counters.images_decoded += sample.failure.status == STATUS_OK;
            python->end_sample(python);
            scratch_reset(&workspace->scratch);
        }
        if (queue_leave(&engine->queue, job, &counters)) {
            if (!job->is_cancelled)
                complete(engine, job);
            queue_finish(&engine->queue, job);
        }
    }
    workspace->scratch.allowance = usual;
}

static void move_row(const struct engine *engine, struct job *job, int from, int to)
{
    job->requests[to] = job->requests[from];
    job->row_labels[to] = job->row_labels[from];
    for (int index = 0; index < region_count(engine); index++) {
        const struct region *region = &engine->regions[index];
        struct target source = target_of(region, job, from), target = target_of(region, job, to);
        memcpy(target.pixels, source.pixels, target.bytes);
        if (target.erasures)
            memcpy(target.erasures, source.erasures, ERASURES_BYTES);
    }
}

void engine_mend(struct engine *engine, const bool *is_left_out, const struct request *requests, int count)
{
    struct job *job = engine->queue.oldest;
    int kept = 0;
    for (int row = 0; row < job->count; row++) {
        if (is_left_out[row])
            row_labels_free(&job->row_labels[row]);
        else if (kept++ < row)
            move_row(engine, job, row, kept - 1);
    }
    memset(job->outcomes, 0, (size_t)job->count * sizeof *job->outcomes);
    memset(job->row_labels + kept, 0, (size_t)(job->count - kept) * sizeof *job->row_labels);
    if (job->fetched)
        memset(job->fetched, 0, (size_t)job->count * sizeof *job->fetched);
    for (int index = 0; index < count; index++)
        job->requests[kept + index] = requests[index];
    if (!queue_repeat(&engine->queue, kept, kept + count))
        complete(engine, job);
}
