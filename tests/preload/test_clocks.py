"""The program's own clock reads get rows, and no one else's do."""

import ctypes.util
import os
import sys
import textwrap
import threading
import time
import unittest

from fake_case import PROGRAMS, VIRTUAL_CLOCK, FakeCase
from fake_cuda import NOT_READY, Cuda, sleep
from fake_nvtx import Nvtx
from harness import LIBRARY, MS, US, main, skip_under
from sites.site_case import on_every_python

KEPT = 4
needs_new_glibc = unittest.skipUnless(
    hasattr(ctypes.CDLL(None), "_dl_find_object"), "glibc is older than 2.35"
)
START = """\
import ctypes, time
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
"""


def reads(trace):
    return [(row.api, row.name) for row in trace.find(kind="clock")]


class ClockCase(FakeCase):
    def environment(self, env=None):
        return super().environment({"SYNCPROF_CLOCKS": 1, "SYNCPROF_OUTPUT": "t.csv"} | (env or {}))


class PythonClocks(ClockCase):
    def run_script(self, text):
        """The script's own first line is line 5."""
        (self.folder / "timed.py").write_text(START + textwrap.dedent(text).lstrip())
        self.done = self.execute(self.python, "timed.py", env=self.environment())
        return self.only_trace()

    @on_every_python
    def test_each_function_of_the_time_module(self):
        trace = self.run_script("""
            for name in "time", "perf_counter", "monotonic":
                for _ in range(30):  # often enough for the interpreter to specialize the call
                    assert 0 < getattr(time, name)() < getattr(time, name + "_ns")()
                    cuda.cuCtxSynchronize()
            time.clock_gettime(time.CLOCK_BOOTTIME), time.clock_gettime_ns(time.CLOCK_REALTIME)
        """)
        expected = []
        for name, clock in ("time", "realtime"), ("perf_counter", "monotonic"), ("monotonic",) * 2:
            expected += [(f"time.{name}", clock), (f"time.{name}_ns", clock)] * 30
        expected += [("time.clock_gettime", "boottime"), ("time.clock_gettime_ns", "realtime")]
        self.assertEqual(reads(trace), expected)
        self.assertEqual({r.site for r in trace.find(kind="clock")}, {"timed.py:7", "timed.py:9"})

    @on_every_python
    def test_reads_by_the_interpreter_and_libraries_are_not_rows(self):
        trace = self.run_script("""
            import gc, logging, queue, select, threading
            time.sleep(0.001), gc.collect(), select.select([], [], [], 0.001), time.process_time()
            time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID), time.localtime()
            lock = threading.Lock()
            lock.acquire(), lock.acquire(timeout=0.001), logging.warning("stamped")
            queue.Queue().put(0, timeout=1), queue.Queue(1).put(0, timeout=1)
            rival = threading.Thread(target=lambda: sum(i for i in range(500_000)))
            rival.start(), sum(i for i in range(500_000)), rival.join()
            try:
                time.clock_gettime(12345)
            except OSError:
                time.time()
        """)
        self.assertEqual(reads(trace), [("time.time", "realtime")])

    @on_every_python
    def test_the_time_module_looks_and_fails_as_it_did(self):
        text = """
            import pickle, sys
            from unittest import mock
            for name in "time", "perf_counter_ns", "monotonic", "clock_gettime", "clock_gettime_ns":
                function = getattr(time, name)
                print(function, function.__doc__, function.__self__, function.__text_signature__)
                assert pickle.loads(pickle.dumps(function)) is function
                for arguments in (), (1,), ("1",), (12345,), (1, 2):
                    try:
                        print(type(function(*arguments)))
                    except (TypeError, OSError) as error:
                        print(repr(error))
                with mock.patch("time." + name, return_value=5):
                    assert getattr(time, name)() == 5
                assert getattr(time, name) is function
            sys.setprofile(lambda frame, event, called: print(event, called))
            time.time()
            sys.setprofile(None)
        """
        self.assertTrue(reads(self.run_script(text)))
        plain = self.execute(self.python, "timed.py", env=self.environment({"LD_PRELOAD": ""}))
        self.assertEqual(self.done.stdout, plain.stdout)

    @on_every_python
    def test_timeit_is_placed_at_its_caller(self):
        trace = self.run_script("""
            import timeit
            timeit.repeat(cuda.cuCtxSynchronize, number=3, repeat=2)
        """)
        self.assertEqual(
            [(row.api, row.site, row.details) for row in trace.find(kind="clock")],
            [("timeit", "timed.py:6", {"edge": edge}) for edge in ("start", "stop")] * 2,
        )


