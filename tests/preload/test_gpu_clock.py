"""gpu_start_ns against the fake GPU's true starts, while its clock drifts and it is never idle."""

import ctypes
import sys

from fake_case import FAKE, FakeCase
from fake_cuda import FAULT, ORIGIN_NS, SECOND, Cuda, sleep, writer_in_step
from harness import MS, SANITIZERS, US, main


def never_idle():
    """Prints when each kernel truly starts. It waits for each while the next ones are queued."""
    run_ns, kernel_ns, step_ns, drift_ppm, one_queue = map(int, sys.argv[1:])
    cu = Cuda()
    cu.variable("drift_ppm", ctypes.c_double).value = drift_ppm
    cu.variable("wander_ppm", ctypes.c_double).value = 2
    cu.variable("streams_share_one_queue", ctypes.c_bool).value = one_queue
    cu.start()
    kernel, stream, events = cu.kernel(), cu.stream(), [cu.event() for _ in range(20)]
    with writer_in_step(step_ns):
        for i in range(run_ns // kernel_ns):
            if i >= len(events):
                cu.cuEventSynchronize(events[i % len(events)])
            cu.launch(kernel, kernel_ns + i % 7 * US, stream)
            print(cu.variable("last_kernel_start_ns").value - ORIGIN_NS)
            cu.cuEventRecord(events[i % len(events)], stream)
        cu.cuStreamSynchronize(stream)


class GpuClock(FakeCase):
    def errors_ns(self, run_ns, kernel_ns, step_ns=0, drift_ppm=5, one_queue=False, env=None):
        arguments = run_ns, kernel_ns, step_ns, drift_ppm, int(one_queue)
        kernels = self.profile(never_idle, *arguments, env=env, timeout=500).find(kind="kernel")
        truths = list(map(int, self.done.stdout.split()))
        self.assertEqual(len(kernels), len(truths))
        self.assertEqual([row for row in kernels if "upper_bound" in row.tags][:3], [])
        errors = [row.gpu_start_ns - truth for row, truth in zip(kernels, truths)]
        print(f"\nfigure: {self._testMethodName}: {min(errors)} to {max(errors)} ns", flush=True)
        return errors

    def assert_steady(self, errors, spread_ns):
        """The fake takes 3 us to act on a call, which no anchor can see, so that much is usual."""
        self.assertLess(max(map(abs, errors)), 5 * US)
        self.assertLess(max(errors) - min(errors), spread_ns)

    def test_a_day(self):
        # The writer gets a tenth of its usual renewals, which keeps this to seconds.
        hours = 2 if SANITIZERS else 24
        self.assert_steady(self.errors_ns(hours * 3600 * SECOND, 4 * SECOND, step_ns=500 * MS), US)

    def test_an_older_driver(self):
        old = {"LD_LIBRARY_PATH": FAKE / "old_driver"}
        self.assert_steady(self.errors_ns(5 * SECOND, 3 * MS, env=old), US)

    def test_drift_is_corrected_between_anchors(self):
        errors = self.errors_ns(5 * SECOND, MS, drift_ppm=400)  # 20 us from one to the next
        self.assert_steady(errors[300:], US)

    def test_when_no_probe_gets_past_the_programs_work(self):
        self.assert_steady(self.errors_ns(20 * SECOND, 3 * MS, one_queue=True), 1500)

    def test_no_probe_is_sent_while_every_hardware_queue_is_busy(self):
        def program():
            cu = Cuda()
            cu.variable("drift_ppm", ctypes.c_double).value = 5
            kernel, streams = cu.start().kernel(), [cu.stream() for _ in range(8)]
            with writer_in_step():
                for _ in range(400):
                    for stream in streams:
                        cu.launch(kernel, 7 * MS, stream)
                recorded = cu.variable("events_recorded").value
                sleep(2 * SECOND)
                assert cu.variable("events_recorded").value == recorded
                cu.cuCtxSynchronize()

        kernels = self.profile(program).find(kind="kernel")
        self.assertEqual([row for row in kernels if "upper_bound" in row.tags][:3], [])

    def test_a_fault_is_noticed_without_probes(self):
        def program():
            cu = Cuda().start()
            kernel, streams = cu.kernel(), [cu.stream() for _ in range(8)]
            with writer_in_step():
                for stream in streams:
                    cu.launch(kernel, 100 * MS, stream)
                    cu.launch(kernel, 100 * MS, stream)
                cu.launch(kernel, 150 * MS, last := cu.stream())
                cu.launch(kernel, FAULT, last)
                sleep(SECOND)

        trace = self.profile(program)
        self.assertEqual(trace.meta["dropped_timings"], "9")
        self.assertFalse([row for row in trace.calls if "unfinished" in row.tags])


if __name__ == "__main__":
    main()
