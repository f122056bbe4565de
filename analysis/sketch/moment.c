#include "analysis/sketch/moment.h"

#include "analysis/sketch/tuning.h"

/* With the synchronize that ends it, if it is a library's copy. */
static struct stretch call_stretch(const struct trace *trace, const struct call *call)
{
    struct stretch stretch = {call->start_ns, return_ns(call)};
    for (const struct call *next = call + 1;
         (call->marks & SYNCHRONOUS) && next < trace->calls + trace->call_count; next++) {
        if (next->thread != call->thread)
            continue;
        if (next->marks & ENDS_COPY)
            stretch.to_ns = return_ns(next);
        break;
    }
    return stretch;
}

static void mark_call(struct moment *moment, const struct trace *trace, uint32_t index, bool on_gpu)
{
    if (index >= trace->call_count)
        return;
    const struct call *call = &trace->calls[index];
    moment->found = true;
    moment->call = index;
    moment->on_gpu = on_gpu && is_on_gpu(call);
    moment->mark = moment->on_gpu ? (struct stretch){call->gpu_start_ns, gpu_end_ns(call)}
                                  : call_stretch(trace, call);
}

/* Looks from `middle_ns` on, then backwards from there. */
static uint32_t find_match(const struct trace *trace, const struct cue *cue, int64_t middle_ns)
{
    uint32_t middle = first_call_from(trace, middle_ns);
    for (uint32_t i = middle; i < trace->call_count; i++)
        if (cue->matches(cue->wanted, trace, &trace->calls[i]))
            return i;
    for (uint32_t i = middle; i-- > trace->first_started;)
        if (cue->matches(cue->wanted, trace, &trace->calls[i]))
            return i;
    return NONE;
}

/* One helper's clock reads can serve many stopwatches, which the work after them tells apart. */
static uint32_t place_of_work_from(const struct trace *trace, int64_t time_ns)
{
    uint32_t first = first_call_from(trace, time_ns);
    for (uint32_t i = first; i < trace->call_count && i - first < CALLS_BEFORE_WORK; i++)
        if (is_work(&trace->calls[i]))
            return trace->calls[i].place;
    return NONE;
}

/* A clock read, a range or an event record, any of which can begin a reading. */
struct opener {
    int64_t start_ns;
    uint32_t label, place;
};

static struct opener opener_at(const struct trace *trace, size_t index)
{
    if (index < trace->read_count) {
        const struct clock_read *read = &trace->reads[index];
        return (struct opener){read->start_ns, read->label, read->place};
    }
    if ((index -= trace->read_count) < trace->range_count) {
        const struct range *range = &trace->ranges[index];
        return (struct opener){range->start_ns, range->label, range->place};
    }
    const struct call *call = &trace->calls[index - trace->range_count];
    return (struct opener){call->start_ns, call->label, call->place};
}

/* A first reading is mostly start-up, and would show that in place of the fault. */
static int64_t steady_repeat_ns(const struct study *study, int64_t start_ns)
{
    const struct trace *trace = study->trace;
    size_t count = (size_t)trace->read_count + trace->range_count + trace->call_count, index = 0;
    while (index < count && opener_at(trace, index).start_ns != start_ns)
        index++;
    if (index == count)
        return start_ns;
    struct opener first = opener_at(trace, index);
    uint32_t work = place_of_work_from(trace, start_ns);
    for (; index < count; index++) {
        struct opener each = opener_at(trace, index);
        if (each.label == first.label && each.place == first.place &&
            is_in_steady_state(study, each.start_ns) &&
            place_of_work_from(trace, each.start_ns) == work)
            return each.start_ns;
    }
    return start_ns;
}

static int64_t margin_ns(const struct trace *trace, struct stretch mark)
{
    int64_t neighbours_ns = FARTHEST_NEIGHBOUR_NS;
    uint32_t first = first_call_from(trace, mark.from_ns),
             next = first_call_from(trace, mark.to_ns);
    if (first - trace->first_started >= NEIGHBOURS_IN_VIEW)
        neighbours_ns =
            least(neighbours_ns, mark.from_ns - trace->calls[first - NEIGHBOURS_IN_VIEW].start_ns);
    if (trace->call_count - next > NEIGHBOURS_IN_VIEW)
        neighbours_ns =
            least(neighbours_ns, trace->calls[next + NEIGHBOURS_IN_VIEW].start_ns - mark.to_ns);
    return most(neighbours_ns, (mark.to_ns - mark.from_ns) / MARGINS_PER_LENGTH);
}

static void mark_stretch(struct moment *moment, int64_t from_ns, int64_t length_ns)
{
    moment->found = true;
    moment->mark = (struct stretch){from_ns, from_ns + up_to(length_ns, LONGEST_STUDIED_NS)};
}

struct moment moment_find(const struct study *study, const struct cue *cue)
{
    const struct trace *trace = study->trace;
    const struct phases *phases = &study->phases;
    int64_t steady_ns = phases->steady_to_ns - phases->steady_from_ns;
    int64_t middle_ns = phases->steady_from_ns + steady_ns / 2;
    struct moment moment = {.about = cue->about, .mark = {middle_ns, middle_ns}, .call = NONE};
    switch (cue->kind) {
    case CUE_STEADY:
        mark_stretch(&moment, phases->steady_from_ns, steady_ns);
        break;
    case CUE_WARMUP:
        mark_stretch(&moment, phases->first_call_ns,
                     phases->steady_from_ns - phases->first_call_ns);
        break;
    case CUE_CALL:
        mark_call(&moment, trace, first_call_from(trace, cue->start_ns), false);
        break;
    case CUE_STRETCH:
        mark_stretch(&moment, cue->start_ns, cue->length_ns);
        break;
    case CUE_STEP:
        mark_stretch(&moment, cue->start_ns, cue->length_ns);
        moment.step = step_place_of(study, step_over(study, moment.mark));
        break;
    case CUE_READING:
        mark_stretch(&moment, steady_repeat_ns(study, cue->start_ns), cue->length_ns);
        break;
    case CUE_MATCH:
    case CUE_WORK:
        if (cue->wanted)
            mark_call(&moment, trace, find_match(trace, cue, middle_ns), cue->kind == CUE_WORK);
        break;
    }
    int64_t margin = margin_ns(trace, moment.mark);
    moment.view = (struct stretch){moment.mark.from_ns - margin, moment.mark.to_ns + margin};
    return moment;
}
