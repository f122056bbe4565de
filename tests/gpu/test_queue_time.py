"""Whatever holds a stream up shows as the next kernel's queue time, not its execution time."""

from statistics import median

from gpu_case import spread
from harness import MS, main
from spin_case import DELAY_NS, SpinCase

# Charging even a hundredth of the delay to the 1 ms kernel would be an error of 20%.
TOLERANCE_PCT = 5


class QueueTime(SpinCase):
    def assert_delay_is_queue_time(self, scenario):
        trace, printed = self.run_scenario(scenario)
        rows = trace.find(kind="kernel", name="measured")
        errors = self.errors_pct(rows, printed["spun_ns"])
        queued = [row.queue_ns for row in rows]
        self.figure(f"queue {spread(queued, MS)} ms, error of exec {spread(errors)} %")
        self.assertLess(median(map(abs, errors)), TOLERANCE_PCT)
        self.assertAlmostEqual(median(queued), DELAY_NS, delta=2 * MS)

    def test_wait_for_another_stream(self):
        self.assert_delay_is_queue_time("stream_wait")

    def test_host_function(self):
        self.assert_delay_is_queue_time("host_function")

    def test_legacy_stream_behind_a_blocking_stream(self):
        self.assert_delay_is_queue_time("legacy_waits")

    def test_blocking_stream_behind_the_legacy_stream(self):
        self.assert_delay_is_queue_time("legacy_holds")


if __name__ == "__main__":
    main()
