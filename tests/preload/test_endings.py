"""However a process ends, it ends as it would have, and its trace keeps all that it can."""

import ctypes
import fcntl
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from fake_case import FakeCase
from fake_cuda import FOREVER, SECOND, Cuda, sleep
from harness import MS, SYNCPROF, US, Trace, main

libc = ctypes.CDLL(None, use_errno=True)


def launch_ten(name="work"):
    """The last is still running when this returns."""
    cu = Cuda().start()
    kernel = cu.kernel(name)
    for _ in range(10):
        cu.launch(kernel, 3 * MS)
    return cu, kernel


def words(*texts):
    return (ctypes.c_char_p * (len(texts) + 1))(*texts)


def become_a_shell(function):
    """Each form must pass on its arguments, and its environment or the process's own."""
    os.environ["WORD"] = "inherited"
    argv = b"sh", b"-c", b'echo "$0 $1 $WORD"; exit 7', b"zero", b"one"
    given = words(b"WORD=given")
    at_cwd = -100
    arguments = {
        "execl": (b"/bin/sh", *argv, None),
        "execle": (b"/bin/sh", *argv, None, given),
        "execlp": (b"sh", *argv, None),
        "execv": (b"/bin/sh", words(*argv)),
        "execve": (b"/bin/sh", words(*argv), given),
        "execvp": (b"sh", words(*argv)),
        "execvpe": (b"sh", words(*argv), given),
        "fexecve": (os.open("/bin/sh", os.O_RDONLY), words(*argv), given),
        "execveat": (at_cwd, b"/bin/sh", words(*argv), given, 0),
    }
    getattr(libc, function)(*arguments[function])


def own_trace_has(text):
    path = Path(f"syncprof.{os.getpid()}.csv")
    return path.exists() and text in path.read_text()


def hang_where_the_writer_hangs_too():
    """Every event record waits for ever, as behind a call that holds the driver's lock."""
    cu = Cuda().start()
    kernel = cu.kernel()
    cu.launch(kernel, FOREVER)
    locked_until = ctypes.c_int64.from_address(cu.context + 24)  # see struct fake_context
    locked_until.value = FOREVER
    sleep(120 * MS)
    cu.make("cuMemAlloc_v2", 8)
    cu.cuCtxSynchronize()


