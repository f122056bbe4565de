"""How much each tool slows each workload, by the paired method of docs/internals/overhead.md."""

import json
import random
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import NamedTuple

import workers
from figures import interval_text, print_table, slowdown, with_interval

SHUT = workers.syncprof(1, timing="cupti", window="profiler")

TORCH = "tiny", "encoder", "resnet"
BURST_SHARE = 1 / 30  # of the time, as with --every 60s --duration 2s
IN_BURST = workers.syncprof(1, explaining=True)
IN_BURST.env["SYNCPROF_CLOCKS"] = 1
# So few of its steps fall in a burst that its median is that between them.
IN_BURSTS = workers.Tool(IN_BURST.env | {"SYNCPROF_EVERY": "1500ms", "SYNCPROF_DURATION": "50ms"})


class Column(NamedTuple):
    heading: str
    tool: workers.Tool
    only: tuple = ()  # the workloads that it runs, if not all

    def runs(self, workload):
        return not self.only or workload in (workers.WORKLOADS[name] for name in self.only)


COLUMNS = {
    "control": Column("Control", workers.PLAIN),
    "events": Column("Events", workers.syncprof(1)),
    "auto": Column("`--sample auto`", workers.syncprof("auto")),
    "cupti": Column("`--timing cupti`", workers.syncprof(1, timing="cupti")),
    "nsys": Column("nsys", workers.nsys()),
    "torch.profiler": Column("torch.profiler", workers.TORCH_PROFILER, TORCH),
    "hooks": Column("`--sample 0`", workers.syncprof(0), ("empty", "empty8")),
    "cupti-auto": Column(
        "CUPTI, `--sample auto`", workers.syncprof("auto", timing="cupti"), ("graph",)
    ),
    "shut": Column("CUPTI, window never opened", SHUT, ("empty", "graph")),
    "shut-again": Column(
        "CUPTI, window shut again", SHUT._replace(warms_up_in_window=True), ("empty", "graph")
    ),
    "in-burst": Column("In a burst", IN_BURST, TORCH),
    "between-bursts": Column("Between bursts", IN_BURSTS, TORCH),
}
TABLES = {
    "Slowdown": ("control", "events", "auto", "cupti", "nsys", "torch.profiler"),
    "Slowdown when less is recorded": ("hooks", "cupti-auto", "shut", "shut-again"),
}


def tools_for(workloads, options):
    """By name and copy. torch.profiler gets one worker, as it takes long to stop after a step."""
    team = {("plain", copy): workers.PLAIN for copy in range(options.workers)}
    for name in options.tools or COLUMNS:
        column = COLUMNS[name]
        if column.tool and any(map(column.runs, workloads)):
            copies = 1 if name == "torch.profiler" else options.workers
            team |= {(name, copy): column.tool for copy in range(copies)}
    return team


def cut_corners(tool, meta):
    """What made one of syncprof's workers look cheaper than it is, or None."""
    if lost := workers.dropped_work(meta):
        return f"lost work: {lost}"
    if tool.env["SYNCPROF_TIMING"] == "events":
        return None if "gpu_cost_ns" in meta else "had no calibration"
    if tool.warms_up_in_window != ("window_close" in meta):
        return "had the wrong windows"
    # A window that never opens need not load CUPTI.
    has_cupti = "cupti" in meta or (tool == SHUT and "lacks" not in meta)
    return None if has_cupti and "cupti_until" not in meta else "fell back to events"


def fault_of(worker):
    try:
        worker.finish()
    except SystemExit as failure:  # the other tools' figures still hold
        return str(failure)
    return cut_corners(worker.tool, workers.take_meta_rows(worker.folder / "trace.csv"))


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
    """The steps by workload and tool, and what is wrong with each tool that is invalid."""
    steps = {}
    with workers.started(workloads, tools_for(workloads, options), folder) as team:
        for each in workloads:
            if not team["plain", 0].step(each.command):
                print(f"{each.title} was not measured: it needs sm_90 or later", file=sys.stderr)
                continue
            names = ["plain", *(name for name, column in COLUMNS.items() if column.runs(each))]
            part = {key: worker for key, worker in team.items() if key[0] in names}
            steps[each.title] = paired_steps(part, each.command, options.rounds)
        ours = {key: worker for key, worker in team.items() if "LD_PRELOAD" in worker.tool.env}
        with ThreadPoolExecutor() as pool:
            faults = zip(ours, pool.map(fault_of, ours.values()))
            return steps, {name: fault for (name, _), fault in faults if fault}


