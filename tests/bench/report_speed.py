"""The time and memory of `syncprof report`, beside DuckDB and pandas loading the trace."""

import contextlib
import csv
import io
import os
import subprocess
import sys
import time
from statistics import median

from figures import print_table
from harness import ROOT, SYNCPROF

SOURCE = ROOT / "samples" / "traces" / "pytorch_q5_nvtx_range.csv"
SHIFTED = "id", "range", "start_ns", "gpu_start_ns"
MIB = 2**20
CORES = 2
# Only the statement is timed, so Python's start does not count against DuckDB.
DUCKDB_LOAD = f"""
import duckdb, sys, time
database = duckdb.connect(config={{"threads": {CORES}}})
database.execute("SET enable_progress_bar = false")
began = time.perf_counter()
database.execute("CREATE TABLE t AS SELECT * FROM read_csv(?)", [sys.argv[1]])
print(time.perf_counter() - began)
"""
PANDAS_LOAD = "import pandas, sys; pandas.read_csv(sys.argv[1])"


def lengthen(path, row_count):
    """Repeats the steps of a recorded training loop, with its ranges, sites and clock reads."""
    with open(SOURCE, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    start_ns = min(int(row["start_ns"]) for row in rows if row["kind"] == "clock")
    steps = [
        row
        for row in rows
        if row["kind"] in ("kernel", "memset", "sync", "range", "clock")
        and int(row["start_ns"]) >= start_ns
    ]
    period_ns = max(int(row["start_ns"]) + int(row["api_ns"]) for row in steps) - start_ns + 10_000
    turns = row_count // len(steps)
    template, numbers = io.StringIO(), []
    for row in steps:
        shifted = [key for key in row if key in SHIFTED and row[key]]
        numbers += [(int(row[k]), period_ns if k.endswith("_ns") else len(rows)) for k in shifted]
        cells = ("%d" if key in shifted else row[key].replace("%", "%%") for key in row)
        csv.writer(template, lineterminator="\n").writerow(cells)
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(row for row in rows[:-1] if int(row["start_ns"] or 0) < start_ns)
        text = template.getvalue()
        for turn in range(turns):
            file.write(text % tuple(first + turn * step for first, step in numbers))
        writer.writerow(rows[-1] | {"id": "", "detail": start_ns + turns * period_ns})


def measure(command, keeps_output=False):
    """Seconds, peak MiB, and what it printed."""
    began = time.perf_counter()
    stdout = subprocess.PIPE if keeps_output else subprocess.DEVNULL
    with subprocess.Popen(command, stdout=stdout) as process:
        output = process.stdout.read() if keeps_output else None
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / MIB, output


def summary(runs):
    """Median seconds, and peak MiB."""
    return f"{median(run[0] for run in runs):.2f}", f"{max(run[1] for run in runs):,.0f}"


def cost(command, repeats):
    return summary([measure(command) for _ in range(repeats)])


@contextlib.contextmanager
def on_cores(count):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def compare(name, trace, repeats):
    """The tools take turns, so that a slow spell of the machine falls on all."""
    report, alone, ours, duckdb = [SYNCPROF, "report", trace], [], [], []
    with on_cores(CORES):
        measure(report)  # brings the file into memory
        for _ in range(repeats):
            with on_cores(1):
                alone.append(measure(report))
            ours.append(measure(report))
            _, mib, seconds = measure(["python3", "-c", DUCKDB_LOAD, trace], keeps_output=True)
            duckdb.append((float(seconds), mib))
        pandas = cost(["python3", "-Wignore", "-c", PANDAS_LOAD, trace], 1)
    ratio = median(our[0] / their[0] for our, their in zip(ours, duckdb))
    figures = [summary(alone)[0], *summary(ours), *summary(duckdb), f"{ratio:.2f}", *pandas]
    return [name, f"{trace.stat().st_size / MIB:,.0f}", *figures]


def run(options, folder):
    folder.mkdir(parents=True)
    trace, rows = folder / "trace.csv", []
    if options.trace:
        rows.append(compare(options.trace.name, options.trace, options.workers))
    for count in () if options.trace else (options.millions * 10**5, options.millions * 10**6):
        lengthen(trace, count)
        rows.append(compare(f"{count:,} rows", trace, options.workers))
        trace.unlink()
    ours = ["`report` on one core, s", "On two, s", "MiB"]
    theirs = ["DuckDB's load, s", "MiB", "`report` / DuckDB", "`pandas.read_csv`, s", "MiB"]
    print_table(
        f"Reading a trace: median of {options.workers} runs, and one of pandas",
        ["Trace", "File, MiB", *ours, *theirs],
        rows,
    )
