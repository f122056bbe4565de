"""How near a finding's `saving_ns` comes to what its remedy really saves."""

import json
import subprocess
from pathlib import Path
from statistics import median

import workers
from figures import print_table
from harness import MS, SYNCPROF, full_environment

PROGRAMS = {
    "CUDA": (workers.PROGRAMS / "remedies",),
    "PyTorch": ("python3", Path(__file__).resolve().parent / "workloads" / "remedies.py"),
}
REMEDIES = {
    "wait": ("Remove a wait", "frequent_sync"),
    "batch": ("Batch a loop", "launch_bound"),
    "graph": ("Graph a loop", "launch_bound"),
    "pin": ("Pin a buffer", "pageable_copy"),
}


def profiled(trace, *command):
    """What the program's own stopwatch read, and the report."""
    words = [SYNCPROF, "run", "--quiet", "-o", trace, "--", *command]
    loop_ns = int(subprocess.check_output(words, env=full_environment({})).split()[0])
    return loop_ns, json.loads(
        subprocess.check_output([SYNCPROF, "report", trace, "--format=json"])
    )


def measure(program, remedy, trace):
    """The loop's time as it is, as predicted and once fixed; then the last two for the process."""
    before_ns, before = profiled(f"{trace}.csv", *program, remedy)
    after_ns, after = profiled(f"{trace}-fixed.csv", *program, remedy, "--fixed")
    kind = REMEDIES[remedy][1]
    saving_ns = next((f["saving_ns"] for f in before["findings"] if f["kind"] == kind), 0)
    walls_ns = before["totals"]["wall_ns"] - saving_ns, after["totals"]["wall_ns"]
    return before_ns, before_ns - saving_ns, after_ns, *walls_ns


def error_text(pairs):
    errors = sorted(100 * (predicted / measured - 1) for predicted, measured in pairs)
    return f"{median(errors):+.0f} ({errors[0]:+.0f} to {errors[-1]:+.0f})"


def run(options, folder):
    folder.mkdir(parents=True)
    rows = []
    for remedy, (title, _) in REMEDIES.items():
        for name, program in PROGRAMS.items():
            traces = (folder / f"{remedy}-{name}-{n}" for n in range(options.workers))
            runs = [measure(program, remedy, trace) for trace in traces]
            loops = (f"{median(run[i] for run in runs) / MS:.0f}" for i in range(3))
            errors = error_text(run[1:3] for run in runs), error_text(run[3:] for run in runs)
            rows.append([title, name, *loops, *errors])
    print_table(
        f"Predicted against measured time: median (range) of {options.workers} pairs of runs",
        ["Remedy", "Program", "Loop, ms", "Predicted", "Fixed", "Error, %", "Whole process, %"],
        rows,
    )
