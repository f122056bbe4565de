"""Runs a Python function as a program of its own, under the preload and on the fake driver."""

import inspect
import subprocess
import sys
import textwrap
from pathlib import Path

from causality import impossible_times
from harness import BUILD, LIBRARY, US, Case, Trace, full_environment

FAKE = BUILD / "tests" / "fake"
PROGRAMS = BUILD / "tests" / "preload"
VIRTUAL_CLOCK = FAKE / "libvirtual_clock.so"

# Time is virtual, so this covers only the microseconds that the fake takes to submit and wake.
MODEL_SLACK_NS = 15 * US


class FakeCase(Case):
    def environment(self, env=None):
        return {
            "LD_PRELOAD": f"{LIBRARY} {VIRTUAL_CLOCK}",
            "LD_LIBRARY_PATH": FAKE / "fake_driver",
            "SYNCPROF_BUILD": BUILD,
        } | (env or {})

    def command(self, program):
        """`program` sees its test module's names, but none of the test's local variables."""
        module = Path(inspect.getsourcefile(program))
        script = self.folder / "program.py"
        script.write_text(
            f"import sys\nsys.path.insert(0, {str(module.parent)!r})\n"
            f"from {module.stem} import *\n"
            f"{textwrap.dedent(inspect.getsource(program))}\n{program.__name__}()\n"
        )
        return sys.executable, script.name

    def run_program(self, program, *arguments, env=None, **options):
        command = self.command(program)
        self.done = self.execute(*command, *arguments, env=self.environment(env), **options)
        return self.done

    def start_program(self, program, env=None):
        env = full_environment(self.environment(env))
        command = self.command(program)
        return subprocess.Popen(
            command, cwd=self.folder, env=env, stderr=subprocess.PIPE, text=True
        )

    def traces(self):
        return sorted(self.folder.glob("*.csv"))

    def only_trace(self):
        """The one trace, which must make sense, and which the product's own reader must accept."""
        (path,) = self.traces()
        self.execute(BUILD / "syncprof", "report", path)
        trace = Trace(path)
        self.assertEqual(impossible_times(trace)[:3], [])
        return trace

    def profile(self, program, *arguments, **options):
        self.run_program(program, *arguments, **options)
        return self.only_trace()

    def assert_near(self, measured_ns, true_ns, slack_ns=MODEL_SLACK_NS):
        self.assertIsNotNone(measured_ns)
        self.assertAlmostEqual(measured_ns, true_ns, delta=slack_ns)
