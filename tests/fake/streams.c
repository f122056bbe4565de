/* The fake driver's streams, captures and graphs. */
#include "preload/timing/cupti/abi.h"
#include "tests/fake/device.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#define LEGACY_HANDLE 1
#define PER_THREAD_HANDLE 2

enum {
    GLOBAL_MODE,
    THREAD_LOCAL_MODE,
    RELAXED_MODE
};

_Thread_local int capture_mode;

static struct spares spare_streams, spare_graphs;
static struct fake_graph *open_captures;

/* The thread's default streams, one for each context. They end with it. */
static _Thread_local struct fake_stream *own_streams;
static pthread_key_t own_streams_key;

static struct fake_stream *add_stream(struct fake_context *context, bool non_blocking)
{
    struct fake_stream *stream = handle_make(&spare_streams, sizeof *stream);
    memset(stream, 0, sizeof *stream);
    stream->context = context;
    stream->non_blocking = non_blocking;
    DL_PREPEND(context->streams, stream);
    return stream;
}

/* Its work goes on. */
static void remove_stream(struct fake_stream *stream)
{
    struct fake_context *context = stream->context;
    context->orphans_free_ns = max_ns(context->orphans_free_ns, stream->free_ns);
    if (!stream->non_blocking)
        context->blocking_orphans_free_ns =
            max_ns(context->blocking_orphans_free_ns, stream->free_ns);
    DL_DELETE(context->streams, stream);
    stream->context = NULL;
    handle_destroy(&spare_streams, stream);
}

void remove_created_streams(struct fake_context *context)
{
    for (struct fake_stream *stream = context->streams, *next; stream; stream = next) {
        next = stream->next;
        if (!stream->is_per_thread)
            remove_stream(stream);
    }
}

static void remove_own_streams(void *unused)
{
    (void)unused;
    device_lock();
    for (; own_streams; own_streams = own_streams->next_own)
        remove_stream(own_streams);
    device_unlock();
}

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&own_streams_key, remove_own_streams);
}

static struct fake_stream *own_stream(void)
{
    struct fake_stream *stream = NULL;
    LL_SEARCH_SCALAR2(own_streams, stream, context, current_context, next_own);
    if (stream)
        return stream;
    stream = add_stream(current_context, false);
    stream->is_per_thread = true;
    LL_PREPEND2(own_streams, stream, next_own);
    pthread_setspecific(own_streams_key, stream);
    return stream;
}

struct fake_stream *stream_of(word handle, bool per_thread)
{
    if (handle > PER_THREAD_HANDLE) {
        require(((struct fake_stream *)handle)->context, "a destroyed stream was used");
        return (struct fake_stream *)handle;
    }
    if (!current_context || !current_context->alive)
        return NULL;
    if (handle == LEGACY_HANDLE || (!handle && !per_thread))
        return &current_context->legacy;
    return own_stream();
}

bool ruins_capture(void)
{
    bool ruins = false;
    for (struct fake_graph *graph = open_captures; graph; graph = graph->next) {
        bool is_own = pthread_equal(graph->thread, pthread_self());
        if (is_own ? capture_mode != RELAXED_MODE && graph->mode != RELAXED_MODE
                   : capture_mode == GLOBAL_MODE && graph->mode == GLOBAL_MODE)
            ruins = graph->invalid = true;
    }
    return ruins;
}

static int create_stream(const struct fake_call *call)
{
    struct fake_stream *stream = add_stream(current_context, call->w[1] & 1);
    stream->connection = current_context->streams_made++ % CONNECTIONS;
    *(struct fake_stream **)call->w[0] = stream;
    return 0;
}

static int destroy_stream(const struct fake_call *call)
{
    if (call->w[0] <= PER_THREAD_HANDLE)
        return INVALID_HANDLE;
    remove_stream(stream_of(call->w[0], false));
    return 0;
}

static int begin_capture(const struct fake_call *call)
{
    struct fake_graph *graph = handle_make(&spare_graphs, sizeof *graph);
    *graph = (struct fake_graph){.thread = pthread_self(), .mode = (int)call->w[1]};
    LL_PREPEND(open_captures, graph);
    stream_of(call->w[0], call->per_thread)->capture = graph;
    return 0;
}

static int end_capture(const struct fake_call *call)
{
    struct fake_stream *origin = stream_of(call->w[0], call->per_thread);
    struct fake_graph *graph = *(struct fake_graph **)call->w[1] = origin->capture;
    if (!graph)
        return ILLEGAL_STATE;
    for (struct fake_stream *stream = origin->context->streams; stream; stream = stream->next) {
        if (stream->capture == graph)
            stream->capture = NULL;
    }
    LL_DELETE(open_captures, graph);
    return graph->invalid ? CAPTURE_INVALIDATED : 0;
}

/* A graph is its own executable form, and ends with that. */
static int instantiate(const struct fake_call *call)
{
    *(word *)call->w[0] = call->w[1];
    for (struct fake_work *node = tracer ? ((struct fake_graph *)call->w[1])->nodes : NULL; node;
         node = node->next)
        tracer->node(NODE_CLONED, &node->running_id, &node->captured_id);
    return 0;
}

/* Only the tracer hears of it: the work stays as it was. */
static int update(const struct fake_call *call)
{
    if (!tracer)
        return 0;
    struct fake_work *running = ((struct fake_graph *)call->w[0])->nodes;
    for (struct fake_work *node = ((struct fake_graph *)call->w[1])->nodes; node && running;
         node = node->next, running = running->next)
        tracer->node(NODE_UPDATED, &node->captured_id, &running->running_id);
    return 0;
}

static int destroy_graph(const struct fake_call *call)
{
    if (!call->w[0])
        return INVALID_VALUE;
    for (struct fake_work *node = ((struct fake_graph *)call->w[0])->nodes, *next; node;
         node = next) {
        next = node->next;
        free(node);
    }
    handle_destroy(&spare_graphs, (void *)call->w[0]);
    return 0;
}

const struct model stream_models[] = {
    {"cuStreamCreate", create_stream},
    {"cuStreamDestroy", destroy_stream},
    {"cuStreamBeginCapture", begin_capture},
    {"cuStreamEndCapture", end_capture},
    {"cuGraphInstantiateWithFlags", instantiate},
    {"cuGraphExecUpdate", update},
    {"cuGraphExecDestroy", destroy_graph},
    {0},
};
