/* Reads and writes of an atomic that order nothing else. Each user says why that is enough. */
#ifndef SYNCPROF_RELAXED_H
#define SYNCPROF_RELAXED_H

#include <stdatomic.h>

#define LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define STORE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)

#endif
