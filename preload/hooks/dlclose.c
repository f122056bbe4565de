/* Our dlclose, after which an address may come to mean other code. The alternative is to keep
 * asking the loader, which takes a lock that a clock read must not wait for. */
#include "preload/base/loader.h"
#include "preload/hooks/forward.h"
#include "preload/sites/modules.h"

#include <dlfcn.h>

RUNS_BEFORE_INIT EXPORTED int dlclose(void *handle)
{
    static int (*volatile next)(void *);
    if (!next)
        next = (int (*)(void *))libc_dlsym()(RTLD_NEXT, "dlclose");
    int result = next(handle);
    if (modules_are_known)
        modules_check_unloads();
    return result;
}
