"""Random kills. Each leaves a trace that reads as cut short, and lacks only the last 250 ms.

No real process can promise a time on a busy machine. So the bound is judged in virtual time, where
the profiler's threads get their turns as on an idle one, and real time only shows its figure."""

import itertools
import json
import random
import resource
import signal
import subprocess
import time
from collections import defaultdict, namedtuple
from concurrent.futures import ThreadPoolExecutor

from harness import LIBRARY, MS, SANITIZERS, SYNCPROF, Trace, full_environment, main
from stress_case import CUPTI, PROGRAMS, SEED, StressCase

KILLS = 40 if SANITIZERS else 200
SIGNALS = signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGABRT, signal.SIGSEGV
MOST_LOSS_NS = 250 * MS
# See victim.c. Its contexts then take 400 ms to make.
PRELUDE_NS = 5 * MS

Kill = namedtuple("Kill", "seed signal after_ns")
Call = namedtuple("Call", "what time_ns")


def random_kills(latest_ns):
    """One in five comes around the first call, when the file is being made."""
    chance = random.Random(SEED)
    for number in itertools.count():
        after_ns = chance.randrange(latest_ns if chance.randrange(5) else 3 * PRELUDE_NS)
        yield Kill(chance.getrandbits(32), SIGNALS[number % len(SIGNALS)], after_ns)


def fold_queries(calls):
    """How many rows a run of queries gets depends on its timing, so keep only its first."""
    runs = itertools.groupby(calls, lambda call: call.what[0] == "query")
    return [call for is_query, run in runs for call in itertools.islice(run, is_query or None)]


def thread_of(tid, api):
    """Ranges reach the trace by a way of their own, so they are in order only among themselves."""
    return tid, api.startswith("nvtx")


def calls_made(journal):
    """By thread. The first line is of no call, and the last may be cut."""
    threads = defaultdict(list)
    for line in journal.split("\n")[1:-1]:
        tid, time_ns, api, size = line.split()
        threads[thread_of(int(tid), api)].append(Call((api, int(size)), int(time_ns)))
    return {tid: fold_queries(calls) for tid, calls in threads.items()}


def calls_present(trace):
    """By thread and in call order, whether by a final row or a pending one."""
    calls = (row for row in trace.rows if row.kind not in ("meta", "host", "node"))
    rows = {int(row.details.get("of", row.id)): row for row in calls}
    threads = defaultdict(list)
    for _, row in sorted(rows.items()):
        size = row.name if row.api.startswith("nvtx") else row.bytes or row.grid.split("x")[0]
        api = "query" if "poll" in row.tags else row.api
        threads[thread_of(row.tid, api)].append(Call((api, int(size or 0)), row.start_ns))
    return {tid: fold_queries(calls) for tid, calls in threads.items()}


class Kills(StressCase):
    def setUp(self):
        super().setUp()
        # For the victims to inherit: no core files, and a SIGINT that no shell has set aside.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.timer = {}

    def settings(self, kill):
        return self.environment({"SYNCPROF_OUTPUT": f"{kill.seed}.csv"} | self.timer)

    def kill_in_virtual_time(self, kill):
        """Gives the journal, and the time of the kill."""
        command = PROGRAMS / "victim", kill.seed, 1, int(kill.signal), kill.after_ns
        journal = self.execute(*command, env=self.settings(kill), status=-kill.signal).stdout
        return journal, int(journal.split()[1]) + kill.after_ns

    def kill_in_real_time(self, kill):
        path = self.folder / f"{kill.seed}.txt"
        env = full_environment(self.settings(kill) | {"LD_PRELOAD": LIBRARY})
        command = PROGRAMS / "victim", str(kill.seed), "8"
        with path.open("w") as out:
            victim = subprocess.Popen(command, cwd=self.folder, env=env, stdout=out)
        try:
            while not path.stat().st_size and victim.poll() is None:
                time.sleep(0.001)
            time.sleep(kill.after_ns / 1e9)
            killed_ns = time.monotonic_ns()
            victim.send_signal(kill.signal)
            self.assertEqual(victim.wait(timeout=60), -kill.signal, kill)
        finally:
            victim.kill()
        return path.read_text(), killed_ns

    def loss_ns(self, kill, journal, killed_ns):
        """The age of the oldest call that the trace lacks. None if the program had yet to return
        from its first call, and there is nothing in the trace."""
        made = calls_made(journal)
        path = self.folder / f"{kill.seed}.csv"
        if not made:
            self.assertFalse(path.exists(), kill)
        if sum(map(len, made.values())) <= 1 and not (path.exists() and path.stat().st_size):
            return None
        report = json.loads(self.execute(SYNCPROF, "report", path, "--format", "json").stdout)
        self.assertIn("cut_short", [warning["kind"] for warning in report["warnings"]], kill)

        text = path.read_bytes()
        path.write_bytes(text[: text.rfind(b"\n") + 1])
        present = calls_present(Trace(path))
        self.assertLessEqual(present.keys(), made.keys(), kill)
        loss_ns = 0
        for tid, calls in made.items():
            rows = [row.what for row in present.get(tid, [])]
            rest = (call.what for call in calls)
            self.assertTrue(all(row in rest for row in rows), f"a row is of no call: {kill}")
            if self.timer and tid[1]:
                continue  # ranges wait for CUPTI's records, as docs/internals/safety.md says
            pairs = itertools.zip_longest(calls, rows)
            lacking_ns = next((call.time_ns for call, row in pairs if call.what != row), killed_ns)
            loss_ns = max(loss_ns, killed_ns - lacking_ns)
        return loss_ns

    def losses(self, carry_out, latest_ns, at_once, count=KILLS):
        """Kills until enough have left a trace. Gives each one's loss, the worst first."""
        kills, losses, early = random_kills(latest_ns), [], 0
        with ThreadPoolExecutor(at_once) as pool:
            while batch := list(itertools.islice(kills, count - len(losses))):
                found = pool.map(lambda kill: self.loss_ns(kill, *carry_out(kill)), batch)
                found = [pair for pair in zip(found, batch) if pair[0] is not None]
                self.assertTrue(found or len(batch) < 10, "no kill leaves a trace")
                losses += found
                early += len(batch) - len(found)
        losses.sort(reverse=True)
        self.show(
            f"{len(losses)} traces, and {early} kills too early for one; the median loss is "
            f"{losses[len(losses) // 2][0] / MS:.0f} ms and the worst {losses[0][0] / MS:.0f} ms"
        )
        return losses

    def test_in_virtual_time_no_call_older_than_250_ms_is_lost(self):
        losses = self.losses(self.kill_in_virtual_time, 5000 * MS, at_once=1)
        self.assertEqual([pair for pair in losses if pair[0] > MOST_LOSS_NS][:5], [])

    def test_nor_with_cupti_is_any_cuda_call(self):
        self.timer = CUPTI
        losses = self.losses(self.kill_in_virtual_time, 5000 * MS, at_once=1, count=KILLS // 4)
        self.assertEqual([pair for pair in losses if pair[0] > MOST_LOSS_NS][:5], [])

    def test_in_real_time_every_trace_is_read_as_cut_short(self):
        self.losses(self.kill_in_real_time, 1200 * MS, at_once=2)


if __name__ == "__main__":
    main()
