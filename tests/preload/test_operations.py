"""What a row says of its operation: names, directions, sizes, capture and failure."""

import ctypes
import threading

from fake_case import FakeCase
from fake_cuda import Cuda, sleep
from harness import MS, US, main


def words(*values):
    return (ctypes.c_uint64 * len(values))(*values)


class Operations(FakeCase):
    def test_a_copys_direction_comes_from_where_its_memory_is(self):
        def program():
            cu = Cuda().start(1)
            peer = cu.make("cuMemAlloc_v2", 64)
            device = cu.start(0).make("cuMemAlloc_v2", 64)
            pinned, pageable = cu.make("cuMemAllocHost_v2", 64), ctypes.create_string_buffer(64)
            for to, source in (
                (device, pinned),
                (pageable, device),
                (device, device),
                (peer, device),
            ):
                cu.cuMemcpy(to, source, 64)
            cu.cuMemcpyDtoH_v2(pageable, pinned, 64)

        self.assertEqual(
            [
                (row.name, "pageable" in row.tags)
                for row in self.profile(program).find(kind="memcpy")
            ],
            [("HtoD", False), ("DtoH", True), ("DtoD", False), ("PtoP", False), ("HtoH", True)],
        )

    def test_a_batch_is_one_row(self):
        def program():
            cu = Cuda().start()
            device, pinned = cu.make("cuMemAlloc_v2", 64), cu.make("cuMemAllocHost_v2", 64)
            stream, sizes = cu.stream(), words(10, 20)
            to, source = words(device, device), words(pinned, pinned)
            cu.cuMemcpyBatchAsync(to, source, sizes, 2, 0, 0, 0, 0, stream)
            cu.cuMemcpyBatchAsync_v2(
                words(device, pinned), words(pinned, device), sizes, 2, 0, 0, 0, stream
            )
            # One CUDA_MEMCPY3D_BATCH_OP: pinned memory to an array, 2 x 3 x 5 elements of 8 bytes.
            copy = words(1, pinned, 0, 0, 0, 2, 0xA, 0, 0, 0, 2, 3, 5, 0)
            cu.cuMemcpy3DBatchAsync_v2(1, copy, 0, stream)

        rows = self.profile(program).find(kind="memcpy")
        self.assertEqual(
            [(r.name, r.bytes, r.details["parts"], r.stream, "mixed" in r.tags) for r in rows],
            [("HtoD", 30, "2", 1, False), ("HtoD", 30, "2", 1, True), ("HtoD", 240, "1", 1, False)],
        )

    def test_a_failed_launch_keeps_its_error_and_spoils_nothing(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            print(
                cu.launch(kernel, MS, threads=0), cu.launch(0, MS), cu.cuLaunchKernelEx(0, kernel)
            )
            cu.launch(kernel, MS)

        *failed, good = self.profile(program).find(kind="kernel")
        self.assertEqual(self.done.stdout, "1 400 1\n")
        self.assertEqual(
            [(row.tags, row.details["error"], row.exec_ns) for row in failed],
            [({"failed"}, error, None) for error in ("1", "400", "1")],
        )
        self.assertEqual(good.tags, {"first"})
        self.assert_near(good.exec_ns, MS, 100)

    def test_a_capture_is_left_alone_and_each_replay_is_timed(self):
        def program():
            cu = Cuda().start()
            kernel, event = cu.kernel(), cu.event()
            origin, forked, outside = cu.stream(), cu.stream(), cu.stream()
            graph = ctypes.c_uint64()
            cu.cuStreamBeginCapture_v2(origin, 0)
            cu.launch(kernel, MS, origin)
            cu.cuEventRecord(event, origin)
            cu.cuStreamWaitEvent(forked, event, 0)
            cu.launch(kernel, 2 * MS, forked)
            # The profiler times this while the capture is open.
            cu.launch(kernel, 5 * MS, outside)
            sleep(100 * MS)
            assert cu.cuStreamEndCapture(origin, graph) == 0
            executable = cu.make("cuGraphInstantiateWithFlags", graph.value, 0)
            for _ in range(3):
                cu.cuGraphLaunch(executable, origin)

        trace = self.profile(program)
        captured = [row for row in trace.calls if "captured" in row.tags]
        self.assertEqual([row.kind for row in captured], ["kernel", "event", "event", "kernel"])
        self.assertEqual({row.exec_ns for row in captured}, {None})
        self.assert_near(trace.find(kind="kernel")[2].exec_ns, 5 * MS)
        replays = trace.find(kind="graph", name="graph 1")
        self.assertEqual([row.tags for row in replays], [{"first"}, set(), set()])
        # Two kernels of 1 us more than asked, and the program's 2 us event: none of ours.
        self.assert_near(replays[2].exec_ns, 3 * MS + 4 * US, 100)

    def test_a_reused_handle_gets_its_new_name(self):
        def program():
            cu = Cuda().start()
            old = cu.kernel("old")
            cu.launch(old, US)
            cu.cuModuleUnload(cu.module)
            assert cu.kernel("new") == old
            cu.launch(old, US)

        self.assertEqual(
            [r.name for r in self.profile(program).find(kind="kernel")], ["old", "new"]
        )

    def test_only_the_lookup_that_loads_a_kernel_has_a_row(self):
        def program():
            cu = Cuda().start()
            kernel = cu.lazy_kernel("lazy")
            for _ in range(3):
                cu.launch(cu.make("cuKernelGetFunction", kernel), US)

        self.assertEqual(len(self.profile(program).find(api="cuKernelGetFunction")), 1)

    def test_threads_on_one_stream_and_on_their_own(self):
        def program():
            cu = Cuda().start()
            shared, own = cu.kernel("shared"), cu.kernel("own")
            stream = cu.stream()

            def work():
                cu.cuCtxSetCurrent(cu.context)
                for _ in range(200):
                    cu.launch(shared, 10 * US, stream)
                    cu.launch(own, 10 * US, symbol="cuLaunchKernel_ptsz")

            threads = [threading.Thread(target=work) for _ in range(16)]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()

        trace = self.profile(program)
        self.assertEqual(
            (len(trace.find(name="shared")), len(trace.find(name="own"))), (3200, 3200)
        )
        self.assertEqual(len({row.id for row in trace.rows}), len(trace.rows))
        self.assertEqual(len({(row.tid, row.stream) for row in trace.find(name="own")}), 16)
        self.assertEqual(len({row.stream for row in trace.find(kind="kernel")}), 17)
        self.assertNotIn(None, {row.exec_ns for row in trace.find(kind="kernel")})
        for tid in {row.tid for row in trace.calls}:
            starts = [row.start_ns for row in trace.find(tid=tid)]
            self.assertEqual(starts, sorted(starts))

    def test_first_is_for_each_copy_of_a_kernel_in_each_context(self):
        def program():
            cu = Cuda().start()
            twins = cu.lazy_kernel("twin"), cu.lazy_kernel("twin")
            for _ in range(70):
                for kernel in twins * 2:
                    cu.launch(kernel, US)
                cu.cuDevicePrimaryCtxReset_v2(0)
                cu.start()

        firsts = ["first" in row.tags for row in self.profile(program).find(name="twin")]
        self.assertEqual(firsts, [True, True, False, False] * 70)


if __name__ == "__main__":
    main()
