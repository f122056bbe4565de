"""How much each tool slows each workload, by the paired method of docs/overhead.md."""

import json
import random
from collections import defaultdict
from statistics import median

import workers
from figures import interval_text, print_table, slowdown, with_interval

COLUMNS = "control", "syncprof", "auto", "nsys", "torch.profiler"
PEERS = "nsys", "torch.profiler"


def tools_for(program, copies):
    """By name and copy. torch.profiler gets one worker, as it takes long to stop after a step."""
    tools = {
        "plain": workers.PLAIN,
        "control": workers.PLAIN,
        "syncprof": workers.syncprof(1),
        "auto": workers.syncprof("auto"),
        "nsys": workers.nsys(),
    }
    team = {(name, copy): tool for copy in range(copies) for name, tool in tools.items() if tool}
    if program == workers.TORCH_WORKER:
        team["torch.profiler", 0] = workers.TORCH_PROFILER
    return team


def cut_corners(worker):
    """Dropping rows, or having no calibration, would make syncprof look cheaper than it is."""
    worker.finish()
    meta = workers.take_closing_rows(worker.folder / "trace.csv")
    return workers.dropped_work(meta) or "gpu_cost_ns" not in meta


def paired_steps(team, command, rounds):
    """By tool, then worker, then round: the time of its step, and of the plain step beside it."""
    plain = [worker for (name, _), worker in team.items() if name == "plain"]
    others = [key for key in team if key[0] != "plain"]
    pairs = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for name, copy in random.sample(others, len(others)):
            pair = team[name, copy], random.choice(plain)
            took_ns = {worker: worker.step(command) for worker in random.sample(pair, 2)}
            pairs[name][copy].append([took_ns[worker] for worker in pair])
    return {name: list(copies.values()) for name, copies in pairs.items()}


def measure(workloads, options, folder):
    with workers.started(
        workloads, tools_for(workloads[0].program, options.workers), folder
    ) as team:
        pairs = {each.title: paired_steps(team, each.command, options.rounds) for each in workloads}
        ours = [worker for (name, _), worker in team.items() if name in ("syncprof", "auto")]
        invalid = [worker.folder.name for worker in ours if cut_corners(worker)]
    note = f" (INVALID: {', '.join(invalid)} dropped work or had no calibration)" * bool(invalid)
    return {title + note: steps for title, steps in pairs.items()}


def share_of_cheaper_peer(ours, *peers):
    return (slowdown(ours) - 1) / max(min(map(slowdown, peers)) - 1, 1e-9)


def table_row(title, pairs):
    ratios = {
        name: [[ns / plain_ns for ns, plain_ns in worker] for worker in copies]
        for name, copies in pairs.items()
    }

    def cell(statistic, *names):
        if not all(name in ratios for name in names):
            return "-"
        return interval_text(with_interval(statistic, *(ratios[name] for name in names)))

    plain_ns = median(ns for worker in pairs["control"] for _, ns in worker)
    return [
        title,
        f"{plain_ns / 1e6:.0f}",
        *(cell(slowdown, name) for name in COLUMNS),
        cell(share_of_cheaper_peer, "syncprof", *PEERS),
    ]


def run(options, folder):
    folder.mkdir(parents=True)
    pairs = {}
    wanted = [workload for workload in options.workloads if not workload.held_out]
    for index, workloads in enumerate(workers.by_program(wanted)):
        pairs |= measure(workloads, options, folder / str(index))
    (folder / "step_times_ns.json").write_text(json.dumps(pairs))
    print_table(
        f"Slowdown (interval): {options.rounds} rounds, {options.workers} workers a tool",
        ["Workload", "Plain step, ms", *COLUMNS, "Added time, syncprof / cheaper peer"],
        [table_row(*entry) for entry in pairs.items()],
    )
