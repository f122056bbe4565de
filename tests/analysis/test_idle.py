"""Why the GPU idles: the causes that findings and the idle table give, from `host` rows."""

import csv
import io
import json
import random

from harness import MS, SYNCPROF, US, main
from program import Program, ProgramCase, doing, loop
from synthetic import meta


def library(path, function, line=7):
    return (f"/venv/site-packages/{path}", line, function)


EVENT_WAIT = (("/usr/lib/python3/threading.py", 355, "wait"),)
LOADER = (library("torch/utils/data/dataloader.py", "__next__", 700),)
WORKERS_BATCH = (*LOADER, *EVENT_WAIT)
READY_BATCH = (*LOADER, library("torch/multiprocessing/reductions.py", "rebuild_storage_fd"))
OWN_BATCH = (*LOADER, library("torch/utils/data/_utils/fetch.py", "fetch"))
NEW_WORKERS = (library("torch/utils/data/dataloader.py", "_get_iterator"),)
COMPILER = (library("torch/_dynamo/convert_frame.py", "_compile"),)
SAVE = (library("torch/serialization.py", "save"),)
ENGINE = (library("torch/autograd/graph.py", "_engine_run_backward"),)
JAX_VALUE = (library("jax/_src/array.py", "_value"),)
HELPER = (7, (*EVENT_WAIT, ("app.py", 60, "helper"), ("app.py", 64, "digest")))


def work(program):
    program.launch("elementwise_kernel", 400 * US, 20)
    program.launch("reduce", 400 * US, 21)
    program.synchronize(22)


def pausing(pause, when=lambda step: True, steps=40, file="app.py", work=work):
    program = Program(file)
    for step in range(1, steps + 1):
        if when(step):
            pause(program)
        work(program)
    return program


def paused(*arguments, **options):
    return lambda program: program.pause(*arguments, **options)


class IdleCase(ProgramCase):
    def assert_blames(self, finding, cause, site):
        self.assertEqual((finding["cause"], finding["site"]), (cause, site), finding)

    def idle(self, program, *options):
        rows = self.json(program.rows(), *options)["idle"]
        return {(row["cause"], row["site"]): row for row in rows}

    def part(self, report, name, column="steady_ns"):
        return next(row[column] for row in report["split"] if row["part"] == name)


