/* Finds the function that a caller would have reached if we did not export its name. Any thread.
 *
 * RTLD_NEXT is not enough: it misses libraries loaded RTLD_LOCAL, as Python's modules are, and a
 * process can hold several copies of cudart, each with its own registered kernels. */
#ifndef SYNCPROF_NEXT_DEFINITION_H
#define SYNCPROF_NEXT_DEFINITION_H

#include "preload/hooks/forward.h"

/* Driver hooks use their hook_id; runtime hooks take the slots after those. */
#define DEFINITION_SLOTS 1024

/* Cached by the caller's module and `slot`. `version` is a cudart's soname, or NULL for the driver.
 * NULL if no loaded library has the function. */
cuda_function *next_definition(const void *caller, int slot, const char *symbol,
                               const char *version);

/* Only what is within the caller's reach, as for its dlsym. Not cached. */
void *definition_in_scope(const void *caller, const char *symbol, const char *version);

#endif
