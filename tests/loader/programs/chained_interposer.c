/* A well-mannered interposer: its dlsym asks the next one, and wraps what that gives. It also wraps
 * a function of libc, which it finds with RTLD_NEXT. */
#include "tests/loader/programs/glibc_dlsym.h"

#include <stdio.h>
#include <string.h>

typedef int allocate_function(void *address, size_t bytes);

static allocate_function *next_allocate;

static int allocate(void *address, size_t bytes)
{
    fputs("chained ", stdout);
    return next_allocate(address, bytes);
}

void *dlsym(void *handle, const char *name)
{
    void *found = ((dlsym_function *)glibc_dlsym()(RTLD_NEXT, "dlsym"))(handle, name);
    if (!found || found == (void *)allocate || strcmp(name, "cuMemAlloc_v2") != 0)
        return found;
    next_allocate = (allocate_function *)found;
    return (void *)allocate;
}

/* Were this lookup made in the name of a library ahead of this one, it would find this again. */
int puts(const char *text)
{
    fputs("chained ", stdout);
    return ((int (*)(const char *))dlsym(RTLD_NEXT, "puts"))(text);
}
