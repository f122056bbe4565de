/* How much memory the process has taken, and may take. Any thread may call these. */
#ifndef SYNCPROF_SUPPORT_ALLOWANCE_H
#define SYNCPROF_SUPPORT_ALLOWANCE_H

#include <stdbool.h>
#include <stddef.h>

struct allowance {
    size_t used_bytes, most_bytes;
    bool limits_resident; /* by `ulimit -m`, which counts the pages of files too */
};

/* By the tightest of `ulimit -d`, `ulimit -m`, the control groups and what the machine had
 * available at the first call. It reads a file, so it is not for every allocation. */
struct allowance allowance_now(void);

/* The part of the resident set that is pages of files. */
size_t resident_file_bytes(void);

/* What the control groups in `membership`, a file like /proc/self/cgroup, leave to a process if
 * their folders are under `root`. SIZE_MAX if they set no limit. */
size_t allowance_of_groups(const char *membership, const char *root);

#endif
