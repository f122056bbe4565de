#include "tests/fake/device.h"

#include "preload/timing/cupti/abi.h"
#include "tests/fake/virtual_clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utlist.h>

_Thread_local struct fake_context *current_context;
bool streams_share_one_queue, events_fence_connections;
const struct fake_tracer *tracer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Every call takes this lock. If TSan saw that, it would find all the profiler's work in order. */
__attribute__((weak)) void AnnotateIgnoreSyncBegin(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreSyncEnd(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreWritesBegin(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreWritesEnd(const char *file, int line);
__attribute__((weak)) void AnnotateHappensBefore(const char *file, int line, void *object);
__attribute__((weak)) void AnnotateHappensAfter(const char *file, int line, void *object);

void device_lock(void)
{
    if (AnnotateIgnoreSyncBegin) {
        AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    }
    pthread_mutex_lock(&lock);
}

void device_unlock(void)
{
    pthread_mutex_unlock(&lock);
    if (AnnotateIgnoreSyncEnd) {
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
        AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
    }
}

void device_show_order(void *object)
{
    if (!AnnotateIgnoreSyncEnd)
        return;
    AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
    AnnotateHappensAfter(__FILE__, __LINE__, object);
    AnnotateHappensBefore(__FILE__, __LINE__, object);
    AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
}

void require(bool condition, const char *harm)
{
    if (!condition) {
        fprintf(stderr, "fake driver: %s\n", harm);
        abort();
    }
}

/* Work that never ends is waited for in real time, so that a test can watch the hang. */
static void wait_until(int64_t time_ns)
{
    device_unlock();
    while (time_ns - now_ns() > 1000 * SECOND)
        sleep_ns(MS);
    if (virtual_clock_advance_to)
        virtual_clock_advance_to(time_ns);
    /* By the system call, since the driver's waits are no cancellation points. */
    struct timespec most = to_timespec(time_ns - MS);
    if (time_ns - now_ns() > 2 * MS)
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &most, NULL);
    while (now_ns() < time_ns)
        continue;
    device_lock();
}

void spend(int64_t ns)
{
    wait_until(now_ns() + ns);
}

int64_t latest_free_ns(const struct fake_context *context, bool blocking_only)
{
    int64_t time_ns =
        max_ns(context->legacy.free_ns,
               blocking_only ? context->blocking_orphans_free_ns : context->orphans_free_ns);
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
    int64_t fence_ns = stream->context->fence_ns[stream->connection];
    stream->free_ns =
        max_ns(max_ns(ready_ns(stream), fence_ns), now_ns() + SUBMIT_NS) + duration_ns;
    stream->overlap_from_ns = 0;
    stream->queue_ns[stream->queued++ % QUEUE_ENTRIES] = stream->free_ns;
}

void enqueue_work(struct fake_stream *stream, struct fake_work work)
{
    static uint64_t last_node_id;
    enqueue(stream, work.duration_ns);
    if (stream->capture) {
        struct fake_work *node = malloc(sizeof *node);
        *node = work;
        node->captured_id = ++last_node_id;
        node->running_id = ++last_node_id;
        LL_APPEND(stream->capture->nodes, node);
        if (tracer)
            tracer->node(NODE_CREATED, &node->captured_id, NULL);
    } else if (tracer) {
        tracer->work(&work, stream, stream->free_ns);
    }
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

static int do_nothing(const struct fake_call *call)
{
    (void)call;
    return 0;
}

static const struct model *model_of(const char *function)
{
    static const struct model unmodelled = {.run = do_nothing};
    static const struct model *const tables[] = {launch_models, wait_models, memory_models,
                                                 context_models, stream_models};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++) {
        for (const struct model *model = tables[i]; model->function; model++) {
            if (strcmp(model->function, function) == 0)
                return model;
        }
    }
    return &unmodelled;
}

_Thread_local void (*before_each_call)(const char *function);

int model_call(const char *function, const struct model **found, const struct fake_call *call)
{
    if (before_each_call)
        before_each_call(function);
    device_lock();
    if (!*found)
        *found = model_of(function);
    if (tracer)
        tracer->call(function);
    int result = (*found)->run(call);
    device_unlock();
    return result;
}
