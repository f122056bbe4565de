#include "tests/fake/device.h"

#include "tests/fake/virtual_clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEGACY_HANDLE 1
#define PER_THREAD_HANDLE 2

_Thread_local struct fake_context *current_context;
_Thread_local int capture_mode;
struct fake_graph *global_capture;
bool streams_share_one_queue;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void device_lock(void)
{
    pthread_mutex_lock(&lock);
}

void device_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void require(bool condition, const char *harm)
{
    if (!condition) {
        fprintf(stderr, "fake driver: %s\n", harm);
        abort();
    }
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    require(memory, "out of memory");
    return memory;
}

/* Work that never ends is waited for in real time, so that a test can watch the hang. */
static void wait_until(int64_t time_ns)
{
    device_unlock();
    while (time_ns - now_ns() > 1000 * SECOND)
        sleep_ns(MS);
    if (virtual_clock_advance_to)
        virtual_clock_advance_to(time_ns);
    while (now_ns() < time_ns)
        continue;
    device_lock();
}

void spend(int64_t ns)
{
    wait_until(now_ns() + ns);
}

struct fake_stream *add_stream(struct fake_context *context, bool non_blocking)
{
    struct fake_stream *stream = allocate(sizeof *stream);
    stream->context = context;
    stream->non_blocking = non_blocking;
    stream->next = context->streams;
    return context->streams = stream;
}

struct fake_stream *stream_of(word handle, bool per_thread)
{
    static _Thread_local struct fake_stream *own;
    if (handle > PER_THREAD_HANDLE)
        return (struct fake_stream *)handle;
    if (!current_context || !current_context->alive)
        return NULL;
    if (handle == LEGACY_HANDLE || (!handle && !per_thread))
        return &current_context->legacy;
    if (!own || own->context != current_context)
        own = add_stream(current_context, false);
    return own;
}

int64_t latest_free_ns(const struct fake_context *context, bool blocking_only)
{
    int64_t time_ns = context->legacy.free_ns;
    for (struct fake_stream *stream = context->streams; stream; stream = stream->next) {
        if (!blocking_only || !stream->non_blocking)
            time_ns = max_ns(time_ns, stream->free_ns);
    }
    return time_ns;
}

int64_t ready_ns(const struct fake_stream *stream)
{
    if (streams_share_one_queue)
        return latest_free_ns(stream->context, false);
    if (stream == &stream->context->legacy)
        return latest_free_ns(stream->context, true);
    return max_ns(stream->free_ns, stream->non_blocking ? 0 : stream->context->legacy.free_ns);
}

void enqueue(struct fake_stream *stream, int64_t duration_ns)
{
    if (stream->capture) {
        stream->capture->duration_ns += duration_ns;
        return;
    }
    wait_until(stream->queue_ns[stream->queued % QUEUE_ENTRIES]);
    stream->free_ns = max_ns(ready_ns(stream), now_ns() + SUBMIT_NS) + duration_ns;
    stream->queue_ns[stream->queued++ % QUEUE_ENTRIES] = stream->free_ns;
}

int status_of(const struct fake_context *context)
{
    return context->fault_ns && context->fault_ns <= now_ns() ? ILLEGAL_ADDRESS : 0;
}

int wait_for(const struct fake_context *context, int64_t time_ns)
{
    wait_until(time_ns > now_ns() ? time_ns + WAKE_NS : now_ns() + SMALL_CALL_NS);
    return status_of(context);
}

int model_call(const char *function, const struct fake_call *call)
{
    static const struct model *const tables[] = {launch_models, wait_models, memory_models,
                                                 context_models};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++) {
        for (const struct model *model = tables[i]; model->function; model++) {
            if (strcmp(model->function, function) != 0)
                continue;
            device_lock();
            int result = model->run(call);
            device_unlock();
            return result;
        }
    }
    return 0;
}
