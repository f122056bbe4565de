/* Finds where warm-up ends. First launches cut the run into stretches of repeated launches, and
 * steady state begins with the first long one. Later first launches, as when training turns to
 * evaluation, are then start-up inside it. */
#include "analysis/model/study.h"

struct stretch {
    int64_t from_ns, launches;
};

static bool ends_stretch(struct stretch *stretch, const struct call *call)
{
    if (!is_launch(call) || !did_run(call))
        return false;
    stretch->launches += !(call->tags & TAG_FIRST);
    return call->tags & TAG_FIRST;
}

static int64_t longest_stretch(const struct trace *trace)
{
    struct stretch stretch = {0};
    int64_t longest = 0;
    EACH_CALL(trace, call) {
        if (ends_stretch(&stretch, call))
            stretch.launches = 0;
        longest = most(longest, stretch.launches);
    }
    return longest;
}

/* A program that repeats nothing has no warm-up past its first work. */
static int64_t steady_from_ns(const struct trace *trace, int64_t first_work_ns)
{
    int64_t longest = longest_stretch(trace);
    struct stretch stretch = {.from_ns = first_work_ns};
    EACH_CALL(trace, call) {
        if (ends_stretch(&stretch, call))
            stretch = (struct stretch){.from_ns = return_ns(call)};
        if (reaches(stretch.launches, STEADY_RUN_PERCENT, longest))
            return stretch.from_ns;
    }
    return first_work_ns;
}

void find_phases(struct study *study)
{
    const struct trace *trace = study->trace;
    struct phases *phases = &study->phases;
    int64_t first_work_ns = phases->first_call_ns = phases->end_ns;
    int64_t last_use_ns = 0;
    EACH_CALL(trace, call) {
        phases->first_call_ns = least(phases->first_call_ns, call->start_ns);
        if (is_work(call))
            first_work_ns = least(first_work_ns, call->start_ns);
        if (is_work(call) || call->kind == KIND_SYNC || call->blocked_ns > 0)
            last_use_ns = most(last_use_ns, return_ns(call));
        if (is_on_gpu(call))
            last_use_ns = most(last_use_ns, gpu_end_ns(call));
    }
    phases->steady_from_ns = least(steady_from_ns(trace, first_work_ns), phases->end_ns);
    phases->steady_to_ns = most(least(last_use_ns, phases->end_ns), phases->steady_from_ns);

    study->steady_places = allocate_array(trace->places.count, sizeof(bool));
    EACH_CALL(trace, call)
        study->steady_places[call->place] |= call->start_ns >= phases->steady_from_ns;
}
