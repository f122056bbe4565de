"""What the library records of a long job, in bursts and parts, is what the report reads."""

import json
import sys

from fake_case import FakeCase
from fake_cuda import Cuda, writer_in_step
from harness import MS, SYNCPROF, main

KERNELS = 12
STEP_NS = 12 * MS


def training():
    """From the step in its second argument on, one kernel takes as long again as a step."""
    cu = Cuda().start()
    kernels = [cu.kernel(f"layer_{number}") for number in range(KERNELS)]
    with writer_in_step(10 * MS):
        for step in range(int(sys.argv[1])):
            for number, kernel in enumerate(kernels):
                is_slow = number == 7 and step >= int(sys.argv[2])
                cu.launch(kernel, MS + STEP_NS * is_slow)
            cu.cuCtxSynchronize()


class LongJob(FakeCase):
    def report(self, name, steps, slow_from, **settings):
        (self.folder / name).mkdir()
        env = {f"SYNCPROF_{key.upper()}": value for key, value in settings.items()}
        self.run_program(training, steps, slow_from, env=env | {"SYNCPROF_OUTPUT": f"{name}/t.csv"})
        return json.loads(self.execute(SYNCPROF, "report", name, "--format=json").stdout)

    def assert_whole_steps(self, report):
        self.assertEqual({row["launches"] for row in report["steps"]}, {KERNELS})
        self.assertEqual({row["slow"] for row in report["steps"]}, {False})

    def test_parts_give_the_steps_and_sums_of_one_file(self):
        one, parts = self.report("one", 240, 999), self.report("parts", 240, 999, keep="1M")
        self.assertGreater(parts["traces"][0]["last_part"], 2)
        self.assertEqual(parts["warnings"], [])
        self.assertEqual(parts["verdict"]["steps"], 240)
        self.assert_near(parts["verdict"]["step_ns"], one["verdict"]["step_ns"])
        self.assertEqual(*(each["totals"]["steady_launches"] for each in (one, parts)))
        for path in sorted((self.folder / "parts").iterdir())[1:-1]:
            alone = json.loads(self.execute(SYNCPROF, "report", path, "--format=json").stdout)
            self.assert_whole_steps(alone)
            self.assertEqual([each["kind"] for each in alone["warnings"]], ["parts"])

    def test_run_reports_the_parts_as_one_trace(self):
        command = *self.command(training), 240, 999
        done = self.execute(
            SYNCPROF, "run", "--keep=1M", "-o", "t.csv", *command, env=self.environment()
        )
        self.assertGreater(len(self.traces()), 2)
        self.assertRegex(done.stdout, r"(?m)^Steps +240, ")
        self.assertNotIn("Warning", done.stdout)

    def test_a_slowdown_is_found_in_the_bursts_that_are_kept(self):
        report = self.report("job", 2000, 1850, every="400ms", duration="200ms", keep="1M")
        self.assertGreater(report["traces"][0]["first_part"], 1)
        self.assertEqual([each["kind"] for each in report["warnings"]], ["parts", "window"])
        self.assertEqual({row["launches"] for row in report["steps"]}, {KERNELS})
        self.assertEqual({row["stage"] for row in report["steps"]}, {"steady"})
        found, *others = report["findings"]
        self.assertEqual(found["kind"], "slowdown")
        self.assertRegex(
            found["message"], r"`layer_7` .* from (1\.00 ms|99\d us) a step to 13\.0 ms"
        )
        self.assertNotIn("slow_step", [each["kind"] for each in others])
        self.assertAlmostEqual(found["evidence"]["before_ns"], STEP_NS, delta=MS)
        self.assertAlmostEqual(found["evidence"]["after_ns"], 2 * STEP_NS, delta=MS)


if __name__ == "__main__":
    main()
