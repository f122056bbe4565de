"""With a loop on both sides a diff compares steps, and the sums that scripts read stay sums."""

import csv
import gzip
import io
import itertools
import math
import random

import harness
from diff_case import DiffCase, training
from harness import MS, ROOT, US
from program import Program, doing, loop
from ranks import rank_rows
from synthetic import meta

RUNS, TRACES = ROOT / "samples" / "runs", ROOT / "samples" / "traces"
STEP_GATE = "--fail-above=step=5"


def job(steps=100, forward_ns=2 * MS, host_ns=300 * US, batch=1 << 20, pinned=True, **parts):
    """A loop with no ranges that waits in each step. `each` follows a step, `after` the loop."""
    program = Program("train.py")
    for step in range(1, steps + 1):
        program.host(host_ns() if callable(host_ns) else host_ns)
        program.copy("HtoD", batch, 10, "cudaMemcpyAsync", pinned=pinned)
        program.launch("forward", forward_ns, 11)
        program.launch("loss", 20 * US, 12)
        program.launch("backward", forward_ns, 13)
        program.launch("update", 100 * US, 14)
        program.item(15)
        parts.get("each", lambda *_: None)(program, step)
    parts.get("after", lambda _: None)(program)
    return program


def every(period, *actions):
    return lambda program, step: step % period or doing(*actions)(program)


def evaluation(exec_ns):
    batch = ("launch", "forward", exec_ns, 21), ("launch", "loss", 20 * US, 22)
    return every(25, *batch * 8, ("item", 23))


def saving(copies, host_ns):
    return doing(*[("host", host_ns), ("copy", "DtoH", 1 << 16, 30)] * copies)


class StepCase(DiffCase):
    def by_step(self, *arguments, **options):
        diff = self.compare(*arguments, **options)
        self.assertIsNone(diff["not_by_step"])
        return diff["by_step"]

    def words(self, *arguments, **options):
        sides = [self.side(each) if isinstance(each, Program) else each for each in arguments]
        return " ".join(self.diff(*sides, **options).stdout.split())

    def assert_equal_steps(self, old, new):
        diff = self.by_step(old, new, STEP_GATE, "--fail-above=mean_step=5")
        self.assertEqual(diff["verdict"]["kind"], "same")
        self.assert_has(diff, causes=[], effects=[])
        self.assertEqual(self.warned(diff)[:1], ["unconfirmed"])
        changed = {key for key, total in diff["totals"].items() if total["changed"]}
        self.assertLessEqual(changed, {"wall", "warmup", "around_loop"})
        return diff


