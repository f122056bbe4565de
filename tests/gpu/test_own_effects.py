"""Where events would change how a program runs they are left out, and the report says so."""

import json

from gpu_case import PROGRAMS, GpuCase
from harness import MS, SYNCPROF, main

STEPS = 15
TOLERATED_SLOWDOWN = 1.15
OF_EVENTS = "thinned", "serialized", "busy_streams", "dropped_timings"


class OwnEffects(GpuCase):
    timing = "events"

    def unharmed(self, scenario, env=None):
        """Its report, with the counts of its warnings about events, and its kernels' rows."""
        program = self.built(PROGRAMS / "overlapping")
        plain_ns = int(self.execute(program, scenario, STEPS).stdout.split()[1])
        if not plain_ns:
            self.skipTest("programmatic dependent launch needs compute capability 9.0")
        output, trace = self.profile(program, scenario, STEPS, env=env)
        report = json.loads(self.execute(SYNCPROF, "report", trace.path, "--format=json").stdout)
        report["warnings"] = {
            each["kind"]: each["count"] for each in report["warnings"] if each["kind"] in OF_EVENTS
        }
        took_ns, kernels = int(output.split()[1]), trace.find(kind="kernel")
        timed = sum(row.exec_ns is not None for row in kernels)
        self.figure(
            f"plain {plain_ns / MS:.1f} ms, profiled {took_ns / MS:.1f}; "
            f"timed {timed} of {len(kernels)}"
        )
        self.assertLess(took_ns, TOLERATED_SLOWDOWN * plain_ns)
        return report, kernels

    def assert_adds_up(self, report, streams):
        """Each of the streams was busy for nearly all of the time after warm-up."""
        self.assertEqual(report["verdict"]["steady_kind"], "gpu-bound")
        totals = report["totals"]
        self.assertTrue(totals["kernel_exec"]["estimated"])
        in_calls_ns = totals["waiting"]["total_ns"] + totals["launch_overhead"]["total_ns"]
        share = totals["kernel_exec"]["total_ns"] / streams / (in_calls_ns + totals["profiler_ns"])
        self.figure(f"execution is {share:.2f} of the time in calls, for each stream")
        self.assertAlmostEqual(share, 1, delta=0.15)

    def test_more_busy_streams_than_connections(self):
        report, _ = self.unharmed("many_streams")
        self.assertEqual(list(report["warnings"]), ["thinned", "busy_streams"])
        self.assert_adds_up(report, 16)

    def test_with_enough_connections_all_is_timed(self):
        report, _ = self.unharmed("many_streams", {"CUDA_DEVICE_MAX_CONNECTIONS": 32})
        self.assertEqual(report["warnings"], {})

    def test_a_few_busy_streams_of_many_are_all_timed(self):
        self.assertEqual(self.unharmed("few_streams")[0]["warnings"], {})

    def test_a_chain_of_dependent_launches(self):
        report, _ = self.unharmed("dependent")
        self.assertEqual(list(report["warnings"]), ["thinned", "serialized"])
        self.assert_adds_up(report, 1)

    def test_ordinary_launches_between_short_chains_keep_their_times(self):
        report, kernels = self.unharmed("short_chains")
        self.assertNotIn(None, [row.exec_ns for row in kernels if "plain_work" in row.name])
        self.assert_adds_up(report, 1)

    def test_a_chain_that_does_not_overlap_loses_only_its_trials(self):
        report, kernels = self.unharmed("patient_chain")
        self.assertLess(report["warnings"]["thinned"], len(kernels) / 20)


if __name__ == "__main__":
    main()
