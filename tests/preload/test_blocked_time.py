"""blocked_ns: which calls were really waits, and for how long."""

import ctypes

from fake_case import FakeCase
from fake_cuda import BYTES_PER_NS, LAUNCH_CALL_NS, NOT_READY, Cuda, compute, sleep
from harness import MS, US, Trace, main


class BlockedTime(FakeCase):
    def test_a_download_behind_a_kernel_is_a_wait(self):
        def program():
            cu = Cuda().start()
            device, host = cu.make("cuMemAlloc_v2", 2**20), ctypes.create_string_buffer(2**20)
            cu.launch(cu.kernel(), 33 * MS)
            cu.cuMemcpyDtoHAsync_v2(host, device, 2**20, 0)
            cu.cuMemcpyDtoH_v2(host, device, 2**20)

        behind, alone = self.profile(program).find(name="DtoH")
        self.assert_near(behind.blocked_ns, 33 * MS)
        self.assertEqual(alone.blocked_ns, 0)
        for row in behind, alone:
            self.assert_near(row.exec_ns, 2**20 // BYTES_PER_NS)
            self.assertLessEqual(row.gpu_start_ns + row.exec_ns, row.start_ns + row.api_ns)
            self.assertEqual((row.queue_ns, row.tags), (0, {"pageable", "upper_bound"}))

    def test_a_copy_within_the_host_waits_in_every_form(self):
        def program():
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()
            pinned, pageable = cu.make("cuMemAllocHost_v2", 99), ctypes.create_string_buffer(99)
            for source in pinned, pageable:
                cu.launch(kernel, 100 * US, stream)
                cu.cuMemcpyAsync(pinned, source, 2**22, stream)

        copies = self.profile(program).find(name="HtoH")
        self.assertEqual(len(copies), 2)
        for row in copies:
            self.assert_near(row.blocked_ns, 100 * US)

    def test_the_primary_context_waits_for_its_green_ones(self):
        def program():
            cu = Cuda().start()
            kernel, primary = cu.kernel(), cu.context
            green = cu.make("cuGreenCtxCreate", 0, 0, 1)
            other = cu.make("cuCtxCreate_v2", 0, 0)
            for worker, waiter in (green, primary), (green, other), (primary, green):
                for context in green, primary:
                    cu.cuCtxSetCurrent(context)
                    cu.cuCtxSynchronize()
                cu.cuCtxSetCurrent(worker)
                cu.launch(kernel, 9 * MS)
                cu.cuCtxSetCurrent(waiter)
                cu.cuCtxSynchronize()

        def waits(sample):
            """Not by `profile`, whose check of the times knows one context on a device."""
            self.run_program(program, env={"SYNCPROF_SAMPLE": sample, "SYNCPROF_OUTPUT": "t.csv"})
            return [row.blocked_ns for row in Trace(self.folder / "t.csv").find(kind="sync")]

        on_primary, *others = waits(1)[2::3]
        self.assert_near(on_primary, 9 * MS)
        self.assertEqual(others, [0, 0])
        self.assertEqual(waits(0)[2:5], [None, 0, 0])

    def test_each_synchronize_waits_only_for_its_own_work(self):
        def program():
            cu = Cuda().start()
            kernel, event = cu.kernel(), cu.event()
            one, two, blocking = cu.stream(), cu.stream(), cu.stream(True)
            cu.launch(kernel, 50 * MS, two)
            cu.launch(kernel, 35 * MS, blocking)
            cu.launch(kernel, 10 * MS, one)
            cu.cuEventRecord(event, one)
            cu.launch(kernel, 10 * MS, one)
            cu.cuEventSynchronize(event)
            cu.cuEventSynchronize(event)
            cu.cuStreamSynchronize(one)
            cu.cuStreamSynchronize(one)
            cu.cuStreamSynchronize(0)
            cu.cuCtxSynchronize_v2(cu.context)
            cu.cuCtxSynchronize()

        waits = self.profile(program).find(kind="sync")
        self.assertEqual([round(row.blocked_ns / MS) for row in waits], [10, 0, 10, 0, 15, 15, 0])
        self.assertEqual([row.blocked_ns for row in waits if row.api_ns < MS], [0, 0, 0])
        self.assertEqual([row.stream for row in waits], [None, None, 3, 3, 0, None, None])
        self.assertEqual(waits[0].details, {"event": "1"})

    def test_an_event_on_the_legacy_stream_waits_for_blocking_streams(self):
        def program():
            cu = Cuda().start()
            event = cu.event()
            cu.launch(cu.kernel(), 10 * MS, cu.stream(True))
            cu.cuEventRecord(event, 0)
            cu.cuEventSynchronize(event)

        self.assert_near(self.profile(program).calls[-1].blocked_ns, 10 * MS)

    def test_a_free_and_a_module_load_wait_for_the_device(self):
        def program():
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()
            cu.launch(kernel, 10 * MS, stream)
            cu.cuMemFree_v2(cu.make("cuMemAlloc_v2", 64))
            cu.launch(kernel, 5 * MS, stream)
            cu.make("cuModuleLoadData", b"")

        allocation, free, _, load = self.profile(program).calls[-4:]
        self.assertEqual(
            (allocation.kind, allocation.bytes, allocation.blocked_ns), ("memory", 64, 0)
        )
        self.assert_near(free.blocked_ns, 10 * MS - allocation.api_ns)
        self.assert_near(load.blocked_ns, 5 * MS)

    def test_work_that_ends_during_a_launch_did_not_block_it(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for step in range(100):
                cu.launch(kernel, step % 7 * 700)

        self.assertEqual({row.blocked_ns for row in self.profile(program).find(kind="kernel")}, {0})

    def test_a_full_queue_is_not_launch_overhead(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(1000):
                cu.launch(kernel, 100 * US)

        launches = self.profile(program).find(kind="kernel")
        self.assertFalse([row for row in launches[:500] if row.blocked_ns])
        for row in launches[600:]:
            self.assertEqual(row.tags, {"queue_full"})
            self.assert_near(row.blocked_ns, 100 * US)
            self.assert_near(row.api_ns - row.blocked_ns, LAUNCH_CALL_NS, US)
            self.assertLess(row.self_ns, 3 * US)

    def test_a_spin_on_a_query_is_one_row(self):
        def program():
            cu = Cuda().start()
            kernel, event = cu.kernel(), cu.event()
            cu.launch(kernel, 5 * MS)
            polls = 1
            while cu.cuStreamQuery(0) == NOT_READY:
                polls += 1
                if polls % 1000 == 0:
                    compute(200 * US)  # as an interrupt looks
            print(polls)
            cu.launch(kernel, 30 * MS)
            cu.cuEventRecord(event, 0)
            while cu.cuEventQuery(event) == NOT_READY:
                sleep(MS)

        spin, sleepy = self.profile(program).find(kind="sync")
        self.assertEqual((spin.api, spin.tags), ("cuStreamQuery", {"poll"}))
        self.assertEqual(int(spin.details["polls"]), int(self.done.stdout))
        self.assert_near(spin.blocked_ns, 5 * MS)
        self.assert_near(sleepy.blocked_ns, 30 * MS)

    def test_a_loop_over_several_events_is_a_row_for_each_wait(self):
        def program():
            cu = Cuda().start()
            kernel, events = cu.kernel(), [cu.event() for _ in range(3)]
            for event in events:
                cu.launch(kernel, MS)
                cu.cuEventRecord(event, 0)
            while sum(cu.cuEventQuery(event) for event in events):
                pass

        waits = self.profile(program).find(kind="sync")
        self.assertLessEqual(len(waits), 6)
        self.assert_near(sum(row.blocked_ns for row in waits), 3 * MS, 50 * US)

    def test_host_work_between_two_queries_is_not_a_wait(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), 100 * MS)
            cu.cuStreamQuery(0)
            sleep(50 * MS)
            cu.cuStreamQuery(0)

        self.assertEqual([row.api_ns for row in self.profile(program).find(kind="sync")], [US, US])

    def test_only_sleeping_between_queries_of_one_thing_is_a_wait(self):
        def program():
            cu = Cuda().start()
            finished = cu.event()
            cu.cuEventRecord(finished, 0)
            cu.launch(cu.kernel(), 1000 * MS)
            cu.cuStreamQuery(0)
            for _ in range(3):
                sleep(10 * MS)
                cu.cuEventQuery(finished)
            for _ in range(3):
                cu.cuStreamQuery(0)
                compute(10 * MS)

        self.assertEqual([row.api_ns for row in self.profile(program).find(kind="sync")], [US] * 7)

    def test_work_that_ends_during_an_allocation_did_not_block_it(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(20):
                cu.launch(kernel, 35 * US)
                cu.make("cuMemAlloc_v2", 64)

        self.assertEqual({row.blocked_ns for row in self.profile(program).find(kind="memory")}, {0})

    def test_a_stall_in_a_start_event_keeps_rows_apart(self):
        def program():
            cu = Cuda().start()
            device = cu.make("cuMemAlloc_v2", 64)
            for _ in range(600):
                cu.cuMemcpyAsync(device, device, 10**6, 0)

        copies = self.profile(program).find(kind="memcpy")
        self.assertIn("queue_full", copies[-1].tags)
        for earlier, later in zip(copies, copies[1:]):
            self.assertLessEqual(earlier.start_ns + earlier.api_ns, later.start_ns)

    def test_sampling_still_finds_a_full_queue_and_a_hidden_wait(self):
        def program():
            cu = Cuda().start()
            kernel, host = cu.kernel(), ctypes.create_string_buffer(64)
            for _ in range(2000):
                cu.launch(kernel, 100 * US)
            cu.cuMemcpyDtoH_v2(host, cu.make("cuMemAlloc_v2", 64), 64)

        trace = self.profile(program, env={"SYNCPROF_SAMPLE": 10})
        for row in trace.find(kind="kernel")[1100:]:
            self.assert_near(row.api_ns - (row.blocked_ns or 0), LAUNCH_CALL_NS, US)
        self.assert_near(trace.calls[-1].blocked_ns, trace.calls[-1].api_ns, 200 * US)
        self.assertIn("launch overhead at most", self.done.stderr)

    def test_our_events_leave_room_in_the_queue_behind_a_gate(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            cu.cuStreamWaitValue32_v2(0, 0, 500 * MS, 0)
            for _ in range(950):
                cu.launch(kernel, US)
            cu.cuCtxSynchronize()
            sleep(300 * MS)
            cu.launch(kernel, MS)

        trace = self.profile(program)
        *gated, after = trace.find(kind="kernel")
        self.assertLess(gated[-1].start_ns - gated[0].start_ns, 10 * MS)
        self.assertEqual(int(trace.meta["dropped_timings"]), sum(r.exec_ns is None for r in gated))
        self.assert_near(after.exec_ns, MS)

    def test_a_resets_wait_is_the_programs_not_the_profilers(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), 300 * MS)
            cu.cuDevicePrimaryCtxReset_v2(0)

        reset = self.profile(program).calls[-1]
        self.assert_near(reset.blocked_ns, 300 * MS)
        self.assertEqual(reset.self_ns, 0)


if __name__ == "__main__":
    main()
