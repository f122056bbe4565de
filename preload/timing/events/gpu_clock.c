#include "preload/timing/events/gpu_clock.h"

#include <stdlib.h>

enum event_reading event_reading_of(CUresult result)
{
    if (result == CUDA_SUCCESS)
        return EVENT_READ;
    return result == CUDA_ERROR_NOT_READY ? EVENT_NOT_READY : EVENT_LOST;
}

enum event_reading gpu_clock_since_anchor(const struct gpu_clock *clock, CUevent event, int64_t *ns)
{
    float ms = 0;
    CUresult result = driver.event_elapsed(&ms, clock->anchor, event);
    *ns = ns_from_ms(ms);
    return event_reading_of(result);
}

int64_t gpu_clock_host_time_ns(const struct gpu_clock *clock, int64_t since_anchor_ns)
{
    return clock->anchor_ns + since_anchor_ns + (int64_t)((double)since_anchor_ns * clock->drift);
}

enum event_reading gpu_clock_read(const struct gpu_clock *clock, CUevent event, int64_t *time_ns)
{
    int64_t since_anchor_ns = 0;
    enum event_reading reading = EVENT_NOT_READY;
    if (clock->anchor_ns)
        reading = gpu_clock_since_anchor(clock, event, &since_anchor_ns);
    if (reading == EVENT_READ)
        *time_ns = gpu_clock_host_time_ns(clock, since_anchor_ns);
    /* After a device fault, reading an event can say "not ready" for ever. */
    return reading == EVENT_NOT_READY && clock->faulted ? EVENT_LOST : reading;
}

bool gpu_clock_is_loose(const struct gpu_clock *clock, int64_t time_ns)
{
    return clock->doubt_ns > ANCHOR_LOOSE_NS || llabs(time_ns - clock->anchor_ns) > ANCHOR_STALE_NS;
}

/* A long span gives the drift precisely, but one that has changed, as when the system corrects its
 * clock, must be followed at once. */
static void follow_drift(struct gpu_clock *clock, const struct candidate *next)
{
    if (max_ns(clock->doubt_ns, next->doubt_ns) > ANCHOR_LOOSE_NS) {
        clock->span_host_ns = clock->span_gpu_ns = 0;
        return;
    }
    clock->span_host_ns += next->host_ns - clock->anchor_ns;
    clock->span_gpu_ns += next->gpu_ns;
    int64_t miss_ns = llabs(next->host_ns - gpu_clock_host_time_ns(clock, next->gpu_ns));
    int64_t needed_ns = clock->has_drift ? DRIFT_SPAN_NS : FIRST_DRIFT_SPAN_NS;
    if (miss_ns > clock->doubt_ns + next->doubt_ns)
        needed_ns = ANCHOR_RENEW_NS;
    if (clock->span_host_ns < needed_ns)
        return;
    int64_t gain_ns = clock->span_host_ns - clock->span_gpu_ns;
    clock->has_drift = llabs(gain_ns) < clock->span_gpu_ns / MOST_DRIFT_ONE_IN;
    clock->drift = clock->has_drift ? (double)gain_ns / (double)clock->span_gpu_ns : 0;
    clock->span_host_ns = clock->span_gpu_ns = 0;
}

void gpu_clock_offer(struct gpu_clock *clock, const struct candidate *next)
{
    if (clock->anchor_ns) {
        int64_t age_ns = next->host_ns - clock->anchor_ns;
        int64_t decay_ns = age_ns / (SECOND / ANCHOR_DECAY_NS_PER_SECOND);
        if (next->doubt_ns > clock->doubt_ns + decay_ns + SIGHTING_DOUBT_NS)
            return;
        follow_drift(clock, next);
    }
    CUevent old = clock->anchor;
    clock->anchor = *next->event;
    *next->event = old;
    clock->anchor_ns = next->host_ns;
    clock->doubt_ns = next->doubt_ns;
}
