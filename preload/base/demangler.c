#include "preload/base/demangler.h"

#include "preload/base/loader.h"

#include <dlfcn.h>
#include <stddef.h>

typedef char *demangle_function(const char *mangled, char *buffer, size_t *size, int *status);

static demangle_function *_Atomic demangler;

void demangler_find(void)
{
    if (demangler)
        return;
    void *library = loader_hold("libstdc++.so.6");
    void *found = loader_find(library ? library : RTLD_DEFAULT, "__cxa_demangle", NULL);
    if (found)
        demangler = (demangle_function *)found;
}

char *demangle(const char *mangled)
{
    demangle_function *function = demangler;
    int status = 0;
    return function ? function(mangled, NULL, NULL, &status) : NULL;
}
