/* The batches that are being made, oldest first. Workers take rows from the oldest job that has any left, so
 * nobody waits at the end of a batch or an epoch. A worker takes the lock twice a job, and claims rows
 * without it. One thread at a time is the scheduler, which submits and removes jobs. */
#ifndef RECIO_BATCH_QUEUE_H
#define RECIO_BATCH_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "batch/labels.h"
#include "batch/sample.h"

struct request {
    int64_t entry;
    int64_t draw; /* tells apart the turns of a record that an epoch may repeat; otherwise -1 */
    int64_t label_row, position;
};

struct outcome {
    struct failure failure;
    bool rix_mismatch;
};

/* A row's map, in the planes of image/id_map.h. As ids it would take 8 times the room. */
struct kept_map {
    uint8_t *pixels; /* from malloc */
    int planes;
};

/* One batch. Once it is finished, it belongs to the scheduler. */
struct job {
    struct job *next;
    int64_t ticket;
    uint64_t random_key;
    uint8_t *slot;
    void *owner; /* whatever keeps `slot` alive */
    const struct region *layout;
    int count, region_count;
    struct request *requests;
    struct outcome *outcomes;
    struct row_labels *row_labels;
    struct kept_map *maps;
    struct placement *placements; /* [row][region] */
    /* A job that awaits data holds up the workers until queue_supply. Then `fetched` has a value for each
     * row. */
    bool awaits_data;
    struct fetched *fetched;
    void *fetched_owner;

    atomic_int claimed;
    int workers;
    enum { JOB_WAITING, JOB_RUNNING, JOB_FINISHED } state;
    atomic_bool is_cancelled;

    bool has_failures;          /* or rows that do not match the .rix: the scheduler must mend it */
    struct batch_labels labels; /* unless it has failures */
    struct counters counters;
};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_finished, has_advanced;
    struct job *oldest, *newest;
    struct job *current; /* no job before this one has rows left */
    int64_t last_ticket;
    int64_t first_ticket, begun_ticket, awaited_ticket; /* since the last cancelling */
    atomic_bool stopped;                                /* the one signal that ends a pass */
};

struct job *job_new(const struct request *requests, int count, int region_count);
void job_free(struct job *job);

void queue_init(struct queue *queue);
void queue_stop(struct queue *queue);

/* ---- For the scheduler ---- */

/* Returns the job's ticket. */
int64_t queue_submit(struct queue *queue, struct job *job);
/* Whether the oldest job finishes in time. */
bool queue_wait(struct queue *queue, int milliseconds);
/* Removes the oldest job, which no worker may be using. */
struct job *queue_remove(struct queue *queue);
/* Cuts the oldest job to `count` rows, and has those from `first_row` on made again. False if there are none.
 */
bool queue_repeat(struct queue *queue, int first_row, int count);
/* Makes all jobs finish with the rows that are under way. Returns the ticket that the next one will get. */
int64_t queue_cancel(struct queue *queue);

/* ---- For the workers ---- */

/* Waits for a job with rows left. NULL once the queue has stopped. */
struct job *queue_join(struct queue *queue);
/* The worker's next row, or -1. */
int queue_claim(struct queue *queue, struct job *job);
/* Hands in the counters. The last one to leave gets true, and must then call queue_finish. */
bool queue_leave(struct queue *queue, struct job *job, const struct counters *counters);
void queue_finish(struct queue *queue, struct job *job);

/* ---- For whoever reads ahead ---- */

/* Lets the workers begin a job that awaits data. Without `fetched`, it finishes as a failure of no row. False
 * if there is no such job any more. */
bool queue_supply(struct queue *queue, int64_t ticket, struct fetched *fetched, int count, void *owner);

/* Waits until the workers have begun `count` jobs from `first_ticket` on, and returns how many they have. -1
 * once those jobs are cancelled or the queue has stopped. */
int64_t queue_await_progress(struct queue *queue, int64_t first_ticket, int64_t count);

#endif
