"""What context and idle time add to the slowdown and to the trace, by the method of overhead.py."""

import overhead
import workers
from figures import interval_text, print_table, slowdown, with_interval

TOOLS = {
    "plain": workers.PLAIN,
    "neither": workers.syncprof(1),
    "both": workers.syncprof(1, explaining=True),
    "auto": workers.syncprof("auto"),
    "auto-both": workers.syncprof("auto", explaining=True),
}
PEER = "torch.profiler"


def added(with_both, without):
    return slowdown(with_both) - slowdown(without)


def table_row(title, pairs):
    ratios = {
        name: [[ns / plain_ns for ns, plain_ns in worker] for worker in copies]
        for name, copies in pairs.items()
    }
    cells = [
        (slowdown, "neither"),
        (added, "both", "neither"),
        (slowdown, "auto"),
        (added, "auto-both", "auto"),
        (slowdown, PEER),
        (overhead.share_of_cheaper_peer, "both", PEER),
    ]
    figures = (with_interval(of, *(ratios[name] for name in names)) for of, *names in cells)
    return [title, *map(interval_text, figures)]


def trace_bytes(worker):
    worker.finish()
    return (worker.folder / "trace.csv").stat().st_size


def run(options, folder):
    workloads = [
        each
        for each in options.workloads
        if each.program == workers.TORCH_WORKER and not each.held_out
    ]
    tools = {(name, copy): tool for copy in range(options.workers) for name, tool in TOOLS.items()}
    tools[PEER, 0] = workers.TORCH_PROFILER_WITH_STACKS
    with workers.started(workloads, tools, folder) as team:
        rows = [
            table_row(each.title, overhead.paired_steps(team, each.command, options.rounds))
            for each in workloads
        ]
        growth = trace_bytes(team["both", 0]) / trace_bytes(team["neither", 0]) - 1
    headings = "Neither", "Both add", "`--sample auto`", "Both add", "torch.profiler, with stacks"
    print_table(
        f"Slowdown (interval): {options.rounds} rounds, {options.workers} workers a tool",
        ["Workload", *headings, "Added time, both / torch.profiler"],
        rows,
    )
    print(f"The trace grew by {growth:.1%}.")
