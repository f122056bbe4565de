/* Says so on stderr when the profiler starts a thread. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument)
{
    Dl_info owner;
    if (dladdr((void *)start, &owner) && strstr(owner.dli_fname, "libsyncprof.so"))
        fputs("the profiler started a thread\n", stderr);
    int (*next)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) = NULL;
    *(void **)&next = dlsym(RTLD_NEXT, "pthread_create");
    return next(thread, attributes, start, argument);
}
