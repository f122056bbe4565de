"""A diff names what changed and why, whatever else differs between the runs."""

from unittest import mock

import harness
from diff_case import DiffCase, training
from harness import MS, ROOT, US
from program import Program, doing, loop
from synthetic import meta


class Causes(DiffCase):
    def test_unchanged(self):
        diff = self.compare(self.runs(), self.runs())
        self.assertEqual(diff["verdict"]["kind"], "same")
        self.assert_has(diff, confirmed=True, causes=[], effects=[], warmup=[], warnings=[])
        self.assertIn(("project", "same", None), self.told(diff["unchanged"]))

    def test_a_slower_kernel_outranks_the_waits_and_queues_that_it_lengthens(self):
        diff = self.compare(self.runs(), self.runs(project_ns=1.1 * MS))
        self.assertEqual(self.told(diff["causes"]), [("project", "changed", "execution")])
        self.assert_near(diff["causes"][0]["impact_ns"], 19 * 100 * US, 0.1)
        self.assertEqual(diff["causes"][0]["site"], "app.cu:13")
        execution = diff["causes"][0]["measures"]["exec_ns"]
        self.assertTrue(execution["low_percent"] < 10 < execution["high_percent"], execution)
        effects = self.told(diff["effects"])
        self.assertIn(("cudaDeviceSynchronize", "changed", "waiting"), effects)
        self.assertIn(("blend", "changed", "queue"), effects)
        self.assertIn(("step", "changed", "execution"), effects)
        self.assertRegex(diff["verdict"]["message"], "^Slower.*execution of `project` at app.cu:13")

    def test_a_cause_that_too_few_runs_cannot_confirm_is_named_as_likely(self):
        old = self.side(*(training(project_ns=MS + n * 40 * US) for n in range(2)))
        new = self.side(*(training(project_ns=1.3 * MS + n * 40 * US) for n in range(2)))
        diff = self.compare(old, new)
        self.assertEqual(diff["causes"], [])
        self.assertRegex(diff["verdict"]["message"], "^Slower.*likeliest.*execution of `project`")

    def test_an_added_wait_costs_the_overlap_that_it_ends(self):
        diff = self.compare(self.runs(), self.runs(wait=True))
        self.assertEqual(
            self.told(diff["causes"]), [("cudaStreamSynchronize", "appeared", "count")]
        )
        steady = diff["totals"]["steady"]
        self.assert_near(diff["causes"][0]["impact_ns"], steady["new"] - steady["old"], 0.1)
        self.assertEqual(diff["causes"][0]["moved_from"]["name"], "cudaDeviceSynchronize")
        self.assert_has(diff["totals"]["waits"], old=1, new=21)

    def test_a_removed_wait(self):
        diff = self.compare(self.runs(wait=True), self.runs())
        self.assertEqual(diff["verdict"]["kind"], "faster")
        self.assertEqual(
            self.told(diff["causes"])[0], ("cudaStreamSynchronize", "vanished", "count")
        )
        self.assertLess(diff["causes"][0]["impact_ns"], -3 * MS)

    def test_doubled_launches(self):
        diff = self.compare(self.runs(), self.runs(chunks=8))
        self.assertEqual(self.told(diff["causes"]), [("normalize", "changed", "count")])
        self.assert_has(diff["causes"][0]["measures"]["count"], old=76, new=152, p=0)
        self.assertFalse(diff["causes"][0]["measures"]["mean_exec_ns"]["changed"])

    def test_one_more_launch_is_not_the_news_if_each_is_slower(self):
        old, new = (loop(n, doing(("launch", "a", ns, 5))) for n, ns in ((100, MS), (101, 2 * MS)))
        (cause,) = self.compare(old, new)["causes"]
        self.assertEqual(cause["phase"], "execution")
        self.assertIn("Its count went from 99 to 100", cause["message"])

    def test_launch_overhead(self):
        old = loop(50, doing(("launch", "a", US, 5)))
        with mock.patch("program.CALL_NS", 8 * US):
            new = loop(50, doing(("launch", "a", US, 5)))
        (cause,) = self.compare(old, new)["causes"]
        self.assert_has(cause, name="a", phase="launch_overhead", impact_ns=49 * 3 * US)

    def test_queue_time_alone(self):
        old, new = (loop(50, doing(("launch", "a", US, 5), ("host", MS))) for _ in range(2))
        for row in new.calls[:-2]:
            if row["kind"] == "kernel":
                row.update(queue_ns=300 * US, gpu_start_ns=row["gpu_start_ns"] + 298 * US)
        self.assertEqual(self.told(self.compare(old, new)["causes"]), [("a", "changed", "queue")])

    def test_host_code(self):
        diff = self.compare(self.runs(wait=True), self.runs(wait=True, host_ns=700 * US))
        self.assertEqual(self.told(diff["causes"]), [("app.cu:11", "changed", "host_code")])
        self.assert_near(diff["causes"][0]["impact_ns"], 19 * 500 * US)

    def test_a_new_call_does_not_make_the_host_code_before_it_new(self):
        old = loop(20, doing(("host", MS), ("launch", "a", US, 6)))
        new = loop(20, doing(("host", MS), ("record", 1, 5), ("launch", "a", US, 6)))
        causes = self.told(self.compare(old, new)["causes"])
        self.assertEqual(causes, [("cudaEventRecord", "appeared", "count")])

    def test_kernels_that_come_and_go_and_larger_copies(self):
        old = loop(20, doing(("copy", "HtoD", 1 << 20, 4), ("launch", "a", 2 * MS, 5)))
        new = loop(20, doing(("copy", "HtoD", 1 << 22, 4), ("launch", "b", MS, 5)))
        self.assertEqual(
            self.told(self.compare(old, new)["causes"]),
            [("a", "vanished", "count"), ("HtoD", "changed", "bytes"), ("b", "appeared", "count")],
        )

    def test_a_kernel_that_only_replaces_another_is_not_the_cause(self):
        old = loop(20, doing(("launch", "gemm_1", 3 * MS, 5), ("launch", "a", MS, 6)))
        new = loop(20, doing(("launch", "gemm_2", 3 * MS, 5), ("launch", "a", 2 * MS, 6)))
        diff = self.compare(self.side(old, old), self.side(new, new))
        self.assertEqual([cause["name"] for cause in diff["causes"]], ["a", "gemm_1", "gemm_2"])
        self.assertIn("main cause is the execution of `a`", diff["verdict"]["message"])

    def test_a_kernel_that_runs_once(self):
        def program(exec_ns):
            steps = (
                ("copy", "HtoD", 99, 4),
                ("launch", "solve", exec_ns, 5),
                ("copy", "DtoH", 99, 6),
            )
            return loop(1, doing(*steps))

        gate = "--fail-above=kernel:solve=5"
        diff = self.compare(program(100 * MS), program(200 * MS), gate, status=1)
        self.assertEqual(self.told(diff["causes"]), [("solve", "changed", "execution")])

    def test_more_waits_never_save_time(self):
        def program(host_ns, waits):
            return loop(
                20, doing(("host", host_ns), *[("launch", "a", US, 5), ("synchronize", 6)] * waits)
            )

        (wait,) = (
            c
            for c in self.compare(program(MS, 1), program(0, 2))["causes"]
            if c["table"] == "waits"
        )
        self.assertGreater(wait["impact_ns"], 0)

    def test_a_line_that_is_gone_with_its_host_code(self):
        old = loop(20, doing(("host", 5 * MS), ("record", 1, 4), ("launch", "a", US, 5)))
        diff = self.compare(old, loop(20, doing(("launch", "a", US, 5))))
        self.assertEqual(self.told(diff["causes"])[0], (None, "vanished", "host_code"))

    def test_ranges_that_come_and_go(self):
        new = training()
        for row in new.calls:
            row["name"] = "turn" if row["kind"] == "range" else row.get("name")
        self.assertCountEqual(
            self.told(self.compare(training(), new)["effects"]),
            [("step", "vanished", "count"), ("turn", "appeared", "count")],
        )

    def test_with_no_gpu_times(self):
        old, new = training(), training(project_ns=2 * MS)
        for row in new.calls:
            row.update(dict.fromkeys(["exec_ns", "queue_ns", "gpu_start_ns", "blocked_ns"]))
        diff = self.compare(old, new)
        self.assertEqual(
            self.told(diff["causes"]), [("cudaDeviceSynchronize", "changed", "waiting")]
        )
        self.assert_has(diff["totals"]["gpu_busy"], old=None, new=None, changed=False)


