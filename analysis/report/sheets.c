/* Keys are permanent: add to them, and list them in docs/reference/report.md. */
#include "analysis/report/sheets.h"

/* clang-format off */
#define COLUMN(key, heading, type, member) {key, heading, CELL_##type, false, NEEDS_NOTHING, offsetof(RECORD, member)}
#define ADDED(key, heading, type, member) {key, heading, CELL_##type, true, NEEDS_NOTHING, offsetof(RECORD, member)}
#define NODES(key, heading, member) {key, heading, CELL_COUNT, true, NEEDS_NODES, offsetof(RECORD, member)}

#define RECORD struct slice
static const struct column split[] = {
    COLUMN("side", NULL, TEXT, side),
    COLUMN("part", NULL, TEXT, part),
    COLUMN("time_ns", "whole run", TIME, time_ns),
    COLUMN("percent", "share", PER_MILLE, per_mille),
    COLUMN("steady_ns", "after warm-up", TIME, steady_ns),
    COLUMN("steady_percent", "share", PER_MILLE, steady_per_mille),
    {0}};
#undef RECORD

#define RECORD struct finding
static const struct column findings[] = {
    COLUMN("kind", NULL, TEXT, kind),
    COLUMN("time_ns", "time", TIME, time_ns),
    COLUMN("saving_ns", "saving", TIME, saving_ns),
    COLUMN("count", "count", COUNT, count),
    COLUMN("site", NULL, TEXT, site),
    COLUMN("function", NULL, TEXT, function),
    COLUMN("range", NULL, TEXT, range),
    COLUMN("message", NULL, TEXT, message),
    COLUMN("remedy", NULL, TEXT, remedy),
    COLUMN("waited_for", NULL, TALLY, waited_for),
    COLUMN("start_ns", NULL, TIME, start_ns),
    COLUMN("path", NULL, TEXT, path),
    COLUMN("processes", NULL, COUNT, processes),
    ADDED("cause", NULL, TEXT, cause),
    ADDED("step_saving_ns", NULL, TIME, step_saving_ns),
    ADDED("library_site", NULL, TEXT, library_line),
    ADDED("operator", NULL, TEXT, attribution.operator_name),
    ADDED("module", NULL, TEXT, attribution.module),
    ADDED("class", NULL, TEXT, attribution.class_name),
    ADDED("phase", NULL, TEXT, attribution.phase),
    {0}};
#undef RECORD

#define RECORD struct range_total
static const struct column ranges[] = {
    COLUMN("name", NULL, TEXT, name),
    COLUMN("domain", NULL, TEXT, domain),
    COLUMN("nesting", NULL, TEXT, path),
    COLUMN("site", NULL, TEXT, site),
    COLUMN("count", "count", COUNT, count),
    COLUMN("host_ns", "host time", TIME, host_ns),
    COLUMN("startup_ns", NULL, TIME, startup_ns),
    COLUMN("operations", "launches", COUNT, usage.operations),
    COLUMN("borrowed", NULL, COUNT, usage.borrowed),
    COLUMN("launch_overhead_ns", "overhead", TIMES, usage.launch_ns),
    COLUMN("waiting_ns", NULL, TIMES, usage.waiting_ns),
    COLUMN("queue_ns", NULL, TIMES, usage.queue_ns),
    COLUMN("mean_queue_ns", "mean queue", TIMES, mean_queue_ns),
    COLUMN("exec_ns", NULL, TIMES, usage.exec_ns),
    COLUMN("gpu_busy_ns", "GPU busy", TIMES, gpu_busy_ns),
    COLUMN("gpu_span_ns", "GPU span", TIMES, gpu_span_ns),
    {0}};
#undef RECORD

#define RECORD struct timer
static const struct column timers[] = {
    COLUMN("clock", NULL, TEXT, clock),
    COLUMN("site", NULL, TEXT, start_site),
    COLUMN("stop_site", NULL, TEXT, stop_site),
    COLUMN("around", NULL, TEXT, around),
    COLUMN("count", "count", COUNT, all.count),
    COLUMN("read_ns", "read", TIME, all.read_ns),
    COLUMN("earlier_ns", "earlier work", TIME, all.earlier_ns),
    COLUMN("startup_ns", "start-up", TIME, all.startup_ns),
    COLUMN("running_ns", "left running", TIME, all.running_ns),
    COLUMN("own_ns", "own work", TIME, all.own_ns),
    {0}};
