"""gpu_start_ns against the truth over a long run in which the GPU is never idle."""

import calendar
import time
from statistics import median

import workers
from causality import impossible_times
from figures import percentile, print_table
from harness import MS, Trace

KERNEL_NS = 2 * MS  # as in never_idle.cu


def origin_ns(trace):
    seconds, _, fraction = trace.meta["origin"].rstrip("Z").partition(".")
    return calendar.timegm(time.strptime(seconds, "%Y-%m-%dT%H:%M:%S")) * 10**9 + int(fraction)


def table_row(seconds, streams, folder):
    folder.mkdir(parents=True)
    output = workers.output_of(["never_idle", seconds, streams], folder, workers.syncprof(1).env)
    (folder / "truth.txt").write_bytes(output)
    trace = Trace(folder / "trace.csv")
    rows = [row for row in trace.calls if row.name.startswith("announced")]
    origin = origin_ns(trace)
    seen = [(row, ns - origin) for row, ns in zip(rows, map(int, output.split())) if ns]
    errors = [(row.gpu_start_ns - ns) / 1000 for row, ns in seen]
    # A kernel that the GPU itself was slow to start has the wrong start, but the right end.
    end_errors = [(row.gpu_start_ns + row.exec_ns - KERNEL_NS - ns) / 1000 for row, ns in seen]
    tenth = len(errors) // 10
    return [
        f"{seconds} s, {streams} stream{'s' * (streams > 1)}",
        f"{len(errors):,} of {len(rows):,}",
        f"{median(errors[:tenth]):+.1f}, {median(errors[-tenth:]):+.1f}",
        f"{percentile(errors, 1):+.1f} to {percentile(errors, 99):+.1f}",
        f"{min(errors):+.1f} to {max(errors):+.1f}",
        sum(abs(error) > 5 for error in errors),
        sum(min(abs(start), abs(end)) > 5 for start, end in zip(errors, end_errors)),
        len(impossible_times(trace)),
    ]


def run(options, folder):
    print_table(
        "Error of gpu_start_ns, in us",
        [
            "Run",
            "Starts seen",
            "Median, first and last tenth",
            "1% to 99%",
            "All",
            "Over 5 us",
            "At both ends",
            "Impossible times",
        ],
        # Eight streams fill the hardware queues, so that anchors cannot come from probes.
        [table_row(options.seconds, streams, folder / str(streams)) for streams in (1, 8)],
    )
