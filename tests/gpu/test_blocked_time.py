"""A call that waits for earlier GPU work has that wait in blocked_ns."""

from statistics import median

from gpu_case import spread
from harness import MS, US, main
from spin_case import DELAY_NS, SpinCase


class BlockedTime(SpinCase):
    def assert_each_delay_blocks(self, trace, rows):
        self.assertEqual(len(rows), len(trace.find(kind="kernel", name="delay")), rows[:10])
        blocked = [row.blocked_ns for row in rows]
        self.assertNotIn(None, blocked)
        calls = [row.api_ns for row in rows]
        self.figure(f"blocked {spread(blocked, MS)} ms of api {spread(calls, MS)} ms")
        self.assertAlmostEqual(median(blocked), DELAY_NS, delta=500 * US)
        for row in rows:
            self.assertLessEqual(row.blocked_ns, row.api_ns, row)

    def assert_synchronize_blocks(self, scenario):
        trace, _ = self.run_scenario(scenario)
        rows = trace.find(kind="sync")
        # The scenario synchronizes twice in a row. The second call has nothing to wait for.
        self.assert_each_delay_blocks(trace, rows[0::2])
        self.assertLess(median(row.blocked_ns for row in rows[1::2]), 10 * US)

    def assert_spin_is_one_row(self, scenario):
        trace, printed = self.run_scenario(scenario)
        rows = trace.find(kind="sync")
        self.assert_each_delay_blocks(trace, rows)
        self.assertTrue(all("poll" in row.tags for row in rows))
        self.assertEqual([int(row.details["polls"]) for row in rows], printed["polls"])

    def test_free(self):
        trace, _ = self.run_scenario("free")
        self.assert_each_delay_blocks(trace, trace.find(kind="memory", api="cuMemFree"))

    def test_device_synchronize(self):
        self.assert_synchronize_blocks("device_synchronize")

    def test_the_primary_context_waits_for_a_green_one(self):
        self.assert_synchronize_blocks("green_context")

    def test_an_asynchronous_copy_within_the_host(self):
        trace, _ = self.run_scenario("host_to_host")
        self.assert_each_delay_blocks(trace, trace.find(name="HtoH"))

    def test_stream_synchronize(self):
        self.assert_synchronize_blocks("stream_synchronize")

    def test_event_synchronize(self):
        self.assert_synchronize_blocks("event_synchronize")

    def test_stream_query_spin(self):
        self.assert_spin_is_one_row("stream_query")

    def test_event_query_spin(self):
        self.assert_spin_is_one_row("event_query")

    def test_full_launch_queue(self):
        trace, printed = self.run_scenario("full_queue")
        rows = trace.find(kind="kernel")
        self.assertEqual(len(rows), len(printed["spun_ns"]))
        stalled = [row for row in rows if "queue_full" in row.tags]
        self.assertTrue(stalled, f"api {spread([row.api_ns for row in rows], US)} us")
        overheads = [row.api_ns - row.blocked_ns for row in stalled]
        blocked_ns = sum(row.blocked_ns for row in stalled)
        overhead_ns = sum(row.api_ns - (row.blocked_ns or 0) for row in rows)
        self.figure(
            f"{len(stalled)} of {len(rows)} launches stalled for {blocked_ns / MS:.1f} ms in all,"
            f" their overhead {spread(overheads, US, 1)} us;"
            f" overhead of all launches {overhead_ns / MS:.1f} ms"
        )
        # The queue holds at most about half of the 2,000 launches, so the loop waits for the
        # other half to run: 100 ms. None of that may pass for the cost of launching.
        self.assertGreater(blocked_ns, 50 * MS)
        self.assertGreaterEqual(min(overheads), 0)
        self.assertLess(median(overheads), 25 * US)
        self.assertLess(overhead_ns, 25 * US * len(rows))


if __name__ == "__main__":
    main()
