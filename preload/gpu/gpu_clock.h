/* Puts GPU events on the host's clock, through an anchor: an event recorded on an idle stream of
 * our own, paired with the host time at which the record returned.
 *
 * The caller holds the context's `clock_lock`. */
#ifndef SYNCPROF_GPU_CLOCK_H
#define SYNCPROF_GPU_CLOCK_H

#include "preload/base/tuning.h"
#include "preload/gpu/driver.h"

struct gpu_clock {
    CUstream stream;
    CUevent anchor;
    CUevent probes[ANCHOR_PROBES];
    CUevent stuck_probe; /* still behind the program's work; nothing more goes on the stream */
    int64_t anchor_ns;   /* 0 until there is an anchor */
    int64_t round_trip_ns, best_round_trip_ns;
    int64_t renewed_ns;
    bool equipped; /* the stream and events exist */
    bool faulted;  /* the last renewal met an error */
};

enum event_reading {
    EVENT_READ,
    EVENT_NOT_READY,
    EVENT_LOST
};

/* Takes a new anchor if it can get one better than the old. Call inside driver_enter. */
void gpu_clock_renew(struct gpu_clock *clock);

enum event_reading gpu_clock_read(const struct gpu_clock *clock, CUevent event, int64_t *time_ns);

/* True if the anchor is too poor, or too far from `time_ns`, for that reading to be trusted. */
bool gpu_clock_is_loose(const struct gpu_clock *clock, int64_t time_ns);

/* Spins on one of our own events, on our own stream. Call inside driver_enter. */
enum event_reading gpu_clock_await(CUevent event, int64_t deadline_ns);

#endif
