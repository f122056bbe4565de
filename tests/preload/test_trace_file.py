"""The file and the messages: names, settings, text that stays text, and a disk that fails."""

import os
import socket
import subprocess
import sys
import time

from fake_case import FakeCase
from fake_cuda import Cuda, drain_writer, sleep
from harness import MS, SYNCPROF, US, Trace, main

CONTRACT_HEADER = (
    "id,kind,api,name,symbol,pid,tid,device,stream,start_ns,api_ns,self_ns,blocked_ns,queue_ns,"
    "exec_ns,gpu_start_ns,weight,grid,block,bytes,range,site,tags,detail"
)
AWKWARD_NAMES = ["=cmd|' /C calc'!A0", "'quoted", 'a,"b"\nc', "-1", "é" * 200]


def three_launches():
    cu = Cuda().start()
    kernel = cu.kernel()
    for _ in range(3):
        cu.launch(kernel, 2 * MS)
    cu.cuCtxSynchronize()
    print(os.getpid())


class TraceFile(FakeCase):
    def test_the_default_file_and_the_summary(self):
        trace = self.profile(three_launches, "two words", "it's")
        name = f"syncprof.{self.done.stdout.strip()}.csv"
        self.assertEqual(trace.path.name, name)
        self.assertEqual(trace.path.read_text().splitlines()[0], CONTRACT_HEADER)
        self.assertEqual((trace.rows[0].name, trace.rows[0].detail), ("format", "1"))
        self.assertEqual(trace.rows[-1].name, "end")
        self.assertTrue(trace.meta["command"].endswith(" program.py 'two words' 'it'\\''s'"))
        self.assertEqual((trace.meta["driver"], trace.meta["symbol"]), ("13.0", "work"))
        self.assertRegex(trace.meta["origin"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z$")
        self.assertEqual(int(trace.meta["self_ns"]), sum(row.self_ns for row in trace.calls))
        self.assertEqual(
            self.done.stderr.splitlines(),
            [
                "syncprof: 3 launches: launch overhead 8.0 us, execution 6.0 ms, waiting 6.0 ms,"
                " start-up 100.0 ms",
                f"syncprof: wrote 8 calls to {name}",
                f"syncprof: next: syncprof report {name}",
            ],
        )

    def test_run_reports_what_the_preload_wrote(self):
        env = self.environment()
        env["LD_PRELOAD"] = env["LD_PRELOAD"].split()[1]
        command = self.command(three_launches)
        done = self.execute(SYNCPROF, "run", "--quiet", "-o", "t.csv", "--", *command, env=env)
        self.assertEqual(done.stderr, "")
        printed = self.execute(SYNCPROF, *done.stdout.split()[-2:]).stdout
        self.assertIn(printed.split("\n\n")[0], done.stdout)
        self.assertRegex(printed, r"work\n.*launch overhead +2 +8\.00 us")

    def test_placeholders(self):
        env = {"SYNCPROF_OUTPUT": "%h-%r-%p-100%%.csv", "RANK": 3, "SYNCPROF_QUIET": 1}
        trace = self.profile(three_launches, env=env)
        pid = self.done.stdout.strip()
        self.assertEqual(trace.path.name, f"{socket.gethostname()}-3-{pid}-100%.csv")
        self.assertEqual((trace.meta["rank"], self.done.stderr), ("3", ""))

    def test_the_default_name_neither_overwrites_nor_follows_a_link(self):
        def program():
            os.symlink("victim", f"syncprof.{os.getpid()}.csv")
            Cuda().start()

        (self.folder / "victim").write_text("precious")
        self.run_program(program)
        self.assertEqual((self.folder / "victim").read_text(), "precious")
        (written,) = (path for path in self.traces() if not path.is_symlink())
        self.assertIn("end", Trace(written).meta)

    def test_a_given_name_replaces_only_another_jobs_trace(self):
        for job, files in ("a", 1), ("b", 1), ("b", 2):
            self.run_program(three_launches, env={"SYNCPROF_OUTPUT": "t.csv", "SYNCPROF_JOB": job})
            self.assertEqual([Trace(path).meta["job"] for path in self.traces()], [job] * files)

    def test_two_live_processes_never_share_a_file(self):
        def program():
            Cuda().start()
            if len(sys.argv) == 1:
                subprocess.run([sys.executable, sys.argv[0], "child"], check=True)

        self.run_program(program, env={"SYNCPROF_OUTPUT": "t.csv"})
        self.assertEqual([len({row.pid for row in Trace(p).rows}) for p in self.traces()], [1, 1])

    def test_a_bad_setting_gets_one_line_and_the_default(self):
        for name, value in [
            *(("SAMPLE", value) for value in ("-1", "ten", "1.5", "9" * 30)),
            ("QUIET", "yes"),
            ("JOB", "=a,b"),
        ]:
            with self.subTest(name=name, value=value):
                env = {"SYNCPROF_OUTPUT": "t.csv", f"SYNCPROF_{name}": value}
                self.assertEqual(self.profile(three_launches, env=env).meta["sample"], "1")
                lines = self.done.stderr.splitlines()
                self.assertEqual([f"SYNCPROF_{name}" in line for line in lines], [1, 0, 0, 0])

    def test_an_unwritable_path_gets_one_line(self):
        os.mkfifo(self.folder / "unread")
        for path, cause in [
            ("missing/t.csv", "No such file or directory"),
            (".", "Is a directory"),
            ("unread", "No such device or address"),
            ("x" * 300, "File name too long"),
            ("/dev/full", "No space left on device"),
        ]:
            with self.subTest(cause):
                done = self.run_program(three_launches, env={"SYNCPROF_OUTPUT": path})
                self.assertRegex(done.stdout, r"^\d+\n$")
                self.assertRegex(done.stderr, rf"\Asyncprof: cannot write .*: {cause}; .*\n\Z")

    def test_a_stalled_disk_costs_counted_rows_and_never_blocks(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(200_000):
                cu.launch(kernel, 0)
            open("launched", "w").close()
            # Virtual time stands still while the reader catches up.
            while not os.path.exists("reading"):
                sleep(0)
            drain_writer()

        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        with self.start_program(program, {"SYNCPROF_OUTPUT": pipe}) as process:
            while process.poll() is None and not (self.folder / "launched").exists():
                time.sleep(0.05)
            os.set_blocking(reader, True)
            with open(reader, "rb") as source:
                head = source.read(4_000_000)
                (self.folder / "reading").touch()
                (self.folder / "t.csv").write_bytes(head + source.read())
            messages = process.stderr.read()
        trace = self.only_trace()
        dropped = int(trace.meta["dropped_rows"])
        self.assertGreater(dropped, 0)
        self.assertEqual(len(trace.find(kind="kernel")) + dropped, 200_000)
        self.assertIn(f"{dropped} calls have no row", messages)

    def test_names_stay_text(self):
        def program():
            cu = Cuda().start()
            for name in [*AWKWARD_NAMES, os.fsdecode(b"bad\xff\xed\xa0\x80")]:
                cu.launch(cu.kernel(name), US)

        trace = self.profile(program)
        *exact, long, invalid = (row.name for row in trace.find(kind="kernel"))
        self.assertEqual(exact, AWKWARD_NAMES[:-1])
        self.assertRegex(long, r"^é{40,}\.\.\.é{20,}$")
        self.assertEqual(invalid, "bad" + "\ufffd" * 4)
        self.assertIn(",'=cmd", trace.path.read_text())
        self.assertNotIn(",=cmd", trace.path.read_text())

    def test_a_log_behind_dev_stdout_is_added_to(self):
        log = self.folder / "log"
        log.write_text("earlier\n")
        env = self.environment({"SYNCPROF_OUTPUT": "/dev/stdout"})
        self.execute("sh", "-c", '"$@" >>log', "sh", *self.command(three_launches), env=env)
        self.assertRegex(log.read_text(), r"(?s)\Aearlier\n.*,meta,,end,")

    def test_the_summary_stays_out_of_a_file_that_took_stderrs_place(self):
        def program():
            Cuda().start()
            os.dup2(os.open("data", os.O_WRONLY | os.O_CREAT), 2)

        self.assertIn("end", self.profile(program).meta)
        self.assertEqual((self.folder / "data").read_text(), "")


if __name__ == "__main__":
    main()
