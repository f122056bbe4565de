"""Analysis of traces that exceed the memory allowed, and of crowds of streams or threads."""

import hashlib
import os
import resource
import subprocess
import sys
import time
from statistics import median

from figures import print_table
from harness import ROOT, SYNCPROF
from report_speed import MIB, lengthen

sys.path.append(str(ROOT / "tests" / "analysis"))
import crowds
from synthetic import as_csv

SMALL_ROWS, SMALL_LIMIT_MIB = 3 * 10**6, 256
LARGE_LIMIT_MIB = 512
CROWD_SIZES = 5_000, 50_000


def measure(words, limit_mib=None):
    """Seconds, processor seconds, resident MiB with the files' pages, and the output's digest."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (limit_mib * MIB,) * 2)

    began, digest = time.perf_counter(), hashlib.sha256()
    with subprocess.Popen(
        [SYNCPROF, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=limit if limit_mib else None,
    ) as process:
        while block := process.stdout.read(MIB):
            digest.update(block)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"syncprof {words} failed")
    seconds = time.perf_counter() - began
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, digest.digest()


def verbs(trace):
    return {"report": ["report", trace], "diff": ["diff", trace, trace]}


def limited_rows(trace, count, limit_mib, repeats):
    """Each limited run follows one with no limit, and must print the same."""
    for verb, words in verbs(trace).items():
        free, bound = zip(*((measure(words), measure(words, limit_mib)) for _ in range(repeats)))
        if len({each[-1] for each in free + bound}) > 1:
            sys.exit(f"{verb} printed something else under a limit")
        free_s, bound_s = (median(each[0] for each in runs) for runs in (free, bound))
        times = f"{free_s:.1f}", f"{bound_s:.1f}", f"{bound_s / free_s:.2f}x"
        yield [f"{count:,}", f"`{verb}`", f"{limit_mib}", *times, f"{bound[0][2]:,.0f}"]


def crowd_row(name, trace):
    seconds = []
    for count in CROWD_SIZES:
        trace.write_text(as_csv(crowds.crowd(name, count)))
        commands = *verbs(trace).values(), ["timeline", trace]
        seconds.append([measure(words)[1] for words in commands])
    return [name, *(f"{many:.2f} s, {many / few:.0f}x" for few, many in zip(*seconds))]


def run(options, folder):
    folder.mkdir(parents=True)
    trace = folder / "trace.csv"
    print_table(
        f"{CROWD_SIZES[1]:,} at once: processor time, and against {CROWD_SIZES[0]:,}",
        ["Crowd", "`report`", "`diff`", "`timeline`"],
        [crowd_row(name, trace) for name in crowds.CROWDS],
    )
    rows = []
    for count, limit_mib in (
        (SMALL_ROWS, SMALL_LIMIT_MIB),
        (options.millions * 5 * 10**6, LARGE_LIMIT_MIB),
    ):
        lengthen(trace, count)
        rows += limited_rows(trace, count, limit_mib, options.workers)
    trace.unlink()
    print_table(
        f"Under `ulimit -d`: median of {options.workers} runs",
        ["Rows", "Command", "Limit, MiB", "No limit, s", "Limited, s", "Ratio", "Resident, MiB"],
        rows,
    )
