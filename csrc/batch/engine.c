#include "batch/engine.h"

#include <errno.h>

/* Asking about a file is a round trip on some network file systems. */
enum { FILES_CHECKED_PER_JOB = 4 };

static struct placement *placement_of(const struct job *job, int64_t row, int index)
{
    return &job->placements[row * job->region_count + index];
}

static struct target target_of(const struct engine *engine, const struct job *job, int64_t row, int index)
{
    const struct region *region = &job->layout[index];
    return (struct target){
        job->slot + region->offset + row * region->row_bytes,
        region->size,
        (size_t)region->row_bytes,
        region->erasures_offset < 0 ? NULL
                                    : (void *)(job->slot + region->erasures_offset + row * ERASURES_BYTES),
        engine->stacking != STACK_EQUAL,
        placement_of(job, row, index),
    };
}

/* Those whose rows the workers write. */
static int regions_in_slot(const struct engine *engine)
{
    return region_count(engine) - (engine->labels.kind == LABELS_SEGMENTATION);
}

static enum status keep_map(const struct engine *engine, struct job *job, int row, struct sample *sample)
{
    const struct planar_picture *map = &sample->annotation.drawn;
    const int index = job->region_count - 1;
    struct target room = {.size = job->layout[index].size,
                          .may_be_smaller = engine->stacking != STACK_EQUAL,
                          placement_of(job, row, index)};
    TRY(target_take(&room, (struct size){map->picture.width, map->picture.height}, &sample->failure));
    const size_t bytes = plane_size(map) * map->picture.planes;
    if (!(job->maps[row] = (struct kept_map){malloc(bytes), map->picture.planes}).pixels)
        return STATUS_NO_MEMORY;
    memcpy(job->maps[row].pixels, map->pixels, bytes);
    sample_lap(sample, &sample->counters->resample_nanoseconds);
    return STATUS_OK;
}

static enum status read_record(const struct engine *engine, const struct job *job, int row,
                               struct sample *sample)
{
    const struct request *request = &job->requests[row];
    const struct part *part = catalog_part(&engine->catalog, request->entry);
    enum status status =
        part_read(part, request->entry - part->first, request->label_row,
                  job->fetched ? &job->fetched[row] : NULL, sample->workspace, &sample->record);
    sample->failure.details[0] = errno;
    sample->counters->bytes_read += sample->record.stored_bytes;
    sample_lap(sample, &sample->counters->read_nanoseconds);
    if (status == STATUS_FETCH_FAILED)
        sample->python->explain(sample);
    return status;
}

/* Keyed by the record itself, not by its place in the epoch or the index, unless a sampler may repeat it. */
static struct random random_for(const struct engine *engine, const struct job *job,
                                const struct request *request)
{
    const struct part *part = catalog_part(&engine->catalog, request->entry);
    const int64_t row = request->entry - part->first;
    const uint64_t key = random_key(job->random_key, (uint64_t)(part - engine->catalog.parts));
    return (struct random){random_key(random_key(key, (uint64_t)(part->offsets ? part->offsets[row] : row)),
                                      (uint64_t)request->draw)};
}

static void begin_drawing(const struct engine *engine, const struct job *job, int row, struct sample *sample)
{
    sample->random = random_for(engine, job, &job->requests[row]);
    sample->is_past_lead = false;
    for (int index = 0; index < regions_in_slot(engine); index++)
        sample->targets[index] = target_of(engine, job, row, index);
}

static enum status draw_row(const struct engine *engine, const struct job *job, int row,
                            struct sample *sample)
{
    const int64_t position = job->requests[row].position;
    const struct cached *found = pixel_cache_find(&engine->cache, position), *cached = found;
    if (!found) {
        TRY(read_record(engine, job, row, sample));
        TRY(pixel_cache_add(&engine->cache, position, &engine->labels, sample, &cached));
    }
    if (cached) {
        begin_drawing(engine, job, row, sample);
        const enum status status = pixel_cache_make(cached, &engine->labels, sample);
        sample->counters->pixel_cache_hits += found && status == STATUS_OK;
        if (status != STATUS_DECLINED)
            return status;
        sample->stored = (struct annotation){0};
        TRY(read_record(engine, job, row, sample));
    }
    begin_drawing(engine, job, row, sample);
    TRY(labels_find_annotation(&engine->labels, &sample->record.footer, sample));
    return sample_make(sample);
}

