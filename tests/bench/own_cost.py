"""What the preload's own code costs a launching thread. It needs no GPU: see instant_launches.c."""

import os
import sys
from pathlib import Path
from statistics import median

import workers
from figures import print_table
from harness import BUILD

RUNS = 3
# Launching threads, and threads in all.
THREADS = {"1 thread": (1, 1), "Control: 1 thread beside 7 busy ones": (1, 8), "8 threads": (8, 8)}
PYTHON = (
    sys.executable,
    Path(__file__).resolve().parent / "workloads" / "python_launches.py",
    BUILD / "tests" / "sites" / "libpython_launches.so",
)
CALLERS = {
    "Native": ["instant_launches", "driver"],
    "Python": [*PYTHON, 0, "driver"],
    "Python, under 40 frames of a library": [*PYTHON, 40, "driver"],
    "A thread that borrows": [*PYTHON, 3, "driver", 1, 1],
}


def cost_ns(sample, command, folder, sites=1):
    env = workers.syncprof(sample).env | {"LD_LIBRARY_PATH": "", "SYNCPROF_SITES": sites}
    output = workers.output_of(command, folder, env)
    if workers.dropped_work(workers.take_closing_rows(folder / "trace.csv")):
        sys.exit("the writer fell behind, which makes calls cheaper; use a quieter machine")
    return int(output)


def cell(*arguments):
    costs = [cost_ns(*arguments) for _ in range(RUNS)]
    return f"{median(costs)} ({min(costs)}-{max(costs)})"


def run(_options, folder):
    folder.mkdir(parents=True)
    print_table(
        f"Own code, ns a launch: median (range) of {RUNS} runs on {os.cpu_count()} CPUs",
        ["Launch", *THREADS],
        [
            [
                title,
                *(cell(sample, ["instant_launches", route, *n], folder) for n in THREADS.values()),
            ]
            for title, sample, route in [
                ("`cuLaunchKernel`", 1, "driver"),
                ("`cudaLaunchKernel`, shared cudart", 1, "runtime"),
                ("The same, `SYNCPROF_SAMPLE=17`", 17, "runtime"),
            ]
        ],
    )
    print_table(
        f"The same by caller, `SYNCPROF_SAMPLE=17`, Python {sys.version.split()[0]}",
        ["Caller", "`SYNCPROF_SITES=0`", "With sites"],
        [
            [title, *(cell(17, command, folder, sites) for sites in (0, 1))]
            for title, command in CALLERS.items()
        ],
    )