#undef RECORD

#define RECORD struct kernel
#define PHASE(key, heading, member) \
    COLUMN(key "_ns", heading, TIMES, member), \
    COLUMN(key "_median_ns", "median", TIME, steady.member.median), \
    COLUMN(key "_p95_ns", NULL, TIME, steady.member.p95), \
    COLUMN("first_" key "_ns", NULL, TIMES, first.member.amount)
static const struct column kernels[] = {
    COLUMN("kind", NULL, KIND, kind),
    COLUMN("name", NULL, TEXT, name),
    COLUMN("symbol", NULL, TEXT, symbol),
    COLUMN("count", "count", COUNT, count),
    NODES("nodes", "in graphs", nodes),
    COLUMN("first_count", NULL, COUNT, first.count),
    PHASE("launch_overhead", "launch overhead", overhead_ns),
    PHASE("queue", "queue", queue_ns),
    PHASE("exec", "execution", exec_ns),
    COLUMN("captured", NULL, COUNT, captured),
    COLUMN("failed", NULL, COUNT, failed),
    ADDED("grid", "grid", TEXT, footprint.grid),
    ADDED("block", NULL, TEXT, footprint.block),
    ADDED("other_grids", NULL, FLAG, has_other_grids),
    ADDED("registers", NULL, COUNT, footprint.registers),
    ADDED("shared_bytes", NULL, COUNT, footprint.shared_bytes),
    ADDED("resident_blocks", NULL, COUNT, footprint.resident_blocks),
    ADDED("multiprocessors", NULL, COUNT, footprint.multiprocessors),
    ADDED("gpu_multiprocessors", NULL, COUNT, footprint.gpu_multiprocessors),
    ADDED("occupancy_percent", "occupancy", PER_MILLE, footprint.occupancy_per_mille),
    ADDED("peer_wait_ns", NULL, TIME, peer_wait_ns),
    {0}};
#undef RECORD

#define RECORD struct graph_total
static const struct column graphs[] = {
    COLUMN("name", NULL, TEXT, name),
    COLUMN("symbol", NULL, TEXT, symbol),
    COLUMN("site", NULL, TEXT, site),
    COLUMN("instances", "made", COUNT, instances),
    COLUMN("count", "launches", COUNT, count),
    COLUMN("nodes", "nodes each", COUNT, nodes),
    COLUMN("gpu_span_ns", "GPU span", TIMES, span_ns),
    COLUMN("gpu_busy_ns", "busy", TIMES, busy_ns),
    COLUMN("gaps_ns", "gaps", TIMES, gaps_ns),
    COLUMN("holds", "holds", TALLY, holds),
    {0}};
#undef RECORD

#define RECORD struct calls
#define CALLS_NAMED COLUMN("kind", NULL, KIND, kind), COLUMN("api", NULL, TEXT, api)
#define CALLS_TIMED COLUMN("call_ns", "call time", TIMES, call_ns), COLUMN("blocked_ns", "blocked", TIMES, blocked_ns)
#define CALLS_NOT_RUN COLUMN("captured", NULL, COUNT, captured), COLUMN("failed", NULL, COUNT, failed)
static const struct column copies[] = {
    CALLS_NAMED,
    COLUMN("direction", NULL, TEXT, direction),
    COLUMN("tags", NULL, TAGS, tags),
    COLUMN("count", "count", COUNT, count),
    NODES("nodes", "in graphs", nodes),
    COLUMN("bytes", "bytes", BYTES, bytes),
    CALLS_TIMED,
    COLUMN("exec_ns", "execution", TIMES, exec_ns),
    CALLS_NOT_RUN,
    {0}};
static const struct column waits[] = {
    CALLS_NAMED,
    COLUMN("tags", NULL, TAGS, tags),
    COLUMN("count", "count", COUNT, count),
    CALLS_TIMED,
    COLUMN("waited_for", "waited for", TALLY, waited_for),
    CALLS_NOT_RUN,
    {0}};
static const struct column calls[] = {
    CALLS_NAMED,
    COLUMN("count", "count", COUNT, count),
    COLUMN("bytes", "bytes", BYTES, bytes),
    CALLS_TIMED,
    CALLS_NOT_RUN,
    {0}};
