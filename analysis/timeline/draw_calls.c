/* Calls and clock reads on their threads, and the calls' work on its streams. */
#include "analysis/timeline/drawing.h"

#include "analysis/trace/nodes.h"
#include "analysis/trace/samples.h"

struct walk {
    struct drawing *drawing;
    struct awaited awaited;
    struct backlog *backlogs; /* by lane */
};

static struct track_key thread_track(const struct drawing *drawing, uint32_t thread)
{
    return (struct track_key){.role = TRACK_THREAD_CALLS, .owner = tid_of(drawing->trace, thread)};
}

static struct track_key stream_track(const struct drawing *drawing, enum track_role role,
                                     uint32_t lane)
{
    return (struct track_key){role, device_of(drawing->trace, lane),
                              lane_at(drawing->trace, lane)->stream};
}

static unsigned tags_of(const struct call *call)
{
    return call->tags | (call->marks & PENDING ? TAG_PENDING : 0U);
}

static void print_call(const struct drawing *drawing, const struct call *call,
                       struct slice_event slice)
{
    const struct trace *trace = drawing->trace;
    const struct fact facts[] = {
        {"id", .number = call->id},
        {"name", .text = label_at(trace, call->label)->name},
        {"site", .text = site_of(trace, call->place)},
        {"function", .text = function_of(trace, call->place)},
        {"range", .text = range_name(trace, call->range)},
        {"bytes", .number = bytes_sample(call).value},
        {"blocked_ns", .number = measured_blocked_ns(call)},
    };
    print_slice(drawing, slice, facts, COUNT_OF(facts));
}

static void print_work(const struct drawing *drawing, const struct call *call,
                       struct slice_event slice, int64_t queued_behind)
{
    const struct trace *trace = drawing->trace;
    const struct fact facts[] = {
        {"id", .number = call->id},
        {"site", .text = site_of(trace, call->place)},
        {"range", .text = range_name(trace, call->range)},
        {"bytes", .number = call->bytes},
        {"queue_ns", .number = call->queue_ns},
        {"weight", .number = call->weight > 1 ? call->weight : UNMEASURED},
        {"queued_behind", .number = queued_behind},
    };
    slice.name = label_title(label_at(trace, call->label));
    print_slice(drawing, slice, facts, COUNT_OF(facts));
}

/* A node lies inside its graph's slice, unless another is there. */
static void draw_nodes(struct drawing *drawing, const struct call *launch, struct slice_event graph)
{
    const struct trace *trace = drawing->trace;
    int64_t free_from_ns = graph.start_ns;
    EACH_NODE_OF(trace, replay_of(trace, launch), each)
    {
        const struct call node = node_as_call(trace, launch, each);
        struct slice_event slice = {.name = label_title(label_at(trace, node.label)),
                                    .category = kind_names[KIND_NODE],
                                    .track = graph.track,
                                    .start_ns = each->start_ns,
                                    .end_ns = node_end_ns(each)};
        int64_t until_ns = occupied_to_ns(slice.start_ns, slice.end_ns);
        if (slice.start_ns >= free_from_ns && until_ns <= graph.end_ns)
            free_from_ns = until_ns;
        else
            place_slice(drawing, stream_track(drawing, TRACK_STREAM_BRANCHES, node.lane), &slice);
        const struct fact facts[] = {{"of", .number = launch->id},
                                     {"site", .text = site_of(trace, node.place)},
                                     {"bytes", .number = node.bytes}};
        print_slice(drawing, slice, facts, COUNT_OF(facts));
    }
}

static void draw_work(struct drawing *drawing, const struct call *call, bool has_arrow)
{
    bool is_selected = call->marks & SELECTED, is_guess = call->marks & GUESSED_GPU;
    enum track_role role = is_guess ? TRACK_STREAM_ESTIMATED : TRACK_STREAM_WORK;
    const char *category = is_guess ? "estimated" : kind_names[call->kind];
    struct slice_event slice = {.category = is_selected ? category : "unselected",
                                .start_ns = call->gpu_start_ns,
                                .end_ns = gpu_end_ns(call),
                                .tags = call->tags | (is_guess ? TAG_ESTIMATED : 0U),
                                .chain = chain_of_call(drawing->trace, call),
                                .ends_arrow = has_arrow,
                                .begins_arrow = true}; /* in case a later call waits for it */
    place_slice(drawing,
                stream_track(drawing, is_selected ? role : TRACK_STREAM_UNSELECTED, call->lane),
                &slice);
    print_work(drawing, call, slice, UNMEASURED);
    if (is_selected && has_own_nodes(drawing->trace, call))
        draw_nodes(drawing, call, slice);
}

