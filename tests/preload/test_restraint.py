"""What the profiler must not do to the driver, the GPUs and the program's signals."""

import ctypes
import signal
import time
from pathlib import Path

from fake_case import FakeCase
from fake_cuda import CONTEXT_CALL_NS, SECOND, Cuda, sleep
from harness import MS, US, main

NOT_INITIALIZED, DEINITIALIZED, CAPTURE_IMPLICIT = 3, 4, 906


class Restraint(FakeCase):
    def test_it_never_starts_the_driver(self):
        def program():
            cu = Cuda()
            cu.cuCtxSynchronize()
            cu.launch(0, US)
            sleep(100 * MS)
            print(cu.cuDevicePrimaryCtxRetain(ctypes.c_uint64(), 0))

        self.assertEqual(len(self.profile(program).calls), 3)
        self.assertEqual(self.done.stdout, f"{NOT_INITIALIZED}\n")

    def test_it_touches_no_gpu_that_the_program_has_not(self):
        def program():
            cu = Cuda().start(1)
            cu.launch(cu.kernel(), MS)
            sleep(100 * MS)
            cu.start(0)

        creations = self.profile(program).find(api="cuDevicePrimaryCtxRetain")
        self.assertEqual([row.api_ns for row in creations], [CONTEXT_CALL_NS] * 2)

    def test_with_no_event_free_a_launch_goes_untimed_and_does_not_wait(self):
        def program():
            cu = Cuda().start()
            kernel, began_ns = cu.kernel(), time.monotonic_ns()
            for stream in [cu.stream() for _ in range(80)]:
                for launch in range(450):
                    cu.launch(kernel, 0 if launch else 100 * SECOND, stream)
            assert time.monotonic_ns() - began_ns < SECOND
            cu.cuCtxSynchronize()

        trace = self.profile(program)
        kernels = trace.find(kind="kernel")
        untimed = sum(row.exec_ns is None for row in kernels)
        self.assertEqual((len(kernels), untimed), (80 * 450, int(trace.meta["dropped_timings"])))
        self.assertGreater(untimed, 0)

    def test_a_stream_that_cannot_say_whether_it_is_capturing_gets_no_event(self):
        def program():
            cu = Cuda().start()
            kernel, before = cu.kernel(), cu.variable("events_recorded").value
            cu.variable("capture_question_error", ctypes.c_int).value = CAPTURE_IMPLICIT
            cu.launch(kernel, US)
            cu.launch(kernel, US, cu.stream())
            print(cu.variable("events_recorded").value - before)

        self.assertEqual(len(self.profile(program).find(kind="kernel")), 2)
        self.assertEqual(self.done.stdout, "0\n")

    def test_clean_up_after_the_driver_has_shut_down_is_no_failure(self):
        def program():
            cu = Cuda().start()
            cu.variable("echo_wanted", ctypes.c_char * 64).value = b"cuLibraryUnload"
            cu.variable("echo_result", ctypes.c_int).value = DEINITIALIZED
            print(cu.cuLibraryUnload(0))

        trace = self.profile(program)
        self.assertEqual(self.done.stdout, f"{DEINITIALIZED}\n")
        self.assertEqual([row for row in trace.calls if "failed" in row.tags], [])

    def test_our_threads_take_none_of_the_programs_signals(self):
        def program():
            Cuda().start()
            sleep(100 * MS)
            for task in Path("/proc/self/task").iterdir():
                status = dict(x.split(":\t", 1) for x in (task / "status").read_text().splitlines())
                if status["Name"].startswith("syncprof"):
                    mask = int(status["SigBlk"], 16)
                    heard = [n.name for n in signal.Signals if not mask >> (n - 1) & 1]
                    print(status["Name"], *heard)

        self.assertEqual(
            sorted(self.run_program(program, env={"SYNCPROF_IDLE": 1}).stdout.splitlines()),
            [f"syncprof{job} SIGKILL SIGSTOP" for job in ("", "-file", "-idle")],
        )


if __name__ == "__main__":
    main()
