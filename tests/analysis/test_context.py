"""Phases, modules and operators: in the tables, the first screen, the findings and the diff."""

import csv
import io
import json
import random

import harness
from diff_case import DiffCase
from diff_case import training as plain_training
from harness import MS, US
from program import CALL_NS
from torch_program import (
    ADAM,
    BACKWARD,
    LAYERS,
    LOADER,
    TorchProgram,
    by_name,
    library,
    total,
    training,
)

TABLES = "phases", "modules", "operators"
FORWARD_NS, BACKWARD_NS = LAYERS * 14 * US, LAYERS * 24 * US


class ContextCase(DiffCase):
    def table(self, name, program, *options):
        return by_name(self.json(program.rows(), *options)[name])

    def phases_of(self, operator, program):
        """Those in which it has calls."""
        rows = self.table("phases", program, "--name", operator)
        return {name for name, row in rows.items() if row["count"]}

    def with_probe(self, probe):
        """The phases of `probe`'s calls, which come at the end of each step."""

        def step(program):
            program.train_step()
            probe(program)

        return self.phases_of("probe", training(step))


class Phases(ContextCase):
    def test_a_training_step_has_its_phases_in_order(self):
        phases = self.table("phases", training())
        self.assertEqual(list(phases), ["data", "forward", "backward", "optimizer", "other"])
        times = [total(phases[name], "step_exec") for name in ("forward", "backward", "optimizer")]
        self.assertEqual(times, [FORWARD_NS + 3 * US, BACKWARD_NS, 7 * US])
        self.assert_has(phases["backward"], count=20 * 3 * LAYERS, step_operations=3 * LAYERS)
        self.assert_near(phases["backward"]["step_host_ns"], 3 * LAYERS * (20 * US + CALL_NS))

    def test_the_frames_around_a_call_settle_its_phase(self):
        scaler = "torch/amp/grad_scaler.py"
        cases = [
            ("optimizer", [library("torch/nn/utils/clip_grad.py", "clip_grad_norm_")]),
            ("optimizer", [library(scaler, "unscale_")]),
            ("other", [library(scaler, "scale")]),
            ("optimizer", [ADAM[0], ("lion.py", 3, "step")]),
            ("optimizer", [*BACKWARD, ("hooks.py", 3, "hook"), *ADAM]),
            ("backward", [*BACKWARD, library("torch/nn/modules/module.py", "_call_impl")]),
            ("data", [LOADER, library("torch/nn/modules/module.py", "_call_impl")]),
            ("other", [library("torch/autograd/function.py", "apply")]),
            ("other", [("mine/torch/optim/adam.py", 3, "step")]),
        ]
        for phase, frames in cases:

            def probe(program, frames=frames):
                with program.inside(*frames, no_grad=True):
                    program.run("probe", US)

            with self.subTest(frames):
                self.assertEqual(self.with_probe(probe), {phase})

    def test_a_closure_is_not_the_optimizers(self):
        def step(program):
            with program.inside(*ADAM, library("lightning/precision.py", "_wrap")):
                program.upload()
                program.loss_and_gradients()
            program.optimize()

        plain, closed = (self.table("phases", each) for each in (training(), training(step)))
        for name in "data", "forward", "backward", "optimizer":
            self.assertEqual(total(closed[name]), total(plain[name]), name)

    def test_a_model_without_modules_has_a_forward_pass(self):
        def step(program):
            program.upload()
            program.run("aten::matmul", 30 * US)
            program.read()
            program.backward()
            program.optimize()
            program.run("aten::add_", US)

        program = training(step)
        self.assertEqual(self.phases_of("aten::matmul", program), {"forward"})
        self.assertEqual(self.phases_of("aten::add_", program), {"other"})
        self.assertEqual(self.phases_of("_local_scalar", program), {"other"})

    def test_moving_weights_is_not_loading_data(self):
        def probe(program):
            with program.inside(library("torch/nn/modules/module.py", "_apply")):
                program.upload()
                program.run("probe", US)

        self.assertEqual(self.with_probe(probe), {"other"})
        plain = self.table("phases", training())["data"]["count"]
        self.assertEqual(self.table("phases", training(step_3=probe))["data"]["count"], plain)

    def test_evaluation_is_between_or_after_the_steps(self):
        program = training(step_10=TorchProgram.evaluate, step_20=TorchProgram.evaluate)
        phases = self.table("phases", program)
        self.assertEqual(total(phases["evaluation"]), 2 * 30 * (FORWARD_NS + 2 * US))
        self.assertEqual(total(phases["forward"]), 20 * (FORWARD_NS + 3 * US))
        self.assertEqual(phases["evaluation"]["step_operations"], 0)

    def test_no_grad_alone_is_not_evaluation(self):
        def distil(program):
            program.upload()
            with program.having(no_grad=True):
                program.model("Teacher")
            program.loss_and_gradients()
            program.optimize()

        for step in distil, lambda program: program.evaluate(1):
            phases = self.table("phases", training(step))
            self.assertNotIn("evaluation", phases)
            self.assertGreaterEqual(total(phases["forward"]), 20 * FORWARD_NS)


