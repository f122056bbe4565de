"""The time and memory of `syncprof report`, beside what pandas needs just to load the trace."""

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


def cost(command, repeats):
    """Median seconds, and peak MiB."""
    runs = []
    for _ in range(repeats):
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            sys.exit(f"{command} failed")
        runs.append((time.perf_counter() - began, usage.ru_maxrss * 1024 / MIB))
    return f"{median(seconds for seconds, _ in runs):.2f}", f"{max(mib for _, mib in runs):,.0f}"


def run(options, folder):
    folder.mkdir(parents=True)
    trace, rows = folder / "trace.csv", []
    load = "import pandas, sys; pandas.read_csv(sys.argv[1])"
    for count in options.millions * 10**5, options.millions * 10**6:
        lengthen(trace, count)
        ours = cost([SYNCPROF, "report", trace], options.workers)
        theirs = cost(["python3", "-Wignore", "-c", load, trace], options.workers)
        rows.append([f"{count:,}", f"{trace.stat().st_size / MIB:,.0f}", *ours, *theirs])
        trace.unlink()
    print_table(
        f"Reading a trace: median of {options.workers} runs",
        ["Rows", "File, MiB", "`report`, s", "MiB", "`pandas.read_csv`, s", "MiB"],
        rows,
    )
