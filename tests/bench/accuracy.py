"""Each launch's exec_ns against CUPTI's duration for the same launch in a run of its own.

Run beside syncprof, CUPTI would slow the launches that syncprof times. A second CUPTI run is the
control: it shows how far a kernel's time differs between runs.
"""

import sys
from statistics import median
from typing import NamedTuple, Optional

import workers
from causality import impossible_times
from figures import percentile, print_table
from gpu_case import work_rows
from harness import Trace
from judge import CALIBRATION_KERNEL, kernel_names, read_records

MARKER = "spin_kernel"
STEPS = 10


class Launch(NamedTuple):
    name: str
    exec_ns: Optional[int]
    weight: int = 1


def launches_in_trace(trace):
    """In call order. That differs between runs only where all threads launch the same kernel."""
    names = kernel_names(trace)
    for row in work_rows(trace):
        if row.kind == "kernel":
            yield Launch(names[row.symbol], row.exec_ns, row.weight or 1)


def launches_in_records(folder):
    (path,) = folder.glob("cupti.*.tsv")
    for record in sorted(read_records(path), key=lambda record: record.correlation):
        if record.kind == "kernel" and record.name != CALIBRATION_KERNEL:
            yield Launch(record.name, record.end_ns - record.start_ns)


def last_steps(launches, workloads):
    """The launches of each workload's measured steps."""
    steps = [[]]
    for launch in launches:
        if MARKER in launch.name:
            steps.append([])
        else:
            steps[-1].append(launch)
    steps = steps[-STEPS * len(workloads) :]
    return [sum(steps[i : i + STEPS], []) for i in range(0, len(steps), STEPS)]


def total_ns(launches):
    return sum(each.exec_ns * each.weight for each in launches if each.exec_ns is not None)


def errors_text(launches, truth):
    if [each.name for each in launches] != [each.name for each in truth]:
        sys.exit("two runs launched different kernels, so they cannot be compared")
    if any(each.exec_ns is None for each in launches):
        sys.exit("some launches were not timed: see dropped_timings in the trace")
    errors = [abs(ours.exec_ns - true.exec_ns) / 1000 for ours, true in zip(launches, truth)]
    return f"{median(errors):.2f} / {percentile(errors, 95):.2f}"


def total_text(launches, truth):
    excess_ns = total_ns(launches) - total_ns(truth)
    return f"{excess_ns / total_ns(truth):+.1%}, {excess_ns / len(truth) / 1000:+.2f} us"


def table_row(workload, truth, control, ours, auto):
    timed = sum(each.exec_ns is not None for each in auto)
    return [
        workload.title,
        f"{len(truth):,}",
        f"{median(each.exec_ns for each in truth) / 1000:.1f}",
        errors_text(ours, truth),
        total_text(ours, truth),
        f"{total_ns(auto) / total_ns(truth) - 1:+.1%}, 1 in {len(auto) / max(timed, 1):.0f}",
        f"{errors_text(control, truth)}; {total_ns(control) / total_ns(truth) - 1:+.1%}",
    ]


def measure(workloads, folder):
    tools = {"cupti": workers.CUPTI, "control": workers.CUPTI}
    tools |= {"syncprof": workers.syncprof(1), "auto": workers.syncprof("auto")}
    with workers.started(workloads, tools, folder) as team:
        for worker in team.values():
            for workload in workloads:
                for _ in range(STEPS):
                    worker.step(workload.command)
            worker.finish()
    traces = [Trace(folder / name / "trace.csv") for name in ("syncprof", "auto")]
    runs = [launches_in_records(folder / name) for name in ("cupti", "control")]
    runs += map(launches_in_trace, traces)
    rows = list(map(table_row, workloads, *(last_steps(run, workloads) for run in runs)))
    return rows, [
        [trace.meta.get("calibration", "none"), len(impossible_times(trace))] for trace in traces
    ]


def run(options, folder):
    rows, calibrations = [], []
    for index, workloads in enumerate(workers.by_program(options.workloads)):
        more_rows, more_calibrations = measure(workloads, folder / str(index))
        rows += more_rows
        calibrations += more_calibrations
    print_table(
        "Kernel times against CUPTI",
        [
            "Workload",
            "Launches",
            "Median kernel, us",
            "Error, median / p95, us",
            "Error of the total, and a launch",
            "`auto`: error of the total, launches timed",
            "Control: median / p95; total",
        ],
        rows,
    )
    print_table("The traced processes", ["`calibration`", "Impossible times"], calibrations)
