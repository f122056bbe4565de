#include "analysis/sketch/close_ups.h"

#include "analysis/trace/nodes.h"

struct chooser {
    const struct study *study;
    struct keyed *others; /* the ranges and clock reads, by start */
    size_t other_count;
    struct map taken; /* by index */
    struct close_ups chosen;
    int64_t most_bars;
};

static size_t count_before(const struct keyed *items, size_t count, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (items[middle].key < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t count_within(const struct keyed *items, size_t count, struct stretch stretch)
{
    return (int64_t)(count_before(items, count, stretch.to_ns) -
                     count_before(items, count, stretch.from_ns));
}

/* By what begins in it. A range has a second bar only if it has work. */
static struct close_up close_up_of(const struct chooser *chooser, struct stretch stretch)
{
    const struct study *study = chooser->study;
    int64_t calls = (int64_t)first_call_from(study->trace, stretch.to_ns) -
                    first_call_from(study->trace, stretch.from_ns);
    int64_t work = count_within(study->gpu_order, study->gpu_order_count, stretch);
    int64_t others = count_within(chooser->others, chooser->other_count, stretch);
    int64_t nodes = 0;
    size_t first = count_before(study->gpu_order, study->gpu_order_count, stretch.from_ns);
    for (int64_t i = 0; study->trace->graphs.replay_count && i < work; i++) {
        const struct call *call = &study->trace->calls[study->gpu_order[first + (size_t)i].index];
        nodes += has_own_nodes(study->trace, call) ? replay_of(study->trace, call)->count : 0;
    }
    return (struct close_up){stretch, calls + work + nodes + others + least(others, work)};
}

static void add(struct close_ups *chosen, struct close_up close_up)
{
    chosen->list = make_room(chosen->list, chosen->count, sizeof close_up);
    chosen->list[chosen->count++] = close_up;
    chosen->bars += close_up.bars;
}

/* False if there is no room for it. Between the calls of a host that is far ahead and the step's
 * time lie only other steps. */
static bool take(struct chooser *chooser, const struct step_place *step)
{
    if (!step->index || map_find(&chooser->taken, &step->index, sizeof step->index))
        return true;
    struct close_up before =
        close_up_of(chooser, (struct stretch){step->calls.from_ns,
                                              least(step->calls.to_ns, step->time.from_ns)});
    struct close_up during = close_up_of(chooser, step->time);
    if (chooser->chosen.bars + before.bars + during.bars > chooser->most_bars)
        return false;
    map_add(&chooser->taken, &step->index, sizeof step->index, sizeof(bool));
    add(&chooser->chosen, before);
    add(&chooser->chosen, during);
    return true;
}

/* All or none, since it would look arbitrary if the detail stopped in mid-run. */
static void take_the_rest(struct chooser *chooser, const struct sketch *sketch)
{
    struct close_ups before = chooser->chosen;
    for (size_t i = sketch->notable_count; i < sketch->step_count; i++) {
        if (!take(chooser, &sketch->steps[i])) {
            chooser->chosen.count = before.count;
            chooser->chosen.bars = before.bars;
            return;
        }
    }
}

struct close_ups close_ups_choose(const struct sketch *sketch, const struct study *study,
                                  int64_t bars)
{
    const struct trace *trace = study->trace;
    if (!sketch->shows_steps || !study->pace.count)
        return (struct close_ups){0};
    struct chooser chooser = {.study = study, .most_bars = bars};
    chooser.others =
        allocate_array((size_t)trace->range_count + trace->read_count, sizeof *chooser.others);
    for (uint32_t i = 0; i < trace->range_count; i++)
        chooser.others[chooser.other_count++].key = trace->ranges[i].start_ns;
    for (uint32_t i = 0; i < trace->read_count; i++)
        chooser.others[chooser.other_count++].key = trace->reads[i].start_ns;
    order_sort(chooser.others, chooser.other_count);

    take(&chooser, &sketch->typical);
    for (size_t i = 0; i < sketch->cue_count; i++)
        take(&chooser, &sketch->moments[i].step);
    for (size_t i = 0; i < sketch->notable_count; i++)
        take(&chooser, &sketch->steps[i]);
    take_the_rest(&chooser, sketch);
    map_clear(&chooser.taken, NULL);
    free(chooser.others);
    return chooser.chosen;
}
