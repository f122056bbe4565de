"""The runs in samples/runs, from a real GPU, give the answers that the manual shows."""

import itertools
import json

import harness
from diff_case import DiffCase
from harness import ROOT

RUNS = ROOT / "samples" / "runs"


class Recorded(DiffCase):
    def test_unchanged_runs_pass(self):
        for sides in itertools.permutations([RUNS / "before", RUNS / "same"]):
            diff = self.compare(*sides, "--fail-above=5", "--fail-above=waits=0")
            self.assertEqual((diff["verdict"]["kind"], diff["warnings"]), ("same", []))

    def test_each_regression_is_caught_and_ranked_first(self):
        for change, gate, first in [
            ("slower", "5", ("project", "changed", "execution")),
            ("wait", "waits=0", ("cuStreamSynchronize", "appeared", "count")),
            ("launches", "launches=5", ("normalize", "changed", "count")),
        ]:
            for per in [], ["--per=step"]:
                with self.subTest(change=change, per=per):
                    options = f"--fail-above={gate}", *per
                    diff = self.compare(RUNS / "before", RUNS / change, *options, status=1)
                    self.assertEqual(self.told(diff["causes"])[0], first)

    def test_the_straggler_of_a_real_torchrun(self):
        report = json.loads(self.report(RUNS / "torchrun", "--format=json").stdout)
        roles = [(row["rank"], row["role"]) for row in report["ranks"]]
        self.assertEqual(roles, [(1, "straggler"), (0, "worker")])
        (found,) = (finding for finding in report["findings"] if finding["kind"] == "straggler")
        self.assertRegex(found["message"], r"in host code before straggler\.py:\d+")
        # It sleeps 8 ms longer in each of the 28 steps after warm-up.
        self.assert_near(found["time_ns"], 28 * 8 * harness.MS, 0.15)


if __name__ == "__main__":
    harness.main()
