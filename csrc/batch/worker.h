/* The loop of a worker thread: claim, read, decode, draw. It leaves C only for images that Pillow must
 * decode. */
#ifndef RECIO_BATCH_WORKER_H
#define RECIO_BATCH_WORKER_H

#include "batch/queue.h"
#include "batch/rix.h"
#include "image/pipeline.h"
#include "record/record.h"

struct source_file {
    int fd;
    struct rix_file rix;
};

/* What the workers of one loader share. */
struct engine {
    struct queue queue;
    struct allowance allowance;
    struct pipeline pipeline;
    int width, height;
    int wants_all_labels;
    struct source_file *files;
    int64_t file_count;
};

struct worker {
    struct engine *engine;
    struct workspace *workspace;
    struct counters counters;
    int64_t lap_start;

    struct job *job;
    int row;
    struct image_record record;
    bool awaits_pixels;
};

/* False once the engine has stopped. True when `worker->record` needs another decoder; the caller then goes
 * on with worker_deliver or worker_give_up. */
bool worker_run(struct worker *worker);
void worker_deliver(struct worker *worker, struct picture *picture);
void worker_give_up(struct worker *worker, enum status status, const char *reason);

#endif
