"""What the report makes of steps: its verdict, findings, filters and first screen."""

import json
import random

from harness import MS, US, main
from program import Program, ProgramCase, loop
from synthetic import meta
from test_steps import forward, train, training

MIB = 1 << 20


def varied(count, extra, file="train.py"):
    """Training, with `extra` called before each step with the program and the step's number."""
    program = Program(file)
    for index in range(1, count + 1):
        extra(program, index)
        train(program)
    return program


def compile_code(program, time_ns, line=10):
    program.host(time_ns)
    program.call("setup", "cuModuleLoadData", MS, line)


class Verdict(ProgramCase):
    def test_it_is_about_the_typical_step(self):
        program, times_ns = training(30, {17: 2000 * MS})
        verdict = self.json(program.rows())["verdict"]
        self.assert_has(verdict, kind="gpu-bound", steps=30, step_ns=times_ns[9])
        self.assertIn("But one slow step loses 2.00 s", verdict["message"])

    def test_with_no_loop_it_has_no_steps(self):
        program = Program()
        program.launch("fill", MS, 2)
        program.synchronize(3)
        report = self.json(program.rows())
        self.assert_has(report["verdict"], steps=None, step_ns=None)
        self.assert_has(report, steps=[], loops=[], interludes=[])

    def test_a_loop_that_is_the_lesser_part_of_the_run_is_not_judged_alone(self):
        program = training(20)[0]
        program.host(200 * MS)
        program.launch("final", MS, 30)
        program.synchronize(31)
        verdict = self.json(program.rows())["verdict"]
        self.assert_has(verdict, kind="host-bound", steps=20)
        self.assertNotIn("step", verdict["message"])

    def test_a_long_loop_is_not_start_up_bound(self):
        for count, kind in (10, "start-up-bound"), (100, "gpu-bound"):
            program = Program("train.py", startup_ns=2000 * MS)
            for _ in range(count):
                train(program)
            self.assertEqual(self.verdict(program), kind)

    def test_a_compilers_trials_are_not_the_steady_state(self):
        program = Program("train.py")
        for trial in range(6):
            compile_code(program, 300 * MS)
            for _ in range(100):
                program.launch(f"candidate_{trial}", 5 * US, 10)
        for _ in range(100):
            train(program)
        verdict = self.json(program.rows())["verdict"]
        self.assert_near(verdict["steady_ns"], 99 * verdict["step_ns"])

    def test_savings_are_also_given_a_step(self):
        def served(waits):
            def turn(program):
                program.launch("work", 300 * US, 1)
                if waits:
                    program.item(2)
                program.host(200 * US)

            return loop(200, turn)

        program, fixed = served(True), served(False)
        steps_ns = [self.json(each.rows())["verdict"]["step_ns"] for each in (program, fixed)]
        found = self.only("frequent_sync", program)
        self.assert_near(found["step_saving_ns"], steps_ns[0] - steps_ns[1], 0.05)
        self.assertIn("a step", found["remedy"])

    def test_downloads_after_the_loop_are_teardown_and_not_its_waits(self):
        program = Program("train.py")
        for _ in range(40):
            forward(program)
            program.launch("multi_tensor_apply_adam", 100 * US, 11)
        program.synchronize(11)
        for _ in range(300):
            program.item(11)
            program.host(100 * US)
        report = self.json(program.rows())
        self.assertEqual([each["kind"] for each in report["findings"]], ["queue_full"])
        self.assert_has(*report["interludes"], stage="teardown", after_step=40)


