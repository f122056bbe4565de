/* The releases of CPython and PyTorch whose private structures are read. See
 * docs/reference/attribution.md. */
#ifndef SYNCPROF_FORMAT_TESTED_VERSIONS_H
#define SYNCPROF_FORMAT_TESTED_VERSIONS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TESTED_PYTHON "CPython 3.9 to 3.14"
#define OLDEST_PYTHON_MINOR 9
#define NEWEST_PYTHON_MINOR 14

/* Each has passed tests/torch_releases.sh. */
#define TESTED_TORCH "2.7 to 2.16 on x86-64"
#define OLDEST_TORCH_MINOR 7
#define NEWEST_TORCH_MINOR 16
/* The start of torch/version.py, which has the version. */
#define TORCH_VERSION_FILE_BYTES 1024

/* Cuts torch.__version__ out of that text. */
static inline const char *torch_version_in(char *text)
{
    char *version = strstr(text, "__version__ = ");
    if (!version || !(version = strpbrk(version, "'\"")))
        return "of no known version";
    version++;
    version[strcspn(version, "'\"\n")] = '\0';
    return version;
}

/* A nightly build is of no release yet. One from source, such as 2.8.0a0, may be from any time
 * since the release before, which must then have been tested too. */
static inline bool is_tested_torch(const char *version)
{
#ifdef __x86_64__
    long minor = strncmp(version, "2.", 2) == 0 ? strtol(version + 2, NULL, 10) : 0;
    return minor >= OLDEST_TORCH_MINOR + (strstr(version, ".0a") != NULL) &&
           minor <= NEWEST_TORCH_MINOR && !strstr(version, ".dev");
#else
    (void)version;
    return false;
#endif
}

#endif
