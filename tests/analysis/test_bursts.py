"""A job recorded in bursts: its steps, the table `bursts` and the finding `slowdown`."""

import csv
import io
import json
import random
import re

from harness import MS, SYNCPROF, US, main
from lockstep import run_job
from lockstep_case import LockstepCase
from long_jobs import EVERY_NS, LOADER, SECOND, facts, in_bursts, step, time_of_day, within
from program import Program
from synthetic import meta

STEP_NS = 56 * MS
OF_PACE = "slowdown", "slow_step", "creeping_step"


def even(program, burst):
    step(program)


def slow_in(bursts, **change):
    change = change or {"loader_ns": 25 * MS}
    return lambda program, burst: step(program, **(change if burst in bursts else {}))


def at_speeds(speeds):
    return in_bursts(len(speeds), lambda program, burst: step(program, speeds[burst]))


class BurstCase(LockstepCase):
    def of_pace(self, report):
        return [each for each in report["findings"] if each["kind"] in OF_PACE]

    def slowdown(self, report):
        found = self.of_pace(report)
        self.assertEqual([each["kind"] for each in found], ["slowdown"], found)
        return found[0]


class Steps(BurstCase):
    def assert_even(self, report, step_ns, duration_ns=SECOND):
        for row in report["steps"]:
            self.assert_near(row["time_ns"], step_ns, 0.01)
            self.assert_has(row, launches=4, slow=False, stage="steady")
            self.assertEqual(row["start_ns"] // EVERY_NS, row["burst"])
        for row in report["bursts"]:
            self.assertIn(duration_ns // step_ns - row["steps"], (-1, 0, 1, 2))
        self.assertEqual(self.of_pace(report), [])

    def test_only_whole_steps_count_wherever_the_bursts_fall(self):
        for seed, duration_ns in enumerate([200 * MS, 300 * MS, SECOND] * 3):
            with self.subTest(seed=seed):
                report = self.json(in_bursts(12, even, duration_ns, seed))
                self.assertEqual(len(report["bursts"]), 12)
                self.assert_even(report, STEP_NS, duration_ns)

    def test_a_step_whose_pause_began_before_the_burst_is_left_out(self):
        report = self.json(in_bursts(12, slow_in(range(12), loader_ns=150 * MS), 2 * SECOND))
        self.assert_even(report, STEP_NS + 150 * MS, 2 * SECOND)

    def test_the_backlog_from_before_a_burst_is_in_no_step(self):
        def ahead(program, burst):
            step(program, waits=False)
            program.host(program.until(program.idle_at_ns() - 200 * MS))

        self.assert_even(self.json(in_bursts(8, ahead)), 51 * MS)

    def test_a_range_that_outlasts_its_burst_is_no_step(self):
        def marked(program, burst):
            with program.range("step"):
                step(program)

        for options in (), ("--per", "step"):
            self.assert_even(self.json(in_bursts(8, marked), *options), STEP_NS)

    def test_a_stall_as_recording_starts_is_not_the_programs(self):
        def stalling(after_ns):
            def body(program, burst):
                if 0 <= program.now_ns - (burst + 1) * EVERY_NS - after_ns < STEP_NS:
                    program.host(100 * MS)
                step(program)

            return self.json(in_bursts(6, body))

        self.assertEqual(self.of_pace(stalling(0)), [])
        (found,) = self.of_pace(stalling(400 * MS))
        self.assert_has(found, kind="slow_step", count=6)

    def test_the_table_and_the_first_screen(self):
        rows = in_bursts(6, slow_in(range(3, 6)), rank=2)
        report = self.json(rows)
        quick, *_, slow = report["bursts"]
        self.assert_has(quick, index=1, start_ns=EVERY_NS, time_ns=quick["time_ns"], launches=4)
        self.assert_has(slow, index=6, utc="2026-01-31T03:06:00.000000Z", job="j1", rank=2)
        self.assert_near(quick["median_ns"], STEP_NS)
        self.assert_near(slow["median_ns"], 81 * MS)
        self.assert_near(quick["gpu_busy_percent"], 100 * 51 / 56)
        self.assert_near(slow["gpu_busy_percent"], 100 * 51 / 81)
        self.assertEqual(sum(row["steps"] for row in report["bursts"]), len(report["steps"]))
        (warning,) = (each for each in report["warnings"] if each["kind"] == "window")
        self.assertIn("cover 6 bursts of 1.00 s every 60.0 s", warning["message"])
        text = self.text(rows)
        self.assertIn("Bursts     6, from 03:01:00 to 03:06:00 UTC", text)
        self.assertIn("03:01:00 ▂▂▂▄▄▄ 03:06:00\n", text)
        self.assertRegex(text, r"\n  6, 03:06:00 .* 81\.\d ms")
        self.assertIn("| 6, 03:06:00 |", self.text(rows, "--format=markdown"))
        self.assertIn("6, 03:06:00", self.text(rows, "--format=html"))
        late = self.json(rows, "--from", "200s")["bursts"]
        self.assertEqual([row["index"] for row in late], [4, 5, 6])

    def test_the_text_spreads_its_few_rows_over_the_run(self):
        rows = in_bursts(28, even, 300 * MS)

        def listed(*options):
            return list(map(int, re.findall(r"\n  (\d+), 03:", self.text(rows, *options))))

        self.assertEqual(listed(), list(range(1, 29, 3)))
        self.assertEqual(listed("--limit=3"), [1, 2, 3])

    def test_markdown_does_not_call_them_the_whole_run(self):
        self.assertIn("| | recorded | share |", self.text(in_bursts(2, even), "--format=markdown"))

    def test_bursts_with_no_loop_have_their_rows(self):
        program = Program()
        for minute, name in enumerate(("one", "two"), 1):
            program.now_ns = minute * EVERY_NS
            program.launch(name, 500 * MS, 3)
        program.host(SECOND)
        windows = [(at, at + SECOND) for at in (EVERY_NS, 2 * EVERY_NS)]
        rows = within(program.rows(), windows, every_ns=EVERY_NS, duration_ns=SECOND)
        for row in self.json(rows)["bursts"][0], self.json(rows)["bursts"][1]:
            self.assert_has(row, steps=0, median_ns=None, gpu_busy_percent=50.0)

    def test_the_table_of_steps_says_whose_and_when_and_is_never_capped(self):
        def tiny(program, burst):
            program.launch("one", 10 * US, 3)
            program.synchronize(4)

        program = Program()
        for _ in range(20_100):
            tiny(program, 0)
        first, *rest = program.rows()
        trace = [first, *facts(rank=3), *rest]
        text = self.text(trace, "--table=steps", "--format=csv")
        rows = list(csv.DictReader(io.StringIO(text)))
        self.assertEqual(len(rows), 20_100)
        self.assert_has(rows[-1], job="j1", host="node0", rank="3", burst="")
        self.assertEqual(
            rows[-1]["utc"], f"2026-01-31T03:00:00.{int(rows[-1]['start_ns']) // US:06}Z"
        )


class Slowdown(BurstCase):
    def test_its_time_and_cause(self):
        report = self.json(in_bursts(12, slow_in(range(9, 12))))
        found = self.slowdown(report)
        self.assertIs(found, report["findings"][0])
        self.assert_has(found, cause="data_loader", site="train.py:40")
        opening = r"The step went from 56\.\d ms to 81\.\d ms between 03:09:0[01] and 03:10:00 UTC"
        self.assertRegex(found["message"], rf"^{opening}, and stayed so\. For 25\.0 ms of that")
        self.assertRegex(report["verdict"]["message"], opening)
        evidence = found["evidence"]
        self.assert_near(evidence["before_ns"], STEP_NS)
        self.assert_near(evidence["after_ns"], 81 * MS)
        self.assertEqual(
            [evidence[key] // EVERY_NS for key in ("earliest_ns", "latest_ns")], [9, 10]
        )
        self.assertEqual(evidence["unix_ms"] // 1000, 1769829000)
        self.assertIsNone(evidence["ended_ns"])

    def test_a_diff_warns_of_one_that_lasts_though_the_median_is_the_same(self):
        def told(old, new):
            for name, bursts in ("old.csv", old), ("new.csv", new):
                self.write(in_bursts(12, slow_in(bursts)), name)
            printed = self.execute(SYNCPROF, "diff", "old.csv", "new.csv", "--format=json").stdout
            warnings = json.loads(printed)["by_step"]["warnings"]
            return [each for each in warnings if each["kind"] == "slowdown"]

        self.assertEqual(told((), ()), [])
        self.assertEqual(told((), range(4, 7)), [])
        late = range(9, 12)
        for path, sides in ("new.csv", ((), late)), ("old.csv", (late, ())):
            (warning,) = told(*sides)
            self.assertEqual(warning["path"], path)
            self.assertRegex(warning["message"], r"went from 56\.\d ms to 81\.\d ms during the run")

    def test_the_verdict_leads_with_it_and_calls_neither_pace_typical(self):
        rows = in_bursts(12, slow_in(range(9, 12), loader_ns=80 * MS))
        verdict = self.json(rows)["verdict"]["message"]
        self.assertRegex(verdict, r"^The step went .* stayed so\. Before and since, taken together")
        self.assertNotIn("typical", verdict)
        since = self.json(rows, re.search(r"--from=[\d.]+s", verdict)[0])
        self.assertEqual([row["index"] for row in since["bursts"]], [10, 11, 12])
        self.assertRegex(since["verdict"]["message"], r"^Host-bound: .* loader.* step of 136 ms")

    def test_no_host_gap_claims_its_time_again(self):
        def gaps(usual_ns):
            rows = in_bursts(12, lambda p, n: step(p, loader_ns=usual_ns + 40 * MS * (n > 5)))
            report = self.json(rows)
            found = [each for each in report["findings"] if each["kind"] == "host_gap"]
            return self.slowdown(report), found

        self.assertEqual(gaps(0)[1], [])
        slowdown, (gap,) = gaps(40 * MS)
        shared = re.search(r"([\d.]+) s of that time is the slowdown's\.$", gap["message"])
        self.assert_near(float(shared[1]) * SECOND, slowdown["time_ns"])

    def test_the_last_burst_alone_even_while_it_is_written(self):
        rows = in_bursts(7, slow_in([6]))
        edge = meta("window_close", 7 * EVERY_NS + SECOND)
        growing = [r for r in rows[:-1] if r != edge and r.get("start_ns", 0) < 420.6 * SECOND]
        for trace in rows, growing:
            found = self.slowdown(self.json(trace))
            self.assertRegex(found["message"], r"03:07:00 UTC\. Only \d+ steps were recorded since")
            self.assertEqual(found["cause"], "data_loader")

    def test_a_change_inside_a_burst_is_placed_there(self):
        for after_ns in 300 * MS, 700 * MS:
            at_ns = 5 * EVERY_NS + after_ns

            def body(program, burst, at_ns=at_ns):
                step(program, loader_ns=60 * MS * (program.now_ns > at_ns))

            found = self.slowdown(self.json(in_bursts(9, body, 1400 * MS)))
            self.assertIn("at 03:05:00 UTC", found["message"])
            self.assertLess(abs(found["start_ns"] - at_ns), STEP_NS)

    def test_its_time_is_right_however_near_a_bursts_edge(self):
        for after_ns in range(-50 * MS, 1100 * MS, 45 * MS):
            at_ns, began_ns = 4 * EVERY_NS + after_ns, []

            def body(program, burst, at_ns=at_ns, began_ns=began_ns):
                began_ns += [program.now_ns] * (program.now_ns > at_ns)
                step(program, loader_ns=60 * MS * bool(began_ns))

            evidence = self.slowdown(self.json(in_bursts(7, body)))["evidence"]
            self.assertLessEqual(evidence["earliest_ns"] - MS, began_ns[0], after_ns)
            self.assertLessEqual(began_ns[0], evidence["latest_ns"] + MS, after_ns)

    def test_a_spell_that_ended(self):
        report = self.json(in_bursts(12, slow_in(range(4, 7))))
        found = self.slowdown(report)
        self.assertRegex(found["message"], "03:05:00 UTC, and recovered between 03:07:0. and 03:08")
        self.assertEqual(found["evidence"]["ended_ns"] // EVERY_NS, 8)
        self.assertNotIn("The step went", report["verdict"]["message"])

    def test_two_changes_are_both_told(self):
        report = self.json(at_speeds([1] * 6 + [1.5] * 5 + [3]))
        found = sorted(each["evidence"]["latest_ns"] // EVERY_NS for each in self.of_pace(report))
        self.assertEqual(found, [7, 12])
        self.assertIn("03:12:00", report["verdict"]["message"])

    def test_a_kernel_that_got_slower_even_if_few_were_timed(self):
        rows = in_bursts(10, slow_in(range(5, 10), matmul_ns=60 * MS))
        untimed = dict.fromkeys(("exec_ns", "gpu_start_ns", "queue_ns"))
        chance = random.Random(1)
        sampled = [
            row | ({"weight": 4} if chance.randrange(4) == 0 else untimed)
            if row["kind"] == "kernel"
            else row
            for row in rows
        ]
        for trace in rows, sampled:
            found = self.slowdown(self.json(trace))
            self.assertIn(
                "`matmul` at train.py:43 went from 30.0 ms a step to 60.0", found["message"]
            )
            self.assert_has(found, cause=None, site="train.py:43")

    def test_all_kernels_slower_points_at_the_gpu_itself(self):
        found = self.slowdown(self.json(at_speeds([1] * 4 + [1.5] * 4)))
        self.assertIn("in several operations. Of those, `matmul`", found["message"])
        self.assertIn("clocks", found["remedy"])

    def test_new_work_is_called_that(self):
        def body(program, burst):
            if burst > 3:
                program.launch("penalty", 30 * MS, 39)
            step(program)

        found = self.slowdown(self.json(in_bursts(10, body)))
        self.assertIn(
            "`penalty` at train.py:39 is new, and takes 30.0 ms a step.", found["message"]
        )

    def test_host_code_that_was_not_sampled_gets_no_cause(self):
        def body(program, burst):
            program.host(30 * MS * (burst > 3))
            step(program)

        found = self.slowdown(self.json(in_bursts(8, body)))
        self.assertIn("own code between train.py:46 and train.py:41", found["message"])
        self.assertIsNone(found["cause"])

    def test_a_long_warm_up_makes_no_long_recording(self):
        program = Program("train.py")
        for index in range(120):
            step(program, loader_ns=30 * SECOND * (index == 1))
        self.assertEqual(self.json(program.rows())["bursts"], [])

    def test_a_long_recording_without_bursts(self):
        program = Program("train.py")
        while program.now_ns < 40 * SECOND:
            step(program, loader_ns=40 * MS * (program.now_ns > 25.3 * SECOND))
        first, *rest = program.rows()
        report = self.json([first, *facts(), *rest])
        self.assertIn(len(report["bursts"]), range(18, 21))
        self.assertIn(f"at {time_of_day(25 * SECOND)} UTC", self.slowdown(report)["message"])
        self.assertIn("at 25.3 s into", self.slowdown(self.json(program.rows()))["message"])

    def test_growth_and_speeding_up_are_none(self):
        growing = self.of_pace(self.json(at_speeds([1 + burst / 12 for burst in range(18)])))
        self.assertEqual([each["kind"] for each in growing], ["creeping_step"])
        self.assertEqual(self.of_pace(self.json(at_speeds([2] * 5 + [1] * 5))), [])

    def noisy(self, seed, slower=1.0):
        """Bursts are up to 20% apart, at random or by a slow drift, and steps vary as much."""
        chance = random.Random(seed)
        count, speeds, level = chance.choice((2, 3, 5, 10, 30)), [], 1.0
        for _ in range(count):
            level = min(max(level + chance.gauss(0, 0.07), 1), 1.2)
            speeds.append(level if seed % 2 else chance.uniform(1, 1.2))
        at = chance.randrange(count // 2, count)
        speeds[at:] = [speed * slower for speed in speeds[at:]]

        def body(program, burst):
            step(program, speeds[burst] * chance.lognormvariate(0, 0.08))

        report = self.json(in_bursts(count, body, seed=seed), "--table=findings")
        return at, [each for each in report["findings"] if each["kind"] == "slowdown"]

    def test_a_machines_drift_is_none(self):
        for seed in range(40):
            self.assertEqual(self.noisy(seed)[1], [], seed)

    def test_it_is_found_through_that_drift(self):
        for seed in range(20):
            at, found = self.noisy(seed, 1.9)
            found = [each["evidence"]["latest_ns"] // EVERY_NS for each in found]
            self.assertEqual(found, [at + 1], seed)


class Ranks(BurstCase):
    def job(self, loses):
        def body(rank):
            for burst in range(8):
                rank.now_ns = (burst + 1) * EVERY_NS - 100 * MS
                for _ in range(30):
                    rank.host(MS)
                    if burst >= 5 and rank.rank in loses:
                        rank.pause("lock", 15 * MS, 40, LOADER)
                    rank.launch("layer", 20 * MS, 11)
                    yield rank.collective("all_reduce", 12)
                    rank.launch("update", MS, 13)
                    rank.synchronize(14)

        windows = [(n * EVERY_NS, n * EVERY_NS + 400 * MS) for n in range(1, 9)]
        settings = {"every_ns": EVERY_NS, "duration_ns": 400 * MS, "ranks": 3}
        traces = [within(r.rows(), windows, rank=r.rank, **settings) for r in run_job(3, body)]
        folder = self.side(*([r | {"pid": n} for r in rows] for n, rows in enumerate(traces)))
        return json.loads(self.report(folder, "--format=json").stdout)

    def test_it_is_told_once_by_the_rank_that_caused_it(self):
        for culprit in range(3):
            report = self.job([culprit])
            found = self.slowdown(report)
            self.assert_has(found, cause="data_loader", processes=1)
            self.assertEqual(found["evidence"]["rank"], culprit)
            self.assertIn(f"on rank {culprit} (node0), and 2 other processes", found["message"])
            self.assertIn(f"so. The cause is on rank {culprit}.", report["verdict"]["message"])
            self.assertEqual(self.named(report) or culprit, culprit)

    def test_ranks_that_wait_on_the_host_are_not_blamed(self):
        for count, culprit in (2, 0), (2, 1), (4, 2):

            def rows(rank, culprit=culprit, count=count):
                def body(program, burst):
                    lost_ns = 30 * MS * (burst > 3)
                    step(program, loader_ns=lost_ns * (rank == culprit))
                    program.pause("lock", MS + (lost_ns + MS) * (rank != culprit), 47)

                return [r | {"pid": rank} for r in in_bursts(8, body, rank=rank, ranks=count)]

            found = self.slowdown(self.on(self.side(*map(rows, range(count)))))
            self.assertEqual((found["evidence"]["rank"], found["site"]), (culprit, "train.py:40"))

    def test_a_device_is_not_idle_between_bursts(self):
        report = self.job([])
        devices, recorded_ns = report["devices"], sum(row["time_ns"] for row in report["bursts"])
        self.assertEqual(len(devices), 3)
        for row in devices:
            self.assert_near(row["span_ns"], recorded_ns)
            self.assertLess(row["idle_ns"], row["span_ns"] // 8)

    def test_no_rank_is_blamed_for_what_all_have(self):
        found = self.slowdown(self.job([0, 1, 2]))
        self.assert_has(found, cause="data_loader", processes=3)
        self.assertIsNone(found["evidence"]["rank"])


if __name__ == "__main__":
    main()
