"""How much each tool slows each workload, by the paired method of docs/overhead.md."""

import json
import random
import sys
from collections import defaultdict
from statistics import median

import workers
from figures import interval_text, paired_ratio, print_table, with_interval

COLUMNS = "control", "syncprof", "auto", "nsys", "torch.profiler"
PEERS = "nsys", "torch.profiler"


def tools_for(program):
    tools = {
        "plain": workers.PLAIN,
        "control": workers.PLAIN,
        "syncprof": workers.syncprof(1),
        "auto": workers.syncprof("auto"),
        "nsys": workers.nsys(),
        "torch.profiler": program == workers.TORCH_WORKER and workers.TORCH_PROFILER,
    }
    return {name: tool for name, tool in tools.items() if tool}


def check_nothing_was_dropped(worker):
    """Dropping rows, or having no calibration, would make syncprof look cheaper than it is."""
    worker.finish()
    meta = workers.take_closing_rows(worker.folder / "trace.csv")
    if int(meta["dropped_rows"]) or int(meta["dropped_timings"]) or "gpu_cost_ns" not in meta:
        print(f"{worker.folder.name} did not do all of its work: {meta}", file=sys.stderr)


def measure(workloads, options, folder):
    """Maps each workload's title, then each tool, to its workers' step times."""
    tools = tools_for(workloads[0].program)
    copies = {(name, copy): tools[name] for copy in range(options.workers) for name in tools}
    times = {}
    with workers.started(workloads, copies, folder) as team:
        for workload in workloads:
            steps = defaultdict(list)
            for _ in range(options.rounds):
                for key in random.sample(list(team), len(team)):
                    steps[key].append(team[key].step(workload.command))
            times[workload.title] = {
                name: [steps[name, copy] for copy in range(options.workers)] for name in tools
            }
        for (name, _), worker in team.items():
            if name in ("syncprof", "auto"):
                check_nothing_was_dropped(worker)
    return times


def share_of_cheaper_peer(plain, ours, *peers):
    cheapest = min(paired_ratio(peer, plain) for peer in peers)
    return (paired_ratio(ours, plain) - 1) / max(cheapest - 1, 1e-9)


def table_row(title, times):
    plain = times["plain"]
    cells = [title, f"{median(map(median, plain)) / 1e6:.1f}"]
    for name in COLUMNS:
        measured = name in times
        cells.append(
            interval_text(with_interval(paired_ratio, times[name], plain)) if measured else "-"
        )
    if not all(peer in times for peer in PEERS):
        return [*cells, "-"]
    peers = [times[peer] for peer in PEERS]
    return [
        *cells,
        interval_text(with_interval(share_of_cheaper_peer, plain, times["syncprof"], *peers)),
    ]


def run(options, folder):
    times = {}
    for index, workloads in enumerate(workers.by_program(options.workloads)):
        times |= measure(workloads, options, folder / str(index))
    (folder / "step_times_ns.json").write_text(json.dumps(times))
    print_table(
        f"Slowdown, with 95% intervals: {options.rounds} rounds, {options.workers} workers a tool",
        ["Workload", "Plain step, ms", *COLUMNS, "Added time, syncprof / cheaper peer"],
        [table_row(*entry) for entry in times.items()],
    )