class HostTime(ContextCase):
    def stalling(self, stall):
        def step(program):
            stall(program)
            program.loss_and_gradients()
            program.optimize()

        return self.json(training(step).rows())

    def test_a_stall_is_not_charged_to_what_follows_it(self):
        report, plain = self.stalling(lambda p: p.host(30 * MS)), self.stalling(lambda p: None)
        for table in "operators", "modules":
            for name, row in by_name(report[table]).items():
                self.assertLessEqual(row["host_ns"], by_name(plain[table])[name]["host_ns"], name)
        self.assert_near(by_name(report["phases"])["other"]["step_host_ns"], 30 * MS)

    def test_a_stall_that_was_seen_in_the_loader_is_the_data_phases(self):
        report = self.stalling(lambda p: p.pause("asleep", 30 * MS, 9, (LOADER,)))
        self.assert_near(by_name(report["phases"])["data"]["step_host_ns"], 30 * MS)

    def test_host_code_within_a_module_is_its_own_and_no_operators(self):
        def step(program):
            with program.module("Net"):
                with program.module("Linear", "a"):
                    program.run("aten::mm", 10 * US)
                with program.module("Linear", "b"):
                    program.run("aten::addmm", 10 * US, dispatch_ns=5 * MS)
            program.backward()
            program.optimize()

        report = self.json(training(step).rows())
        modules, operators = by_name(report["modules"]), by_name(report["operators"])
        self.assert_near(modules["Net"]["step_forward_host_ns"], 5 * MS)
        self.assertEqual(modules["b"]["step_host_ns"], CALL_NS)
        self.assertEqual(operators["aten::addmm"]["step_host_ns"], CALL_NS)

    def test_waiting_and_start_up_are_apart(self):
        def step(program):
            program.run("aten::mm", 5 * MS)
            program.read()

        operators = self.table("operators", training(step))
        item = operators["aten::_local_scalar_dense"]
        self.assert_near(total(item, "step_waiting"), 5 * MS)
        self.assert_has(item, count=20, step_waits=1)
        self.assertLess(item["step_host_ns"], 20 * US)
        self.assertEqual(operators["aten::mm"]["startup_ns"], CALL_NS)


