"""The report's figures, checked exactly through its JSON form."""

import json
import random
import statistics

import harness
from synthetic import WALL_NS, ReportCase, call, complete, kernel, meta, mixed_rows


class Kernels(ReportCase):
    def test_phases_are_separated_and_first_launches_kept_apart(self):
        report = self.json(
            complete(
                kernel("a", 900_000, queue_ns=7, exec_ns=50, tags="first"),
                kernel("a", 4_000, queue_ns=100, exec_ns=10),
                kernel("a", 5_000, blocked_ns=0, queue_ns=0, exec_ns=30),
                kernel("a", 80_000, blocked_ns=74_000, queue_ns=300, exec_ns=20, tags="queue_full"),
            )
        )
        (a,) = report["kernels"]
        steady, first = a["steady"], a["first"]
        self.assertEqual((steady["count"], first["count"]), (3, 1))
        self.assert_has(steady["launch_overhead"], total_ns=15_000, median_ns=5_000, p95_ns=6_000)
        self.assert_has(steady["queue"], measured=3, total_ns=400, median_ns=100, p95_ns=300)
        self.assert_has(steady["exec"], measured=3, total_ns=60, median_ns=20, p95_ns=30)
        self.assert_has(first["launch_overhead"], total_ns=900_000, median_ns=900_000)
        self.assertEqual(report["totals"]["launch_overhead"]["total_ns"], 15_000)
        self.assertEqual(report["totals"]["kernel_exec"]["total_ns"], 110)

    def test_percentiles_of_a_trace_longer_than_the_read_buffer(self):
        times = random.Random(1).choices(range(10**9), k=20_000)
        rows = complete(*(kernel('f<"a,\nb">', exec_ns=ns) for ns in times))
        (only,) = self.json(rows)["kernels"]
        self.assert_has(
            only["steady"]["exec"],
            total_ns=sum(times),
            median_ns=int(statistics.median(times)),
            p95_ns=sorted(times)[18_999],
        )

    def test_grouping_is_by_symbol_then_name_and_order_by_time(self):
        report = self.json(
            complete(
                kernel("same", symbol="k1", exec_ns=1),
                kernel("same", symbol="k2", exec_ns=9),
                kernel("same", symbol="k1", exec_ns=1),
                kernel("bare", exec_ns=5),
                kernel("untimed", 8_000),
                kernel("untimed too", 9_000),
                call("graph", "cuGraphLaunch", 1, name="graph 1", exec_ns=70),
            )
        )
        self.assertEqual(
            [(k["kind"], k["name"], k["symbol"], k["steady"]["count"]) for k in report["kernels"]],
            [
                ("graph", "graph 1", None, 1),
                ("kernel", "same", "k2", 1),
                ("kernel", "bare", None, 1),
                ("kernel", "same", "k1", 2),
                ("kernel", "untimed too", None, 1),
                ("kernel", "untimed", None, 1),
            ],
        )

    def test_captured_and_failed_calls_are_not_launches(self):
        report = self.json(
            complete(
                kernel("a", 10),
                kernel("a", 200, tags="captured"),
                kernel("a", 200, tags="first|captured"),
                kernel("a", 3000, tags="failed"),
                call("memcpy", "cuMemcpy", 5, name="HtoD", bytes=8, tags="captured"),
            )
        )
        self.assert_has(report["kernels"][0], captured=2, failed=1)
        self.assert_has(report["copies"][0], count=0, captured=1, bytes=0)
        totals = report["totals"]
        self.assert_has(totals, steady_launches=1, first_launches=0, copies=0, captured=3, failed=1)
        self.assertEqual(totals["launch_overhead"]["total_ns"], 10)

    def test_weight_scales_gpu_totals_only(self):
        timed = kernel("a", 10, queue_ns=5, exec_ns=100, weight=3, tags="upper_bound")
        steady = self.json(complete(timed, kernel("a", 10), kernel("a", 10)))["kernels"][0][
            "steady"
        ]
        self.assert_has(steady["exec"], total_ns=300, median_ns=100, measured=1, unmeasured=2)
        self.assert_has(steady["exec"], estimated=True, upper_bounds=1)
        self.assert_has(steady["queue"], total_ns=15, estimated=True, upper_bounds=0)
        self.assert_has(steady["launch_overhead"], total_ns=30, estimated=False)

    def test_percentiles_go_by_weight(self):
        early = [kernel("a", exec_ns=900)] * 16
        later = [kernel("a", exec_ns=100, weight=200)] * 2
        steady = self.json(complete(*early, *later))["kernels"][0]["steady"]
        self.assert_has(steady["exec"], median_ns=100, p95_ns=100)

    def test_a_sampled_trace_is_marked_as_an_estimate(self):
        rows = kernel("a", exec_ns=1000, weight=3), kernel("a"), kernel("a")
        for value, sample, auto in (3, 3, False), ("auto", None, True):
            trace = complete(meta("sample", value), *rows)
            self.assert_has(self.json(trace)["traces"][0], sample=sample, auto_sample=auto)
            self.assertIn("GPU times are estimates from 1 of 3 operations", self.text(trace))
            self.assertRegex(self.text(trace), r"Execution of kernels.* ~3.00 us")
        self.assertNotIn("estimates", self.text(complete(meta("sample", 0), kernel("a"))))

    def test_the_profilers_own_costs(self):
        costs = meta("self_ns", 1000), meta("gpu_cost_ns", 2000), meta("writer_cpu_ns", 3000)
        totals = self.json(complete(*costs))["totals"]
        self.assert_has(totals, profiler_ns=1000, profiler_gpu_ns=2000, writer_cpu_ns=3000)
        pattern = r"\(host\) +1.00 us\n.*\(GPU\) +2.00 us\n.*\(CPU\) +3.00 us"
        self.assertRegex(self.text(complete(*costs)), pattern)
        self.assert_has(self.json(complete())["totals"], profiler_gpu_ns=None)

    def test_overhead_is_an_upper_bound_where_waiting_was_not_measured(self):
        report = self.json(complete(kernel("a", 10), kernel("a", 90, blocked_ns="")))
        self.assert_has(report["totals"]["launch_overhead"], total_ns=100, upper_bounds=1)
        self.assert_has(report["totals"]["waiting"], total_ns=None, unmeasured=1)

    def test_empty_cells_are_not_zero(self):
        report = self.json(complete(kernel("a")))
        self.assert_has(
            report["kernels"][0]["steady"]["exec"], total_ns=None, median_ns=None, p95_ns=None
        )
        self.assertIsNone(report["totals"]["kernel_exec"]["total_ns"])
        self.assertIsNone(report["totals"]["profiler_ns"])


