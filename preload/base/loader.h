/* The dynamic loader, reached past our own dlsym. Any thread, but never under a lock of ours. */
#ifndef SYNCPROF_LOADER_H
#define SYNCPROF_LOADER_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define DRIVER_LIBRARY "libcuda.so.1"

/* Sanitizers and allocators call dlsym before they can run instrumented code. */
#define RUNS_BEFORE_INIT __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *dlsym_function(void *handle, const char *name);

/* glibc's own dlsym. */
dlsym_function *libc_dlsym(void);

/* dlsym, or dlvsym if there is a `version`, leaving no error for the program's dlerror to find. */
void *loader_find(void *handle, const char *name, const char *version);

/* A handle on `library` if the program has loaded it, else NULL. It stays loaded until closed. */
void *loader_hold(const char *library);

/* Loads it privately, and for good. NULL if that fails. */
void *loader_open(const char *library);

struct loaded_module {
    uintptr_t start, end;
    const char *path; /* empty for the program itself */
    int load_order;
    uintptr_t bias; /* what the loader added to the file's addresses */
    const Elf64_Phdr *segments;
    int segment_count;
    const Elf64_Dyn *dynamic; /* or NULL */
};

/* Offers each module in load order until `accept` gives true. The loader is locked meanwhile. */
bool loader_find_module(bool (*accept)(const struct loaded_module *module, void *data), void *data);
/* How many modules have been unloaded so far. */
uint64_t loader_unload_count(void);

bool loader_module_at(const void *address, struct loaded_module *module);
bool loader_is_ours(const void *address);

/* From glibc 2.35 the next two take no lock, and so suit a signal handler, an allocator or a forked
 * child. `address` must be in code that cannot be unloaded meanwhile, as a caller's cannot. */
bool loader_has_lock_free_search(void);
/* Not for the program itself. Gives no load order, and no segments if patchelf has moved them. */
bool loader_library_at(const void *address, struct loaded_module *module);
/* The module's .eh_frame_hdr, or NULL. */
const void *loader_frame_index(const void *address);

#endif