class OrderlyEndings(FakeCase):
    def assert_whole(self, trace, launches=10):
        kernels = trace.find(kind="kernel")
        self.assertEqual((len(kernels), trace.rows[-1].name), (launches, "end"))
        for row in kernels:
            self.assert_near(row.exec_ns, 3 * MS)
        report = self.execute(SYNCPROF, "report", trace.path).stdout
        self.assertNotIn("Warning", report)
        trace.path.unlink()

    def test_every_kind_of_exit_keeps_its_status_and_loses_nothing(self):
        def program():
            launch_ten()
            end = getattr(libc, sys.argv[1])
            if sys.argv[2] == "main":
                end(7)
            threading.Thread(target=end, args=(7,)).start()
            threading.Event().wait()

        for function in "exit", "_exit", "_Exit", "quick_exit":
            for thread in "main", "other":
                with self.subTest(function=function, thread=thread):
                    self.assert_whole(self.profile(program, function, thread, status=7))

    def test_threads_that_all_end_the_process_at_once(self):
        def program():
            launch_ten()
            barrier = threading.Barrier(8)
            for _ in range(8):
                threading.Thread(target=lambda: (barrier.wait(), libc._exit(7))).start()

        self.assert_whole(self.profile(program, status=7))

    def test_exit_from_a_signal_handler(self):
        def program():
            launch_ten()
            libc.signal(signal.SIGTERM, libc._exit)
            os.kill(os.getpid(), signal.SIGTERM)

        self.assert_whole(self.profile(program, status=signal.SIGTERM))

    def test_every_form_of_exec(self):
        def program():
            launch_ten()
            become_a_shell(sys.argv[1])

        inheriting = "execl", "execlp", "execv", "execvp"
        for function in *inheriting, "execle", "execve", "execvpe", "fexecve", "execveat":
            with self.subTest(function):
                trace = self.profile(program, function, status=7)
                word = "inherited" if function in inheriting else "given"
                self.assertEqual(self.done.stdout, f"zero one {word}\n")
                self.assertEqual(trace.meta["ending"], "exec")
                self.assert_whole(trace)

    def test_after_an_exec_that_fails_the_trace_goes_on(self):
        def program():
            cu, kernel = launch_ten()
            for path in b"/absent", b"/":
                for function in libc.execv, libc.execvp:
                    print(function(path, words(b"x")), ctypes.get_errno())
                    cu.launch(kernel, 3 * MS)

        trace = self.profile(program)
        self.assertEqual(self.done.stdout, "-1 2\n-1 2\n-1 13\n-1 13\n")
        self.assertEqual([row.name for row in trace.rows].count("end"), 1)
        self.assertNotIn("ending", trace.meta)
        self.assert_whole(trace, 14)

    def test_the_program_that_exec_starts_does_not_replace_the_trace(self):
        def program():
            launch_ten(sys.argv[-1])
            if sys.argv[-1] == "before":
                os.execv(sys.executable, [sys.executable, *sys.argv, "after"])

        for name in "t.csv", "t.%p.csv":
            self.run_program(program, "before", env={"SYNCPROF_OUTPUT": name})
            traces = {t.find(kind="kernel")[0].name: t for t in map(Trace, self.traces())}
            self.assertEqual(set(traces), {"before", "after"})
            for trace in traces.values():
                self.assert_whole(trace)

    def test_nor_one_that_could_not_be_completed(self):
        def program():
            if sys.argv[-1] == "after":
                return launch_ten("after")
            threading.Thread(target=hang_where_the_writer_hangs_too).start()
            while (
                not os.path.exists("t.csv") or "cuCtxSynchronize" not in Path("t.csv").read_text()
            ):
                os.sched_yield()
            os.execv(sys.executable, [sys.executable, *sys.argv, "after"])

        done = self.run_program(program, env={"SYNCPROF_OUTPUT": "t.csv"})
        self.assertEqual(len(self.traces()), 2)
        self.assertIn("cuCtxSynchronize", (self.folder / "t.csv").read_text())
        self.assertNotIn("gave up", done.stderr)

    def test_a_full_stderr_holds_up_neither_the_trace_nor_the_exit(self):
        def program():
            _, writer = os.pipe()  # first, or TSan stalls the trace to look up a false race
            launch_ten()
            os.dup2(writer, 2)
            os.write(2, b"x" * fcntl.fcntl(2, 1032))  # F_GETPIPE_SZ
            os._exit(7)

        self.assert_whole(self.profile(program, status=7))

    def test_children_that_share_our_memory_do_not_end_the_trace(self):
        def program():
            cu, kernel = launch_ten()
            subprocess.run(["true"], check=True)  # by vfork, from Python 3.10
            try:
                subprocess.run(["/absent"])
            except FileNotFoundError:
                os.system("true")
                cu.launch(kernel, 3 * MS)

        self.assert_whole(self.profile(program), 11)

    def test_exit_waits_a_bounded_time_for_a_kernel_that_never_ends(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), FOREVER)
            getattr(libc, sys.argv[1])(0)

        for function in "exit", "_exit":
            trace = self.profile(program, function)
            (kernel,) = trace.find(kind="kernel")
            self.assertIn("unfinished", kernel.tags)
            self.assert_near(int(trace.meta["end"]) - kernel.start_ns, SECOND, 600 * MS)
            trace.path.unlink()

    def test_exit_completes_the_file_while_the_driver_holds_the_writer(self):
        def program():
            threading.Thread(target=hang_where_the_writer_hangs_too).start()
            while not own_trace_has("cuCtxSynchronize"):
                os.sched_yield()
            libc._exit(0)

        trace = self.profile(program)
        unfinished = [row.api for row in trace.calls if "unfinished" in row.tags]
        self.assertEqual(unfinished, ["cuLaunchKernel", "cuCtxSynchronize"])
        self.assertEqual((len(trace.find(kind="memory")), trace.rows[-1].name), (1, "end"))
        self.assertIn("next: syncprof report", self.done.stderr)
        report = json.loads(self.execute(SYNCPROF, "report", "--format=json", trace.path).stdout)
        self.assertRegex(report["verdict"]["message"], "^Ended while stuck: .*cuCtxSynchronize")
        self.assertEqual((report["verdict"]["after_gpu_ns"], report["findings"]), (0, []))
        self.run_program(launch_ten, env={"SYNCPROF_OUTPUT": "whole"})
        done = self.execute(
            SYNCPROF, "diff", "whole", trace.path, "--fail-above=launches=5", status=2
        )
        self.assertIn("ended while stuck", done.stderr)


