"""SYNCPROF_EVERY records a burst at set times of day, and nothing between them."""

import random
import sys
from datetime import datetime

from fake_case import FakeCase
from fake_cuda import SECOND, Cuda, writer_in_step
from harness import MS, SYNCPROF, main

LATE_NS = 21 * MS  # the writer's sleep, and the step during which it wakes


def steps_of_10_ms():
    cu = Cuda().start()
    kernel = cu.kernel()
    with writer_in_step():
        for _ in range(int(sys.argv[1])):
            cu.launch(kernel, 10 * MS)
            cu.cuCtxSynchronize()


class Bursts(FakeCase):
    def record(self, steps, **settings):
        """The windows that closed, in nanoseconds since the epoch."""
        env = {f"SYNCPROF_{key.upper()}": value for key, value in settings.items()}
        self.trace = self.profile(steps_of_10_ms, steps, env={"SYNCPROF_OUTPUT": "t.csv"} | env)
        seconds, fraction = self.trace.meta["origin"].rstrip("Z").split(".")
        self.origin_ns = int(datetime.fromisoformat(f"{seconds}+00:00").timestamp()) * SECOND
        self.origin_ns += int(fraction.ljust(9, "0"))
        self.openings, closings = (
            [self.origin_ns + int(row.detail) for row in self.trace.rows if row.name == name]
            for name in ("window_open", "window_close")
        )
        return list(zip(self.openings, closings))

    def test_bursts_keep_to_the_time_of_day_whenever_the_process_began(self):
        for seed in range(3):
            chance = random.Random(seed)
            every_ns, duration_ns = chance.randrange(300, 500) * MS, chance.randrange(60, 200) * MS
            with self.subTest(every_ns=every_ns, duration_ns=duration_ns):
                bursts = self.record(300, every=f"{every_ns}ns", duration=f"{duration_ns}ns")
                turns = [opened_ns // every_ns for opened_ns, _ in bursts]
                self.assertEqual(turns[1:], list(range(turns[1], turns[1] + len(turns) - 1)))
                self.assertGreaterEqual(len(bursts), 3 * SECOND // every_ns - 1)
                for opened_ns, closed_ns in bursts[2:]:  # the program starts up in the first
                    self.assertIn(opened_ns % every_ns, range(LATE_NS))
                    self.assertIn(closed_ns % every_ns - duration_ns, range(LATE_NS))
                spans = [*bursts, *((ns, ns + duration_ns) for ns in self.openings[len(bursts) :])]
                for row in self.trace.find(kind="kernel"):
                    self.assertTrue(any(a <= self.origin_ns + row.start_ns <= b for a, b in spans))
                    self.assert_near(row.exec_ns, 10 * MS)
                self.assertEqual(self.trace.meta["every_ns"], str(every_ns))

    def test_the_usual_duration_leaves_most_of_the_time_unrecorded(self):
        for every, duration_ns in ("60s", 2 * SECOND), ("1s", 200 * MS):
            self.record(1, every=every)
            self.assertEqual(self.trace.meta["duration_ns"], str(duration_ns))

    def test_none_comes_within_the_delay(self):
        self.record(200, every="200ms", duration="50ms", delay="1s")
        self.assertIn(self.openings[0] - self.origin_ns, range(SECOND, 1200 * MS))

    def test_a_program_that_ends_before_the_first_says_so(self):
        self.assertEqual(self.record(1, every="100000h", duration="1s"), [])
        self.assertIn("ended before the first burst was due", self.done.stderr)

    def test_settings_that_rule_bursts_out_are_named(self):
        for settings, cause in (
            ({"every": "1s", "duration": "1s"}, "the duration of a burst must be shorter"),
            ({"every": "5ms"}, "it must be at least 100ms"),
            ({"every": "1s", "duration": "5ms"}, "a burst must last at least 20ms"),
            ({"every": "1s", "window": "profiler"}, "a window already says when to record"),
        ):
            with self.subTest(cause):
                self.record(1, **settings)
                self.assertIn(f"ignoring SYNCPROF_EVERY: {cause}", self.done.stderr)
                self.assertNotIn("every_ns", self.trace.meta)
                flags = (f"--{key}={value}" for key, value in settings.items())
                done = self.execute(SYNCPROF, "run", *flags, "true", status=125)
                self.assertIn(f"--every cannot be used: {cause}", done.stderr)


if __name__ == "__main__":
    main()