class Lengths(StepCase):
    def test_runs_of_different_length_are_equal(self):
        for name, make in {
            "plain": job,
            "far ahead": lambda steps: training(steps=steps),
            "logs": lambda steps: job(steps, each=every(7, *[("item", 16)] * 5)),
            "stalls": lambda steps: job(steps, each=every(40, ("host", 50 * MS))),
            "stalls once": lambda steps: job(steps, each=lambda p, n: n != 9 or p.host(90 * MS)),
            "stalls late": lambda steps: job(steps, each=every(200, ("host", 90 * MS))),
            "evaluates": lambda steps: job(steps, each=evaluation(2 * MS)),
            "saves": lambda steps: job(steps, after=saving(100, MS)),
        }.items():
            for lengths in (100, 300), (300, 100):
                with self.subTest(name, lengths=lengths):
                    diff = self.assert_equal_steps(*map(make, lengths))
                    self.assertEqual((diff["old"]["steps"], diff["new"]["steps"]), lengths)

    def test_the_sums_stay_sums(self):
        sides = self.side(job(100)), self.side(job(300))
        diff = self.compare(*sides)
        self.assertEqual(diff["verdict"]["kind"], "slower")
        self.assert_has(diff["totals"]["waits"], old=100, new=300)
        self.assertNotIn("step", diff["totals"])
        self.assertIn("different_length", self.warned(diff))
        words = self.words(*sides)
        self.assertRegex(words, r"^Verdict About the same: a step .* 100 steps, and now runs 300\.")
        self.assertNotIn("every sum", words)
        gated = self.words(*sides, "--fail-above=5", status=1)
        self.assertRegex(gated, "FAILED steady .* 100 and 300 steps, which is in every sum")

    def test_a_change_is_found_per_step(self):
        diff = self.by_step(job(100), job(300, forward_ns=2200 * US), STEP_GATE, status=1)
        self.assertEqual({c["name"] for c in diff["causes"]}, {"forward", "backward"})
        self.assert_has(diff["causes"][0], phase="execution", impact_ns=200 * US)
        self.assert_has(diff["totals"]["launches"], old=4, new=4)

    def window(self, program, from_ns, to_ns):
        calls = [
            row | {"range": None} for row in program.calls if from_ns <= row["start_ns"] < to_ns
        ]
        for number, row in enumerate(calls, 1):
            row["id"] = number
        opening = meta("delay_ns", from_ns), meta("duration_ns", to_ns - from_ns)
        edges = meta("window_open", from_ns), meta("window_close", to_ns)
        first, *_, last = program.rows()
        return self.side([first, *opening, edges[0], *calls, edges[1], last])

    def test_two_windows_of_one_job(self):
        program = job(600, each=every(10, ("item", 16)))
        old = self.window(program, 101 * MS, 603 * MS)
        self.assert_equal_steps(old, self.window(program, 1000 * MS, 2502 * MS))
        slower = self.window(job(600, forward_ns=4 * MS), 101 * MS, 603 * MS)
        self.by_step(old, slower, STEP_GATE, status=1)
        done = self.diff(old, slower, STEP_GATE, "--fail-above=5", status=2)
        self.assertIn("a delay, duration, signal or size cap", done.stderr)

    def test_a_cut_that_took_the_rows_of_queued_work(self):
        """The host is up to 20 steps ahead, and a step's launches get their rows when they end."""
        lines = (
            gzip.decompress(min((RUNS / "before").iterdir()).read_bytes()).decode().splitlines(True)
        )
        old = self.write("".join(lines), "old.csv")
        for count in range(300, len(lines), 41):
            with self.subTest(count):
                diff = self.by_step(old, self.write("".join(lines[:count]), "new.csv"), STEP_GATE)
                self.assertEqual(diff["verdict"]["kind"], "same")
                self.assert_has(diff["totals"]["launches"], old=10, new=10)

    def test_a_run_that_was_cut_short(self):
        died = self.side(job().rows()[:403])
        self.assertEqual(self.by_step(job(), died, STEP_GATE)["causes"], [])
        self.assertNotIn("eardown", self.words(job(after=saving(100, MS)), died))
        done = self.diff(self.side(job()), died, STEP_GATE, "--fail-above=5", status=2)
        self.assertIn("was cut short", done.stderr)


class OutsideTypicalSteps(StepCase):
    def test_a_run_that_gained_stalls_is_slower(self):
        for steps in 100, 300:
            sides = self.side(job()), self.side(job(steps, each=every(20, ("host", 50 * MS))))
            diff = self.by_step(*sides, STEP_GATE)
            self.assertEqual(diff["verdict"]["kind"], "slower")
            self.assertIn("mostly in the host code before train.py:10", diff["verdict"]["message"])
            self.assert_has(diff["totals"]["slow_steps"], old=0, site="train.py:10")
            self.assert_near(diff["totals"]["slow_steps"]["new"], 50 * MS / 20, 0.2)
            self.diff(*sides, "--fail-above=mean_step=5", status=1)
            self.assertEqual(self.by_step(*sides[::-1])["verdict"]["kind"], "faster")

    def test_worse_stalls_outweigh_a_quicker_step(self):
        old = job(each=every(20, ("host", 40 * MS)))
        new = job(forward_ns=1800 * US, each=every(20, ("host", 90 * MS)))
        message = self.by_step(old, new)["verdict"]["message"]
        self.assertRegex(message, r"^Slower: the mean step.*a typical one.*\(-\d.*in slow steps")

    def test_what_only_some_steps_do_is_not_lost_in_the_median(self):
        diff = self.by_step(job(), job(each=every(4, ("launch", "average", 1500 * US, 16))))
        self.assertFalse(diff["totals"]["step"]["changed"])
        self.assertRegex(
            diff["verdict"]["message"], "^Slower.*main cause is a new kernel: `average`"
        )

    def test_a_slower_evaluation(self):
        diff = self.by_step(job(each=evaluation(2 * MS)), job(each=evaluation(4 * MS)))
        self.assertEqual((diff["verdict"]["kind"], diff["causes"]), ("slower", []))
        self.assertRegex(diff["verdict"]["message"], "between steps went.*mostly at train.py:21")

    def test_slower_work_after_the_loop(self):
        old, new = (
            job(after=doing(("launch", "test", MS, 40), ("launch", "test", ns, 40), ("item", 41)))
            for ns in (50 * MS, 200 * MS)
        )
        words = self.words(old, new)
        self.assertRegex(words, "^Verdict Slower outside the loop.*mostly at train.py:40")
        self.assertIn("execution, adds 150 ms, outside typical steps", words)

    def test_teardown_is_told_but_is_never_the_main_cause(self):
        old = job(batch=1 << 24, pinned=False, after=saving(300, MS))
        diff = self.compare(old, job(batch=1 << 24, after=saving(299, 100 * US)))
        message = diff["by_step"]["verdict"]["message"]
        self.assertRegex(
            message,
            "^Faster.*main cause is that the HtoD copy at train.py:10 now uses pinned host "
            "memory. The teardown",
        )
        self.assertNotIn("train.py:30", [cause["site"] for cause in diff["by_step"]["causes"]])
        self.assertNotIn("the count of", diff["verdict"]["message"])


