#include "preload/session/bypass.h"

#include "preload/base/family.h"
#include "preload/base/loader.h"
#include "preload/base/message.h"
#include "preload/base/notice.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* By now the driver answers "deinitialized" whatever happened, so this has to tell. */
#define DEVICE "/nvidia-uvm"

#define WORDS                                                                                      \
    "%.40s (process %d) used CUDA, but no call was seen, so it has no trace: its libraries go "    \
    "past LD_PRELOAD, as when they are opened with RTLD_DEEPBIND"

static bool is_named(const struct loaded_module *module, void *name)
{
    return strncmp(basename(module->path), name, strlen(name)) == 0;
}

static bool has_library(const char *name)
{
    return loader_find_module(is_named, (void *)name);
}

/* A context does that. */
static bool has_mapped_device(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    bool mapped = false;
    char *line = NULL;
    for (size_t size = 0; !mapped && getline(&line, &size, maps) > 0;)
        mapped = strstr(line, DEVICE "\n");
    free(line);
    fclose(maps);
    return mapped;
}

/* cuInit does that, and so do NVML and OpenCL. */
static bool has_opened_device(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return false;
    bool opened = false;
    for (const struct dirent *entry; !opened && (entry = readdir(descriptors));) {
        char target[256] = "";
        opened = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
                 strcmp(basename(target), &DEVICE[1]) == 0;
    }
    closedir(descriptors);
    return opened;
}

void bypass_check(void)
{
    if (!has_library("libcuda.so") || !has_opened_device())
        return;
    bool has_context = has_mapped_device();
    if (!has_context && (has_library("libnvidia-ml.so") || has_library("libnvidia-opencl.so")))
        return;
    notice_send(NOTICE_UNRECORDED, WORDS, program_invocation_short_name, getpid());
    /* A side process, such as MPI's daemon, may only have counted the GPUs. */
    if (has_context || !family_parent_has_library())
        message(WORDS, program_invocation_short_name, getpid());
}
