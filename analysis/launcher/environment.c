#include "analysis/launcher/environment.h"

#include "analysis/support/memory.h"
#include "format/settings.h"

#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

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
