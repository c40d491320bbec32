/* The batches that are being made. Workers take samples from the oldest one that has any left, so nobody
 * waits at the end of a batch or an epoch. A worker takes the lock once per batch, and claims samples without
 * it. */
#ifndef RECIO_BATCH_QUEUE_H
#define RECIO_BATCH_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/common.h"
#include "base/status.h"
#include "image/plan.h"

/* Mirrored by REQUEST in recio/_datasets/catalog.py. */
struct request {
    int64_t file, offset;
    int64_t rix_row; /* -1: none */
    int64_t draw;    /* its place in the epoch if a sampler drew it, otherwise -1 */
};

struct outcome {
    enum status status;
    int details[2]; /* errno, or a width and height */
    char *reason;   /* from Python, for STATUS_UNDECODABLE and STATUS_CALLABLE_FAILED */
    bool rix_mismatch;
    uint32_t label_count;
    float first_label, *labels; /* `labels` only when all are wanted and there are several */
    struct trace trace;
};

#define COUNTER_NAMES(X)                                                                                     \
    X(read_nanoseconds)                                                                                      \
    X(decode_nanoseconds)                                                                                    \
    X(resample_nanoseconds)                                                                                  \
    X(callable_nanoseconds)                                                                                  \
    X(bytes_read)                                                                                            \
    X(images_decoded)                                                                                        \
    X(rix_hits)                                                                                              \
    X(pillow_fallbacks)

struct counters {
#define AS_FIELD(name) int64_t name;
    COUNTER_NAMES(AS_FIELD)
#undef AS_FIELD
};

struct job {
    struct job *next;
    int64_t ticket;
    uint64_t random_key;
    uint8_t *images;
    void *owner; /* whatever keeps `images` alive */
    int count, workers;
    struct request *requests;
    struct outcome *outcomes;
    struct counters counters;
    atomic_int claimed;
};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_finished;
    struct job *jobs;
    int64_t last_ticket;
    atomic_bool stopped;
};

struct job *job_new(const struct request *requests, int count);
void job_free(struct job *job);

void queue_init(struct queue *queue);
/* Returns the job's ticket. An urgent job goes before all others. */
int64_t queue_submit(struct queue *queue, struct job *job, bool urgent);
/* Removes and returns the job if it finishes in time. */
struct job *queue_take(struct queue *queue, int64_t ticket, int milliseconds);
void queue_stop(struct queue *queue);

/* The row of the worker's next sample, or -1 once the queue has stopped. Moves *job on as needed, and hands
 * in the worker's counters when it does. */
int queue_claim(struct queue *queue, struct job **job, struct counters *counters);

#endif
