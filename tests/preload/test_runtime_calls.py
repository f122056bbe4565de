"""With a shared cudart, a call is one row with the user's spelling and the whole call's cost."""

import ctypes

from fake_case import FakeCase
from fake_cuda import CONTEXT_CALL_NS, LAUNCH_CALL_NS, NOT_READY, RUNTIME_CALL_NS, Cuda, runtime
from harness import MS, main


class RuntimeCalls(FakeCase):
    def test_one_row_for_each_call(self):
        def program():
            cudart = runtime("runtime13")
            assert cudart("launch", MS, 5) == cudart("launch", 2 * MS, 5) == 0
            assert cudart("launch_per_thread", MS) == cudart("synchronize") == 0
            cudart("launch", MS, 5)
            while cudart("query") == NOT_READY:
                pass

        trace = self.profile(program)
        self.assertEqual(
            [row.api for row in trace.calls if row.kind != "setup"],
            ["cudaLaunchKernel"] * 3
            + ["cudaDeviceSynchronize", "cudaLaunchKernel", "cudaStreamQuery"],
        )
        _, second, per_thread, _ = trace.find(kind="kernel")
        self.assertEqual((second.grid, second.block, per_thread.stream), ("2x3x4", "5x6x7", 1))
        self.assertEqual(second.api_ns, LAUNCH_CALL_NS + RUNTIME_CALL_NS)
        self.assert_near(second.exec_ns, 2 * MS, 100)
        self.assert_near(trace.find(api="cudaDeviceSynchronize")[0].blocked_ns, 4 * MS)

    def test_start_up_inside_a_call_is_counted_once_and_apart(self):
        def program():
            runtime("runtime13")("launch", MS, 5)

        *setup, launch = self.profile(program).calls
        self.assertEqual(
            {(r.kind, r.details["in"]) for r in setup}, {("setup", "cudaLaunchKernel")}
        )
        self.assert_near(sum(row.api_ns for row in setup), CONTEXT_CALL_NS)
        self.assert_near(launch.api_ns, LAUNCH_CALL_NS)
        for earlier, later in zip(setup, [*setup[1:], launch]):
            self.assertLessEqual(earlier.start_ns + earlier.api_ns, later.start_ns)

    def test_a_call_that_the_runtime_splits_is_still_one_row(self):
        def program():
            cudart = runtime("runtime13")
            cudart("synchronize")
            cu = Cuda()
            assert cudart("fill", cu.make("cuMemAlloc_v2", 1), 1000, 2000, 3, cu.stream()) == 0

        (fill,) = self.profile(program).find(kind="memset")
        self.assertEqual((fill.api, fill.bytes, fill.stream), ("cudaMemset3DAsync", 6_000_000, 1))
        self.assertEqual(fill.details, {"parts": "3"})
        self.assert_near(fill.exec_ns, 0.6 * MS)

    def test_errors_are_the_runtimes(self):
        def program():
            cudart = runtime("runtime13")
            host = ctypes.create_string_buffer(8)
            print(
                cudart("launch", MS, 0), cudart("copy", 0, host, 8), cudart("copy", host, host, 0)
            )

        calls = self.profile(program).calls[-3:]
        self.assertEqual(self.done.stdout, "9 1 0\n")
        self.assertEqual(
            [(row.api, row.tags, row.details.get("error")) for row in calls],
            [
                ("cudaLaunchKernel", {"failed"}, "9"),
                ("cudaMemcpy", {"failed"}, "1"),
                ("cudaMemcpy", set(), None),
            ],
        )

    def test_each_caller_reaches_its_own_cudart(self):
        def program():
            # The copy is bound before another cudart 13 becomes global, so it keeps its own.
            copy = runtime("runtime13_copy")
            others = [runtime(f"runtime{major}", ctypes.RTLD_GLOBAL) for major in (12, 13, 14)]
            for cudart in copy, *others:
                assert cudart("launch", MS, 1) == 0

        self.assertEqual(
            [(row.name, row.api) for row in self.profile(program).find(kind="kernel")],
            [
                ("runtime13_copy", "cudaLaunchKernel"),
                ("runtime12", "cudaLaunchKernel"),
                ("runtime13", "cudaLaunchKernel"),
                ("runtime14", "cuLaunchKernel"),
            ],
        )

    def test_a_private_cudart_yields_to_an_earlier_global_one(self):
        def program():
            runtime("runtime13", ctypes.RTLD_GLOBAL)
            assert runtime("runtime13_copy")("launch", MS, 1) == 0

        self.assertEqual([r.name for r in self.profile(program).find(kind="kernel")], ["runtime13"])


if __name__ == "__main__":
    main()