class Ranking(StepCase):
    def test_host_code_that_the_gpu_hides_is_not_the_main_cause(self):
        new = training(steps=50, project_ns=1100 * US, host_ns=700 * US)
        diff = self.by_step(training(steps=50), new)
        self.assertEqual(self.told(diff["causes"])[0], ("project", "changed", "execution"))
        self.assertIn("main cause is the execution of `project`", diff["verdict"]["message"])

    def test_a_kernel_that_the_host_hides_is_not_the_main_cause(self):
        old = training(steps=50, host_ns=5 * MS)
        diff = self.by_step(old, training(steps=50, host_ns=5400 * US, project_ns=3 * MS))
        self.assertEqual(
            self.told(diff["causes"]),
            [("app.cu:11", "changed", "host_code"), ("project", "changed", "execution")],
        )

    def test_a_count_that_barely_moved_is_not_the_main_cause(self):
        def program(reads, host_ns):
            read = ("host", host_ns), ("item", 16)
            return job(20, each=lambda program, _: doing(*read * reads)(program))

        sides = self.side(program(200, 20 * US)), self.side(program(199, 5 * US))
        diff = self.by_step(*sides)
        self.assertEqual(self.told(diff["causes"])[0], ("train.py:16", "changed", "host_code"))
        (wait,) = (cause for cause in diff["causes"] if cause["table"] == "waits")
        self.assertLess(abs(wait["impact_ns"]), 50 * US)

    def test_work_that_now_overlaps(self):
        def program(stream):
            launches = ("launch", "a", MS, 5), ("launch", "b", MS, 6, stream)
            return loop(30, doing(*launches, ("synchronize", 7)))

        self.assertIn("more of the GPU's work now runs side", self.words(program(0), program(1)))

    def test_kernels_whose_short_names_are_equal_are_told_apart(self):
        def program(*kinds):
            name = (
                "at::native::vectorized_elementwise_kernel<{}, at::native::AddFunctor<{}>, Array>"
            )
            return loop(20, doing(*(("launch", name.format(*kind), MS, 5) for kind in kinds)))

        sides = program((4, "float"), (8, "float")), program((4, "half"), (8, "half"))
        words = self.words(*sides, "--limit=all")
        for verb, kind, width in [("Gone", "float", 4), ("Gone", "float", 8), ("New", "half", 4)]:
            self.assertIn(
                f"{verb}: `vectorized_elementwise_kernel<AddFunctor>` ({width}, {kind})", words
            )


