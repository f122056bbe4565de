/* Measures, on the device at hand, what a bracket reads beyond the work inside it. */
#ifndef SYNCPROF_CALIBRATION_H
#define SYNCPROF_CALIBRATION_H

#include "preload/timing/events/events.h"

struct calibration {
    int64_t idle_ns;   /* a kernel on an idle stream, counted from its launch's return */
    int64_t queued_ns; /* a kernel that was waiting, counted from the event before it */
    int64_t pair_ns;   /* two events with nothing between them */
    int64_t empty_ns;  /* what an empty kernel is taken to last */
    int64_t event_ns;  /* what an event between two queued kernels adds */
    /* Under CUDA_LAUNCH_BLOCKING: a whole launch less its kernel, for a short and a long one. */
    int64_t blocking_short_ns, blocking_long_ns;
    int64_t took_ns;
};

/* Once a device, on the thread that has just made `context`. It loads a module, which can wait for
 * the whole device, so it does nothing if the program already has work there. */
void calibrate(struct context *context);

/* NULL if the device has not been calibrated. Any thread. */
const struct calibration *calibration_of(int device);
bool calibration_describe(int device, char *text, size_t size);

/* The bias of a blocking launch that took `call_ns`. A thread that has waited longer wakes, and
 * makes its next launch, more slowly. */
int64_t calibration_blocking_ns(const struct calibration *bias, int64_t call_ns);

#endif
