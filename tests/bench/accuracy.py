"""Each launch's exec_ns against CUPTI's duration for the same launch in a run of its own.

Run beside syncprof, CUPTI would slow the launches that syncprof times. A second CUPTI run is the
control: it shows how far a kernel's time differs between runs.
"""

import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import mean, median
from typing import NamedTuple, Optional

import workers
from causality import impossible_times
from figures import percentile, print_table, with_interval
from gpu_case import work_rows
from harness import SYNCPROF, Trace
from judge import CALIBRATION_KERNEL, kernel_names, read_records

MARKER = "spin_kernel"
STEPS = 10
DOUBTS = {"upper_bound", "concurrent"}


class Launch(NamedTuple):
    name: str
    exec_ns: Optional[int]
    weight: int = 1
    doubted: bool = False
    start_ns: int = 0


class Run(NamedTuple):
    steps: list  # of lists of launches
    calibration: dict = {}
    impossible_times: int = 0


def in_steps(launches):
    steps = [[]]
    for launch in launches:
        if MARKER in launch.name:
            steps.append([])
        else:
            steps[-1].append(launch)
    return steps


def read_run(folder):
    """In call order. That differs between runs only where all threads launch the same kernel."""
    for path in folder.glob("cupti.*.tsv"):
        records = sorted(read_records(path), key=lambda record: record.correlation)
        kernels = (r for r in records if r.kind == "kernel" and r.name != CALIBRATION_KERNEL)
        return Run(in_steps(Launch(r.name, r.end_ns - r.start_ns) for r in kernels))
    trace = Trace(folder / "trace.csv")
    if int(trace.meta["dropped_timings"]) or "calibration" not in trace.meta:
        sys.exit(f"{folder.name} dropped timings or had no calibration; is the GPU in use?")
    names = kernel_names(trace)
    kernels = (row for row in work_rows(trace) if row.kind == "kernel")
    return Run(
        in_steps(
            Launch(names[r.symbol], r.exec_ns, r.weight or 1, bool(r.tags & DOUBTS), r.start_ns)
            for r in kernels
        ),
        trace.calibration(),
        len(impossible_times(trace)),
    )


def total_ns(launches):
    return sum(each.exec_ns * each.weight for each in launches if each.exec_ns is not None)


def errors_text(runs, truth):
    errors = []
    for steps in runs:
        for step, true_step in zip(steps, truth):
            if [each.name for each in step] != [each.name for each in true_step]:
                sys.exit("two runs launched different kernels, so they cannot be compared")
            errors += [abs(a.exec_ns - b.exec_ns) / 1000 for a, b in zip(step, true_step)]
    return f"{median(errors):.2f} / {percentile(errors, 95):.2f}"


def total_error(runs, truth):
    """As a share of the total, with its interval."""
    shares = [[total_ns(a) / total_ns(b) - 1 for a, b in zip(steps, truth)] for steps in runs]
    return with_interval(lambda each: mean(map(mean, each)), shares)


def percent_text(figure):
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * value for value in figure))


def reported_total(path, steps):
    """What the report says of those steps' kernels: its estimate, and the ends of its interval."""
    times = [each.start_ns for step in steps for each in step]
    span = "--from", f"{min(times)}ns", "--to", f"{max(times) + 1}ns"
    command = SYNCPROF, "report", path, "--format=json", "--limit=1", *span
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return [report["totals"]["kernel_exec"][key] for key in ("total_ns", "low_ns", "high_ns")]


def interval_cells(truth, auto, paths):
    """The median of the workers' intervals, as shares of the truth, and how many hold it."""
    true_ns = sum(map(total_ns, truth))
    totals = [reported_total(path, steps) for path, steps in zip(paths, auto)]
    if any(None in each for each in totals):
        return ["none", "-"]
    _, low, high = (100 * (median(each) / true_ns - 1) for each in zip(*totals))
    held = sum(low_ns <= true_ns <= high_ns for _, low_ns, high_ns in totals)
    return [f"{low:+.1f} to {high:+.1f}", f"{held} of {len(totals)}"]


def table_row(workload, truth, control, ours, auto):
    true_launches = sum(truth, [])
    error = total_error(ours, truth)
    sampled = [each.exec_ns is not None for steps in auto for step in steps for each in step]
    return [
        workload.title,
        f"{median(each.exec_ns for each in true_launches) / 1000:.1f}",
        errors_text(ours, truth),
        errors_text(control, truth),
        f"{100 * mean(each.doubted for steps in ours for step in steps for each in step):.0f}",
        percent_text(error),
        f"{error[0] * total_ns(true_launches) / len(true_launches) / 1000:+.2f}",
        f"{100 * total_error(control, truth)[0]:+.1f}",
        percent_text(total_error(auto, truth)),
        f"{1 / mean(sampled):.0f}",
    ]


def measure(workloads, copies, folder):
    """The table's rows, and the traced runs."""
    tools = {("cupti", 0): workers.CUPTI, ("control", 0): workers.CUPTI}
    for copy in range(copies):
        tools |= {("syncprof", copy): workers.syncprof(1), ("auto", copy): workers.syncprof("auto")}
    with workers.started(workloads, tools, folder) as team:
        for workload in workloads:
            for worker in team.values():
                for _ in range(STEPS):
                    worker.step(workload.command)
        for worker in team.values():
            worker.finish()
    with ProcessPoolExecutor() as pool:
        runs = dict(zip(team, pool.map(read_run, [worker.folder for worker in team.values()])))

    def steps_of(tool, index):
        first = -STEPS * (len(workloads) - index)
        return [run.steps[first:][:STEPS] for (name, _), run in runs.items() if name == tool]

    rows = []
    sampled_traces = [team["auto", copy].folder / "trace.csv" for copy in range(copies)]
    for index, workload in enumerate(workloads):
        others = (steps_of(tool, index) for tool in ("control", "syncprof", "auto"))
        (truth,) = steps_of("cupti", index)
        intervals = interval_cells(truth, steps_of("auto", index), sampled_traces)
        rows.append(table_row(workload, truth, *others) + intervals)
    return rows, [run for run in runs.values() if run.calibration]


def run(options, folder):
    rows, traced = [], []
    wanted = [workload for workload in options.workloads if not workload.is_shape]
    for index, workloads in enumerate(workers.by_program(wanted)):
        more_rows, more_traced = measure(workloads, options.workers, folder / str(index))
        rows += more_rows
        traced += more_traced
    print_table(
        f"Kernel times against CUPTI: {STEPS} steps, {options.workers} workers a mode",
        [
            "Workload",
            "Median kernel, us",
            "Error, median / p95, us",
            "Control",
            "Tagged, %",
            "Error of the total, %",
            "The same, us a launch",
            "Control, %",
            "`auto`: error of the total, %",
            "`auto` timed 1 in",
            "Its reported interval, %",
            "Holds CUPTI's total",
        ],
        rows,
    )
    values = {key: [each.calibration[key] for each in traced] for key in traced[0].calibration}
    print_table(
        f"Calibration in those {len(traced)} processes",
        list(values),
        [[f"{min(each):,} to {max(each):,}" for each in values.values()]],
    )
    print(f"\nImpossible times in their traces: {sum(each.impossible_times for each in traced)}")
