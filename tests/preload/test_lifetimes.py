"""Contexts and processes end in many ways. The program goes on as it would, and rows survive."""

import ctypes
import itertools
import os
import signal
import sys
import time
from pathlib import Path

from fake_case import PROGRAMS, FakeCase
from fake_cuda import FAULT, FOREVER, SECOND, Cuda, sleep, writer_in_step
from harness import LIBRARY, MS, SANITIZERS, US, Trace, main, skip_under


def start_endless_kernel():
    cu = Cuda().start()
    kernel = cu.kernel()
    cu.launch(kernel, US)
    cu.launch(kernel, FOREVER)
    return cu


class Lifetimes(FakeCase):
    def test_a_process_without_cuda_is_untouched(self):
        script = "ls /proc/$$/task | wc -l; ls /proc/$$/fd | wc -l; exit 3"
        plain = self.execute("sh", "-c", script, status=3)
        env = self.environment({"SYNCPROF_SAMPLE": "bad"})
        done = self.execute("sh", "-c", script, env=env, status=3)
        self.assertEqual((done.stdout.split()[0], done.stderr), (plain.stdout.split()[0], ""))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_work_in_flight_is_timed_before_its_context_ends(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            cu.launch(kernel, 20 * MS)
            cu.cuDevicePrimaryCtxReset_v2(0)
            cu.start().launch(kernel, 20 * MS)
            cu.cuDevicePrimaryCtxRelease_v2(0)
            cu.launch(kernel, 20 * MS)
            cu.cuDevicePrimaryCtxRelease_v2(0)
            context = cu.make("cuCtxCreate_v4", 0, 0, 0)
            cu.launch(kernel, 20 * MS)
            cu.cuCtxDestroy_v2(context)
            cu.start().launch(kernel, 20 * MS)

        kernels = self.profile(program).find(kind="kernel")
        self.assertEqual(["first" in row.tags for row in kernels], [True, True, False, True, True])
        for row in kernels:
            self.assert_near(row.exec_ns, 20 * MS, 100)

    def test_a_record_that_is_used_again_keeps_nothing_of_its_old_context(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for turn in range(6):
                context = cu.make("cuCtxCreate_v4", 0, 0, turn % 2)
                for stream in 0, cu.stream():
                    cu.launch(kernel, (turn + 1) * MS, stream)
                    cu.cuCtxSynchronize()
                cu.cuCtxDestroy_v2(context)
                with writer_in_step(SECOND):
                    sleep(6 * SECOND)

        trace = self.profile(program)
        kernels = trace.find(kind="kernel")
        self.assertEqual(
            [(row.device, row.stream, "first" in row.tags) for row in kernels],
            [(turn % 2, stream, not stream) for turn in range(6) for stream in (0, turn + 1)],
        )
        for number, (row, sync) in enumerate(zip(kernels, trace.find(kind="sync"))):
            self.assert_near(row.exec_ns, (number // 2 + 1) * MS)
            self.assert_near(sync.blocked_ns, row.exec_ns)

    @skip_under("address thread", "a sanitizer has a heap of its own")
    def test_contexts_without_end_take_no_more_memory(self):
        def program():
            cu, libc = Cuda().start(), ctypes.CDLL(None)
            kernel = cu.kernel()

            class Heap(ctypes.Structure):
                _fields_ = [("counts", ctypes.c_int * 10)]

            libc.mallinfo.restype = Heap
            for _ in range(2):
                for _ in range(200):
                    context = cu.make("cuCtxCreate_v4", 0, 0, 0)
                    cu.launch(kernel, US)
                    cu.cuCtxDestroy_v2(context)
                    with writer_in_step(SECOND):
                        sleep(SECOND)
                print(libc.mallinfo().counts[7])

        before, after = map(int, self.run_program(program).stdout.split())
        self.assertLess((after - before) / 200, 200, "bytes for each, whose record has over 2,000")

    def test_two_devices(self):
        def program():
            cu = Cuda().start(0)
            kernel, stream_of_0 = cu.kernel(), cu.stream()
            cu.start(1).launch(kernel, 5 * MS)
            cu.launch(kernel, 20 * MS, stream_of_0)
            cu.cuCtxSynchronize()

        trace = self.profile(program)
        self.assertEqual([row.device for row in trace.calls[-3:]], [1, 0, 1])
        self.assert_near(trace.calls[-2].exec_ns, 20 * MS)
        self.assert_near(trace.calls[-1].blocked_ns, 5 * MS)
        models = {(r.device, r.detail) for r in trace.rows if (r.kind, r.name) == ("meta", "gpu")}
        self.assertEqual(models, {(0, "Fake GPU 0"), (1, "Fake GPU 1")})

    def test_a_device_fault_reaches_the_program(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), FAULT)
            print(cu.cuCtxSynchronize())

        trace = self.profile(program)
        kernel, wait = trace.calls[-2:]
        self.assertEqual((self.done.stdout, wait.details), ("700\n", {"error": "700"}))
        self.assertEqual((kernel.exec_ns, trace.meta["dropped_timings"]), (None, "1"))

    def assert_trace_shows_hang(self, program, waiting_api):
        with self.start_program(program) as process:
            deadline = time.monotonic() + 30
            while time.monotonic() < deadline and not any(
                "state=call" in path.read_text() for path in self.traces()
            ):
                time.sleep(0.05)
            process.send_signal(signal.SIGKILL)
        trace = self.only_trace()
        self.assertNotIn("end", trace.meta)
        self.assertEqual([row.exec_ns for row in trace.find(kind="kernel")], [US])
        self.assertEqual(
            [(row.api, row.details["state"]) for row in trace.rows if row.kind == "pending"],
            [("cuLaunchKernel", "gpu"), (waiting_api, "call")],
        )

    def test_a_program_hung_in_a_synchronize(self):
        def program():
            start_endless_kernel().cuCtxSynchronize()

        self.assert_trace_shows_hang(program, "cuCtxSynchronize")

    def test_a_program_hung_in_a_copy_that_holds_the_drivers_lock(self):
        def program():
            cu = start_endless_kernel()
            cu.cuMemcpyDtoH_v2(ctypes.create_string_buffer(8), cu.make("cuMemAlloc_v2", 8), 8)

        self.assert_trace_shows_hang(program, "cuMemcpyDtoH")

    def test_a_final_row_supersedes_its_pending_row(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), 100_000 * MS)
            while "kind=kernel" not in Path(f"syncprof.{os.getpid()}.csv").read_text():
                sleep(10 * MS)
            cu.cuCtxSynchronize()

        trace = self.profile(program)
        (kernel,) = trace.find(kind="kernel")
        self.assertIn(str(kernel.id), [r.details["of"] for r in trace.rows if r.kind == "pending"])
        self.assert_near(kernel.exec_ns, 100_000 * MS, MS)

    def test_fork_before_and_after_cuda_starts(self):
        def program():
            def in_child(work):
                if not (pid := os.fork()):
                    work()
                    sys.exit(0)
                assert os.waitpid(pid, 0)[1] == 0

            cu = Cuda()
            in_child(lambda: cu.start().launch(cu.kernel("early_child"), US))
            cu.start().launch(cu.kernel("parent"), US)
            in_child(lambda: cu.cuInit(0))
            cu.launch(cu.kernel("parent"), US)

        self.run_program(program)
        names = [[r.name for r in Trace(path).find(kind="kernel")] for path in self.traces()]
        self.assertEqual(sorted(names), [["early_child"], ["parent", "parent"]])

    def test_unusual_callers_finish_as_they_would_alone(self):
        for mode, as_run in itertools.product(("fiber", "pthread_exit", "loader_busy"), (0, 1)):
            with self.subTest(mode, as_run=as_run):
                if mode == "pthread_exit" and "thread" in SANITIZERS:
                    self.skipTest("sanitizer: TSan's own thread would keep the process alive")
                env = {"LD_PRELOAD": LIBRARY, "SYNCPROF_OUTPUT": "t.csv"}
                env |= {"SYNCPROF_CONTEXT": as_run, "SYNCPROF_IDLE": as_run}
                self.execute(
                    PROGRAMS / "unusual_callers",
                    mode,
                    PROGRAMS / "libslow_plugin.so",
                    env=self.environment(env),
                    timeout=60,
                )
                trace = self.only_trace()
                self.assertEqual((trace.calls[-1].kind, trace.rows[-1].name), ("sync", "end"))


if __name__ == "__main__":
    main()
