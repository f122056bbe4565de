/* The releases of PyTorch that operators are recorded in. See docs/context.md. */
#ifndef SYNCPROF_FORMAT_TESTED_TORCH_H
#define SYNCPROF_FORMAT_TESTED_TORCH_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TESTED_TORCH "2.4 to 2.16 on x86-64"

/* Takes torch.__version__. A nightly build is of no release yet. */
static inline bool is_tested_torch(const char *version)
{
#ifdef __x86_64__
    long minor = strncmp(version, "2.", 2) == 0 ? strtol(version + 2, NULL, 10) : 0;
    return minor >= 4 && minor <= 16 && !strstr(version, ".dev");
#else
    (void)version;
    return false;
#endif
}

#endif
