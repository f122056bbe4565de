/* What was asked for and could not be had, for the trace to say. Any thread. */
#ifndef SYNCPROF_LACKS_H
#define SYNCPROF_LACKS_H

#include "format/tested_versions.h"

enum lack {
    LACKS_PYTHON,
    LACKS_OPERATORS,
    LACKS_ROOM,
    LACKS_IDLE,
    LACKS_READS,
    LACKS_SYSTEM_CALLS,
    LACKS_GIL,
    LACKS_CUPTI,
    LACKS_NODES,
    LACK_COUNT
};

#define REFUSED_READS                                                                              \
    "the kernel lets the process read its own memory neither by process_vm_readv nor by "          \
    "/proc/self/mem, so modules and idle threads' stacks are missing"
#define UNREAD_PYTHON                                                                              \
    "Python's frames were not read, since this is no release build of " TESTED_PYTHON              \
    " with the GIL"

/* Each is NULL, or a sentence that lasts as long as the process. */
extern const char *_Atomic lacks[LACK_COUNT];

static inline void lack_note(enum lack lack, const char *sentence)
{
    if (!lacks[lack])
        lacks[lack] = sentence;
}

#endif
