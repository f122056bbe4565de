/* Which kernel a launch handle means. The program's threads. */
#ifndef SYNCPROF_KERNELS_H
#define SYNCPROF_KERNELS_H

#include "preload/base/handle_table.h"
#include "preload/base/tables.h"
#include "preload/buffer/call.h"
#include "preload/gpu/contexts.h"

/* One for each mangled name. Never freed. */
struct kernel {
    unsigned serial;
    UT_hash_handle hh;
    struct kernel_cells *cells; /* the writer's */
    char mangled[];
};

/* A bit for each of the latest 64 contexts, by serial number. */
struct context_set {
    _Atomic uint64_t bits;
    atomic_uint serial_limit;
};

/* One for each CUfunction or CUkernel. Several modules can have a kernel of one name, and each pays
 * for its own loading. Never freed. */
struct kernel_handle {
    struct handle_entry entry;
    struct kernel *_Atomic kernel; /* NULL if it has no name to be found */
    atomic_uint named_in_generation, needs_of_generation;
    _Atomic struct kernel_needs needs;
    struct context_set launched_in, looked_up_in;
    atomic_uint unrecorded_below; /* it was launched, unrecorded, in a context of a lower serial */
};

/* Any thread. NULL if memory has run out. */
struct kernel *kernel_named(const char *mangled);

/* NULL for a NULL handle, or if memory has run out. */
struct kernel_handle *kernel_handle_for(void *handle);

bool kernel_was_launched_in(const struct kernel_handle *kernel, const struct context *context);
/* Asks the driver nothing, so it counts for every context that there is. */
void kernel_note_unrecorded_launch(void *handle);

bool context_set_has(const struct context_set *set, const struct context *context);
void context_set_add(struct context_set *set, const struct context *context);

/* Does now the lazy loading that a launch would otherwise do inside our bracket. */
void kernel_load(void *handle);

/* Drivers before CUDA 12.3 cannot name a handle, so these note the names that the program used. */
void kernel_note_name(void *handle, const char *mangled);
void kernel_note_alias(void *handle, void *same_as);

/* Code was unloaded, so any handle may come to mean another kernel. */
void kernels_doubt_handles(void);
/* Changes each time that happens, and is never 0. */
unsigned kernels_generation(void);

#endif
