/* Finds the function that a caller would have reached if we did not export its name. Any thread.
 *
 * RTLD_NEXT is not enough: it misses libraries loaded RTLD_LOCAL, as Python's modules are, and a
 * process can hold several copies of cudart, each with its own registered kernels. */
#ifndef SYNCPROF_NEXT_DEFINITION_H
#define SYNCPROF_NEXT_DEFINITION_H

#include "preload/hooks/forward.h"

/* The symbols that we export in place of one library's. */
struct symbol_set {
    const char *version; /* a cudart's soname, or NULL for the driver */
    const char *const *symbols;
    int count;
};

/* NULL if no loaded library has the function. A module's first call looks the whole set up, so that
 * its later ones, which may hold the program's locks, never wait for the loader's. */
cuda_function *next_definition(const void *caller, const struct symbol_set *set, int index);

/* Only what is within the caller's reach, as for its dlsym. Not cached. */
void *definition_in_scope(const void *caller, const char *symbol, const char *version);

#endif
