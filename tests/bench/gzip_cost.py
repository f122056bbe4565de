"""What a trace named .gz saves and costs. It needs no GPU."""

import resource
import subprocess

from figures import print_table
from harness import BUILD, LIBRARY, ROOT, full_environment

PACK = BUILD / "tests" / "preload" / "pack"
FLOOD = BUILD / "tests" / "stress" / "flood"
# As the preload writes a busy program's rows.
MEMBER_BYTES = 128 << 10
LEAST_BYTES = 100_000
RATE = 700_000
SECONDS = 5


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(path):
    text = path.read_bytes()
    ours = subprocess.run([PACK, str(MEMBER_BYTES)], input=text, capture_output=True, check=True)
    before = children_seconds()
    theirs = subprocess.run(["gzip", "-1"], input=text, capture_output=True, check=True)
    row = [path.name, f"{len(text) / 1e6:.1f}"]
    for done, seconds in (ours, int(ours.stderr) / 1e9), (theirs, children_seconds() - before):
        row += [f"{len(text) / len(done.stdout):.1f}", f"{len(text) / 1e6 / seconds:.0f}"]
    return row


def flood(folder, name):
    env = {"LD_PRELOAD": LIBRARY, "SYNCPROF_OUTPUT": folder / name, "SYNCPROF_QUIET": 1}
    subprocess.run([FLOOD, str(RATE), str(SECONDS * 1000)], env=full_environment(env), check=True)
    size = (folder / name).stat().st_size
    with open(folder / name, "rb") as file:
        file.seek(-1024, 2)
        closing = [row.split(b",") for row in file.read().split(b"\n") if b",meta,," in row]
    (folder / name).unlink()
    meta = {cells[-21].decode(): cells[-1] for cells in closing if len(cells) >= 24}
    rows = int(meta["rows"])
    cost_ns = int(meta["writer_cpu_ns"]) / rows
    return [name, f"{size / rows:.0f}", f"{cost_ns:.0f}", int(meta["dropped_rows"])]


def run(options, folder):
    folder.mkdir(parents=True)
    traces = (options.public or ROOT / "samples" / "traces").rglob("*.csv")
    print_table(
        "Compression of real traces, by CPU time",
        ["Trace", "MB", "Ratio", "MB/s", "Ratio of gzip -1", "MB/s of gzip -1"],
        [compare(path) for path in sorted(traces) if path.stat().st_size >= LEAST_BYTES],
    )
    print_table(
        f"{RATE:,} launches a second for {SECONDS} s, on a driver that takes no time",
        ["Trace", "Bytes a row", "CPU time of the profiler's threads, ns a row", "Rows dropped"],
        [flood(folder, name) for name in ("t.csv", "t.csv.gz")],
    )
