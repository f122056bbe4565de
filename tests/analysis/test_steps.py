"""The steps of a program's main loop: how many, how long, and which were slow."""

import csv
import json
import random

import torch_program
from harness import MS, ROOT, US, main
from program import Program, ProgramCase, doing, loop


def train(program, pause_ns=0, layers=6):
    program.host(200 * US + pause_ns)
    program.copy("HtoD", 1 << 16, 10)
    forward(program, layers)
    with program.on_thread(2):
        for _ in range(layers):
            program.launch("gemm_backward", 200 * US, 12)
    program.launch("at::native::multi_tensor_apply_adam", 100 * US, 13)
    program.item(14)


def forward(program, layers=6):
    program.launch("embed", 50 * US, 11)
    for _ in range(layers):
        for name in "norm", "gemm", "softmax", "add":
            program.launch(name, 100 * US, 11)


def training(count, pauses_ns=None, layers=6):
    """The program, and each step's time by its own clock."""
    program, times_ns = Program("train.py"), []
    for index in range(1, count + 1):
        start_ns = program.now_ns
        train(program, (pauses_ns or {}).get(index, 0), layers)
        times_ns.append(program.now_ns - start_ns)
    return program, times_ns


class Steps(ProgramCase):
    def steps(self, program, *options):
        return self.json(program.rows(), "--table", "steps", *options)["steps"]

    def slow(self, program):
        return [step["index"] for step in self.steps(program) if step["slow"]]

    def test_a_step_is_not_a_layer(self):
        program, times_ns = training(20)
        steps = self.steps(program)
        self.assertEqual([step["index"] for step in steps], list(range(1, 21)))
        self.assertEqual([step["stage"] for step in steps], ["warmup"] + ["steady"] * 19)
        self.assert_has(steps[9], time_ns=times_ns[9], launches=32, slow=False)
        self.assert_near(steps[9]["gpu_busy_ns"], 3750 * US)

    def test_nor_is_it_in_a_model_with_nothing_but_layers(self):
        steps = self.steps(torch_program.training(torch_program.TorchProgram.model, 100))
        self.assertEqual([step["launches"] for step in steps], [6] * 100)

    def test_nor_is_it_one_of_a_launch_for_each_item(self):
        def turn(program):
            for _ in range(300):
                program.launch("scale", US, 5)
            program.launch("solve", 300 * US, 6)
            program.synchronize(7)

        steps = self.steps(loop(20, turn, "app.cu"))
        self.assertEqual([step["launches"] for step in steps], [301] * 20)

    def test_a_busy_machine_does_not_turn_ten_steps_into_one(self):
        for seed in range(5):
            with self.subTest(seed):
                chance, program = random.Random(seed), Program("heat.py")
                for step in range(400):
                    for line, name in enumerate(("add", "add", "scale", "copy"), 5):
                        program.host(MS if chance.random() < 0.03 else 20 * US)
                        program.launch(name, 3 * US, line)
                    if step % 10 == 9:
                        program.launch("residual", 3 * US, 9)
                        program.item(9)
                self.assertEqual(self.json(program.rows())["verdict"]["steps"], 400)

    def test_a_host_that_runs_ahead_gets_the_gpus_pace(self):
        def turn(program):
            program.launch("stencil", 2 * MS, 5)
            program.launch("swap", MS, 6)

        steps = self.steps(loop(50, turn))
        self.assertEqual([step["time_ns"] for step in steps[1:]], [3 * MS] * 49)

    def test_a_pause_belongs_to_the_step_that_it_holds_up(self):
        program, times_ns = training(30, {17: 500 * MS})
        self.assertEqual(self.slow(program), [17])
        self.assertEqual(self.steps(program, "--sort", "time")[0]["time_ns"], times_ns[16])

    def test_a_small_delay_is_slow_only_if_it_recurs(self):
        self.assertEqual(self.slow(training(60, {23: 8 * MS})[0]), [])
        every_tenth = dict.fromkeys(range(10, 61, 10), 8 * MS)
        self.assertEqual(self.slow(training(60, every_tenth)[0]), list(every_tenth))

    def test_growth_makes_no_step_slow(self):
        self.assertEqual(self.slow(training(100, {i: i * MS for i in range(101)})[0]), [])

    def test_an_evaluation_is_in_no_step(self):
        program = Program("train.py")
        for index in range(1, 31):
            train(program)
            for _ in range(8 * (index % 10 == 0)):
                forward(program)
                program.item(20)
        steps = self.steps(program)
        self.assertEqual([step["launches"] for step in steps], [32] * 30)
        self.assertEqual(self.slow(program), [])

    def test_an_epoch_is_not_a_step(self):
        program = Program("train.py")
        for epoch in range(4):
            for _ in range(25 * (epoch > 0)):
                train(program)
            for _ in range(6):
                forward(program)
            program.launch("accuracy", MS, 20)
            program.item(21)
        self.assertEqual([step["launches"] for step in self.steps(program)], [32] * 75)

    def test_the_teardown_is_not_in_the_last_step(self):
        program = training(20)[0]
        program.now_ns = program.calls[-2]["start_ns"] + 300 * MS
        del program.calls[-2:]
        program.item(14)
        self.assertEqual(len(self.steps(program)), 20)
        self.assertEqual(self.slow(program), [])

    def test_saving_a_model_is_not_the_loop_though_it_takes_longer(self):
        program = training(20)[0]
        for _ in range(984):
            program.item(30, 1 << 20)
            program.host(500 * US)
        self.assertEqual(len(self.steps(program)), 20)

    def test_nor_is_loading_one(self):
        def served(weights, turn):
            program = Program("serve.py")
            for _ in range(weights):
                doing(("host", 500 * US), ("copy", "HtoD", 1 << 20, 3))(program)
            for _ in range(40):
                turn(program)
            return program

        request = doing(("launch", "model", 200 * US, 7), ("item", 8))
        layer = doing(("copy", "HtoD", 1 << 12, 7), ("launch", "gemm", 200 * US, 8))
        for weights in 0, 20, 300:
            self.assertEqual(len(self.steps(served(weights, request))), 40)
        self.assertEqual(self.steps(served(300, layer)), [])

    def test_kernels_that_vary_with_the_shape_add_no_steps(self):
        for seed in range(8):
            with self.subTest(seed):
                chance, program = random.Random(seed), Program("infer.py")
                for _ in range(40):
                    program.launch("random", 100 * US, 5)
                    for _ in range(3):
                        program.launch(chance.choice(["winograd", "implicit_gemm"]), 100 * US, 6)
                        program.launch("bias", 100 * US, 6)
                    program.synchronize(7)
                self.assertEqual(len(self.steps(program)), 40)

    def test_an_autotuners_trials_are_not_steps(self):
        program = Program("infer.py")
        for _ in range(20):
            program.launch("random", 100 * US, 5)
            for _ in range(150):
                program.launch("convolution", 100 * US, 6)
                program.synchronize(6)
                program.launch("convolution", 100 * US, 6)
                program.record(1, 6)
                program.wait_for(1, 6)
            program.launch("convolution", 100 * US, 6)
            program.synchronize(7)
        self.assertEqual([step["launches"] for step in self.steps(program)], [302] * 20)

    def test_a_program_with_no_loop_has_none(self):
        program = Program()
        for line, name in enumerate(["fill", "sort", "scan", "reduce"]):
            program.launch(name, MS, line + 2)
        program.synchronize(9)
        self.assertEqual(self.steps(program), [])
        self.assertIn("Steps: none", self.text(program.rows(), "--table", "steps"))

    def test_random_loops_keep_their_count_times_and_stalls(self):
        for seed in range(12):
            with self.subTest(seed):
                chance = random.Random(seed)
                count = chance.randint(20, 60)
                pauses_ns = {i: chance.randrange(MS) for i in range(count + 1)}
                stalls = sorted(chance.sample(range(5, count + 1), seed % 3))
                pauses_ns |= dict.fromkeys(stalls, 100 * MS)
                program, times_ns = training(count, pauses_ns, chance.randint(1, 12))
                steps = self.steps(program)
                self.assertEqual([step["time_ns"] for step in steps[1:]], times_ns[1:])
                self.assertEqual([step["index"] for step in steps if step["slow"]], stalls)

    def test_a_filter_by_time_keeps_the_numbers(self):
        program = training(20)[0]
        steps = self.steps(program)
        kept = self.steps(program, "--from", f"{steps[14]['start_ns']}ns")
        self.assertEqual([step["index"] for step in kept], list(range(15, 21)))

    def test_every_format_gives_the_table(self):
        rows = training(30, {17: 500 * MS})[0].rows()
        self.assertEqual(len(self.json(rows)["steps"]), 30)
        for name in "text", "markdown", "html":
            self.assertIn(
                "17, slow", self.text(rows, "--table", "steps", "--sort", "time", "--format", name)
            )
        table = csv.DictReader(self.text(rows, "--table", "steps", "--format", "csv").splitlines())
        self.assertEqual([row["index"] for row in table if row["slow"] == "true"], ["17"])

    def test_real_traces_have_the_steps_of_their_programs(self):
        counts = {"q3_tiny_launches": 1000, "q4_hidden_wait": 3, "q5_nvtx_range": 4}
        for name, count in counts.items():
            for prefix in "", "pytorch_":
                with self.subTest(prefix + name):
                    path = ROOT / "samples" / "traces" / f"{prefix}{name}.csv"
                    printed = self.report(path, "--table", "steps", "--format", "json").stdout
                    self.assertEqual(len(json.loads(printed)["steps"]), count)


if __name__ == "__main__":
    main()