class Causes(IdleCase):
    CASES = (
        ("sleep", (), "sleep"),
        ("lock", EVENT_WAIT, "lock"),
        ("io", (), "io"),
        ("running", (), "host_compute"),
        ("descheduled", (), "descheduled"),
        ("gc", (), "gc"),
        ("running", SAVE, "io"),
        ("lock", COMPILER, "compile"),
        ("lock", WORKERS_BATCH, "data_loader"),
        ("io", (*OWN_BATCH, *SAVE), "data_loader"),
        ("gc", OWN_BATCH, "gc"),
        ("gil", OWN_BATCH, "gil"),
        ("running", (library("torch/_dynamo/eval_frame.py", "_fn"),), "host_compute"),
        ("running", (library("torch/utils/data/dataloader.py", "<module>"),), "host_compute"),
        ("running", (("mine/torch/utils/data/tools.py", 1, "shuffle"),), "host_compute"),
    )

    def test_each_cause_is_given_with_the_line_that_calls_no_cuda(self):
        for state, inside, cause in self.CASES:
            with self.subTest(state=state, inside=inside):
                pause = paused(state, 50 * MS, 10, inside)
                always, once = pausing(pause), pausing(pause, lambda step: step == 24)
                for kind, program in ("host_gap", always), ("slow_step", once):
                    found = self.only(kind, program)
                    self.assert_blames(found, cause, "app.py:10")
                    self.assertEqual("DataLoader" in found["remedy"], cause == "data_loader")
                    self.assertNotIn("not show", found["remedy"])
                self.assert_has(self.idle(once)[cause, "app.py:10"], time_ns=50 * MS, count=1)

    def test_the_gil_is_put_down_to_the_thread_and_line_that_held_it(self):
        program = pausing(paused("gil", 20 * MS, 10, holder=HELPER))
        found = self.only("host_gap", program)
        self.assert_blames(found, "gil", "app.py:64")
        self.assertEqual(found["function"], "digest")
        self.assertIn("which the helper() thread 7 held at app.py:64", found["message"])
        self.assertEqual(self.idle(program)["gil", "app.py:64"]["holder"], "helper() thread 7")

    def test_a_holder_with_no_line_of_the_users_is_not_placed_at_the_waiters(self):
        holder = (8, (library("torch/utils/data/_utils/pin_memory.py", "_pin_memory_loop"),))
        found = self.only("host_gap", pausing(paused("gil", 20 * MS, 10, holder=holder)))
        self.assert_blames(found, "gil", "app.py:10")
        self.assertIn("_pin_memory_loop() thread 8 held, in _utils/pin_memory", found["message"])

    def test_a_loaders_remedy_goes_by_what_it_was_doing(self):
        def restart(program):
            program.pause("running", 10 * MS, 10, NEW_WORKERS)
            program.pause("lock", 40 * MS, 10, WORKERS_BATCH)

        for pause, words in (
            (paused("running", 20 * MS, 10, OWN_BATCH), "in the loop's own thread"),
            (paused("lock", 20 * MS, 10, WORKERS_BATCH), "more num_workers"),
            (paused("io", 20 * MS, 10, READY_BATCH), "The batches were ready"),
            (restart, "starts its workers anew"),
            (paused("lock", 20 * MS, 10, (library("grain/_src/a.py", "f"),)), "Let the loader"),
        ):
            with self.subTest(words):
                self.assertIn(words, self.only("host_gap", pausing(pause))["remedy"])

    def test_a_loaders_only_pass_is_not_said_to_restart(self):
        program = loop(200, work, "app.py")
        program.pause("running", 20 * MS, 30, NEW_WORKERS)
        program.pause("lock", 80 * MS, 30, WORKERS_BATCH)
        program.launch("evaluate", 400 * US, 31)
        program.synchronize(32)
        program.pause("lock", MS, 30, WORKERS_BATCH)
        program.launch("evaluate", 400 * US, 31)
        program.synchronize(32)
        found = self.only("host_gap", program)
        self.assertEqual(found["count"], 1)
        self.assertNotIn("on average", found["message"])
        self.assertIn("workers were starting", found["remedy"])

    def test_only_a_save_is_told_to_save_less(self):
        load = (library("torch/serialization.py", "load"),)
        for inside in SAVE, load:
            found = self.only("host_gap", pausing(paused("running", 20 * MS, 10, inside)))
            self.assertEqual("Save less" in found["remedy"], inside == SAVE)

    def test_the_librarys_line_is_not_the_standard_librarys(self):
        program = pausing(paused("lock", 20 * MS, 10, WORKERS_BATCH))
        row = self.idle(program)["data_loader", "app.py:10"]
        self.assertEqual(row["library_site"], "data/dataloader.py:700")
        self.assertIn("in data/dataloader.py:700", self.only("host_gap", program)["message"])
        self.assertIn("the GPU waits for the data loader", self.text(program.rows()))

    def test_brief_pauses_at_the_same_line_do_not_blur_the_long_ones(self):
        def turn(program):
            program.pause("running", 90 * MS, 10, OWN_BATCH)
            for name in "upload", "convert":
                program.launch(name, 1000, 12)
                program.host(MS)
            program.launch("model", MS, 12)
            program.synchronize(13)

        program = Program("app.py")
        for _ in range(30):
            turn(program)
        found = self.only("host_gap", program)
        self.assertRegex(found["message"], r": 2[89] times, 90.0 ms on average")

    def test_several_causes_have_their_shares(self):
        turn = doing(("pause", "io", 12 * MS, 10), ("pause", "running", 8 * MS, 11))
        found = self.only("host_gap", pausing(turn))
        self.assert_blames(found, "io", "app.py:10")
        self.assertRegex(
            found["message"], r"\(60%\) at app.py:10, and computed \(40%\) at app.py:11"
        )

    def test_a_slow_step_is_blamed_for_what_its_neighbours_lack(self):
        program = Program("app.py")
        for step in range(1, 41):
            program.pause("sleep", 100 * MS, 10)
            if step % 10 == 5:
                program.pause("gc", 70 * MS, 11)
            work(program)
        self.assert_blames(self.only("slow_step", program), "gc", "app.py:11")

    def test_slow_steps_with_different_causes_are_told_apart(self):
        program = Program("app.py")
        for step in range(1, 41):
            if step in (10, 30):
                program.pause("gc" if step == 10 else "io", 200 * MS, step)
            work(program)
        found = [each for each in self.findings(program) if each["kind"] == "slow_step"]
        self.assertEqual(
            {(f["cause"], f["evidence"]["step"]) for f in found}, {("gc", 10), ("io", 30)}
        )

    def test_a_creeping_step_is_blamed_for_what_grows(self):
        program = Program("app.py")
        for step in range(1, 61):
            program.pause("sleep", 12 * MS, 10)
            program.pause("io", step * 200 * US, 11)
            work(program)
        self.assert_blames(self.only("creeping_step", program), "io", "app.py:11")

    def test_ranks_that_wait_for_each_other_are_still_told_so(self):
        def rank(number):
            program = Program("app.py")
            for step in range(40):
                work_ns = (5 if step % 2 == number else 15) * MS
                program.launch("elementwise_kernel", work_ns, 20)
                program.synchronize(21)
                program.pause("io", 20 * MS - work_ns, 22)
                program.launch("update", 10 * US, 23)
            facts = {"rank": number, "ranks": 2, "job": "j", "host": "h"}
            facts["origin"] = "2026-01-01T00:00:00.000000000Z"
            first, *rows = program.rows()
            rows = [first, *(meta(*fact, pid=1 + number) for fact in facts.items()), *rows]
            return self.write(rows, f"rank{number}.csv")

        findings = json.loads(self.report(rank(0), rank(1), "--format=json").stdout)["findings"]
        (found,) = (each for each in findings if each["kind"] == "host_gap")
        self.assert_blames(found, "io", "app.py:22")
        self.assertIn("waiting for each other", found["remedy"])

    def test_a_native_thread_has_a_cause_and_keeps_its_calls_line(self):
        found = self.only("host_gap", pausing(paused("sleep", 20 * MS), file="app.cu"))
        self.assert_blames(found, "sleep", "app.cu:20")


