"""Contexts in real PyTorch, with each interpreter that SYNCPROF_TEST_TORCH_PYTHONS names."""

import functools
import json
import os
import unittest
from collections import defaultdict
from pathlib import Path

from harness import LIBRARY, ROOT, main
from site_case import SOURCES
from stacks import StackCase

PYTHONS = os.environ.get("SYNCPROF_TEST_TORCH_PYTHONS", "").split()
MARK = "test::mark"
ENGINE = "autograd::engine::evaluate_function: "


def layer(index, model="Net"):
    return f"{model}/layers.{index}:Block/attention:Attention"


def with_every_torch(test):
    @functools.wraps(test)
    def run(self):
        for self.python in PYTHONS:
            with self.subTest(python=self.python):
                test(self)

    return run


@unittest.skipUnless(PYTHONS, "SYNCPROF_TEST_TORCH_PYTHONS is not set")
class Torch(StackCase):
    runs = {}

    def run_torch(self, name, **env):
        """Sets `calls` by label, and gives what the program told. Tests share a run."""
        key = self.python, name, *env.items()
        if key not in self.runs:
            env = {
                "LD_PRELOAD": LIBRARY,
                "PYTHONDONTWRITEBYTECODE": "",
                "TORCHINDUCTOR_CACHE_DIR": self.folder / "torchinductor_cache",
                "TORCHINDUCTOR_COMPILE_THREADS": 1,
                "OMP_NUM_THREADS": 1,
            } | env
            output = self.profile(self.python, SOURCES / name, env=env, timeout=500)
            self.runs[key] = json.loads(output), self.trace, self.stacks, self.syncs
        told, self.trace, self.stacks, syncs = self.runs[key]
        self.assertEqual(len(syncs), len(told["labels"]))
        self.calls = defaultdict(list)
        for label, row in zip(told["labels"], syncs):
            self.calls[label].append(row)
        return told

    def operators(self, label):
        return [self.stacks.operators(row) for row in self.calls[label]]

    def modules(self, label):
        return [self.stacks.modules(row) for row in self.calls[label]]

    def flags(self, label, flag):
        return [flag in self.stacks.context(row) for row in self.calls[label]]

    def assert_layers(self, name, forward, backward, model="Net"):
        for index in range(2):
            self.assertEqual(self.modules(f"{name} {index}"), [layer(index, model)] * forward)
            self.assertEqual(self.modules(f"{name} {index} back"), [layer(index, model)] * backward)

    @with_every_torch
    def test_its_headers_agree_with_ours(self):
        ask = "import importlib.util; print(importlib.util.find_spec('torch').origin)"
        include = Path(self.execute(self.python, "-c", ask).stdout).parent / "include"
        in_conda = Path(self.python).parents[1] / "include"
        self.execute(
            *(os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", "-fno-access-control"),
            *("-w", "-I", ROOT, "-I", include, "-I", in_conda, SOURCES / "torch_layout.cpp"),
        )

    @with_every_torch
    def test_operators_nest_and_end_even_by_an_exception(self):
        self.run_torch("torch_contexts.py")
        self.assertEqual([lack for lack in self.stacks.lacks if "system calls" not in lack], [])
        self.assertEqual(self.operators("outer") + self.operators("outer again"), [[MARK]] * 2)
        self.assertEqual(self.operators("inner"), [[MARK, MARK]])
        self.assertEqual(self.operators("function"), [["Function"]])
        self.assertEqual(
            self.operators("function back"), [[ENGINE + "FunctionBackward", "FunctionBackward"]]
        )
        self.assertEqual(self.operators("fails"), [[MARK]] * 20)
        self.assertEqual(self.operators("outside") + self.operators("after failing"), [[]] * 2)
        again = [self.flags(label, "again") for label in ("outer", "inner", "outer again")]
        self.assertEqual(again, [[False], [False], [True]])

    @with_every_torch
    def test_backward_work_has_the_module_of_its_forward(self):
        self.run_torch("torch_contexts.py")
        self.assert_layers("plain", 2, 2)
        self.assert_layers("kept", 1, 2)
        self.assert_layers("first", 1, 1)
        self.assert_layers("second", 1, 1, "Other")
        self.assertEqual(self.modules("function") + self.modules("function back"), ["Custom"] * 2)
        self.assertEqual(self.modules("gradient"), ["Net/layers.1:Block/linear:Linear"])
        self.assertEqual(self.modules("outside") + self.modules("after failing"), [""] * 2)

    @with_every_torch
    def test_a_recomputation_counts_with_the_node_that_asks_for_it(self):
        self.run_torch("torch_contexts.py")
        for index in range(2):
            linear = f"Net/layers.{index}:Block/linear:Linear"
            self.assertEqual(self.modules(f"recomputed {index}"), [layer(index)])
            self.assertEqual(self.modules(f"recomputed {index} back"), [layer(index)])
            self.assertEqual(self.modules(f"before {index}"), [linear] * 2)
            self.assertEqual(self.modules(f"reentrant {index}"), [layer(index), "Net"])
            self.assertEqual(self.modules(f"reentrant {index} back"), ["Net"])

    @with_every_torch
    def test_no_grad(self):
        self.run_torch("torch_contexts.py")
        self.assert_layers("quiet", 1, 0)
        self.assertEqual(self.flags("quiet 0", "no_grad"), [True])
        self.assertEqual(self.flags("outside", "no_grad"), [False])

    @with_every_torch
    def test_only_the_users_record_functions_are_ranges(self):
        self.run_torch("torch_contexts.py")
        ranges = {row.id: row for row in self.trace.find(kind="range")}
        names = {None: None} | {row.id: row.name for row in ranges.values()}
        self.assertEqual(
            [(row.name, names[row.range], row.details["domain"]) for row in ranges.values()],
            [
                ("step", None, "record_function"),
                ("part", "step", "record_function"),
                ("decorated", "step", "record_function"),
            ],
        )
        labels = "in step", "in part", "decorated", "optimizer", "after step"
        self.assertEqual(
            [names[self.calls[label][0].range] for label in labels],
            ["step", "part", "decorated", "step", None],
        )

    @with_every_torch
    def test_a_window_that_opens_after_warm_up_and_again(self):
        self.run_torch("torch_window.py", SYNCPROF_WINDOW="profiler")
        self.assertEqual([nest[:1] for nest in self.operators("net 0")], [[MARK]] * 2)
        self.assert_layers("net", 2, 2)

    @with_every_torch
    def test_auto_sampling_gives_the_same_contexts_though_it_rests(self):
        def contexts(sample):
            self.run_torch("torch_steps.py", SYNCPROF_SAMPLE=sample)
            return {label: (self.operators(label), self.modules(label)) for label in self.calls}

        self.assertEqual(contexts("auto"), contexts(1))
        self.assert_layers("net", 601, 601)

    @with_every_torch
    def test_results_calls_and_torch_profilers_events_are_the_same_on_and_off(self):
        off = self.run_torch("torch_results.py", SYNCPROF_CONTEXT=0, SYNCPROF_IDLE=0)
        self.assertEqual(self.run_torch("torch_results.py"), off)
        self.assertIn(MARK, [event[0] for event in off["events"]])
        for name in "eager", "forked", "profiled":
            self.assert_layers(name, 2, 2)
        for label in "compiled 0", "compiled 1 back":
            self.assertEqual([nest[-1:] for nest in self.operators(label)], [[MARK]] * 2)


if __name__ == "__main__":
    main()