class ViolentEndings(FakeCase):
    def test_each_dies_of_its_own_signal_and_is_read_as_cut_short(self):
        def program():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            cu, kernel = launch_ten()
            cu.launch(kernel, FOREVER)
            while not own_trace_has("state=gpu"):
                sleep(10 * MS)
            number = int(sys.argv[1])
            if number == signal.SIGSEGV:
                ctypes.string_at(0)
            libc.abort() if number == signal.SIGABRT else os.kill(os.getpid(), number)

        for name in "SIGABRT", "SIGSEGV", "SIGINT", "SIGTERM", "SIGKILL":
            with self.subTest(name):
                number = int(getattr(signal, name))
                env = {"ASAN_OPTIONS": "handle_segv=0", "TSAN_OPTIONS": "handle_segv=0"}
                trace = self.profile(program, number, status=-number, env=env)
                self.assertEqual(len(trace.find(kind="kernel")), 10)
                report = " ".join(self.execute(SYNCPROF, "report", trace.path).stdout.split())
                self.assertIn("was cut short", report)
                self.assertIn("1 call to cuLaunchKernel (work) had not finished on the GPU", report)
                trace.path.unlink()

    def test_the_report_names_the_kernel_that_the_others_are_behind(self):
        def program():
            cu = Cuda().start()
            hung, *others = [cu.kernel(f"k{i}") for i in range(20, 0, -1)]
            cu.launch(hung, FOREVER)
            for kernel in others * 2:
                cu.launch(kernel, US)
            while sys.argv[1] == "killed":
                sleep(300 * MS)
                if own_trace_has("state=gpu"):
                    sleep(300 * MS)
                    os.kill(os.getpid(), signal.SIGKILL)

        for ending, status in ("killed", -signal.SIGKILL), ("returns", 0):
            trace = self.profile(program, ending, status=status)
            report = " ".join(self.execute(SYNCPROF, "report", trace.path).stdout.split())
            self.assertIn("the oldest is the call to cuLaunchKernel (k20)", report)
            trace.path.unlink()

    def test_a_hang_shows_while_the_driver_holds_the_writer(self):
        def program():
            threading.Thread(target=hang_where_the_writer_hangs_too).start()
            while not own_trace_has("cuCtxSynchronize"):
                os.sched_yield()
            os.kill(os.getpid(), signal.SIGKILL)

        trace = self.profile(program, status=-signal.SIGKILL)
        states = {row.api: row.details["state"] for row in trace.rows if row.kind == "pending"}
        self.assertEqual((states["cuLaunchKernel"], states["cuCtxSynchronize"]), ("gpu", "call"))
        self.assertIn("cuMemAlloc", [row.api for row in trace.rows])

    def test_a_hung_copy_does_not_keep_other_threads_rows_from_the_file(self):
        def program():
            def copy():
                cu.cuCtxSetCurrent(cu.context)
                cu.launch(cu.kernel(), FOREVER)
                cu.cuMemcpyDtoH_v2(ctypes.create_string_buffer(8), memory, 8)

            cu = Cuda().start()
            memory = cu.make("cuMemAlloc_v2", 8)
            threading.Thread(target=copy).start()
            while not own_trace_has("cuMemcpyDtoH"):
                os.sched_yield()
            sleep(SECOND)
            cu.make("cuMemAlloc_v2", 12345)
            while len(Trace(f"syncprof.{os.getpid()}.csv").find(kind="memory")) < 2:
                os.sched_yield()
            os.kill(os.getpid(), signal.SIGKILL)

        trace = self.profile(program, status=-signal.SIGKILL)
        self.assertEqual([row.bytes for row in trace.find(kind="memory")], [8, 12345])


if __name__ == "__main__":
    main()