class Threads(IdleCase):
    def training(self, in_backward, before=lambda program: None):
        def turn(program):
            program.launch("elementwise_kernel", 400 * US, 20)
            before(program)
            with program.on_thread(2):
                program.launch("backward", 400 * US, 21)
                in_backward(program)
                program.launch("more_backward", 400 * US, 21)
            in_backward(program)
            program.launch("update", 100 * US, 22)
            program.synchronize(23)

        return loop(40, turn, "app.py")

    def gaps(self, program):
        found = [each for each in self.findings(program) if each["kind"] == "host_gap"]
        self.assertTrue(found)
        return found

    def test_a_wait_in_backward_is_for_autograds_thread(self):
        def stall(program):
            program.seen("gil", 20 * MS, tid=2, holder=HELPER)
            program.pause("lock", 20 * MS, 21, ENGINE)

        for found in self.gaps(self.training(stall)):
            self.assert_blames(found, "gil", "app.py:64")

    def test_autograds_thread_borrows_the_line_that_waits_for_it(self):
        def stall(program):
            program.seen("running", 20 * MS, inside=COMPILER, tid=2)
            program.pause("lock", 20 * MS, 21, ENGINE)

        for found in self.gaps(self.training(stall)):
            self.assert_blames(found, "compile", "app.py:21")

    def test_a_wait_in_backward_alone_has_no_cause(self):
        program = self.training(paused("lock", 20 * MS, 21, ENGINE))
        for found in self.gaps(program):
            self.assertIsNone(found["cause"])
            self.assertIn("waiting for the backward pass", found["remedy"])
        self.assertEqual({cause for cause, _ in self.idle(program)}, {None})

    def test_a_resting_worker_is_not_the_cause(self):
        def compute(program):
            program.seen("lock", 20 * MS, tid=2)
            program.pause("running", 20 * MS, 15)

        (found,) = self.gaps(self.training(lambda program: None, compute))
        self.assert_blames(found, "host_compute", "app.py:15")

    def test_a_monitor_is_a_bystander_even_if_its_launch_ends_the_pause(self):
        def stall(program):
            for _ in range(3):
                program.seen("sleep", 100 * MS, 80, tid=5)
                program.pause("io", 100 * MS, 10)
                with program.on_thread(5):
                    program.launch("probe", 2 * US, 81, stream=3)
                program.calls[-1]["tags"] = ""

        idle = self.idle(pausing(stall, lambda step: step == 24, steps=80))
        self.assertEqual({cause for cause, _ in idle}, {"io", None})
        self.assert_near(idle["io", "app.py:10"]["time_ns"], 300 * MS)


