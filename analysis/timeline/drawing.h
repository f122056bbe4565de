/* Turns one studied trace into slices. */
#ifndef SYNCPROF_TIMELINE_DRAWING_H
#define SYNCPROF_TIMELINE_DRAWING_H

#include "analysis/study/awaited.h"
#include "analysis/study/backlog.h"
#include "analysis/study/study.h"
#include "analysis/timeline/chrome_json.h"
#include "analysis/timeline/tracks.h"

/* Gives whether the filters left any call. */
bool draw_trace(struct chrome_json *json, const struct study *study, int64_t pid);

/* The rest is for the steps of draw_trace. */

struct drawing {
    const struct study *study;
    const struct trace *trace;
    int64_t offset_ns;
    int64_t from_ns, to_ns; /* what the filters of time leave */
    struct map step_tids;   /* if --step leaves only some threads, those */
    struct tracks tracks;
    struct chrome_json *json; /* NULL in the first pass, which only finds the tracks */
    bool any_selected;
};

void draw_steps(struct drawing *drawing);
void draw_calls(struct drawing *drawing);
void draw_spells(struct drawing *drawing);
void draw_ranges(struct drawing *drawing);
/* Inside the call's slice. Calls must be given in order. */
void draw_wait(struct drawing *drawing, struct awaited *awaited, const struct call *call,
               int64_t track);

/* Sets the slice's track. */
void place_slice(struct drawing *drawing, struct track_key key, struct slice_event *slice);
void print_slice(const struct drawing *drawing, struct slice_event slice, const struct fact *facts,
                 size_t fact_count);

/* Whether something that a thread began then, in that range, passes the filters. */
bool is_selected_at(const struct drawing *drawing, int64_t tid, int64_t start_ns, uint32_t range);
bool is_selected_thread(const struct drawing *drawing, int64_t tid);

/* Whether it has a slice at its GPU times. Work that the filters left out has one if it ran in
 * their time, or the GPU would look idle. */
bool has_gpu_slice(const struct drawing *drawing, const struct call *call);

/* Perfetto refuses an arrow unless it meets its start first. It goes by time, then longest first.
 */
static inline bool can_point(const struct slice_event *from, int64_t start_ns, int64_t end_ns)
{
    return from->start_ns < start_ns || (from->start_ns == start_ns && from->end_ns >= end_ns);
}

/* Each call has a chain of arrows, then each range, then each stream's unfinished work. */
static inline int64_t chain_of_call(const struct trace *trace, const struct call *call)
{
    return call - trace->calls;
}

static inline int64_t chain_of_range(const struct trace *trace, uint32_t range)
{
    return (int64_t)trace->call_count + range;
}

static inline int64_t chain_of_lane(const struct trace *trace, uint32_t lane)
{
    return chain_of_range(trace, trace->range_count) + lane;
}

#endif
