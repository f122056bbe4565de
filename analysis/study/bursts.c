#include "analysis/study/bursts.h"

#include "analysis/support/utc.h"

#include <stdio.h>

/* A loop that was recorded without pause is cut into stretches that are each as long and as full as
 * a burst would be. A shorter one has its chart of steps, and no time to change its pace for good.
 */
#define SHORTEST_STRETCH_NS (2 * SECOND)
#define STRETCH_STEPS 10
#define FEWEST_STRETCHES 10
#define MOST_STRETCHES 48
#define HALF_DAY_NS (SECOND * 12 * 60 * 60)

struct cutter {
    const struct study *study;
    struct bursts bursts;
    int64_t index;
    uint32_t next_step;
};

static void add_burst(struct cutter *cutter, int64_t from_ns, int64_t to_ns)
{
    const struct study *study = cutter->study;
    const struct step *list = study->steps.list;
    uint32_t first = cutter->next_step;
    while (cutter->next_step < study->end_step && list[cutter->next_step].start_ns < to_ns)
        cutter->next_step++;
    cutter->index++;
    if (first == cutter->next_step && !spans_within(&study->window, from_ns, to_ns))
        return;
    struct bursts *bursts = &cutter->bursts;
    bursts->list = make_room(bursts->list, bursts->count, sizeof *bursts->list);
    bursts->list[bursts->count++] =
        (struct burst){cutter->index,
                       from_ns,
                       to_ns,
                       list ? list + first : NULL,
                       cutter->next_step - first,
                       pace_of(&study->steps, first, cutter->next_step)};
}

static void cut_into_stretches(struct cutter *cutter)
{
    const struct steps *steps = &cutter->study->steps;
    if (steps->warmup == steps->count)
        return;
    int64_t from_ns = steps->list[steps->warmup].start_ns, typical_ns = 0;
    for (uint32_t i = 0; i < steps->count; i++)
        add_capped(&typical_ns, is_typical(&steps->list[i]) ? steps->list[i].time_ns : 0);
    int64_t length_ns = steps->list[steps->count - 1].host_end_ns + 1 - from_ns;
    int64_t count =
        least(least(length_ns, typical_ns) / SHORTEST_STRETCH_NS, steps->count / STRETCH_STEPS);
    count = count < FEWEST_STRETCHES ? 0 : least(count, MOST_STRETCHES);
    cutter->next_step =
        (uint32_t)least(most(cutter->next_step, steps->warmup), cutter->study->end_step);
    for (int64_t i = 0; i < count; i++)
        add_burst(cutter, from_ns + length_ns / count * i,
                  from_ns + (i + 1 < count ? length_ns / count * (i + 1) : length_ns));
    cutter->bursts.are_stretches = true;
}

struct bursts bursts_of(const struct study *study)
{
    struct cutter cutter = {study, .next_step = study->first_step};
    const struct spans *recorded = &study->recorded;
    if (study->windows->every_ns ||
        (recorded->count > 1 && windows_are_arbitrary(study->windows))) {
        for (size_t i = 0; i < recorded->count; i++)
            add_burst(&cutter, spans_start_at(recorded, recorded->list[i].to_ns - 1),
                      recorded->list[i].to_ns);
    } else if (study->pace.count) {
        cut_into_stretches(&cutter);
    }
    return cutter.bursts;
}

struct figure moment_text(const struct study *study, int64_t time_ns)
{
    int64_t unix_ns = unix_time_ns(study->windows, time_ns);
    return unix_ns == UNMEASURED ? units_time(time_ns) : utc_time(unix_ns);
}

bool needs_dates(const struct study *study)
{
    return study->windows->origin_ns != UNMEASURED && study->phases.end_ns > HALF_DAY_NS;
}

struct figure moment_ending(const struct study *study, int64_t time_ns)
{
    int64_t unix_ns = unix_time_ns(study->windows, time_ns);
    struct figure ending = {" UTC"};
    if (needs_dates(study))
        snprintf(ending.text, sizeof ending.text, " UTC on %.10s", utc_date(unix_ns).text);
    return unix_ns == UNMEASURED ? (struct figure){" into the run"} : ending;
}