class Tables(ContextCase):
    def test_an_operator_has_its_own_work_and_counts_its_runs(self):
        operators = self.table("operators", training())
        self.assertNotIn("aten::linear", operators)
        self.assertEqual(next(iter(operators)), "aten::bmm")
        self.assert_has(
            operators["aten::bmm"], count=20 * 2 * LAYERS, step_count=6, step_operations=9
        )
        self.assertEqual(total(operators["aten::mm"]), 20 * 2 * LAYERS * 4 * US)

    def test_modules_are_a_tree_with_layers_folded(self):
        modules = self.table("modules", training())
        self.assertEqual(list(modules), ["Net", "layers.*", "layers.*.self_attn", "layers.*.mlp"])
        attention = modules["layers.*.self_attn"]
        self.assert_has(attention, **{"class": "Attention"}, depth=2, layers=LAYERS, largest=None)
        passes = [total(attention, f"step_{key}_exec") for key in ("forward", "backward")]
        self.assertEqual(passes, [LAYERS * 10 * US, LAYERS * 20 * US])
        self.assertEqual(total(modules["Net"], "step_exec"), FORWARD_NS + BACKWARD_NS)
        text = self.text(training().rows(), "--table=modules")
        self.assertRegex(text, r"\n    layers\.\* \(Block\) x3 .*\n      self_attn \(Attention\) ")

    def test_a_layer_unlike_the_others_is_named_and_can_be_chosen(self):
        program = training(lambda p: p.train_step(attention_ns=(US, 90 * US, US)))
        self.assertRegex(self.table("modules", program)["layers.*"]["largest"], r"^layers\.1 \(9")
        chosen = self.table("modules", program, "--name=layers.1.self_attn")
        self.assertEqual(total(chosen["layers.1.self_attn"], "step_exec"), 270 * US)

    def test_a_cut_tree_keeps_its_largest_branches(self):
        text = self.text(training().rows(), "--table=modules", "--limit=3")
        self.assertIn("self_attn", text)
        self.assertNotIn("mlp", text)

    def test_the_first_screen_tells_a_step_by_its_phases(self):
        line = r"data 1\d\d us \(GPU 5\.\d+ us\) \| forward 1\d\d us \(GPU 45\.0 us\)"
        self.assertRegex(self.text(training().rows()).split("Findings")[0], line)
        markdown = self.text(training().rows(), "--format=markdown")
        for part in "**Phases", "## Modules, a step", "## Operators, a step":
            self.assertIn(part, markdown)

    def test_it_does_not_if_most_work_has_no_phase(self):
        def step(program):
            program.train_step()
            program.run("replay", 5 * MS)

        self.assertNotIn("forward", self.text(training(step).rows()).split("Findings")[0])

    def test_without_steps_the_figures_are_of_the_whole_run(self):
        program = TorchProgram()
        program.evaluate(1)
        forward = self.table("phases", program)["forward"]
        self.assertEqual((forward["step_host_ns"], total(forward, "step_exec")), (None, None))
        self.assertRegex(self.text(program.rows(), "--table=phases"), r"Phases +launches")

    def test_several_traces_are_summed_and_a_step_is_one_traces(self):
        one = self.table("operators", training())["aten::mm"]
        printed = self.report(self.side(training(), training()), "--format=json").stdout
        two = by_name(json.loads(printed)["operators"])["aten::mm"]
        self.assertEqual(total(two), 2 * total(one))
        self.assertEqual(two["step_exec"], one["step_exec"])

    def test_sampled_times_are_marked_as_estimates(self):
        rows = training().rows()
        for i, row in enumerate(row for row in rows if row.get("name") == "gemm_False"):
            row.update({"exec_ns": None, "gpu_start_ns": None} if i % 2 else {"weight": 2})
        product = by_name(self.json(rows)["operators"])["aten::mm"]
        self.assert_has(product["exec"], total_ns=20 * 2 * LAYERS * 4 * US, estimated=True)
        self.assertRegex(self.text(rows), r"forward [^|]*\(GPU ~")
        table = csv.DictReader(io.StringIO(self.text(rows, "--format=csv", "--table=operators")))
        self.assertIn("step_exec_ns=estimated", by_name(table)["aten::mm"]["doubts"])

    def test_they_are_empty_without_a_framework(self):
        bare = TorchProgram()
        bare.copy("HtoD", 1 << 20, 3)
        bare.launch("scale", MS, 4)
        for program in plain_training(), bare:
            report = self.json(program.rows())
            self.assertEqual([report[table] for table in TABLES], [[], [], []])

    def test_record_function_reads_as_any_range(self):
        def step(program):
            with program.range("my block", 9, detail="domain=record_function"):
                program.train_step()

        self.assertRegex(self.text(training(step).rows()), r"\nRanges .*\n  my block +20 ")


