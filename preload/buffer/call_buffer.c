#include "preload/buffer/call_buffer.h"

#include "preload/base/slab.h"
#include "preload/base/tables.h"
#include "preload/base/tuning.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALLS_FETCHED_AHEAD 2
#define ENDED 0
#define IN_PROGRESS INT64_MAX

struct chunk {
    struct slab_item item;
    _Atomic unsigned published;
    struct chunk *_Atomic next;
    unsigned references; /* the writer's: one for each taken call, one while it reads here */
    NEW_CACHE_LINE struct call calls[CALLS_PER_CHUNK];
};

struct thread_log {
    struct thread_log *next;
    int tid;
    atomic_bool thread_exited;
    /* The writer's. */
    struct thread_log *next_with_calls;
    int64_t next_call_ns; /* when its first untaken call was entered */
    struct chunk *reading;
    unsigned taken;
    uint64_t chunks_read;
};

static struct slab chunks;
static struct thread_log *_Atomic new_logs;
static _Atomic uint64_t dropped;
static atomic_uint chunks_in_use;
static pthread_key_t log_key;

static _Thread_local struct chunk *filling;
static _Thread_local struct chunk *following; /* taken early, so that it can be fetched early */
static _Thread_local uint64_t chunks_filled;
static _Thread_local void (*put_off)(void);
static _Thread_local struct call dropped_call;

static struct thread_log *logs, *logs_with_calls; /* the second by next_call_ns */
static bool first_log_has_moved;

__attribute__((noinline)) static struct chunk *take_chunk(void)
{
    struct chunk *chunk = slab_take(&chunks);
    if (chunk) {
        atomic_init(&chunk->next, NULL);
        atomic_init(&chunk->published, 0);
        chunk->references = 1;
        atomic_fetch_add_explicit(&chunks_in_use, 1, memory_order_relaxed);
    }
    return chunk;
}

static void release_chunk(struct chunk *chunk)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a log always has a chunk */
    if (--chunk->references)
        return;
    slab_give_back(&chunks, chunk);
    atomic_fetch_sub_explicit(&chunks_in_use, 1, memory_order_relaxed);
}

static void close_log(void *data)
{
    struct thread_log *log = data;
    if (following)
        release_chunk(following);
    filling = following = NULL;
    chunks_filled = 0;
    log->thread_exited = true;
}

SELDOM static bool open_log(struct chunk *first)
{
    struct thread_log *log = calloc(1, sizeof *log);
    if (!log)
        return false;
    log->tid = (int)syscall(SYS_gettid);
    log->reading = first;
    pthread_setspecific(log_key, log);
    log->next = new_logs;
    while (!atomic_compare_exchange_weak(&new_logs, &log->next, log))
        continue;
    return true;
}

__attribute__((noinline)) static bool start_chunk(void)
{
    struct chunk *chunk = following ? following : take_chunk();
    following = NULL;
    if (!chunk)
        return false;
    if (filling) {
        filling->next = chunk;
        chunks_filled++;
    } else if (!open_log(chunk)) {
        release_chunk(chunk);
        return false;
    }
    filling = chunk;
    return true;
}

static unsigned published(const struct chunk *chunk)
{
    return atomic_load_explicit(&chunk->published, memory_order_acquire);
}

void call_buffer_start(void)
{
    slab_start(&chunks, sizeof(struct chunk), MAX_CHUNKS);
    pthread_key_create(&log_key, close_log);
}

void call_buffer_put_off(void (*task)(void))
{
    put_off = task;
}

void call_buffer_catch_up(void)
{
    void (*task)(void) = put_off;
    if (__builtin_expect(!task, true))
        return;
    put_off = NULL;
    task();
}

struct call *call_reserve(void)
{
    call_buffer_catch_up();
    struct call *call = &dropped_call;
    if ((filling && published(filling) < CALLS_PER_CHUNK) || start_chunk()) {
        call = &filling->calls[published(filling)];
        call->chunk = filling;
    }
    atomic_init(&call->open_until_ns, IN_PROGRESS);
    atomic_init(&call->sent_ns, 0);
    call->request = (struct call_request){.stream = NO_STREAM, .bytes = NO_BYTES};
    call->outcome = (struct call_outcome){0};
    return call;
}

bool call_is_dropped(const struct call *call)
{
    return !call->chunk;
}

/* The writer's core was the last to hold these lines. They arrive while the driver works. */
static void fetch_for_writing(const struct call *call)
{
#pragma GCC unroll 8
    for (size_t offset = 0; offset < sizeof *call; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)call + offset, 1);
}