class Readings(ClockCase):
    def test_a_stopwatch_has_its_times_range_and_place_among_the_calls(self):
        def program():
            cu, nvtx = Cuda().start(), Nvtx()
            kernel = cu.kernel()
            nvtx.push(b"step")
            start = time.perf_counter_ns()
            cu.launch(kernel, 5 * MS)
            cu.cuCtxSynchronize()
            nvtx.pop()
            print(time.perf_counter_ns() - start)

        trace = self.profile(program)
        step, start, _, sync, stop = rows = trace.calls[-5:]
        self.assertEqual([r.kind for r in rows], ["range", "clock", "kernel", "sync", "clock"])
        self.assertEqual(stop.start_ns - start.start_ns, int(self.done.stdout))
        self.assertEqual((start.range, stop.range), (step.id, None))
        self.assertEqual((start.api_ns, start.pid, start.tid), (0, sync.pid, sync.tid))
        self.assertIsNotNone(start.self_ns)
        self.assertEqual((trace.meta["clocks"], trace.meta["sites"]), ("1", "1"))

    def test_settings_that_turn_clocks_off(self):
        def program():
            Cuda().start()
            time.time()

        for clocks, sites in ("", 1), (0, 1), ("yes", 1), (1, 0):
            trace = self.profile(program, env={"SYNCPROF_CLOCKS": clocks, "SYNCPROF_SITES": sites})
            self.assertEqual((reads(trace), trace.meta["clocks"]), ([], "0"))
            self.assertEqual(trace.meta["sites"], str(sites))
            self.assertEqual("SYNCPROF_CLOCKS=yes is not" in self.done.stderr, clocks == "yes")

    def test_a_busy_wait_keeps_its_first_and_last_reads(self):
        def program():
            cu = Cuda().start()
            for _ in range(2):
                time.time()
                for _ in range(100_000):
                    time.monotonic()
                time.perf_counter()
                cu.cuCtxSynchronize()
            for _ in range(20):
                time.time_ns()

        trace = self.profile(program)
        wait = ["time.time", *["time.monotonic"] * (2 * KEPT - 2), "time.perf_counter"]
        self.assertEqual(
            [row.api for row in trace.calls if row.kind != "setup"],
            [*wait, "cuCtxSynchronize"] * 2 + ["time.time_ns"] * 2 * KEPT,
        )
        folded = [int(row.details.get("folded", 0)) for row in trace.find(kind="clock")]
        self.assertEqual(folded[KEPT :: 2 * KEPT], [100_002 - 2 * KEPT] * 2 + [20 - 2 * KEPT])
        self.assertEqual(len(folded) + sum(folded), 200_024)

    def test_reads_far_apart_are_all_kept(self):
        def program():
            Cuda().start()
            for _ in range(12):
                time.time()
                sleep(10 * MS)

        self.assertEqual(len(reads(self.profile(program))), 12)

    def test_reads_do_not_break_a_run_of_queries(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), MS)
            while cu.cuStreamQuery(0) == NOT_READY:
                time.time()

        trace = self.profile(program)
        self.assertEqual((len(trace.find(kind="sync")), len(reads(trace))), (1, 2 * KEPT))

    def test_the_last_reads_before_the_first_call_are_kept(self):
        def program():
            for _ in range(100):
                time.time()
            time.perf_counter()
            Nvtx().push(b"all")
            sleep(3 * MS)
            worker = threading.Thread(target=lambda: Cuda().start())
            worker.start()
            worker.join()

        rows = self.profile(program).calls[: KEPT + 2]
        self.assertEqual(
            [row.api for row in rows],
            ["time.time"] * (KEPT - 1) + ["time.perf_counter", "nvtxRangePush", "cuInit"],
        )
        self.assert_near(rows[-1].start_ns - rows[0].start_ns, 3 * MS, US)
        self.assertTrue(all(row.site for row in rows))

    def test_another_threads_last_reads_are_written_at_exit(self):
        def program():
            def read_and_wait():
                for _ in range(100):
                    time.time()
                time.perf_counter()
                has_read.set()
                threading.Event().wait()

            Cuda().start()
            has_read = threading.Event()
            threading.Thread(target=read_and_wait, daemon=True).start()
            has_read.wait()

        self.assertEqual(reads(self.profile(program))[-1], ("time.perf_counter", "monotonic"))


