"""Work still in flight when its context or process ends keeps its row and its times."""

from gpu_case import spread
from harness import main
from spin_case import SpinCase

TOLERANCE_PCT = 5


class Teardown(SpinCase):
    def assert_all_timed(self, scenario):
        trace, printed = self.run_scenario(scenario)
        rows = trace.find(kind="kernel")
        errors = self.errors_pct(rows, printed["requested_ns"])
        self.figure(f"{len(rows)} launches in flight, error of exec {spread(errors)} %")
        self.assertLess(max(map(abs, errors)), TOLERANCE_PCT)
        self.assertFalse([row for row in trace.calls if "unfinished" in row.tags])
        return rows

    def test_device_reset(self):
        rows = self.assert_all_timed("reset")
        firsts = [index for index, row in enumerate(rows) if "first" in row.tags]
        self.assertEqual(firsts, [0, len(rows) // 2], "one first launch in each context")

    def test_exit(self):
        self.assert_all_timed("exit")


if __name__ == "__main__":
    main()