class Xla(ContextCase):
    def report_of(self, thunks):
        def step(program):
            with program.range("XlaModule:#hlo_module=jit_step,program_id=3#", detail="domain=TSL"):
                for number, (thunk, exec_ns) in enumerate(thunks):
                    with program.range(f"Thunk:#{thunk}", detail="domain=TSL"):
                        program.launch(f"kernel_{number}", exec_ns, 9)
                        program.launch("tail", US, 9)
            program.item(10)

        report = self.json(training(step).rows())
        return ({n: total(r, "step_exec") for n, r in by_name(report[t]).items()} for t in TABLES)

    def test_its_names_give_phases_scopes_and_operators(self):
        phases, modules, operators = self.report_of(
            [
                ("name=jit(step)/jvp(LM)/Block_0,hlo_op=gemm.1,unique_hlo_op_id=1#", 9 * US),
                ("name=jit(step)/jvp(LM)/Block_1,hlo_op=gemm.2#", 9 * US),
                ("name=jit(step)/transpose(jvp(LM))/Block_1,hlo_op=gemm.3#", 29 * US),
                ("name=jit(step),hlo_op=loop_add_fusion.4#", 6 * US),
            ]
        )
        self.assertEqual(phases, {"forward": 20 * US, "backward": 30 * US, "other": 10 * US})
        self.assertEqual(modules, {"jit_step": 57 * US, "LM": 50 * US, "LM.Block_*": 50 * US})
        self.assertEqual(operators, {"gemm": 50 * US, "loop_add_fusion": 7 * US})

    def test_nothing_is_made_of_a_name_that_was_cut_short(self):
        _, modules, operators = self.report_of(
            [("name=jit(step)/jvp(LM)/Blo", 9 * US), ("name=jit(step)/jvp(LM),hlo_op=ge", 9 * US)]
        )
        self.assertEqual((list(modules), operators), (["jit_step", "LM"], {}))


class Findings(ContextCase):
    def test_launch_bound_names_the_module(self):
        found = self.only("launch_bound", training(steps=60))
        self.assert_has(found, site="train.py:9", module="layers.*", **{"class": "Block"})
        self.assertIn("is in `layers.*` (Block)", found["message"])

    def test_waits_behind_one_site_are_told_apart_by_their_library_lines(self):
        generated = "<string>", 1, "wrapper"

        def step(program):
            program.run("aten::mm", 8 * MS)
            with program.module("Net"):
                program.read(library("zoo/masks.py", "all_ones", 31), generated)
            program.run("aten::bmm", 4 * MS)
            program.read(library("zoo/trainer.py", "log", 52), library("torch/_tensor.py", "f"))

        report = self.json(training(step).rows())
        found = [each for each in report["findings"] if each["kind"] == "hidden_sync"]
        self.assertEqual(
            [(f["site"], f["library_site"], f["module"], f["count"]) for f in found],
            [
                ("train.py:9", "zoo/masks.py:31", "Net", 20),
                ("train.py:9", "zoo/trainer.py:52", None, 20),
            ],
        )
        self.assertIn("made at zoo/masks.py:31: `aten::_local_scalar_dense`", found[0]["message"])
        self.assertEqual([site["site"] for site in report["sites"]], ["train.py:9", "train.py:1"])

    def test_waits_that_must_go_together_list_their_library_lines(self):
        def step(program):
            program.run("aten::mm", MS)
            program.read(library("zoo/a.py", "check", 1))
            program.read(library("zoo/b.py", "log", 2))
            program.host(MS)

        message = self.only("frequent_sync", training(step))["message"]
        self.assertRegex(message, r"^Calls at `zoo/b.py:2` \(\d+%\) and `zoo/a.py:1` ")

    def test_the_users_own_call_has_no_library_line(self):
        def step(program):
            program.run("aten::mm", 8 * MS)
            program.read(library("zoo/trainer.py", "fit"), ("callback.py", 4, "on_step"))

        self.assertIsNone(self.only("hidden_sync", training(step))["library_site"])

    def test_a_diff_says_where_a_changed_kernel_comes_from(self):
        def side(exec_ns):
            return training(lambda p: p.train_step(attention_ns=(exec_ns,) * LAYERS))

        diff = self.compare(side(MS), side(2 * MS))
        for causes in diff["causes"], diff["by_step"]["causes"]:
            self.assertEqual(
                causes[0]["origin"],
                {"operator": "aten::bmm", "module": "layers.*.self_attn"}
                | {"class": "Attention", "phase": "backward"},
            )
            self.assertIn("(Attention), in the backward phase.", causes[0]["message"])


