"""A long read shows its progress at a terminal, and leaves no mark there.

The traces come through a pipe that is fed for as long as a test needs, however slow the machine.
"""

import contextlib
import fcntl
import gzip
import os
import pty
import select
import struct
import subprocess
import termios
import time

import harness
from synthetic import ReportCase

HEADER = b"kind,name,start_ns,api_ns\n"
# Larger than a pipe holds, so that once it is written the command has begun to read.
ROWS = (b"kernel,a,1,2" + b" " * 1000 + b"\n") * 200
COLUMNS = 60


def screen(output):
    """The lines that a terminal is left with."""
    lines = []
    for line in output.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return lines


class Progress(ReportCase):
    def at_terminal(self, *paths, last_rows=b"", status=0, name="-"):
        """Feeds the first trace until progress shows. Gives all that the terminal received."""
        terminal, its_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("4H", 24, COLUMNS, 0, 0))
        if name != "-":
            (self.folder / name).symlink_to("/dev/stdin")
        began = time.monotonic()
        command = [harness.SYNCPROF, "report", name, *paths]
        streams = {"stdin": subprocess.PIPE, "stdout": its_end, "stderr": its_end}
        with subprocess.Popen(command, cwd=self.folder, env={"NO_COLOR": "1"}, **streams) as child:
            os.close(its_end)
            child.stdin.write(HEADER)
            while not select.select([terminal], [], [], 0.05)[0]:
                self.assertLess(time.monotonic() - began, 100, "no progress was ever shown")
                child.stdin.write(ROWS)
            self.assertGreaterEqual(time.monotonic() - began, 1, "a short read must show nothing")
            child.stdin.write(last_rows)
            child.stdin.close()
            output = b""
            with contextlib.suppress(OSError):
                while data := os.read(terminal, 4096):
                    output += data
        self.assertEqual(child.returncode, status, output)
        return output.decode()

    def test_it_spans_the_files_and_is_gone_before_the_report(self):
        output = self.at_terminal(self.write(HEADER + b"kernel,b,1,2\n", "small.csv"))
        self.assertRegex(output, r"^\rsyncprof: read [\d.]+ [KM]iB of standard input")
        self.assertRegex(output, r"\rsyncprof: read 100% of small.csv\r +\r[^\r ]")
        self.assertNotIn("syncprof: read", "".join(screen(output)))

    def test_it_names_each_file_though_another_thread_read_it(self):
        names = [self.write(gzip.compress(HEADER + ROWS), f"{rank}.csv.gz") for rank in range(4)]
        output = self.at_terminal(*names)
        for name in names:
            self.assertIn(f"\rsyncprof: read 100% of {name}", output)

    def test_it_is_gone_before_a_refusal(self):
        output = self.at_terminal(last_rows=b"kernel,a,1,x\n", status=2)
        message, after = screen(output)
        self.assertRegex(
            message, r'^syncprof: standard input:\d+: api_ns "x" is not a whole number$'
        )
        self.assertEqual(after, "")

    def test_a_name_is_made_printable_and_to_fit(self):
        line = self.at_terminal(name="a\x1b[2J\n" + "b" * 100).split("\r")[1]
        self.assertIn(r"of a\x1b[2J\nbbb", line)
        self.assertEqual(len(line), COLUMNS - 1)

    def test_nothing_is_shown_elsewhere(self):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen([harness.SYNCPROF, "report", "-"], **streams) as child:
            child.stdin.write(HEADER + ROWS)
            time.sleep(1.1)
            _, errors = child.communicate(ROWS)
        self.assertEqual((child.returncode, errors), (0, b""))


if __name__ == "__main__":
    harness.main()
