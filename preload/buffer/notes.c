#include "preload/buffer/notes.h"

#include "preload/base/tables.h"
#include "preload/buffer/call_buffer.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_THREAD 0

READ_MOSTLY _Atomic enum notes_phase notes_phase;

static struct slab pools[NOTE_POOLS];
static struct {
    NEW_CACHE_LINE struct note *_Atomic newest;
    _Atomic uint64_t tickets;
} posted;
static _Thread_local int own_tid;

static struct note *waiting; /* the writer's, in time order */

/* A child forked before the first CUDA call may get a trace, but has only the thread that forked.
 */
static void follow_into_child(void)
{
    int tid_in_parent = own_tid;
    own_tid = (int)syscall(SYS_gettid);
    if (notes_phase != NOTES_EARLY)
        return;
    for (struct slab *pool = pools; pool < pools + NOTE_POOLS; pool++) {
        struct note *note = NULL;
        for (uint32_t i = 0; (note = slab_item_at(pool, i)); i++) {
            if (note->held_as)
                note->tid = tid_in_parent && note->tid == tid_in_parent ? own_tid : NO_THREAD;
        }
    }
}

void notes_make_pool(enum note_kind kind, size_t item_bytes, uint32_t capacity)
{
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered))
        pthread_atfork(NULL, NULL, follow_into_child);
    slab_start(&pools[kind], item_bytes, capacity);
}

void *note_take(enum note_kind kind)
{
    struct note *note = slab_take(&pools[kind]);
    if (note)
        note->kind = kind;
    return note;
}

void note_give_back(struct note *note)
{
    slab_give_back(&pools[note->kind], note);
}

uint32_t note_index(const struct note *note)
{
    return slab_index_of(&pools[note->kind], note);
}

void *note_at(enum note_kind kind, uint32_t index)
{
    return slab_item_at(&pools[kind], index);
}

void note_stamp(struct note *note, enum note_kind kind, int64_t time_ns)
{
    if (!own_tid)
        own_tid = (int)syscall(SYS_gettid);
    note->kind = kind;
    note->tid = own_tid;
    note->time_ns = time_ns;
    note->calls_before = call_buffer_published();
}

void note_post(struct note *note)
{
    note->next = atomic_load_explicit(&posted.newest, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&posted.newest, &note->next, note))
        continue;
}

uint64_t note_hold(struct note *note)
{
    uint64_t ticket = note->ticket = ++posted.tickets;
    note->held_as = ticket;
    return ticket;
}

bool note_reclaim(struct note *note, uint64_t ticket)
{
    return ticket && atomic_compare_exchange_strong(&note->held_as, &ticket, 0);
}

bool note_is_orphan(const struct note *note)
{
    return note->held_as && note->tid == NO_THREAD;
}

void notes_start(void)
{
    notes_phase = NOTES_LIVE;
    notes_claim_held();
}

void notes_stop(void)
{
    notes_phase = NOTES_OVER;
}

/* Notes come nearly in order, so the search is from the end. */
static void add_waiting(struct note *note)
{
    struct note *before = waiting && waiting->time_ns <= note->time_ns ? waiting->prev : NULL;
    while (before && before->time_ns > note->time_ns)
        before = before->prev;
    DL_APPEND_ELEM(waiting, before, note);
}

static void collect_posted(void)
{
    if (!atomic_load_explicit(&posted.newest, memory_order_relaxed))
        return;
    struct note *oldest = NULL;
    for (struct note *note = atomic_exchange(&posted.newest, NULL), *older; note; note = older) {
        older = note->next;
        LL_PREPEND(oldest, note);
    }
    for (struct note *note = oldest, *newer; note; note = newer) {
        newer = note->next;
        add_waiting(note);
    }
}

static int by_ticket(const struct note *a, const struct note *b)
{
    return a->ticket < b->ticket ? -1 : a->ticket > b->ticket;
}

static void claim_from(struct slab *pool, struct note **claimed)
{
    struct note *note = NULL;
    for (uint32_t i = 0; (note = slab_item_at(pool, i)); i++) {
        uint64_t ticket = note->held_as;
        if (ticket && note->tid != NO_THREAD && note_reclaim(note, ticket))
            LL_PREPEND(*claimed, note);
    }
}

void notes_claim_held(void)
{
    struct note *claimed = NULL;
    for (struct slab *pool = pools; pool < pools + NOTE_POOLS; pool++)
        claim_from(pool, &claimed);
    LL_SORT(claimed, by_ticket);
    for (struct note *next; claimed; claimed = next) {
        next = claimed->next;
        add_waiting(claimed);
    }
}

struct note *notes_peek(void)
{
    collect_posted();
    return waiting;
}

void notes_pop(void)
{
    struct note *first = waiting;
    DL_DELETE(waiting, first);
}

bool notes_are_running_out(void)
{
    bool are_running_out = false;
    for (const struct slab *pool = pools; pool < pools + NOTE_POOLS; pool++)
        are_running_out |= slab_is_running_out(pool);
    return are_running_out;
}