class Moves(DiffCase):
    def test_the_recorded_synchronize_only_moves_the_wait(self):
        for name in "q4_hidden_wait", "pytorch_q4_hidden_wait":
            traces = [ROOT / "samples" / "traces" / f"{name}{form}.csv" for form in ("", "_fixed")]
            for old, new in traces, traces[::-1]:
                with self.subTest(old.name):
                    diff = self.compare(old, new)
                    changes = diff["causes"] + diff["effects"]
                    (moved,) = (change for change in changes if change["table"] == "waits")
                    self.assertEqual((moved, moved["status"]), (changes[0], "moved"))
                    self.assertGreater(moved["moved_from"]["time_ns"], 90 * MS)
                    self.assertIn("copy from the GPU", (moved["name"], moved["moved_from"]["name"]))
                    self.assertEqual(diff["verdict"]["kind"], "same")

    def test_waits_for_different_work_have_not_moved(self):
        def program(a_ns, b_ns):
            first = ("launch", "a", a_ns, 5), ("synchronize", 6)
            return loop(10, doing(*first, ("launch", "b", b_ns, 7), ("synchronize", 8)))

        diff = self.compare(program(5 * MS, MS), program(MS, 5 * MS))
        self.assertEqual({cause["phase"] for cause in diff["causes"]}, {"execution"})
        self.assertEqual(
            [change["moved_from"] for change in diff["effects"]].count(None), len(diff["effects"])
        )

    def test_a_move_that_costs_overlap_is_no_mere_move(self):
        work, host, copy = ("launch", "a", 5 * MS, 5), ("host", 2 * MS), ("copy", "DtoH", 4, 8)
        diff = self.compare(
            loop(10, doing(work, host, copy)), loop(10, doing(work, ("synchronize", 6), host, copy))
        )
        self.assertEqual(
            self.told(diff["causes"])[0], ("cudaDeviceSynchronize", "appeared", "count")
        )
        self.assert_near(diff["causes"][0]["impact_ns"], 20 * MS, 0.05)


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