#undef RECORD

#define RECORD struct site_total
static const struct column sites[] = {
    COLUMN("site", NULL, TEXT, site),
    COLUMN("function", NULL, TEXT, function),
    COLUMN("file", NULL, TEXT, file),
    COLUMN("line", NULL, COUNT, line),
    COLUMN("count", "calls", COUNT, usage.calls),
    COLUMN("call_ns", "call time", TIMES, usage.call_ns),
    COLUMN("waiting_ns", "waiting", TIMES, usage.waiting_ns),
    COLUMN("operations", "launches", COUNT, usage.operations),
    COLUMN("borrowed", NULL, COUNT, usage.borrowed),
    COLUMN("launch_overhead_ns", "overhead", TIMES, usage.launch_ns),
    COLUMN("queue_ns", NULL, TIMES, usage.queue_ns),
    NODES("nodes", "in graphs", usage.nodes),
    COLUMN("exec_ns", "execution", TIMES, usage.exec_ns),
    {0}};
#undef RECORD

#define RECORD struct line_total
static const struct column lines[] = {
    ADDED("site", NULL, TEXT, site),
    ADDED("function", NULL, TEXT, function),
    ADDED("file", NULL, TEXT, file),
    ADDED("line", NULL, COUNT, line),
    ADDED("library_site", NULL, TEXT, library_site),
    ADDED("syncs", "syncs", COUNT, syncs),
    ADDED("launches", "launches", COUNT, launches),
    ADDED("exec_ns", "execution", TIMES, exec_ns),
    {0}};
#undef RECORD

#define RECORD struct idle_total
static const struct column idle[] = {
    COLUMN("cause", NULL, TEXT, cause),
    COLUMN("site", NULL, TEXT, site),
    COLUMN("function", NULL, TEXT, function),
    COLUMN("count", "pauses", COUNT, count),
    COLUMN("time_ns", "after warm-up", TIME, time_ns),
    COLUMN("startup_ns", "start-up", TIME, startup_ns),
    COLUMN("holder", "held by the", TEXT, holder),
    COLUMN("library_site", "in", TEXT, library_site),
    {0}};
#undef RECORD

#define RECORD struct member
static const struct column ranks[] = {
    COLUMN("rank", NULL, COUNT, rank),
    COLUMN("host", NULL, TEXT, host),
    COLUMN("pid", NULL, COUNT, pid),
    COLUMN("run", NULL, COUNT, run),
    COLUMN("role", NULL, TEXT, role),
    COLUMN("state", NULL, TEXT, state),
    COLUMN("path", NULL, TEXT, path),
    COLUMN("wall_ns", NULL, TIME, wall_ns),
    COLUMN("steady_ns", "time", TIME, steady_ns),
    COLUMN("own_ns", "own work", TIME, own_ns),
    COLUMN("peers_ns", "for others", TIME, peers_ns),
    COLUMN("host_ns", "host code", TIME, parts_ns[PART_HOST]),
    COLUMN("launch_overhead_ns", NULL, TIME, parts_ns[PART_LAUNCH]),
    COLUMN("waiting_ns", "for the GPU", TIME, parts_ns[PART_WAITING]),
    COLUMN("transfers_ns", NULL, TIME, parts_ns[PART_TRANSFERS]),
    COLUMN("gpu_busy_ns", "GPU busy", TIME, gpu_busy_ns),
    COLUMN("launches", NULL, COUNT, launches),
    ADDED("where", NULL, TEXT, where),
    {0}};
#undef RECORD

#define RECORD struct device_total
static const struct column devices[] = {
    COLUMN("rank", NULL, COUNT, rank),
    COLUMN("device", NULL, COUNT, device),
    COLUMN("host", NULL, TEXT, host),
    COLUMN("pid", NULL, COUNT, pid),
    COLUMN("path", NULL, TEXT, path),
    COLUMN("span_ns", "span", TIME, span_ns),
    COLUMN("busy_ns", NULL, TIME, busy_ns),
    COLUMN("idle_ns", "idle", TIME, idle_ns),
    COLUMN("compute_ns", "compute", TIME, compute_ns),
    COLUMN("communication_ns", "collectives", TIME, communication_ns),
    COLUMN("hidden_percent", "hidden", PER_MILLE, hidden_per_mille),
    COLUMN("exposed_ns", "exposed", TIME, exposed_ns),
    COLUMN("peer_wait_ns", "for others", TIME, peer_wait_ns),
    COLUMN("estimated", NULL, FLAG, is_estimated),
    {0}};
