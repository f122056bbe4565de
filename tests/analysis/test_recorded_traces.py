"""The traces in samples/traces/, recorded on a real GPU, tell the stories of their samples."""

import json
from statistics import median

from harness import MS, ROOT, SYNCPROF, Case, Trace, main

TRACES = ROOT / "samples" / "traces"


class RecordedTraces(Case):
    def report(self, name):
        done = self.execute(SYNCPROF, "report", "--format", "json", TRACES / f"{name}.csv")
        return json.loads(done.stdout)

    def totals_ns(self, name):
        totals = self.report(name)["totals"]
        return {key: value["total_ns"] for key, value in totals.items() if isinstance(value, dict)}

    def test_every_report_agrees_with_its_rows(self):
        paths = sorted(TRACES.glob("*.csv"))
        self.assertEqual(len(paths), 18)
        for path in paths:
            with self.subTest(path.name):
                trace, report = Trace(path), self.report(path.stem)
                self.assertEqual(report["traces"][0]["wall_ns"], int(trace.meta["end"]))
                self.assertEqual(
                    report["totals"]["waiting"]["total_ns"], sum(r.blocked_ns for r in trace.calls)
                )
                launches = trace.find(kind="kernel")
                self.assertEqual(
                    {k["symbol"] for k in report["kernels"]}, {r.symbol for r in launches}
                )
                for kernel in report["kernels"]:
                    rows = trace.find(symbol=kernel["symbol"])
                    steady = [row.exec_ns for row in rows if "first" not in row.tags]
                    self.assertEqual(kernel["first"]["count"], 1)
                    self.assertEqual(kernel["steady"]["exec"]["total_ns"], sum(steady))
                    if steady:
                        self.assertAlmostEqual(
                            kernel["steady"]["exec"]["median_ns"], median(steady), delta=1
                        )
                text = self.execute(SYNCPROF, "report", path).stdout
                self.assertLessEqual(max(map(len, text.splitlines())), 100)

    def test_q1_start_up_dwarfs_the_work(self):
        for name in "q1_warmup", "pytorch_q1_warmup":
            totals = self.totals_ns(name)
            self.assertGreater(totals["startup"], 4 * totals["kernel_exec"], name)

    def test_q2_the_host_waited_for_earlier_work(self):
        for name in "q2_wrong_timer", "pytorch_q2_wrong_timer":
            totals = self.totals_ns(name)
            self.assertGreater(totals["waiting"], 500 * MS, name)
            self.assertLess(totals["launch_overhead"], MS, name)

    def test_q3_launching_costs_more_than_running(self):
        for name in "q3_tiny_launches", "pytorch_q3_tiny_launches":
            loop, batched = self.totals_ns(name), self.totals_ns(f"{name}_fixed")
            self.assertGreater(loop["launch_overhead"], 2 * loop["kernel_exec"], name)
            self.assertGreater(loop["launch_overhead"], 100 * batched["launch_overhead"], name)

    def test_q4_the_synchronize_only_moves_the_wait(self):
        for name, waiter in ("q4_hidden_wait", "memcpy"), ("q4_hidden_wait_fixed", "sync"):
            report = self.report(name)
            (wait,) = report["waits"]
            self.assertEqual((wait["kind"], wait["count"]), (waiter, 3))
            self.assertAlmostEqual(wait["blocked"]["total_ns"], 99 * MS, delta=MS)
            self.assertLess(report["copies"][0]["exec"]["total_ns"], MS)

    def test_q5_launches_come_from_more_than_one_thread(self):
        for name in "q5_nvtx_range", "pytorch_q5_nvtx_range":
            launches = Trace(TRACES / f"{name}.csv").find(kind="kernel")
            totals = self.report(name)["totals"]
            self.assertGreater(len({row.tid for row in launches}), 1, name)
            self.assertEqual(totals["steady_launches"] + totals["first_launches"], len(launches))


if __name__ == "__main__":
    main()
