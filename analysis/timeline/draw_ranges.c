/* Each NVTX range twice: while it was open on its thread, and while its work ran on the GPU. */
#include "analysis/timeline/drawing.h"

#include "analysis/study/range_work.h"
#include "analysis/trace/samples.h"

/* What one range launched, with the ranges inside it. */
struct work {
    const struct range_work *gpu;
    int64_t launch_ns, queue_ns;
    uint32_t operations, queued;
};

/* Where a range is drawn on one side. Zeroed, it has no room inside it. */
struct room {
    int64_t track;
    int64_t free_ns, end_ns; /* what its slice has left for the ranges inside it */
};

static void add_costs(const struct study *study, struct work *works)
{
    const struct trace *trace = study->trace;
    EACH_CALL(trace, call) {
        if (!(call->marks & SELECTED) || !is_work(call))
            continue;
        for (uint32_t i = call->range; i != NONE; i = trace->ranges[i].parent) {
            works[i].operations++;
            works[i].launch_ns += is_launch(call) ? or_zero(overhead_sample(call).value) : 0;
            works[i].queued += call->queue_ns != UNMEASURED;
            works[i].queue_ns += or_zero(call->queue_ns);
        }
    }
}

/* Sets the slice's track. It goes under its parent, if that has room, and under no other: a range
 * that merely falls within another's time is no part of it. */
static struct room place_range(struct drawing *drawing, struct track_key key, struct room *parent,
                               struct slice_event *slice)
{
    int64_t to_ns = occupied_to_ns(slice->start_ns, slice->end_ns);
    if (parent && slice->start_ns >= parent->free_ns && to_ns <= parent->end_ns) {
        slice->track = parent->track;
        parent->free_ns = to_ns;
    } else {
        place_slice(drawing, key, slice);
    }
    return (struct room){slice->track, slice->start_ns, slice->end_ns};
}

static void print_range(const struct drawing *drawing, const struct range *range,
                        const struct work *work, struct slice_event slice)
{
    const struct label *label = label_at(drawing->trace, range->label);
    const struct fact facts[] = {
        {"id", .number = range->id},
        {"domain", .text = label->api},
        {"site", .text = site_of(drawing->trace, range->place)},
        {"host_ns", .number = selected_host_ns(drawing->study, range)},
        {"operations", .number = work->operations},
        {"launch_overhead_ns", .number = work->operations ? work->launch_ns : UNMEASURED},
        {"mean_queue_ns", .number = work->queued ? work->queue_ns / work->queued : UNMEASURED},
        {"gpu_busy_ns", .number = work->gpu->is_timed ? work->gpu->busy_ns : UNMEASURED},
        {"gpu_span_ns",
         .number = work->gpu->is_timed ? work->gpu->end_ns - work->gpu->start_ns : UNMEASURED},
    };
    slice.name = *label->name ? label->name : "(no name)";
    slice.tags |= work->gpu->is_guess ? TAG_ESTIMATED : 0U;
    print_slice(drawing, slice, facts, COUNT_OF(facts));
}

/* It ends before it starts if the filters leave nothing of it. */
static struct slice_event host_slice(const struct drawing *drawing, uint32_t index,
                                     const struct work *work)
{
    const struct range *range = &drawing->trace->ranges[index];
    int64_t end_ns = range_end_ns(range, drawing->trace->open_until_ns);
    struct slice_event slice = {.category = "range",
                                .start_ns = most(range->start_ns, drawing->from_ns),
                                .end_ns = least(end_ns, drawing->to_ns),
                                .tags = range->tags | (range->is_pending ? TAG_PENDING : 0U),
                                .chain = chain_of_range(drawing->trace, index)};
    if (slice.start_ns > range->start_ns || slice.end_ns < end_ns)
        slice.tags |= TAG_CLIPPED;
    if (!is_selected_thread(drawing, range->tid) ||
        (slice.end_ns == slice.start_ns &&
         !is_selected_at(drawing, range->tid, range->start_ns, index)))
        slice.end_ns = slice.start_ns - 1;
    slice.begins_arrow = slice.end_ns >= slice.start_ns && work->gpu->is_timed &&
                         can_point(&slice, work->gpu->start_ns, work->gpu->end_ns);
    return slice;
}

static void draw_on_host(struct drawing *drawing, const struct work *works)
{
    const struct trace *trace = drawing->trace;
    struct room *rooms = allocate_array(trace->range_count, sizeof *rooms);
    for (uint32_t i = 0; i < trace->range_count; i++) {
        struct slice_event slice = host_slice(drawing, i, &works[i]);
        if (!drawing->study->selected_ranges[i] || slice.end_ns < slice.start_ns)
            continue;
        struct track_key key = {.role = TRACK_THREAD_RANGES, .owner = trace->ranges[i].tid};
        uint32_t parent = trace->ranges[i].parent;
        bool is_beside = parent != NONE && trace->ranges[parent].tid == key.owner;
        rooms[i] = place_range(drawing, key, is_beside ? &rooms[parent] : NULL, &slice);
        print_range(drawing, &trace->ranges[i], &works[i], slice);
    }
    free(rooms);
}

static void draw_on_gpu(struct drawing *drawing, const struct work *works)
{
    const struct trace *trace = drawing->trace;
    /* A parent starts no later than those inside it, and has a lower index. */
    struct keyed *order = allocate_array(trace->range_count, sizeof *order);
    size_t count = 0;
    for (uint32_t i = 0; i < trace->range_count; i++)
        if (works[i].gpu->is_timed && drawing->study->selected_ranges[i])
            order[count++] = (struct keyed){.key = works[i].gpu->start_ns, .index = i};
    order_sort(order, count);

    struct room *rooms = allocate_array(trace->range_count, sizeof *rooms);
    for (size_t turn = 0; turn < count; turn++) {
        uint32_t i = order[turn].index, parent = trace->ranges[i].parent;
        struct slice_event host = host_slice(drawing, i, &works[i]);
        struct slice_event slice = {.category = "gpu_range",
                                    .start_ns = works[i].gpu->start_ns,
                                    .end_ns = works[i].gpu->end_ns,
                                    .tags = host.tags,
                                    .chain = host.chain,
                                    .ends_arrow = host.begins_arrow};
        rooms[i] = place_range(drawing, (struct track_key){.role = TRACK_GPU_RANGES},
                               parent == NONE ? NULL : &rooms[parent], &slice);
        print_range(drawing, &trace->ranges[i], &works[i], slice);
    }
    free(rooms);
    free(order);
}

void draw_ranges(struct drawing *drawing)
{
    struct work *works = allocate_array(drawing->trace->range_count, sizeof *works);
    struct range_work *on_gpu = range_work_of(drawing->study, SELECTED);
    for (uint32_t i = 0; i < drawing->trace->range_count; i++)
        works[i].gpu = &on_gpu[i];
    add_costs(drawing->study, works);
    draw_on_host(drawing, works);
    draw_on_gpu(drawing, works);
    free(on_gpu);
    free(works);
}
