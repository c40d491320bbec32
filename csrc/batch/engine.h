/* What the threads of one loader share, and the loop of a worker: claim a row, read its record, make its
 * sample, keep its labels. The last worker to leave a job completes it, so the user's thread has no work for
 * each row. */
#ifndef RECIO_BATCH_ENGINE_H
#define RECIO_BATCH_ENGINE_H

#include "batch/queue.h"

enum { ERASURES_BYTES = MAX_ERASURES * sizeof(struct erasure) }; /* of one row */

/* Where the rows of one output lie in a slot. Mirrored by Region in recio/_engine/config.py. */
struct region {
    struct size size;
    int64_t offset, row_bytes;
    int64_t erasures_offset; /* -1: they are not wanted */
};

struct engine {
    struct queue queue;
    struct allowance allowance;
    struct catalog catalog;
    struct label_format labels;
    const struct pipeline *pipeline;
    struct region regions[MAX_OUTPUTS + 1]; /* the outputs', then that of any maps, in int32 or int64 */
};

static inline int region_count(const struct engine *engine)
{
    return engine->pipeline->output_count + (engine->labels.kind == LABELS_SEGMENTATION);
}

/* Works until the queue stops. */
void engine_work(struct engine *engine, struct workspace *workspace, struct python *python);

/* Takes rows out of the finished oldest job, and has up to as many made from `requests`, behind the others.
 */
void engine_mend(struct engine *engine, const bool *is_left_out, const struct request *requests, int count);

#endif
