#include "analysis/findings/preparations.h"

#include "analysis/study/blame.h"
#include "analysis/study/gaps.h"

struct walk {
    const struct study *study;
    struct preparations found;
    struct preparation open; /* it has no `first` if none is */
    int64_t compiling_ns;    /* in that */
    bool captures, follows_on;
    size_t next_tuning;
    const struct tuning *counted; /* the last that a preparation took in */
};

/* The tuning that a call is part of; or NULL. */
static const struct tuning *tuning_of(struct walk *walk, const struct call *call)
{
    const struct tunings *tunings = &walk->study->tunings;
    while (walk->next_tuning < tunings->count && tunings->list[walk->next_tuning].last < call)
        walk->next_tuning++;
    return walk->next_tuning < tunings->count && tunings->list[walk->next_tuning].first <= call
               ? &tunings->list[walk->next_tuning]
               : NULL;
}

/* What the samples show of a gap. */
struct seen {
    int64_t compiling_ns, elsewhere_ns, all_ns;
    bool captures;
};

static struct seen seen_in(const struct study *study, const struct gap *gap)
{
    struct seen seen = {0};
    EACH_ACTIVITY(study, activity, gap->from_ns, gap->from_ns + gap->host_ns) {
        int64_t time_ns = activity->to_ns - activity->from_ns;
        seen.all_ns += time_ns;
        if (activity->cause == CAUSE_COMPILE)
            seen.compiling_ns += time_ns;
        else if (activity->cause == CAUSE_CAPTURE)
            seen.captures = true;
        else if (activity->cause == CAUSE_DATA_LOADER || activity->cause == CAUSE_GPU_WAIT ||
                 (study->trace->python && activity->place != NONE &&
                  activity->place != site_place(study->trace, gap->call)))
            seen.elsewhere_ns += time_ns;
    }
    return seen;
}

static enum cause cause_of_open(const struct walk *walk)
{
    const struct preparation *open = &walk->open;
    if (open->tuner)
        return open->tuner == TUNER_COMPILER ? CAUSE_COMPILE : CAUSE_AUTOTUNE;
    if (reaches(walk->compiling_ns, ONE_PLACE_PERCENT, open->time_ns) ||
        (open->launch && open->time_ns >= QUICKEST_COMPILE_NS &&
         strstr(label_at(walk->study->trace, open->launch->label)->name, CUDNN_MADE)))
        return CAUSE_COMPILE;
    return walk->captures ? CAUSE_CAPTURE : CAUSE_LAZY_LOAD;
}

static void close_open(struct walk *walk)
{
    if (!walk->open.first)
        return;
    walk->open.cause = cause_of_open(walk);
    struct preparations *found = &walk->found;
    found->list = make_room(found->list, found->count, sizeof *found->list);
    found->list[found->count++] = walk->open;
    walk->open = (struct preparation){0};
    walk->compiling_ns = 0;
    walk->captures = false;
}

/* Python's compilers are told by their stacks. Otherwise a pause before new code is the sign. */
static int64_t compiling_ns(const struct study *study, const struct gap *gap, struct seen seen,
                            int64_t host_ns)
{
    if (study->trace->python && reaches(seen.all_ns, BOUND_PERCENT, most(gap->host_ns, 1)))
        return seen.compiling_ns;
    bool makes_code = has_trait(study->trace, gap->call, LOADS_COMPILED) ||
                      spans_within(&study->compiling, gap->from_ns, gap->to_ns);
    return makes_code && host_ns >= QUICKEST_COMPILE_NS ? host_ns : 0;
}

static bool makes_graph(const struct trace *trace, const struct call *call)
{
    return is_one_time(call) &&
           ((call->tags & TAG_CAPTURED) || call->kind == KIND_GRAPH ||
            has_in_api(trace, call, "Graph") || has_in_api(trace, call, "Capture"));
}