class Calls(ReportCase):
    def test_copies_group_by_function_direction_and_memory(self):
        def copy(name, api_ns, **cells):
            return call("memcpy", "cudaMemcpy", api_ns, name=name, bytes=100, **cells)

        copies = self.json(
            complete(
                copy("DtoH", 500, blocked_ns=400, exec_ns=60, tags="pageable"),
                copy("DtoH", 300, blocked_ns=0, exec_ns=70, tags="pageable"),
                copy("DtoH", 30),
                copy("HtoD", 20),
                copy("HtoD", 10, tags="mixed"),
                call("memset", "cudaMemset", 5, bytes=7, exec_ns=600),
            )
        )["copies"]
        self.assertEqual(
            [(c["direction"], c["pageable"], c["count"], c["bytes"]) for c in copies],
            [
                ("DtoH", True, 2, 200),
                (None, False, 1, 7),
                ("DtoH", False, 1, 100),
                ("HtoD", False, 1, 100),
                ("mixed", False, 1, 100),
            ],
        )
        times = [copies[0][key]["total_ns"] for key in ("call", "blocked", "exec")]
        self.assertEqual(times, [800, 400, 130])

    def test_any_call_that_blocked_is_a_wait(self):
        report = self.json(
            complete(
                call("sync", "cuCtxSynchronize", 1000, blocked_ns=900),
                call("sync", "cuCtxSynchronize", 5, blocked_ns=0),
                call("sync", "cuStreamQuery", 700, tags="poll"),
                call("memory", "cudaFree", 520, blocked_ns=500),
                call("memory", "cudaFree", 20, blocked_ns=0),
                kernel("a", 310, blocked_ns=300, tags="queue_full"),
            )
        )
        waits = report["waits"]
        self.assertEqual(
            [
                (w["api"], w["count"], w["call"]["total_ns"], w["blocked"]["total_ns"])
                for w in waits
            ],
            [
                ("cuCtxSynchronize", 2, 1005, 900),
                ("cuStreamQuery", 1, 700, None),
                ("cudaFree", 1, 520, 500),
                ("cuLaunchKernel", 1, 310, 300),
            ],
        )
        self.assert_has(waits[1], poll=True, queue_full=False)
        self.assert_has(waits[3], poll=False, queue_full=True)
        self.assert_has(report["totals"]["waiting"], total_ns=2400, upper_bounds=1)

    def test_a_refused_allocation_has_no_bytes(self):
        (malloc,) = self.json(
            complete(
                call("memory", "cuMemAlloc", 10, bytes=64),
                call("memory", "cuMemAlloc", 30, bytes=2**62, tags="failed"),
            )
        )["other_calls"]
        self.assert_has(malloc, count=2, failed=1, bytes=64)
        self.assertEqual(malloc["call"]["total_ns"], 40)


