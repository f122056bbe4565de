/* How an interposer gets past its own dlsym. */
#ifndef GLIBC_DLSYM_H
#define GLIBC_DLSYM_H

#include "preload/base/loader.h"

#include <dlfcn.h>

#ifdef __aarch64__
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#endif

static inline dlsym_function *glibc_dlsym(void)
{
    return (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION);
}

#endif
