"""Waits that share much work are explained from an index, which must agree with a plain walk."""

import json

import harness
from crowds import CROWDS, US, crowd, medley, numbered
from synthetic import ReportCase, call

THREADS = 200


class Crowds(ReportCase):
    def explained(self, rows):
        """What each wait was for, and the arrows from the work that ended it."""
        report = self.json(rows)
        done = self.execute(harness.SYNCPROF, "timeline", "trace.csv")
        events = json.loads(done.stdout)["traceEvents"]
        return (
            {wait["api"]: wait["waited_for"] for wait in report["waits"]},
            [event for event in events if event.get("cat", "").startswith(("wait", "resume"))],
        )

    def test_the_index_agrees_with_the_walk(self):
        """The walk may make some visits for each call, so idle calls keep the index away."""
        for seed in range(8):
            rows, end_ns = medley(seed, THREADS)
            times_ns = range(end_ns, end_ns + THREADS**2 // 3, 2)
            idle = [call("setup", "cuCtxPopCurrent", 1, start_ns=at_ns) for at_ns in times_ns]
            with self.subTest(seed=seed):
                indexed = self.explained(numbered(rows, times_ns.stop))
                self.assertGreater(len(indexed[1]), THREADS)
                self.assertTrue(indexed == self.explained(numbered(rows + idle, times_ns.stop)))

    def test_each_wait_has_all_the_work_before_its_own(self):
        for name in (name for name in CROWDS if name.startswith("threads")):
            (wait,) = self.json(crowd(name, THREADS, turns=1))["waits"]
            self.assertEqual(
                {work["name"]: work["time_ns"] for work in wait["waited_for"]},
                {f"work{k}": sum(range(THREADS - k, 0, -3)) * 45 * US for k in range(3)},
            )


if __name__ == "__main__":
    harness.main()