#undef RECORD

#define RECORD struct collective_total
static const struct column collectives[] = {
    COLUMN("name", NULL, TEXT, name),
    COLUMN("comm", NULL, TEXT, comm),
    COLUMN("site", NULL, TEXT, site),
    COLUMN("index", NULL, COUNT, index),
    COLUMN("ranks", NULL, COUNT, ranks),
    COLUMN("traced_ranks", NULL, COUNT, traced_ranks),
    COLUMN("lacks_ranks", NULL, FLAG, lacks_ranks),
    COLUMN("count", "count", COUNT, count),
    COLUMN("matched", "matched", COUNT, matched),
    COLUMN("bytes", NULL, SIZE, bytes),
    COLUMN("skew_ns", "skew", TIME, skew_ns),
    COLUMN("transfer_ns", "transfer", TIME, transfer_ns),
    COLUMN("bus_bytes_per_second", "bus", RATE, bus_bytes_per_second),
    COLUMN("hidden_percent", "hidden", PER_MILLE, hidden_per_mille),
    COLUMN("last_rank", "last rank", COUNT, last_rank),
    COLUMN("last_device", NULL, COUNT, last_device),
    COLUMN("steady_skew_ns", NULL, TIME, steady_skew_ns),
    COLUMN("worst_skew_ns", NULL, TIME, worst_skew_ns),
    COLUMN("worst_rank", NULL, COUNT, worst_rank),
    COLUMN("communication_ns", NULL, TIME, exec_ns),
    COLUMN("exposed_ns", NULL, TIME, exposed_ns),
    {0}};
#undef RECORD

#define RECORD struct step_row
static const struct column steps[] = {
    COLUMN("index", NULL, COUNT, index),
    COLUMN("start_ns", "start", TIME, start_ns),
    COLUMN("time_ns", "time", TIME, time_ns),
    COLUMN("gpu_busy_ns", "GPU busy", TIME, gpu_busy_ns),
    COLUMN("launches", "launches", COUNT, launches),
    COLUMN("slow", NULL, FLAG, is_slow),
    COLUMN("stage", NULL, TEXT, stage),
    COLUMN("path", NULL, TEXT, path),
    COLUMN("startup_ns", NULL, TIME, parts_ns[PART_STARTUP]),
    COLUMN("host_ns", NULL, TIME, parts_ns[PART_HOST]),
    COLUMN("launch_overhead_ns", NULL, TIME, parts_ns[PART_LAUNCH]),
    COLUMN("waiting_ns", NULL, TIME, parts_ns[PART_WAITING]),
    COLUMN("transfers_ns", NULL, TIME, parts_ns[PART_TRANSFERS]),
    COLUMN("allocation_ns", NULL, TIME, parts_ns[PART_ALLOCATION]),
    COLUMN("profiler_ns", NULL, TIME, parts_ns[PART_PROFILER]),
    ADDED("graph_gaps_ns", NULL, TIME, graph_gaps_ns),
    ADDED("exposed_ns", NULL, TIME, exposed_ns),
    ADDED("peer_wait_ns", NULL, TIME, peer_wait_ns),
    {"last_rank", "held up by rank", CELL_COUNT, true, NEEDS_STRAGGLER, offsetof(RECORD, last_rank)},
    ADDED("job", NULL, TEXT, job),
    ADDED("host", NULL, TEXT, host),
    ADDED("rank", NULL, COUNT, rank),
    ADDED("pid", NULL, COUNT, pid),
    ADDED("utc", NULL, UTC, unix_ns),
    ADDED("burst", NULL, COUNT, burst),
    {0}};
static const struct column interludes[] = {
    COLUMN("stage", NULL, TEXT, stage),
    COLUMN("after_step", NULL, COUNT, index),
    COLUMN("start_ns", "start", TIME, start_ns),
    COLUMN("time_ns", "time", TIME, time_ns),
    COLUMN("gpu_busy_ns", "GPU busy", TIME, gpu_busy_ns),
    COLUMN("launches", "launches", COUNT, launches),
    COLUMN("path", NULL, TEXT, path),
    {0}};
