"""A program sees and does the same with the preload as without it."""

import re
import shutil
import signal
import sys

from harness import LIBRARY, SYNCPROF, main
from loader_case import CLOCK, PROGRAMS, LoaderCase, fake_case, needs_plain_library, preloads

WITNESS = PROGRAMS / "libthread_witness.so"
SWITCHES = "SYNCPROF_CLOCKS", "SYNCPROF_CONTEXT", "SYNCPROF_IDLE"

PYTHON = """
import ctypes, multiprocessing, subprocess, threading, time, timeit, zlib
thread = threading.Thread(target=time.perf_counter)
thread.start(), thread.join(), timeit.timeit(number=1)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1, -2]), subprocess.getoutput("echo child"), time.time, time.monotonic)
print(hasattr(ctypes.CDLL(None), "cuInit"), threading.active_count())
raise SystemExit(5)
"""
COMPILE = """printf '#include <stdio.h>\\nint main(void) { return puts("built") < 0; }' >a.c
$0 -O2 a.c -o a && ./a && cksum a; echo 'int f(' >b.c; $0 -c b.c"""
GIT = """git init -q . && echo text >file && git add file && git commit -qm subject &&
git gc -q && git log --format='%H %s' && git status --short && git grep text; git show absent"""
GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": 1} | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "test", "EMAIL": "test@invalid", "DATE": "1000000000 +0000"}.items()
}
SHELL = """trap 'echo trapped' USR1; kill -USR1 $$; echo a b | (read x y; echo $y $x) >out &
wait; cat out; grep -E '^(Sig(Blk|Ign)|Threads)' /proc/self/status; ls /proc/self/fd
absent_command; exit 3"""


class WithCuda(LoaderCase):
    def observe(self, ending, libraries, *launcher, **env):
        env = self.environment(preloads(*libraries) | {"SYNCPROF_QUIET": 1} | env)
        return self.execute(*launcher, PROGRAMS / "observer", ending, env=env, status=ending)

    def test_output_status_signals_errno_and_dlerror(self):
        self.maxDiff = None
        for ending, on in (0, 0), (7, 1), (-signal.SIGUSR1, 1):
            with self.subTest(ending=ending, on=on):
                plain = self.observe(ending, [CLOCK])
                self.assertIn("cuCtxSynchronize() = 0, errno 33, dlerror libabsent", plain.stdout)
                done = self.observe(ending, [LIBRARY, CLOCK], **dict.fromkeys(SWITCHES, on))
                self.assertEqual((done.stdout, done.stderr), (plain.stdout, plain.stderr))
                if ending >= 0:
                    self.assertEqual(len(self.take_trace().find(kind="kernel")), 2)

    def test_under_run_the_report_only_follows_the_output(self):
        plain = self.observe(7, [CLOCK])
        done = self.observe(7, [CLOCK], SYNCPROF, "run")
        self.assertEqual(
            (done.stdout[: len(plain.stdout)], done.stderr), (plain.stdout, plain.stderr)
        )
        self.assertIn("Verdict", done.stdout[len(plain.stdout) :])

    def test_a_function_that_the_driver_lacks_is_not_offered(self):
        """The error's text may name the profiler as the library that asked."""
        old = {"LD_LIBRARY_PATH": fake_case.FAKE / "old_driver"}
        plain, profiled = (
            re.sub(r"dlerror \S+: undefined", "", self.observe(0, libraries, **old).stdout)
            for libraries in ([CLOCK], [LIBRARY, CLOCK])
        )
        self.assertEqual(re.findall(r"cuEventElapsedTime_v2: .* = (\d)", profiled), ["0"] * 8)
        self.assertEqual(profiled, plain)

    def test_the_witness_of_threads_sees_the_writer(self):
        done = self.observe(0, [LIBRARY, CLOCK, WITNESS])
        self.assertIn("the profiler started a thread", done.stderr)


@needs_plain_library
class WithoutCuda(LoaderCase):
    def outcome(self, command, status, env):
        done = self.execute(*command, env=env, status=status)
        files = sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        return done.stdout, done.stderr, files

    def check(self, tool, *command, status, says, env=None):
        if not shutil.which(tool):
            self.skipTest(f"there is no {tool}")
        # With a driver within reach, and temporary files where they would be seen.
        env = {"LD_LIBRARY_PATH": fake_case.FAKE / "fake_driver", "TMPDIR": self.folder} | (
            env or {}
        )
        plain = self.outcome(command, status, env)
        self.assertIn(says, plain[0])
        for on in 0, 1:
            profiled = env | preloads(LIBRARY, WITNESS) | dict.fromkeys(SWITCHES, on)
            self.assertEqual(self.outcome(command, status, profiled), plain, f"on={on}")

    def test_shells(self):
        for shell in "sh", "bash":
            self.check(shell, shell, "-c", SHELL, status=3, says="trapped\nb a\n")

    def test_gcc(self):
        self.check("gcc", "sh", "-c", COMPILE, "gcc", status=1, says="built")

    def test_clang(self):
        self.check("clang", "sh", "-c", COMPILE, "clang", status=1, says="built")

    def test_git(self):
        self.check("git", "sh", "-c", GIT, status=128, says="subject", env=GIT_ENVIRONMENT)

    def test_python(self):
        self.check(sys.executable, sys.executable, "-c", PYTHON, status=5, says="False 1")


if __name__ == "__main__":
    main()
