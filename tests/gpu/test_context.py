"""Phases, modules and operators under Hugging Face's Trainer, against torch.profiler."""

import json

from gpu_case import TIMEOUT_S, GpuCase
from harness import SYNCPROF, main

TOLERATED_SHARE, TOLERATED_NS_A_LAUNCH = 0.05, 500


def exec_ns(rows, key="exec"):
    return sum(row[key]["total_ns"] or 0 for row in rows)


class Context(GpuCase):
    def assert_covers(self, what, part_ns, whole_ns, share):
        self.figure(f"{part_ns / whole_ns:.2%} of {what}")
        with self.subTest(what):
            self.assertGreaterEqual(part_ns, share * whole_ns)

    def assert_agrees(self, name, expected_ns, operator):
        actual_ns, launches = operator["step_exec"]["total_ns"], operator["step_operations"]
        self.figure(
            f"{name}: {actual_ns / 1e3:.0f} us a step in {launches} launches, and by "
            f"torch.profiler {expected_ns / 1e3:.0f} us ({actual_ns / expected_ns - 1:+.1%}, "
            f"{(actual_ns - expected_ns) / launches:+.0f} ns a launch)"
        )
        delta = max(TOLERATED_SHARE * expected_ns, TOLERATED_NS_A_LAUNCH * launches)
        self.assertAlmostEqual(actual_ns, expected_ns, delta=delta)

    def test_a_trainers_work_has_its_operator_module_and_phase(self):
        command = self.python_workload("trainer.py", "torch", "transformers", "accelerate")
        # In a run of its own, since torch.profiler slows each launch between our events.
        printed = self.execute(*command, "profile", timeout=TIMEOUT_S).stdout
        expected, _ = json.JSONDecoder().raw_decode(printed, printed.index('{"operators"'))
        self.execute(SYNCPROF, "run", "-o", "trace.csv", "--", *command, timeout=TIMEOUT_S)
        report = json.loads(self.execute(SYNCPROF, "report", "trace.csv", "--format=json").stdout)
        phases, modules, operators = (
            {row["name"]: row for row in report[key]} for key in ("phases", "modules", "operators")
        )

        for name, time_ns in sorted(expected["operators"].items(), key=lambda x: -x[1])[:10]:
            with self.subTest(name):
                self.assert_agrees(name, time_ns, operators[name])

        whole_ns = exec_ns(phases.values())
        self.assert_covers("GPU time has an operator", exec_ns(operators.values()), whole_ns, 0.95)
        phased_ns = whole_ns - exec_ns([phases["other"]])
        self.assert_covers("GPU time has a phase", phased_ns, whole_ns, 0.95)
        roots = [row for row in report["modules"] if not row["depth"]]
        for phase in "forward", "backward":
            part_ns = exec_ns(roots, f"{phase}_exec")
            self.assert_covers(f"{phase} has a module", part_ns, exec_ns([phases[phase]]), 0.9)
        self.assertEqual(
            list(phases), ["data", "forward", "backward", "optimizer", "evaluation", "other"]
        )
        attention = modules["model.layers.*.self_attn"]
        self.assertEqual((attention["class"], attention["layers"]), ("LlamaAttention", 4))


if __name__ == "__main__":
    main()
