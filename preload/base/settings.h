/* What the environment asks for. Read once, at the first CUDA call; then any thread may look. */
#ifndef SYNCPROF_SETTINGS_H
#define SYNCPROF_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct settings {
    char output[PATH_MAX]; /* the file name's pattern; empty for the default */
    char job[128];
    char host[HOST_NAME_MAX + 1];
    long rank;       /* -1 without a launcher */
    uint32_t sample; /* time one operation in this many; 0 for none */
    bool quiet;
    bool launch_blocking;
};

extern struct settings settings;

/* A bad value gets one line on stderr and the default. */
void settings_read(void);

#endif
