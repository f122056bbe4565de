"""A diff keeps warm-up apart from the steady state, and compares runs of any length per step."""

import harness
from diff_case import DiffCase, training
from harness import MS, US
from program import Program, doing, loop


class Stages(DiffCase):
    def test_slower_start_up_leaves_the_steady_state_alone(self):
        def program(startup_ns):
            program = Program(startup_ns=startup_ns)
            for _ in range(20):
                program.launch("a", MS, 5)
            program.synchronize(6)
            return program

        diff = self.compare(program(100 * MS), program(300 * MS), "--fail-above", 1)
        self.assert_has(diff, causes=[], failed=False)
        self.assertEqual(self.told(diff["warmup"])[0], ("cuInit", "changed", "launch_overhead"))
        self.assertEqual(
            diff["totals"]["warmup"]["new"] - diff["totals"]["warmup"]["old"], 200 * MS
        )

    def test_a_new_kernel_that_prolongs_warm_up_changes_no_other_count(self):
        step = ("launch", "a", MS, 5), ("launch", "a", MS, 5), ("synchronize", 6)
        diff = self.compare(loop(10, doing(*step)), loop(10, doing(*step, ("launch", "b", MS, 7))))
        self.assertEqual(self.told(diff["causes"]), [("b", "appeared", "count")])
        self.assertEqual(diff["totals"]["waits"]["change_percent"], 0)
        self.assertIn("different_warmup", self.warned(diff))

    def test_a_late_first_launch_neither_hides_nor_invents_a_regression(self):
        def program(exec_ns, late):
            program = Program()
            for step in range(40):
                program.launch("a", exec_ns, 5)
                if step == 3 and late:
                    program.launch("log", 10 * US, 6)
                program.synchronize(7)
            return program

        gates = "--fail-above=5", "--fail-above=launches=0", "--fail-above=waits=0"
        self.compare(program(MS, True), program(MS, False), *gates)
        diff = self.compare(program(MS, False), program(1100 * US, True), gates[0], status=1)
        self.assertAlmostEqual(diff["totals"]["steady"]["change_percent"], 10, delta=0.5)

    def test_calls_that_the_program_moved_into_the_loop_are_a_change(self):
        copy, launch = ("copy", "HtoD", 1 << 20, 4), ("launch", "a", MS, 5)
        hoisted = loop(1, doing(*[copy] * 40, *[launch] * 40))
        diff = self.compare(
            hoisted, loop(40, doing(launch, copy)), "--fail-above=waits=0", status=1
        )
        self.assert_has(diff["totals"]["copies"], old=0, new=40)

    def test_the_parts_add_up(self):
        totals = self.compare(training(), training(wait=True))["totals"]
        parts = "host_code", "launch_overhead", "waiting", "transfers", "allocation", "profiler"
        for side in "old", "new":
            time_ns = {key: total[side] for key, total in totals.items()}
            self.assertEqual(sum(time_ns[part] for part in parts), time_ns["steady"])
            self.assertEqual(time_ns["gpu_busy"] + time_ns["gpu_idle"], time_ns["steady"])
            self.assertEqual(time_ns["warmup"] + time_ns["steady"], time_ns["wall"])


