"""Writes traces piece by piece, and awaits what `syncprof watch` says of each."""

import gzip
import json
import os
import queue
import subprocess
import threading
import time

from harness import MS, SYNCPROF, US, Case, full_environment
from program import Program
from synthetic import as_csv, meta

SECOND = 1000 * MS
ORIGIN = "2026-01-01T03:00:00.000000000Z"
ORIGIN_MS = 1_767_236_400_000
HEADER = as_csv([])
PATIENCE_S = 120


def text_of(rows):
    return as_csv(rows).removeprefix(HEADER)


def opening(**facts):
    usual = {"format": 1, "job": "j1", "command": "python train.py", "host": "far", "pid": 7}
    facts = usual | {"origin": ORIGIN, "idle": 1} | facts
    pid = facts.pop("pid")
    return HEADER + text_of([meta(k, v, pid=pid) for k, v in facts.items() if v is not None])


class Loop:
    """A training loop. Each method gives the text that the library would have added meanwhile."""

    def __init__(self):
        self.program = Program("train.py")
        self.given = {"stacks": 0, "calls": 0, "spells": 0}

    def news(self):
        program = self.program
        lists = {"stacks": program.stacks.rows, "calls": program.calls, "spells": program.spells}
        rows = [row for key, own in lists.items() for row in own[self.given[key] :]]
        self.given = {key: len(own) for key, own in lists.items()}
        return text_of(rows)

    def steps(self, count, gpu_ns=10 * MS, sleep_ns=0, kernel="layer"):
        program = self.program
        for _ in range(count):
            if sleep_ns:
                program.pause("sleep", sleep_ns, 20)
            program.copy("HtoD", 4096, 21, "cudaMemcpyAsync", pinned=True)
            program.launch(kernel, gpu_ns, 22)
            program.launch("adam", 10 * US, 23)
            program.synchronize(24)
        return self.news()

    def burst(self, minute, count=20, **step):
        self.program.now_ns = minute * 60 * SECOND
        rows = text_of([meta("window_open", self.program.now_ns)]) + self.steps(count, **step)
        return rows + text_of([meta("window_close", self.program.now_ns)])

    def stuck(self, kernel="spin"):
        """A launch that the GPU never finishes, and a wait for it."""
        program, rows = self.program, []
        program.launch(kernel, MS, 30)
        program.synchronize(31)
        for call, state in zip(program.calls[-2:], ("gpu", "call"), strict=True):
            kept = {
                key: call.get(key) for key in ("api", "name", "tid", "stream", "start_ns", "site")
            }
            detail = f"of={call['id']} kind={call['kind']} state={state}"
            rows.append(kept | {"kind": "pending", "detail": detail})
        return text_of(rows)

    def end(self, ending=None):
        return text_of([*[meta("ending", ending)] * bool(ending), meta("end", self.program.now_ns)])


BURSTS = {"duration_ns": SECOND, "every_ns": 60 * SECOND}


class Watcher:
    def __init__(self, case, *arguments):
        self.case, self.updates, self.lines = case, [], queue.SimpleQueue()
        self.process = subprocess.Popen(
            [SYNCPROF, "watch", "--format=json", "--interval=10ms", *map(str, arguments)],
            cwd=case.folder,
            env=full_environment({}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.reader = threading.Thread(target=self.read)
        self.reader.start()
        case.addCleanup(self.stop)

    def read(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put("")

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.reader.join()
        self.process.stdout.close()

    def until(self, test=lambda update: True, **wanted):
        """The next update that passes the test, and has those values."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            try:
                line = self.lines.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                line = ""
            self.case.assertTrue(line.startswith("{"), (line, wanted, self.updates[-1:]))
            self.updates.append(update := json.loads(line))
            if all(update[key] == value for key, value in wanted.items()) and test(update):
                return update

    def until_time(self, loop, **wanted):
        """The update that has seen the loop's last step."""
        least_ms = ORIGIN_MS + max(c["start_ns"] for c in loop.program.calls[-2:-1]) // MS
        return self.until(lambda update: (update["to_unix_ms"] or 0) >= least_ms, **wanted)

    def ends(self, state="ended", status=0):
        update = self.until(state=state)
        self.case.assertEqual(self.process.wait(PATIENCE_S), status)
        self.case.assertEqual(self.lines.get(timeout=PATIENCE_S), "")
        return update


class WatchCase(Case):
    def watch(self, *arguments, hang_after="1h"):
        return Watcher(self, f"--hang-after={hang_after}", *arguments)

    def once(self, *arguments, status=0):
        done = self.execute(SYNCPROF, "watch", "--once", "--format=json", *arguments, status=status)
        self.assertEqual((done.stderr, done.stdout.count("\n")), ("", 1))
        return json.loads(done.stdout)

    def append(self, text, name="t.csv"):
        """To a .gz, as one member."""
        data = text.encode() if isinstance(text, str) else text
        packs = name.endswith(".gz") and isinstance(text, str)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with open(self.folder / name, "ab") as file:
            file.write(gzip.compress(data, 1) if packs else data)

    def age(self, seconds, name="t.csv"):
        then = time.time() - seconds
        os.utime(self.folder / name, (then, then))

    def assert_step(self, update, step_ns):
        self.assertAlmostEqual(update["step_ns"] or 0, step_ns, delta=step_ns / 50)
