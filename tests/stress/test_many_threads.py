"""Random calls from many threads: the rows equal the calls, in flat memory."""

import os
import statistics
import subprocess
from collections import defaultdict

from causality import impossible_times
from harness import LIBRARY, SANITIZERS, SYNCPROF, Trace, full_environment, main, skip_under
from stress_case import CUPTI, PROGRAMS, SEED, StressCase

MIB = 1 << 20
# A sanitizer makes each call several times slower.
LONG_RUN_CALLS = 500_000 if SANITIZERS else 10_000_000
SHORT_RUN_CALLS = 100_000 if SANITIZERS else 300_000
# A third of them are more than the buffers hold.
UNPACED_CALLS = 500_000 if SANITIZERS else 1_000_000
# Pools and heaps keep their largest size, so memory can step up whenever the writer is held up for
# longer than before. A leak shows instead in every stretch of the run, so the median one is judged.
STRETCHES = 20
# Pools settle by up to half of this, until about 20 million calls. Less is for ASan's leak check.
MOST_BYTES_PER_CALL = 0.08
MOST_RESIDENT_BYTES = 64 * MIB


class Printout:
    """What many_threads or count_rows printed. `tallies` has the sums of tally.h, by thread and
    function. A thread's id can come round again, so those with the same one are added up."""

    def __init__(self, text):
        self.tallies, self.meta, self.counts, self.resident = {}, {}, {}, []
        for line in text.splitlines():
            what, key, rest = line.split(" ", 2)
            if what == "calls":
                api, *sums = rest.split()
                before = self.tallies.get((key, api), [0] * len(sums))
                self.tallies[key, api] = [old + int(new) for old, new in zip(before, sums)]
            elif what == "meta":
                self.meta[key] = rest
            elif what == "count":
                self.counts[key] = int(rest)
            else:
                self.resident.append(int(rest))
        self.by_api = defaultdict(int)
        for (_, api), sums in self.tallies.items():
            self.by_api[api] += sums[0]
        self.calls = sum(self.by_api.values())
        self.ranges = self.by_api["nvtxRangePush"] + self.by_api["nvtxRangeStart"]
        self.threads = len({tid for tid, _ in self.tallies})


