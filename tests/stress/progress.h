/* What the stress program and the reader of its trace tell each other, in a file that both map.
 * All of it is read and written relaxed, so that TSan finds no order in it. */
#ifndef STRESS_PROGRESS_H
#define STRESS_PROGRESS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Threads whose ids are this far apart share their counts, which only loosens their pacing. */
#define THREAD_SLOTS 65536

struct progress {
    atomic_bool may_read;
    struct {
        _Atomic uint32_t made, read;
    } threads[THREAD_SLOTS];
};

#define PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define ADD(atomic, count) atomic_fetch_add_explicit(&(atomic), count, memory_order_relaxed)

/* Makes the file if need be. It is all resident from the start. */
struct progress *progress_open(const char *path);

#endif
