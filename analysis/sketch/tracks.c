#include "analysis/sketch/tracks.h"

#include "analysis/sketch/tuning.h"
#include "analysis/support/levels.h"
#include "analysis/support/units.h"
#include "analysis/trace/nodes.h"
#include "analysis/trace/thread_names.h"

_Static_assert(2 * MOST_RANGE_TRACKS + 2 + MOST_THREAD_TRACKS + MOST_STREAM_TRACKS +
                       MOST_NODE_TRACKS <=
                   64,
               "a wait has a bit for each track");

static uint8_t add_track(struct sketch *sketch, enum track_kind kind, char *name)
{
    sketch->tracks = make_room(sketch->tracks, sketch->track_count, sizeof *sketch->tracks);
    sketch->tracks[sketch->track_count] =
        (struct track){.kind = kind, .name = name, .tid = UNMEASURED};
    return (uint8_t)sketch->track_count++;
}

/* Each goes below its parent, on the first row that is free by then. */
static uint8_t place_ranges(uint8_t *rows, const struct trace *trace)
{
    struct levels levels = {0};
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct range *range = &trace->ranges[i];
        size_t row = levels_first_free(
            &levels, range->parent == NONE ? 0 : rows[range->parent] + 1U, range->start_ns);
        rows[i] = (uint8_t)least((int64_t)row, MOST_RANGE_TRACKS - 1);
        levels_occupy(&levels, rows[i], range->start_ns + range->host_ns);
    }
    uint8_t used = (uint8_t)levels.count;
    levels_clear(&levels);
    return used;
}

struct naming {
    const struct trace *trace;
    struct thread_names threads;
};

static void name_thread(struct track *track, const struct naming *naming, uint32_t thread)
{
    int64_t tid = tid_of(naming->trace, thread);
    bool is_plain = naming->trace->threads.count == 1 && !thread_role(&naming->threads, tid);
    track->name = is_plain ? copy_text("Host") : thread_name(&naming->threads, tid);
    track->tid = is_plain ? UNMEASURED : tid;
}

static void name_stream(struct track *track, const struct naming *naming, uint32_t index)
{
    const struct trace *trace = naming->trace;
    const struct lane *lane = lane_at(trace, index);
    int64_t ordinal = device_of(trace, index);
    char *name = copy_text("GPU");
    if (trace->devices.count > 1 || ordinal != 0)
        append_text(&name, " %s", units_count(ordinal).text);
    if (lane->stream != UNMEASURED)
        append_text(&name, " stream %s", units_count(lane->stream).text);
    track->name = name;
}

struct family {
    enum track_kind kind;
    size_t most_tracks;
    const char *plural;
    void (*name)(struct track *track, const struct naming *naming, uint32_t index);
};

uint8_t node_row(int64_t ends_ns[MOST_BRANCH_TRACKS], uint8_t rows, const struct graph_node *node)
{
    uint8_t row = 0;
    while (row + 1 < rows && ends_ns[row] > node->start_ns)
        row++;
    ends_ns[row] = most(ends_ns[row], node_end_ns(node));
    return row;
}

static uint8_t *count_node_rows(const struct trace *trace)
{
    uint8_t *rows = allocate_array(trace->lanes.count, sizeof *rows);
    for (uint32_t i = 0; i < trace->graphs.replay_count; i++) {
        const struct replay *replay = &trace->graphs.replays[i];
        uint8_t *needed = &rows[trace->calls[replay->launch].lane];
        int64_t ends_ns[MOST_BRANCH_TRACKS] = {0};
        EACH_NODE_OF(trace, replay, node)
        *needed = (uint8_t)most(*needed, node_row(ends_ns, MOST_BRANCH_TRACKS, node) + 1);
    }
    return rows;
}

