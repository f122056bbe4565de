/* Finds anchors for a GPU clock. An anchor's host time is a sighting, the moment at which polling
 * saw it complete, less a lag that is learnt once. So an event on an idle stream falls at about its
 * record's return. Anchors are probes on a stream of our own or, when those cannot get through, the
 * events around the program's work.
 *
 * The caller holds the context's `clock_lock`. */
#ifndef SYNCPROF_ANCHORS_H
#define SYNCPROF_ANCHORS_H

#include "preload/timing/events/gpu_clock.h"

/* Takes a new anchor if it can get a good enough one. Call inside driver_enter. */
void anchors_renew(struct gpu_clock *clock);

/* In place of a renewal, which is also how a fault is noticed: asks about an event that is already
 * on its way. Call inside driver_enter. */
void anchors_skip_renewal(struct gpu_clock *clock, CUevent recorded);

bool anchors_want_renewal(const struct gpu_clock *clock, int64_t now);

/* True once enough probes have come straight back for the lag to be fixed. */
bool anchors_have_settled(const struct gpu_clock *clock);

/* True if renewals have been failing, and it is time to try anchors_watch. */
bool anchors_want_sighting(const struct gpu_clock *clock, int64_t now);

/* Like gpu_clock_read, but polls for a short while. An event that is seen to complete becomes the
 * anchor, and the old anchor takes its place in `*event`. */
enum event_reading anchors_watch(struct gpu_clock *clock, CUevent *event, int64_t *time_ns);

/* Spins on one of our own events, on our own stream. There must be an anchor. */
enum event_reading anchors_await(const struct gpu_clock *clock, CUevent event, int64_t deadline_ns,
                                 int64_t *time_ns);

#endif
