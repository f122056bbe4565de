/* The program's own reads of a wall clock, on their way to the writer.
 *
 * A thread's reads with no CUDA call or long pause between them are a run, of which only the first
 * and last few get rows. Before the trace starts only the last few are kept. */
#ifndef SYNCPROF_READINGS_H
#define SYNCPROF_READINGS_H

#include "preload/buffer/notes.h"

struct clock_read {
    const char *api, *clock;
    const char *edge; /* which end of its measurement timeit read; else NULL */
    struct site *site;
};

struct reading {
    struct note note;
    struct clock_read read;
    int64_t self_ns;
    uint64_t folded; /* how many reads just before it have no row */
};

/* Once, while the library loads. */
void readings_prepare(void);

/* The thread that read, even in a signal handler. Our own time is counted from `time_ns`. */
void readings_add(struct clock_read read, int64_t time_ns);

/* Any thread. */
uint64_t readings_dropped(void);

#endif
