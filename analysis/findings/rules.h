/* The rules, each in a file named after its kind, and what they share. */
#ifndef SYNCPROF_FINDINGS_RULES_H
#define SYNCPROF_FINDINGS_RULES_H

#include "analysis/findings/findings.h"
#include "analysis/findings/remedies.h"
#include "analysis/study/tally.h"
#include "analysis/study/what_if.h"
#include "analysis/support/units.h"
#include "analysis/trace/nodes.h"
#include "format/settings.h"

struct suspect;

typedef void trace_rule(struct findings *findings, const struct study *study);
typedef void model_rule(struct findings *findings, const struct model *model);

trace_rule find_recurring_warmup, find_launch_bound, find_frequent_sync, find_hidden_sync,
    find_needless_sync, find_pageable_copy, find_queue_full, find_host_gap, find_frequent_alloc,
    find_slow_step, find_creeping_step, find_framework_wait, find_stalled_thread,
    find_blocking_launches, find_slowdown;
model_rule find_warmup, find_wrong_timer;
trace_rule find_unawaited_copy, find_page_migration, find_serialized_streams,
    find_layout_conversion, find_small_grid, find_full_precision, find_tiny_nodes,
    find_exposed_communication;
void find_straggler(struct findings *findings, const struct model *model, const struct job *job);
void settle_exposed_communication(struct findings *findings, const struct model *model,
                                  const struct job *job);
/* Midway between a slowdown's two paces, so that it also parts those of ranks that began apart. */
int64_t slowdown_parting_ns(const struct finding *slowdown);
/* So that a slowdown and a host_gap do not claim the same time. */
void settle_slowed_gaps(struct findings *findings, const struct study *study);
void settle_loader_pace(struct findings *findings, const struct study *study);
void settle_slowdowns(struct findings *findings, const struct job *job);
void find_stuck_collective(struct findings *findings, const struct job *job);

/* Adds a finding of the running rule's kind, with no words yet. */
struct finding *finding_add(struct findings *findings, const char *site, const char *function,
                            const char *range);
/* The same, at a call's site, range and time. */
struct finding *finding_at(struct findings *findings, const struct study *study,
                           const struct call *call);
/* The same, but its moment is when the GPU ran the call's work. */
struct finding *finding_at_work(struct findings *findings, const struct study *study,
                                const struct call *call);
void finding_remove(struct findings *findings, struct finding *finding);
bool findings_cover(const struct findings *findings, const struct study *study, const char *kind,
                    const struct call *call);

/* The largest of that kind in this trace; or 0. */
int64_t findings_saving_ns(const struct findings *findings, const char *kind);
void finding_note(struct finding *finding, const char *key, int64_t value);
/* What was noted; or UNMEASURED. */
int64_t finding_noted(const struct finding *finding, const char *key);
/* Sets the savings, and ends the remedy with it: "That would save...", or `subject` in that place.
 */
void finding_save_by(struct finding *finding, const struct study *study, struct saving saving,
                     const char *subject);
void finding_save(struct finding *finding, const struct study *study, struct saving saving);
/* The least and most that a remedy saves. */
void finding_note_bounds(struct finding *finding, int64_t least_ns, int64_t most_ns);
/* Notes them, and says so if they leave very different times. */
void finding_bound(struct finding *finding, const struct study *study, struct saving worst,
                   struct saving best);
/* Tallies what the counted calls at a place, or at any for NONE, waited for. */
void finding_tally_waits(struct finding *finding, const struct study *study, uint32_t place,
                         bool (*is_counted)(const struct call *call));

/* For a finding about the calls at one place that are of `like`'s kind: notes their library line,
 * and their operator, module and phase as far as they agree. */
void finding_trace_back(struct finding *finding, const struct study *study,
                        const struct call *like);

/* Each adds to the message. " at train.py:42", if it has a site. */
void finding_say_where(struct finding *finding);
/* "`gemm`", shortened. */
void finding_say_name(struct finding *finding, const char *name);
/* "9 launches at a.cu:4 took 2 ms each, but only 5 us was launch overhead." They are at so many
 * places, and `time_ns` is their waiting. Gives that overhead. */
int64_t finding_say_held_launches(struct finding *finding, const struct suspect *all,
                                  size_t places);
/* " It comes from `aten::item` in ...", if finding_trace_back found anything. */
void finding_say_origin(struct finding *finding);
/* " (the mean of 20)", if its count is more than one. */
void finding_say_mean(struct finding *finding);
/* "between a.py:1 and a.py:2". */
void finding_say_between(struct finding *finding, const struct trace *trace,
                         const struct call *before, const struct call *call);
/* The kernels that finding_tally_waits found. */
void finding_say_awaited(struct finding *finding);

/* Each adds a remedy that the trace gives evidence for. The first may have none, and says so. */
bool advise_on_library(struct finding *finding, const struct study *study, const struct call *call);
void advise_on_upload(struct finding *finding, const struct study *study, const struct call *call);
void advise_on_free(struct finding *finding, const struct study *study, const struct call *call,
                    int64_t frees);
void advise_on_preparation(struct finding *finding, const struct study *study,
                           const struct preparation *preparation);
const char *remedy_for_loading(bool is_compiled);