#undef RECORD

#define RECORD struct burst_row
static const struct column bursts[] = {
    COLUMN("index", NULL, COUNT, index),
    COLUMN("start_ns", NULL, TIME, start_ns),
    COLUMN("utc", NULL, UTC, unix_ns),
    COLUMN("time_ns", "recorded", TIME, time_ns),
    COLUMN("steps", "steps", COUNT, steps),
    COLUMN("first_step", NULL, COUNT, first_step),
    COLUMN("median_ns", "median", TIME, median_ns),
    COLUMN("p95_ns", "p95", TIME, p95_ns),
    COLUMN("slow_steps", "slow", COUNT, slow_steps),
    COLUMN("gpu_busy_percent", "GPU busy", PER_MILLE, gpu_busy_per_mille),
    COLUMN("launches", "launches each", COUNT, launches),
    COLUMN("estimated", NULL, FLAG, is_estimated),
    COLUMN("job", NULL, TEXT, job),
    COLUMN("host", NULL, TEXT, host),
    COLUMN("rank", NULL, COUNT, rank),
    COLUMN("path", NULL, TEXT, path),
    {0}};
#undef RECORD

#define RECORD struct loop_row
static const struct column loops[] = {
    COLUMN("level", NULL, TEXT, level),
    COLUMN("count", "count", COUNT, count),
    COLUMN("median_ns", "median", TIME, median_ns),
    COLUMN("turns", "in each outer one", COUNT, turns),
    {0}};
#undef RECORD

/* Each is spelled twice: with headings on the figures of the whole run, and on those of a step. */
#define RECORD struct portion
#define OF_ALL(member) all.member
#define OF_STEP(member) step.member
#define HEADED(heading) heading
#define BARE(heading) NULL
#define EFFORT(prefix, effort, heading, counted, waited) \
    COLUMN(prefix "count", heading(counted), COUNT, effort(count)), \
    COLUMN(prefix "operations", heading("launches"), COUNT, effort(usage.operations)), \
    NODES(prefix "nodes", heading("in graphs"), effort(usage.nodes)), \
    COLUMN(prefix "host_ns", heading("host time"), TIME, effort(host_ns)), \
    COLUMN(prefix "waits", heading(waited), COUNT, effort(waits)), \
    COLUMN(prefix "waiting_ns", heading("waiting"), TIMES, effort(usage.waiting_ns))
#define EXEC(prefix, effort, heading) COLUMN(prefix "exec_ns", heading, TIMES, effort(usage.exec_ns))
#define PASSES(prefix, effort, heading) \
    COLUMN(prefix "forward_host_ns", NULL, TIME, effort(forward_host_ns)), \
    COLUMN(prefix "backward_host_ns", NULL, TIME, effort(backward_host_ns)), \
    COLUMN(prefix "forward_exec_ns", heading("forward"), TIMES, effort(forward_exec_ns)), \
    COLUMN(prefix "backward_exec_ns", heading("backward"), TIMES, effort(backward_exec_ns))
#define OVERHEADS \
    COLUMN("launch_overhead_ns", NULL, TIMES, all.usage.launch_ns), \
    COLUMN("startup_ns", NULL, TIME, startup_ns)
#define PORTIONS(of_all, of_step, all_exec, counted) { \
    COLUMN("name", NULL, TEXT, name), \
    EFFORT("step_", OF_STEP, of_step, counted, "waits"), EXEC("step_", OF_STEP, of_step("GPU time")), \
    EFFORT("", OF_ALL, of_all, counted, "waits"), EXEC("", OF_ALL, all_exec), \
    OVERHEADS, {0}}
#define MODULES(of_all, of_step) { \
    COLUMN("name", NULL, TEXT, name), \
    COLUMN("class", NULL, TEXT, class_name), \
    COLUMN("depth", NULL, COUNT, depth), \
    COLUMN("layers", NULL, COUNT, layer_count), \
    EFFORT("step_", OF_STEP, of_step, NULL, NULL), EXEC("step_", OF_STEP, of_step("GPU time")), \
    PASSES("step_", OF_STEP, of_step), \
    EFFORT("", OF_ALL, of_all, NULL, NULL), EXEC("", OF_ALL, of_all("GPU time")), PASSES("", OF_ALL, of_all), \
    OVERHEADS, COLUMN("largest", "largest", TEXT, largest), {0}}
