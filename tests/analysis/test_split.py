"""The split of wall time, and the filters that narrow it and the tables."""

import random

import harness
from harness import MS, US
from program import Program, ProgramCase, doing
from synthetic import meta

MIB = 1 << 20


def times_of(report, key="time_ns"):
    return {part["part"]: part[key] for part in report["split"]}


def covered_ns(rows, start, length):
    calls = (row for row in rows if start in row and row["kind"] != "range")
    total_ns = reached_ns = 0
    for from_ns, length_ns in sorted((row[start], row[length]) for row in calls):
        total_ns += max(from_ns + length_ns - max(from_ns, reached_ns), 0)
        reached_ns = max(reached_ns, from_ns + length_ns)
    return total_ns


def random_program(seed):
    generator = random.Random(seed)
    program = Program(generator.choice(["a.cu", "a.py"]), generator.randrange(MS))

    def any_step():
        time_ns, line, stream = (
            int(10 ** generator.uniform(3, 7)),
            *generator.choices((1, 2, 3), k=2),
        )
        return generator.choice(
            [
                *[("launch", f"k{line}", time_ns, line, stream)] * 4,
                ("host", time_ns),
                ("copy", generator.choice(["HtoD", "DtoH"]), time_ns, line),
                ("synchronize", line, generator.choice([None, stream])),
                ("item", line),
                ("free", line),
                ("clock", line),
            ]
        )

    turn = doing(*(any_step() for _ in range(generator.randrange(1, 12))))
    for tid in range(1, generator.randrange(2, 5)):
        program.now_ns = generator.randrange(program.now_ns)
        with program.on_thread(tid), program.range(f"r{tid}"):
            for _ in range(generator.randrange(1, 40)):
                turn(program)
    for row in program.calls:
        row["self_ns"] = generator.randrange(300)
    end_ns = max(row["start_ns"] + row["api_ns"] for row in program.calls)
    return [*program.calls, meta("end", max(end_ns, program.idle_at_ns()) + MS)]


class Split(ProgramCase):
    def test_each_part(self):
        program = Program(startup_ns=100 * MS)
        doing(("host", 50 * MS), ("launch", "k", US, 1), ("host", 20 * MS))(program)
        program.launch("k", 30 * MS, 1)
        program.calls[-1]["self_ns"] = 2 * MS
        program.copy("DtoH", 60_000_000, 2)
        program.call("memory", "cudaMalloc", 7 * MS, 3)
        doing(("synchronize", 4), ("host", 40 * MS))(program)
        report = self.json(program.rows())
        self.assertEqual(
            {part: round(ns / MS) for part, ns in times_of(report).items()},
            {"startup": 190, "host_code": 18, "launch_overhead": 0, "waiting": 30, "transfers": 10}
            | {"allocation": 7, "profiler": 2, "gpu_busy": 40, "gpu_idle": 217},
        )
        self.assertEqual(times_of(report)["launch_overhead"], 5 * US)
        self.assertEqual(times_of(report, "steady_ns")["startup"], 0)
        self.assert_near(report["verdict"]["after_gpu_ns"], 40 * MS)

    def test_overlap_counts_once(self):
        program = Program()
        for tid in 1, 2, 3:
            program.now_ns = 2 * MS
            with program.on_thread(tid):
                doing(("launch", "k", 50 * MS, 1, tid), ("synchronize", 2, tid))(program)
        report = self.json(program.rows())
        self.assert_near(report["totals"]["waiting"]["total_ns"], 150 * MS)
        self.assert_near(times_of(report)["waiting"], 50 * MS)
        self.assert_near(times_of(report)["gpu_busy"], 50 * MS)

    def test_any_program_adds_up_in_any_order_of_rows(self):
        filters = [(), ("--skip-warmup",), ("--range", "r1"), ("--from", "3ms", "--to", "40ms")]
        for seed in range(60):
            with self.subTest(seed):
                rows, options = random_program(seed), filters[seed % len(filters)]
                report = self.json(rows, *options)
                for key, total in ("time_ns", "wall_ns"), ("steady_ns", "steady_ns"):
                    for side in report["split"][:-2], report["split"][-2:]:
                        self.assertEqual(sum(part[key] for part in side), report["verdict"][total])
                        self.assertGreaterEqual(min(part[key] for part in side), 0)
                if not options:
                    self.assertEqual(report["verdict"]["wall_ns"], report["totals"]["wall_ns"])
                    self.assertEqual(sum(round(10 * p["percent"]) for p in report["split"]), 2000)
                    in_calls_ns = sum(part["time_ns"] for part in report["split"][2:6])
                    self.assertLessEqual(in_calls_ns, covered_ns(rows, "start_ns", "api_ns"))
                    self.assertGreaterEqual(
                        in_calls_ns + 20 * US, covered_ns(rows, "start_ns", "blocked_ns")
                    )
                    self.assertEqual(
                        times_of(report)["gpu_busy"], covered_ns(rows, "gpu_start_ns", "exec_ns")
                    )
                for finding in report["findings"]:
                    self.assertLessEqual(finding["saving_ns"] or 0, report["totals"]["wall_ns"])
                random.Random(seed).shuffle(rows)
                self.assertEqual(self.json(rows, *options), report)


class Filters(ProgramCase):
    def setUp(self):
        super().setUp()
        program = Program(startup_ns=100 * MS)
        for step in range(10):
            with program.range(f"step [{step}]"), program.range("compute"):
                program.launch("Gemm<float>", 9 * MS, 10)
            doing(("launch", "log", MS, 20), ("synchronize", 30))(program)
        self.rows = program.rows()

    def launches(self, *options):
        kernels = self.json(self.rows, *options)["kernels"]
        return {k["name"]: k["first"]["count"] + k["steady"]["count"] for k in kernels}

    def test_calls_are_selected(self):
        cases = {
            ("--from", "0.15s"): {"Gemm<float>": 5, "log": 5},
            ("--from", "0", "--to", "125ms"): {"Gemm<float>": 3, "log": 3},
            ("--skip-warmup",): {"Gemm<float>": 9, "log": 9},
            ("--range", "compute"): {"Gemm<float>": 10},
            ("--range", "step [3]"): {"Gemm<float>": 1},
            ("--range", "step*", "--skip-warmup"): {"Gemm<float>": 9},
            ("--name", "gemm"): {"Gemm<float>": 10},
            ("--name", "app.cu:20"): {"log": 10},
            ("--name", "launch*l"): {"Gemm<float>": 10, "log": 10},
        }
        for options, expected in cases.items():
            self.assertEqual(self.launches(*options), expected, options)

    def test_the_split_covers_the_selected_time(self):
        verdict = self.json(self.rows, "--from", "110ms", "--to", "130ms")["verdict"]
        self.assert_has(verdict, wall_ns=20 * MS, kind="gpu-bound")
        report = self.json(self.rows, "--range", "compute")
        self.assert_near(report["verdict"]["wall_ns"], 90 * MS)
        self.assertEqual({each["name"] for each in report["ranges"]}, {"compute"})

    def test_a_filter_that_leaves_nothing_says_so(self):
        for options in ("--range", "step"), ("--name", "conv"), ("--from", "1h"):
            report = self.json(self.rows, *options)
            self.assertEqual([w["kind"] for w in report["warnings"]], ["nothing_selected"], options)


if __name__ == "__main__":
    harness.main()
