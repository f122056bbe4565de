#include "preload/timing/events/anchors.h"

#include "preload/base/median.h"

#include <stdlib.h>

/* An event completed between these, and the look that found so began at `seen_ns`. */
struct sighting {
    int64_t after_ns, seen_ns, by_ns;
};

/* Set `after_ns` first. Reading an elapsed time is ten times quicker than a query. */
static enum event_reading poll_event(const struct gpu_clock *clock, CUevent event,
                                     int64_t deadline_ns, struct sighting *sighting,
                                     int64_t *gpu_ns)
{
    for (sighting->seen_ns = now_ns();; sighting->seen_ns = sighting->by_ns) {
        enum event_reading reading = gpu_clock_since_anchor(clock, event, gpu_ns);
        sighting->by_ns = now_ns();
        /* By the look's start: a thread that was descheduled must still look once more. */
        if (reading != EVENT_NOT_READY || sighting->seen_ns > deadline_ns)
            return reading;
        sighting->after_ns = sighting->seen_ns;
    }
}

enum event_reading anchors_await(const struct gpu_clock *clock, CUevent event, int64_t deadline_ns,
                                 int64_t *time_ns)
{
    int64_t since_anchor_ns = 0;
    enum event_reading reading =
        poll_event(clock, event, deadline_ns, &(struct sighting){0}, &since_anchor_ns);
    *time_ns = gpu_clock_host_time_ns(clock, since_anchor_ns);
    return reading;
}

