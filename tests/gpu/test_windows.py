"""Recording windows, opened by the real cudaProfilerStart and by PyTorch's ranges."""

import json

from gpu_case import PROGRAMS, GpuCase
from harness import MS, SYNCPROF, main


class Windows(GpuCase):
    def verdict(self, trace):
        report = json.loads(self.execute(SYNCPROF, "report", "--format=json", trace.path).stdout)
        self.figure(report["verdict"]["message"])
        return report["verdict"]["kind"]

    def test_cuda_profiler_start_and_stop(self):
        program = self.built(PROGRAMS / "hazards")
        _, trace = self.profile(program, "marks", env={"SYNCPROF_WINDOW": "profiler"})
        self.assertEqual([row.kind for row in trace.calls], ["kernel", "memcpy"] * 4)
        for kernel in trace.find(kind="kernel"):
            self.assertNotIn("first", kernel.tags)
            self.assertAlmostEqual(kernel.exec_ns, 5 * MS, delta=MS / 20)
        self.assertEqual(self.verdict(trace), "gpu-bound")

    def test_pytorch(self):
        command = *self.python_workload("torch_hazards.py", "torch"), "steps"
        launches = set()
        for window in "profiler", "range:step 1?":
            _, trace = self.profile(*command, env={"SYNCPROF_WINDOW": window})
            self.assert_nothing_lost(trace)
            names = [row.name for row in trace.find(kind="range") if row.name.startswith("step")]
            self.assertEqual(names, [f"step {i}" for i in range(10, 20)])
            self.assertEqual(self.verdict(trace), "gpu-bound")
            launches.add(len(trace.find(kind="kernel")))
            trace.path.rename(self.folder / f"{window[:5]}.csv")
        self.assertEqual(len(launches), 1)


if __name__ == "__main__":
    main()
