"""Resident memory and dropped rows, while eight threads launch empty kernels flat out."""

from operator import sub

import workers
from figures import print_table

THREADS = 8
MIB = 2**20


def grow(tool, millions, folder):
    """Resident bytes after the first million launches and after the last, and launches a second."""
    million = workers.loop("Empty", 0, THREADS, 10**6 // THREADS)
    with workers.started([million], {"worker": tool}, folder, warm_up=1) as team:
        worker = team["worker"]
        first_bytes = worker.resident_bytes()
        rest = millions - 1
        took_ns = worker.step(workers.loop("Empty", 0, THREADS, rest * 10**6 // THREADS).command)
        last_bytes = worker.resident_bytes()
        worker.finish()
    return first_bytes, last_bytes, rest * 10**15 / took_ns


def run(options, folder):
    plain_bytes, _, plain_rate = grow(workers.PLAIN, 2, folder / "plain")
    rows = [["No profiler", f"{plain_rate:,.0f}", "-", "-", "-", "-"]]
    for sample in "1", "auto":
        *resident, rate = grow(workers.syncprof(sample), options.millions, folder / sample)
        meta = workers.take_meta_rows(folder / sample / "worker" / "trace.csv")
        growth = (f"{max(map(sub, sizes, plain_bytes)) / MIB:.1f}" for sizes in resident)
        dropped = meta["dropped_rows"], meta["dropped_timings"]
        rows.append([f"`SYNCPROF_SAMPLE={sample}`", f"{rate:,.0f}", *growth, *dropped])
    print_table(
        "Memory beyond the plain program's: resident or peak, whichever grew more",
        [
            "Mode",
            "Launches a second",
            "MiB at 1 million",
            f"MiB at {options.millions} million",
            "Rows dropped",
            "Timings dropped",
        ],
        rows,
    )