static enum status make_row(struct engine *engine, struct job *job, int row, struct sample *sample)
{
    TRY(draw_row(engine, job, row, sample));
    if (sample->annotation.kind == ANNOTATION_MAP)
        TRY(keep_map(engine, job, row, sample));
    if (sample->annotation.kind == ANNOTATION_PAIR)
        TRY(sample_store_pair(sample, &sample->targets[job->region_count - 1]));
    return labels_keep(&engine->labels, &sample->record.image, &sample->record.footer,
                       &sample->annotation.boxes, &job->row_labels[row], &sample->failure);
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

/* The rows move together, as an array of the largest one's size. */
static void pad_rows(const struct engine *engine, const struct job *job, int index)
{
    const struct region *region = &job->layout[index];
    const struct size padded = largest_size(placement_of(job, 0, index), job->count, job->region_count);
    for (int row = 0; row < job->count; row++)
        pad_row(region, job->slot + region->offset + row * region_bytes(region, padded), padded,
                target_of(engine, job, row, index).pixels, placement_of(job, row, index)->size, NULL);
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
    for (int index = 0;
         engine->stacking == STACK_PADDED && !job->has_failures && index < regions_in_slot(engine); index++)
        pad_rows(engine, job, index);
}

void engine_work(struct engine *engine, struct workspace *workspace, struct python *python)
{
    struct target targets[MAX_OUTPUTS + 1];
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
        counters.images_decoded -= counters.pixel_cache_hits;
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
    job->maps[to] = job->maps[from];
    memcpy(placement_of(job, to, 0), placement_of(job, from, 0),
           (size_t)job->region_count * sizeof(struct placement));
    for (int index = 0; index < regions_in_slot(engine); index++) {
        struct target source = target_of(engine, job, from, index),
                      target = target_of(engine, job, to, index);
        memcpy(target.pixels, source.pixels, region_bytes(&job->layout[index], source.placement->size));
        if (target.erasures)
            memcpy(target.erasures, source.erasures, ERASURES_BYTES);
    }
}

void engine_mend(struct engine *engine, const bool *is_left_out, const struct request *requests, int count)
{
    struct job *job = engine->queue.oldest;
    int kept = 0;
    for (int row = 0; row < job->count; row++) {
        if (is_left_out[row]) {
            row_labels_free(&job->row_labels[row]);
            free(job->maps[row].pixels);
        } else if (kept++ < row) {
            move_row(engine, job, row, kept - 1);
        }
    }
    memset(job->outcomes, 0, (size_t)job->count * sizeof *job->outcomes);
    memset(job->row_labels + kept, 0, (size_t)(job->count - kept) * sizeof *job->row_labels);
    memset(job->maps + kept, 0, (size_t)(job->count - kept) * sizeof *job->maps);
    if (job->fetched)
        memset(job->fetched, 0, (size_t)job->count * sizeof *job->fetched);
    for (int index = 0; index < count; index++)
        job->requests[kept + index] = requests[index];
    if (!queue_repeat(&engine->queue, kept, kept + count))
        complete(engine, job);
}

void engine_write_maps(const struct engine *engine, const struct job *job, uint8_t *memory)
{
    const int index = job->region_count - 1;
    const struct region *region = &job->layout[index];
    const bool pads = engine->stacking == STACK_PADDED;
    const struct size room =
        pads ? largest_size(placement_of(job, 0, index), job->count, job->region_count) : region->size;
    const int64_t fill = (int64_t)engine->labels.fill; /* it begins with its int32, on a little-endian CPU */
    for (int row = 0; row < job->count; row++) {
        const struct size size = placement_of(job, row, index)->size;
        uint8_t *ids = memory + region->offset + row * region_bytes(region, room);
        struct planar_picture map;
        planar_picture_init(&map, job->maps[row].pixels, size.width, size.height, job->maps[row].planes);
        id_map_to_ids(&map, ids, (size_t)region->pixel_bytes);
        if (pads)
            pad_row(region, ids, room, ids, size, &fill);
    }
}
