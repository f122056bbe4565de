/* Notices that another profiler in the process is about to use CUPTI, which serves only one, and
 * lets it have it. Any thread. */
#ifndef SYNCPROF_PROFILERS_H
#define SYNCPROF_PROFILERS_H

#include <stdbool.h>

/* Whether it is a function with which a profiler may begin. We export each of those. */
bool starts_a_profiler(const char *symbol);

#endif
