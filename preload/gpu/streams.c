#include "preload/gpu/streams.h"

#include "preload/base/handle_table.h"
#include "preload/base/relaxed.h"
#include "preload/buffer/call.h"

struct stream_entry {
    struct handle_entry entry;
    atomic_bool described;
    atomic_uint context_serial;
    struct stream stream;
};

static struct handle_table table;
static pthread_mutex_t describing_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t streams_made;
READ_MOSTLY static atomic_uint global_holds;
READ_MOSTLY atomic_int open_captures;

bool stream_is_capturing(CUstream handle)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return driver.stream_is_capturing(handle, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static struct stream new_stream(struct context *context, bool orders_with_legacy)
{
    /* They come round again rather than turn into the legacy stream's number, or none. */
    int number = (int)(streams_made++ % INT32_MAX) + 1;
    return (struct stream){
        .context = context, .number = number, .orders_with_legacy = orders_with_legacy};
}

static struct stream *default_stream(CUstream handle)
{
    struct context *context = current_context();
    if (!context)
        return NULL;
    if (handle == CU_STREAM_LEGACY)
        return &context->legacy_stream;
    struct thread_context *mine = this_thread_in(context);
    if (mine && !mine->default_stream.context)
        mine->default_stream = new_stream(context, true);
    return mine ? &mine->default_stream : NULL;
}

static bool is_current(struct stream_entry *entry)
{
    return entry->described && !entry->stream.context->gone &&
           entry->stream.context->serial == entry->context_serial;
}

SELDOM static void describe(struct stream_entry *entry, CUstream handle)
{
    CUcontext owner = NULL;
    unsigned flags = 0;
    /* Some drivers count a question about a capturing stream as a misuse that ends the capture. */
    if (stream_is_capturing(handle) || driver.stream_get_context(handle, &owner) != CUDA_SUCCESS ||
        driver.stream_get_flags(handle, &flags) != CUDA_SUCCESS)
        return;
    struct context *context = context_for(owner);
    pthread_mutex_lock(&describing_lock);
    if (context && !is_current(entry)) {
        entry->described = false;
        entry->stream = new_stream(context, !(flags & CU_STREAM_NON_BLOCKING));
        entry->context_serial = context->serial;
        entry->described = true;
    }
    pthread_mutex_unlock(&describing_lock);
}

struct stream *stream_for(CUstream handle)
{
    if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return default_stream(handle);
    struct stream_entry *entry = handle_table_entry(&table, handle, sizeof *entry);
    if (!entry)
        return NULL;
    if (!is_current(entry))
        describe(entry, handle);
    return is_current(entry) ? &entry->stream : NULL;
}

void stream_forget(CUstream handle)
{
    struct stream_entry *entry = handle_table_entry(&table, handle, sizeof *entry);
    if (entry)
        entry->described = false;
}

/* Relaxed is enough: two threads that use one stream in a set order have synchronized already, and
 * the writer finds those that did not. Loads come first so that shared lines are seldom written. */
enum stream_tail stream_begin_operation(struct stream *stream)
{
    struct legacy_order *order = &stream->context->legacy_order;
    unsigned holds = LOAD(global_holds);
    bool held = false;
    if (stream->number == LEGACY_STREAM) {
        held = LOAD(order->others_used);
        if (held) {
            STORE(order->others_used, false);
            order->legacy_turns++;
        }
    } else if (stream->orders_with_legacy) {
        if (!LOAD(order->others_used))
            STORE(order->others_used, true);
        holds += LOAD(order->legacy_turns);
    }
    held |= holds != LOAD(stream->holds_seen);
    STORE(stream->holds_seen, holds);
    enum stream_tail tail = held ? TAIL_UNKNOWN : (enum stream_tail)LOAD(stream->tail);
    STORE(stream->tail, TAIL_UNKNOWN);
    return tail;
}

void stream_end_operation(struct stream *stream, enum stream_tail tail)
{
    STORE(stream->tail, (int)tail);
}

void streams_hold_all(void)
{
    global_holds++;
}