class Sampling(IdleCase):
    def partly_seen(self, seen_ns, state="sleep"):
        return pausing(doing(("seen", state, seen_ns, 10), ("host", 20 * MS)))

    def test_the_last_sample_gets_the_short_rest_of_a_pause(self):
        row = self.idle(self.partly_seen(19 * MS))["sleep", "app.py:10"]
        self.assert_near(row["time_ns"], 39 * 20 * MS, 0.001)

    def test_what_was_not_seen_has_no_cause(self):
        for program in self.partly_seen(5 * MS), self.partly_seen(20 * MS, "asleep"):
            found = self.only("host_gap", program)
            self.assert_blames(found, None, "app.py:20")
            self.assertIn("The samples do not show", found["remedy"])
        self.assertEqual(
            self.idle(self.partly_seen(5 * MS))["sleep", "app.py:10"]["time_ns"], 195 * MS
        )

    def test_a_spell_that_runs_into_a_call_is_cut_there(self):
        row = self.idle(self.partly_seen(20 * MS + 4 * US))["sleep", "app.py:10"]
        self.assertAlmostEqual(row["time_ns"], 39 * 20 * MS, delta=39 * 200)

    def test_brief_pauses_that_were_seen_stand_for_the_rest_if_they_are_enough(self):
        for every, cause in (3, "host_compute"), (100, None):
            program = Program("app.py")
            for step in range(300):
                if step % every == 1:
                    program.seen("running", 300 * US, 10)
                program.host(400 * US)
                work(program)
            self.assertEqual(self.only("host_gap", program)["cause"], cause)

    def test_a_torn_stack_is_mended_by_the_samples_around_it(self):
        turn = doing(
            ("pause", "running", 5 * MS, 10, COMPILER),
            ("pause", "running", 30 * MS),
            ("pause", "running", 5 * MS, 10, COMPILER),
        )
        self.assertEqual(set(self.idle(pausing(turn))), {("compile", "app.py:10"), (None, None)})

    def test_without_samples_nothing_is_guessed_of_a_loader(self):
        program = pausing(doing(("host", 20 * MS)))
        found = self.only("host_gap", program)
        self.assertIsNone(found["cause"])
        self.assertIn("SYNCPROF_IDLE=1", found["remedy"])
        self.assertNotIn("DataLoader", found["remedy"])
        self.assertEqual(self.idle(program), {})


