/* The fake driver, with the faults that syncprof doctor must name. Variables choose them:
 *
 *   TROUBLE="FUNCTION FAULT"   where FAULT is an error's number, hang, crash or exit
 *   TROUBLE_IF_PROFILED=1      only under the preload
 *   DRIVER_VERSION, DEVICES    what it says of itself */
#include "format/known_version.h"
#include "tests/loader/programs/glibc_dlsym.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static int trouble_in(const char *function)
{
    const char *trouble = getenv("TROUBLE");
    if (!trouble || strncmp(trouble, function, strlen(function)) != 0 ||
        (getenv("TROUBLE_IF_PROFILED") && !dlopen("libsyncprof.so", RTLD_NOW | RTLD_NOLOAD)))
        return 0;
    const char *fault = trouble + strlen(function) + 1;
    if (strcmp(fault, "hang") == 0) {
        FILE *note = fopen("hung", "w");
        fprintf(note, "%d\n", getpid());
        fclose(note);
        for (;;)
            pause();
    }
    if (strcmp(fault, "crash") == 0) {
        signal(SIGSEGV, SIG_DFL); /* a sanitizer would catch it */
        raise(SIGSEGV);
    }
    if (strcmp(fault, "exit") == 0) {
        puts("the driver gives up");
        exit(0);
    }
    return (int)strtol(fault, NULL, 10);
}

static int setting(const char *name, int otherwise)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

__attribute__((constructor)) static void on_load(void)
{
    trouble_in("load");
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters and arguments */
#define TROUBLED(function, parameters, arguments)                                                  \
    int function parameters                                                                        \
    {                                                                                              \
        int error = trouble_in(#function);                                                         \
        void *inner = dlopen("libinner_driver.so", RTLD_NOW);                                      \
        return error ? error : ((int(*) parameters)glibc_dlsym()(inner, #function))arguments;      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

TROUBLED(cuInit, (unsigned flags), (flags))
TROUBLED(cuDevicePrimaryCtxRetain, (void **context, int device), (context, device))
TROUBLED(cuModuleLoadData, (void **module, const void *image), (module, image))
TROUBLED(cuStreamSynchronize, (void *stream), (stream))
TROUBLED(cuEventCreate, (void **event, unsigned flags), (event, flags))

int cuDriverGetVersion(int *version)
{
    *version = setting("DRIVER_VERSION", KNOWN_CUDA_VERSION);
    return trouble_in("cuDriverGetVersion");
}

int cuDeviceGetCount(int *count)
{
    *count = setting("DEVICES", 2);
    return trouble_in("cuDeviceGetCount");
}

int cuGetErrorString(int error, const char **text)
{
    (void)error;
    *text = "as the driver puts it";
    return 0;
}
