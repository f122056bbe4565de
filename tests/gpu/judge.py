"""Compares a trace with what CUPTI recorded (see cupti_judge.c).

Beside events the judge is in the same process. CUPTI serves one client, so with --timing cupti it
judges a run of its own.
"""

import csv
from collections import Counter, defaultdict
from typing import NamedTuple

from gpu_case import JUDGE, TIMEOUT_S, GpuCase, work_rows

CALIBRATION_KERNEL = "syncprof_calibrate"

CACHES = [
    "TRITON_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "JAX_COMPILATION_CACHE_DIR",
]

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


def kernels_in_graphs(trace, records):
    """How long each kernel inside a graph ran, by the trace and by CUPTI: lists by mangled name."""
    names, ours, theirs = kernel_names(trace), defaultdict(list), defaultdict(list)
    for node in trace.nodes:
        if node.details["kind"] == "kernel":
            ours[names.get(node.symbol, node.symbol)].append(node.exec_ns)
    for record in records:
        if record.graph and record.kind == "kernel":
            theirs[names.get(record.name, record.name)].append(record.end_ns - record.start_ns)
    return ours, theirs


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
    def empty_caches(self):
        """The first run compiles and tunes, and later ones run the kernels that it chose."""
        paths = {cache: self.folder / "caches" / cache.lower() for cache in CACHES}
        return paths | {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0}

    def judge(self):
        return {"CUDA_INJECTION64_PATH": self.built(JUDGE, "nvcc and CUPTI")}

    def records(self):
        """The judge's, of the one process that ran kernels."""
        files = map(read_records, self.folder.glob("cupti.*.tsv"))
        files = [records for records in files if any(r.kind == "kernel" for r in records)]
        self.assertEqual(len(files), 1, "processes in which CUPTI saw a kernel")
        self.assertTrue(any(r.kind == "end" for r in files[0]), "CUPTI's file was cut short")
        self.assertFalse([r for r in files[0] if r.kind == "dropped"], "CUPTI dropped records")
        return files[0]

    def assert_same_kernels_in_graphs(self, trace, records):
        """Returns their total time by the trace, and by CUPTI."""
        sides = kernels_in_graphs(trace, records)
        ours, theirs = (Counter({name: len(ns) for name, ns in side.items()}) for side in sides)
        self.figure(f"kernels inside graphs: {sum(ours.values())}, CUPTI {sum(theirs.values())}")
        self.assertEqual((ours - theirs, theirs - ours), ({}, {}), "too many, and too few")
        return [sum(map(sum, side.values())) for side in sides]

    def assert_matches_cupti(self, *command, env=None):
        """The trace of `command` lists the work that CUPTI saw, and its output is unchanged.

        Returns the output and the trace.
        """
        env = self.empty_caches() | (env or {})
        beside, apart = (self.judge(), {}) if self.timing == "events" else ({}, self.judge())
        output, trace = self.profile(*command, env=env | beside)
        self.assert_nothing_lost(trace)
        plain = self.execute(*command, env=env | apart, timeout=TIMEOUT_S).stdout
        self.assertTrue(plain.strip(), "the program printed no result")
        self.assertEqual(output, plain, "profiling changed the program's results")
        if apart and any(path.is_file() for path in self.folder.glob("caches/**/*")):
            # The judge's run had no tuner's trials, and so ours must have none.
            trace.path.rename(self.folder / "cold.csv")
            _, trace = self.profile(*command, env=env)
            self.assert_nothing_lost(trace)

        records, names = self.records(), kernel_names(trace)
        ours, theirs = work_in_trace(trace, names), work_in_records(records, names)
        self.figure(f"trace {totals(ours)}; CUPTI {totals(theirs)}")
        self.assertTrue(any(work.kind == "kernel" for work in theirs), "CUPTI saw no kernel")
        if lines := differences(ours, theirs):
            self.fail("the trace and CUPTI differ:\n" + "\n".join(lines))
        if apart:
            self.assert_same_kernels_in_graphs(trace, records)
        return output, trace
