"""What the Python tests share: built programs, a scratch folder, and reading a trace."""

import csv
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
US = 1_000
MS = 1_000_000

csv.field_size_limit(1 << 24)


class Row:
    """One row. Numbers are ints, an empty number is None, `tags` a set, `details` a dict."""

    NUMBERS = {"id", "pid", "tid", "device", "stream", "weight", "bytes", "range"}

    def __init__(self, cells):
        for column, cell in cells.items():
            if column in self.NUMBERS or column.endswith("_ns"):
                setattr(self, column, int(cell) if cell else None)
            else:
                setattr(self, column, cell.removeprefix("'"))
        self.tags = set(filter(None, self.tags.split("|")))
        pairs = [] if self.kind == "meta" else [p.split("=", 1) for p in self.detail.split()]
        self.details = {key: unquote(value) for key, value in pairs}

    def __repr__(self):
        return repr({key: value for key, value in vars(self).items() if value not in (None, "")})


class Trace:
    """A trace file: `rows` in file order, `calls` in call order, `meta` by key."""

    def __init__(self, path):
        self.path = Path(path)
        with open(path, newline="", encoding="utf-8") as file:
            self.rows = [Row(cells) for cells in csv.DictReader(file, strict=True)]
        self.meta = {row.name: row.detail for row in self.rows if row.kind == "meta"}
        calls = (row for row in self.rows if row.kind not in ("meta", "pending"))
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
        """Runs a command, and checks its exit status."""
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
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}\n{done.stderr}")
        return done


def main():
    """Runs the calling file's tests. Exits 77, which CTest shows as skipped, if all skipped."""
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