class UnlikeSteps(StepCase):
    def assert_compared_whole(self, reason, old, new):
        sides = [self.side(each) if isinstance(each, Program) else each for each in (old, new)]
        for pair in sides, sides[::-1]:
            diff = self.compare(*pair)
            self.assertIsNone(diff["by_step"])
            self.assertIn(reason, diff["not_by_step"])
            self.assertIn("the steady state went", self.words(*pair))
            done = self.diff(*pair, STEP_GATE, status=2)
            self.assertRegex(done.stderr, f"cannot gate on step: .*{reason}")
            self.assertEqual(done.stdout, "")

    def test_a_loop_that_was_batched_into_one_launch(self):
        for name in "q3_tiny_launches", "pytorch_q3_tiny_launches":
            sides = TRACES / f"{name}.csv", TRACES / f"{name}_fixed.csv"
            self.assert_compared_whole("has no loop", *sides)
            self.assertIn("Whole runs are compared, and not steps, since", self.words(*sides))

    def test_half_the_steps_of_twice_the_batch(self):
        self.assert_compared_whole(
            "batches of another size", job(), job(50, 3500 * US, batch=2 << 20)
        )
        self.assert_compared_whole(
            "batches of another size", job(batch=4), job(50, 4 * MS, batch=4)
        )
        self.assert_compared_whole("batches of another size", job(), job(50, batch=2 << 20))

    def marked(self, steps, batches):
        program = Program()
        for _ in range(steps):
            with program.range("step"):
                doing(*[("launch", "a", MS, 5), ("launch", "b", MS, 6)] * batches)(program)
                program.synchronize(7)
        return program

    def test_a_loop_at_another_level(self):
        inner, outer = self.marked(80, 1), self.marked(20, 4)
        self.assert_compared_whole("that do other work", inner, outer)
        self.assert_compared_whole(
            "from 2 to 8 launches in the runs", inner, self.side(inner, outer)
        )

    def test_as_many_steps_are_alike_whatever_they_do(self):
        diff = self.by_step(self.marked(20, 1), self.marked(20, 4))
        self.assert_has(diff["totals"]["launches"], old=2, new=8)

    def test_one_run_with_too_few_steps(self):
        self.assert_compared_whole("1.csv has too few steps", job(), self.side(job(), job(4)))

    def test_steps_with_no_gpu_times_count_only_if_they_wait(self):
        def untimed(program):
            for row in program.calls:
                row.update(dict.fromkeys(["exec_ns", "queue_ns", "gpu_start_ns", "blocked_ns"]))
            return program

        sides = (untimed(training(host_ns=MS, project_ns=ns)) for ns in (MS, 1500 * US))
        self.assert_compared_whole("do not wait for the GPU", *sides)
        self.by_step(untimed(job()), untimed(job(forward_ns=3 * MS)), STEP_GATE, status=1)

    def test_per_takes_the_place_of_steps(self):
        side = self.side(training())
        self.assert_has(self.compare(side, side, "--per=step"), by_step=None, not_by_step=None)
        done = self.diff(side, side, "--per=step", STEP_GATE, status=2)
        self.assertIn("does not go with --per", done.stderr)

    def test_the_recorded_questions_keep_their_answers(self):
        for fixed in TRACES.glob("*_fixed.csv"):
            sides = fixed.with_name(fixed.name.replace("_fixed", "")), fixed
            with self.subTest(fixed.name):
                opening, *_, last = self.compare(*sides)["verdict"]["message"].split(":", 1)
                words = self.words(*sides)
                self.assertIn(f"Verdict {opening}:", words)
                self.assertIn(last.partition("). ")[2], words)


