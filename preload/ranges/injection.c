#include "preload/ranges/injection.h"

#include "format/settings.h"
#include "preload/base/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

/* The name is not a path. The loader knows a loaded library by it, whatever its file is called and
 * wherever the program has moved to; and a child that has lost the preload does not load us again.
 */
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
        set(NVTX_VARIABLE, LIBRARY_SONAME, true);
    errno = saved_errno;
}