static const struct column phases[] = PORTIONS(HEADED, BARE, "GPU time", NULL);
static const struct column step_phases[] = PORTIONS(BARE, HEADED, "GPU in all", NULL);
static const struct column modules[] = MODULES(HEADED, BARE);
static const struct column step_modules[] = MODULES(BARE, HEADED);
static const struct column operators[] = PORTIONS(HEADED, BARE, "GPU time", "runs");
static const struct column step_operators[] = PORTIONS(BARE, HEADED, NULL, "runs");
#undef RECORD

#define SHEET(name, title, map, record, label, columns) \
    {name, title, offsetof(struct profile, map), offsetof(struct record, label), columns}
const struct sheet sheets[SHEET_COUNT] = {
    [SHEET_SPLIT] = SHEET("split", "Where the time went", slices, slice, words, split),
    [SHEET_FINDINGS] = SHEET("findings", "Findings", findings.list, finding, kind, findings),
    [SHEET_RANGES] = SHEET("ranges", "Ranges", model.ranges, range_total, path, ranges),
    [SHEET_TIMERS] = SHEET("timers", "Stopwatches", model.timers, timer, title, timers),
    [SHEET_KERNELS] = SHEET("kernels", "Kernels and graphs", model.kernels, kernel, label, kernels),
    [SHEET_COPIES] = SHEET("copies", "Copies and memsets", model.copies, calls, label, copies),
    [SHEET_WAITS] = SHEET("waits", "Waits", model.waits, calls, label, waits),
    [SHEET_SITES] = SHEET("sites", "Sites", model.sites, site_total, label, sites),
    [SHEET_CALLS] = SHEET("calls", "Calls", model.calls, calls, label, calls),
    [SHEET_OTHER_CALLS] = SHEET("other_calls", "Setup, memory and other calls", model.other_calls, calls, label, calls),
    [SHEET_RANKS] = SHEET("ranks", "Ranks, after warm-up", job.members, member, label, ranks),
    [SHEET_STEPS] = SHEET("steps", "Steps", steps.steps, step_row, label, steps),
    [SHEET_INTERLUDES] = SHEET("interludes", "Between and after the steps", steps.interludes, step_row, label, interludes),
    [SHEET_LOOPS] = SHEET("loops", "Loops", steps.loops, loop_row, level, loops),
    [SHEET_IDLE] = SHEET("idle", "Why the GPU was idle", model.idle, idle_total, label, idle),
    [SHEET_PHASES] = SHEET("phases", "Phases", model.breakdown.phases, portion, name, phases),
    [SHEET_MODULES] = SHEET("modules", "Modules", model.breakdown.modules, portion, label, modules),
    [SHEET_OPERATORS] = SHEET("operators", "Operators", model.breakdown.operators, portion, name, operators),
    [SHEET_GRAPHS] = SHEET("graphs", "Inside the graphs", model.graphs, graph_total, label, graphs),
    [SHEET_DEVICES] = SHEET("devices", "Devices", job.traffic.devices, device_total, label, devices),
    [SHEET_COLLECTIVES] = SHEET("collectives", "Collectives", job.traffic.collectives, collective_total, label, collectives),
    [SHEET_BURSTS] = SHEET("bursts", "Bursts", steps.bursts.rows, burst_row, label, bursts),
    [SHEET_LINES] = SHEET("lines", "Lines, and the libraries' lines behind them", model.lines, line_total, label, lines),
};
static const struct sheet step_sheets[] = {
    SHEET("phases", "Phases, a step", model.breakdown.phases, portion, name, step_phases),
    SHEET("modules", "Modules, a step", model.breakdown.modules, portion, label, step_modules),
    SHEET("operators", "Operators, a step", model.breakdown.operators, portion, name, step_operators),
};
/* clang-format on */

const struct sheet *sheet_for_people(const struct sheet *sheet, const struct profile *profile)
{
    enum sheet_id id = (enum sheet_id)(sheet - sheets);
    return is_breakdown(id) && profile->model.breakdown.steps ? &step_sheets[id - SHEET_PHASES]
                                                              : sheet;
}
