"""Runs a Python function as a program of its own, under the preload and on the fake driver."""

import inspect
import subprocess
import sys
import textwrap
from pathlib import Path, PosixPath

import fake_cuda
from causality import impossible_times
from harness import BUILD, LIBRARY, US, Case, Trace, full_environment

FAKE = BUILD / "tests" / "fake"
PROGRAMS = BUILD / "tests" / "preload"
VIRTUAL_CLOCK = FAKE / "libvirtual_clock.so"

# Time is virtual, so this covers only the microseconds that the fake takes to submit and wake.
MODEL_SLACK_NS = 15 * US


def names_in(code):
    inner = (names_in(constant) for constant in code.co_consts if inspect.iscode(constant))
    return sorted(set(code.co_names).union(*inner))


def source_of(function, defined):
    """With the globals that it uses. Importing its whole module would take longer than it."""
    lines, module = [], Path(inspect.getsourcefile(function)).stem
    for name in names_in(function.__code__):
        if name in defined or name not in function.__globals__:
            continue
        defined.add(name)
        value = function.__globals__[name]
        if inspect.ismodule(value):
            lines.append(f"import {value.__name__} as {name}")
        elif type(value) in (int, str, PosixPath):
            lines.append(f"{name} = {value!r}")
        elif inspect.isfunction(value) and value.__module__ == function.__module__:
            lines.append(source_of(value, defined))
        else:
            lines.append(f"from {'fake_cuda' if name in vars(fake_cuda) else module} import {name}")
    return "\n".join([*lines, textwrap.dedent(inspect.getsource(function))])


class FakeCase(Case):
    def environment(self, env=None):
        return {
            "LD_PRELOAD": f"{LIBRARY} {VIRTUAL_CLOCK}",
            "LD_LIBRARY_PATH": FAKE / "fake_driver",
            "SYNCPROF_BUILD": BUILD,
        } | (env or {})

    def command(self, program):
        """`program` sees its test module's names, but none of the test's local variables."""
        folders = [str(Path(inspect.getsourcefile(each)).parent) for each in (program, fake_cuda)]
        script = self.folder / "program.py"
        script.write_text(
            f"import sys\nsys.path[:0] = {folders!r}\n"
            # A thread that waits for Python's lock would spin, as its deadline is in virtual time.
            "sys.setswitchinterval(1e8)\n"
            f"from pathlib import PosixPath\n{source_of(program, set())}\n{program.__name__}()\n"
        )
        return sys.executable, "-S", script.name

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