static void add_call(struct walk *walk, const struct gap *gap, const struct tuning *tuning,
                     struct seen seen)
{
    const struct study *study = walk->study;
    const struct call *call = gap->call;
    struct preparation *open = &walk->open;
    bool owns_gap = tuning || gap_prepares_code(study, gap);
    int64_t host_ns = owns_gap ? or_zero(gap->host_ns - seen.elsewhere_ns) : seen.compiling_ns;
    if (!open->first)
        *open = (struct preparation){.first = call,
                                     .start_ns = call->start_ns,
                                     .from_ns = gap->to_ns - host_ns,
                                     .follows_on = walk->follows_on};
    /* A compiler's other calls may have no line, or that of the function that it is compiling. */
    if (!open->chief || has_trait(study->trace, call, LOADS_COMPILED) ||
        (!open->loads_compiled && !is_one_time(open->chief) && is_one_time(call)))
        open->chief = call;
    open->last = call;
    open->launch = is_launch(call) ? call : open->launch;
    open->time_ns += host_ns;
    if (tuning) {
        /* Its first synchronize waits for the program's work, and the others for its trials. */
        open->time_ns +=
            gap->profiler_ns + (open->launch ? or_zero(call->api_ns) : unblocked_ns(call));
        open->tuner = tuning->tuner;
        open->searches += tuning != walk->counted ? tuning->searches : 0;
        open->trials += tuning != walk->counted ? tuning->trials : 0;
        walk->counted = tuning;
    } else if (is_one_time(call) || call->kind == KIND_MEMORY) {
        open->time_ns += unblocked_ns(call);
    }
    open->loads_compiled |= has_trait(study->trace, call, LOADS_COMPILED);
    walk->compiling_ns += compiling_ns(study, gap, seen, host_ns);
    walk->captures =
        walk->captures || seen.captures || makes_graph(study->trace, call) ||
        is_called_from(study->trace, call, "/torch/_inductor/cudagraph_trees.py", "run_eager");
    walk->follows_on = true;
}

/* Starting CUDA, and ending it, make no code ready. */
static bool readies_code(const struct trace *trace, const struct call *call)
{
    if (!is_real_setup(call))
        return makes_graph(trace, call);
    const char *api = label_at(trace, call->label)->api;
    return call->kind != KIND_SETUP ||
           !(strstr(api, "Init") || strstr(api, "Ctx") || strstr(api, "Unload"));
}

/* A graph is ready once it is launched, so code that loads after that is not its capture. */
static bool is_past_capture(const struct walk *walk, const struct call *call)
{
    const struct call *last = walk->open.last;
    return last && last->kind == KIND_GRAPH && did_run(last) &&
           !makes_graph(walk->study->trace, call);
}

struct preparations preparations_of(const struct study *study)
{
    const struct trace *trace = study->trace;
    struct walk walk = {.study = study};
    uint32_t place = NONE;
    EACH_GAP(study, gap) {
        const struct call *call = gap.call;
        const struct tuning *tuning = tuning_of(&walk, call);
        struct seen seen =
            gap.host_ns >= SAMPLE_SPACING_NS ? seen_in(study, &gap) : (struct seen){0};
        bool is_compiling = (seen.compiling_ns && gap_is_startup(study, &gap)) ||
                            spans_within(&study->compiling, gap.from_ns, gap.to_ns);
        if (tuning || is_compiling || readies_code(trace, call)) {
            bool is_apart = gap.host_ns >= SAMPLE_SPACING_NS && !is_compiling && !tuning &&
                            !gap_prepares_code(study, &gap);
            if (walk.open.first && is_apart && site_place(trace, call) != place) {
                close_open(&walk);
                walk.follows_on = false;
            } else if (!tuning && !is_compiling && is_past_capture(&walk, call)) {
                close_open(&walk);
            }
            add_call(&walk, &gap, tuning, seen);
            place = site_place(trace, call);
        } else if (is_work(call) || is_synchronize(call)) {
            close_open(&walk);
            walk.follows_on &= is_work(call) && site_place(trace, call) == place;
        }
    }
    close_open(&walk);
    return walk.found;
}

struct prepared prepared_between(const struct preparations *preparations, int64_t from_ns,
                                 int64_t to_ns)
{
    struct prepared prepared = {0};
    const struct preparation *longest[CAUSE_COUNT] = {0}, *list = preparations->list;
    size_t i = COUNT_BELOW(struct preparation, start_ns, list, preparations->count, from_ns);
    for (; i < preparations->count && list[i].start_ns < to_ns; i++) {
        enum cause cause = list[i].cause;
        prepared.total_ns += list[i].time_ns;
        prepared.causes_ns[cause] += list[i].time_ns;
        if (!longest[cause] || list[i].time_ns > longest[cause]->time_ns)
            longest[cause] = &list[i];
    }
    prepared.longest = longest[leading_cause(prepared.causes_ns, 0, 0)];
    return prepared;
}