class Lengths(DiffCase):
    def test_runs_of_different_length_are_equal_per_step(self):
        for wait in False, True:
            sides = [self.side(training(steps=steps, wait=wait)) for steps in (5, 200)]
            self.assertIn("different_length", self.warned(self.compare(*sides)))
            diff = self.compare(*sides, "--per", "step", "--fail-above=1", "--fail-above=waits=0")
            self.assertAlmostEqual(diff["totals"]["steady"]["change_percent"], 0, delta=0.5)
            self.assert_has(diff["totals"]["launches"], old=6, new=6)
            self.assert_has(diff["totals"]["waits"], old=wait, new=wait)
            self.assertEqual((diff["old"]["occurrences"], diff["new"]["occurrences"]), (4, 199))
            self.assertEqual(self.warned(diff), ["unconfirmed"])

    def test_a_change_is_found_per_step(self):
        diff = self.compare(self.runs(), self.runs(steps=50, project_ns=1.1 * MS), "--per=step")
        self.assertEqual(self.told(diff["causes"]), [("project", "changed", "execution")])
        self.assert_near(diff["causes"][0]["impact_ns"], 100 * US, 0.1)

    def test_numbered_steps_and_waits_between_them(self):
        def program(steps, wait):
            program = Program()
            for step in range(steps):
                with program.range(f"step {step}"):
                    program.launch("a", MS, 5)
                if wait:
                    program.item(6)
            return program

        options = "--per", "step *", "--fail-above", "waits=0"
        diff = self.compare(program(10, False), program(30, True), *options, status=1)
        self.assert_has(diff["totals"]["waits"], old=0, new=1)
        self.assertEqual(self.told(diff["causes"])[0], ("copy from the GPU", "appeared", "count"))
        self.assertEqual(
            {c["name"] for c in diff["effects"] + diff["unchanged"] if c["table"] == "ranges"},
            {"step *"},
        )

    def stepping(self, steps, inside=lambda *_: None, between=lambda *_: None):
        program = Program()
        for step in range(steps):
            with program.range("step"):
                program.launch("a", MS, 5)
                inside(program, step)
            between(program, step)
        program.synchronize(9)
        return program

    def test_what_happens_every_tenth_step_is_as_frequent_in_any_run(self):
        sides = [self.stepping(n, lambda p, step: step % 10 or p.item(6)) for n in (40, 100)]
        gates = (f"--fail-above={metric}=0" for metric in ("waits", "copies", "bytes"))
        self.assertEqual(self.compare(*sides, "--per=step", *gates)["causes"], [])

    def test_time_between_steps_is_in_the_verdict(self):
        new = self.stepping(20, between=lambda program, _: program.host(3 * MS))
        diff = self.compare(self.stepping(20), new, "--per=step")
        self.assertIn("The time outside the range went from", diff["verdict"]["message"])

    def test_with_no_gpu_times_a_step_lasts_until_it_was_waited_for(self):
        sides = training(), training(project_ns=2 * MS)
        for row in sides[0].calls + sides[1].calls:
            row.update(dict.fromkeys(["exec_ns", "queue_ns", "gpu_start_ns", "blocked_ns"]))
        self.compare(*sides, "--per=step", "--fail-above=50", status=1)

    def test_part_of_a_step_is_not_compared_with_whole_ones(self):
        one, three = (
            self.side(self.stepping(n, lambda p, _: p.launch("a", MS, 5))) for n in (1, 3)
        )
        self.assertEqual(self.compare(one, one, "--per=step")["verdict"]["kind"], "same")
        self.assertIn("only part of one", self.diff(one, three, "--per=step", status=2).stderr)

    def test_a_step_that_was_cut_short_is_left_out(self):
        program = training(wait=True)
        with program.range("step") as _:
            program.launch("normalize", 20 * US, 12)
        unfinished = program.calls[-2]
        unfinished.update(kind="pending", detail=f"of={unfinished['id']} kind=range", id=None)
        diff = self.compare(training(wait=True), self.side(program.rows()[:-1]), "--per=step")
        self.assertEqual(diff["totals"]["launches"]["new"], 6)
        self.assertIn("cut_short", self.warned(diff))

    def test_with_no_ranges_a_longer_loop_is_suspected(self):
        step = doing(*(("launch", name, MS, 5) for name in "abc"))
        self.assertIn("different_length", self.warned(self.compare(loop(50, step), loop(99, step))))

    def test_an_unknown_range_is_an_error(self):
        side = self.side(training())
        self.assertIn("no range named 'turn'", self.diff(side, side, "--per=turn", status=2).stderr)
        unlinked = self.side([row | {"range": None} for row in training().rows()])
        self.assertIn("holds a CUDA call", self.diff(side, unlinked, "--per=step", status=2).stderr)


if __name__ == "__main__":
    harness.main()
