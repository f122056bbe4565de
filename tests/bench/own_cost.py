"""What the preload's own code costs a launching thread. It needs no GPU: see instant_launches.c."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median

import workers
from figures import print_table
from harness import BUILD

RUNS = 3
# Launching threads, and threads in all.
THREADS = {"1 thread": (1, 1), "Control: 1 thread beside 7 busy ones": (1, 8), "8 threads": (8, 8)}
WORKLOADS = Path(__file__).resolve().parent / "workloads"
PYTHON = (
    sys.executable,
    WORKLOADS / "python_launches.py",
    BUILD / "tests" / "sites" / "libpython_launches.so",
)
CALLERS = {
    "Native": ["instant_launches", "driver"],
    "Python": [*PYTHON, 0, "driver"],
    "Python, under 40 frames of a library": [*PYTHON, 40, "driver"],
    "A thread that borrows": [*PYTHON, 3, "driver", 1, 1],
}
HOST_CALLS = BUILD / "tests" / "preload" / "host_calls"
DRIVER = BUILD / "tests" / "fake" / "fake_driver" / "libcuda.so.1"
READS_AND_RANGES = {
    "`clock_gettime` by a library": [HOST_CALLS, "library"],
    "`clock_gettime` by the user": [HOST_CALLS, "clock_gettime"],
    "`gettimeofday` by the user": [HOST_CALLS, "gettimeofday"],
    "`std::chrono::steady_clock::now`": [HOST_CALLS, "chrono"],
    "`time.perf_counter`": [sys.executable, WORKLOADS / "python_clock.py", DRIVER],
    "A push and its pop": [HOST_CALLS, "range"],
}
CLOCK_SETTINGS = {
    "Without syncprof": {"LD_PRELOAD": ""},
    "Clocks off": {"SYNCPROF_CLOCKS": 0},
    "Clocks on": {"SYNCPROF_CLOCKS": 1},
    "Clocks on, window shut": {"SYNCPROF_CLOCKS": 1, "SYNCPROF_WINDOW": "range:absent"},
}
WINDOW_SHUT = {"SYNCPROF_WINDOW": "profiler"}
NO_SITES = {"SYNCPROF_SITES": 0}
UNAVAILABLE = 77


def cost_ns(sample, command, folder, settings=None):
    """None if work was dropped, which makes calls cheaper."""
    env = workers.syncprof(sample).env | {"LD_LIBRARY_PATH": ""} | (settings or {})
    # Those with a shut window would each say that it never opened.
    quiet = {"stderr": subprocess.DEVNULL} if "SYNCPROF_WINDOW" in env else {}
    output = workers.output_of(command, folder, env, **quiet)
    if env["LD_PRELOAD"]:
        meta = workers.take_meta_rows(folder / "trace.csv")
        if workers.dropped_work(meta) or int(meta["dropped_ranges"]):
            return None
    return int(output)


def cell(*arguments):
    try:
        costs = [cost_ns(*arguments) for _ in range(RUNS)]
    except subprocess.CalledProcessError as error:
        if error.returncode != UNAVAILABLE:
            raise
        return "Not available"
    if None in costs:
        return "The writer fell behind"
    return f"{median(costs)} ({min(costs)}-{max(costs)})"


def run(_options, folder):
    folder.mkdir(parents=True)
    print_table(
        f"Own code, no sites, ns a launch: median (range) of {RUNS} runs on {os.cpu_count()} CPUs",
        ["Launch", *THREADS],
        [
            [
                title,
                *(
                    cell(sample, ["instant_launches", route, *n], folder, settings)
                    for n in THREADS.values()
                ),
            ]
            for title, sample, route, settings in [
                ("`cuLaunchKernel`", 1, "driver", NO_SITES),
                ("`cudaLaunchKernel`, shared cudart", 1, "runtime", NO_SITES),
                ("The same, `SYNCPROF_SAMPLE=17`", 17, "runtime", NO_SITES),
                ("`cuLaunchKernel`, window shut", 1, "driver", WINDOW_SHUT),
                ("`cudaLaunchKernel`, window shut", 1, "runtime", WINDOW_SHUT),
            ]
        ],
    )
    print_table(
        f"The same by caller, `SYNCPROF_SAMPLE=17`, Python {sys.version.split()[0]}",
        ["Caller", "`SYNCPROF_SITES=0`", "With sites"],
        [
            [title, *(cell(17, command, folder, {"SYNCPROF_SITES": sites}) for sites in (0, 1))]
            for title, command in CALLERS.items()
        ],
    )
    print_table(
        "Clock reads and ranges, ns a call in all",
        ["Call", *CLOCK_SETTINGS],
        [
            [title, *(cell(1, command, folder, settings) for settings in CLOCK_SETTINGS.values())]
            for title, command in READS_AND_RANGES.items()
        ],
    )
