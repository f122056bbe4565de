/* Where `--timing cupti` looks for CUPTI, if the process has loaded none. See
 * docs/reference/recording.md. */
#ifndef SYNCPROF_FORMAT_CUPTI_LIBRARY_H
#define SYNCPROF_FORMAT_CUPTI_LIBRARY_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define CUPTI_VARIABLE "SYNCPROF_CUPTI"
#define OLDEST_CUPTI_MAJOR 12
#define NEWEST_CUPTI_MAJOR 13
#define CUPTI_REMEDY                                                                               \
    "install the CUDA toolkit or the wheel nvidia-cuda-cupti (nvidia-cuda-cupti-cu12 for CUDA "    \
    "12), or set " CUPTI_VARIABLE " to the library's path"

/* Of cuptiGetVersion, which counted releases until CUDA 13: 19 is 12.0. Records of other releases
 * may be laid out otherwise. */
static inline bool cupti_version_is_known(unsigned version)
{
    return version >= 19 && version < (NEWEST_CUPTI_MAJOR + 1) * 10000;
}

/* Offers what might be given to dlopen, best first, until `accept` gives true. `packages` is
 * Python's site-packages, or NULL. No CUPTI works with a driver of an older major version. */
static inline bool cupti_find(const char *packages, int driver_major,
                              bool (*accept)(const char *path, void *data), void *data)
{
    const char *chosen = secure_getenv(CUPTI_VARIABLE);
    if (chosen && *chosen)
        return accept(chosen, data);
    const struct {
        const char *root, *folders[3];
    } places[] = {
#define TOOLKIT_FOLDERS {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"}
        {packages, {"/nvidia/cu13/lib/", "/nvidia/cuda_cupti/lib/"}},
        {"", {""}}, /* wherever the loader looks */
        {secure_getenv("CUDA_HOME"), TOOLKIT_FOLDERS},
        {secure_getenv("CUDA_PATH"), TOOLKIT_FOLDERS},
        {secure_getenv("CONDA_PREFIX"), TOOLKIT_FOLDERS},
        {"/usr/local/cuda", TOOLKIT_FOLDERS},
    };
    int newest = driver_major < NEWEST_CUPTI_MAJOR ? driver_major : NEWEST_CUPTI_MAJOR;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        for (int major = newest; places[i].root && major >= OLDEST_CUPTI_MAJOR; major--) {
            for (int j = 0; j < 3 && places[i].folders[j]; j++) {
                char path[PATH_MAX];
                int length = snprintf(path, sizeof path, "%s%slibcupti.so.%d", places[i].root,
                                      places[i].folders[j], major);
                if (length < (int)sizeof path && accept(path, data))
                    return true;
            }
        }
    }
    return false;
}

#endif
