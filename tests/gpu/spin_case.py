"""Runs one scenario of workloads/spin_scenarios.cu, whose kernels time themselves."""

from collections import defaultdict

from gpu_case import PROGRAMS, GpuCase
from harness import MS

DELAY_NS = 20 * MS  # how long the scenarios hold a stream or a caller up


class SpinCase(GpuCase):
    def run_scenario(self, scenario, env=None, may_lose_times=False):
        """Returns the trace, and the numbers that the program printed, in lists by key."""
        output, trace = self.profile(self.built(PROGRAMS / "spin_scenarios"), scenario, env=env)
        printed = defaultdict(list)
        for line in output.splitlines():
            key, value = line.split()
            printed[key].append(int(value))
        if not may_lose_times:
            self.assert_nothing_lost(trace)
        return trace, printed

    def errors_pct(self, rows, truths_ns):
        """By how many percent each row's exec_ns exceeds the time that its kernel really spun."""
        self.assertTrue(truths_ns)
        self.assertEqual(len(rows), len(truths_ns), "one row per launch")
        return [100 * (row.exec_ns - truth) / truth for row, truth in zip(rows, truths_ns)]
