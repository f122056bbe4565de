"""launch_bound: its advice fits the evidence, and its savings are those of the mended program."""

import random

from harness import MS, US, main
from program import Program, ProgramCase, doing, loop
from torch_program import ADAM, TorchProgram, library, training

ADD, GEMM = "at::native::elementwise_kernel<Add{}>", "nvjet_gemm_{}"
GENERATE = library("transformers/generation/utils.py", "_sample")
TRAINER = library("transformers/trainer.py", "training_step")
LIGHTNING = library("lightning/pytorch/loops/fit_loop.py", "advance")
CACHE = library("transformers/cache_utils.py", "update")
DISPATCH_NS = 20 * US
NODE_GAP_NS = 100
APIS = "torch", "jax", "cupy"


def launch(program, name, line, blocks=1, exec_ns=4 * US, dispatch_ns=DISPATCH_NS):
    program.host(dispatch_ns)
    program.launch(name, exec_ns, line)
    program.calls[-1].update(grid=f"{blocks}x1x1", block="128x1x1")


def kernels(program, pattern, count, line, **how):
    for number in range(count):
        launch(program, pattern.format(number), line, **how)


def layers(program, line, blocks=1, pointwise=ADD):
    """From the first product to the last."""
    for number in range(20):
        launch(program, GEMM.format(number), line)
        launch(program, pointwise.format(number), line, blocks)
        launch(program, pointwise.format(20 + number), line, blocks)
    launch(program, GEMM.format("head"), line)


def replay(program, exec_ns, line, name="graph 1"):
    program.launch(name, exec_ns, line)
    program.calls[-1].update(kind="graph", api="cudaGraphLaunch")


def steps(count, step, file="app.py"):
    """`step` also gets its number."""
    numbers = iter(range(count))
    return loop(count, lambda program: step(program, next(numbers)), file)


def users_model(blocks=lambda _: 1, pointwise=ADD):
    def step(program, number):
        layers(program, 5, blocks(number), pointwise)
        program.item(6)

    return steps(60, step)


def decoding(model):
    """One line holds the model, the sampling and the wait, as a call of `generate` does."""

    def step(program, number):
        model(program, number)
        kernels(program, ADD.format("Sample{}"), 12, 5)
        program.item(5)

    return steps(60, step)


def under(frame, before=lambda program: None):
    def step(program):
        with program.inside(frame):
            before(program)
            program.train_step()
            program.read()

    return training(step, 60)


class AdviceCase(ProgramCase):
    def advice(self, program, says=(), omits=()):
        found = self.only("launch_bound", program)
        text = f"{found['message']} {found['remedy']}"
        for words in says:
            self.assertIn(words, text)
        for words in [*omits, "larger batch"]:
            self.assertNotIn(words, text)
        return found

    def step_ns(self, program):
        return self.json(program.rows())["verdict"]["step_ns"]

    def predicted_ns(self, program):
        return self.step_ns(program) - self.only("launch_bound", program)["step_saving_ns"]


