"""Runs programs on the fake driver, under every CPython that can be found."""

import functools
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from urllib.parse import unquote_to_bytes

from harness import BUILD, LIBRARY, QUICK, SANITIZERS, Case, Trace

FAKE = BUILD / "tests" / "fake"
PROGRAMS = BUILD / "tests" / "sites"
SOURCES = Path(__file__).resolve().parent / "programs"
MINOR_VERSIONS = range(9, 15)

# `sync(here())` makes a call, and notes the line that Python itself gives for it.
PRELUDE = f"""\
import atexit, ctypes, json, sys, threading, time
cuda, context, expected = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), []
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
sync = cuda.cuCtxSynchronize
worker = ctypes.CDLL({str(PROGRAMS / "libworker_thread.so")!r})
def here():
    frame = sys._getframe(1)
    expected.append((frame.f_code.co_filename, frame.f_lineno))
atexit.register(lambda: print(json.dumps(expected)))
"""


@functools.cache
def pythons():
    """Release builds with ctypes: on the PATH, in pyenv, or named in SYNCPROF_TEST_PYTHONS."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [sys.executable, *os.environ.get("SYNCPROF_TEST_PYTHONS", "").split()]
    # Versions differ in their layouts, not in how threads meet, and TSan makes each one slow.
    for minor in () if QUICK or "thread" in SANITIZERS else MINOR_VERSIONS:
        candidates += sorted(pyenv.glob(f"versions/3.{minor}.*/bin/python3"))[-1:]
        candidates += [shutil.which(f"python3.{minor}"), f"/usr/bin/python3.{minor}"]
    ask = "import ctypes, sys; assert not sys.abiflags; print(sys.version_info[1], sys.executable)"
    found = {}
    for candidate in filter(lambda path: path and os.path.exists(path), candidates):
        done = subprocess.run([candidate, "-c", ask], capture_output=True, text=True)
        minor, _, path = done.stdout.strip().partition(" ")
        if done.returncode == 0 and int(minor) in MINOR_VERSIONS:
            found[os.path.realpath(path)] = int(minor)
    return found


def on_every_python(test):
    @functools.wraps(test)
    def run(self):
        for self.python, self.minor in pythons().items():
            with self.subTest(python=self.python):
                test(self)

    return run


def pairs(row):
    split = (pair.split("=") for pair in row.detail.split())
    return {key: os.fsdecode(unquote_to_bytes(value)) for key, value in split}


def meta_rows(trace, name):
    return [row for row in trace.rows if (row.kind, row.name) == ("meta", name)]


class SiteCase(Case):
    python = sys.executable

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def profile(self, *command, env=None, **options):
        """Sets `trace`, `sites` by cell, and `syncs`, and gives what the program printed."""
        path = self.folder / "trace.csv"
        path.unlink(missing_ok=True)
        env = {
            "LD_PRELOAD": f"{LIBRARY} {FAKE / 'libvirtual_clock.so'}",
            "LD_LIBRARY_PATH": FAKE / "fake_driver",
            "PYTHONPATH": self.folder / "site-packages",
            "PYTHONDONTWRITEBYTECODE": 1,
            "SYNCPROF_OUTPUT": path,
        } | (env or {})
        done = self.execute(*command, env=env, **options)
        self.trace = Trace(path)
        rows = meta_rows(self.trace, "site")
        self.sites = {row.site: pairs(row) for row in rows}
        self.assertEqual(len(self.sites), len(rows), "two sites have one cell")
        self.assertLessEqual({row.site for row in self.trace.calls}, {"", *self.sites})
        self.syncs = self.trace.find(kind="sync")
        return done.stdout

    def run_python(self, text, name="program.py", **options):
        """Gives the places that `here` noted."""
        script = self.write(name, PRELUDE + textwrap.dedent(text))
        return self.noted(self.profile(self.python, script, **options))

    def noted(self, output):
        return [tuple(place) for place in json.loads(output.splitlines()[-1])]

    def place(self, row):
        site = self.sites.get(row.site)
        return site and (site["path"], int(site["line"]))

    def assert_places(self, expected):
        self.assertTrue(expected)
        found = [self.place(row) for row in self.syncs]
        self.assertEqual(len(found), len(expected))
        self.assertEqual([pair for pair in zip(found, expected) if pair[0] != pair[1]][:3], [])

    def check_python(self, text, **options):
        self.assert_places(self.run_python(text, **options))