def share_of_cheaper_peer(ours, *peers):
    return (slowdown(ours) - 1) / max(min(map(slowdown, peers)) - 1, 1e-9)


def slowdown_in_bursts(inside, between):
    return 1 / (BURST_SHARE / slowdown(inside) + (1 - BURST_SHARE) / slowdown(between))


class Row:
    """One workload's figures, as cells."""

    def __init__(self, title, pairs, faults):
        self.title, self.faults = title, faults
        self.plain_ns = median(ns for tool in pairs.values() for each in tool for _, ns in each)
        self.ratios = {
            name: [[ns / plain_ns for ns, plain_ns in worker] for worker in copies]
            for name, copies in pairs.items()
        }

    def has(self, *names):
        return all(name in self.ratios for name in names)

    def figure(self, statistic, *names):
        return with_interval(statistic, *(self.ratios[name] for name in names))

    def cell(self, statistic, *names, text=interval_text):
        if not self.has(*names):
            return "-"
        return text(self.figure(statistic, *names)) + " INVALID" * (names[0] in self.faults)

    def share(self, name, *peers):
        """There is none of a time that may be 0."""
        peers = [peer for peer in peers if self.has(peer)]
        adds = peers and all(self.figure(slowdown, peer)[1] > 1 for peer in peers)
        return self.cell(share_of_cheaper_peer, name, *peers) if adds else "-"

    def against_peers(self):
        def verdict(figure):
            answer = "yes" if figure[1] > 0 else "no"
            return "{}: {:+.3f} ({:+.3f} to {:+.3f})".format(answer, *figure)

        return [
            self.title,
            self.share("events", "nsys", "torch.profiler"),
            self.share("cupti", "nsys"),
            self.cell(lambda a, b: slowdown(a) - slowdown(b), "cupti", "nsys", text=verdict),
        ]


def print_tables(rows, options):
    for title, names in TABLES.items():
        if names := [name for name in names if any(row.has(name) for row in rows)]:
            print_table(
                f"{title} (interval): {options.rounds} rounds, {options.workers} workers a tool",
                ["Workload", "Plain step, ms", *(COLUMNS[name].heading for name in names)],
                [
                    [row.title, f"{row.plain_ns / 1e6:.1f}"]
                    + [row.cell(slowdown, name) for name in names]
                    for row in rows
                    if any(map(row.has, names))
                ],
            )
    names = "in-burst", "between-bursts"
    if in_bursts := [row for row in rows if row.has(*names)]:
        print_table(
            "Slowdown with `--every 60s --duration 2s`",
            ["Workload", *(COLUMNS[name].heading for name in names), "Overall"],
            [
                [row.title, *(row.cell(slowdown, name) for name in names)]
                + [
                    row.cell(
                        slowdown_in_bursts, *names, text="{0[0]:.3f} ({0[1]:.3f}-{0[2]:.3f})".format
                    )
                ]
                for row in in_bursts
            ],
        )
    if any(row.has("nsys") for row in rows):
        headings = "Added time, events / cheaper peer", "Added time, CUPTI / nsys"
        print_table(
            "Against the peers",
            ["Workload", *headings, "CUPTI slower than nsys beyond the interval"],
            [row.against_peers() for row in rows],
        )


def run(options, folder):
    folder.mkdir(parents=True)
    steps, rows = {}, []
    wanted = [workload for workload in options.workloads if not workload.held_out]
    for index, workloads in enumerate(workers.by_program(wanted)):
        more, faults = measure(workloads, options, folder / str(index))
        for name, fault in faults.items():
            print(f"INVALID: {name} on {workloads[0].program[-1].name} {fault}")
        rows += [Row(title, pairs, faults) for title, pairs in more.items() if pairs]
        steps |= more
        (folder / "step_times_ns.json").write_text(json.dumps(steps))
    print_tables(rows, options)
