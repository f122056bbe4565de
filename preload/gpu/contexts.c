#include "preload/gpu/contexts.h"

#include "preload/gpu/resources.h"

#include <stdlib.h>
#include <string.h>

READ_MOSTLY static struct context *_Atomic contexts;
static pthread_mutex_t adding_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint made;
static atomic_bool timing_stopped;
static struct timers_parts parts;
static pthread_key_t thread_key;
static _Thread_local struct thread_context *thread_contexts;

static void leave_context(struct thread_context *mine)
{
    parts.leave(mine);
    mine->context->threads--;
    free(mine->sampler);
    free(mine);
}

static void leave_all_contexts(void *unused)
{
    (void)unused;
    for (struct thread_context *mine; (mine = thread_contexts);) {
        thread_contexts = mine->next;
        leave_context(mine);
    }
}

void contexts_start(struct timers_parts timers)
{
    parts = timers;
    pthread_key_create(&thread_key, leave_all_contexts);
}

void contexts_abandon(void)
{
    thread_contexts = NULL;
}

struct context *all_contexts(void)
{
    return contexts;
}

unsigned contexts_made(void)
{
    return made;
}

static struct context *find(CUcontext handle)
{
    struct context *context = contexts;
    while (context && (context->gone || context->handle != handle))
        context = context->next;
    return context;
}

static struct context *describe(CUcontext handle)
{
    struct driver_visit visit;
    if (!driver_enter(handle, &visit))
        return NULL;
    CUdevice device = 0;
    CUresult result = driver.context_get_device(&device);
    driver_leave(&visit);
    struct context *context =
        result == CUDA_SUCCESS ? allocate_lines(sizeof *context + parts.context_bytes) : NULL;
    if (!context)
        return NULL;
    context->handle = handle;
    context->device = device;
    context->closing = context->closed = timing_stopped;
    driver.device_get_name(context->device_name, sizeof context->device_name - 1, device);
    context->size = device_size_of(device);
    return context;
}

static struct context *add_record(struct context *context)
{
    pthread_mutex_init(&context->clock_lock, NULL);
    context->legacy_stream = (struct stream){.context = context, .orders_with_legacy = true};
    parts.add(context);
    context->next = contexts;
    contexts = context;
    return context;
}

/* NULL if there is none. */
static struct context *take_spare(const struct context *described)
{
    struct context *spare = contexts;
    while (spare && !spare->is_spare)
        spare = spare->next;
    if (!spare)
        return NULL;
    spare->is_spare = false;
    spare->handle = described->handle;
    spare->device = described->device;
    spare->serial = described->serial;
    spare->size = described->size;
    memcpy(spare->device_name, described->device_name, sizeof spare->device_name);
    parts.add(spare);
    spare->closing = spare->closed = timing_stopped;
    spare->gone = false;
    return spare;
}

bool context_is_disused(const struct context *context, int64_t time_ns)
{
    int64_t retired_ns = context->retired_ns;
    return retired_ns && time_ns - retired_ns > CONTEXT_DISUSED_NS && !context->threads;
}

void context_make_spare(struct context *context)
{
    context->made_by_program = context->is_green = false;
    context->closed_gates = context->timed_behind_gates = 0;
    context->retired_ns = context->last_end_ns = 0;
    context->legacy_stream.tail = TAIL_UNKNOWN;
    context->history = (struct context_history){0};
    memset(context->timers_part, 0, parts.context_bytes);
    context->is_spare = true;
}

SELDOM static struct context *add(CUcontext handle)
{
    struct context *described = describe(handle);
    if (!described)
        return NULL;
    pthread_mutex_lock(&adding_lock);
    struct context *context = find(handle);
    if (!context) {
        described->serial = made++;
        context = take_spare(described);
    }
    if (context)
        free(described);
    else
        context = add_record(described);
    pthread_mutex_unlock(&adding_lock);
    return context;
}

struct context *context_for(CUcontext handle)
{
    if (!handle)
        return NULL;
    struct context *context = find(handle);
    return context ? context : add(handle);
}

struct context *context_for_green(void *green_handle)
{
    CUcontext handle = NULL;
    if (driver.context_from_green)
        driver.context_from_green(&handle, green_handle);
    return context_for(handle);
}

struct context *current_context(void)
{
    CUcontext handle = NULL;
    return driver.context_get_current(&handle) == CUDA_SUCCESS ? context_for(handle) : NULL;
}

SELDOM static struct thread_context *find_or_join(struct context *context)
{
    for (struct thread_context **link = &thread_contexts, *mine; (mine = *link);) {
        if (mine->context == context)
            return mine;
        if (mine->context->gone) {
            *link = mine->next;
            leave_context(mine);
        } else {
            link = &mine->next;
        }
    }
    struct thread_context *mine = allocate_lines(sizeof *mine + parts.thread_bytes);
    if (!mine)
        return NULL;
    mine->context = context;
    context->threads++;
    mine->next = thread_contexts;
    thread_contexts = mine;
    pthread_setspecific(thread_key, mine);
    return mine;
}

struct thread_context *this_thread_in(struct context *context)
{
    bool is_latest = thread_contexts && thread_contexts->context == context;
    return is_latest ? thread_contexts : find_or_join(context);
}

void contexts_stop_timing(void)
{
    timing_stopped = true;
    for (struct context *context = contexts; context; context = context->next)
        context->closing = true;
}

void context_close(struct context *context)
{
    if (context->closed)
        return;
    context->closing = true;
    /* A writer stuck inside the driver must not hold the program up for ever. */
    struct timespec deadline = to_timespec(read_clock_ns(CLOCK_REALTIME) + COLLECT_DEADLINE_NS);
    bool locked = pthread_mutex_timedlock(&context->clock_lock, &deadline) == 0;
    context->closed = true;
    if (locked)
        pthread_mutex_unlock(&context->clock_lock);
}
