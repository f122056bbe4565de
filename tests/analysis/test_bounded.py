"""A trace that does not fit in memory gives the same results, and leaves nothing behind."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import harness
from synthetic import ReportCase

sys.path.append(str(harness.ROOT / "tests" / "bench"))
from report_speed import lengthen

MIB = 2**20
ON_DISK = "/var/tmp"
SAMPLES = harness.ROOT / "samples" / "traces"
no_sanitizer = harness.skip_under("address thread", "it cannot run under a limit on memory")


def limits(**values):
    def apply():
        for name, value in values.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name.upper()}"), (value, value))

    return apply


def is_in_memory(folder):
    kind = subprocess.run(["stat", "-f", "-c%T", folder], capture_output=True, check=False).stdout
    return kind.strip() in (b"tmpfs", b"ramfs")


def commands(trace):
    return [
        ["report", trace, "--format=json"],
        ["report", trace, "--format=html"],
        ["diff", trace, trace, "--format=html"],
        ["timeline", trace, "--step=2-3"],
    ]


@unittest.skipIf(is_in_memory(ON_DISK), f"{ON_DISK} is not on a disk")
class Bounded(ReportCase):
    def setUp(self):
        super().setUp()
        scratch = tempfile.TemporaryDirectory(dir=ON_DISK)
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def syncprof(self, *words, scratch=None, status=0, **values):
        env = {"TMPDIR": str(scratch or self.scratch)}
        command = harness.SYNCPROF, *words
        return self.execute(*command, env=env, status=status, preexec_fn=limits(**values))

    def assert_same(self, words, **values):
        """Not assertEqual, which would take minutes to show the difference."""
        self.assertTrue(
            self.syncprof(*words, **values).stdout == self.syncprof(*words).stdout, words
        )
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_the_same_with_every_block_in_a_file(self):
        graphs = Path(__file__).with_name("torch_graph_h100.csv.gz")
        for trace in SAMPLES / "pytorch_idle.csv", SAMPLES / "q4_hidden_wait.csv", graphs:
            for words in commands(trace):
                self.assert_same(words, rss=1)

    @no_sanitizer
    def test_the_same_under_a_limit_that_the_trace_exceeds(self):
        lengthen(self.folder / "long.csv", 400_000)
        failed = self.syncprof("report", "long.csv", scratch="absent", status=2, data=48 * MIB)
        self.assertIn("long.csv: out of memory", failed.stderr)
        for words in commands("long.csv"):
            self.assert_same(words, data=48 * MIB)

    def test_pages_that_are_unmapped_keep_their_contents(self):
        lengthen(self.folder / "long.csv", 400_000)
        self.assert_same(["report", "long.csv", "--format=json"], rss=1)

    def test_a_filter_spills_with_memory_to_spare(self):
        lengthen(self.folder / "long.csv", 400_000)
        for option, spills in ("--skip-warmup", False), ("--to=9s", True), ("--step=2", True):
            process = self.start_reading({"TMPDIR": str(self.scratch)}, option)
            self.assertEqual(bool(self.open_files(process, self.scratch)), spills, option)
            process.kill()

    def start_reading(self, env, *options, **values):
        """Gives a report that has read most of a trace, and waits for the rest."""
        command = [harness.SYNCPROF, "report", "-", *options]
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=harness.full_environment(env, command[0]),
            preexec_fn=limits(**values),
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        process.stdin.write((self.folder / "long.csv").read_bytes())
        process.stdin.flush()
        return process

    def open_files(self, process, folder):
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return [link for link in links if link.resolve().parent == Path(folder).resolve()]

    def test_a_kill_leaves_nothing(self):
        lengthen(self.folder / "long.csv", 20_000)
        process = self.start_reading({"TMPDIR": str(self.scratch)}, rss=1)
        self.assertTrue(self.open_files(process, self.scratch))
        process.kill()
        self.assertEqual(process.wait(), -signal.SIGKILL)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_room_that_is_lost_later_is_an_error_too(self):
        """As when a file system that copies on write fills up."""
        lengthen(self.folder / "long.csv", 20_000)
        process = self.start_reading({"TMPDIR": str(self.scratch)}, rss=1)
        (pool,) = self.open_files(process, self.scratch)
        os.truncate(pool, 0)
        self.assertRegex(process.communicate()[1], b"standard input: .* No space left on device")
        self.assertEqual(process.returncode, 2)

    @unittest.skipUnless(is_in_memory("/dev/shm"), "no folder is in memory")
    def test_a_folder_in_memory_is_passed_over(self):
        lengthen(self.folder / "long.csv", 20_000)
        process = self.start_reading({"TMPDIR": "/dev/shm"}, rss=1)
        self.assertTrue(self.open_files(process, ON_DISK))

    def test_a_trace_that_fits_needs_no_folder(self):
        self.syncprof("report", SAMPLES / "pytorch_idle.csv", "--to=9s", scratch="absent")

    def test_a_full_disk_names_the_trace_and_the_remedy(self):
        name = "long\x1b.csv"
        lengthen(self.folder / name, 100_000)
        for words in ["report", name], ["diff", name, name], ["timeline", name]:
            done = self.syncprof(*words, status=2, rss=1, fsize=8 * MIB)
            cause, remedy = done.stderr.splitlines()
            self.assertEqual(
                cause,
                f"syncprof: long\\x1b.csv: out of memory, and {self.scratch} cannot hold the rest: "
                "File too large",
            )
            self.assertRegex(remedy, "^syncprof: set TMPDIR .*`run --every`")
            self.assertEqual(done.stdout, "")


if __name__ == "__main__":
    harness.main()
