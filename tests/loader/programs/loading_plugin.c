/* Uses the loader in the ways that depend on who is asking. */
#include <dlfcn.h>
#include <stdbool.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

bool finds_own_library(void)
{
    return dlopen("liblookalikes.so", RTLD_NOW);
}

int start_driver(void)
{
    return ((int (*)(unsigned))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))(0);
}
