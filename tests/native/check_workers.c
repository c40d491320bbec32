/* Runs the worker loop on several threads, as a loader does, and compares each batch with one thread's. Built
 * with ThreadSanitizer, this checks the queue, the allowance and stopping.
 *
 *   check_workers JPEG...
 */
#include "batch/worker.h"
#include "render.h"

enum { SIDE = 24, SAMPLE_BYTES = 3 * SIDE * SIDE, ROWS = 7, JOBS = 40, AHEAD = 3, THREADS = 4, ROUNDS = 6 };
enum { MAX_RECORDS = 64, LABELS = 2, WAIT_MILLISECONDS = 60000 };

static int64_t offsets[MAX_RECORDS];
static int record_count;

struct result {
    uint8_t images[ROWS * SAMPLE_BYTES];
    enum status statuses[ROWS];
    int64_t decoded;
};

static void append_record(FILE *rec, const uint8_t *body, size_t size)
{
    uint32_t length = (uint32_t)(RECORD_HEADER_BYTES + LABELS * sizeof(float) + size);
    uint32_t start[2 + RECORD_HEADER_BYTES / 4 + LABELS] = {0xCED7230A, length, LABELS};
    offsets[record_count++] = ftell(rec);
    fwrite(start, sizeof start, 1, rec);
    fwrite(body, 1, size, rec);
    fwrite("\0\0\0", 1, -size % 4, rec);
}

/* The JPEGs, and records that need Python or are bad. */
static int write_rec(int count, char **paths)
{
    static uint8_t data[MAX_FILE_BYTES];
    FILE *rec = tmpfile();
    for (size_t size = 0; size < 6; size++)
        append_record(rec, (const uint8_t *)"no JPEG", size);
    for (int index = 0; index < count && record_count < MAX_RECORDS; index++) {
        FILE *file = fopen(paths[index], "rb");
        append_record(rec, data, fread(data, 1, sizeof data, file));
        fclose(file);
    }
    fflush(rec);
    return fileno(rec);
}

/* Stands in for Python, with images so large that workers must take turns. */
static void *work(void *engine)
{
    struct worker worker = {engine, workspace_new(&((struct engine *)engine)->allowance)};
    while (worker_run(&worker)) {
        size_t size = worker.record.body_size;
        scratch_reserve(&worker.workspace->scratch, size % 3 * (size_t)ALLOWANCE_BYTES * 3 / 4);
        uint8_t pixels[SIDE * SIDE];
        struct packed_picture packed;
        packed_picture_init(&packed, memset(pixels, (int)size, sizeof pixels), SIDE, SIDE, 1, 1,
                            &worker.workspace->scratch);
        if (size == 1)
            worker_give_up(&worker, "no image");
        else
            worker_deliver(&worker, &packed.picture);
    }
    workspace_free(worker.workspace);
    return NULL;
}

static int64_t submit(struct engine *engine, int number, struct result *result)
{
    struct request requests[ROWS];
    struct random random = {(uint64_t)number};
    for (int row = 0; row < ROWS; row++)
        requests[row] = (struct request){0, offsets[between(&random, 0, record_count - 1)], -1, row};
    struct job *job = job_new(requests, ROWS);
    job->random_key = (uint64_t)number;
    job->images = result->images;
    return queue_submit(&engine->queue, job, number % 5 == 0);
}

static void collect(struct engine *engine, int64_t ticket, struct result *result)
{
    struct job *job = queue_take(&engine->queue, ticket, WAIT_MILLISECONDS);
    assert(job);
    for (int row = 0; row < ROWS; row++)
        result->statuses[row] = job->outcomes[row].status;
    result->decoded = job->counters.images_decoded;
    job_free(job);
}

/* Stops after `taken` batches, while the workers are busy with those ahead. */
static void run(int fd, int thread_count, int taken, struct result *results)
{
    struct engine engine = {
        .pipeline = {{{STEP_RANDOM_RESIZED_CROP,
                       SIDE,
                       SIDE,
                       {BILINEAR, 1},
                       .probability = 1,
                       .scale = {0.1, 1},
                       .ratio = {0.5, 2}}},
                     1,
                     {3}},
        .width = SIDE,
        .height = SIDE,
        .wants_all_labels = 1,
        .files = &(struct source_file){fd, {-1}},
        .file_count = 1,
    };
    queue_init(&engine.queue);
    allowance_init(&engine.allowance);
    pthread_t threads[THREADS];
    for (int index = 0; index < thread_count; index++)
        pthread_create(&threads[index], NULL, work, &engine);
    int64_t tickets[JOBS + AHEAD];
    for (int number = 0; number < taken + AHEAD; number++) {
        tickets[number] = submit(&engine, number, &results[number]);
        if (number >= AHEAD)
            collect(&engine, tickets[number - AHEAD], &results[number - AHEAD]);
    }
    queue_stop(&engine.queue);
    for (int index = 0; index < thread_count; index++)
        pthread_join(threads[index], NULL);
    for (struct job *job; (job = engine.queue.jobs); job_free(job))
        engine.queue.jobs = job->next;
}

int main(int count, char **paths)
{
    static struct result expected[JOBS + AHEAD], actual[JOBS + AHEAD];
    kernels_init(&kernels, false);
    int fd = write_rec(count - 1, paths + 1), failed = 0, decoded = 0;
    run(fd, 1, JOBS, expected);
    for (int number = 0; number < JOBS; number++)
        decoded += (int)expected[number].decoded;
    for (int round = 0; round < ROUNDS; round++) {
        int taken = JOBS * round / (ROUNDS - 1);
        run(fd, THREADS, taken, memset(actual, 0, sizeof actual));
        failed += memcmp(expected, actual, (size_t)taken * sizeof *actual) != 0;
    }
    printf("%d images on %d threads: %d rounds passed, %d failed\n", decoded, THREADS, ROUNDS - failed,
           failed);
    return failed || decoded < JOBS * ROWS / 2;
}