class Matching(DiffCase):
    def test_other_ids_streams_files_and_lines_change_nothing(self):
        new = training(wait=True, lines=3)
        for row in new.calls:
            row.update(
                pid=77, tid=78, id=row["id"] + 1000, range=row["range"] and row["range"] + 1000
            )
            row["stream"] = 9 if "stream" in row else None
        renamed = [row | {"site": row["site"].replace("app", "main")} for row in new.calls]
        for rows in new.calls, renamed:
            diff = self.compare(
                training(wait=True), self.side([*new.rows()[:1], *rows, new.rows()[-1]])
            )
            self.assert_has(diff, causes=[], effects=[], warmup=[])
            sites = {
                (c["old_site"], c["site"].split(":")[1]) for c in diff["unchanged"] if c["site"]
            }
            self.assertIn(("app.cu:15", "18"), sites)
            self.assertIn(("app.cu:12", "15"), sites)

    def test_the_new_one_of_two_equal_lines_is_told_by_its_neighbours(self):
        old = doing(("launch", "a", MS, 5), ("launch", "b", MS, 6), ("synchronize", 7))
        new = doing(
            ("launch", "a", MS, 6), ("synchronize", 7), ("launch", "b", MS, 8), ("synchronize", 9)
        )
        diff = self.compare(loop(20, old), loop(20, new))
        (added,) = (c for c in diff["causes"] if c["table"] == "waits")
        self.assert_has(added, site="app.cu:7", old_site=None)
        self.assert_has(added["moved_from"], old_site="app.cu:7", site="app.cu:9")

    def test_addresses_may_differ(self):
        old, new = training(wait=True), training(wait=True)
        for program, base in (old, 0x1000), (new, 0x2345):
            for row in program.calls:
                row["site"] = f"app+{base + int(row['site'].split(':')[1]):#x}"
        self.assert_has(self.compare(old, new), causes=[], effects=[])

    def test_kernels_go_by_symbol_and_then_by_name(self):
        def program(*kernels):
            program = Program()
            for _ in range(10):
                for symbol, name, exec_ns in kernels:
                    program.launch(symbol, exec_ns, 5)
                    program.calls[-1].update(name=name, symbol=symbol)
            return program

        old = program(("k1", "twin", MS), ("k2", "twin", MS), ("k3", "other", MS))
        new = program(("k2", "twin", 2 * MS), ("k1", "twin", MS), ("k4", "other", MS))
        self.assertEqual([cause["symbol"] for cause in self.compare(old, new)["causes"]], ["k2"])


class Conditions(DiffCase):
    def test_differences_are_named(self):
        for key, old, new, kind in [
            ("gpu", "Test A", "Test B", "different_gpu"),
            ("driver", "12.8", "13.0", "different_driver"),
            ("sample", "1", "auto", "different_settings"),
            ("launch_blocking", "0", "1", "different_settings"),
            ("connections", "8", "32", "different_settings"),
        ]:
            with self.subTest(key):
                sides = [self.side(training(), training(), **{key: value}) for value in (old, new)]
                (warning,) = self.compare(*sides)["warnings"]
                self.assertEqual(warning["kind"], kind)
                self.assertIn(f"was {old} and is now {new}", warning["message"])

    def test_a_slower_host_is_suspected(self):
        def program(slowness):
            with mock.patch("program.CALL_NS", int(5 * US * slowness)):
                program = loop(50, doing(("host", int(20 * US * slowness)), ("launch", "a", US, 5)))
            program.calls[0].update(start_ns=int(100 * US * slowness), api_ns=US)
            for row in program.calls:
                row["self_ns"] = int(US * slowness)
            return program

        old, new = (self.side(*(program(by + n / 100) for n in range(5))) for by in (1, 1.3))
        self.assertEqual(self.warned(self.compare(old, new)), ["different_host_speed"])

    def test_runs_that_are_no_repeats(self):
        on_two_gpus = self.side(*([meta("gpu", gpu), *training().rows()] for gpu in "AB"))
        for side in on_two_gpus, self.side(training(), training(chunks=8)):
            self.assertEqual(self.warned(self.compare(side, self.runs(2))), ["mixed_runs"])


if __name__ == "__main__":
    harness.main()
