/* Runs the engine on several threads, as a loader does, and compares each batch with one thread's. Built with
 * ThreadSanitizer, this checks the queue with jobs that await data, the allowance, the table of descriptors
 * and stopping.
 *
 *   check_workers JPEG...
 */
#include <sys/resource.h>
#include <unistd.h>

#include "batch/engine.h"
#include "render.h"
#include "storage/local_file.h"

enum { SIDE = 24, SAMPLE_BYTES = 3 * SIDE * SIDE, ROWS = 7, JOBS = 40, AHEAD = 3, THREADS = 4, ROUNDS = 6 };
enum { CACHE_BYTES = 8 << 20 };
enum { MAX_RECORDS = 64, LABELS = 2, OUTPUTS = 2, WAIT_MILLISECONDS = 60000 };
/* The same file many times over, with descriptors for half of them. */
enum { PARTS = 60, DESCRIPTOR_LIMIT = 60 };

static int64_t offsets[MAX_RECORDS];
static int record_count;
static struct local_file files[PARTS];
static struct part parts[PARTS];

struct result {
    uint8_t slot[OUTPUTS * ROWS * SAMPLE_BYTES];
    float labels[ROWS * LABELS];
    int64_t decoded, replaced, left_out;
};

static void append_record(FILE *rec, const uint8_t *body, size_t size)
{
    uint32_t length = (uint32_t)(RECORD_HEADER_BYTES + LABELS * sizeof(float) + size);
    uint32_t start[2 + RECORD_HEADER_BYTES / 4 + LABELS] = {0xCED7230A, length, LABELS, [8] = length};
    offsets[record_count++] = ftell(rec);
    fwrite(start, sizeof start, 1, rec);
    fwrite(body, 1, size, rec);
    fwrite("\0\0\0", 1, -size % 4, rec);
}

/* The JPEGs, and records that need Python or are bad. */
static void write_rec(FILE *rec, int count, char **paths)
{
    static uint8_t data[MAX_FILE_BYTES];
    for (size_t size = 0; size < 6; size++)
        append_record(rec, (const uint8_t *)"no JPEG", size);
    for (int index = 0; index < count && record_count < MAX_RECORDS; index++) {
        FILE *file = fopen(paths[index], "rb");
        append_record(rec, data, fread(data, 1, sizeof data, file));
        fclose(file);
    }
    fclose(rec);
}

static void open_parts(const char *path)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = DESCRIPTOR_LIMIT;
    setrlimit(RLIMIT_NOFILE, &limit);
    for (int index = 0; index < PARTS; index++) {
        if (local_file_open(&files[index], path) != STATUS_OK)
            abort();
        parts[index] = (struct part){&REC_PART, index * record_count,  record_count,
                                     1000,      &files[index].storage, offsets};
    }
}

struct fake_python {
    struct python python;
    struct packed_picture picture;
    uint8_t pixels[SIDE * SIDE];
};

/* Its images are so large that workers must take turns. */
static enum status decode(struct sample *sample, struct picture **picture)
{
    struct fake_python *fake = (struct fake_python *)sample->python;
    struct scratch *scratch = &sample->workspace->scratch;
    size_t size = sample->record.image.body_size;
    scratch_reserve(scratch, size % 3 * (size_t)ALLOWANCE_BYTES * 3 / 4);
    struct scratch_mark mark = scratch_mark(scratch); /* as if it rendered an image of its own */
    scratch_reserve(scratch, size % 2 * (size_t)ALLOWANCE_BYTES / 2);
    scratch_rewind(scratch, mark);
    packed_picture_init(&fake->picture, memset(fake->pixels, (int)size, SIDE * SIDE), SIDE, SIDE, 1, 1,
                        scratch);
    *picture = &fake->picture.picture;
    return size == 1 ? STATUS_UNDECODABLE : STATUS_OK;
}

static void end_sample(struct python *python)
{
    (void)python;
}

static void *work(void *engine)
{
    struct fake_python fake = {{decode, .end_sample = end_sample}};
    struct workspace *workspace = workspace_new(NULL);
    engine_work(engine, workspace, &fake.python);
    workspace_free(workspace);
    return NULL;
}

struct reader {
    struct engine *engine;
    int64_t first_ticket;
};

/* Supplies every other job late, with nothing, so that its workers read by themselves. */
static void *supply(void *argument)
{
    static struct fetched nothing[JOBS + AHEAD][ROWS];
    struct reader *reader = argument;
    struct queue *queue = &reader->engine->queue;
    for (int number = 1; number < JOBS + AHEAD && !queue->stopped; usleep(100))
        number += 2 * queue_supply(queue, reader->first_ticket + number, nothing[number], ROWS, NULL);
    return NULL;
}

static void *read_ahead(void *argument)
{
    struct reader *reader = argument;
    for (int64_t step = 0; queue_await_progress(&reader->engine->queue, reader->first_ticket, step) >= 0;
         step++)
        catalog_read_ahead(&reader->engine->catalog, (int64_t[]){step % PARTS * record_count}, 1);
    return NULL;
}

static const struct request *draw_requests(struct request requests[ROWS], uint64_t key)
{
    struct random random = {key};
    for (int row = 0; row < ROWS; row++) {
        const int entry = between(&random, 0, PARTS * record_count - 1);
        requests[row] = (struct request){entry, row, 0, entry};
    }
    return requests;
}