class Totals(ReportCase):
    def test_head(self):
        report = self.json(mixed_rows())
        self.assert_has(report, schema=1, warnings=[])
        self.assert_has(
            report["traces"][0],
            command="python -c 'print(\"a, b\")\nprint(2)'",
            gpus=[{"device": 0, "name": "Test GPU"}],
            pid=41,
            host=None,
            complete=True,
        )
        totals = report["totals"]
        self.assert_has(totals, wall_ns=WALL_NS, profiler_ns=300, waits=2, copies=1)
        self.assertEqual(
            {key: time["total_ns"] for key, time in totals.items() if isinstance(time, dict)},
            {
                "launch_overhead": 10_000,
                "kernel_exec": 33_003_000,
                "copy_exec": 180_000,
                "waiting": 33_000_000,
                "startup": 200_700_000,
                "setup": 200_000_000,
                "first_launch_overhead": 700_000,
            },
        )

    def test_traces_are_summed(self):
        one = complete(
            kernel("a", exec_ns=1, self_ns=4), kernel("a", exec_ns=2), meta("self_ns", 9)
        )
        two = complete(kernel("a", exec_ns=90, self_ns=20))
        done = self.report(self.write(one, "1.csv"), self.write(two, "2.csv"), "--format=json")
        report = json.loads(done.stdout)
        self.assertEqual([trace["path"] for trace in report["traces"]], ["1.csv", "2.csv"])
        self.assert_has(report["totals"], wall_ns=2 * WALL_NS, profiler_ns=29)
        self.assert_has(report["kernels"][0]["steady"]["exec"], total_ns=93, median_ns=2)


class Warnings(ReportCase):
    def counts(self, report):
        return [(warning["kind"], warning["count"]) for warning in report["warnings"]]

    def test_losses_and_distortions(self):
        report = self.json(
            complete(
                meta("dropped_rows", 12),
                meta("dropped_timings", 3),
                kernel("endless", tags="unfinished"),
                kernel("pdl", tags="serialized"),
                kernel("pdl", tags="serialized"),
            )
        )
        self.assertEqual(
            self.counts(report),
            [("dropped_rows", 12), ("dropped_timings", 3), ("unfinished", 1), ("serialized", 2)],
        )
        self.assertIn("cuLaunchKernel (endless)", report["warnings"][2]["message"])

    def test_more_busy_streams_than_connections(self):
        for connections, busy, remedy in [
            (8, 8, None),
            (8, 20, "set CUDA_DEVICE_MAX_CONNECTIONS=32"),
            (8, 40, "set CUDA_DEVICE_MAX_CONNECTIONS=32 and a larger SYNCPROF_SAMPLE"),
            (32, 40, "set a larger SYNCPROF_SAMPLE"),
        ]:
            peaks = meta("busy_streams", busy), meta("busy_streams", 2)
            report = self.json(complete(meta("connections", connections), *peaks))
            self.assertEqual(self.counts(report), [("busy_streams", busy)] if remedy else [])
            for warning in report["warnings"]:
                self.assertIn(f"; {remedy}. ", warning["message"])
                self.assertTrue(warning["message"].endswith("--timing cupti -- COMMAND"))

    def test_nothing_dropped_is_no_warning(self):
        report = self.json(complete(meta("dropped_rows", 0), meta("dropped_timings", 0)))
        self.assertEqual(report["warnings"], [])

    def test_a_hang_is_named_and_superseded_rows_are_not(self):
        def pending(name, of, state):
            detail = f"of={of} kind=kernel state={state}"
            return call("pending", "cuLaunchKernel", None, name=name, detail=detail)

        rows = complete(
            pending("slow", 900, "gpu"),
            kernel("slow", id=900, gpu_start_ns=harness.MS, exec_ns=300 * harness.MS),
            pending("hung", 901, "call"),
            pending("hung", 901, "gpu"),
            end=False,
        )
        for ordered in (rows, rows[::-1]):
            report = self.json(ordered)
            self.assertEqual(self.counts(report), [("cut_short", 1), ("pending", 1)])
            self.assertIn("(hung) had not finished on the GPU", report["warnings"][1]["message"])
            self.assert_has(report["totals"], steady_launches=1, wall_ns=301 * harness.MS)
            self.assertFalse(report["traces"][0]["complete"])

    def test_warnings_reach_stderr_when_the_report_goes_to_a_script(self):
        name = self.write(complete(end=False))
        self.assertIn("cut short", self.report(name, "--format=json").stderr)
        self.assertEqual(self.report(name).stderr, "")


if __name__ == "__main__":
    harness.main()
