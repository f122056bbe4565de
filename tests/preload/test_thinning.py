"""Events are left out where they would slow the program, and only there."""

import ctypes
import json
import random
import sys
import time
from statistics import median

from fake_case import FakeCase
from fake_cuda import Cuda, compute, writer_in_step
from harness import MS, SYNCPROF, US, main

TOLERATED_SLOWDOWN = 1.15


def run_steps(cu, step, count=16, pause_ns=0):
    """Prints each step's time."""
    with writer_in_step():
        for _ in range(count):
            began_ns = time.monotonic_ns()
            step()
            cu.cuCtxSynchronize()
            print(time.monotonic_ns() - began_ns)
            compute(pause_ns)


def chains():
    """Each chain follows an ordinary launch, and a long kernel ends the step."""
    overlap, length, names, duration_us, *pause_ms = map(int, sys.argv[1:])
    cu = Cuda().start()
    cu.variable("dependent_overlap").value = overlap
    head, other = cu.kernel("head"), cu.kernel("other")
    links = [cu.kernel(f"link{i}") for i in range(names)]

    def step():
        for _ in range(400 // length):
            cu.launch(head, duration_us * US)
            for i in range(length):
                cu.dependent_launch(links[i % names], duration_us * US)
        cu.launch(other, 200 * US)

    run_steps(cu, step, pause_ns=sum(pause_ms) * MS)


def crowd():
    """Some streams of a pool of 32 are kept busy."""
    busy, names, rounds, blocks = map(int, sys.argv[1:])
    cu = Cuda().start()
    cu.variable("events_fence_connections", ctypes.c_bool).value = True
    kernels = [cu.kernel(f"work{i}") for i in range(names)]
    streams = [cu.stream() for _ in range(32)]
    for stream in streams:
        cu.launch(kernels[0], US, stream)

    def step():
        for _ in range(rounds):
            for i, stream in enumerate(streams[:busy]):
                cu.launch(kernels[i % names], 500 * US, stream, blocks=blocks)

    run_steps(cu, step)


class ThinningCase(FakeCase):
    def run_with(self, program, *arguments, sample=1):
        """Its trace, and its steps' times."""
        env = {"SYNCPROF_SAMPLE": sample, "SYNCPROF_OUTPUT": "trace.csv"}
        trace = self.profile(program, *arguments, env=env)
        return trace, [int(line) for line in self.done.stdout.split()]

    def report(self, trace):
        return json.loads(self.execute(SYNCPROF, "report", trace.path, "--format=json").stdout)

    def unharmed(self, program, *arguments, sample=1):
        _, plain_ns = self.run_with(program, *arguments, sample=0)
        trace, steps_ns = self.run_with(program, *arguments, sample=sample)
        self.assertLess(median(steps_ns), TOLERATED_SLOWDOWN * median(plain_ns), arguments)
        return trace, steps_ns

    def untimed(self, trace, **cells):
        return [row for row in trace.find(kind="kernel", **cells) if row.exec_ns is None]

    def assert_warns(self, report, count, words):
        (warning,) = (each for each in report["warnings"] if each["kind"] == "thinned")
        self.assertEqual(warning["count"], count)
        self.assertIn(words, warning["message"])
        self.assertIn("syncprof run --timing cupti -- ", warning["message"])


class Chains(ThinningCase):
    def test_a_chain_keeps_its_overlap_and_adds_up_to_the_time_it_took(self):
        trace, steps_ns = self.unharmed(chains, 8, 400, 1, 50)
        untimed, report = self.untimed(trace), self.report(trace)
        self.assertIn("execution at least ", self.done.stderr)
        self.assertEqual({row.details.get("spares") for row in untimed}, {"chain"})
        self.assertTrue(all("thinned" in row.tags for row in untimed))
        self.assertEqual(self.untimed(trace, name="other"), [])
        self.assert_warns(report, len(untimed), "a chain of dependent launches")
        total = report["totals"]["kernel_exec"]
        self.assertEqual((total["estimated"], total["unmeasured"]), (True, len(untimed)))
        self.assertAlmostEqual(total["total_ns"] / sum(steps_ns), 0.97, delta=0.03)
        self.assertTrue(report["verdict"]["estimated"])
        self.assertEqual(report["verdict"]["steady_kind"], "gpu-bound")

    def test_chains_of_any_length_and_any_kernels(self):
        choose = random.Random(19)
        for length in 1, 3, 10, 100:
            names, duration_us = choose.randint(1, min(length, 20)), choose.randint(40, 200)
            trace, steps_ns = self.unharmed(
                chains, choose.randint(2, 8), length, names, duration_us
            )
            self.assertLess(self.report(trace)["totals"]["kernel_exec"]["total_ns"], sum(steps_ns))

    def test_a_link_is_not_said_to_run_with_no_kernel_beside_it(self):
        for overlap, expected in (1, True), (2, False):
            findings = self.report(self.run_with(chains, overlap, 400, 1, 200)[0])["findings"]
            self.assertEqual("small_grid" in [each["kind"] for each in findings], expected)

    def test_pauses_between_steps_do_not_hide_the_harm(self):
        for pause_ms in 5, 300:
            self.unharmed(chains, 8, 400, 1, 50, pause_ms)
            self.unharmed(chains, 4, 3, 2, 20, pause_ms)

    def test_sampled_chains_are_thinned_too(self):
        for sample in 10, "auto":
            self.unharmed(chains, 8, 400, 1, 50, sample=sample)

    def test_a_chain_that_does_not_overlap_loses_only_its_trials(self):
        trace, _ = self.unharmed(chains, 1, 400, 1, 100)
        self.assertLess(len(self.untimed(trace)), 50)
        self.assertFalse(self.report(trace)["verdict"]["estimated"])

    def test_dependent_launches_that_cost_little_are_all_timed(self):
        def program():
            cu = Cuda().start()
            cu.variable("dependent_overlap").value = 8
            large, small = cu.kernel("large"), cu.kernel("small")

            def pairs_among_long_kernels():
                for _ in range(50):
                    cu.launch(large, 200 * US)
                    cu.dependent_launch(small, 4 * US)

            def slow_host():
                for _ in range(50):
                    cu.dependent_launch(large, 20 * US)
                    compute(30 * US)

            run_steps(cu, lambda: (pairs_among_long_kernels(), cu.cuCtxSynchronize(), slow_host()))

        self.assertEqual(self.untimed(self.run_with(program)[0]), [])

    def test_where_no_overlap_is_possible_there_is_no_trial(self):
        def program():
            cu = Cuda().start()
            small, wide, event = cu.kernel("small"), cu.kernel("wide"), cu.event()

            def step():
                for _ in range(50):
                    cu.dependent_launch(small, 200 * US)
                    cu.cuEventRecord(event, 0)
                for _ in range(50):
                    cu.dependent_launch(wide, 200 * US, blocks=10**6)

            run_steps(cu, step)

        self.assertEqual(self.untimed(self.run_with(program)[0]), [])

    def test_timing_resumes_when_the_chain_stops_overlapping(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()

            def step():
                overlap = cu.variable("dependent_overlap")
                overlap.value = 8 if time.monotonic_ns() < until_ns else 1
                for _ in range(400):
                    cu.dependent_launch(kernel, 100 * US)

            until_ns = time.monotonic_ns() + 120 * MS
            run_steps(cu, step, 24)

        trace, _ = self.run_with(program)
        self.assertGreater(len(self.untimed(trace)), 2000)
        last = trace.find(kind="kernel")[-1600:]
        self.assertLess(sum(row.exec_ns is None for row in last), 20)


class Crowds(ThinningCase):
    def test_many_streams_run_side_by_side_and_add_up_to_their_work(self):
        trace, steps_ns = self.unharmed(crowd, 16, 1, 20, 1)
        untimed, report = self.untimed(trace), self.report(trace)
        self.assertEqual({row.details.get("spares") for row in untimed}, {"streams"})
        self.assert_warns(report, len(untimed), "more busy streams than hardware connections")
        total = report["totals"]["kernel_exec"]
        self.assertTrue(total["estimated"])
        self.assertAlmostEqual(total["total_ns"] / (16 * sum(steps_ns)), 0.95, delta=0.05)
        self.assert_near(report["kernels"][0]["steady"]["exec"]["median_ns"], 500 * US)

    def test_any_number_of_streams_and_kernels(self):
        for busy, names, rounds in (9, 1, 20), (12, 12, 5), (16, 16, 1), (32, 3, 10):
            self.unharmed(crowd, busy, names, rounds, 1)

    def test_few_busy_streams_of_a_pool_are_all_timed(self):
        self.assertEqual(self.untimed(self.unharmed(crowd, 8, 1, 20, 1)[0]), [])

    def test_streams_that_are_filled_one_after_another_take_turns_anyway(self):
        def program():
            cu = Cuda().start()
            kernel, streams = cu.kernel(), [cu.stream() for _ in range(16)]
            run_steps(
                cu, lambda: [cu.launch(kernel, 500 * US, s) for s in streams for _ in range(20)]
            )

        self.assertEqual(self.untimed(self.run_with(program)[0]), [])

    def test_kernels_that_fill_the_gpu_take_turns_anyway(self):
        self.assertEqual(self.untimed(self.run_with(crowd, 16, 1, 5, 100_000)[0]), [])

    def test_timing_resumes_when_the_crowd_has_gone(self):
        def program():
            cu = Cuda().start()
            kernel, streams = cu.kernel(), [cu.stream() for _ in range(16)]

            phases = iter([streams * 10] * 4 + [streams[:1] * 100] * 4)

            def step():
                for stream in next(phases):
                    cu.launch(kernel, 500 * US, stream)

            run_steps(cu, step, 8)

        kernels = self.run_with(program)[0].find(kind="kernel")
        self.assertTrue(all("thinned" in row.tags for row in kernels[480:640]))
        self.assertFalse(any("thinned" in row.tags for row in kernels[-300:]))


if __name__ == "__main__":
    main()
