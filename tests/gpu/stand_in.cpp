// The part of CUDA that CuPy needs, on the host. Device memory is host memory full of a marker. A stream is a
// queue that by default advances only as far as some wait requires, so a missing wait gives wrong bytes every
// time.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

// ---- The product's kernel, compiled for the host ----

#define __device__ static
#define __global__
using std::min;
static struct {
    unsigned x, y;
} blockIdx, blockDim, threadIdx, gridDim;

static unsigned __float_as_uint(float value)
{
    unsigned bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#include "../../recio/_cuda/finish.cu"

// ---- The model ----

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    NO_MEMORY = 2,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_READY = 600,
    CAPTURE_INVALIDATED = 901
};
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2 };
enum { LAZY, EAGER, RANDOM };
enum { DEVICES = 2, MARKER = 0xCD };

struct Stream {
    int device;
    bool blocking;
    size_t done = 0;
    std::deque<std::function<void()>> work;
    size_t queued() const { return done + work.size(); }
};

struct Event {
    int device;
    Stream *stream = nullptr;
    size_t position = 0;
};

struct Block {
    size_t size;
    int device; // -1: pinned
};

static std::recursive_mutex lock;
// A thread has no context until a call needs one. That is then of the device it last set, at first 0.
static thread_local int current_device, last_set_device;
static thread_local bool has_context;
static std::vector<Stream *> streams = {new Stream{0, true}, new Stream{1, true}}; // first the legacy ones
static std::map<const char *, Block> blocks;
static std::map<std::string, long> counters;
static std::map<std::string, int> faults;
static int schedule = LAZY;
static std::mt19937 generator;

using Graph = std::vector<std::function<void()>>;

// Stricter than global mode: any call that another thread makes in a context spoils it.
static struct {
    Stream *stream;
    std::thread::id thread;
    Graph *graph;
    bool spoilt;
} capture;

#define QUERY                                                                                                \
    std::lock_guard<std::recursive_mutex> guard(lock);                                                       \
    counters["calls"]++;                                                                                     \
    if (faults.count(__func__))                                                                              \
    return faults[__func__]

// Starts a call of the runtime that creates a context where there is none.
#define ENTER                                                                                                \
    QUERY;                                                                                                   \
    use_context(current_device)

// Starts a call of the driver, which never does.
#define ENTER_DRIVER                                                                                         \
    QUERY;                                                                                                   \
    if (!has_context)                                                                                        \
    return INVALID_CONTEXT

static void use_context(int device)
{
    current_device = device;
    has_context = true;
    capture.spoilt |= capture.thread != std::this_thread::get_id();
    counters["calls_on_" + std::to_string(device)]++;
}

static void run_until(Stream *stream, size_t position)
{
    while (stream->done < position) {
        stream->work.front()();
        stream->work.pop_front();
        stream->done++;
    }
}

static Stream *resolve(void *handle)
{
    return (uintptr_t)handle <= 2 ? streams[current_device] : (Stream *)handle;
}

static void wait_for(Stream *waiter, Stream *other, size_t position)
{
    if (other && other->done < position)
        waiter->work.push_back([=] { run_until(other, position); });
}

static int enqueue(Stream *stream, std::function<void()> work)
{
    if (stream->device != current_device)
        return INVALID_HANDLE;
    if (stream == capture.stream) {
        capture.graph->push_back(work);
        return SUCCESS;
    }
    Stream *legacy = streams[stream->device];
    for (Stream *other : streams)
        if (other != stream && other->device == stream->device && other->blocking && stream->blocking &&
            (other == legacy || stream == legacy))
            wait_for(stream, other, other->queued());
    stream->work.push_back(work);
    if (schedule == EAGER)
        run_until(stream, stream->queued());
    for (Stream *any : streams)
        if (schedule == RANDOM && !any->work.empty() && generator() % 3 == 0)
            run_until(any, any->done + generator() % (any->work.size() + 1));
    return SUCCESS;
}

static const Block *block_at(const void *address, size_t size = 1)
{
    auto after = blocks.upper_bound((const char *)address);
    if (after == blocks.begin())
        return nullptr;
    --after;
    return (const char *)address + size <= after->first + after->second.size ? &after->second : nullptr;
}

static int allocate(void **result, size_t size, int device)
{
    *result = memset(aligned_alloc(512, (size + 512) / 512 * 512), MARKER, size);
    blocks[(char *)*result] = {size, device};
    counters[device < 0 ? "pinned_bytes" : "device_bytes"] += size;
    counters[device < 0 ? "pinned_allocations" : "device_allocations"]++;
    return SUCCESS;
}

