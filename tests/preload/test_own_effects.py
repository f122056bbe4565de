"""What the profiler costs and distorts is in the trace, and a launch stays clear of slow things."""

import json
import sys

from fake_case import PROGRAMS, FakeCase
from fake_cuda import EVENT_NS, Cuda
from harness import LIBRARY, MS, SYNCPROF, US, main, skip_under


class OwnEffects(FakeCase):
    def warnings(self, trace):
        report = json.loads(self.execute(SYNCPROF, "report", trace.path, "--format=json").stdout)
        return {warning["kind"]: warning["count"] for warning in report["warnings"]}

    def test_events_cost_gpu_time_only_in_a_backlog(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(50):
                cu.launch(kernel, US)
                cu.cuCtxSynchronize()
            for _ in range(101):
                cu.launch(kernel, 100 * US)

        self.assert_near(int(self.profile(program).meta["gpu_cost_ns"]), 100 * EVENT_NS, US)

    def test_more_busy_streams_than_connections(self):
        def program():
            cu = Cuda().start()
            kernel, streams = cu.kernel(), [cu.stream() for _ in range(40)]
            for stream in streams:  # used, but one at a time
                cu.launch(kernel, US, stream)
                cu.cuCtxSynchronize()
            for stream in streams[: int(sys.argv[1])]:
                cu.launch(kernel, 10 * MS, stream)

        for busy, connections, expected in (8, "", {}), (9, "", {"busy_streams": 9}), (9, 32, {}):
            env = {"CUDA_DEVICE_MAX_CONNECTIONS": connections, "SYNCPROF_OUTPUT": "trace.csv"}
            trace = self.profile(program, busy, env=env)
            self.assertEqual(trace.meta["busy_streams"], str(busy))
            self.assertEqual(self.warnings(trace), expected)

    def test_streams_that_only_wait_for_an_event_are_not_busy(self):
        """As cuDNN's recurrent layers fork a pool of streams, and use few of them."""

        def program():
            cu = Cuda().start()
            kernel, event, streams = cu.kernel(), cu.event(), [cu.stream() for _ in range(13)]
            for _ in range(3):
                cu.launch(kernel, 10 * MS, streams[0])
                cu.cuEventRecord(event, streams[0])
                for stream in streams[1:]:
                    cu.cuStreamWaitEvent(stream, event, 0)
                cu.launch(kernel, US, streams[1])
                cu.launch(kernel, US, streams[1])
                cu.cuCtxSynchronize()

        trace = self.profile(program)
        self.assertEqual((trace.meta["busy_streams"], self.warnings(trace)), ("2", {}))

    def test_a_dependent_launch_is_serialized_only_where_our_event_comes_between(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(400):
                cu.dependent_launch(kernel, 50 * US)
            cu.cuCtxSynchronize()
            cu.dependent_launch(kernel, 50 * US)

        for sample in 0, 1, 10:
            env = {"SYNCPROF_SAMPLE": sample, "SYNCPROF_OUTPUT": "trace.csv"}
            trace = self.profile(program, env=env)
            *chain, alone = trace.find(kind="kernel")
            timed = [row.exec_ns is not None for row in chain]
            expected = [False] + [before or this for before, this in zip(timed, timed[1:])]
            self.assertEqual(["serialized" in row.tags for row in chain], expected)
            self.assertNotIn("serialized", alone.tags)
            self.assertEqual(self.warnings(trace).get("serialized", 0), sum(expected))

    def test_under_sampling_a_kernel_beside_untimed_work_is_concurrent(self):
        def program():
            cu = Cuda().start()
            kernel, streams = cu.kernel(), [cu.stream(), cu.stream()]
            for _ in range(400):
                for stream in streams:
                    cu.launch(kernel, 100 * US, stream)

        kernels = self.profile(program, env={"SYNCPROF_SAMPLE": 10}).find(kind="kernel")[:700]
        self.assertEqual({"concurrent" in row.tags for row in kernels if row.exec_ns}, {True})

    @skip_under("address thread", "the program and the sanitizer would both replace malloc")
    def test_a_steady_launch_takes_no_lock_and_allocates_nothing(self):
        for sample in 1, 7, "auto":
            env = {"LD_PRELOAD": LIBRARY, "LD_LIBRARY_PATH": "", "SYNCPROF_SAMPLE": sample}
            done = self.execute(PROGRAMS / "steady_launches", env=env)
            warm_up, steady = done.stdout.split()
            self.assertGreater(int(warm_up), 0, "the program counts nothing")
            self.assertEqual(int(steady), 0)


if __name__ == "__main__":
    main()
