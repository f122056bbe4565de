"""What the preload's own code costs a launching thread. It needs no GPU: see instant_launches.c."""

import os
import sys
from statistics import median

import workers
from figures import print_table

RUNS = 3
# Launching threads, and threads in all.
THREADS = {"1 thread": (1, 1), "Control: 1 thread beside 7 busy ones": (1, 8), "8 threads": (8, 8)}


def cost_ns(sample, route, threads, folder):
    env = workers.syncprof(sample).env | {"LD_LIBRARY_PATH": ""}
    output = workers.output_of(["instant_launches", route, *threads], folder, env)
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
            [title, *(cell(sample, route, threads, folder) for threads in THREADS.values())]
            for title, sample, route in [
                ("`cuLaunchKernel`", 1, "driver"),
                ("`cudaLaunchKernel`, shared cudart", 1, "runtime"),
                ("The same, `SYNCPROF_SAMPLE=17`", 17, "runtime"),
            ]
        ],
    )