/* When the kernels of half of a trace's launches had had their first; or 0 with none. */
int64_t warmed_ns(const struct trace *trace);

#define SAY(finding, ...) append_text(&(finding)->message, __VA_ARGS__)
#define ADVISE(finding, ...) append_text(&(finding)->remedy, __VA_ARGS__)

/* A time in a sentence. */
#define TIME(ns) (units_time(ns).text)
#define COUNT(count) (units_count(count).text)

/* A line can make calls of several sorts, and a finding counts only the one that it names. */
enum sort {
    SORT_UPLOAD,
    SORT_DOWNLOAD,
    SORT_MEMORY,
    SORT_OTHER,
    SORT_COUNT
};

static inline enum sort sort_of(const struct trace *trace, const struct call *call)
{
    if (has_trait(trace, call, UPLOADS | DOWNLOADS))
        return has_trait(trace, call, UPLOADS) ? SORT_UPLOAD : SORT_DOWNLOAD;
    return call->kind == KIND_MEMORY ? SORT_MEMORY : SORT_OTHER;
}

/* The calls at one place that a rule has its eye on. */
struct suspect {
    int64_t count, time_ns;
    int64_t call_ns, bytes, exec_ns, others, needed; /* for the rule's own use */
    uint32_t sorts[SORT_COUNT];                      /* likewise */
    const struct call *first, *last, *worst;
    int64_t worst_ns;
};

/* One for each place. The caller frees them. */
struct suspect *suspects_new(const struct study *study);
void suspect_add(struct suspect *suspect, const struct call *call, int64_t time_ns);
/* All the runs that a walk's latest node stands for. */
void suspect_add_node(struct suspect *suspect, const struct node_walk *walk);
/* Moves those with any calls to the front, largest time first, and gives their number. */
size_t suspects_rank(const struct study *study, struct suspect *suspects);
/* Of a list for each sort, which it frees: the largest, at most FINDINGS_PER_KIND. */
size_t suspects_worst(const struct study *study, struct suspect *sorted[SORT_COUNT],
                      struct suspect worst[FINDINGS_PER_KIND * SORT_COUNT]);
/* Their places, or library lines where they have them, and shares of the time, as tally_text words
 * them. The caller frees it. */
char *suspects_text(const struct trace *trace, const struct suspect *suspects, size_t count,
                    size_t shown);

/* What a time in such calls is a share of: the steady state, or all of the run's use of CUDA. */
int64_t whole_for(const struct study *study, const struct call *call);

static inline bool is_notable(int64_t time_ns, int percent, int64_t whole_ns)
{
    return time_ns >= NOTABLE_NS && reaches(time_ns, percent, whole_ns);
}

/* Queries, and calls that a library makes on a thread of its own, do not tell the user where the
 * program was. The gaps on either side of them are one. */
static inline bool is_landmark(const struct trace *trace, const struct call *call)
{
    return is_work(call) || is_synchronize(call) ||
           (call->kind != KIND_SYNC && !place_at(trace, call->place)->source.in_library);
}

/* Whether the host can have read or written managed memory between a call and the next. */
static inline bool may_touch_managed_after(const struct trace *trace, const struct call *call)
{
    return trace->resources.has_managed_memory && call + 1 < trace->calls + trace->call_count &&
           call[1].start_ns - return_ns(call) >= HOST_TURN_NS;
}

/* What pinned copies reach on the bus that a GPU of this name usually has. */
int64_t usual_bytes_per_second(const char *gpu);

/* CUB's own functions only launch, so what else a line of its kernels does is Thrust's. */
static inline bool is_of_thrust(const struct trace *trace, const struct call *call)
{
    return !trace->python && place_at(trace, call->place)->source.line &&
           (line_launches(trace, call, "cub::") || line_launches(trace, call, "policy_hub"));
}

static inline bool is_numbas_argument(const struct study *study, const struct call *call)
{
    return study->toolkit.framework == FRAMEWORK_NUMBA && line_launches(study->trace, call, "");
}

static inline bool is_unloading(const struct trace *trace, const struct call *call)
{
    return call->kind == KIND_SETUP && has_in_api(trace, call, "Unload");
}

/* Whether the call is one by which a library is set up again and again, which has its finding. */
static inline bool is_of_remaking(const struct findings *findings, const struct trace *trace,
                                  const struct call *call)
{
    return (findings->told.reloads && is_unloading(trace, call)) ||
           (findings->told.remade && native_library_of(trace, call) == findings->told.remade);
}

/* The copy that a library's synchronize ends; any other call itself. */
static inline const struct call *call_behind(const struct call *call)
{
    const struct call *copy = call;
    while ((call->marks & ENDS_COPY) && (copy == call || copy->thread != call->thread))
        copy--;
    return copy;
}

/* The landmark before a call; or the first call of all. */
const struct call *last_use_before(const struct trace *trace, const struct call *call);

/* Whether a rule about loops should look at a call. A compiler's trials are not the loop's. */
static inline bool is_routine(const struct study *study, const struct call *call)
{
    return (call->marks & SELECTED) && did_run(call) && study->steady_places[call->place] &&
           call->start_ns < study->phases.teardown_ns && !is_compiling_at(study, call->start_ns);
}

#endif
