#include "batch/queue.h"

#include <stdlib.h>
#include <time.h>

struct job *job_new(const struct request *requests, int count)
{
    struct job *job =
        calloc(1, sizeof *job + (size_t)count * (sizeof *job->requests + sizeof *job->outcomes));
    if (!job)
        return NULL;
    job->count = count;
    job->requests = memcpy(job + 1, requests, (size_t)count * sizeof *requests);
    job->outcomes = (struct outcome *)(job->requests + count);
    return job;
}

void job_free(struct job *job)
{
    for (int row = 0; row < job->count; row++) {
        free(job->outcomes[row].reason);
        free(job->outcomes[row].labels);
    }
    free(job);
}

void queue_init(struct queue *queue)
{
    memset(queue, 0, sizeof *queue);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_finished, NULL);
}

int64_t queue_submit(struct queue *queue, struct job *job, bool urgent)
{
    pthread_mutex_lock(&queue->lock);
    struct job **link = &queue->jobs;
    while (*link && !urgent)
        link = &(*link)->next;
    job->next = *link;
    *link = job;
    int64_t ticket = job->ticket = ++queue->last_ticket;
    pthread_cond_broadcast(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    return ticket;
}

static bool has_samples_left(struct job *job)
{
    return atomic_load_explicit(&job->claimed, memory_order_relaxed) < job->count;
}

static struct job *unlink_if_finished(struct queue *queue, int64_t ticket)
{
    struct job **link = &queue->jobs;
    while (*link && (*link)->ticket != ticket)
        link = &(*link)->next;
    struct job *job = *link;
    if (!job || job->workers || has_samples_left(job))
        return NULL;
    *link = job->next;
    return job;
}

struct job *queue_take(struct queue *queue, int64_t ticket, int milliseconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += milliseconds * 1000000L;
    deadline.tv_sec += deadline.tv_nsec / 1000000000L;
    deadline.tv_nsec %= 1000000000L;

    pthread_mutex_lock(&queue->lock);
    struct job *job;
    while (!(job = unlink_if_finished(queue, ticket)) && milliseconds && !queue->stopped)
        if (pthread_cond_timedwait(&queue->has_finished, &queue->lock, &deadline))
            break;
    pthread_mutex_unlock(&queue->lock);
    return job;
}

void queue_stop(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->stopped = true;
    pthread_cond_broadcast(&queue->has_work);
    pthread_cond_broadcast(&queue->has_finished);
    pthread_mutex_unlock(&queue->lock);
}

static struct job *change_job(struct queue *queue, struct job *job, struct counters *counters)
{
    pthread_mutex_lock(&queue->lock);
    if (job) {
#define HAND_IN(name) job->counters.name += counters->name;
        COUNTER_NAMES(HAND_IN)
#undef HAND_IN
        *counters = (struct counters){0};
        if (--job->workers == 0)
            pthread_cond_broadcast(&queue->has_finished);
    }
    for (job = NULL; !job && !queue->stopped;) {
        for (job = queue->jobs; job && !has_samples_left(job);)
            job = job->next;
        if (job)
            job->workers++;
        else
            pthread_cond_wait(&queue->has_work, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    return job;
}

int queue_claim(struct queue *queue, struct job **job, struct counters *counters)
{
    do {
        if (*job && !queue->stopped) {
            int row = atomic_fetch_add_explicit(&(*job)->claimed, 1, memory_order_relaxed);
            if (row < (*job)->count)
                return row;
        }
    } while ((*job = change_job(queue, *job, counters)));
    return -1;
}
