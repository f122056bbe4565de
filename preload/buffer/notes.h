/* Carries what happens between calls to the writer: ranges and the window opening and closing, and
 * clock reads.
 *
 * Notes have memory of their own, so they never crowd out a call or break a run of queries, and
 * they can be made before there is a trace. A thread either posts a note, or holds it and may take
 * it back. What is held when the trace starts or ends goes to the writer. */
#ifndef SYNCPROF_NOTES_H
#define SYNCPROF_NOTES_H

#include "preload/base/slab.h"

#include <stdbool.h>

enum note_kind {
    NOTE_RANGE_OPENED,
    NOTE_CLOCK_READ,
    NOTE_WINDOW,
    NOTE_POOLS, /* those above begin an item of their own pool */
    NOTE_RANGE_CLOSED = NOTE_POOLS,
};

struct note {
    struct slab_item item;
    enum note_kind kind;
    int tid;
    _Atomic uint64_t held_as; /* 0 unless held */
    uint64_t ticket;
    int64_t time_ns;
    uint64_t calls_before; /* how many its thread had made, which orders equal times */
    struct note *prev, *next;
};

enum notes_phase {
    NOTES_EARLY, /* before the first CUDA call */
    NOTES_LIVE,
    NOTES_OVER,
};

extern _Atomic enum notes_phase notes_phase;

/* Once for a kind, before its first note. */
void notes_make_pool(enum note_kind kind, size_t item_bytes, uint32_t capacity);

/* Any thread, even in a signal handler. */

/* NULL if all are in use. */
void *note_take(enum note_kind kind);
void note_give_back(struct note *note);
/* An item's place in its pool, and the item at a place: NULL if none ever was. */
uint32_t note_index(const struct note *note);
void *note_at(enum note_kind kind, uint32_t index);
/* Marks it as the calling thread's. */
void note_stamp(struct note *note, enum note_kind kind, int64_t time_ns);
void note_post(struct note *note);
/* Returns a ticket, never 0, with which to reclaim it. */
uint64_t note_hold(struct note *note);
/* False if the writer has it, or has had it. */
bool note_reclaim(struct note *note, uint64_t ticket);
/* Held by a thread that a fork has left behind. */
bool note_is_orphan(const struct note *note);

/* The session: before the writer starts, and when it is to stop. */
void notes_start(void);
void notes_stop(void);

/* The writer. */

void notes_claim_held(void);
/* The earliest note, or NULL. */
struct note *notes_peek(void);
void notes_pop(void);
/* Whether ranges or clock reads will soon be dropped, unless some are written. */
bool notes_are_running_out(void);

#endif
