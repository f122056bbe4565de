#include "analysis/study/study.h"
#include "analysis/trace/nodes.h"

/* These may overlap. The first are the parts, before those that come first are taken out. */
enum layer {
    LAYER_COMPUTE = GPU_PART_COUNT,
    LAYER_COUNT
};

struct layers {
    struct spans of[LAYER_COUNT];
};

/* A collective is taken to wait first, and then to move its data. */
static void add_operation(struct layers *layers, const struct trace *trace, const struct call *work,
                          int64_t from_ns, int64_t to_ns)
{
    const struct collective *collective = collective_of_call(trace, work);
    bool is_matched = collective && collective->wait_ns != UNMEASURED;
    if (is_matched)
        spans_add(&layers->of[GPU_PEER_WAIT], from_ns, least(from_ns + collective->wait_ns, to_ns));
    if (has_trait(trace, work, COLLECTIVE)) {
        spans_add(&layers->of[is_matched && collective->is_whole ? GPU_MOVING : GPU_UNSPLIT],
                  from_ns, to_ns);
        return;
    }
    from_ns += is_matched ? collective->wait_ns : 0;
    spans_add(&layers->of[is_launch(work) ? LAYER_COMPUTE : GPU_WORK], from_ns, to_ns);
}

/* Where the gaps and collectives of a launch without nodes were is not known, only about how long.
 */
static void add_graph(struct layers *layers, const struct trace *trace, const struct call *launch)
{
    const struct replay *replay = replay_of(trace, launch);
    int64_t from_ns = launch->gpu_start_ns, end_ns = gpu_end_ns(launch);
    spans_add(&layers->of[GPU_GRAPH_GAPS], from_ns, end_ns);
    if (!has_own_nodes(trace, launch)) {
        int64_t busy_ns = busy_ns_of(trace, launch);
        int64_t work_ns = or_zero(busy_ns - in_launch_ns(trace, launch, replay->collective_ns));
        spans_add(&layers->of[LAYER_COMPUTE], from_ns, from_ns + work_ns);
        spans_add(&layers->of[GPU_UNSPLIT], from_ns + work_ns, from_ns + busy_ns);
        return;
    }
    EACH_NODE_OF(trace, replay, node)
    {
        const struct call work = node_as_call(trace, launch, node);
        add_operation(layers, trace, &work, most(node->start_ns, from_ns),
                      least(node_end_ns(node), end_ns));
    }
}

/* A wait that only such work could explain is explained as well by a collective. */
static void add_inherited(struct layers *layers, const struct study *study)
{
    struct spans inherited = spans_clipped(&study->inherited_work, 0, INT64_MAX);
    for (enum gpu_part part = GPU_PEER_WAIT; part <= GPU_UNSPLIT; part++)
        spans_remove(&inherited, &layers->of[part]);
    spans_merge(&layers->of[GPU_WORK], &inherited);
    spans_clear(&inherited);
}

static void absorb(struct spans *spans, struct spans *other)
{
    if (spans->count) {
        spans_merge(spans, other);
        spans_clear(other);
    } else {
        *spans = *other;
        *other = (struct spans){0};
    }
}

/* Only within a stream does work come in order, so the streams are merged, two at a time. */
static struct layers merge_streams(struct layers *streams, size_t count)
{
    for (size_t step = 1; step < count; step *= 2)
        for (size_t i = 0; i + step < count; i += 2 * step)
            for (size_t layer = 0; layer < LAYER_COUNT; layer++)
                absorb(&streams[i].of[layer], &streams[i + step].of[layer]);
    return count ? *streams : (struct layers){0};
}

static int64_t total_ns(const struct spans *spans)
{
    return spans_within(spans, 0, INT64_MAX);
}

/* While one collective waits and another moves data, the device is taken to wait. */
static void settle(struct device_time *device, struct layers *layers)
{
    struct spans *of = layers->of, communication = {0};
    spans_merge(&communication, &of[GPU_MOVING]);
    spans_merge(&communication, &of[GPU_UNSPLIT]);
    spans_merge(&communication, &of[GPU_PEER_WAIT]);
    device->compute_ns = total_ns(&of[LAYER_COMPUTE]);
    device->communication_ns = total_ns(&communication);
    device->exposed_ns =
        device->communication_ns - spans_common(&of[LAYER_COMPUTE], &communication);
    spans_clear(&communication);
    absorb(&of[GPU_WORK], &of[LAYER_COMPUTE]);
    for (enum gpu_part part = 0; part < GPU_PART_COUNT; part++) {
        for (enum gpu_part earlier = 0; earlier < part; earlier++)
            spans_remove(&of[part], &of[earlier]);
        device->parts[part] = of[part];
    }
}

