"""CUPTI serves one client. Another profiler gets all its records, and events give us our times."""

from gpu_case import PROGRAMS, TIMEOUT_S, GpuCase, find_nsys
from harness import MS, SYNCPROF, Trace, main

ROUNDS = 50


class OtherProfilers(GpuCase):
    timing, may_fall_back = "cupti", True

    def assert_steps_aside(self, framework, modules, kernels_a_step, launch):
        """`launch` is in the name of what each step launches once."""
        command = *self.python_workload("own_profiler.py", *modules), framework
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        alone = self.execute(*command, env=env, timeout=TIMEOUT_S).stdout.split()
        output, trace = self.profile(*command, env=env)
        self.figure(f"it saw {output.split()[:2]} kernels, and alone {alone[:2]}")
        self.assertEqual(int(alone[0]), kernels_a_step * ROUNDS)
        self.assertEqual(output.split(), alone)

        self.assert_nothing_lost(trace)
        self.assertIn("cupti", list(trace.meta), trace.meta.get("lacks"))
        until_ns = int(trace.meta["cupti_until"])
        rows = [row for row in trace.find(kind="kernel") if launch in row.name.lower()]
        self.assertEqual(
            [row.start_ns < until_ns for row in rows], [True] * ROUNDS + [False] * 4 * ROUNDS
        )
        return trace

    def test_torch_profiler_started_in_mid_run(self):
        trace = self.assert_steps_aside("torch", ["torch"], 3, "abs")
        self.assertEqual(len(trace.find(kind="graph")), 5 * ROUNDS)
        self.assertEqual(len(trace.nodes), 2 * ROUNDS)

    def test_jax_profiler_started_in_mid_run(self):
        self.assert_steps_aside("jax", ["jax", "jax_plugins"], 1, "add")

    def test_under_nsys_events_give_the_times_and_we_say_so(self):
        if not find_nsys():
            self.skipTest("nsys is not installed")
        nsys = find_nsys(), "profile", "-t", "cuda", "-s", "none", "-o", "nsys"
        ours = SYNCPROF, "run", "-o", "trace.csv", self.built(PROGRAMS / "hazards"), "marks"
        # The copy inside Nsight Compute collects, and then cannot make its report.
        done = self.execute(*nsys, *ours, status=None)
        trace = Trace(self.folder / "trace.csv")
        self.assertNotIn("cupti", list(trace.meta))
        (why,) = (row.detail for row in trace.rows if row.name == "lacks" and "CUPTI" in row.detail)
        self.figure(why)
        self.assertIn(why, " ".join((done.stdout + done.stderr).split()))
        self.assert_nothing_lost(trace)
        times_ns = [row.exec_ns for row in trace.find(kind="kernel", name="hang")]
        self.assertEqual(len(times_ns), 10)
        self.assertGreater(min(times_ns), 4.9 * MS)


if __name__ == "__main__":
    main()
