"""A PyTorch CUDA graph captures and replays under the preload."""

from gpu_case import spread
from harness import US, main
from judge import JudgedCase

REPLAYS = 10


class TorchGraph(JudgedCase):
    def test_one_timed_row_per_replay(self):
        command = self.python_workload("torch_graph.py", "torch")
        _, trace = self.assert_matches_cupti(*command, REPLAYS)

        replays = trace.find(kind="graph")
        self.assertEqual(["first" in row.tags for row in replays], [True] + [False] * (REPLAYS - 1))
        times = [row.exec_ns for row in replays]
        captured = [row for row in trace.find(kind="kernel") if "captured" in row.tags]
        self.figure(
            f"{len(captured)} kernels captured, {len(replays)} replays,"
            f" exec {spread(times, US, 1)} us"
        )
        self.assertTrue(captured)
        self.assertEqual({row.exec_ns for row in captured}, {None})
        # The graph's kernels run one after another, and none takes under a microsecond.
        self.assertGreater(min(times), len(captured) * US)


if __name__ == "__main__":
    main()
