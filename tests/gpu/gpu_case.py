"""What every GPU test needs: skipping with a reason, a profiled run, and printing figures."""

import csv
import ctypes
import functools
import glob
import mmap
import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path

from causality import impossible_times
from harness import BUILD, LIBRARY, Case, Trace

PROGRAMS = BUILD / "tests" / "gpu"
WORKLOADS = Path(__file__).resolve().parent / "workloads"
JUDGE = PROGRAMS / "libcupti_judge.so"
WORK_KINDS = {"kernel", "graph", "memcpy", "memset"}
LOSSES = "dropped_rows", "dropped_timings", "dropped_records", "unmatched_records"
TIMEOUT_S = 280  # a framework may have to compile first; CTest allows for two such runs


@functools.cache
def why_no_gpu():
    """The reason why CUDA cannot run here, or None if it can."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no GPU: libcuda.so.1 is not installed"
    error = driver.cuInit(0)
    return f"no GPU: cuInit returned {error}" if error else None


def find_nsys():
    """None if it is not installed. The copy inside Nsight Compute collects, which is enough."""
    copies = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-*/nsys")
    return shutil.which("nsys") or max(copies, default=None)


def search(path, pattern):
    """Every match in a trace that may be too large to parse."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
        return [match.decode(errors="replace") for match in re.findall(pattern, text)]


def meta_rows(path):
    return {cells[0]: cells[-1] for cells in csv.reader(search(path, rb",meta,,(.*)"))}


def work_rows(trace):
    """The calls that put a kernel, graph, copy or memset on the GPU."""
    return [r for r in trace.calls if r.kind in WORK_KINDS and not r.tags & {"captured", "failed"}]


def spread(values, unit=1, digits=3):
    """`values` divided by `unit`, as text for a figure."""
    low, middle, high = (f(values) / unit for f in (min, statistics.median, max))
    return f"min/median/max {low:.{digits}f}/{middle:.{digits}f}/{high:.{digits}f}"


class GpuCase(Case):
    timing = os.environ.get("SYNCPROF_TEST_TIMING", "events")
    may_fall_back = False  # to events, as the tests of other profilers expect

    def setUp(self):
        if why_no_gpu():
            self.skipTest(why_no_gpu())
        if self.timing == "cupti":
            self.built(JUDGE, "nvcc and CUPTI")
        super().setUp()
        self.label = f"{type(self).__name__}.{self._testMethodName}"
        self.addCleanup(self.keep_traces)

    def tearDown(self):
        """Else a test of CUPTI could pass on the times of events."""
        if self.timing != "cupti" or self.may_fall_back:
            return
        for path in self.folder.rglob("*.csv"):
            if path.stat().st_size and search(path, rb",(kernel|graph|memcpy|memset),cu"):
                meta = meta_rows(path)
                self.assertIn("cupti", list(meta), f"{path.name}: {meta.get('lacks')}")
                self.assertIsNone(meta.get("cupti_until"), f"{path.name} fell back to events")

    def keep_traces(self):
        """Copies the traces and CUPTI files to the folder in SYNCPROF_KEEP_TRACES, if it is set."""
        if kept := os.environ.get("SYNCPROF_KEEP_TRACES"):
            os.makedirs(kept, exist_ok=True)
            for path in [*self.folder.rglob("*.csv"), *self.folder.glob("*.tsv")]:
                name = ".".join([self.timing, self.label, *path.relative_to(self.folder).parts])
                shutil.copy(path, Path(kept) / name)

    def with_timer(self, env):
        return {"SYNCPROF_TIMING": self.timing} | (env or {})

    def execute(self, *command, env=None, **options):
        return super().execute(*command, env=self.with_timer(env), **options)

    def figure(self, text):
        # unittest leaves its own line open while a test runs.
        print(f"\nfigure: {self.label}: {text}", flush=True)

    def built(self, path, needs="nvcc"):
        """`path`, or a skip if the build left it out."""
        if not path.exists():
            self.skipTest(f"{path.name} was not built: it needs {needs}")
        return path

    def python_workload(self, script, *modules):
        """The command that runs `script`, or a skip if one of `modules` is not installed.

        Frameworks live in the python3 on PATH, which need not be the one that CMake chose.
        """
        for module in modules:
            probe = (
                f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{module}'))"
            )
            if subprocess.run(["python3", "-c", probe]).returncode:
                self.skipTest(f"python3 has no {module}")
        return "python3", WORKLOADS / script

    def profile(self, *command, env=None):
        """Runs `command` under the preload. Returns its standard output and its trace."""
        done = self.execute(*command, env={"LD_PRELOAD": LIBRARY} | (env or {}), timeout=TIMEOUT_S)
        # A framework's helper processes may start CUDA too, but they give it no work.
        traces = [t for t in map(Trace, self.folder.glob("syncprof.*.csv")) if work_rows(t)]
        self.assertEqual(len(traces), 1, f"traces with GPU work\n{done.stderr}")
        self.assertEqual(impossible_times(traces[0])[:3], [])
        return done.stdout, traces[0]

    def assert_nothing_lost(self, trace, is_crowded=False):
        """The trace is whole, and all the work that ran on the GPU was timed. A program that
        `is_crowded` has more streams than there are connections, so its work may be thinned."""
        self.assertIn("end", trace.meta, "the trace was cut short")
        for key in LOSSES:
            self.assertEqual(int(trace.meta.get(key, 0)), 0, key)
        # Empty copies and copies within the host need not reach the GPU.
        ran = [
            row
            for row in work_rows(trace)
            if row.kind in ("kernel", "graph") or (row.bytes and row.name != "HtoH")
        ]
        untimed = [row for row in ran if row.exec_ns is None]
        if is_crowded and int(trace.meta.get("busy_streams", 0)) > int(trace.meta["connections"]):
            untimed = [row for row in untimed if row.details.get("spares") != "streams"]
        self.assertFalse(untimed[:5], f"{len(untimed)} of {len(ran)} rows have no exec_ns")
