"""The diff by step, on many runs of a real loop."""

import json

from gpu_case import TIMEOUT_S, GpuCase
from harness import SYNCPROF, main


class StepDiff(GpuCase):
    def test_a_diff_finds_that_pinning_shortens_lightnings_step(self):
        """The gain can be under a fifth, which is also how far one run is from the next."""
        loop = *self.python_workload("loops.py", "lightning", "torchvision"), "lightning"
        for side, arguments in [("old", []), ("new", ["pin"])] * 10:
            options = "--repeat=1", "--append", "-o", side
            self.execute(SYNCPROF, "run", *options, "--", *loop, *arguments, timeout=TIMEOUT_S)
        gate = "--fail-above=step=5"
        printed = self.execute(SYNCPROF, "diff", "old", "new", gate, "--format=json").stdout
        diff = json.loads(printed)["by_step"]
        self.figure(diff["verdict"]["message"])
        self.assertEqual(diff["verdict"]["kind"], "faster")
        self.assertRegex(
            diff["verdict"]["message"], "a step went .* main cause is that the HtoD copy .* pinned"
        )
        self.assertEqual(
            (diff["causes"][0]["table"], diff["causes"][0]["name"]), ("structure", "pinning")
        )
        self.assertEqual(diff["totals"]["launches"]["change_percent"], 0)
        self.execute(SYNCPROF, "diff", "new", "old", gate, status=1)


if __name__ == "__main__":
    main()
