/* The loop of a worker thread: claim, read, decode, draw. It leaves C only for Pillow and users' callables.
 */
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
    struct pipeline head, pipeline; /* with callables, `head` comes before them and `pipeline` after */
    bool has_callables;
    int width, height;
    int wants_all_labels, wants_traces;
    int makes_in_python; /* every record goes to Python, which returns the finished sample */
    struct source_file *files;
    int64_t file_count;
};

/* What a worker needs from Python. Mirrored in recio/_engine/crew.py. */
enum need { NEEDS_NOTHING, NEEDS_DECODER, NEEDS_CALLABLES };

struct worker {
    struct engine *engine;
    struct workspace *workspace;
    struct counters counters;
    int64_t lap_start;

    struct job *job;
    int row;
    struct image_record record;
    struct random random;
    enum need need;
    uint8_t *head_pixels; /* for the callables */
    int head_width, head_height;
};

/* Works until it needs something, which the caller answers with worker_deliver or worker_give_up. It needs
 * nothing once the engine has stopped. */
enum need worker_run(struct worker *worker);
void worker_deliver(struct worker *worker, struct picture *picture);
uint64_t worker_sample_key(const struct worker *worker);
void worker_deliver_sample(struct worker *worker, const uint8_t *sample, size_t size, const uint8_t *labels,
                           uint32_t label_count);
/* No reason means that memory ran out. */
void worker_give_up(struct worker *worker, const char *reason);

#endif