static void submit(struct engine *engine, int number, bool awaits_data, struct result *result)
{
    struct job *job = job_new(draw_requests((struct request[ROWS]){0}, (uint64_t)number), ROWS, OUTPUTS);
    static const struct region LAYOUT[] = {{{SIDE, SIDE}, 0, SAMPLE_BYTES, -1, 1},
                                           {{SIDE, SIDE}, ROWS * SAMPLE_BYTES, SAMPLE_BYTES, -1, 1}};
    job->layout = LAYOUT;
    job->random_key = (uint64_t)number;
    job->slot = result->slot;
    job->awaits_data = awaits_data;
    queue_submit(&engine->queue, job);
}

static struct job *await_oldest(struct engine *engine)
{
    if (!queue_wait(&engine->queue, WAIT_MILLISECONDS))
        abort();
    return engine->queue.oldest;
}

static void collect(struct engine *engine, struct result *result)
{
    struct job *job;
    while ((job = await_oldest(engine))->has_failures) {
        uint64_t key = random_key(job->random_key, (uint64_t)++result->replaced);
        bool has_failed[ROWS];
        int failed = 0;
        for (int row = 0; row < job->count; row++)
            failed += has_failed[row] = job->outcomes[row].failure.status != STATUS_OK;
        /* Every other job gets shorter instead, unless it would be empty. */
        const int added = job->random_key % 2 && failed < job->count ? 0 : failed;
        result->left_out += failed - added;
        engine_mend(engine, has_failed, draw_requests((struct request[ROWS]){0}, key), added);
    }
    memcpy(result->labels, job->labels.labels, job->labels.bytes);
    result->decoded = job->counters.images_decoded + job->counters.pixel_cache_hits;
    job_free(queue_remove(&engine->queue));
}

/* Begins in vain, and stops after `taken` batches, while the workers are busy with those ahead. */
static void run(const struct pipeline *pipeline, int thread_count, int taken, struct result *results)
{
    struct engine engine = {
        .catalog = {parts, PARTS, PARTS * record_count},
        .labels = {LABELS_VECTOR},
        .pipeline = pipeline,
        .stacking = STACK_PADDED,
    };
    if (thread_count > 1) { /* which holds some of the records */
        engine.cache = (struct pixel_cache){calloc(1, CACHE_BYTES), engine.catalog.count, CACHE_BYTES};
        pixel_cache_init(&engine.cache, pipeline);
    }
    queue_init(&engine.queue);
    allowance_init(&engine.allowance);
    pthread_t threads[THREADS + 2];
    for (int index = 0; index < thread_count; index++)
        pthread_create(&threads[index], NULL, work, &engine);
    for (int number = 0; number < AHEAD; number++)
        submit(&engine, JOBS + number, number % 2, &results[number]);
    await_oldest(&engine);
    struct reader reader = {&engine, queue_cancel(&engine.queue)};
    while (engine.queue.oldest && await_oldest(&engine))
        job_free(queue_remove(&engine.queue));
    pthread_create(&threads[thread_count], NULL, read_ahead, &reader);
    pthread_create(&threads[thread_count + 1], NULL, supply, &reader);

    for (int number = 0; number < taken + AHEAD; number++) {
        submit(&engine, number, number % 2, &results[number]);
        if (number >= AHEAD)
            collect(&engine, &results[number - AHEAD]);
    }
    queue_stop(&engine.queue);
    for (int index = 0; index < thread_count + 2; index++)
        pthread_join(threads[index], NULL);
    while (engine.queue.oldest)
        job_free(queue_remove(&engine.queue));
    free(engine.cache.index);
    free(engine.cache.lead);
}

int main(int count, char **paths)
{
    static struct result expected[JOBS + AHEAD], actual[JOBS + AHEAD];
    static char path[] = "/tmp/recio-workers-XXXXXX";
    kernels_init(&kernels, ALL_SIMD);
    write_rec(fdopen(mkstemp(path), "wb"), count - 1, paths + 1);
    open_parts(path);
    struct step crop = {STEP_RANDOM_RESIZED_CROP, 1,
                        .resized_crop = {{{SIDE, SIDE}, {BILINEAR, 1}}, {{0.1, 1}, {0.5, 2}}}};
    struct pipeline *pipeline = calloc(1, sizeof *pipeline + OUTPUTS * sizeof(struct route));
    pipeline->route_count = OUTPUTS;
    while (pipeline->output_count < OUTPUTS)
        pipeline->routes[pipeline->output_count++].output = (struct output){&crop, 1, {3}};

    int failed = 0, decoded = 0, replaced = 0, left_out = 0;
    run(pipeline, 1, JOBS, expected);
    for (int number = 0; number < JOBS; number++) {
        decoded += (int)expected[number].decoded;
        replaced += (int)expected[number].replaced;
        left_out += (int)expected[number].left_out;
    }
    for (int round = 0; round < ROUNDS; round++) {
        int taken = JOBS * round / (ROUNDS - 1);
        run(pipeline, THREADS, taken, memset(actual, 0, sizeof actual));
        failed += memcmp(expected, actual, (size_t)taken * sizeof *actual) != 0;
    }
    unlink(path);
    free(pipeline);
    printf("%d images on %d threads: %d rounds passed, %d failed\n", decoded, THREADS, ROUNDS - failed,
           failed);
    return failed || decoded + left_out != JOBS * ROWS || !replaced || !left_out;
}
