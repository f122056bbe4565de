/* Finds the function that a caller would have reached if we did not export its name. Any thread.
 *
 * RTLD_NEXT is not enough: it misses libraries loaded RTLD_LOCAL, as Python's modules are, and a
 * process can hold several copies of cudart, each with its own registered kernels. */
#ifndef SYNCPROF_NEXT_DEFINITION_H
#define SYNCPROF_NEXT_DEFINITION_H

#include "preload/hooks/forward.h"

#include <stddef.h>

/* The symbols that we export in place of one library's. */
struct symbol_set {
    const char *version; /* a cudart's soname, or NULL for the driver */
    const char *const *symbols;
    int count;
};

/* NULL if no loaded library has the function. A module's first call looks the whole set up, so that
 * its later ones, which may hold the program's locks, never wait for the loader's. */
cuda_function *next_definition(const void *caller, const struct symbol_set *set, int index);

struct calling_module {
    struct calling_module *next;
    uintptr_t start, end;
    const struct symbol_set *set;
    cuda_function *definitions[];
};

extern struct calling_module *_Atomic calling_modules;

/* The same, but NULL before that first call. Inline, so that a wrapper's arguments can stay put. */
static inline cuda_function *known_definition(const void *caller, const struct symbol_set *set,
                                              int index)
{
    for (const struct calling_module *module = calling_modules; module; module = module->next) {
        if (module->set == set && (uintptr_t)caller >= module->start &&
            (uintptr_t)caller < module->end && module->definitions[index])
            return module->definitions[index];
    }
    return NULL;
}

/* Only what is within the caller's reach, as for its dlsym. Not cached. */
void *definition_in_scope(const void *caller, const char *symbol, const char *version);

#endif
