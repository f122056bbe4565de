/* Puts GPU events on the host's clock, through an anchor: an event whose host time is known.
 *
 * That time comes from a sighting, the moment at which polling saw the event complete, less a lag
 * that is learnt once. So an event on an idle stream falls at about its record's return. Anchors
 * are probes on a stream of our own or, when those cannot get through, the events around the
 * program's work. Successive ones give the drift between the two clocks.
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

    int64_t renewed_ns, watched_ns;
    int64_t retry_ns; /* how soon to renew after a failure; 0 after a success */
    bool equipped;    /* the stream and events exist */
    bool faulted;     /* the last renewal met an error */
};

enum event_reading {
    EVENT_READ,
    EVENT_NOT_READY,
    EVENT_LOST
};

/* Takes a new anchor if it can get a good enough one. Call inside driver_enter. */
void gpu_clock_renew(struct gpu_clock *clock);

bool gpu_clock_wants_renewal(const struct gpu_clock *clock, int64_t now);

/* True once enough probes have come straight back for the lag to be fixed. */
bool gpu_clock_has_settled(const struct gpu_clock *clock);

/* True if renewals have been failing, and it is time to try gpu_clock_watch. */
bool gpu_clock_wants_sighting(const struct gpu_clock *clock, int64_t now);

/* Like gpu_clock_read, but polls for a short while. An event that is seen to complete becomes the
 * anchor, and the old anchor takes its place in `*event`. */
enum event_reading gpu_clock_watch(struct gpu_clock *clock, CUevent *event, int64_t *time_ns);

enum event_reading gpu_clock_read(const struct gpu_clock *clock, CUevent event, int64_t *time_ns);

/* True if the anchor is too poor, or too far from `time_ns`, for that reading to be trusted. */
bool gpu_clock_is_loose(const struct gpu_clock *clock, int64_t time_ns);

/* Spins on one of our own events, on our own stream. There must be an anchor. */
enum event_reading gpu_clock_await(const struct gpu_clock *clock, CUevent event,
                                   int64_t deadline_ns, int64_t *time_ns);

#endif
