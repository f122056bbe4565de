/* Tries the driver in a child process, so that one that hangs or crashes takes only the child. */
#ifndef SYNCPROF_DOCTOR_PROBE_H
#define SYNCPROF_DOCTOR_PROBE_H

#include "analysis/launcher/child.h"
#include "format/settings.h"

#include <limits.h>

/* The child is this executable, started as `syncprof doctor --probe`. */
#define PROBE_OPTION "--probe"

#define DRIVER_SONAME "libcuda.so.1"

/* In the order in which the child takes them. */
enum probe_stage {
    STAGE_NONE,
    STAGE_START,
    STAGE_LOAD,
    STAGE_INIT,
    STAGE_DEVICES,
    STAGE_WORK,
    STAGE_CUPTI, /* taken alone */
};

/* Memory that the child shares with us, and fills as it goes. */
struct probe_facts {
    enum probe_stage goal, done;
    bool is_preloaded;
    bool cannot_compile; /* the self-test's kernel, which is then left out */
    char step[64];       /* the call that it is in, or that failed */
    int error;           /* from that call */
    char error_text[PATH_MAX];
    char driver_path[PATH_MAX];
    int driver_version;
    int device_count;
    char device_name[256];     /* of the first */
    char packages[PATH_MAX];   /* Python's, where CUPTI is sought first; or "" */
    char cupti_path[PATH_MAX]; /* the one that was taken, or else the last that was refused */
    unsigned cupti_version;
};

struct probe {
    struct probe_facts facts;
    struct outcome outcome;
    int timeout_s;
    char *last_words; /* the last line that it printed; or "" */
};

/* The child has this process's environment. After an interruption, no other is started. */
struct probe probe_run(enum probe_stage goal, int timeout_s);
/* Seeks CUPTI as the preload would. `driver_version` is 0 if it is not known. */
struct probe probe_cupti(const char *packages, int driver_version, int timeout_s);
void probe_release(struct probe *probe);
/* The signal that asked us to stop during a probe, or 0. */
int probe_interruption(void);

/* Whether it reached its goal and ended well. */
bool probe_succeeded(const struct probe *probe);
/* If not, what happened: "cuInit gave no answer in 60 s". The caller frees it. */
char *probe_trouble(const struct probe *probe);

/* The child's side. It returns only if this process is not such a child. */
void probe_serve(void);

#endif
