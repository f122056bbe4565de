/* Makes the lookups whose answer depends on who asks. */
#include <dlfcn.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int private_to_this_library;

void *look_up(int next, const char *name)
{
    void *volatile address = dlsym(next ? RTLD_NEXT : RTLD_DEFAULT, name); /* not a tail call */
    return address;
}
