"""Compares a trace with what CUPTI recorded in the same process (see cupti_judge.c)."""

import csv
from collections import Counter, defaultdict
from typing import NamedTuple

from gpu_case import PROGRAMS, TIMEOUT_S, GpuCase, work_rows

CALIBRATION_KERNEL = "syncprof_calibrate"

# The trace counts arrays as device memory. CUPTI reports a peer copy within one GPU as DtoD.
DIRECTIONS = {"HtoA": "HtoD", "AtoH": "DtoH"} | dict.fromkeys(
    ["AtoA", "AtoD", "DtoA", "PtoP"], "DtoD"
)


class Record(NamedTuple):
    kind: str
    name: str
    start_ns: int
    end_ns: int
    bytes: int
    graph: int
    correlation: int


class Work(NamedTuple):
    """What one call did on the GPU. The trace and CUPTI must list the same."""

    kind: str
    what: str  # a kernel's mangled name, or a copy's direction
    bytes: int = 0


def read_records(path):
    with open(path, newline="", encoding="utf-8") as file:
        _header, *rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [Record(kind, name, *map(int, numbers)) for kind, name, *numbers in rows]


def direction(operation):
    """The direction of a row or record that copies; empty for a memset."""
    return DIRECTIONS.get(operation.name, operation.name) if operation.kind == "memcpy" else ""


def kernel_names(trace):
    """Maps each symbol, and each mangled name that has that symbol, to one of those names."""
    names = {}
    for row in trace.rows:
        if row.kind == "meta" and row.name == "symbol":
            names[row.detail] = names.setdefault(row.symbol, row.detail)
    return names


def work_in_trace(trace, names):
    """Maps each Work to the calls that did it, by the trace."""
    work = defaultdict(list)
    for row in work_rows(trace):
        if row.kind == "kernel":
            work[Work("kernel", names.get(row.symbol, row.symbol))].append(row.api)
        elif row.kind == "graph":
            work[Work("graph", "")].append(row.api)
        elif row.bytes:  # an empty copy or memset is a call, but no work
            work[Work(row.kind, direction(row), row.bytes)].append(row.api)
    return work


def work_in_records(records, names):
    """Maps each Work to the calls that did it, by CUPTI.

    A graph, a batch or a copy that the driver splits leaves several records for one call. They
    share a correlation id, and are joined here as they are in the trace's one row.
    """
    apis = defaultdict(lambda: "another call")
    apis.update((record.correlation, record.name) for record in records if record.kind == "api")
    work = defaultdict(list)
    graph_launches = set()
    transfers = Counter()
    for record in records:
        if record.graph:
            graph_launches.add(record.correlation)
        elif record.kind == "kernel" and record.name != CALIBRATION_KERNEL:
            name = names.get(record.name, record.name)
            work[Work("kernel", name)].append(apis[record.correlation])
        elif record.kind in ("memcpy", "memset") and record.bytes:
            transfers[record.correlation, record.kind, direction(record)] += record.bytes
    for correlation in graph_launches:
        work[Work("graph", "")].append(apis[correlation])
    for (correlation, kind, way), size in transfers.items():
        work[Work(kind, way, size)].append(apis[correlation])
    return work


def differences(ours, theirs):
    """One line for each Work that the trace and CUPTI count differently."""
    lines = []
    for work in sorted({*ours, *theirs}):
        traced, judged = ours.get(work, []), theirs.get(work, [])
        # The driver may do a copy within the host on the CPU, where CUPTI does not look.
        unseen = work.what == "HtoH" and len(traced) > len(judged)
        if len(traced) != len(judged) and not unseen:
            lines.append(
                f"{work}: trace {len(traced)} {dict(Counter(traced))},"
                f" CUPTI {len(judged)} {dict(Counter(judged))}"
            )
    return lines


def totals(work):
    """Calls and bytes of each kind and direction, as text for a figure."""
    calls, sizes = Counter(), Counter()
    for (kind, what, size), apis in work.items():
        group = what if kind == "memcpy" else kind
        calls[group] += len(apis)
        sizes[group] += size * len(apis)
    return ", ".join(
        f"{count} {group}" + (f" ({sizes[group]} B)" if sizes[group] else "")
        for group, count in sorted(calls.items())
    )


class JudgedCase(GpuCase):
    def assert_matches_cupti(self, *command, env=None):
        """The trace of `command` lists the work that CUPTI saw, and its output is unchanged.

        Returns the output and the trace.
        """
        judge = self.built(PROGRAMS / "libcupti_judge.so", "nvcc and CUPTI")
        # Empty caches make the frameworks compile and tune while they are being profiled.
        caches = "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"
        env = {cache: self.folder / cache.lower() for cache in caches} | (env or {})
        output, trace = self.profile(*command, env=env | {"CUDA_INJECTION64_PATH": judge})
        records = read_records(self.folder / f"cupti.{trace.calls[0].pid}.tsv")
        self.assertTrue(any(r.kind == "end" for r in records), "CUPTI's file was cut short")
        self.assertFalse([r for r in records if r.kind == "dropped"], "CUPTI dropped records")

        names = kernel_names(trace)
        ours, theirs = work_in_trace(trace, names), work_in_records(records, names)
        self.figure(f"trace {totals(ours)}; CUPTI {totals(theirs)}")
        self.assertTrue(any(work.kind == "kernel" for work in theirs), "CUPTI saw no kernel")
        if lines := differences(ours, theirs):
            self.fail("the trace and CUPTI differ:\n" + "\n".join(lines))
        self.assert_nothing_lost(trace)

        plain = self.execute(*command, env=env, timeout=TIMEOUT_S).stdout
        self.assertTrue(plain.strip(), "the program printed no result")
        self.assertEqual(output, plain, "profiling changed the program's results")
        return output, trace
