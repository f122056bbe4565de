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

    def test_a_long_kernel_beside_a_busy_stream(self):
        trace, printed = self.run_scenario("long_kernel")
        (error,) = self.errors_pct(trace.find(name="measured"), printed["spun_ns"])
        brief = [row.exec_ns for row in trace.find(kind="kernel", name="brief")]
        self.figure(f"error {error:+.4f} %, beside {len(brief)} of {spread(brief, US, 1)} us")
        self.assertLess(abs(error), TOLERANCE_PCT)
        self.assertEqual([len(brief)], printed["brief"])
        self.assertGreater(len(brief), 50_000, "the streams did not run side by side")
        self.assertAlmostEqual(median(brief), 20 * US, delta=3 * US)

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
