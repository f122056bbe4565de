"""The size of the web page, and how long it takes to make and to open, for very large traces."""

import os
import shutil
import sys
import time
from statistics import median

from figures import print_table
from harness import ROOT, SYNCPROF
from many_ranks import ROWS_PER_RANK
from report_speed import cost, lengthen

sys.path.append(str(ROOT / "tests" / "analysis"))
import browser  # noqa: E402

NAMES_PER_MILLION_ROWS = 25_000
TURN_NS = 30_000


def write_ranks(job, ranks):
    job.mkdir()
    lengthen(job / "0.csv", ROWS_PER_RANK)
    header, rest = (job / "0.csv").read_text().split("\n", 1)
    for rank in range(ranks):
        (job / f"{rank}.csv").write_text(
            f"{header}\n,meta,,rank{',' * (header.count(',') - 3)}{rank}\n{rest}"
        )


def write_names(path, row_count, names):
    """A made-up loop over `names` launches, each with a kernel, a site and a range of its own."""
    with open(path, "w") as file:
        file.write(
            "id,kind,name,stream,start_ns,api_ns,blocked_ns,exec_ns,gpu_start_ns,range,site,detail\n"
        )
        for turn in range(row_count // 2):
            n, ns = turn % names, turn * TURN_NS
            file.write(
                f"{2 * turn + 1},range,layer {n},,{ns},9000,,,,,model{n}.py:1,\n"
                f"{2 * turn + 2},kernel,kernel_{n},0,{ns + 1000},{3000 + n % 4001},0,"
                f"{1000 + n % 19001},{ns + 9000},{2 * turn + 1},model{n}.py:2,\n"
            )
        file.write(f",meta,end,,,,,,,,,{row_count // 2 * TURN_NS}\n")


def opening(chromium, path):
    """Seconds until the page is drawn, and the CPU time that its process took for that."""
    page = chromium.new_page(viewport={"width": 1280, "height": 800}, offline=True)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")
    began = time.perf_counter()
    page.goto(path.as_uri())
    page.evaluate(browser.NEXT_FRAME)
    seconds = time.perf_counter() - began
    metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
    if not page.locator(".position").first.inner_text():
        sys.exit(f"{path} drew no timeline")
    page.close()
    return seconds, metrics["ProcessTime"]


def children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def measure(title, command, path, repeats):
    before = children_cpu_seconds()
    _, mib = cost([SYNCPROF, *command, "--format=html", "-o", path], 1)
    making = f"{children_cpu_seconds() - before:.0f}", mib
    with browser.chromium() as chromium:
        times = zip(*(opening(chromium, path) for _ in range(repeats)))
        seconds = [f"{median(each):.2f}" for each in times]
    return [title, f"{path.stat().st_size / 1e6:.1f}", *seconds, *making]


def run(options, folder):
    folder.mkdir(parents=True)
    trace, job, rows = folder / "trace.csv", folder / "job", []
    row_count, names = options.millions * 10**6, options.millions * NAMES_PER_MILLION_ROWS

    def add(title, *command):
        rows.append(measure(title, command, folder / f"{len(rows)}.html", options.workers))

    lengthen(trace, row_count)
    add("`report`, one training loop", "report", trace)
    add("`diff` of two such", "diff", trace, trace)
    write_names(trace, row_count, names)
    add(f"`report`, {names:,} each of kernels, sites and ranges", "report", trace)
    trace.unlink()
    write_ranks(job, ranks := row_count // ROWS_PER_RANK)
    add(f"`report`, {ranks:,} ranks", "report", job)
    shutil.rmtree(job)
    print_table(
        f"The web page of {row_count:,} rows: opened {options.workers} times, the median",
        ["Page", "MB", "Opens in, s", "CPU, s", "Making it, CPU s", "MiB"],
        rows,
    )