class InUse(AdviceCase):
    def test_eager_code_is_offered_both_kinds_of_graph(self):
        self.advice(users_model(), ["torch.cuda.graph", "torch.compile("], ["Shapes", "library"])

    def test_compiled_code_is_not_told_to_compile(self):
        program = users_model(pointwise="triton_poi_fused_add_{}")
        self.advice(program, ["is compiled", "reduce-overhead", "perf_hints"], ["torch.compile("])

    def test_one_compiled_function_is_not_a_compiled_model(self):
        def step(program, _):
            layers(program, 5)
            launch(program, "triton_poi_fused_add_0", 6)
            program.item(7)

        self.advice(steps(60, step), ["torch.compile("], ["is compiled"])

    def test_a_replayed_model_is_told_what_is_outside_it(self):
        program = decoding(lambda program, _: replay(program, 50 * US, 5))
        says = "The model already runs as a CUDA graph, for 50.0 us", "makes 12 launches a step"
        self.advice(program, says, ["reduce-overhead", "torch.compile", "static"])

    def test_a_graph_beside_an_eager_model_is_not_the_model(self):
        def step(program, _):
            layers(program, 5)
            replay(program, 50 * US, 6)
            program.item(7)

        self.advice(steps(60, step), ["Part of a step", "a graph too"], ["The model already"])

    def test_many_graphs_a_step_may_be_graph_breaks(self):
        def step(program, _):
            for number in range(6):
                replay(program, 10 * US, 5, f"graph {number}")
                kernels(program, ADD.format(f"{number}_{{}}"), 3, 5)
            program.item(6)

        self.advice(steps(60, step), ["6 CUDA graphs", "graph_breaks"], ["reduce-overhead"])

    def test_the_run_before_a_capture_is_not_told_to_capture(self):
        def served(captured):
            program = Program("serve.py")
            for _ in range(30):
                kernels(program, GEMM, 4, 3, dispatch_ns=60 * US)
            with program.capture(4) as graph:
                kernels(program, captured, 4, 5, exec_ns=100 * US)
            for _ in range(40):
                program.replay(graph, 7)
                program.item(8)
            return program

        self.assertNotIn("launch_bound", self.kinds(served(GEMM)))
        self.assertEqual(self.only("launch_bound", served(ADD))["site"], "serve.py:3")

    def test_short_graphs_are_neither_batched_nor_captured_again(self):
        program = loop(3000, lambda program: replay(program, US, 5))
        self.advice(program, ["already graphs"], ["one launch", "Capture"])


