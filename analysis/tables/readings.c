#include "analysis/tables/readings.h"

struct readings reading_of(const struct study *study, const struct interval *interval)
{
    int64_t start_ns = interval->start_ns, stop_ns = interval->stop_ns;
    int64_t earlier_end_ns = interval->earlier_end_ns;
    int64_t done_ns = most(stop_ns, interval->own_end_ns);
    struct readings reading = {.count = 1, .read_ns = stop_ns - start_ns};
    /* Its own work was not held up if it ran beside the earlier work, on another stream. */
    bool ran_beside =
        interval->own_end_ns && interval->own_start_ns + SAME_MOMENT_NS < earlier_end_ns;
    int64_t waited_from_ns = ran_beside ? interval->own_end_ns : start_ns;
    if (!ran_beside || earlier_end_ns <= stop_ns + SAME_MOMENT_NS)
        reading.earlier_ns =
            spans_within(&study->blocked, waited_from_ns, least(earlier_end_ns, stop_ns));

    /* Begun on an idle GPU, it would have taken as long as the slower of the host and the GPU. */
    int64_t host_ns = reading.read_ns - reading.earlier_ns;
    int64_t gpu_ns =
        ran_beside ? interval->own_end_ns - start_ns : done_ns - most(start_ns, earlier_end_ns);
    int64_t right_ns = most(host_ns, gpu_ns);
    reading.running_ns = least(done_ns - stop_ns, right_ns - host_ns);
    reading.earlier_ns = reading.read_ns + reading.running_ns - right_ns;
    reading.startup_ns = spans_within(&study->startup, start_ns, stop_ns);
    reading.own_ns = or_zero(right_ns - reading.startup_ns);
    reading.error_ns = llabs(right_ns - reading.read_ns);
    return reading;
}

void readings_add(struct readings *sum, const struct readings *readings)
{
    sum->count += readings->count;
    add_capped(&sum->read_ns, readings->read_ns);
    add_capped(&sum->earlier_ns, readings->earlier_ns);
    add_capped(&sum->startup_ns, readings->startup_ns);
    add_capped(&sum->running_ns, readings->running_ns);
    add_capped(&sum->own_ns, readings->own_ns);
    add_capped(&sum->error_ns, readings->error_ns);
}