// The memory is spoilt but stays, so that work which is still queued reads the marker instead of crashing.
static int release(void *memory)
{
    auto found = blocks.find((char *)memory);
    if (found == blocks.end())
        return memory ? INVALID_VALUE : SUCCESS;
    memset(memory, MARKER, found->second.size);
    counters[found->second.device < 0 ? "pinned_bytes" : "device_bytes"] -= found->second.size;
    blocks.erase(found);
    return SUCCESS;
}

extern "C" {

long stand_in_counter(const char *name)
{
    std::lock_guard<std::recursive_mutex> guard(lock);
    return counters[name];
}

void stand_in_schedule(int kind, int seed)
{
    std::lock_guard<std::recursive_mutex> guard(lock);
    schedule = kind;
    generator.seed(seed);
}

// Status 0 ends the fault.
void stand_in_fail(const char *function, int status)
{
    std::lock_guard<std::recursive_mutex> guard(lock);
    if (status)
        faults[function] = status;
    else
        faults.erase(function);
}

// clang-format off
int cudaGetDeviceCount(int *count) { QUERY; *count = DEVICES; return SUCCESS; }
int cudaGetDevice(int *device) { QUERY; *device = current_device; return SUCCESS; }
int cudaDriverGetVersion(int *version) { *version = 12090; return SUCCESS; }
int cudaMemGetInfo(size_t *free, size_t *total) { ENTER; *free = *total = 1 << 30; return SUCCESS; }
int cudaGetLastError() { return SUCCESS; }
int cudaMalloc(void **result, size_t size) { ENTER; return allocate(result, size, current_device); }
int cudaHostAlloc(void **result, size_t size, unsigned) { ENTER; return allocate(result, size, -1); }
int cudaFree(void *memory) { ENTER; return release(memory); }
int cudaFreeHost(void *memory) { ENTER; return release(memory); }
int cudaStreamDestroy(void *) { ENTER; counters["streams"]--; return SUCCESS; }
int cudaStreamIsCapturing(Stream *stream, int *is) { ENTER; *is = stream && stream == capture.stream; return SUCCESS; }
int cudaGraphInstantiate(Graph **copy, Graph *graph) { ENTER; *copy = new Graph(*graph); return SUCCESS; }
int cudaGraphDestroy(Graph *graph) { ENTER; delete graph; return SUCCESS; }
int cudaGraphExecDestroy(Graph *graph) { ENTER; delete graph; return SUCCESS; }
int cudaStreamGetDevice(void *stream, int *device) { ENTER; *device = resolve(stream)->device; return SUCCESS; }
int cudaStreamGetFlags(void *stream, unsigned *flags) { ENTER; *flags = !resolve(stream)->blocking; return SUCCESS; }
int cudaEventCreateWithFlags(Event **event, unsigned) { ENTER; *event = new Event{current_device}; return SUCCESS; }
int cudaEventDestroy(Event *event) { ENTER; delete event; return SUCCESS; }
int cuCtxGetCurrent(void **context) { *context = has_context ? streams[current_device] : nullptr; return SUCCESS; }
int cuCtxGetDevice(int *device) { *device = current_device; return SUCCESS; }
int cuModuleLoadData(void **module, const void *) { ENTER_DRIVER; *module = streams[current_device]; return SUCCESS; }
int cuGetErrorName(int, const char **name) { *name = "CUDA_ERROR"; return SUCCESS; }
int cuGetErrorString(int, const char **text) { *text = "an injected fault"; return SUCCESS; }
int cuModuleUnload(void *) { return SUCCESS; }
int cuModuleGetFunction(void **function, void *, const char *name) { ENTER_DRIVER; *function = strdup(name); return SUCCESS; }
// clang-format on

int cudaSetDevice(int device)
{
    QUERY;
    if (device < 0 || device >= DEVICES)
        return INVALID_DEVICE;
    use_context(last_set_device = device);
    return SUCCESS;
}

int cuCtxSetCurrent(Stream *context)
{
    QUERY;
    has_context = context;
    current_device = context ? context->device : last_set_device;
    return SUCCESS;
}

int cudaDeviceGetAttribute(int *value, int attribute, int)
{
    enum { COMPUTE_CAPABILITY_MAJOR = 75 };
    *value = attribute == COMPUTE_CAPABILITY_MAJOR ? 8 : 0;
    return SUCCESS;
}

int cudaStreamCreateWithFlags(Stream **stream, unsigned non_blocking)
{
    ENTER;
    streams.push_back(*stream = new Stream{current_device, !non_blocking});
    counters["streams"]++;
    counters["streams_made"]++;
    return SUCCESS;
}

int cudaStreamCreateWithPriority(Stream **stream, unsigned non_blocking, int)
{
    return cudaStreamCreateWithFlags(stream, non_blocking);
}

int cudaStreamSynchronize(void *handle)
{
    ENTER;
    counters["host_waits"]++;
    Stream *stream = resolve(handle);
    run_until(stream, stream->queued());
    return SUCCESS;
}

int cudaDeviceSynchronize()
{
    ENTER;
    counters["device_waits"]++;
    for (Stream *stream : streams)
        run_until(stream, stream->queued());
    return SUCCESS;
}

int cudaEventRecord(Event *event, void *handle)
{
    ENTER;
    Stream *stream = resolve(handle);
    if (stream->device != event->device)
        return INVALID_HANDLE;
    int status = enqueue(stream, [] {});
    *event = {event->device, stream, stream->queued()};
    return status;
}

int cudaStreamWaitEvent(void *handle, Event *event, unsigned)
{
    ENTER;
    wait_for(resolve(handle), event->stream, event->position);
    return SUCCESS;
}

int cudaEventSynchronize(Event *event)
{
    ENTER;
    counters["host_waits"]++;
    if (event->stream)
        run_until(event->stream, event->position);
    return SUCCESS;
}

int cudaEventQuery(Event *event)
{
    ENTER;
    return event->stream && event->stream->done < event->position ? NOT_READY : SUCCESS;
}

int cudaStreamBeginCapture(Stream *stream, int)
{
    ENTER;
    capture = {stream, std::this_thread::get_id(), new Graph, false};
    return SUCCESS;
}

int cudaStreamEndCapture(Stream *, Graph **graph)
{
    ENTER;
    capture.stream = nullptr;
    *graph = capture.graph;
    return capture.spoilt ? CAPTURE_INVALIDATED : SUCCESS;
}

int cudaGraphLaunch(Graph *graph, void *handle)
{
    ENTER;
    for (auto &work : *graph)
        enqueue(resolve(handle), work);
    return SUCCESS;
}

int cudaMemcpyAsync(void *target, const void *source, size_t size, int kind, void *handle)
{
    ENTER;
    if ((kind != DEVICE_TO_HOST && !block_at(target, size)) ||
        (kind != HOST_TO_DEVICE && !block_at(source, size)))
        return INVALID_VALUE;
    if (kind == HOST_TO_DEVICE) {
        counters["bytes_to_device"] += size;
        counters["pageable_copies"] += !block_at(source, size);
    }
    return enqueue(resolve(handle), [=] { memcpy(target, source, size); });
}

int cuLaunchKernel(const char *name, unsigned grid_x, unsigned grid_y, unsigned, unsigned block_x, unsigned,
                   unsigned, unsigned, void *handle, void **arguments, void **)
{
    ENTER_DRIVER;
    const bool widens = !strcmp(name, "recio_widen");
    if (!widens && strcmp(name, "recio_finish")) // the tests' slow kernel, which a lazy queue imitates well enough
        return enqueue(resolve(handle), [] {});
    void *out = *(void **)arguments[0];
    auto in = *(const unsigned char **)arguments[1];
    auto erasures = widens ? nullptr : *(const Erasure **)arguments[2];
    unsigned size = widens ? *(unsigned *)arguments[2] : 0;
    int rows = *(int *)arguments[3];
    Settings settings = widens ? Settings{} : *(Settings *)arguments[4];
    for (const void *address : {(const void *)out, (const void *)in})
        if (!block_at(address) || block_at(address)->device != current_device)
            return INVALID_VALUE;
    return enqueue(resolve(handle), [=] {
        gridDim = {grid_x, grid_y};
        blockDim = {block_x, 1};
        for (blockIdx.y = 0; blockIdx.y < grid_y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < grid_x; blockIdx.x++)
                for (threadIdx.x = 0; threadIdx.x < block_x; threadIdx.x++)
                    widens ? recio_widen((long long *)out, (const int *)in, size, rows) : recio_finish(out, in, erasures, rows, settings);
    });
}
}