/* The busiest get a track each, in their own order, and the rest share one. */
static uint8_t *place_family(struct sketch *sketch, const struct naming *naming,
                             const struct family *family, const int64_t *busy_ns, uint32_t count,
                             uint8_t *node_rows)
{
    int64_t node_tracks = MOST_NODE_TRACKS;
    struct keyed *order = allocate_array(count, sizeof *order);
    size_t used = 0;
    for (uint32_t i = 0; i < count; i++)
        if (busy_ns[i])
            order[used++] = (struct keyed){.key = INT64_MAX - busy_ns[i], .index = i};
    order_sort(order, used);
    size_t alone = used > family->most_tracks ? family->most_tracks - 1 : used;
    uint8_t *tracks = allocate_array(count, sizeof *tracks);
    for (size_t i = 0; i < alone; i++)
        tracks[order[i].index] = true;
    for (uint32_t i = 0; i < count; i++) {
        if (node_rows)
            node_tracks -= node_rows[i] = tracks[i] ? (uint8_t)least(node_rows[i], node_tracks) : 0;
        if (!tracks[i])
            continue;
        tracks[i] = add_track(sketch, family->kind, NULL);
        family->name(&sketch->tracks[tracks[i]], naming, i);
        for (uint8_t row = 0; node_rows && row < node_rows[i]; row++)
            add_track(sketch, TRACK_NODES, copy_text("Graph nodes"));
    }
    if (alone < used) {
        uint8_t shared = add_track(
            sketch, family->kind,
            format_text("%s other %s", units_count((int64_t)(used - alone)).text, family->plural));
        for (size_t i = alone; i < used; i++)
            tracks[order[i].index] = shared;
    }
    free(order);
    return tracks;
}

static void place_calls(struct layout *layout, struct sketch *sketch, const struct trace *trace,
                        const struct hang *hang)
{
    static const struct family threads = {TRACK_THREAD, MOST_THREAD_TRACKS, "threads", name_thread},
                               streams = {TRACK_STREAM, MOST_STREAM_TRACKS, "streams", name_stream};
    int64_t *threads_ns = allocate_array(trace->threads.count, sizeof *threads_ns);
    int64_t *lanes_ns = allocate_array(trace->lanes.count, sizeof *lanes_ns);
    EACH_CALL(trace, call) {
        add_capped(&threads_ns[call->thread], most(call->api_ns, 1));
        if (is_on_gpu(call))
            add_capped(&lanes_ns[call->lane], most(call->exec_ns, 1));
    }
    for (size_t i = 0; i < hang->count; i++) {
        const struct loose_end *end = &hang->ends[i];
        add_capped(end->on_gpu ? &lanes_ns[end->call->lane] : &threads_ns[end->call->thread],
                   most(end->stretch.to_ns - end->stretch.from_ns, 1));
    }
    struct naming naming = {trace, thread_names_find(trace, sketch->process->pid)};
    layout->of_thread =
        place_family(sketch, &naming, &threads, threads_ns, trace->threads.count, NULL);
    if (trace->stacks.spell_count)
        layout->activities = add_track(sketch, TRACK_ACTIVITIES, copy_text("Between calls"));
    layout->node_rows = count_node_rows(trace);
    layout->of_lane =
        place_family(sketch, &naming, &streams, lanes_ns, trace->lanes.count, layout->node_rows);
    thread_names_release(&naming.threads);
    free(threads_ns);
    free(lanes_ns);
}

struct layout layout_make(struct sketch *sketch, const struct trace *trace, const struct hang *hang)
{
    struct layout layout = {.of_range = allocate_array(trace->range_count, sizeof(uint8_t))};
    uint8_t range_rows = place_ranges(layout.of_range, trace);
    for (uint8_t row = 0; row < range_rows; row++)
        add_track(sketch, TRACK_RANGES, copy_text("Ranges"));
    layout.clocks = add_track(sketch, TRACK_CLOCKS, copy_text("Clock reads"));
    place_calls(&layout, sketch, trace, hang);
    layout.first_gpu_range = (uint8_t)sketch->track_count;
    for (uint8_t row = 0; row < range_rows; row++)
        add_track(sketch, TRACK_GPU_RANGES, copy_text("GPU ranges"));
    return layout;
}

void layout_release(struct layout *layout)
{
    free(layout->of_thread);
    free(layout->of_lane);
    free(layout->node_rows);
    free(layout->of_range);
}
