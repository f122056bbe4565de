#include "preload/ranges/injection.h"

#include "preload/base/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Not a path. The loader knows a loaded library by this name, whatever its file is called, wherever
 * the program has moved to since; and a child that has lost the preload does not load us again. */
#define OUR_SONAME "libsyncprof.so"

void injection_offer(void)
{
    const char *tool = secure_getenv(NVTX_VARIABLE);
    if (tool && *tool)
        return;
    int saved_errno = errno;
    /* libc's, since bash has a setenv of its own, which is not ready before its main. */
    int (*set)(const char *, const char *, int) =
        (int (*)(const char *, const char *, int))loader_find(RTLD_NEXT, "setenv", NULL);
    if (set)
        set(NVTX_VARIABLE, OUR_SONAME, true);
    errno = saved_errno;
}

bool injection_is_taken(void)
{
    const char *tool = secure_getenv(NVTX_VARIABLE);
    return tool && *tool && strcmp(basename(tool), OUR_SONAME) != 0;
}
