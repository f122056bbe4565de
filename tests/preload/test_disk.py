"""A disk that is full, slow, read-only or gone costs rows, which are counted, and nothing else."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from fake_case import PROGRAMS, FakeCase
from fake_cuda import SECOND, Cuda, sleep
from harness import MS, SYNCPROF, US, Trace, main, skip_under

LAUNCHES = 3000
SETUP_CALLS = 4


def launch_in_bursts():
    cu = Cuda().start()
    kernel = cu.kernel()
    for _ in range(3):
        for _ in range(LAUNCHES // 3):
            assert cu.launch(kernel, US) == 0
        sleep(100 * MS)
    print("done")
    return cu, kernel


class Disk(FakeCase):
    def faulty(self, **faults):
        preload = f"{self.environment()['LD_PRELOAD']} {PROGRAMS / 'libfaulty_disk.so'}"
        return {"LD_PRELOAD": preload} | faults

    def warnings(self, trace):
        report = json.loads(self.execute(SYNCPROF, "report", "--format=json", trace.path).stdout)
        return {each["kind"]: each for each in report["warnings"]}

    def assert_one_line(self, cause):
        self.assertEqual(self.done.stdout, "done\n")
        self.assertRegex(self.done.stderr, rf"\Asyncprof: cannot write .*: {cause}; .*\n\Z")

    def assert_all_counted(self, trace, cause):
        dropped = int(trace.meta["dropped_rows"])
        self.assertGreater(len(trace.calls), 10)
        self.assertEqual(len(trace.calls) + dropped, SETUP_CALLS + LAUNCHES)
        warnings = self.warnings(trace)
        self.assertIn(cause, warnings["cut_short"]["message"])
        self.assertEqual(warnings["dropped_rows"]["count"], dropped)
        self.assertIn("could not be written", warnings["dropped_rows"]["message"])

    def test_a_full_disk(self):
        for room in 8192, 8193, 100_000, 200_000:
            with self.subTest(room):
                env = self.faulty(DISK_BYTES=room, SYNCPROF_OUTPUT="t.csv")
                trace = self.profile(launch_in_bursts, env=env)
                self.assert_one_line("No space left on device")
                self.assert_all_counted(trace, "No space left on device")
                self.assertIn(trace.path.stat().st_size, range(room - 1024, room + 1))

    @skip_under("thread", "unshare does not run under TSan")
    def test_a_real_file_system_that_fills_up_or_is_read_only(self):
        if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
            self.skipTest("no mount namespace can be made here")
        (self.folder / "disk").mkdir()
        env = self.environment({"SYNCPROF_OUTPUT": "disk/t.csv"})
        preload = env.pop("LD_PRELOAD")
        script = 'mount -t tmpfs -o "$0" none disk && env "$@" && cp -r disk/. .'
        for options, cause in ("ro", "Read-only file system"), ("size=64k", "No space left.*"):
            command = "unshare", "-rm", "sh", "-c", script, options, f"LD_PRELOAD={preload}"
            self.done = self.execute(*command, *self.command(launch_in_bursts), env=env)
            self.assert_one_line(cause)
        self.assert_all_counted(self.only_trace(), "No space left on device")

    def test_a_file_size_limit(self):
        def program():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            launch_in_bursts()

        trace = self.profile(program)
        self.assert_one_line("File too large")
        self.assert_all_counted(trace, "File too large")

    def test_the_count_is_in_the_file_of_a_program_that_is_then_killed(self):
        def program():
            launch_in_bursts()
            sys.stdout.flush()
            for _ in range(100):
                trace = Trace("t.csv")
                if len(trace.calls) + int(trace.meta.get("dropped_rows", 0)) > LAUNCHES:
                    break
                sleep(250 * MS)
            sleep(250 * MS)
            os.kill(os.getpid(), signal.SIGKILL)

        env = self.faulty(DISK_BYTES=50_000, SYNCPROF_OUTPUT="t.csv")
        trace = self.profile(program, env=env, status=-signal.SIGKILL)
        self.assert_all_counted(trace, "No space left on device")

    def test_after_a_failure_calls_are_only_counted(self):
        def program():
            cu, kernel = launch_in_bursts()
            while "write_error" not in Path("t.csv").read_text():
                sleep(10 * MS)
            sleep(100 * MS)
            before = cu.variable("events_recorded").value
            for _ in range(1000):
                cu.launch(kernel, US)
            print(cu.variable("events_recorded").value - before)

        self.profile(program, env=self.faulty(DISK_BYTES=50_000, SYNCPROF_OUTPUT="t.csv"))
        self.assertEqual(self.done.stdout, "done\n0\n")

    def test_a_disk_with_no_room_from_the_start(self):
        self.run_program(launch_in_bursts, env=self.faulty(DISK_BYTES=0))
        self.assert_one_line("No space left on device")

    def test_a_file_that_is_deleted(self):
        def program():
            Cuda().start()
            while not os.path.exists("out/t.csv"):
                sleep(MS)
            shutil.rmtree("out")
            launch_in_bursts()

        (self.folder / "out").mkdir()
        self.run_program(program, env={"SYNCPROF_OUTPUT": "out/t.csv"})
        self.assert_one_line("it was deleted")

    def test_a_file_that_is_moved_is_followed(self):
        def program():
            Cuda().start()
            while not os.path.exists("t.csv"):
                sleep(MS)
            os.rename("t.csv", "moved.csv")
            launch_in_bursts()

        trace = self.profile(program, env={"SYNCPROF_OUTPUT": "t.csv"})
        self.assertEqual((len(trace.find(kind="kernel")), trace.rows[-1].name), (LAUNCHES, "end"))

    def test_a_reader_that_goes_away(self):
        def program():
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            reader, writer = os.pipe()
            os.environ["SYNCPROF_OUTPUT"] = f"/dev/fd/{writer}"
            Cuda().start()
            os.read(reader, 1)
            os.close(reader)
            launch_in_bursts()

        self.run_program(program)
        self.assert_one_line("Broken pipe")

    def test_a_disk_that_never_answers_holds_up_no_call_and_exit_only_for_a_while(self):
        def program():
            cu, _ = launch_in_bursts()
            began_ns = time.monotonic_ns()
            cu.cuDevicePrimaryCtxReset_v2(0)
            assert time.monotonic_ns() - began_ns < MS

        self.run_program(program, env=self.faulty(DISK_WRITE_MS=10**7))
        self.assertEqual(self.done.stdout, "done\n")
        self.assertRegex(self.done.stderr, r"\Asyncprof: gave up waiting for .*cut short\n\Z")

    def test_at_exit_what_a_slow_disk_has_no_time_for_is_counted(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(60_000):
                cu.launch(kernel, 0)

        trace = self.profile(program, env=self.faulty(DISK_WRITE_MS=200))
        dropped = int(trace.meta["dropped_rows"])
        self.assertEqual(len(trace.calls) + dropped, SETUP_CALLS + 60_000)
        self.assertEqual(trace.rows[-1].name, "end")
        self.assertEqual(self.warnings(trace)["dropped_rows"]["count"], dropped)
        self.assertIn(f"{dropped} calls have no row", self.done.stderr)
        self.assertLess(int(trace.meta["end"]) - trace.calls[0].start_ns, 6 * SECOND)


if __name__ == "__main__":
    main()