class Loops(ProgramCase):
    def levels(self, program):
        loops = self.json(program.rows())["loops"]
        return [(each["level"], each["count"], each["turns"]) for each in loops]

    def evaluating(self, count, every):
        def evaluate(program, index):
            for _ in range(8 * (index % every == 1 < index)):
                forward(program)
                program.item(20)

        return varied(count, evaluate)

    def test_epochs_are_rounds_with_their_evaluations_apart(self):
        program = self.evaluating(40, 10)
        self.assertEqual(self.levels(program), [("round", 4, None), ("step", 40, 10)])
        interludes = self.json(program.rows())["interludes"]
        self.assertEqual(
            [(each["stage"], each["after_step"], each["launches"]) for each in interludes],
            [("evaluation", step, 200) for step in (10, 20, 30)],
        )

    def test_work_every_so_many_steps_is_no_loop(self):
        self.assertEqual(self.levels(self.evaluating(36, 15)), [("step", 36, None)])
        logging = varied(60, lambda program, index: index % 10 == 1 < index and program.item(20))
        self.assertEqual(self.levels(logging), [("step", 60, None)])

    def test_accumulated_batches_are_inside_the_step(self):
        program = Program("train.py")
        for batch in range(1, 81):
            program.copy("HtoD", 1 << 16, 10)
            forward(program)
            with program.on_thread(2):
                program.launch("gemm_backward", MS, 12)
            if batch % 4 == 0:
                program.launch("multi_tensor_apply_adam", 100 * US, 13)
        self.assertEqual(self.levels(program), [("step", 20, None), ("batch", 80, 4)])


class SlowSteps(ProgramCase):
    def test_a_stall_is_named_and_blurs_no_mean(self):
        program = training(60, {24: 700 * MS})[0]
        found = self.only("slow_step", program)
        self.assert_has(found, count=1, time_ns=700 * MS, site="train.py:10", cause=None)
        self.assertEqual(found["evidence"]["step"], 24)
        self.assertRegex(found["message"], "^Step 24 took 704 ms.*idle for 700 ms more")
        self.assertNotIn("host_gap", self.kinds(program))

    def test_stalls_that_recur_have_their_period_and_rarer_ones_stand_apart(self):
        pauses_ns = dict.fromkeys(range(50, 301, 50), 40 * MS) | {77: 900 * MS}
        rare, often = [
            each
            for each in self.findings(training(300, pauses_ns)[0])
            if each["kind"] == "slow_step"
        ]
        self.assertEqual([rare["count"], rare["evidence"]["period"]], [1, None])
        self.assertEqual([often["count"], often["evidence"]["period"]], [6, 50])
        self.assertIn("one in every 50", often["message"])

    def test_each_reason_is_told(self):
        def save(program):
            program.copy("DtoH", 64 * MIB, 30)
            program.host(200 * MS)

        reasons = {
            "compiled new code": (lambda p: compile_code(p, 200 * MS), "compile"),
            "download of 64.0 MiB": (save, None),
            "`sort`, which its neighbour does not run": (
                lambda p: p.launch("sort", 200 * MS, 9),
                None,
            ),
            "cudaMalloc at train.py:9 took 200 ms": (
                lambda p: p.call("memory", "cudaMalloc", 200 * MS, 9),
                None,
            ),
            "loaded new code": (
                lambda p: p.call("setup", "cuModuleGetFunction", 200 * MS, 9),
                "lazy_load",
            ),
        }
        for words, (act, cause) in reasons.items():
            with self.subTest(words):
                program = varied(60, lambda program, index, act=act: index == 31 and act(program))
                found = self.only("slow_step", program)
                self.assertIn(words, found["message"])
                self.assertEqual(found["cause"], cause)

    def test_only_an_epochs_start_is_put_down_to_its_loader(self):
        def epoch(program, index):
            if index % 20 == 1 < index:
                program.item(20)
                program.host(150 * MS)

        self.assertIn("persistent_workers", self.only("slow_step", varied(100, epoch))["remedy"])
        alone = training(100, {41: 150 * MS})[0]
        self.assertNotIn("persistent_workers", self.only("slow_step", alone)["remedy"])

    def test_noise_gets_neither_finding(self):
        for seed in range(10):
            with self.subTest(seed):
                chance = random.Random(seed)
                pauses_ns = {i: int(chance.expovariate(1 / (300 * US))) for i in range(301)}
                pauses_ns[chance.randrange(10, 300)] = chance.randrange(60 * MS)
                kinds = self.kinds(training(300, pauses_ns)[0])
                self.assertEqual({"slow_step", "creeping_step"} & set(kinds), set())


