"""The advice benchmark's scorer and recorder, without a GPU."""

import contextlib
import io
import json
import shutil
from dataclasses import replace
from unittest import mock

import harness
from advice import cases, record, score, tables
from advice.cases import Case, Recording, Truth
from harness import ROOT, SYNCPROF

PROGRAM = Recording("app", "reports/app.py", cases.JAX)
RECOMPILES = Truth(("slow_step",), "compile", ("shape",))
CASE = Case("app", "reports", PROGRAM, PROGRAM.fixed(), RECOMPILES, ("warm up",), ("pad",))


def finding(**more):
    plain = {"kind": "slow_step", "cause": "compile", "site": "app.py:7", "saving_ns": None}
    return plain | {"message": "It compiled.", "remedy": "Fix the shape.", "evidence": {}} | more


def outcome(*findings, screen="", kind="gpu-bound", step_ns=10, loop_ns=1000):
    printed = {"file": "app.py", "lines": [7], "step_ns": step_ns, "loop_ns": loop_ns}
    verdict = {"kind": kind, "message": "GPU-bound.", "step_ns": 10}
    return score.Outcome(printed, {"verdict": verdict, "findings": list(findings)}, screen)


def passes(broken, fixed, case=CASE):
    return tables.judge(case, lambda each: broken if each == case.program else fixed)[0]


class Scoring(harness.Case):
    def test_the_truth_needs_its_kind_cause_line_and_words(self):
        self.assertEqual(score.place_of(RECOMPILES, outcome(finding())), 1)
        for wrong in (
            {"kind": "host_gap"},
            {"cause": None},
            {"site": "app.py:70"},
            {"site": "myapp.py:7"},
            {"site": None, "message": "The stopwatch at app.py:8-9"},
            {"remedy": "Wait."},
        ):
            self.assertIsNone(score.place_of(RECOMPILES, outcome(finding(**wrong))), wrong)
        around = finding(site="app.py:5", message="The stopwatch at app.py:5-9")
        self.assertEqual(score.place_of(RECOMPILES, outcome(around)), 1)

    def test_it_passes_first_second_or_in_the_verdict(self):
        other = finding(kind="host_gap")
        self.assertTrue(passes(outcome(other, finding()), outcome(other)))
        self.assertFalse(passes(outcome(other, other, finding()), outcome()))
        self.assertFalse(passes(outcome(), outcome()))
        in_verdict = replace(CASE, truth=replace(RECOMPILES, verdict="GPU-bound"))
        self.assertTrue(passes(outcome(), outcome(), in_verdict))

    def test_a_false_statement_fails(self):
        for screen in "warm up first", "use torch.compile", "it is short of memory":
            self.assertFalse(passes(outcome(finding(), screen=screen), outcome()), screen)
        self.assertTrue(passes(outcome(finding(), screen="pad it under jax.jit"), outcome()))

    def test_the_fixed_form_loses_the_finding_and_its_remedy(self):
        moved = outcome(finding(site="app.py:9", remedy="Wait."))
        self.assertFalse(passes(outcome(finding()), moved))
        self.assertTrue(passes(outcome(finding()), moved, replace(CASE, partly_fixed=True)))
        self.assertFalse(passes(outcome(finding()), outcome(screen="pad the batch")))

    def test_sampling_must_not_change_the_opening(self):
        case = replace(CASE, fixed=None, same_as=PROGRAM.fixed())
        self.assertTrue(passes(outcome(finding()), outcome(finding()), case))
        self.assertFalse(passes(outcome(finding()), outcome(finding(), kind="host-bound"), case))
        self.assertFalse(passes(outcome(finding()), outcome(finding(kind="warmup")), case))

    def test_only_a_positive_saving_is_advice_to_a_healthy_program(self):
        findings = finding(), finding(saving_ns=0), finding(kind="host_gap", saving_ns=1)
        self.assertEqual(score.advice_with_saving(outcome(*findings)), ["host_gap"])

    def test_a_saving_in_the_step_is_a_share_of_the_programs_own_step(self):
        bounds = {"least_saving_ns": 300, "most_saving_ns": 900}
        before = outcome(finding(saving_ns=600, step_saving_ns=6, evidence=bounds), step_ns=100)
        made = score.predict(RECOMPILES, before, outcome(step_ns=50))
        self.assertEqual(made, score.Prediction("step", 100, 40, 50, (10, 70)))
        self.assertAlmostEqual(made.error, -0.2)
        self.assertTrue(made.is_in_range)
        self.assertFalse(score.predict(RECOMPILES, before, outcome(step_ns=71)).is_in_range)

    def test_any_other_saving_comes_off_the_loop(self):
        made = score.predict(RECOMPILES, outcome(finding(saving_ns=600)), outcome(loop_ns=200))
        self.assertEqual(made, score.Prediction("loop", 1000, 400, 200, None))
        self.assertIsNone(score.predict(RECOMPILES, outcome(finding()), outcome()))
        self.assertEqual(
            tables.errors_text([made, None, replace(made, fixed_ns=400)]),
            "2 of 3 predicted, 1 within 30%, median error 50%, worst 100%",
        )

    def test_a_kept_folder_is_scored_with_the_real_command(self):
        printed = {"file": "q3_tiny_launches.cu", "lines": [47]}
        tiny = Recording("tiny", "reports/tiny.cu", cases.CUDA)
        for name, sample in ("tiny", ""), ("tiny-fixed", "_fixed"):
            trace = ROOT / "samples" / "traces" / f"q3_tiny_launches{sample}.csv"
            shutil.copy(trace, self.folder / f"{name}.csv")
            (self.folder / f"{name}.json").write_text(json.dumps(printed))
        some = [
            cases.faulty(tiny, Truth(("launch_bound",)), saves=False),
            Case("unhealthy", "healthy", tiny),
            CASE,
        ]
        with contextlib.redirect_stdout(io.StringIO()) as text:
            self.assertEqual(tables.print_all(some, self.folder, SYNCPROF), ["app"])
        self.assertIn("| tiny | finding 1 |  | loses it | yes |", text.getvalue())
        self.assertEqual(
            text.getvalue().splitlines()[-1],
            "Score: true advice for reports 1 of 1; healthy programs left alone 0 of 1; "
            "not recorded: app.",
        )

    def test_each_case_has_its_program_its_line_and_its_place_in_the_docs(self):
        docs = (ROOT / "docs" / "internals" / "advice.md").read_text()
        self.assertEqual(len({case.name for case in cases.CASES}), len(cases.CASES))
        for case in cases.CASES:
            lines = record.lines_to_blame(case.program)["lines"]
            self.assertTrue(lines or not case.truth, case.name)
            self.assertIn(f"`{case.name}`", docs)


