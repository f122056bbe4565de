#include "preload/idle/watched.h"

#include "preload/sites/site.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

struct watched watched[MAX_WATCHED];

static pthread_key_t exit_key;
static bool has_exit_key;
static _Thread_local struct watched *own;
static _Thread_local bool has_asked;

static void leave_place(void *unused)
{
    (void)unused;
    own->thread_state = 0;
    own->quiet_since_ns = 0;
    own->tid = 0;
    own = NULL;
}

void watched_start(void)
{
    has_exit_key = pthread_key_create(&exit_key, leave_place) == 0;
}

SELDOM static void take_place(void)
{
    has_asked = true;
    int tid = (int)syscall(SYS_gettid);
    for (int i = 0; i < MAX_WATCHED && has_exit_key && !own; i++) {
        if (atomic_compare_exchange_strong(&watched[i].tid, &(int){0}, tid))
            own = &watched[i];
    }
    if (own)
        own->thread = (uintptr_t)pthread_self();
    if (own && pthread_setspecific(exit_key, own) != 0)
        leave_place(NULL);
}

void watched_call_began(void)
{
    if (!has_asked)
        take_place();
    if (own)
        atomic_store_explicit(&own->quiet_since_ns, IN_CALL, memory_order_relaxed);
}

void watched_call_ended(int64_t time_ns)
{
    if (!own)
        return;
    atomic_store_explicit(&own->thread_state, site_thread_state(), memory_order_relaxed);
    atomic_store_explicit(&own->quiet_since_ns, time_ns, memory_order_relaxed);
}
