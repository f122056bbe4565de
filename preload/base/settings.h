/* What the environment asks for. Read once, at the first CUDA call; then any thread may look. */
#ifndef SYNCPROF_SETTINGS_H
#define SYNCPROF_SETTINGS_H

#include "format/settings.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct settings {
    uint32_t sample;  /* time one operation in this many; 0 for none */
    bool sample_auto; /* time as many as can be afforded, and at least one in `sample` */
    bool cupti;       /* is asked for, and there is something to time */
    bool launch_blocking;
    bool quiet;
    bool sites;
    bool context; /* which needs sites */
    bool idle;
    int pid;
    long connections; /* the driver's CUDA_DEVICE_MAX_CONNECTIONS */
    long rank;        /* -1 without a launcher */
    long ranks;       /* how many it started; under 1 if not known */
    char launch[24];  /* a hash that its ranks share; empty without one */
    char job[128];
    char family[24];        /* see the meta row; or empty */
    char process_start[24]; /* in ticks since boot; with the pid, it outlasts an exec. Or empty */
    char host[HOST_NAME_MAX + 1];
    char output[PATH_MAX]; /* the file name's pattern; empty for the default */
};

extern struct settings settings;

/* A bad value gets one line on stderr and the default. */
void settings_read(void);

/* NULL if it is unset or empty, as any is in a setuid program. */
const char *settings_variable(const char *name);

/* May be asked before that, and say nothing of a bad value. */
bool settings_ask_for_sites(void);
bool settings_ask_for_clocks(void);
/* True if another tool receives the NVTX ranges. */
bool settings_nvtx_is_taken(void);

#endif
