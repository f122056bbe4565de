"""A training job in bursts under --keep, which gets slower half-way. Fails if that is missed."""

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

from figures import print_table
from harness import SYNCPROF, full_environment
from workers import PATIENCE_S

PROGRAM = "python3", Path(__file__).resolve().parent / "workloads" / "long_job.py"
CAUSE = "data_loader"
# Bursts this frequent fill the cap within five minutes.
EVERY_S, DURATION_S, KEEP_BYTES = 8, 2.5, 50 * 2**20
LOOK_EVERY_S = 0.005


def bytes_in(folder):
    total = 0
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def record(traces, updates, seconds):
    """When the job got slower, and the most bytes that its traces took."""
    settings = f"--every={EVERY_S}s", f"--duration={DURATION_S}s", f"--keep={KEEP_BYTES}"
    command = SYNCPROF, "run", "--no-report", *settings, "-o", traces / "t.csv.gz", *PROGRAM
    watch = subprocess.Popen([SYNCPROF, "watch", "--format=json", traces], stdout=updates)
    try:
        job = subprocess.Popen(
            [*command, str(seconds)], env=full_environment({}), stdout=subprocess.PIPE
        )
        most_bytes = 0
        while job.poll() is None:
            most_bytes = max(most_bytes, bytes_in(traces))
            time.sleep(LOOK_EVERY_S)
        if job.returncode or watch.wait(PATIENCE_S):
            sys.exit("the job or watch failed")
    finally:
        watch.kill()
    return float(job.communicate()[0]), max(most_bytes, bytes_in(traces))


def judge(message, cause, began_unix_ms, planted):
    """The first burst to show the slowdown may be the one during which it began."""
    error_s = began_unix_ms / 1000 - planted
    return f"{message} ({error_s:+.1f} s)", cause == CAUSE and abs(error_s) <= EVERY_S + DURATION_S


def by_report(report, planted):
    for each in report["findings"]:
        if each["kind"] == "slowdown":
            return judge(each["message"], each["cause"], each["evidence"]["unix_ms"], planted)
    return "Nothing", False


def by_watch(updates, planted):
    """Rows about the first update that tells of any slowdown, so that a false alarm fails."""
    first = next((each for each in updates if each["slowdown"]), None)
    if not first:
        return [("`watch` says", "Nothing", False)]
    found = first["slowdown"]
    slow_burst_ends = (planted // EVERY_S + 1) * EVERY_S + DURATION_S
    late_s = first["unix_ms"] / 1000 - slow_burst_ends
    return [
        ("`watch` says", *judge(found["message"], found["cause"], found["unix_ms"], planted)),
        ("After the first slow burst ended", f"{late_s:+.1f} s", late_s < EVERY_S - DURATION_S),
    ]


def run(options, folder):
    traces = folder / "traces"
    traces.mkdir(parents=True)
    with open(folder / "watch.jsonl", "w+") as file:
        planted, most_bytes = record(traces, file, 5 * options.seconds)
        file.seek(0)
        updates = [json.loads(line) for line in file]
    report = json.loads(subprocess.check_output([SYNCPROF, "report", "--format=json", traces]))
    (trace,) = report["traces"]
    first, last = trace["first_part"], trace["last_part"]
    rows = [
        ("Most on disk", f"{most_bytes:,} of {KEEP_BYTES:,} bytes", most_bytes <= KEEP_BYTES),
        ("Parts left", f"{first} to {last}", first > 1),
        ("Rows dropped", trace["dropped_rows"], not trace["dropped_rows"]),
        ("`report` says", *by_report(report, planted)),
        *by_watch(updates, planted),
    ]
    print_table(
        f"{5 * options.seconds} s of training, slower from {planted:.1f} s since the epoch",
        ["Check", "Measured", "Held"],
        [(check, measured, "Yes" if held else "NO") for check, measured, held in rows],
    )
    if not all(held for *_, held in rows):
        sys.exit(1)