/* Gives each collective its share of the time in which its device ran nothing else. */
static void expose_collectives(struct study *study)
{
    const struct trace *trace = study->trace;
    const struct collectives *all = &trace->collectives;
    int64_t *until_ns = allocate_array(trace->devices.count, sizeof *until_ns);
    for (uint32_t i = 0; i < all->count; i++) {
        struct collective *each = &all->list[all->by_time[i].index];
        if (!each->call || !is_timed_collective(each))
            continue;
        if (each->is_graph && !series_at(all, each->series)->is_doubtful &&
            is_steady_call(study, each->call))
            study->wall.closed_ns += each->exec_ns;
        uint32_t device = lane_at(trace, each->call->lane)->device;
        const struct spans *parts = study->devices[device].parts;
        int64_t from_ns = most(each->gpu_start_ns, until_ns[device]);
        int64_t to_ns = each->gpu_start_ns + each->exec_ns;
        for (enum gpu_part part = GPU_PEER_WAIT; part <= GPU_UNSPLIT; part++)
            each->exposed_ns += spans_within(&parts[part], from_ns, to_ns);
        until_ns[device] = most(until_ns[device], each->exposed_ns ? to_ns : 0);
    }
    free(until_ns);
}

/* A rank often touches device 0 before it picks its own, so one that only start-up used is spare.
 */
static void find_used(struct study *study)
{
    const struct trace *trace = study->trace;
    uint32_t touched = 0;
    for (size_t i = 0; i < study->gpu_order_count && study->used_devices < trace->devices.count;
         i++) {
        const struct call *call = work_at(study, i);
        struct device_time *device = &study->devices[lane_at(trace, call->lane)->device];
        touched += !device->has_work;
        device->has_work = true;
        study->used_devices += !device->is_used && is_steady_call(study, call);
        device->is_used |= is_steady_call(study, call);
    }
    if (study->used_devices && touched - study->used_devices <= 1)
        return;
    study->used_devices = 0;
    for (uint32_t i = 0; i < trace->devices.count; i++) {
        study->devices[i].is_used = study->devices[i].has_work || (!touched && !i);
        study->used_devices += study->devices[i].is_used;
    }
}

/* Most traces have only work, on one device. That has their busy time, which is too large to copy.
 */
static bool is_plain(const struct trace *trace)
{
    return trace->devices.count == 1 && !trace->collectives.count && !trace->graphs.replay_count;
}

static void settle_plain(struct study *study)
{
    int64_t until_ns = 0;
    study->devices->parts[GPU_WORK] = study->gpu_busy;
    for (size_t i = 0; i < study->gpu_order_count; i++) {
        const struct call *call = work_at(study, i);
        if (!is_launch(call))
            continue;
        study->devices->compute_ns += up_to(gpu_end_ns(call) - until_ns, call->exec_ns);
        until_ns = most(until_ns, gpu_end_ns(call));
    }
}

void find_devices(struct study *study)
{
    const struct trace *trace = study->trace;
    uint32_t lanes = trace->lanes.count, devices = trace->devices.count;
    study->devices = allocate_array(devices, sizeof *study->devices);
    find_used(study);
    if (is_plain(trace)) {
        settle_plain(study);
        return;
    }
    /* A dependent launch can begin before the graph ahead of it ends, so each lane has two. */
    struct layers *streams = allocate_array(2 * (size_t)lanes, sizeof *streams);
    uint32_t *places = allocate_array(lanes, sizeof *places);
    uint32_t *ends = allocate_array((size_t)devices + 1, sizeof *ends);
    for (uint32_t i = 0; i < lanes; i++)
        places[i] = ends[lane_at(trace, i)->device + 1]++;
    for (uint32_t i = 0; i < devices; i++)
        ends[i + 1] += ends[i];
    for (size_t i = 0; i < study->gpu_order_count; i++) {
        const struct call *call = work_at(study, i);
        uint32_t number = lane_at(trace, call->lane)->device;
        struct layers *layers = &streams[2 * (size_t)(ends[number] + places[call->lane])];
        if (is_opened(call))
            add_graph(layers + 1, trace, call);
        else
            add_operation(layers, trace, call, call->gpu_start_ns, gpu_end_ns(call));
    }
    for (uint32_t i = 0; i < devices; i++) {
        struct layers layers =
            merge_streams(streams + 2 * (size_t)ends[i], 2 * (size_t)(ends[i + 1] - ends[i]));
        if (study->devices[i].is_used)
            add_inherited(&layers, study);
        settle(&study->devices[i], &layers);
    }
    free(ends);
    free(places);
    free(streams);
    expose_collectives(study);
}

void devices_measure(const struct study *study, const struct spans *window,
                     int64_t gpu_ns[GPU_PART_COUNT])
{
    for (enum gpu_part part = 0; part < GPU_PART_COUNT; part++) {
        int64_t sum_ns = 0;
        for (uint32_t i = 0; i < study->trace->devices.count; i++)
            if (study->devices[i].is_used)
                add_capped(&sum_ns, spans_common(&study->devices[i].parts[part], window));
        gpu_ns[part] = sum_ns / most(study->used_devices, 1);
    }
}

void devices_release(struct study *study)
{
    for (uint32_t i = 0;
         study->devices && !is_plain(study->trace) && i < study->trace->devices.count; i++)
        for (enum gpu_part part = 0; part < GPU_PART_COUNT; part++)
            spans_clear(&study->devices[i].parts[part]);
    free(study->devices);
}
