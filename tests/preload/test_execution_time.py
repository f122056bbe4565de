"""exec_ns, queue_ns and the tags that qualify them, against the fake GPU's known durations."""

import ctypes
import sys
import threading

from fake_case import FAKE, FakeCase
from fake_cuda import (
    BYTES_PER_NS,
    EMPTY_KERNEL_NS,
    EVENT_NS,
    LAUNCH_CALL_NS,
    LAZY_LOAD_NS,
    RECORD_CALL_NS,
    Cuda,
    sleep,
)
from harness import MS, US, main

ROUNDING_NS = 100  # the driver gives elapsed times as floats


class ExecutionTime(FakeCase):
    def assert_exec(self, rows, *durations_ns):
        self.assertEqual(len(rows), len(durations_ns))
        for row, duration_ns in zip(rows, durations_ns):
            self.assert_near(row.exec_ns, duration_ns, ROUNDING_NS)

    def test_kernels_on_an_idle_stream(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for duration_ns in MS, 5 * US, US, MS:
                cu.launch(kernel, duration_ns)
                cu.cuCtxSynchronize()

        kernels = self.profile(program).find(kind="kernel")
        self.assert_exec(kernels, MS, 5 * US, US, MS)
        self.assertEqual([row.tags for row in kernels], [{"first"}, set(), set(), set()])
        for row in kernels:
            self.assertEqual((row.api_ns, row.blocked_ns), (LAUNCH_CALL_NS, 0))
            self.assertLess(row.queue_ns, 5 * US)
        # After the first, each bracket opens with the event that closed the one before.
        self.assertEqual([row.self_ns // RECORD_CALL_NS for row in kernels], [2, 1, 1, 1])

    def test_kernels_in_a_backlog(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for duration_ns in 10 * MS, US, MS, 20 * US:
                cu.launch(kernel, duration_ns)

        kernels = self.profile(program).find(kind="kernel")
        self.assert_exec(kernels, 10 * MS, US, MS, 20 * US)
        self.assert_near(kernels[1].queue_ns, 10 * MS)
        self.assert_near(kernels[3].queue_ns, 11 * MS)
        for row in kernels:
            self.assertEqual(row.gpu_start_ns, row.start_ns + row.api_ns + row.queue_ns)

    def test_lazy_loading_is_the_launchs_cost_not_the_kernels(self):
        def program():
            cu = Cuda().start()
            kernel = cu.lazy_kernel("lazy")
            cu.launch(kernel, MS)
            cu.launch(kernel, MS)

        for blocking in "0", "1":
            with self.subTest(CUDA_LAUNCH_BLOCKING=blocking):
                env = {"CUDA_LAUNCH_BLOCKING": blocking, "SYNCPROF_OUTPUT": "trace.csv"}
                first, second = self.profile(program, env=env).find(kind="kernel", name="lazy")
                self.assert_near(first.exec_ns, MS, US)
                self.assert_near(second.exec_ns, MS, US)
                self.assert_near(first.api_ns - first.blocked_ns, LAZY_LOAD_NS + LAUNCH_CALL_NS)
                self.assert_near(second.api_ns - second.blocked_ns, LAUNCH_CALL_NS)
                self.assertEqual("blocking" in second.tags, blocking == "1")

    def test_what_holds_a_stream_is_queue_time(self):
        def program():
            cu = Cuda().start()
            slow, held = cu.kernel("slow"), cu.kernel("held")
            one, two, blocking, event = cu.stream(), cu.stream(), cu.stream(True), cu.event()
            for stream in 0, two, blocking:
                cu.launch(slow, US, stream)

            def then_launch_on(stream):
                cu.launch(held, MS, stream)
                cu.cuCtxSynchronize()

            cu.launch(slow, 20 * MS, one)
            cu.cuEventRecord(event, one)
            cu.cuStreamWaitEvent(two, event, 0)
            then_launch_on(two)
            cu.cuLaunchHostFunc(two, 0, 20 * MS)
            then_launch_on(two)
            cu.launch(slow, 20 * MS, blocking)
            then_launch_on(0)
            cu.launch(slow, 20 * MS, 0)
            then_launch_on(blocking)

        trace = self.profile(program)
        self.assert_exec(trace.find(name="held"), MS, MS, MS, MS)
        for row in trace.find(name="held"):
            self.assert_near(row.queue_ns, 20 * MS)
        self.assert_near(trace.find(kind="other")[0].exec_ns, 20 * MS)
        record, wait = trace.find(kind="event")
        self.assertEqual((record.details, wait.details), ({"event": "1"}, {"event": "1"}))
        self.assertEqual((record.exec_ns, wait.exec_ns), (None, None))

    def test_the_programs_own_event_is_not_charged_to_the_next_kernel(self):
        def program():
            cu = Cuda().start()
            kernel, event = cu.kernel(), cu.event()
            cu.launch(kernel, MS)
            cu.cuEventRecord(event, 0)
            cu.launch(kernel, US)

        self.assert_exec(self.profile(program).find(kind="kernel"), MS, US)

    def test_copies_and_memsets(self):
        def program():
            cu = Cuda().start()
            device, pinned = cu.make("cuMemAlloc_v2", 10**6), cu.make("cuMemAllocHost_v2", 10**6)
            cu.launch(cu.kernel(), MS)
            cu.cuMemcpyHtoDAsync_v2(device, pinned, 10**6, 0)
            cu.cuMemsetD8Async(device, 0, 10**5, 0)
            cu.cuMemcpyAsync(device, ctypes.create_string_buffer(1000), 1000, 0)

        upload, fill, pageable = self.profile(program).calls[-3:]
        self.assert_exec([upload, pageable], 10**6 // BYTES_PER_NS, 1000 // BYTES_PER_NS)
        self.assert_exec([fill], 10**5 // BYTES_PER_NS + US)  # with the time to start it
        self.assertEqual((upload.name, upload.bytes, upload.tags), ("HtoD", 10**6, set()))
        self.assertEqual((fill.kind, fill.bytes), ("memset", 10**5))
        self.assertEqual((pageable.name, pageable.tags), ("HtoD", {"pageable", "upper_bound"}))
        self.assertEqual([row.blocked_ns for row in (upload, fill, pageable)], [0, 0, 0])

    def test_a_copy_within_the_device_on_an_idle_stream_leaves_out_its_call(self):
        def program():
            cu = Cuda().start()
            to, source = cu.make("cuMemAlloc_v2", 10**5), cu.make("cuMemAlloc_v2", 10**5)
            cu.cuMemcpyAsync(to, source, 10**5, 0)

        copy = self.profile(program).calls[-1]
        self.assertEqual((copy.name, copy.tags), ("DtoD", set()))
        self.assertGreaterEqual(copy.gpu_start_ns, copy.start_ns + copy.api_ns)
        self.assert_exec([copy], 10**5 // BYTES_PER_NS)

    def test_only_kernels_that_overlap_are_concurrent(self):
        def program():
            cu = Cuda().start()
            long, short, alone = cu.kernel("long"), cu.kernel("short"), cu.kernel("alone")
            one, two = cu.stream(), cu.stream()
            cu.launch(long, 10 * MS, one)
            cu.launch(short, MS, two)
            cu.launch(alone, MS, one)

        kernels = self.profile(program).find(kind="kernel")
        self.assertEqual(
            {row.name for row in kernels if "concurrent" in row.tags}, {"long", "short"}
        )
        self.assertEqual([row.stream for row in kernels], [1, 2, 1])

    def test_times_stay_exact_after_hours(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(10):
                cu.launch(kernel, 900_000 * MS)
                cu.cuCtxSynchronize()
            cu.launch(kernel, US)
            cu.launch(kernel, 7 * US)

        self.assert_exec(self.profile(program).find(kind="kernel")[-1:], 7 * US)

    def test_calibration_finds_the_devices_own_biases(self):
        def program():
            Cuda().start().cuCtxSynchronize()

        found = self.profile(program).calibration()
        self.assert_near(found["empty_ns"], EMPTY_KERNEL_NS, 10)
        self.assert_near(found["event_ns"], EVENT_NS, 10)
        self.assert_near(found["pair_ns"], EVENT_NS, 10)
        self.assertLess(found["took_ns"], 30 * MS)

    def test_a_stall_on_the_host_does_not_spoil_calibration(self):
        def program():
            cu = Cuda()
            cu.variable("launches_until_stall").value = int(sys.argv[1])
            kernel = cu.start().kernel()
            cu.variable("launches_until_stall").value = 0
            for _ in range(3):
                cu.launch(kernel, 50 * US)

        for launch in 3, 10, 37, 60, 110, 140:
            trace = self.profile(program, launch, env={"SYNCPROF_OUTPUT": "trace.csv"})
            self.assert_exec(trace.find(kind="kernel"), 50 * US, 50 * US, 50 * US)

    def test_a_driver_that_is_slow_to_read_events(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for duration_ns in 5 * US, MS, 5 * US:
                sleep(60 * MS)
                cu.launch(kernel, duration_ns)
                cu.launch(kernel, duration_ns)

        kernels = self.profile(program, env={"LD_LIBRARY_PATH": FAKE / "old_driver"}).find(
            kind="kernel"
        )
        self.assert_exec(kernels, 5 * US, 5 * US, MS, MS, 5 * US, 5 * US)
        self.assertEqual([row.tags for row in kernels[1:]], [set()] * 5)

    def test_idle_threads_do_not_hoard_events(self):
        def program():
            cu = Cuda().start()
            kernel, launched, finished = cu.kernel(), threading.Semaphore(0), threading.Event()

            def launch_and_idle():
                cu.cuCtxSetCurrent(cu.context)
                cu.launch(kernel, US)
                launched.release()
                finished.wait()

            for _ in range(800):
                threading.Thread(target=launch_and_idle).start()
                launched.acquire()
                for _ in range(70):
                    cu.launch(kernel, US)
                cu.cuCtxSynchronize()
                sleep(MS)
            finished.set()

        self.assertEqual(self.profile(program).meta["dropped_timings"], "0")

    def test_without_calibration_every_time_is_an_upper_bound(self):
        def program():
            cu = Cuda()
            cu.variable("launch_delay_ns").value = 2 * MS  # another process's time slices
            cu.start()
            cu.variable("launch_delay_ns").value = 0
            kernel = cu.kernel()
            for _ in range(3):
                cu.launch(kernel, 10 * US)

        trace = self.profile(program)
        self.assertFalse({"calibration", "gpu_cost_ns"} & set(trace.meta))
        self.assertLess(trace.find(api="cuDevicePrimaryCtxRetain")[0].self_ns, 30 * MS)
        for row in trace.find(kind="kernel"):
            self.assertIn("upper_bound", row.tags)
            self.assertGreaterEqual(row.exec_ns, 10 * US)

    def test_another_threads_synchronize_bounds_a_kernel_whose_end_event_is_late(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()

            def synchronize():
                cu.cuCtxSetCurrent(cu.context)
                cu.launch(kernel, 10 * US)
                for _ in range(3):
                    cu.cuStreamSynchronize(0) if sys.argv[1] == "stream" else cu.cuCtxSynchronize()
                sleep(30 * MS)  # the writer gets this far while the first call is still open

            @ctypes.CFUNCTYPE(None)
            def meanwhile():
                cu.set_callback("during_record_stall", None)
                cu.variable("next_record_stall_ns").value = 0
                thread = threading.Thread(target=synchronize)
                thread.start()
                thread.join()

            cu.set_callback("during_record_stall", meanwhile)
            cu.variable("next_record_stall_ns").value = US
            cu.launch(kernel, 100 * US)

        for scope in "stream", "context":
            trace = self.profile(program, scope, env={"SYNCPROF_OUTPUT": "trace.csv"})
            wait = trace.find(kind="sync")[0]
            late, behind = trace.find(kind="kernel")
            self.assertEqual(late.gpu_start_ns + late.exec_ns, wait.start_ns + wait.api_ns)
            self.assertLessEqual(behind.gpu_start_ns + behind.exec_ns, wait.start_ns + wait.api_ns)
            self.assertIsNone(wait.blocked_ns)
            self.assertTrue(all("upper_bound" in row.tags for row in (late, behind)))

    def test_a_synchronize_bounds_a_kernel_launched_while_it_was_in_our_hook(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            cu.launch(kernel, 0)
            cu.cuCtxSynchronize()
            in_hook, launched = threading.Event(), threading.Event()

            @ctypes.CFUNCTYPE(None, ctypes.c_char_p)
            def hold_synchronize(function):
                if function == b"cuCtxGetCurrent":  # which the hook asks
                    in_hook.set()
                    launched.wait()

            def synchronize():
                cu.cuCtxSetCurrent(cu.context)
                cu.set_callback("before_each_call", hold_synchronize)
                cu.cuStreamSynchronize(0) if sys.argv[1] == "stream" else cu.cuCtxSynchronize()
                cu.set_callback("before_each_call", None)

            thread = threading.Thread(target=synchronize)

            @ctypes.CFUNCTYPE(None, ctypes.c_char_p)
            def hold_launch(function):
                if function == b"cuLaunchKernel":
                    thread.start()
                    in_hook.wait()

            @ctypes.CFUNCTYPE(None)
            def hold_end_event():
                launched.set()
                thread.join()

            cu.set_callback("before_each_call", hold_launch)
            cu.set_callback("during_record_stall", hold_end_event)
            cu.variable("next_record_stall_ns").value = US
            cu.launch(kernel, 100 * US)
            cu.set_callback("before_each_call", None)

        for scope in "stream", "context":
            trace = self.profile(program, scope, env={"SYNCPROF_OUTPUT": "trace.csv"})
            late, wait = trace.find(kind="kernel")[1], trace.find(kind="sync")[1]
            self.assertLess(wait.start_ns - wait.self_ns, late.start_ns + late.api_ns)
            self.assertEqual(late.gpu_start_ns + late.exec_ns, wait.start_ns + wait.api_ns)
            self.assertIsNone(wait.blocked_ns)

    def test_a_kernel_that_is_over_before_its_end_event_arrives(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for stall_ns in 0, 2 * US, 50 * US:
                cu.variable("next_record_stall_ns").value = stall_ns
                cu.launch(kernel, 0)
                cu.cuCtxSynchronize()

        prompt, late, stalled = self.profile(program).find(kind="kernel")
        self.assert_exec([prompt], EMPTY_KERNEL_NS)
        self.assert_exec([late], EMPTY_KERNEL_NS + US)  # half of what the reading is too long by
        self.assert_exec([stalled], EMPTY_KERNEL_NS + 50 * US)
        self.assertEqual((late.tags, stalled.tags), (set(), {"upper_bound"}))


if __name__ == "__main__":
    main()
