/* What the threads of one loader share, and the loop of a worker: claim a row, read its record, make its
 * sample, keep its labels. The last worker to leave a job completes it, so the user's thread has no work for
 * each row. */
#ifndef RECIO_BATCH_ENGINE_H
#define RECIO_BATCH_ENGINE_H

#include "batch/pixel_cache.h"
#include "batch/queue.h"

struct engine {
    struct queue queue;
    struct allowance allowance;
    struct catalog catalog;
    struct label_format labels;
    const struct pipeline *pipeline;
    int stacking;
    struct pixel_cache cache;
};

static inline int region_count(const struct engine *engine)
{
    return engine->pipeline->output_count + (engine->labels.kind >= LABELS_SEGMENTATION);
}

/* Works until the queue stops. */
void engine_work(struct engine *engine, struct workspace *workspace, struct python *python);

/* Takes rows out of the finished oldest job, and has up to as many made from `requests`, behind the others.
 */
void engine_mend(struct engine *engine, const bool *is_left_out, const struct request *requests, int count);

/* Writes a complete job's maps as ids. Their region counts from `memory`. */
void engine_write_maps(const struct engine *engine, const struct job *job, uint8_t *memory);

#endif