class ManyThreads(StressCase):
    def stress(self, calls, pace="paced", env=None, keep_trace=False):
        """Gives what the program made and what its trace says, which goes through a pipe."""
        (self.folder / "progress").unlink(missing_ok=True)
        from_program, to_reader = os.pipe()
        script = ("tee trace.csv |" if keep_trace else "exec") + ' "$0" progress >read.txt'
        env = {"SYNCPROF_OUTPUT": f"/dev/fd/{to_reader}", "SYNCPROF_QUIET": 1} | (env or {})
        with subprocess.Popen(
            ["sh", "-c", script, PROGRAMS / "count_rows"],
            cwd=self.folder,
            env=full_environment(None),
            stdin=from_program,
        ) as reader:
            os.close(from_program)
            try:
                done = self.execute(
                    *(PROGRAMS / "many_threads", "progress", SEED, calls, pace),
                    env=self.environment(env),
                    pass_fds=[to_reader],
                    timeout=None,
                )
            except BaseException:
                reader.kill()
                raise
            finally:
                os.close(to_reader)
        self.assertEqual(reader.returncode, 0)
        made, read = Printout(done.stdout), Printout((self.folder / "read.txt").read_text())
        self.assertGreater(made.calls, calls)
        self.assertIn("end", read.meta, done.stderr)
        self.assertEqual((int(read.meta["rows"]), read.counts["failed"]), (read.counts["rows"], 0))
        return made, read

    def assert_exact(self, made, read):
        keys = made.tallies.keys() | read.tallies.keys()
        pairs = {key: (made.tallies.get(key), read.tallies.get(key)) for key in sorted(keys)}
        self.assertEqual([item for item in pairs.items() if item[1][0] != item[1][1]][:5], [])
        dropped = {key: value for key, value in read.meta.items() if key.startswith("dropped_")}
        self.assertEqual(dropped, dict.fromkeys(dropped.keys() | {"dropped_rows"}, "0"))

    def test_ten_million_calls_are_exact_in_flat_memory(self):
        made, read = self.stress(LONG_RUN_CALLS)
        self.assert_exact(made, read)
        self.assertEqual(read.counts["untimed"], 0)
        self.assertGreater(made.threads, LONG_RUN_CALLS // 4000)
        sizes = read.resident[:: len(read.resident) // STRETCHES or 1]
        growth = statistics.median(after - before for before, after in zip(sizes, sizes[1:]))
        bytes_per_call = growth * len(sizes) / made.calls
        self.show(
            f"{made.calls:,} calls from {made.threads:,} thread ids in "
            f"{made.by_api['cuCtxCreate'] + 2} contexts; {bytes_per_call:.3f} bytes kept a call; "
            f"resident MiB: {' '.join(f'{size / MIB:.1f}' for size in sizes)}"
        )
        # A sanitizer holds on to freed memory, and to its record of each thread.
        if not SANITIZERS:
            self.assertLess(bytes_per_call, MOST_BYTES_PER_CALL)
            self.assertLess(max(read.resident), MOST_RESIDENT_BYTES)

    def test_the_product_reads_such_a_trace_and_its_times_are_possible(self):
        made, read = self.stress(SHORT_RUN_CALLS // 3, keep_trace=True)
        self.assert_exact(made, read)
        self.execute(SYNCPROF, "report", "trace.csv")
        trace = Trace(self.folder / "trace.csv")
        # A row does not say whose legacy stream it means, or which context it waited for.
        trace.calls = [r for r in trace.calls if r.stream or "Event" in r.api and r.stream is None]
        self.assertGreater(len(trace.calls), made.calls // 2)
        self.assertEqual(impossible_times(trace)[:3], [])

    def test_a_handle_that_passes_between_threads_is_a_new_stream_each_time(self):
        self.execute(PROGRAMS / "handed_on", env=self.environment())
        launches = self.only_trace().find(kind="kernel")
        self.assertEqual((len(launches), len({row.stream for row in launches})), (5, 5))

    def test_in_real_time(self):
        self.assert_exact(*self.stress(SHORT_RUN_CALLS, env={"LD_PRELOAD": LIBRARY}))

    def test_without_contexts_and_idle_time(self):
        env = {"SYNCPROF_CONTEXT": 0, "SYNCPROF_IDLE": 0}
        self.assert_exact(*self.stress(SHORT_RUN_CALLS, env=env))

    def test_with_cupti(self):
        made, read = self.stress(SHORT_RUN_CALLS, env=CUPTI)
        self.assert_exact(made, read)
        self.assertEqual((read.meta["unmatched_records"], read.counts["untimed"]), ("0", 0))

    def test_under_sampling(self):
        for sample in 0, 16, "auto":
            with self.subTest(sample):
                self.assert_exact(*self.stress(SHORT_RUN_CALLS, env={"SYNCPROF_SAMPLE": sample}))

    @skip_under("thread", "native clock reads are passed over under TSan")
    def test_with_clock_reads(self):
        made, read = self.stress(SHORT_RUN_CALLS, env={"SYNCPROF_CLOCKS": 1})
        self.assert_exact(made, read)
        self.assertGreater(read.counts["clock_rows"], 0)

    def test_unpaced_every_call_has_a_row_or_is_counted(self):
        made, read = self.stress(UNPACED_CALLS, "unpaced")
        rows, ranges = int(read.meta["dropped_rows"]), int(read.meta["dropped_ranges"])
        self.show(f"{made.calls:,} calls, of which {rows:,} and {ranges:,} ranges were dropped")
        self.assertGreater(rows, 0)
        self.assertEqual(read.calls - read.ranges + rows, made.calls - made.ranges)
        self.assertEqual(read.ranges + ranges, made.ranges)
        self.assertEqual(read.counts["untimed"], int(read.meta["dropped_timings"]))
        self.assertEqual(
            [key for key, sums in read.tallies.items() if sums > made.tallies[key]], []
        )


if __name__ == "__main__":
    main()
