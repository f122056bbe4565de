"""On a terminal `syncprof watch` draws a screen that fits, and elsewhere it prints lines."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
from pathlib import Path

from harness import MS, SYNCPROF, full_environment, main
from watch_case import BURSTS, PATIENCE_S, Loop, WatchCase, opening

HOME, ERASE_LINE, ERASE_BELOW = "\033[H", "\033[K", "\033[J"
COLOUR = r"\033\[\d+m"
HOSTILE = "\033]0;owned,\007\033[2J\r\u202e"
STUCK_JOB = Path(__file__).with_name("nccl_h200") / "fsdp4_stuck"


class Terminal:
    def __init__(self, case, *arguments, size=(40, 120), **env):
        self.case, self.unread = case, b""
        self.ours, self.theirs = pty.openpty()
        self.resize(*size)
        self.process = subprocess.Popen(
            [SYNCPROF, "watch", "--interval=10ms", *arguments],
            cwd=case.folder,
            env=full_environment({"TERM": "xterm", "NO_COLOR": ""} | env),
            stdin=self.theirs,
            stdout=self.theirs,
            stderr=self.theirs,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        case.addCleanup(self.stop)

    def stop(self):
        self.process.kill()
        self.process.wait()
        os.close(self.ours)
        os.close(self.theirs)

    def resize(self, rows, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read_to(self, mark):
        while mark.encode() not in self.unread:
            self.case.assertTrue(select.select([self.ours], [], [], PATIENCE_S)[0], self.unread)
            self.unread += os.read(self.ours, 1 << 16)
        text, _, self.unread = self.unread.partition(mark.encode())
        return text.decode()

    def until(self, test):
        """The lines of the next screen that passes, with their colours."""
        for _ in range(PATIENCE_S * 100):
            self.read_to(HOME)
            lines = self.read_to(ERASE_BELOW).split(ERASE_LINE + "\r\n")
            self.case.assertEqual(lines.pop(), "")
            if test(lines):
                return lines
        return self.case.fail(lines)


def plain(lines):
    return [re.sub(COLOUR, "", line) for line in lines]


def saying(words):
    return lambda lines: words in " ".join(" ".join(plain(lines)).split())


class Screen(WatchCase):
    def slowed_job(self, **facts):
        loop = Loop()
        self.append(opening(**BURSTS, **facts))
        for minute in range(1, 9):
            self.append(loop.burst(minute, sleep_ns=30 * MS * (minute > 4)))
        self.age(1)
        return loop

    def test_what_it_shows(self):
        loop = self.slowed_job()
        terminal = Terminal(self, "--hang-after=1h")
        lines = terminal.until(saying("Verdict"))
        leads = [line[:11].strip() for line in plain(lines) if line[:11].strip()]
        expected = ["Job", "State", "Slowdown", "Measured", "Verdict", "Steps", "Trend", "GPU"]
        self.assertEqual(leads, [*expected, "Finding"])
        for words in (
            "Job python train.py",
            "The next burst is due in",
            "The step went from 10.0 ms to 40.0 ms between 03:04:00 and 03:05:00 UTC",
            "Trend ▂▂▂▂▆▆▆▆ median step of 8 bursts since 03:01:00 UTC:",
            "least 10.0 ms, most 40.0 ms",
            "GPU works for 25% of a typical step",
            "Finding host_gap, at train.py:20",
        ):
            self.assertTrue(saying(words)(lines), (words, lines))
        self.assertNotEqual(plain(lines), lines)
        self.assertLessEqual(max(map(len, plain(lines))), 100)
        self.append(loop.end())
        terminal.until(saying("Ended at 03:08:00 UTC"))
        self.assertEqual(terminal.process.wait(PATIENCE_S), 0)

    def test_it_fits_any_size_and_keeps_the_hang(self):
        for path in STUCK_JOB.iterdir():
            self.append(path.read_bytes(), path.name)
            self.age(100, path.name)
        terminal = Terminal(self, NO_COLOR="1")
        lines = terminal.until(saying("which rank 3 has not reached"))
        self.assertTrue(saying("Ranks 1 idle, 3 hung rank 3 idle")(lines), lines)
        for rows, columns in (24, 80), (10, 60), (5, 40), (2, 20):
            terminal.resize(rows, columns)
            lines = terminal.until(
                lambda lines, r=rows, c=columns: len(lines) < r and max(map(len, lines)) < c
            )
            self.assertTrue(saying("State Hung")(lines), lines)
            self.assertNotIn("\033", "".join(lines))

    def test_an_interrupt_leaves_the_terminal_as_it_was(self):
        self.slowed_job()
        terminal = Terminal(self)
        fresh = pty.openpty()
        self.addCleanup(lambda: list(map(os.close, fresh)))
        said = terminal.read_to(ERASE_BELOW)
        self.assertEqual(os.getpriority(os.PRIO_PROCESS, terminal.process.pid), 19)
        terminal.process.send_signal(signal.SIGINT)
        self.assertEqual(terminal.process.wait(PATIENCE_S), -signal.SIGINT)
        self.assertEqual(termios.tcgetattr(terminal.theirs), termios.tcgetattr(fresh[1]))
        self.assertNotRegex(said, r"\033(?!\[(H|K|\d+m))")

    def test_the_users_text_stays_text(self):
        loop = Loop()
        loop.program.file = HOSTILE
        rows = loop.steps(30, sleep_ns=30 * MS, kernel=HOSTILE) + loop.stuck(HOSTILE)
        name = f"{HOSTILE}.csv"
        self.append(opening(command=HOSTILE, host=HOSTILE) + rows + "damage\n", name)
        self.age(100, name)
        shown = "".join(Terminal(self, NO_COLOR="1").until(saying("Hung")))
        logged = self.execute(SYNCPROF, "watch", "--once", status=1).stdout
        scripted = self.execute(SYNCPROF, "watch", "--once", "--format=json", status=1).stdout
        for text in shown, logged.removesuffix("\n"), scripted.removesuffix("\n"):
            self.assertGreaterEqual(text.count("owned"), 3)
            self.assertNotRegex(text, "[\0-\x1f\u202e]")

    def test_a_line_where_there_is_no_screen(self):
        self.slowed_job()
        line = (
            r"\d\d:\d\d:\d\d Running for 8 min. The next burst is due in \d+ s. \| step 40.0 ms \| "
            r"GPU 25.0% \| host-bound \| host_gap, at train.py:20 \| slowdown: The step went from "
        )
        self.assertRegex(self.execute(SYNCPROF, "watch", "--once").stdout, f"^{line}.*\n$")
        self.assertRegex(Terminal(self, TERM="dumb").read_to("\r\n"), f"^{line}")
        self.assertRegex(Terminal(self, "--format=json").read_to("\r\n"), r'^\{"schema": 1,.*\}$')
        self.assertRegex(
            Terminal(self, "--once", NO_COLOR="1").read_to("Finding"), "^Job [^\033]*$"
        )


if __name__ == "__main__":
    main()