def random_training(rng):
    moves = [
        *(TorchProgram.upload, TorchProgram.model, TorchProgram.backward, TorchProgram.optimize),
        *(TorchProgram.read, lambda p: p.evaluate(2), lambda p: p.run("aten::add", 9 * US)),
        lambda p: p.host(rng.randrange(3 * MS)),
        lambda p: p.pause("running", rng.randrange(1, 3 * MS), 9, rng.choice([ADAM, (LOADER,)])),
    ]
    chosen = [TorchProgram.model, *rng.choices(moves, k=rng.randint(1, 8))]
    return training(lambda p: [move(p) for move in chosen], rng.randint(1, 12))


class Properties(ContextCase):
    def assert_adds_up(self, report):
        totals, phases = report["totals"], report["phases"]
        exec_ns = total(totals, "kernel_exec") + total(totals, "copy_exec")
        self.assertEqual(sum(map(total, phases)), exec_ns)
        self.assertEqual(sum(total(p, "waiting") for p in phases), total(totals, "waiting"))
        self.assertEqual(sum(p["count"] for p in phases), sum(c["count"] for c in report["calls"]))
        host_ns = sum(phase["host_ns"] for phase in phases)
        self.assertLessEqual(host_ns + total(totals, "waiting"), totals["wall_ns"])
        roots = [module for module in report["modules"] if not module["depth"]]
        for parts in report["operators"], roots:
            self.assertLessEqual(sum(map(total, parts)), exec_ns)
            self.assertLessEqual(sum(part["host_ns"] for part in parts), host_ns)
        around = []
        for module in report["modules"]:
            around[module["depth"] :] = [module]
            self.assertLessEqual(total(module), min(map(total, around)))
            self.assertLessEqual(module["host_ns"], min(each["host_ns"] for each in around))

    def test_phases_add_up(self):
        for seed in range(25):
            with self.subTest(seed):
                self.assert_adds_up(self.json(random_training(random.Random(seed)).rows()))

    def test_the_phases_of_a_host_bound_step_are_its_time(self):
        report = self.json(training().rows())
        host_ns = sum(phase["step_host_ns"] for phase in report["phases"])
        self.assert_near(host_ns, report["verdict"]["step_ns"])

    def test_the_order_of_rows_does_not_matter(self):
        first, *middle, last = rows = training(step_10=TorchProgram.evaluate).rows()
        random.Random(0).shuffle(middle)
        before, after = self.json(rows), self.json([first, *middle, last])
        for table in TABLES:
            self.assertEqual(after[table], before[table])

    def test_lost_frames_lose_no_time(self):
        for seed in range(15):
            rng = random.Random(seed)
            rows = [
                row
                for row in training().rows()
                if row.get("name") not in ("frame", "file", "call_context") or rng.random() > 0.2
            ]
            with self.subTest(seed):
                self.assert_adds_up(self.json(rows))


if __name__ == "__main__":
    harness.main()
