/* Puts GPU events on the host's clock, through an anchor: an event whose host time is known.
 * Successive anchors, which anchors.c finds, give the drift between the two clocks. The driver
 * gives elapsed times as 32-bit floats, which is another reason to keep the anchor recent.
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
    int64_t doubt_ns;    /* how far off that may be */

    /* From the probes that came straight back. */
    int64_t best_round_trip_ns;
    int64_t sighting_lag_ns; /* from the record's return to the sighting */
    int64_t lags_ns[LAG_SAMPLES];
    unsigned lag_count;

    double drift; /* what the host's clock gains in a GPU nanosecond */
    bool has_drift;
    int64_t span_host_ns, span_gpu_ns; /* since the anchor at which drift was last worked out */

    int64_t renewed_ns, watched_ns, due_since_ns;
    int64_t retry_ns; /* how soon to renew after a failure; 0 after a success */
    bool equipped;    /* the stream and events exist */
    bool faulted;     /* the last renewal met an error */
};

enum event_reading {
    EVENT_READ,
    EVENT_NOT_READY,
    EVENT_LOST
};

enum event_reading gpu_clock_read(const struct gpu_clock *clock, CUevent event, int64_t *time_ns);

/* True if the anchor is too poor, or too far from `time_ns`, for that reading to be trusted. */
bool gpu_clock_is_loose(const struct gpu_clock *clock, int64_t time_ns);

/* For anchors.c. */

/* An event that could be the next anchor. */
struct candidate {
    CUevent *event;
    int64_t host_ns, doubt_ns;
    int64_t gpu_ns; /* from the present anchor */
};

/* If it is about as sure as the anchor has become with age, the two change places. */
void gpu_clock_offer(struct gpu_clock *clock, const struct candidate *next);

enum event_reading gpu_clock_since_anchor(const struct gpu_clock *clock, CUevent event,
                                          int64_t *ns);
int64_t gpu_clock_host_time_ns(const struct gpu_clock *clock, int64_t since_anchor_ns);
enum event_reading event_reading_of(CUresult result);

#endif