class Forms(AdviceCase):
    def test_shapes_that_vary_are_padded_first(self):
        sizes = random.Random(1)
        self.advice(users_model(lambda _: sizes.randint(1, 500)), ["Shapes vary", "first pad"])

    def test_shapes_that_grow_want_a_static_cache(self):
        self.advice(users_model(lambda n: 9 + n % 30 // 2), ["Shapes grow", "static cache"])

    def test_a_size_that_the_data_decides_is_fixed_first(self):
        def step(program):
            program.loss_and_gradients(attention_ns=[US] * 12)
            with program.operator("aten::index", "aten::nonzero"):
                program.run("aten::sum", US)
                program.item(9)

        self.advice(training(step, 40), ["`nonzero`", "torch.where"])

    def test_an_operator_of_a_like_name_has_a_fixed_size(self):
        for name in "aten::count_nonzero", "aten::nonzero_static":

            def step(program, name=name):
                program.loss_and_gradients(attention_ns=[US] * 12)
                with program.operator(name):
                    program.run("aten::sum", US)

            with self.subTest(name):
                self.advice(training(step, 40), ["torch.cuda.graph"], ["The data decides"])

    def test_a_few_shapes_are_a_few_graphs(self):
        sizes = random.Random(2)
        program = users_model(lambda _: sizes.choice([8, 16, 32, 64]))
        self.advice(program, ["a few forms"], ["first pad"])

    def test_a_short_last_batch_changes_nothing(self):
        self.advice(users_model(lambda n: 3 if n % 10 == 9 else 8), omits=["Shapes", "forms"])

    def test_no_graph_is_offered_for_launches_that_vary(self):
        counts = random.Random(3)

        def step(program, _):
            with program.range("step"):
                for _ in range(counts.randint(5, 60)):
                    kernels(program, "relax_{}", 5, 5, dispatch_ns=0)
                program.item(6)

        found = self.advice(steps(80, step, "app.cu"), ["No one graph", "at most"], ["Capture"])
        self.assertIsNone(found["saving_ns"])
        self.assertGreater(found["evidence"]["most_saving_ns"], 0)


class Libraries(AdviceCase):
    def test_each_gets_its_own_setting(self):
        settings = {
            GENERATE: 'cache_implementation="static"',
            TRAINER: 'torch_compile_mode="reduce-overhead"',
            LIGHTNING: "Give the Trainer torch.compile(model",
        }
        for frame, setting in settings.items():
            with self.subTest(frame[0]):
                others = [other for other in settings.values() if other != setting]
                self.advice(under(frame), [setting], [*others, "torch.cuda.graph"])

    def test_a_users_file_of_such_a_name_is_no_library(self):
        program = under(("my/transformers/trainer.py", 3, "train"))
        self.advice(program, omits=["TrainingArguments"])

    def test_a_static_cache_is_not_offered_twice(self):
        def update(program):
            with program.inside(CACHE):
                program.run("aten::index_copy_", US)

        self.advice(under(GENERATE, update), ["cache is static"], ["cache_implementation"])

    def test_without_stacks_one_line_shows_a_librarys_loop(self):
        program = decoding(lambda program, number: layers(program, 5, 9 + number))
        self.advice(program, ["inside one call", "cache_implementation"], ["torch.cuda.graph"])
        program = decoding(lambda program, _: layers(program, 5))
        self.advice(program, ["inside one call"], ["cache_implementation", "torch.cuda.graph"])

    def test_only_an_optimizer_that_has_the_setting_is_told_of_capturable(self):
        def step(program, file):
            program.loss_and_gradients()
            with program.inside(ADAM[0], library(f"torch/optim/{file}", "step")):
                program.run("aten::_foreach_add_", US, "multi_tensor_apply_kernel")

        self.advice(training(lambda program: step(program, "adam.py"), 60), ["capturable"])
        self.advice(training(lambda program: step(program, "sgd.py"), 60), omits=["capturable"])

    def test_an_optimizer_that_loops_over_tensors_is_fused(self):
        def step(program):
            program.loss_and_gradients()
            with program.inside(library("torch/optim/adam.py", "_single_tensor_adam")):
                program.run("aten::add_", US, ADD.format(0), launches=60)
            program.read()

        self.advice(training(step, 40), ["fused=True"], ["Stack the tensors"])


class Frameworks(AdviceCase):
    def named(self, pattern, file="app.py", products=False):
        def step(program, _):
            kernels(program, pattern, 12, 5)
            kernels(program, GEMM, products, 5)
            program.item(6)

        return steps(100, step, file)

    def test_none_hears_of_anothers_api(self):
        for pattern, file, api in [
            ("stencil_{}", "app.cu", None),
            ("unknown_{}", "app.py", None),
            ("cudapy::__main__::step_{}", "app.py", None),
            ("cupy_add_{}", "app.py", "cupy"),
            ("loop_add_fusion_{}", "app.py", "jax"),
            (ADD, "app.py", "torch"),
        ]:
            with self.subTest(pattern):
                others = [other for other in APIS if other != api]
                self.advice(self.named(pattern, file), [api] if api else [], others)

    def test_cupy_cannot_capture_a_product(self):
        self.advice(self.named("cupy_add_{}"), ["begin_capture"])
        self.advice(self.named("cupy_add_{}", products=True), ["cupy.fuse"], ["begin_capture"])

    def test_cupys_products_stay_when_the_rest_is_merged(self):
        def solver(run):
            def step(program, _):
                for number in range(12):
                    kernels(program, f"cupy_add_{number}_{{}}", run, 5)
                    kernels(program, GEMM.format(f"{number}_{{}}"), 2, 5)
                program.item(6)

            return steps(100, step)

        self.assertFalse(self.advice(solver(1), ["Only 33% of the launches"])["saving_ns"])
        self.assertFalse(self.advice(solver(2), ["Merge the elementwise"])["saving_ns"])
        # Of six launches, two products are left, and a fused call that costs as much as two.
        self.advice(solver(4), ["Merge the elementwise"])
        self.assertAlmostEqual(
            self.predicted_ns(solver(4)) / self.step_ns(solver(4)), 4 / 6, delta=0.05
        )

    def test_a_loop_that_xla_has_compiled_is_not_told_to_be_one_call(self):
        def calls(launches):
            turn = [("host", 10 * US), ("launch", "loop_add_fusion", US, 5)] * launches
            end = ("call", "other", "cuLaunchHostFunc", 3 * US, 5)
            return loop(600 // launches, doing(*turn, end), "a.py")

        self.advice(calls(1), ["one call: jax.lax.scan"], ["jax.jit"])
        self.advice(calls(12), [], ["Make the loop one call"])

    def jax(self, **programs):
        def step(program, _):
            for name, count in programs.items():
                with program.range(f"XlaModule:#hlo_module={name},id=3#", detail="domain=TSL"):
                    kernels(program, name + "_fusion_{}", count, 5)

        return steps(100, step)

    def test_a_jitted_step_is_not_told_to_jit(self):
        self.advice(self.jax(jit_step=12), ["already one", "jax.lax.scan"], ["jax.jit"])
        self.advice(self.jax(jit_step=12, jit_add=1), ["Beside `jit_step`"], ["jax.jit"])
        self.advice(self.named("loop_add_fusion_{}"), ["does not show"], ["jax.jit"])

    def test_single_operations_are(self):
        program = self.jax(**{f"jit_op{number}": 1 for number in range(8)})
        self.advice(program, ["8 small compiled programs", "one jax.jit"])


class NotTheLaunches(AdviceCase):
    def kinds(self, program):
        return [finding["kind"] for finding in self.json(program.rows())["findings"]]

    def test_a_wait_every_few_launches_is_what_starves_the_gpu(self):
        def step(program, _):
            kernels(program, ADD, 7, 5, exec_ns=2 * US, dispatch_ns=10 * US)
            launch(program, GEMM, 6, exec_ns=100 * US, dispatch_ns=10 * US)
            program.item(7)

        self.assertEqual(self.kinds(steps(300, step)), ["frequent_sync"])


class Figures(AdviceCase):
    def test_the_idle_share_is_the_verdicts_despite_a_stall(self):
        def step(program, number):
            program.host(300 * MS * (number == 30))
            kernels(program, "stage_{}", 30, 5, exec_ns=10 * US)
            program.item(6)

        report = self.json(steps(60, step).rows())
        (found,) = (each for each in report["findings"] if each["kind"] == "launch_bound")
        self.assertIn("idle for 61% of a typical step", report["verdict"]["message"])
        self.assertIn("idle 61% of a typical step", found["message"])

    def test_sampling_changes_neither_advice_nor_saving(self):
        whole, sampled = (decoding(lambda program, n: layers(program, 5, 9 + n)) for _ in "ab")
        chance = random.Random(4)
        for row in sampled.calls[200:]:
            if row["kind"] == "kernel" and chance.random() < 0.1:
                row["weight"] = 10
            elif row["kind"] == "kernel":
                row.update(exec_ns=None, gpu_start_ns=None, queue_ns=None)
        found = [self.only("launch_bound", program) for program in (whole, sampled)]
        self.assertEqual(*(each["remedy"].split(" would save")[0] for each in found))
        self.assert_near(*(each["saving_ns"] for each in found))


class Savings(AdviceCase):
    def test_a_graph_pays_for_its_launch_and_its_kernels(self):
        def step(program, fixed):
            if fixed:
                replay(program, 30 * (US + NODE_GAP_NS), 5)
            else:
                kernels(program, "stage_{}", 30, 5, exec_ns=US, dispatch_ns=0)
            program.synchronize(6)

        broken, fixed = (loop(200, lambda program, f=f: step(program, f)) for f in (False, True))
        self.assert_near(self.predicted_ns(broken), self.step_ns(fixed))

    def test_the_sampling_around_a_model_is_not_saved(self):
        def graphed(program, _):
            # Each pair of pointwise kernels has become one, and guards stand for the model's code.
            program.host(105 * US)
            replay(program, 41 * (4 * US + NODE_GAP_NS), 5)

        program = decoding(lambda program, _: layers(program, 5))
        self.assert_near(self.predicted_ns(program), self.step_ns(decoding(graphed)))
        evidence = self.only("launch_bound", program)["evidence"]
        sampling_ns = 60 * 12 * DISPATCH_NS
        self.assertGreater(program.now_ns - evidence["most_saving_ns"], sampling_ns)

    def test_the_programs_own_work_between_steps_stays(self):
        def step(program, _):
            program.host(MS)
            layers(program, 5)
            program.item(6)

        self.assert_near(self.predicted_ns(steps(60, step)), MS + 61 * 4100 + 20 * US)

    def test_a_short_copy_is_not_charged_its_call(self):
        def step(program, _):
            for number in range(30):
                launch(program, f"stage_{number}", 5, exec_ns=3 * US, dispatch_ns=0)
                cells = {"name": "DtoD", "bytes": 8, "stream": 0}
                row = program.call("memcpy", "cudaMemcpyAsync", 9 * US, 5, ["upper_bound"], **cells)
                row.update(gpu_start_ns=row["start_ns"], exec_ns=9 * US, queue_ns=0)
            program.synchronize(6)

        self.assert_near(self.predicted_ns(steps(60, step, "app.cu")), 30 * 4700 + 12 * US, 0.04)

    def test_a_kernel_is_not_charged_our_hold_up(self):
        def step(program, _):
            kernels(program, "stage_{}", 30, 5, exec_ns=3 * US)
            program.calls[-9].update(exec_ns=18 * US, self_ns=15 * US, tags="upper_bound")
            program.synchronize(6)

        self.assert_near(self.predicted_ns(steps(60, step, "app.cu")), 30 * 3100 + 12 * US, 0.07)

    def test_a_hosts_slow_spells_take_nothing_from_the_gpus_work(self):
        def step(program, number):
            kernels(program, "stage_{}", 30, 5, dispatch_ns=(50 if number % 10 > 6 else 20) * US)

        self.assert_near(self.predicted_ns(steps(100, step)), 30 * 4100)

    def test_a_check_that_compiling_skips_breaks_no_graph(self):
        def predicted_ns(file):
            def check(program):
                with program.module("Net"):
                    program.run("aten::sum", US, launches=8)
                    program.read(library(f"transformers/{file}", "check"))

            def step(program):
                with program.inside(GENERATE):
                    check(program)
                    program.model(attention_ns=[US] * 10)
                    program.run("aten::argmax", US)
                    program.read()

            return self.predicted_ns(training(step, 60))

        self.assertLess(predicted_ns("masking_utils.py"), predicted_ns("other.py") - 60 * US)

    def test_a_wide_range_is_told(self):
        self.assertRegex(self.advice(users_model())["remedy"], r"Expect a step of \d.* to \d")

    def test_the_bounds_hold_the_estimate_and_leave_the_gpus_work(self):
        for seed in range(12):
            chance = random.Random(seed)
            exec_ns, count = chance.randint(500, 9000), chance.randint(8, 40)
            pattern, waits = chance.choice([ADD, GEMM, "own_{}"]), chance.random() < 0.5
            program = chance.choice([lambda: Program("app.py"), TorchProgram])()
            for _ in range(50):
                program.host(chance.randint(0, 100 * US))
                kernels(program, pattern, count, 5, exec_ns=exec_ns)
                if waits:
                    program.item(6)
            program.synchronize(7)
            with self.subTest(seed):
                found = self.only("launch_bound", program)
                least, most = (found["evidence"][f"{e}_saving_ns"] for e in ("least", "most"))
                self.assertTrue(0 <= least <= found["saving_ns"] <= most < program.now_ns, found)
                self.assertGreater(program.now_ns - found["saving_ns"], 50 * count * exec_ns)


if __name__ == "__main__":
    main()
