"""Programs that interposers are known to break do exactly what they do without the profiler."""

import sys

from causality import impossible_times
from gpu_case import PROGRAMS, TIMEOUT_S, GpuCase, work_rows
from harness import LIBRARY, SYNCPROF, Trace, main


class UnharmedCase(GpuCase):
    def compare(self, *command, status=0):
        """Returns the traces, in order of pid. Apart from our own lines, the output must agree."""
        plain = self.execute(*command, status=status, timeout=TIMEOUT_S)
        env = {"LD_PRELOAD": LIBRARY, "SYNCPROF_CLOCKS": 1}
        profiled = self.execute(*command, env=env, status=status, timeout=TIMEOUT_S)
        self.assertTrue(plain.stdout)
        self.assertEqual(profiled.stdout, plain.stdout)
        theirs = [line for line in profiled.stderr.splitlines() if not line.startswith("syncprof:")]
        self.assertEqual(len(theirs), len(plain.stderr.splitlines()), profiled.stderr)
        self.execute(SYNCPROF, "report", *self.folder.glob("*.csv"))
        traces = sorted(map(Trace, self.folder.glob("*.csv")), key=lambda trace: trace.rows[0].pid)
        for trace in traces:
            self.assertIn("end", trace.meta)
            self.assertEqual(impossible_times(trace)[:3], [])
        self.figure(f"{plain.stdout!r}; calls {[len(trace.calls) for trace in traces]}")
        return traces

    def launches(self, trace, name):
        return [row for row in work_rows(trace) if name in row.name]


class Native(UnharmedCase):
    def scenario(self, name):
        return self.compare(self.built(PROGRAMS / "hazards"), name)

    def test_capture_on_some_threads_while_others_launch(self):
        (trace,) = self.scenario("capture")
        self.assert_nothing_lost(trace, is_crowded=True)
        self.assertEqual(len(self.launches(trace, "add_one")), 1 + 2 * 6 * 2000)
        self.assertEqual(len(trace.find(kind="graph")), 5 * 50)
        self.assertEqual(sum("captured" in row.tags for row in trace.find(kind="kernel")), 10 * 50)

    def test_thousands_of_threads_and_streams_64_at_a_time(self):
        (trace,) = self.scenario("threads")
        self.assert_nothing_lost(trace, is_crowded=True)
        self.assertEqual(len(self.launches(trace, "add_one")), 1 + 32 * 64 * 20)

    def test_reset(self):
        (trace,) = self.scenario("reset")
        self.assert_nothing_lost(trace)
        self.assertEqual(len(self.launches(trace, "hang")), 3)

    def test_fork(self):
        parent, early_child = self.scenario("fork")
        for trace, launches in (parent, 2), (early_child, 1):
            self.assert_nothing_lost(trace)
            self.assertEqual(len(self.launches(trace, "add_one")), launches)

    def test_the_last_error_and_a_device_side_assert(self):
        (trace,) = self.scenario("errors")
        self.assertEqual(trace.find(kind="sync")[-1].details, {"error": "710"})
        self.assertEqual([row.exec_ns for row in self.launches(trace, "asserts")], [None])

    def test_a_library_that_goes_past_the_hooks_is_reported(self):
        library = str(self.built(PROGRAMS / "hazards_library"))
        for script, expected in [
            (f"CDLL({library!r}, RTLD_DEEPBIND).run_scenario(b'marks', b'')", "no call was seen"),
            ("CDLL('libcuda.so.1')", r"\A\Z"),
            ("CDLL('libcuda.so.1'); CDLL('libnvidia-ml.so.1').nvmlInit_v2()", r"\A\Z"),
        ]:
            script = f"from ctypes import CDLL; from os import RTLD_DEEPBIND; {script}"
            done = self.execute(sys.executable, "-c", script, env={"LD_PRELOAD": LIBRARY})
            self.assertRegex(done.stderr, expected)


class PyTorch(UnharmedCase):
    def scenario(self, name, **options):
        return self.compare(*self.python_workload("torch_hazards.py", "torch"), name, **options)

    def test_a_one_rank_nccl_all_reduce(self):
        (trace,) = self.scenario("all_reduce")
        self.assert_nothing_lost(trace)
        self.assertGreaterEqual(len(self.launches(trace, "Reduce")), 50)

    def test_beside_torch_profiler(self):
        self.may_fall_back = True
        (trace,) = self.scenario("beside_torch_profiler")
        self.assert_nothing_lost(trace)
        self.assertEqual(len(self.launches(trace, "add")), 100)

    def test_three_kinds_of_worker_and_a_data_loader(self):
        traces = self.scenario("workers")
        self.assertEqual([len(self.launches(t, "_add")) for t in traces], [32, 101, 102, 103])

    def test_a_pool_that_terminates_its_workers(self):
        command = self.python_workload("torch_hazards.py", "torch")
        self.execute(*command, "pool", env={"LD_PRELOAD": LIBRARY}, timeout=TIMEOUT_S)
        rows = [self.launches(Trace(path), "_add") for path in self.folder.glob("*.csv")]
        self.assertEqual(sum(row.exec_ns is not None for each in rows for row in each), 8 * 100)

    def test_lightning_and_its_side_processes(self):
        command = self.python_workload("lightning_fit.py", "lightning")
        done = self.execute(SYNCPROF, "run", "--", *command, timeout=TIMEOUT_S)
        self.assertRegex(done.stderr, r"wrote \d{3,} calls")
        self.assertNotIn("no call was seen", done.stderr)
        self.assertNotIn("Ranks", self.execute(SYNCPROF, "report", ".").stdout)

    def test_a_device_side_assert(self):
        (trace,) = self.scenario("device_assert", status=5)
        self.assertIn("710", [row.details.get("error") for row in trace.calls])


if __name__ == "__main__":
    main()