class FrameworkWaits(IdleCase):
    def program(self, inside=JAX_VALUE, wait_ns=10 * MS + 100 * US, host_ns=3 * MS):
        def turn(program):
            program.pause("running", host_ns, 34)
            program.launch("loop_fusion", 5 * MS, 35)
            program.launch("input_fusion", 5 * MS, 35)
            if wait_ns:
                program.pause("lock", wait_ns, 36, inside)

        return loop(50, turn, "app.py")

    def test_they_are_waiting_in_the_split_the_steps_the_waits_and_the_sites(self):
        for inside in JAX_VALUE, ():
            report = self.json(self.program(inside).rows())
            self.assert_near(self.part(report, "waiting", "time_ns"), 505 * MS)
            self.assert_near(self.part(report, "host_code"), 147 * MS)
            self.assert_near(report["steps"][20]["waiting_ns"], 10 * MS)
            self.assert_near(report["steps"][20]["host_ns"], 3 * MS, 0.05)
            self.assert_has(report["waits"][0], api="(outside CUDA)", count=50)
            site = next(each for each in report["sites"] if each["site"] == "app.py:36")
            self.assertEqual(site["waiting"]["total_ns"], 505 * MS)

    def test_the_finding_predicts_the_loop_without_them(self):
        program, fixed = self.program(), self.program(wait_ns=0)
        found = self.assert_cured("frequent_sync", program, fixed)
        self.assert_blames(found, "gpu_wait", "app.py:36")
        self.assertIn("float()", found["remedy"])
        self.assertEqual(self.verdict(program), "wait-bound")

    def test_hiding_the_host_code_after_one_does_not_save_the_wait(self):
        found = self.assert_cured("host_gap", self.program(), self.program(host_ns=1))
        self.assert_blames(found, "host_compute", "app.py:34")
        self.assertNotIn("jax.jit", found["remedy"])

    def test_a_compilers_trials_are_not_the_loops_waits(self):
        program = Program("app.py")
        for step in range(1, 61):
            for _ in range(50 * (step == 41)):
                program.pause("running", 2 * MS, 35, COMPILER)
                program.launch("trial", MS, 35)
                program.synchronize(35)
            if step == 41:
                program.call("setup", "cuModuleLoadData", MS, 35)
            program.launch("loop_fusion", 2 * MS, 35)
            program.launch("input_fusion", 2 * MS, 35)
            program.pause("lock", 4 * MS, 36, JAX_VALUE)
        self.assert_blames(self.only("slow_step", program), "compile", "app.py:35")
        self.assertNotIn("frequent_sync", self.kinds(program))

    def test_other_locks_are_not_waits_for_the_gpu(self):
        for inside, wait_ns in (
            (EVENT_WAIT, 10 * MS),
            (WORKERS_BATCH, 10 * MS),
            (ENGINE, 10 * MS),
            ((), 30 * MS),
        ):
            with self.subTest(inside):
                report = self.json(self.program(inside, wait_ns).rows())
                self.assertLess(self.part(report, "waiting"), MS)
        report = self.json(self.program((), 4 * MS).rows())
        self.assertNotIn("(outside CUDA)", [each["api"] for each in report["waits"]])

    def test_a_wait_that_outlasts_the_work_is_a_lock_from_then_on(self):
        idle = self.idle(self.program(wait_ns=30 * MS))
        self.assert_near(idle["lock", "app.py:36"]["time_ns"], 50 * 18 * MS)

    def test_a_stopwatch_that_waits_so_for_earlier_work_is_wrong(self):
        def turn(program):
            program.launch("loop_fusion", 10 * MS, 30)
            program.clock(31)
            program.launch("input_fusion", MS, 32)
            program.pause("lock", 11 * MS, 33, JAX_VALUE)
            program.clock(34, detail="edge=stop")

        (timer,) = self.json(loop(20, turn, "app.py").rows())["timers"]
        self.assert_near(timer["earlier_ns"], 200 * MS)

    def test_a_diff_takes_them_for_waiting_and_warns_of_a_side_without_samples(self):
        rows = self.program().rows()
        plain = [row for row in rows if row["kind"] != "host" and row.get("name") != "idle"]
        old, new = self.write(plain, "old.csv"), self.write([*rows, meta("context", 1)], "new.csv")
        diff = json.loads(self.execute(SYNCPROF, "diff", old, new, "--format=json").stdout)
        warned = [
            each["message"] for each in diff["warnings"] if each["kind"] == "different_settings"
        ]
        for variable in "SYNCPROF_IDLE", "SYNCPROF_CONTEXT":
            self.assertIn(f"{variable} was 0 and is now 1", " ".join(warned))
        for totals, steps in (diff["totals"], 49), (diff["by_step"]["totals"], 1):
            self.assert_near(totals["host_code"]["new"], steps * 3 * MS)


class Table(IdleCase):
    def program(self):
        program = Program("app.py")
        program.pause("io", 70 * MS, 5)
        for step in range(1, 41):
            with program.range("load"):
                program.pause("sleep", 4 * MS, 10)
            program.pause("gc", 200 * MS if step == 24 else 2 * MS, 11)
            work(program)
        return program

    def test_start_up_has_a_column_of_its_own(self):
        self.assert_has(self.idle(self.program())["io", "app.py:5"], time_ns=0, startup_ns=70 * MS)

    def test_filters_apply(self):
        program = self.program()
        self.assertEqual(self.idle(program, "--step=24")["gc", "app.py:11"]["time_ns"], 200 * MS)
        self.assertEqual(
            {cause for cause, _ in self.idle(program, "--range=load")} - {None}, {"sleep"}
        )
        self.assertEqual(set(self.idle(program, "--name=app.py:11")), {("gc", "app.py:11")})
        self.assertNotIn(("io", "app.py:5"), self.idle(program, "--skip-warmup"))

    def test_traces_are_summed(self):
        rows = self.program().rows()
        names = self.write(rows, "a.csv"), self.write(rows, "b.csv")
        first = json.loads(self.report(*names, "--format=json").stdout)["idle"][0]
        self.assert_has(first, cause="gc", time_ns=2 * (200 + 38 * 2) * MS)

    def test_every_format_has_it(self):
        rows = self.program().rows()
        for form in "text", "markdown", "html":
            self.assertIn("Why the GPU was idle", self.text(rows, f"--format={form}"))
        table = csv.DictReader(io.StringIO(self.text(rows, "--format=csv", "--table=idle")))
        self.assert_has(next(table), cause="gc", site="app.py:11", time_ns=str(276 * MS))
        self.assertIn("Between calls", self.text(rows, "--format=html"))

    def test_the_timeline_has_each_spell(self):
        trace = self.write(self.program().rows())
        printed = self.execute(SYNCPROF, "timeline", trace, "--step=24", "-o", "-").stdout
        spells = [each for each in json.loads(printed)["traceEvents"] if each.get("cat") == "host"]
        self.assertEqual(
            [(each["name"], each["args"]["site"], each["dur"]) for each in spells],
            [("sleep", "app.py:10", 4000), ("gc", "app.py:11", 200_000)],
        )


