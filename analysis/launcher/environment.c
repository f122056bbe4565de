#include "analysis/launcher/environment.h"

#include "analysis/support/containers.h"
#include "format/settings.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define SECOND_LOOK_US 20000

void environment_set(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        memory_exhausted();
}

void environment_set_default(const char *name, const char *value)
{
    const char *old = getenv(name);
    if (!old || !*old)
        environment_set(name, value);
}

char *environment_start_job(void)
{
    /* The time and pid are unique on one host; the random part tells containers apart. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    unsigned salt = 0;
    if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0)
        salt = (unsigned)now.tv_nsec;
    /* The leading letter keeps a spreadsheet from taking the value for a number. */
    char *job = format_text("j%lx-%x-%08x", (unsigned long)now.tv_sec, (unsigned)getpid(), salt);
    environment_set(JOB_VARIABLE, job);
    return job;
}

long environment_rank(long *ranks)
{
    static const struct trace_launcher launchers[] = {TRACE_LAUNCHERS};
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        long rank = value_of_number(getenv(launchers[i].rank), INT_MAX);
        if (rank < 0)
            continue;
        if (ranks)
            *ranks = value_of_number(getenv(launchers[i].ranks), INT_MAX);
        return rank;
    }
    return BAD_VALUE;
}

static bool has_entry(const char *path, const char *wanted)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    char *entry = NULL;
    for (size_t size = 0; !found && getdelim(&entry, &size, '\0', file) > 0;)
        found = strcmp(entry, wanted) == 0;
    free(entry);
    fclose(file);
    return found;
}

long environment_find_heir(const char *job)
{
    char *wanted = format_text(JOB_VARIABLE "=%s", job);
    long pid = 0;
    /* A daemon forks again as it starts, and a process in an exec shows no environment. */
    for (int look = 0; !pid && look < 2; look++) {
        if (look)
            usleep(SECOND_LOOK_US);
        glob_t found = {0};
        if (glob("/proc/[1-9]*/environ", GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
            memory_exhausted();
        for (size_t i = 0; !pid && i < found.gl_pathc; i++)
            if (has_entry(found.gl_pathv[i], wanted))
                pid = strtol(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        globfree(&found);
    }
    free(wanted);
    return pid;
}
