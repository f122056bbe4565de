"""`diff --fail-above` fails on a regression, and on nothing else."""

import harness
from diff_case import DiffCase, training
from harness import MS
from program import Program


class Gates(DiffCase):
    def results(self, *arguments, status):
        return [gate["result"] for gate in self.compare(*arguments, status=status)["gates"]]

    def test_the_limit(self):
        old, new = self.runs(), self.runs(project_ns=1.1 * MS)
        self.assertEqual(self.results(old, new, status=0), [])
        self.assertEqual(self.results(old, new, "--fail-above", "5", status=1), ["failed"])
        self.assertEqual(self.results(old, new, "--fail-above", "10%", status=0), ["passed"])
        self.assertEqual(self.results(new, old, "--fail-above", "0", status=0), ["passed"])

    def test_noise_does_not_fail(self):
        old = self.side(*map(training, [1, 1.3, 0.8]))
        new = self.side(*map(training, [1.1, 1.5, 0.9]))
        self.assertEqual(self.results(old, new, "--fail-above=5", status=0), ["inconclusive"])
        self.assertRegex(self.diff(old, new).stdout, r"Typical step .* ~ .*% to .*% +0\.\d+\n")

    def test_noisy_but_unchanged_runs_seldom_trip_it(self):
        def tripped():
            sides = (self.runs(noise=0.08, steps=3) for _ in range(2))
            return self.compare(*sides)["verdict"]["kind"] == "slower"

        self.assertLessEqual(sum(tripped() for _ in range(60)), 3)

    def test_one_run_a_side_goes_by_the_limit_alone(self):
        sides = self.side(training()), self.side(training(1.06))
        done = self.diff(*sides, "--fail-above=5", status=1)
        self.assertRegex(
            done.stdout, r"(?s)FAILED.*times are unconfirmed.*limits\s+alone.*\+5\.\d%\?"
        )
        diff = self.compare(*sides, "--fail-above=7")
        self.assert_has(diff["gates"][0], result="passed", p=None, low_percent=None)
        self.assertFalse(self.compare(self.runs(), sides[1])["confirmed"])

    def test_counts(self):
        old, waits, launches = self.runs(2), self.runs(2, wait=True), self.runs(2, chunks=7)
        gates = "--per=step", "--fail-above=waits=0", "--fail-above=launches=50"
        self.assertEqual(self.results(old, launches, *gates, status=0), ["passed"] * 2)
        self.diff(old, launches, "--per=step", "--fail-above=launches=49.9", status=1)
        failed, passed = self.compare(old, waits, *gates, status=1)["gates"]
        self.assert_has(failed, metric="waits", old=0, new=1, change_percent=None, result="failed")
        self.assert_has(passed, metric="launches", result="passed")

    def test_a_wait_counts_once_whether_or_not_it_had_to_wait(self):
        def program(exec_ns):
            program = Program()
            for _ in range(10):
                program.launch("a", exec_ns, 5)
                program.host(MS)
                program.item(6)
                program.copy("DtoH", 1 << 20, 7)
                program.call("sync", "cudaStreamQuery", 1000, 8, ["poll"])
            return program

        self.assert_has(
            self.compare(program(1000), program(2 * MS))["totals"]["waits"], old=20, new=20
        )

    def test_kernels(self):
        old, new = self.runs(), self.runs(project_ns=1.1 * MS)
        self.assertEqual(
            self.results(old, new, "--fail-above=kernel:BLEND=2", status=0), ["passed"]
        )
        gates = self.compare(old, new, "--fail-above=kernel:*=5", status=1)["gates"]
        self.assertEqual([g["result"] for g in gates], ["failed", "passed", "passed"])
        self.assert_has(gates[0], metric="kernel", name="project", limit_percent=5)

    def test_a_limits_gates_are_corrected_together_and_loosen_no_other(self):
        sides = self.runs(noise=0.02), self.runs(noise=0.02, project_ns=1.1 * MS)
        limits = "50", "kernel:project=50", "kernel:*=50"
        diff = self.compare(*sides, *(f"--fail-above={limit}" for limit in limits))
        steady, alone, _, among_three, _ = (gate["p"] for gate in diff["gates"])
        self.assertEqual(steady, self.compare(*sides)["totals"]["steady"]["p"])
        self.assertAlmostEqual(among_three / alone, 3)

    def test_a_gate_with_nothing_to_look_at_is_an_error(self):
        whole, untimed = self.side(training()), training()
        for row in untimed.calls:
            row.update(exec_ns=None, bytes=None)
        for side, gate, cause in [
            (whole, "kernel:absent=5", "no kernel with that in its name"),
            (self.side(untimed), "gpu_busy=5", "no GPU times"),
            (self.side(untimed), "bytes=5", "copies with no size"),
            (self.side(training().rows()[:90]), "5", "was cut short"),
            (self.side(Program()), "5", "gave the GPU no work"),
            (whole, "outside=5", "needs --per"),
            (whole, "speed=5", "unknown metric 'speed'"),
            *(
                (whole, bad, "takes a percentage")
                for bad in ("-5", "five", "5x", "nan", "1e3", "wall=")
            ),
        ]:
            with self.subTest(gate):
                done = self.diff(whole, side, f"--fail-above={gate}", status=2)
                self.assertIn(cause, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_a_failure_is_heard_when_the_diff_goes_to_a_file(self):
        sides = self.runs(), self.runs(wait=True)
        done = self.diff(*sides, "--fail-above=5", "--format=markdown", "-o", "diff.md", status=1)
        self.assertRegex(done.stderr, r"^syncprof: failed: steady went from .* limit of \+5%\.\n$")
        self.assertIn("**Gate failed:**", (self.folder / "diff.md").read_text())
        self.diff(*sides, "--fail-above=5", "-o", "/dev/full", status=2)


if __name__ == "__main__":
    harness.main()