class Noise(StepCase):
    def test_a_large_change_within_noise_is_not_called_the_same(self):
        def side(*hosts_ms):
            return self.side(*(job(20, 100 * US, each * MS) for each in hosts_ms))

        old = side(21, 26, 32)
        for new, opening in {
            side(17, 21, 26): "Too noisy to tell",
            side(26, 32, 40): "Too noisy to tell",
            side(21, 27, 32): "About the same",
        }.items():
            diff = self.compare(old, new)
            for verdict in diff["verdict"], diff["by_step"]["verdict"]:
                self.assertEqual(verdict["kind"], "same")
                self.assertEqual(verdict["message"].split(":")[0], opening)
                self.assertEqual("more runs" in verdict["message"], "noisy" in opening)
        more = self.by_step(side(*[21, 26, 32] * 4), side(*[17, 21, 26] * 4))
        self.assertEqual(more["verdict"]["kind"], "faster")
        self.assertNotIn("more runs", more["verdict"]["message"])

    def test_each_run_is_one_sample(self):
        old, new = (self.side(job(300, forward_ns=ns)) for ns in (2 * MS, 2200 * US))
        self.assertIsNone(self.by_step(old, new)["totals"]["step"]["p"])
        self.assertRegex(self.words(old, new), r"unconfirmed.*Typical step .{15} \+\d\.\d%\?")

        def p_of(steps):
            times_ns = [2 * MS, 2600 * US, 1700 * US], [2200 * US, 3 * MS, 1900 * US]
            sides = (self.side(*(job(steps, ns) for ns in side)) for side in times_ns)
            (gate,) = self.compare(*sides, STEP_GATE)["gates"]
            self.assertEqual(gate["result"], "inconclusive")
            return gate["p"]

        self.assertEqual(p_of(10), p_of(300))

    def test_a_job_is_as_slow_as_its_slowest_rank(self):
        def side(slow_ns):
            ranks = job(), job(host_ns=slow_ns)
            rows = ([*job_facts(rank), *each.rows()[1:]] for rank, each in enumerate(ranks))
            return self.side(*rows)

        def job_facts(rank):
            return (
                row for row in rank_rows(rank, 2) if row["kind"] == "meta" and row["name"] != "end"
            )

        diff = self.by_step(side(300 * US), side(1300 * US))
        self.assertEqual(diff["totals"]["step"]["new"] - diff["totals"]["step"]["old"], MS)

    def test_unchanged_runs_raise_no_more_alarms_than_their_sums(self):
        chance = random.Random(1)

        def run():
            speed = chance.lognormvariate(0, 0.06)

            def host_ns():
                return int(MS * speed * chance.lognormvariate(0, 0.2)) + 40 * MS * (
                    chance.random() < 0.01
                )

            return self.side(job(30, int(MS * speed), host_ns, each=every(7, ("item", 16))))

        pool = [self.folder / run() / "0.csv" for _ in range(60)]
        alarms = {"sums": 0, "steps": 0, "gate": 0, "causes": 0}
        trials = 200
        for _ in range(trials):
            paths, sides = chance.sample(pool, 8), (self.side(), self.side())
            for number, path in enumerate(paths):
                (self.folder / sides[number % 2] / f"{number}.csv").hardlink_to(path)
            diff = self.compare(*sides, STEP_GATE, status=None)
            alarms["sums"] += diff["verdict"]["kind"] != "same"
            alarms["steps"] += diff["by_step"]["verdict"]["kind"] != "same"
            alarms["causes"] += bool(diff["by_step"]["causes"])
            alarms["gate"] += diff["failed"]
        self.assertLessEqual(max(alarms.values()), 0.05 * trials, alarms)
        sampling_error = math.sqrt(alarms["steps"] + alarms["sums"])
        self.assertLessEqual(alarms["steps"], alarms["sums"] + 2 * sampling_error, alarms)

    def test_recorded_runs_of_one_program(self):
        runs = sorted([*(RUNS / "before").iterdir(), *(RUNS / "same").iterdir()])
        for chosen in list(itertools.combinations(runs, 5))[::6]:
            sides = self.side(), self.side()
            for path in runs:
                (self.folder / sides[path in chosen] / path.name).symlink_to(path)
            diff = self.by_step(*sides, "--fail-above=step=1", "--fail-above=mean_step=1")
            self.assertEqual((diff["verdict"]["kind"], diff["causes"]), ("same", []))


class Formats(StepCase):
    def test_each_format_for_people_speaks_of_the_step(self):
        for name in "text", "markdown", "html":
            words = self.words(
                RUNS / "before", RUNS / "slower", f"--format={name}", STEP_GATE, status=1
            )
            self.assertIn("a step went from 1.09 ms to 1.17 ms", words)
            self.assertIn("adds 78.0 us per step", words)
            self.assertIn("over the limit", words)

    def test_csv_has_the_steps_beside_the_sums(self):
        sides = self.side(job(100)), self.side(job(300, forward_ns=2200 * US))
        rows = csv.DictReader(io.StringIO(self.diff(*sides, "--format=csv").stdout))
        row = {(r["name"], r["stage"], r["measure"]): r for r in rows}
        self.assert_has(
            row["waits", "steady", "count"], old="100", new="300", step_old="1", step_new="1"
        )
        self.assert_has(
            row["backward", "steady", "exec_ns"],
            step_change_percent="10",
            step_impact_ns="200000",
            step_section="causes",
        )
        self.assert_has(row["backward", "warmup", "exec_ns"], step_old="", step_section="")


if __name__ == "__main__":
    harness.main()
