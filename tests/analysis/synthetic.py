"""Builds small made-up traces. Rows are dicts from column to value."""

import csv
import io
import json

import harness

COLUMNS = [
    *("id", "kind", "api", "name", "symbol", "pid", "tid", "device", "stream", "start_ns"),
    *("api_ns", "self_ns", "blocked_ns", "queue_ns", "exec_ns", "gpu_start_ns", "weight"),
    *("grid", "block", "bytes", "range", "site", "tags", "detail"),
]
WALL_NS = 2_000_000_000


def meta(key, value, **cells):
    return {"kind": "meta", "name": key, "detail": value, **cells}


def call(kind, api, api_ns, **cells):
    return {"kind": kind, "api": api, "api_ns": api_ns, **cells}


def kernel(name, api_ns=5000, **cells):
    return call("kernel", "cuLaunchKernel", api_ns, **{"name": name, "blocked_ns": 0} | cells)


def complete(*rows, end=True):
    """The rows of a whole trace. Calls are numbered from 1, and start a millisecond apart."""
    numbered = [
        row if row["kind"] == "meta" else {"id": n, "start_ns": n * harness.MS, **row}
        for n, row in enumerate(rows, 1)
    ]
    return [meta("format", 1), *numbered, *([meta("end", WALL_NS)] if end else [])]


def as_csv(rows, columns=COLUMNS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(
        text, columns, extrasaction="ignore", **({"lineterminator": "\n"} | dialect)
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def mixed_rows():
    """A little of everything."""
    return complete(
        meta("command", "python -c 'print(\"a, b\")\nprint(2)'"),
        meta("gpu", "Test GPU", device=0),
        call("setup", "cuInit", 200_000_000, blocked_ns=0, pid=41),
        call("memory", "cudaMalloc", 90_000, blocked_ns=0, bytes=1 << 20),
        kernel("scale<float, 4>", 700_000, symbol="k1", queue_ns=0, exec_ns=2_000, tags="first"),
        kernel("scale<float, 4>", 4_000, symbol="k1", queue_ns=3_000, exec_ns=1_000),
        kernel("größe", 6_000, symbol="k2", queue_ns=1_200, exec_ns=33_000_000),
        call(
            "memcpy",
            "cudaMemcpy",
            33_200_000,
            name="DtoH",
            bytes=1 << 20,
            blocked_ns=33_000_000,
            exec_ns=180_000,
            tags="pageable",
        ),
        call("sync", "cudaDeviceSynchronize", 9_000, blocked_ns=0, self_ns=300),
    )


class ReportCase(harness.Case):
    """Runs `syncprof report` on rows, text or bytes."""

    def write(self, trace, name="trace.csv"):
        if isinstance(trace, list):
            trace = as_csv(trace)
        (self.folder / name).write_bytes(trace.encode() if isinstance(trace, str) else trace)
        return name

    def report(self, *arguments, **options):
        return self.execute(harness.SYNCPROF, "report", *arguments, **options)

    def json(self, trace, *options):
        return json.loads(self.report(self.write(trace), "--format", "json", *options).stdout)

    def text(self, trace, *options):
        return self.report(self.write(trace), *options).stdout

    def assert_has(self, actual, **expected):
        self.assertEqual({key: actual[key] for key in expected}, expected)
