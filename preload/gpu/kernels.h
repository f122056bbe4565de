/* Which kernel a launch handle means. The program's threads. */
#ifndef SYNCPROF_KERNELS_H
#define SYNCPROF_KERNELS_H

#include "preload/base/tables.h"
#include "preload/gpu/contexts.h"

/* One for each mangled name. Never freed. */
struct kernel {
    UT_hash_handle hh;
    _Atomic uint64_t launched_in; /* a bit for each context, by its serial number */
    struct kernel_label *label;   /* the writer's */
    char mangled[];
};

/* `handle` is a CUfunction or a CUkernel. NULL if it has no name to be found. */
struct kernel *kernel_for(void *handle);

bool kernel_is_new_to(const struct kernel *kernel, const struct context *context);
void kernel_mark_launched(struct kernel *kernel, const struct context *context);

/* Does now the lazy loading that a launch would otherwise do inside our bracket. */
void kernel_load(void *handle);

/* Drivers before CUDA 12.3 cannot name a handle, so these note the names that the program used. */
void kernel_note_name(void *handle, const char *mangled);
void kernel_note_alias(void *handle, void *same_as);

/* Code was unloaded, so any handle may come to mean another kernel. */
void kernels_doubt_handles(void);

#endif
