#include "preload/session/bypass.h"

#include "preload/base/loader.h"
#include "preload/base/message.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

static bool is_driver(const struct loaded_module *module, void *unused)
{
    (void)unused;
    return strncmp(basename(module->path), "libcuda.so", strlen("libcuda.so")) == 0;
}

/* Many programs load the driver and never start it. By now it answers "deinitialized" either way,
 * but only cuInit opens this device. */
static bool driver_was_started(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return false;
    bool started = false;
    for (const struct dirent *entry; !started && (entry = readdir(descriptors));) {
        char target[256] = "";
        started = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
                  strcmp(basename(target), "nvidia-uvm") == 0;
    }
    closedir(descriptors);
    return started;
}

void bypass_check(void)
{
    if (loader_find_module(is_driver, NULL) && driver_was_started())
        message("the program used CUDA, but no call was seen, so there is no trace: its libraries "
                "go past LD_PRELOAD, as when they are opened with RTLD_DEEPBIND");
}
