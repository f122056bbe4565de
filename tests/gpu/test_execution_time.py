"""A kernel that spins for 1 ms by the GPU's own timer reads 1 ms."""

from statistics import median

from gpu_case import spread
from harness import MS, US, main
from spin_case import SpinCase

TOLERANCE_PCT = 1


class ExecutionTime(SpinCase):
    def assert_median_is_right(self, scenario, env=None):
        trace, printed = self.run_scenario(scenario, env)
        rows = trace.find(kind="kernel")
        errors = self.errors_pct(rows, printed["spun_ns"])
        self.figure(
            f"{len(rows)} launches, exec {spread([row.exec_ns for row in rows], US, 1)} us,"
            f" error {spread(errors)} %, {sum(abs(e) < TOLERANCE_PCT for e in errors)} within 1 %"
        )
        self.assertLess(median(map(abs, errors)), TOLERANCE_PCT)
        return rows

    def test_idle_stream(self):
        rows = self.assert_median_is_right("idle")
        self.assertLess(median(row.queue_ns for row in rows), 100 * US)

    def test_busy_stream(self):
        rows = self.assert_median_is_right("busy")
        self.assertGreater(rows[-1].queue_ns, len(rows) // 2 * MS)

    def test_launch_blocking(self):
        rows = self.assert_median_is_right("busy", {"CUDA_LAUNCH_BLOCKING": 1})
        self.assertTrue(all("blocking" in row.tags for row in rows))
        self.assertAlmostEqual(median(row.blocked_ns for row in rows), MS, delta=100 * US)

    def assert_long_kernel(self, scenario, brief_ns, may_lose_times=False):
        """Every launch has its row, and each time is right or is counted as lost."""
        trace, printed = self.run_scenario(scenario, may_lose_times=may_lose_times)
        long, *brief = rows = trace.find(kind="kernel")
        self.assertEqual([len(brief)], printed["brief"])
        self.assertGreater(len(brief) * brief_ns, 1000 * MS, "the streams did not run side by side")
        lost = sum(row.exec_ns is None for row in rows)
        self.assertEqual(
            (int(trace.meta["dropped_timings"]), trace.meta["dropped_rows"]), (lost, "0")
        )
        self.assertLess(lost, len(rows) // 100)
        times_ns = [row.exec_ns for row in brief if row.exec_ns is not None]
        self.figure(
            f"{long.exec_ns} ns beside {len(brief)} of {spread(times_ns, US)} us; lost {lost}"
        )
        self.assertAlmostEqual(median(times_ns), brief_ns, delta=3 * US)
        if long.exec_ns is not None:
            self.assertLess(abs(*self.errors_pct([long], printed["spun_ns"])), TOLERANCE_PCT)

    def test_a_long_kernel_beside_a_busy_stream(self):
        self.assert_long_kernel("long_kernel", 60 * US)

    def test_a_long_kernel_beside_more_calls_than_can_wait_for_its_record(self):
        """CUPTI withholds every record behind an unfinished one. Rows come before times."""
        self.assert_long_kernel("crowded_long_kernel", 20 * US, self.timing == "cupti")

    def test_first_launches(self):
        trace, printed = self.run_scenario("first")
        rows = trace.find(kind="kernel")
        errors = self.errors_pct(rows, printed["spun_ns"])
        each = (f"{row.exec_ns / US:.1f} us ({error:+.3f} %)" for row, error in zip(rows, errors))
        self.figure(f"error {spread(errors)} %; each: {', '.join(each)}")
        self.assertEqual(len({row.symbol for row in rows}), len(rows))
        self.assertTrue(all("first" in row.tags for row in rows))
        self.assertLess(max(map(abs, errors)), TOLERANCE_PCT)


if __name__ == "__main__":
    main()
