#include "batch/queue.h"

#include <stdlib.h>
#include <time.h>

struct job *job_new(const struct request *requests, int count, int region_count)
{
    size_t row_bytes = sizeof(struct request) + sizeof(struct outcome) + sizeof(struct row_labels) +
                       sizeof(struct kept_map) + (size_t)region_count * sizeof(struct placement);
    struct job *job = calloc(1, sizeof *job + (size_t)count * row_bytes);
    if (!job)
        return NULL;
    job->count = count;
    job->region_count = region_count;
    job->requests = memcpy(job + 1, requests, (size_t)count * sizeof *requests);
    job->outcomes = (struct outcome *)(job->requests + count);
    job->row_labels = (struct row_labels *)(job->outcomes + count);
    job->maps = (struct kept_map *)(job->row_labels + count);
    job->placements = (struct placement *)(job->maps + count);
    return job;
}

void job_free(struct job *job)
{
    for (int row = 0; !job->labels.bytes && row < job->count; row++) /* joining them has freed these */
        row_labels_free(&job->row_labels[row]);
    for (int row = 0; row < job->count; row++)
        if (job->maps[row].pixels)
            free(job->maps[row].pixels);
    free(job->labels.meta.data);
    free(job->labels.labels);
    free(job->labels.lengths_and_ids);
    free(job);
}

void queue_init(struct queue *queue)
{
    *queue = (struct queue){.awaited_ticket = INT64_MAX};
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_finished, NULL);
    pthread_cond_init(&queue->has_advanced, NULL);
}

void queue_stop(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->stopped = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->has_work);
    pthread_cond_broadcast(&queue->has_finished);
    pthread_cond_broadcast(&queue->has_advanced);
}

int64_t queue_submit(struct queue *queue, struct job *job)
{
    pthread_mutex_lock(&queue->lock);
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = job;
    queue->newest = job;
    if (!queue->current)
        queue->current = job;
    int64_t ticket = job->ticket = ++queue->last_ticket;
    pthread_mutex_unlock(&queue->lock);
    /* Waking every worker would cost the user's thread a system call's work for each. They wake each other.
     */
    pthread_cond_signal(&queue->has_work);
    return ticket;
}

static bool oldest_is_finished(const struct queue *queue)
{
    return queue->oldest && queue->oldest->state == JOB_FINISHED;
}

bool queue_wait(struct queue *queue, int milliseconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += milliseconds * 1000000L;
    deadline.tv_sec += deadline.tv_nsec / 1000000000L;
    deadline.tv_nsec %= 1000000000L;

    pthread_mutex_lock(&queue->lock);
    while (!oldest_is_finished(queue) && milliseconds && !queue->stopped)
        if (pthread_cond_timedwait(&queue->has_finished, &queue->lock, &deadline))
            break;
    bool finished = oldest_is_finished(queue);
    pthread_mutex_unlock(&queue->lock);
    return finished;
}

struct job *queue_remove(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct job *job = queue->oldest;
    queue->oldest = job->next;
    if (queue->current == job)
        queue->current = job->next;
    pthread_mutex_unlock(&queue->lock);
    return job;
}

bool queue_repeat(struct queue *queue, int first_row, int count)
{
    pthread_mutex_lock(&queue->lock);
    queue->oldest->count = count;
    queue->oldest->claimed = first_row;
    if (first_row < count) {
        queue->current = queue->oldest;
        queue->current->state = JOB_WAITING;
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_work);
    return first_row < count;
}

int64_t queue_cancel(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    for (struct job *job = queue->oldest; job; job = job->next) {
        job->is_cancelled = true;
        job->claimed = job->count;
        if (job->state == JOB_WAITING)
            job->state = JOB_FINISHED;
    }
    queue->begun_ticket = queue->last_ticket;
    int64_t first_ticket = queue->first_ticket = queue->last_ticket + 1;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->has_advanced);
    return first_ticket;
}

static int64_t timed_wait_for_work(struct queue *queue)
{
    const int64_t start = clock_nanoseconds();
    pthread_cond_wait(&queue->has_work, &queue->lock);
    return clock_nanoseconds() - start;
}

struct job *queue_join(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct job *job = NULL;
    int64_t starved_nanoseconds = 0;
    while (!job && !queue->stopped) {
        if (!queue->current)
            pthread_cond_wait(&queue->has_work, &queue->lock);
        else if (queue->current->claimed >= queue->current->count)
            queue->current = queue->current->next;
        else if (queue->current->awaits_data)
            starved_nanoseconds += timed_wait_for_work(queue);
        else
            job = queue->current;
    }
    bool is_awaited = false;
    if (job) {
        job->counters.network_nanoseconds += starved_nanoseconds;
        job->workers++;
        job->state = JOB_RUNNING;
        queue->begun_ticket = MAX(queue->begun_ticket, job->ticket);
        is_awaited = queue->begun_ticket >= queue->awaited_ticket;
    }
    pthread_mutex_unlock(&queue->lock);
    if (is_awaited)
        pthread_cond_signal(&queue->has_advanced);
    /* Each wakes two more, so all are up after a few rounds. */
    pthread_cond_signal(&queue->has_work);
    pthread_cond_signal(&queue->has_work);
    return job;
}

int queue_claim(struct queue *queue, struct job *job)
{
    if (queue->stopped)
        return -1;
    int row = atomic_fetch_add_explicit(&job->claimed, 1, memory_order_relaxed);
    return row < job->count ? row : -1;
}

bool queue_leave(struct queue *queue, struct job *job, const struct counters *counters)
{
    pthread_mutex_lock(&queue->lock);
#define HAND_IN(name) job->counters.name += counters->name;
    COUNTER_NAMES(HAND_IN)
#undef HAND_IN
    bool is_last = --job->workers == 0 && !queue->stopped;
    pthread_mutex_unlock(&queue->lock);
    return is_last;
}

void queue_finish(struct queue *queue, struct job *job)
{
    pthread_mutex_lock(&queue->lock);
    job->state = JOB_FINISHED;
    bool is_awaited = job == queue->oldest;
    pthread_mutex_unlock(&queue->lock);
    if (is_awaited)
        pthread_cond_broadcast(&queue->has_finished);
}

bool queue_supply(struct queue *queue, int64_t ticket, struct fetched *fetched, int count, void *owner)
{
    pthread_mutex_lock(&queue->lock);
    struct job *job = queue->oldest;
    while (job && job->ticket != ticket)
        job = job->next;
    const bool is_taken = job && job->awaits_data && !job->is_cancelled && (!fetched || count == job->count);
    if (is_taken) {
        job->awaits_data = false;
        job->fetched = fetched;
        job->fetched_owner = owner;
    }
    if (is_taken && !fetched) {
        job->claimed = job->count;
        job->has_failures = true;
        job->state = JOB_FINISHED;
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(fetched ? &queue->has_work : &queue->has_finished);
    return is_taken;
}

int64_t queue_await_progress(struct queue *queue, int64_t first_ticket, int64_t count)
{
    pthread_mutex_lock(&queue->lock);
    queue->awaited_ticket = first_ticket + count - 1;
    bool is_over;
    while (!(is_over = queue->stopped || queue->first_ticket != first_ticket) &&
           queue->begun_ticket < queue->awaited_ticket)
        pthread_cond_wait(&queue->has_advanced, &queue->lock);
    queue->awaited_ticket = INT64_MAX;
    int64_t begun = queue->begun_ticket - first_ticket + 1;
    pthread_mutex_unlock(&queue->lock);
    return is_over ? -1 : begun;
}
