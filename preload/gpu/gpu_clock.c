#include "preload/gpu/gpu_clock.h"

#include <stdlib.h>

struct probe {
    int index;
    int64_t host_ns, round_trip_ns;
    int64_t offset_ns; /* host time less GPU time; the same for every probe if all went well */
};

static enum event_reading reading_of(CUresult result)
{
    if (result == CUDA_SUCCESS)
        return EVENT_READ;
    return result == CUDA_ERROR_NOT_READY ? EVENT_NOT_READY : EVENT_LOST;
}

static enum event_reading elapsed_ns(CUevent from, CUevent to, int64_t *ns)
{
    float ms = 0;
    CUresult result = driver.event_elapsed(&ms, from, to);
    *ns = (int64_t)((double)ms * MS + (ms < 0 ? -0.5 : 0.5));
    return reading_of(result);
}

enum event_reading gpu_clock_await(CUevent event, int64_t deadline_ns)
{
    for (;;) {
        /* Read the time first: a thread that was descheduled must still look once more. */
        bool last_look = now_ns() > deadline_ns;
        enum event_reading reading = reading_of(driver.event_query(event));
        if (reading != EVENT_NOT_READY || last_look)
            return reading;
    }
}

static bool create_stream_and_events(struct gpu_clock *clock)
{
    CUresult result = driver.stream_create(&clock->stream, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS)
        result = driver.event_create(&clock->anchor, CU_EVENT_DEFAULT);
    for (int i = 0; i < ANCHOR_PROBES && result == CUDA_SUCCESS; i++)
        result = driver.event_create(&clock->probes[i], CU_EVENT_DEFAULT);
    return result == CUDA_SUCCESS;
}

static enum event_reading send_probe(struct gpu_clock *clock, int index, struct probe *probe)
{
    CUevent event = clock->probes[index];
    int64_t sent_ns = now_ns();
    if (driver.event_record(event, clock->stream) != CUDA_SUCCESS)
        return EVENT_LOST;
    int64_t returned_ns = now_ns();
    int64_t timeout_ns = clock->anchor_ns ? ANCHOR_TIMEOUT_NS : FIRST_ANCHOR_TIMEOUT_NS;
    enum event_reading reading = gpu_clock_await(event, returned_ns + timeout_ns);
    int64_t seen_ns = now_ns();
    int64_t gpu_ns = 0;
    if (reading == EVENT_READ && index > 0)
        reading = elapsed_ns(clock->probes[0], event, &gpu_ns);
    probe->index = index;
    probe->round_trip_ns = seen_ns - sent_ns;
    /* A slow probe ran at some unknown moment. Taking the latest keeps times upper bounds. */
    probe->host_ns = probe->round_trip_ns > ANCHOR_TIGHT_NS ? seen_ns : returned_ns;
    probe->offset_ns = probe->host_ns - gpu_ns;
    return reading;
}

static int by_round_trip(const void *a, const void *b)
{
    int64_t gap =
        ((const struct probe *)a)->round_trip_ns - ((const struct probe *)b)->round_trip_ns;
    return (gap > 0) - (gap < 0);
}

static int by_offset(const void *a, const void *b)
{
    int64_t gap = ((const struct probe *)a)->offset_ns - ((const struct probe *)b)->offset_ns;
    return (gap > 0) - (gap < 0);
}

/* The median of the tight ones, since even those scatter either way. */
static const struct probe *best_probe(struct probe *probes, size_t count)
{
    qsort(probes, count, sizeof *probes, by_round_trip);
    while (probes[count - 1].round_trip_ns > probes[0].round_trip_ns * 3 / 2)
        count--;
    qsort(probes, count, sizeof *probes, by_offset);
    return &probes[count / 2];
}

static void adopt_if_better(struct gpu_clock *clock, const struct probe *probe)
{
    int64_t age_ns = probe->host_ns - clock->anchor_ns;
    int64_t decay_ns = age_ns / (SECOND / ANCHOR_DECAY_NS_PER_SECOND);
    if (!clock->anchor_ns || probe->round_trip_ns < clock->best_round_trip_ns)
        clock->best_round_trip_ns = probe->round_trip_ns;
    /* Against the best there has been, or each renewal could be half as bad again as the last. */
    if (probe->round_trip_ns >
        max_ns(clock->best_round_trip_ns * 3 / 2 + decay_ns, clock->round_trip_ns))
        return;
    CUevent old = clock->anchor;
    clock->anchor = clock->probes[probe->index];
    clock->probes[probe->index] = old;
    clock->anchor_ns = probe->host_ns;
    clock->round_trip_ns = probe->round_trip_ns;
}

void gpu_clock_renew(struct gpu_clock *clock)
{
    clock->renewed_ns = now_ns();
    if (!clock->stream)
        clock->equipped = create_stream_and_events(clock);
    clock->faulted = !clock->equipped;
    if (clock->faulted)
        return;
    if (clock->stuck_probe && driver.event_query(clock->stuck_probe) == CUDA_ERROR_NOT_READY)
        return;

    struct probe probes[ANCHOR_PROBES];
    enum event_reading reading = EVENT_READ;
    int count = 0;
    while (count < ANCHOR_PROBES &&
           (reading = send_probe(clock, count, &probes[count])) == EVENT_READ)
        count++;
    clock->stuck_probe = reading == EVENT_NOT_READY ? clock->probes[count] : NULL;
    clock->faulted = reading == EVENT_LOST;
    if (count)
        adopt_if_better(clock, best_probe(probes, (size_t)count));
}

enum event_reading gpu_clock_read(const struct gpu_clock *clock, CUevent event, int64_t *time_ns)
{
    int64_t since_anchor_ns = 0;
    enum event_reading reading = EVENT_NOT_READY;
    if (clock->anchor_ns)
        reading = elapsed_ns(clock->anchor, event, &since_anchor_ns);
    if (reading == EVENT_READ)
        *time_ns = clock->anchor_ns + since_anchor_ns;
    /* After a device fault, reading an event can say "not ready" for ever. The probes are queried,
     * which does report the fault. */
    return reading == EVENT_NOT_READY && clock->faulted ? EVENT_LOST : reading;
}

bool gpu_clock_is_loose(const struct gpu_clock *clock, int64_t time_ns)
{
    return clock->round_trip_ns > ANCHOR_TIGHT_NS ||
           llabs(time_ns - clock->anchor_ns) > ANCHOR_STALE_NS;
}
