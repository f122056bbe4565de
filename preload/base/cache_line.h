/* A line that another core has written takes about 100 ns to fetch, as long as the rest of a hook.
 * So what the program's threads read on every call shares no line with what others write often. */
#ifndef SYNCPROF_CACHE_LINE_H
#define SYNCPROF_CACHE_LINE_H

#include <stdlib.h>
#include <string.h>

#define CACHE_LINE_BYTES 64

/* On a member: it and those after it start a new line. */
#define NEW_CACHE_LINE _Alignas(CACHE_LINE_BYTES)

/* On a variable that every call reads, and that is seldom written. */
#define READ_MOSTLY __attribute__((section(".data.syncprof_read_mostly")))

/* On a function that a launch seldom needs, to keep its code off the lines of one that it does. */
#define SELDOM __attribute__((cold, noinline))

/* Zeros on lines of their own, to be given to free. NULL if memory has run out. */
static inline void *allocate_lines(size_t size)
{
    size = (size + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    void *memory = aligned_alloc(CACHE_LINE_BYTES, size);
    return memory ? memset(memory, 0, size) : NULL;
}

#endif
