"""SYNCPROF_SAMPLE: which operations are timed, their weights, and what `auto` costs."""

import ctypes
import sys
import threading
import time

from fake_case import FakeCase
from fake_cuda import SECOND, Cuda, compute, sleep, writer_in_step
from harness import MS, US, main

RAMP = 8  # a block is at most this fraction of the launches before it


def timed(rows):
    return [row for row in rows if row.exec_ns is not None]


def estimate_ns(rows):
    return sum(row.exec_ns * (row.weight or 1) for row in timed(rows))


class OneInN(FakeCase):
    def test_every_call_keeps_its_row_and_weights_add_up_to_the_count(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(2000):
                cu.launch(kernel, 20 * US)

        first, *rest = self.profile(program, env={"SYNCPROF_SAMPLE": 10}).find(kind="kernel")
        self.assertEqual((len(rest), first.weight), (1999, None))
        self.assertEqual({row.weight for row in timed(rest[100:])}, {10})
        self.assertAlmostEqual(len(timed(rest[100:])), 190, delta=1)
        self.assertAlmostEqual(sum(row.weight for row in timed(rest)), 1999, delta=10)
        for row in timed(rest):
            self.assert_near(row.exec_ns, 20 * US, 100)

    def test_a_program_with_the_same_period_does_not_alias(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for i in range(20000):
                cu.launch(kernel, 100 * US if i % 10 == 3 else 10 * US)

        kernels = self.profile(program, env={"SYNCPROF_SAMPLE": 10}).find(kind="kernel")
        # A fixed pick would be off by -47% or +426%. Six standard deviations are 19%.
        self.assertAlmostEqual(estimate_ns(kernels) / (20000 * 19 * US), 1, delta=0.2)

    def test_rare_work_is_timed_among_frequent(self):
        def program():
            cu = Cuda().start()
            frequent, rare, seldom = cu.kernel("frequent"), cu.kernel("rare"), cu.kernel("seldom")
            device, pinned = cu.make("cuMemAlloc_v2", 64), cu.make("cuMemAllocHost_v2", 64)
            for i in range(6000):
                cu.launch(frequent, US)
                cu.cuMemcpyHtoDAsync_v2(device, pinned, 64, 0)
                if i % 30 == 0:
                    cu.launch(seldom, MS)
                if i % 500 == 0:
                    cu.launch(rare, 5 * MS)
                    cu.cuMemcpyDtoHAsync_v2(pinned, device, 64, 0)

        trace = self.profile(program, env={"SYNCPROF_SAMPLE": 1000})
        for name in "rare", "DtoH":
            self.assertEqual(len(timed(trace.find(name=name))), 12)
        self.assertAlmostEqual(
            estimate_ns(trace.find(name="seldom")), 200 * MS, delta=200 * MS / RAMP
        )
        for name in "frequent", "HtoD":
            self.assertLess(len(timed(trace.find(name=name))), 100)

    def test_short_lived_threads_are_sampled_as_one(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()

            def launch_once():
                cu.cuCtxSetCurrent(cu.context)
                cu.launch(kernel, US)

            for _ in range(2000):
                thread = threading.Thread(target=launch_once)
                thread.start()
                thread.join()

        kernels = self.profile(program, env={"SYNCPROF_SAMPLE": 100_000}).find(kind="kernel")
        self.assertLess(len(timed(kernels)), 100)
        self.assertLess(max(row.weight or 1 for row in kernels), 2000)

    def test_a_stalled_reading_stands_only_for_itself(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for i in range(3000):
                if i % 500 == 250:
                    cu.variable("next_record_stall_ns").value = MS
                compute(US)
                cu.launch(kernel, 2 * US)

        kernels = self.profile(program, env={"SYNCPROF_SAMPLE": 20}).find(kind="kernel")
        self.assertEqual([row.weight for row in kernels if "upper_bound" in row.tags], [1] * 6)
        self.assertAlmostEqual(sum(row.weight or 1 for row in timed(kernels)), 3000, delta=20)

    def test_where_most_readings_are_stalled_the_few_others_stand_for_them(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for i in range(8000):
                cu.variable("next_record_stall_ns").value = 20 * US if i % 5 else 0
                cu.launch(kernel, 2 * US)
                cu.cuCtxSynchronize()

        kernels = self.profile(program, env={"SYNCPROF_SAMPLE": 20}).find(kind="kernel")
        stalled = [row for row in kernels if "upper_bound" in row.tags]
        self.assertLess(sum(row.weight or 1 for row in stalled), 800)
        self.assertAlmostEqual(sum(row.weight or 1 for row in timed(kernels)), 8000, delta=500)
        self.assertIn("the report gives its interval", self.done.stderr)

    def test_stalls_do_not_shift_weight_from_short_kernels_to_long(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for i in range(8000):
                cu.variable("next_record_stall_ns").value = 6 * US
                cu.launch(kernel, MS if i % 2 else 2 * US)
                cu.cuCtxSynchronize()

        kernels = self.profile(program, env={"SYNCPROF_SAMPLE": 4}).find(kind="kernel")
        self.assertAlmostEqual(estimate_ns(kernels) / (4000 * MS), 1, delta=0.14)

    def test_a_few_large_launches_of_a_kernel_are_timed_after_many_small(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(3000):
                cu.launch(kernel, US)
            for _ in range(8):
                cu.launch(kernel, 20 * MS, threads=1024)

        for sample in 100, "auto":
            env = {"SYNCPROF_SAMPLE": sample, "SYNCPROF_OUTPUT": "trace.csv"}
            self.assert_near(
                estimate_ns(self.profile(program, env=env).find(block="1024x1x1")), 160 * MS
            )

    def test_untimed_launches_in_a_capture_are_still_tagged(self):
        def program():
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()
            for capture in False, True, False:
                if capture:
                    cu.cuStreamBeginCapture_v2(stream, 0)
                for _ in range(500):
                    cu.launch(kernel, US, stream)
                if capture:
                    assert cu.cuStreamEndCapture(stream, ctypes.c_uint64()) == 0

        for sample in 0, 50:
            env = {"SYNCPROF_SAMPLE": sample, "SYNCPROF_OUTPUT": "trace.csv"}
            kernels = self.profile(program, env=env).find(kind="kernel")
            captured = ["captured" in row.tags for row in kernels]
            self.assertEqual(captured, [False] * 500 + [True] * 500 + [False] * 500)
            self.assertEqual(timed(kernels[500:1000]), [])

    def test_0_records_no_events(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), MS)
            cu.cuCtxSynchronize()

        trace = self.profile(program, env={"SYNCPROF_SAMPLE": 0})
        launch, wait = trace.calls[-2:]
        self.assertEqual((launch.exec_ns, wait.blocked_ns), (None, None))
        self.assertEqual((trace.meta["self_ns"], trace.meta["dropped_timings"]), ("0", "0"))
        self.assertNotIn("calibration", trace.meta)


def steps():
    """Prints the virtual time of five steps of launches, which have a pause between them."""
    host_ns, kernel_ns, launches, pause_ns = map(int, sys.argv[1:])
    cu = Cuda().start()
    kernel = cu.kernel()
    took_ns = 0
    with writer_in_step():
        for _ in range(5):
            began_ns = time.monotonic_ns()
            for _ in range(launches):
                compute(host_ns)
                cu.launch(kernel, kernel_ns)
            cu.cuCtxSynchronize()
            took_ns += time.monotonic_ns() - began_ns
            sleep(pause_ns)
    print(took_ns)


class Auto(FakeCase):
    def run_steps(self, host_ns, kernel_ns, launches, pause_ns=0):
        """The slowdown, in virtual time, and the kernels' rows."""
        took_ns = {}
        for sample in 0, "auto":
            env = {"SYNCPROF_SAMPLE": sample, "SYNCPROF_OUTPUT": "trace.csv"}
            trace = self.profile(steps, host_ns, kernel_ns, launches, pause_ns, env=env)
            took_ns[sample] = int(self.done.stdout)
        self.assertEqual(trace.meta["sample"], "auto")
        kernels = trace.find(kind="kernel")
        self.assertAlmostEqual(estimate_ns(kernels) / (5 * launches * kernel_ns), 1, delta=0.03)
        return took_ns["auto"] / took_ns[0], kernels

    def test_a_launch_bound_loop(self):
        slowdown, kernels = self.run_steps(3 * US, US, 3000)
        self.assertLess(slowdown, 1.02)
        self.assertGreater(len(timed(kernels)), 150)

    def test_a_backlog_of_short_kernels(self):
        self.assertLess(self.run_steps(0, 10 * US, 3000)[0], 1.025)

    def test_a_pause_does_not_pay_for_the_burst_after_it(self):
        self.assertLess(self.run_steps(3 * US, US, 3000, pause_ns=SECOND)[0], 1.02)

    def test_long_kernels_are_all_timed(self):
        slowdown, kernels = self.run_steps(0, 5 * MS, 40)
        self.assertLess(slowdown, 1.001)
        self.assertEqual(len(timed(kernels[80:])), 120)

    def test_launches_far_apart_are_all_timed(self):
        _, kernels = self.run_steps(2 * MS, 5 * US, 40)
        self.assertEqual(len(timed(kernels)), 200)


if __name__ == "__main__":
    main()