void call_publish(struct call *call)
{
    if (call_is_dropped(call)) {
        dropped++;
        return;
    }
    unsigned count = published(filling) + 1;
    atomic_store_explicit(&filling->published, count, memory_order_release);
    unsigned ahead = count + CALLS_FETCHED_AHEAD;
    if (ahead < CALLS_PER_CHUNK)
        fetch_for_writing(&filling->calls[ahead]);
    else if (following || (following = take_chunk()))
        fetch_for_writing(&following->calls[ahead - CALLS_PER_CHUNK]);
}

void call_end(struct call *call)
{
    call_pause(call, ENDED);
}

void call_pause(struct call *call, int64_t until_ns)
{
    atomic_store_explicit(&call->open_until_ns, until_ns, memory_order_release);
}

bool call_resume(struct call *call)
{
    /* Each dropped call is counted, and a thread that is exiting has given its chunk up. */
    if (call_is_dropped(call) || call->chunk != filling)
        return false;
    int64_t until_ns = call->open_until_ns;
    return until_ns != ENDED &&
           atomic_compare_exchange_strong(&call->open_until_ns, &until_ns, IN_PROGRESS);
}

static struct call *latest_call(void)
{
    return filling && published(filling) ? &filling->calls[published(filling) - 1] : NULL;
}

struct call *call_in_progress(void)
{
    struct call *latest = latest_call();
    return latest && latest->open_until_ns == IN_PROGRESS ? latest : NULL;
}

void call_buffer_end_paused(void)
{
    if (latest_call() && !call_in_progress())
        call_end(latest_call());
}

uint64_t call_buffer_published(void)
{
    return filling ? chunks_filled * CALLS_PER_CHUNK + published(filling) : 0;
}

bool call_has_ended(struct call *call, int64_t now)
{
    int64_t until_ns = call->open_until_ns;
    return until_ns == ENDED || (until_ns < now && atomic_compare_exchange_strong(
                                                       &call->open_until_ns, &until_ns, ENDED));
}

static struct call *first_untaken(struct thread_log *log)
{
    struct chunk *next = log->taken == CALLS_PER_CHUNK ? log->reading->next : NULL;
    if (next) {
        release_chunk(log->reading);
        log->reading = next;
        log->taken = 0;
        log->chunks_read++;
    }
    return log->taken < published(log->reading) ? &log->reading->calls[log->taken] : NULL;
}

static bool note_next_call(struct thread_log *log)
{
    const struct call *call = first_untaken(log);
    if (call)
        log->next_call_ns = call->request.enter_ns;
    return call;
}

static int by_next_call(const struct thread_log *a, const struct thread_log *b)
{
    return (a->next_call_ns > b->next_call_ns) - (a->next_call_ns < b->next_call_ns);
}

void call_buffer_survey(void)
{
    for (struct thread_log *log = atomic_exchange(&new_logs, NULL), *next; log; log = next) {
        next = log->next;
        log->next = logs;
        logs = log;
    }
    logs_with_calls = NULL;
    for (struct thread_log **link = &logs, *log; (log = *link);) {
        bool thread_exited = log->thread_exited;
        if (note_next_call(log)) {
            log->next_with_calls = logs_with_calls;
            logs_with_calls = log;
        } else if (thread_exited) {
            *link = log->next;
            release_chunk(log->reading);
            free(log);
            continue;
        }
        link = &log->next;
    }
    LL_SORT2(logs_with_calls, by_next_call, next_with_calls);
    first_log_has_moved = false;
}

/* Kept in order, since a look at every thread's next call would cost more than the call's row. */
struct call *call_buffer_peek(void)
{
    if (first_log_has_moved) {
        struct thread_log *moved = logs_with_calls;
        logs_with_calls = moved->next_with_calls;
        if (note_next_call(moved))
            LL_INSERT_INORDER2(logs_with_calls, moved, by_next_call, next_with_calls);
        first_log_has_moved = false;
    }
    return logs_with_calls ? first_untaken(logs_with_calls) : NULL;
}

int call_buffer_take(void)
{
    logs_with_calls->taken++;
    logs_with_calls->reading->references++;
    first_log_has_moved = true;
    return logs_with_calls->tid;
}

bool call_buffer_has_taken(int tid, uint64_t count)
{
    for (struct thread_log *log = logs_with_calls; log; log = log->next_with_calls) {
        if (log->tid == tid && first_untaken(log))
            return log->chunks_read * CALLS_PER_CHUNK + log->taken >= count;
    }
    return true;
}

void call_release(struct call *call)
{
    release_chunk(call->chunk);
}

bool call_buffer_is_half_full(void)
{
    return chunks_in_use > MAX_CHUNKS / 2;
}

uint64_t call_buffer_dropped(void)
{
    return dropped;
}