@skip_under("thread", "native clock reads are passed over under TSan")
class NativeClocks(ClockCase):
    def profile_readers(self, way, env=None):
        self.done = self.execute(PROGRAMS / "clock_readers", way, env=self.environment(env))
        return self.only_trace()

    def test_only_the_programs_wall_clocks_are_rows(self):
        trace = self.profile_readers("each_kind")
        self.assertEqual(
            reads(trace),
            [
                ("clock_gettime", "monotonic"),
                ("gettimeofday", "realtime"),
                ("clock_gettime", "monotonic_raw"),
            ],
        )
        self.assertTrue(all(row.site for row in trace.find(kind="clock")))

    def test_a_clock_preloaded_after_ours_is_always_the_one_read(self):
        for clocks in 0, 1:
            self.profile_readers("each_kind", {"SYNCPROF_CLOCKS": clocks})
            self.assertEqual(self.done.stdout, "10 10\n")

    def test_behind_another_clock_no_native_read_is_a_row(self):
        trace = self.profile_readers("each_kind", {"LD_PRELOAD": f"{VIRTUAL_CLOCK} {LIBRARY}"})
        self.assertEqual((self.done.stdout, reads(trace)), ("10 10\n", []))

    @unittest.skipUnless(ctypes.util.find_library("stdc++"), "there is no libstdc++")
    def test_std_chrono(self):
        self.assertEqual(reads(self.profile_readers("chrono")), [("std::chrono", "realtime")])

    def test_a_static_runtimes_read_is_not_a_row(self):
        trace = self.profile_readers("like_static_runtime")
        self.assertEqual(reads(trace), [("clock_gettime", "monotonic")])

    def test_reads_in_signal_handlers_disturb_nothing(self):
        trace = self.profile_readers("in_signal_handlers")
        syncs = trace.find(kind="sync")
        self.assertEqual(len(syncs), int(self.done.stdout))
        self.assertEqual(len({row.id for row in trace.rows}), len(trace.rows))
        kept = len(reads(trace)) + int(trace.meta["dropped_clock_reads"])
        self.assertGreaterEqual(kept, 2 * KEPT * len(syncs))

    @needs_new_glibc
    def test_a_read_never_waits_for_the_loader_even_in_a_forked_child(self):
        (row,) = self.profile_readers("beside_locked_loader").find(kind="clock")
        self.assertTrue(row.site)

    def test_a_crash_handler_can_read_the_clock_after_a_wild_jump(self):
        (row,) = self.profile_readers("after_wild_jump").find(kind="clock")
        self.assertTrue(row.site)

    def test_threads_that_ended_before_the_first_call_leave_nothing(self):
        trace = self.profile_readers("short_lived_threads")
        self.assertEqual(reads(trace), [("clock_gettime", "realtime")])

    @needs_new_glibc
    def test_a_forked_child_has_the_read_made_before_the_fork(self):
        rows = self.profile_readers("in_children").find(kind="clock")
        self.assertEqual([row.name for row in rows], ["realtime", "monotonic"])
        self.assertEqual({row.tid for row in rows}, {rows[0].pid})

    def test_a_process_without_cuda_is_left_alone(self):
        threads = "import os, time; time.time(); print(len(os.listdir('/proc/self/task')))"
        for *command, output in (
            (PROGRAMS / "clock_readers", "without_cuda", ""),
            ("bash", "-c", "sleep 0.01 & wait; date -ud @0 +%Y", "1970\n"),
            (sys.executable, "-c", threads, "1\n"),
        ):
            done = self.execute(*command, env=self.environment({"LD_PRELOAD": LIBRARY}))
            self.assertEqual((done.stdout, done.stderr, os.listdir(self.folder)), (output, "", []))


if __name__ == "__main__":
    main()