class Properties(IdleCase):
    STATES = "running", "descheduled", "sleep", "lock", "lock", "io", "gil", "gc", "asleep"
    STACKS = (), (), EVENT_WAIT, WORKERS_BATCH, COMPILER, SAVE, ENGINE, JAX_VALUE, JAX_VALUE

    def drawn(self, seed):
        """Its spells overlap each other, calls and GPU work in any way."""
        chance, program = random.Random(seed), Program("app.py")
        for _ in range(chance.randint(3, 40)):
            for line in 20, 21, 22:
                pause_ns = int(10 ** chance.uniform(4, 7.5))
                for _ in range(chance.randint(0, 3)):
                    where = chance.choice([None, 10, 11]), chance.choice(self.STACKS)
                    who = {
                        "tid": chance.choice([1, 1, 2, 9]),
                        "holder": chance.choice([None, HELPER]),
                    }
                    length_ns = 1 + int(pause_ns * chance.uniform(0, 1.3))
                    program.seen(chance.choice(self.STATES), length_ns, *where, **who)
                    program.host(chance.choice([0, pause_ns // 2]))
                program.host(pause_ns)
                with program.on_thread(2 if line == 21 else 1):
                    program.launch(f"k{line}", int(10 ** chance.uniform(4, 7)), line)
            if chance.random() < 0.5:
                program.synchronize(23)
        return program

    def test_the_table_is_the_idle_time_and_the_split_adds_up(self):
        for seed in range(40):
            rows = self.drawn(seed).rows()
            for options in (), ("--from=20ms", "--to=300ms"), ("--step=2-3",):
                with self.subTest(seed=seed, options=options):
                    report = self.json(rows, *options)
                    steady_ns = sum(row["time_ns"] for row in report["idle"])
                    other_ns = sum(row["startup_ns"] for row in report["idle"])
                    self.assertEqual(steady_ns, self.part(report, "gpu_idle"))
                    self.assertEqual(steady_ns + other_ns, self.part(report, "gpu_idle", "time_ns"))
                    self.assertGreaterEqual(min([0, *(r["time_ns"] for r in report["idle"])]), 0)
                    host = [row["time_ns"] for row in report["split"] if row["side"] == "host"]
                    self.assertEqual(sum(host), report["verdict"]["wall_ns"])

    def test_host_rows_are_no_calls(self):
        for seed in range(20):
            rows = self.drawn(seed).rows()
            sampled, plain = self.json(rows), self.json([r for r in rows if r["kind"] != "host"])
            for key in "totals", "calls", "kernels", "warnings", "traces", "loops":
                self.assertEqual(sampled[key], plain[key], (seed, key))

    def test_the_order_of_rows_does_not_matter(self):
        for seed in range(10):
            first, *rows, last = self.drawn(seed).rows()
            spells = {(row["start_ns"], row["tid"]): row for row in rows if row["kind"] == "host"}
            rows = [*(row for row in rows if row["kind"] != "host"), *spells.values()]
            expected = self.json([first, *rows, last])["idle"]
            random.Random(seed).shuffle(rows)
            self.assertEqual(self.json([first, *rows, last])["idle"], expected)


if __name__ == "__main__":
    main()
