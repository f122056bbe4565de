"""What the Python tests share: built programs, a scratch folder, and reading a trace."""

import csv
import gc
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from urllib.parse import unquote

from sanitizers import sanitizers_in, with_runtime

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SYNCPROF_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / "libsyncprof.so"
SYNCPROF = BUILD / "syncprof"
SANITIZERS = sanitizers_in(LIBRARY, SYNCPROF)
SANITIZER_SLOWDOWN = 4
QUICK = "SYNCPROF_TEST_QUICK" in os.environ
CORES = len(os.sched_getaffinity(0))
US = 1_000
MS = 1_000_000

csv.field_size_limit(1 << 24)


class Row:
    """One row. Numbers are ints, an empty number is None, `tags` a set, `details` a dict. A cell is
    converted only when it is asked for, since most never are."""

    NUMBERS = {"id", "pid", "tid", "device", "stream", "weight", "bytes", "range"}

    def __init__(self, cells):
        assert len(cells) == len(self.columns), cells
        self.cells = cells

    @classmethod
    def with_columns(cls, columns):
        def reader(place, column):
            if column in cls.NUMBERS or column.endswith("_ns"):
                return lambda row: int(cell) if (cell := row.cells[place]) else None
            if column == "tags":
                return lambda row: set(cell.split("|")) if (cell := row.cells[place]) else set()
            return lambda row: row.cells[place].removeprefix("'")

        readers = {name: property(reader(place, name)) for place, name in enumerate(columns)}
        return type("Row", (cls,), readers | {"columns": columns})

    @property
    def details(self):
        pairs = [] if self.kind == "meta" else [p.split("=", 1) for p in self.detail.split()]
        return {key: unquote(value) for key, value in pairs}

    def values(self):
        return {column: getattr(self, column) for column in self.columns}

    def __repr__(self):
        return repr({key: value for key, value in self.values().items() if value not in (None, "")})


class Trace:
    """A trace file: `rows` and `nodes` in file order, `calls` in call order, `meta` by key."""

    def __init__(self, path):
        self.path = Path(path)
        with open(path, newline="", encoding="utf-8") as file:
            lines = csv.reader(file, strict=True)
            self.rows = list(map(Row.with_columns(next(lines, [])), filter(None, lines)))
        self.meta = {row.name: row.detail for row in self.rows if row.kind == "meta"}
        self.nodes = [row for row in self.rows if row.kind == "node"]
        calls = (row for row in self.rows if row.kind not in ("meta", "pending", "host", "node"))
        self.calls = sorted(calls, key=lambda row: row.id)

    def calibration(self):
        """The `calibration` row's numbers, by key."""
        pairs = (pair.split("=") for pair in self.meta["calibration"].split())
        return {key: int(value) for key, value in pairs}

    def find(self, **wanted):
        """The calls whose columns have the given values."""
        return [r for r in self.calls if all(getattr(r, k) == v for k, v in wanted.items())]


def is_sanitized():
    """A sanitizer reserves far more memory than the command uses."""
    return bool(SANITIZERS)


def skip_under(sanitizers, reason):
    """Marks a test that cannot run in a build with any of these: "address thread"."""
    found = SANITIZERS & set(sanitizers.split())
    return unittest.skipIf(found, f"sanitizer: {reason}")


def needs_extra(tool):
    """Marks a test that `tests/run.sh --quick` leaves out, because of the tool that it needs."""
    return unittest.skipIf(QUICK, f"--quick does without {tool}")


def needs_viewer(tool):
    """The same for a tool that only reads our output. A sanitizer has nothing to add to that."""
    return (
        skip_under("address", f"{tool} runs in the plain build")
        if SANITIZERS
        else needs_extra(tool)
    )


def full_environment(env, program=""):
    """The caller's environment without its SYNCPROF_* settings, and with `env`."""
    clean = {k: v for k, v in os.environ.items() if not k.startswith("SYNCPROF_")}
    own = {key: str(value) for key, value in (env or {}).items()}
    loaded = own.get("LD_PRELOAD", "") + own.get("LD_LIBRARY_PATH", "")
    if SANITIZERS and str(BUILD) in loaded:
        # Python and the shell leak by design.
        own = with_runtime(own, LIBRARY, finds_leaks=str(program).startswith(f"{BUILD}/tests/"))
    return clean | own


class Case(unittest.TestCase):
    """A test with its own scratch folder, in which `execute` runs commands."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()

    def execute(self, *command, env=None, status=0, timeout=120, **options):
        """Runs a command, and checks its exit status unless `status` is None."""
        done = subprocess.run(
            [str(word) for word in command],
            env=full_environment(env, command[0]),
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout and timeout * (SANITIZER_SLOWDOWN if SANITIZERS else 1),
            **options,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}\n{done.stderr}")
        return done


def main():
    """Runs the calling file's tests. Exits 77, which CTest shows as skipped, if all skipped."""
    gc.set_threshold(100_000)  # it would walk a large trace's rows again and again
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