static void draw_backlog(struct drawing *drawing, const struct backlog *backlog, uint32_t lane)
{
    struct slice_event slice = {.category = "unfinished",
                                .start_ns = backlog->from_ns,
                                .end_ns = most(drawing->trace->open_until_ns, backlog->from_ns),
                                .tags = tags_of(backlog->first),
                                .chain = chain_of_lane(drawing->trace, lane),
                                .ends_arrow = backlog->has_arrow};
    place_slice(drawing, stream_track(drawing, TRACK_STREAM_UNFINISHED, lane), &slice);
    print_work(drawing, backlog->first, slice, backlog->behind);
}

static void draw_call(struct walk *walk, const struct call *call)
{
    struct drawing *drawing = walk->drawing;
    const struct trace *trace = drawing->trace;
    bool is_selected =
        is_selected_at(drawing, tid_of(trace, call->thread), call->start_ns, call->range);
    struct slice_event slice = {.name = label_function(label_at(trace, call->label)),
                                .category = "call",
                                .start_ns = call->start_ns,
                                .end_ns = call_end_ns(call, trace->open_until_ns),
                                .tags = tags_of(call)};
    bool has_work = has_gpu_slice(drawing, call);
    if (backlog_note(&walk->backlogs[call->lane], call, is_selected)) {
        slice.chain = chain_of_lane(trace, call->lane);
        slice.begins_arrow = true;
    } else if (has_work && is_selected) {
        slice.chain = chain_of_call(trace, call);
        slice.begins_arrow = can_point(&slice, call->gpu_start_ns, gpu_end_ns(call));
    }
    if (is_selected) {
        drawing->any_selected = true;
        place_slice(drawing, thread_track(drawing, call->thread), &slice);
        print_call(drawing, call, slice);
    }
    if (has_work)
        draw_work(drawing, call, slice.begins_arrow);
    if (is_selected && drawing->json && waited_ns(call))
        draw_wait(drawing, &walk->awaited, call, slice.track);
}

static void draw_clock_read(struct drawing *drawing, const struct clock_read *read)
{
    if (!is_selected_at(drawing, tid_of(drawing->trace, read->thread), read->start_ns, read->range))
        return;
    const struct label *label = label_at(drawing->trace, read->label);
    struct slice_event slice = {.name = label_function(label),
                                .category = "clock",
                                .start_ns = read->start_ns,
                                .end_ns = read->start_ns};
    const struct fact facts[] = {{"id", .number = read->id},
                                 {"name", .text = label->name},
                                 {"site", .text = site_of(drawing->trace, read->place)}};
    place_slice(drawing, thread_track(drawing, read->thread), &slice);
    print_slice(drawing, slice, facts, COUNT_OF(facts));
}

static void draw_in_order(struct walk *walk)
{
    const struct trace *trace = walk->drawing->trace;
    struct call_cursor cursor = {0};
    for (uint32_t read = 0;;) {
        const struct call *call = next_call_or_pending(trace, &cursor);
        while (read < trace->read_count && (!call || trace->reads[read].start_ns <= call->start_ns))
            draw_clock_read(walk->drawing, &trace->reads[read++]);
        if (!call)
            return;
        draw_call(walk, call);
    }
}

void draw_calls(struct drawing *drawing)
{
    uint32_t lane_count = drawing->trace->lanes.count;
    struct walk walk = {.drawing = drawing,
                        .backlogs = allocate_array(lane_count, sizeof(struct backlog))};
    awaited_start(&walk.awaited, drawing->trace);
    walk.awaited.tells_enders = true;
    draw_in_order(&walk);
    for (uint32_t lane = 0; lane < lane_count; lane++)
        if (walk.backlogs[lane].is_selected)
            draw_backlog(drawing, &walk.backlogs[lane], lane);
    awaited_release(&walk.awaited);
    free(walk.backlogs);
}