WAITER = """import sys, time
from measure import report, start
start()
with open(sys.argv[1], "a", buffering=1) as turns:
    print("begin", sys.argv[2], file=turns)
    time.sleep(float(sys.argv[3]))  # CAUSE
    print("end", sys.argv[2], file=turns)
report(6, [1, 1, 4])
"""


class Recorder(harness.Case):
    def test_programs_take_turns_and_only_those_that_succeed_have_a_result(self):
        launcher, turns, kept = (self.folder / name for name in ("launcher", "turns", "kept"))
        launcher.write_text('#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"\n')
        launcher.chmod(0o755)
        (self.folder / "waiter.py").write_text(WAITER)
        shutil.copy(cases.SOURCES / "measure.py", self.folder)
        plan = ("a", "0.3", 60), ("fails", "soon", 60), ("hangs", "600", 2), ("b", "0", 60)
        queue = [
            Recording(name, "waiter.py", cases.CUDA, (turns, name, sleep_s), timeout_s=timeout_s)
            for name, sleep_s, timeout_s in plan
        ]
        patch = mock.patch.multiple(
            record, SYNCPROF=launcher, SOURCES=self.folder, IMPORTING_AHEAD=3
        )
        with patch, contextlib.redirect_stderr(io.StringIO()) as log:
            record.record_all(queue, kept)
        order = ["begin a", "end a", "begin fails", "begin hangs", "begin b", "end b"]
        self.assertEqual(turns.read_text().splitlines(), order)
        self.assertIn("fails: exit status 1\nhangs: stopped after 2 s\n", log.getvalue())
        self.assertEqual(sorted(path.stem for path in kept.glob("*.json")), ["a", "b"])
        self.assertEqual(
            json.loads((kept / "a.json").read_text()),
            {"loop_ns": 6e9, "steps": 3, "step_ns": 1e9, "file": "waiter.py", "lines": [6]},
        )


if __name__ == "__main__":
    harness.main()
