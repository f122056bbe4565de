/* The checks of the environment and the file system, which need no child. */
#ifndef SYNCPROF_DOCTOR_SURROUNDINGS_H
#define SYNCPROF_DOCTOR_SURROUNDINGS_H

#include "analysis/doctor/check.h"

/* LD_PRELOAD without our library. The caller frees it. */
char *other_preloads(void);

struct check check_nvtx(void);
struct check check_preloads(void);
/* `pattern` is a SYNCPROF_OUTPUT value. */
struct check check_output(const char *pattern);
struct check check_addr2line(void);

#endif