static void place_by_sighting(const struct gpu_clock *clock, const struct sighting *sighting,
                              struct candidate *candidate)
{
    candidate->host_ns = sighting->seen_ns - clock->sighting_lag_ns;
    candidate->doubt_ns = sighting->by_ns - sighting->after_ns + SIGHTING_DOUBT_NS;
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

/* Once learnt, the lag never changes: calibration's biases are measured with it. */
static void learn_lag(struct gpu_clock *clock, int64_t lag_ns)
{
    if (anchors_have_settled(clock))
        return;
    clock->lags_ns[clock->lag_count++] = lag_ns;
    clock->sighting_lag_ns = median_ns(clock->lags_ns, clock->lag_count);
}

/* Where a look takes microseconds, as before CUDA 12.8, the record's return is the surer witness.
 * Whatever a round trip takes well beyond the best there has been, it may have been held up by. */
static void place_by_return(const struct gpu_clock *clock, int64_t returned_ns,
                            int64_t round_trip_ns, struct candidate *probe)
{
    int64_t doubt_ns =
        RETURN_DOUBT_NS + max_ns(round_trip_ns - clock->best_round_trip_ns * 3 / 2, 0);
    if (doubt_ns >= probe->doubt_ns)
        return;
    probe->host_ns = returned_ns;
    probe->doubt_ns = doubt_ns;
}

static void place_probe(struct gpu_clock *clock, int64_t sent_ns, int64_t returned_ns,
                        const struct sighting *sighting, struct candidate *probe)
{
    int64_t round_trip_ns = sighting->by_ns - sent_ns;
    bool came_straight_back = round_trip_ns <= ANCHOR_ROUND_TRIP_NS;
    if (came_straight_back) {
        if (!clock->lag_count || round_trip_ns < clock->best_round_trip_ns)
            clock->best_round_trip_ns = round_trip_ns;
        learn_lag(clock, sighting->seen_ns - returned_ns);
    }
    place_by_sighting(clock, sighting, probe);
    if (came_straight_back)
        place_by_return(clock, returned_ns, round_trip_ns, probe);
}

static enum event_reading send_probe(struct gpu_clock *clock, int64_t timeout_ns,
                                     struct candidate *probe)
{
    int64_t sent_ns = now_ns();
    if (driver.event_record(*probe->event, clock->stream) != CUDA_SUCCESS)
        return EVENT_LOST;
    int64_t returned_ns = now_ns();
    struct sighting sighting = {.after_ns = sent_ns};
    enum event_reading reading =
        poll_event(clock, *probe->event, returned_ns + timeout_ns, &sighting, &probe->gpu_ns);
    if (reading == EVENT_READ) {
        place_probe(clock, sent_ns, returned_ns, &sighting, probe);
        return EVENT_READ;
    }
    /* Only a query reports a fault. */
    return event_reading_of(driver.event_query(*probe->event)) == EVENT_LOST ? EVENT_LOST : reading;
}

static int by_doubt(const void *a, const void *b)
{
    int64_t gap = ((const struct candidate *)a)->doubt_ns - ((const struct candidate *)b)->doubt_ns;
    return (gap > 0) - (gap < 0);
}

static int by_offset(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;
    int64_t gap = (left->host_ns - left->gpu_ns) - (right->host_ns - right->gpu_ns);
    return (gap > 0) - (gap < 0);
}

/* The median of the surest ones, since even those scatter either way. */
static const struct candidate *best_probe(struct candidate *probes, size_t count)
{
    qsort(probes, count, sizeof *probes, by_doubt);
    while (probes[count - 1].doubt_ns > probes[0].doubt_ns * 3 / 2)
        count--;
    qsort(probes, count, sizeof *probes, by_offset);
    return &probes[count / 2];
}

static void send_probes(struct gpu_clock *clock)
{
    if (!clock->stream)
        clock->equipped = create_stream_and_events(clock);
    clock->faulted = !clock->equipped;
    if (clock->faulted)
        return;
    if (clock->stuck_probe && driver.event_query(clock->stuck_probe) == CUDA_ERROR_NOT_READY)
        return;
    /* The first probes need an event to be measured from. */
    clock->faulted =
        !clock->anchor_ns && driver.event_record(clock->anchor, clock->stream) != CUDA_SUCCESS;
    if (clock->faulted)
        return;

    int64_t timeout_ns = clock->anchor_ns ? ANCHOR_TIMEOUT_NS : FIRST_ANCHOR_TIMEOUT_NS;
    int64_t deadline_ns = INT64_MAX;
    struct candidate probes[ANCHOR_PROBES];
    enum event_reading reading = EVENT_READ;
    int count = 0;
    for (; count < ANCHOR_PROBES && now_ns() < deadline_ns; count++) {
        probes[count] = (struct candidate){.event = &clock->probes[count]};
        reading = send_probe(clock, timeout_ns, &probes[count]);
        if (reading != EVENT_READ)
            break;
        deadline_ns = min_ns(deadline_ns, now_ns() + ANCHOR_TIMEOUT_NS);
    }
    clock->stuck_probe = reading == EVENT_NOT_READY ? clock->probes[count] : NULL;
    clock->faulted = reading == EVENT_LOST;
    if (count)
        gpu_clock_offer(clock, best_probe(probes, (size_t)count));
}

static bool has_good_anchor_since(const struct gpu_clock *clock, int64_t time_ns)
{
    return clock->anchor_ns > time_ns - ANCHOR_LOOSE_NS && clock->doubt_ns <= ANCHOR_GOOD_NS;
}

static int64_t next_retry_ns(const struct gpu_clock *clock)
{
    return min_ns(max_ns(2 * clock->retry_ns, WRITER_BUSY_SLEEP_NS / 2), ANCHOR_RENEW_NS);
}

/* After a pause the first probes are slow, while the GPU changes context and our core wakes up. */
void anchors_renew(struct gpu_clock *clock)
{
    int64_t began_ns = clock->renewed_ns = now_ns();
    bool is_first = !clock->anchor_ns;
    for (int round = 0; round < (is_first ? 1 : ANCHOR_ROUNDS); round++) {
        send_probes(clock);
        if (has_good_anchor_since(clock, began_ns) || clock->stuck_probe || clock->faulted)
            break;
    }
    clock->retry_ns = has_good_anchor_since(clock, began_ns) ? 0 : next_retry_ns(clock);
}

void anchors_skip_renewal(struct gpu_clock *clock, CUevent recorded)
{
    clock->renewed_ns = now_ns();
    clock->retry_ns = next_retry_ns(clock);
    clock->faulted = event_reading_of(driver.event_query(recorded)) == EVENT_LOST;
}

bool anchors_want_renewal(const struct gpu_clock *clock, int64_t now)
{
    return now - clock->renewed_ns > (clock->retry_ns ? clock->retry_ns : ANCHOR_RENEW_NS);
}

bool anchors_have_settled(const struct gpu_clock *clock)
{
    return clock->lag_count == LAG_SAMPLES;
}

bool anchors_want_sighting(const struct gpu_clock *clock, int64_t now)
{
    return clock->anchor_ns && !clock->faulted && now - clock->anchor_ns > SIGHTING_AFTER_NS &&
           now - clock->watched_ns > SIGHTING_WATCH_NS;
}

enum event_reading anchors_watch(struct gpu_clock *clock, CUevent *event, int64_t *time_ns)
{
    struct sighting sighting = {0};
    struct candidate next = {.event = event};
    enum event_reading reading =
        poll_event(clock, *event, now_ns() + SIGHTING_WATCH_NS, &sighting, &next.gpu_ns);
    if (sighting.after_ns)
        clock->watched_ns = sighting.by_ns;
    if (reading != EVENT_READ)
        return reading;
    *time_ns = gpu_clock_host_time_ns(clock, next.gpu_ns);
    place_by_sighting(clock, &sighting, &next);
    if (next.doubt_ns <= ANCHOR_LOOSE_NS)
        gpu_clock_offer(clock, &next);
    if (clock->anchor_ns == next.host_ns)
        *time_ns = next.host_ns;
    return EVENT_READ;
}