class CreepingSteps(ProgramCase):
    def test_what_grows_is_told(self):
        def backward(program, index):
            with program.on_thread(2):
                for _ in range(index):
                    program.launch("cell_backward", 100 * US, 9)

        growths = {
            "launches go from": backward,
            "`attend` at train.py:9 goes from": lambda p, i: p.launch("attend", i * 100 * US, 9),
            "the host's own code": lambda p, i: p.host(i * 100 * US),
        }
        for words, grow in growths.items():
            with self.subTest(words):
                report = self.json(varied(100, grow).rows())
                (found,) = [each for each in report["findings"] if each["kind"] == "creeping_step"]
                self.assertNotIn("host_gap", [each["kind"] for each in report["findings"]])
                self.assertIn(words, found["message"])
                self.assert_near(found["evidence"]["last_ns"], report["steps"][-4]["time_ns"])
                self.assertIn("which grow from", report["verdict"]["message"])

    def test_growing_launches_are_told_however_the_hosts_speed_varies(self):
        chance = random.Random(1)
        for _ in range(8):
            dispatch_ns = [chance.choice([30 * US, 45 * US]) for _ in range(6)]

            def backward(program, index, dispatch_ns=dispatch_ns):
                with program.on_thread(2):
                    for _ in range(3 * index):
                        program.host(dispatch_ns[index // 17])
                        program.launch("cell_backward", US, 9)

            with self.subTest(dispatch_ns):
                findings = self.json(varied(100, backward).rows())["findings"]
                self.assertIn("launches go from", findings[0]["message"])
                self.assertNotIn("launch_bound", [each["kind"] for each in findings])

    def test_a_few_more_launches_make_no_creep_of_a_change_of_pace(self):
        def extra(program, index):
            program.host(5 * MS * (index > 50))
            for _ in range(index // 17):
                program.launch("scale", US, 9)

        self.assertNotIn("creeping_step", self.kinds(varied(100, extra)))

    def test_a_change_of_pace_is_no_creep(self):
        pauses_ns = {i: i * US + 5 * MS * (i > 50) for i in range(101)}
        self.assertNotIn("creeping_step", self.kinds(training(100, pauses_ns)[0]))

    def test_memory_that_keeps_growing_is_told_and_an_allocator_that_settles_is_not(self):
        def allocating(when):
            def allocate(program, index):
                if when(index):
                    program.call("memory", "cudaMalloc", 50 * US, 9, bytes=20 * MIB)

            return varied(121, allocate)

        found = self.only("creeping_step", allocating(lambda index: index % 5 == 0))
        self.assertEqual(found["evidence"]["bytes"], 24 * 20 * MIB)
        settling = allocating(lambda index: index < 50 or index % 20 == 10)
        self.assertNotIn("creeping_step", self.kinds(settling))


class Filters(ProgramCase):
    def test_steps_divide_the_loops_calls_and_time_between_them(self):
        def ahead(program):
            program.launch("stencil", 2 * MS, 5)
            program.launch("swap", MS, 6)

        chance = random.Random(1)
        for program in training(30, {17: 500 * MS})[0], loop(30, ahead):
            steps = self.json(program.rows())["steps"]
            for _ in range(6):
                first, last = sorted(chance.choices(range(2, 31), k=2))
                chosen = steps[first - 1 : last]
                report = self.json(program.rows(), "--step", f"{first}-{last}")
                self.assertEqual(report["steps"], chosen)
                self.assertEqual(report["verdict"]["wall_ns"], sum(s["time_ns"] for s in chosen))
                self.assertEqual(
                    report["totals"]["steady_launches"], sum(s["launches"] for s in chosen)
                )

    def test_a_steps_parts_add_up_to_its_time(self):
        parts = [
            "startup",
            "host",
            "launch_overhead",
            "waiting",
            "transfers",
            "allocation",
            "profiler",
        ]
        for step in self.json(training(20, {7: 90 * MS})[0].rows())["steps"]:
            self.assertEqual(sum(step[f"{part}_ns"] for part in parts), step["time_ns"])

    def test_one_slow_step_gets_its_own_verdict(self):
        verdict = self.json(training(30, {17: 500 * MS})[0].rows(), "--step=17")["verdict"]
        self.assert_has(verdict, kind="host-bound", steps=1)
        self.assertIn("of step 17, which took 504 ms", verdict["message"])

    def test_per_takes_the_users_ranges_for_steps(self):
        program = Program("train.py")
        for index in range(12):
            with program.range(f"forward {index}"):
                forward(program)
            program.launch("multi_tensor_apply_adam", MS, 13)
            program.item(14)
        steps = self.json(program.rows(), "--per", "forward *")["steps"]
        self.assertEqual([step["launches"] for step in steps], [25] * 12)
        self.assert_near(steps[5]["time_ns"], 2450 * US)

    def test_steps_that_are_not_there_are_warned_of(self):
        rows = training(20)[0].rows()
        for option, words in ("--step=21", "there are 20 steps"), ("--per=x", "no range named `x`"):
            (warning,) = self.json(rows, option)["warnings"]
            self.assertEqual(warning["kind"], "nothing_selected")
            self.assertIn(words, warning["message"])

    def test_a_whole_report_says_which_of_very_many_steps_it_leaves_out(self):
        program = Program()
        for index in range(1, 20101):
            program.host(500 * MS * (index == 20050))
            program.launch("add", US, 1)
        trace = self.write(program.rows())
        report = json.loads(self.report(trace, "--format=json").stdout)
        self.assertEqual([step["index"] for step in report["steps"][-2:]], [20000, 20050])
        self.assert_near(report["steps"][-1]["host_ns"], 500 * MS)
        self.assert_has(*report["warnings"], kind="many_steps", count=99)
        self.assertIn(",20100,", self.report(trace, "--format=csv", "--table=steps").stdout)

    def test_bad_numbers_are_refused(self):
        for text in "0", "3-2", "-3", "3-", "a", "1-2-3", "", "9" * 30:
            done = self.report(self.write(training(3)[0].rows()), f"--step={text}", status=2)
            self.assertIn("--step takes", done.stderr)


class FirstScreen(ProgramCase):
    def test_it_has_the_steps_as_a_chart(self):
        text = self.text(training(12, {7: 500 * MS})[0].rows())
        self.assertRegex(text, r"\nSteps +12, median 3\.98 ms, p95 504 ms  ▂▂▂▂▂▂█▂▂▂▂▂\n")

    def test_it_fits_40_lines_whatever_there_is_to_say(self):
        def faulty(program, index):
            for line in range(40, 43):
                program.host(6 * MS)
                program.copy("HtoD", 32 * MIB, line)
            program.host({20: 200 * MS}.get(index, 0))

        rows = varied(50, faulty).rows()
        troubles = [meta(f"dropped_{what}", 7) for what in ("rows", "timings", "ranges")]
        for trace in rows, [*rows[:-1], *troubles]:
            report, text = self.json(trace), self.text(trace)
            screen = text[: text.index("\nWhere the time went")].splitlines()
            self.assertGreater(len(report["findings"]), 5)
            self.assertIn(len(screen), range(30, 41))
            self.assertIn("lists them all", screen[-1])

    def test_a_kernels_name_is_cut_to_what_it_computes(self):
        name = (
            "at::native::elementwise_kernel<128, 2, gpu_kernel_impl_nocast<BinaryFunctor<float, "
            "float, float, MulFunctor<float>>>::{lambda(int)#1}>"
        )
        program = loop(2000, lambda program: program.launch(name, US, 5))
        self.assertIn(
            "`elementwise_kernel<MulFunctor>`", self.only("launch_bound", program)["message"]
        )


if __name__ == "__main__":
    main()
