"""What the preload's own code costs a launching thread. It needs no GPU: see instant_launches.c."""

import os
import subprocess
import sys
from statistics import median

import workers
from figures import print_table

RUNS = 3
# Launching threads, and threads in all.
THREADS = {"1 thread": (1, 1), "Control: 1 thread beside 7 busy ones": (1, 8), "8 threads": (8, 8)}


def cost_ns(sample, route, threads, folder):
    done = subprocess.run(
        [workers.PROGRAMS / "instant_launches", route, *map(str, threads)],
        env=workers.environment(workers.syncprof(sample).env | {"LD_LIBRARY_PATH": ""}),
        cwd=folder,
        stdout=subprocess.PIPE,
        check=True,
    )
    meta = workers.take_closing_rows(folder / "trace.csv")
    if int(meta["dropped_rows"]) or int(meta["dropped_timings"]):
        sys.exit("the writer fell behind, which makes calls cheaper; use a quieter machine")
    return int(done.stdout)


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
