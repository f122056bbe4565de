"""One name, used again: nothing of the user's is lost, and nothing old passes for new."""

import collections
import gzip
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from fake_case import PROGRAMS, FakeCase
from fake_cuda import Cuda, await_writer, sleep
from harness import BUILD, LIBRARY, MS, SYNCPROF, US, Trace, main
from trace_files import read_trace


def launch():
    cu = Cuda().start()
    kernel = cu.kernel()
    for _ in range(int(sys.argv[1])):
        cu.launch(kernel, US)
    cu.cuCtxSynchronize()


class RerunCase(FakeCase):
    def setUp(self):
        super().setUp()
        self.app = shlex.join(self.command(launch))

    def bare(self, script, name="t.csv", **options):
        env = self.environment({"SYNCPROF_OUTPUT": name} | options.pop("env", {}))
        return self.execute("sh", "-c", script, env=env, **options)

    def run_script(self, script, *flags, env=None, preload="", **options):
        """`preload` is more for the program's LD_PRELOAD. It runs in real time."""
        usual = {"LD_LIBRARY_PATH": self.environment()["LD_LIBRARY_PATH"], "PRELOAD": preload}
        command = "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD $PRELOAD"; {script}'
        return self.execute(
            SYNCPROF, "run", "-q", *flags, *command, env=usual | (env or {}), **options
        )

    def launches(self, folder="."):
        paths = (self.folder / folder).glob("*.csv")
        return sorted(len(Trace(path).find(kind="kernel")) for path in paths)


class Reruns(RerunCase):
    def test_the_rest_of_an_earlier_run_is_set_aside(self):
        for side, count in ("old", 100), ("new", 10), ("new", 150):
            (self.folder / side).mkdir(exist_ok=True)
            done = self.run_script(f"{self.app} {count}; {self.app} {count}", "-o", f"{side}/t.csv")
        self.assertRegex(done.stderr, r"new/t\.\d+\.csv is an earlier run's.* in \.earlier/")
        self.assertEqual((self.launches("new"), self.launches("new/.earlier")), ([150, 150], [10]))
        gate = "--fail-above=launches=5", "--format=json"
        diff = json.loads(self.execute(SYNCPROF, "diff", "old", "new", *gate, status=1).stdout)
        self.assertAlmostEqual(diff["gates"][0]["change_percent"], 50, delta=1)

    def test_a_job_that_has_fewer_ranks_now(self):
        for size in 3, 2:
            ranks = (f"RANK={rank} WORLD_SIZE={size} {self.app} {size}" for rank in range(size))
            self.run_script("; ".join(ranks), "-o", "t.%r.csv")
        self.assertEqual((self.launches(), self.launches(".earlier")), ([2, 2], [3]))

    def test_a_rerun_that_leaves_no_trace(self):
        for count, (script, status) in enumerate([("true", 0), ("exit 3", 3)], 1):
            self.run_script(f"{self.app} {count}", "-o", "t.csv")
            done = self.run_script(script, "-o", "t.csv", status=status)
            self.assertIn("t.csv is an earlier run's", done.stderr)
            self.assertEqual(self.launches(), [])
        self.assertEqual(self.launches(".earlier"), [1, 2])

    def test_copies_other_ranks_and_numbered_runs_stay(self):
        self.run_script(f"{self.app} 1", "-o", "t.csv")
        for name in "t.baseline.csv", "t.1.csv":
            (self.folder / name).write_bytes((self.folder / "t.csv").read_bytes())
        for rank in 0, 1:
            self.run_script(f"{self.app} 2", "-o", "r.%r.csv", env={"RANK": rank})
        self.run_script("true", "-o", "r.%r.csv", env={"RANK": 2})
        for name in "p.%p.csv", "p.%p.csv", "t.csv":
            self.run_script(f"{self.app} 3", "-o", name)
        self.assertEqual(self.launches(), [1, 1, 2, 2, 3, 3, 3])

    def test_a_link_stays(self):
        self.run_script(f"{self.app} 1", "-o", "t.csv")
        (self.folder / "link.csv").symlink_to("t.csv")
        self.run_script("true", "-o", "link.csv")
        self.assertEqual(self.launches(), [1, 1])

    def test_under_the_preload_alone_children_in_turn_keep_their_traces(self):
        real_time = {"LD_PRELOAD": LIBRARY}
        self.bare(f"{self.app} 1; {self.app} 2; true", env=real_time)
        self.assertEqual(self.launches(), [1, 2])
        self.assertEqual(len(Trace(self.folder / "t.csv").find(kind="kernel")), 2)
        refusal = self.execute(SYNCPROF, "diff", "t.csv", ".", "--fail-above=5", status=2).stderr
        self.assertIn("may be two runs or parts of one", refusal)

        self.bare(f"{self.app} 3; {self.app} 4", env=real_time)
        self.assertEqual(self.launches(), [1, 3, 4])
        report = json.loads(self.execute(SYNCPROF, "report", ".", "--format=json").stdout)
        self.assertEqual([each["kind"] for each in report["warnings"]], ["leftover", "run_or_part"])

    def test_so_do_a_parent_and_the_workers_that_it_forks(self):
        def program():
            os.environ["SYNCPROF_OUTPUT"] = "t.csv"
            for count in "123":
                sys.argv.insert(1, count)
                if count == "3" or not (pid := os.fork()):
                    launch()
                    os._exit(0)
                os.waitpid(pid, 0)

        self.run_program(program)
        self.assertEqual(self.launches(), [1, 2, 3])

    def test_quick_reruns_are_no_family(self):
        """Their pids and their times of birth rise together."""
        env, families = self.environment({"SYNCPROF_OUTPUT": "t.csv"}), set()
        for _ in range(60):
            self.execute(BUILD / "tests" / "loader" / "three_routes", env=env)
            families.add(Trace(self.folder / "t.csv").meta["family"])
        self.assertEqual((len(self.traces()), len(families)), (1, 60))

    def test_a_name_given_to_each_command_is_replaced(self):
        commands = (f"SYNCPROF_OUTPUT=t.csv {self.app} {count}" for count in (1, 2))
        self.bare("; ".join(commands), name="other.csv")
        self.assertEqual(self.launches(), [2])

    def test_rank_0_gets_its_name_from_the_launcher(self):
        def launcher():
            Cuda().cuInit(0)
            while not Path("t.0.csv").exists() or "origin" not in Path("t.0.csv").read_text():
                sleep(MS)
            for rank in "01":
                subprocess.run(sys.argv[1], shell=True, env=os.environ | {"RANK": rank})
            print(os.getpid())

        (self.folder / "program.py").rename(self.folder / "app.py")
        app = self.app.replace("program.py", "app.py 5")
        done = self.run_program(launcher, app, env={"SYNCPROF_OUTPUT": "t.%r.csv"})
        own = f"t.0.{done.stdout.strip()}.csv"
        ranks = {path.name: Trace(path).meta.get("rank") for path in self.traces()}
        self.assertEqual(ranks, {"t.0.csv": "0", "t.1.csv": "1", own: None})
        self.assertIn("end", Trace(self.folder / own).meta)
        self.assertIn(f"wrote 1 call to {own}", done.stderr)


class PartsAndGzip(RerunCase):
    KEEP = {"SYNCPROF_KEEP": "1M"}

    def jobs(self, folder="."):
        """The launches in each file, by its name, with P for a pid and N for a part's number."""
        found = collections.Counter()
        for path in (self.folder / folder).glob("*.csv*"):
            name = re.sub(
                r"\.\d+\.csv|\.\d\d+(?=\.part)", lambda m: re.sub(r"\d+", "P", m[0]), path.name
            )
            found[re.sub(r"part\d+", "partN", name)] += len(read_trace(path).find(kind="kernel"))
        return dict(found)

    def test_a_compressed_trace_is_replaced_or_kept_as_a_plain_one_is(self):
        locks = self.environment()["LD_PRELOAD"]
        for count, preload in (1, locks), (2, f"{locks} {PROGRAMS / 'libno_locks.so'}"), (3, locks):
            self.bare(f"exec {self.app} {count}", "t.csv.gz", env={"LD_PRELOAD": preload})
            self.assertEqual(self.jobs(), {"t.csv.gz": count})
        self.run_script(f"{self.app} 4; {self.app} 5", "-o", "t.csv.gz")
        self.assertEqual(self.jobs(), {"t.csv.gz": 4, "t.P.csv.gz": 5})
        done = self.run_script(f"{self.app} 6", "-o", "t.csv.gz")
        self.assertIn("Verdict", done.stdout)
        self.assertEqual((self.jobs(), self.jobs(".earlier")), ({"t.csv.gz": 6}, {"t.P.csv.gz": 5}))

    def test_the_users_own_gzip_is_kept(self):
        for level in 0, 6:
            own = gzip.compress(b"id,kind\n1,cat\n", level, mtime=0)
            (self.folder / "t.csv.gz").write_bytes(own)
            self.assertIn("is not a trace", self.bare(f"{self.app} 1", "t.csv.gz").stderr)
            self.assertEqual((self.folder / "t.csv.gz").read_bytes(), own)

    def test_a_rerun_leaves_no_part_of_the_run_before(self):
        self.bare(f"{self.app} 1")
        no_locks = {
            "LD_PRELOAD": f"{self.environment()['LD_PRELOAD']} {PROGRAMS / 'libno_locks.so'}"
        }
        for count, env in (3000, {}), (10, no_locks), (12_000, {}), (20, {}):
            self.bare(f"{self.app} {count}", env=self.KEEP | env)
            self.assertEqual(list(self.jobs()), ["t.partN.csv"])
            self.assertEqual(len({Trace(path).meta["job"] for path in self.traces()}), 1)
        self.assertEqual(self.jobs(), {"t.partN.csv": 20})

    def test_run_sets_parts_aside_and_reports_on_its_own(self):
        for name in "t.csv", "u.csv.gz":
            parts, others = (name.replace(".", f".{mark}.", 1) for mark in ("partN", "P.partN"))
            done = self.run_script(f"{self.app} 2000; {self.app} 1500", "--keep=1M", "-o", name)
            self.assertIn("Verdict", done.stdout)
            self.assertLessEqual({parts: 2000, others: 1500}.items(), self.jobs().items())
            self.run_script(f"{self.app} 7", "-o", name)
            self.assertLessEqual({parts: 2000, others: 1500}.items(), self.jobs(".earlier").items())
        self.assertEqual(self.jobs(), {"t.csv": 7, "u.csv.gz": 7})

    def test_run_reports_on_parts_as_one_trace(self):
        done = self.run_script(f"{self.app} 4000", "--keep=1M", "-o", "t.csv")
        self.assertGreater(len(self.traces()), 2)
        verdict = done.stdout.strip().split("\n\n")[0].split("\nSteps")[0]
        self.assertIn(verdict, self.execute(SYNCPROF, "report", ".").stdout)
        self.assertNotIn("in each process", " ".join(done.stdout.split()))

    def test_a_live_process_keeps_its_name_after_its_first_part_has_gone(self):
        def first():
            sys.argv.insert(1, "12000")
            launch()
            await_writer()
            while Path("t.part000001.csv").exists():
                sleep(MS)
            subprocess.run(sys.argv[2], shell=True, check=True)

        (self.folder / "program.py").rename(self.folder / "app.py")
        app = "SYNCPROF_JOB=other " + self.app.replace("program.py", "app.py 5")
        self.run_program(first, app, env=self.KEEP | {"SYNCPROF_OUTPUT": "t.csv"})
        self.assertEqual(self.jobs()["t.P.partN.csv"], 5)
        self.assertGreater(self.jobs()["t.partN.csv"], 5000)

    def test_children_in_turn_keep_their_parts(self):
        self.bare(f"{self.app} 2500; {self.app} 2; true", env=self.KEEP | {"LD_PRELOAD": LIBRARY})
        self.assertEqual(self.jobs(), {"t.partN.csv": 2, "t.P.partN.csv": 2500})

    def test_write_protected_traces_are_not_deleted(self):
        def program():
            cu = Cuda()
            if os.geteuid() == 0:
                os.seteuid(65534)
            cu.start()

        self.bare(f"{self.app} 2500", env=self.KEEP)
        self.bare(f"{self.app} 1")
        self.bare(f"{self.app} 2", "u.csv")
        self.folder.chmod(0o777)
        protected = self.traces()
        for path in protected:
            path.chmod(0o444)
        for name in "t.csv", "u.csv":
            self.run_program(program, env=self.KEEP | {"SYNCPROF_OUTPUT": name})
        self.assertEqual([path for path in protected if not path.exists()], [])
        self.assertLessEqual({"t.P.partN.csv", "u.partN.csv"}, set(self.jobs()))

    def test_the_users_file_with_a_parts_name_is_kept(self):
        (self.folder / "t.part000002.csv").write_text("mine")
        self.bare(f"{self.app} 2500", env=self.KEEP)
        self.assertEqual((self.folder / "t.part000002.csv").read_text(), "mine")
        self.assertEqual(self.jobs()["t.P.partN.csv"], 2500)


class UsersFiles(RerunCase):
    TEXTS = "print('train')\n", "id,kind\n1,cat\n", "\0" * 100

    def test_run_refuses_to_replace_one(self):
        for text in self.TEXTS:
            (self.folder / "train.py").write_text(text)
            done = self.run_script("touch ran", "-o", "train.py", status=125)
            self.assertIn("train.py is not a trace", done.stderr)
            self.assertEqual((self.folder / "train.py").read_text(), text)
            self.assertFalse((self.folder / "ran").exists())

    def test_the_library_takes_another_name(self):
        locks = self.environment()["LD_PRELOAD"]
        for preload in locks, f"{locks} {PROGRAMS / 'libno_locks.so'}":
            for text in self.TEXTS:
                (self.folder / "data.0").write_text(text)
                done = self.bare(f"{self.app} 1", "data.%r", env={"LD_PRELOAD": preload})
                self.assertIn("data.0 is not a trace", done.stderr)
                self.assertEqual((self.folder / "data.0").read_text(), text)
                (path,) = self.folder.glob("data.*.0")
                self.assertIn("end", Trace(path).meta)
                path.unlink()

    def test_an_empty_file_and_any_start_of_a_trace_are_replaced(self):
        self.bare(f"{self.app} 1")
        whole = (self.folder / "t.csv").read_bytes()
        for length in 0, 5, 100, 400:
            (self.folder / "t.csv").write_bytes(whole[:length])
            self.run_script(f"{self.app} 2", "-o", "t.csv")
            self.assertEqual(self.launches(), [2])


class WhyNoTrace(RerunCase):
    DISK = PROGRAMS / "libfaulty_disk.so"

    def assert_says(self, done, cause):
        self.assertRegex(done.stderr, f"no trace was found: .*{cause}")
        self.assertNotIn("made no CUDA call", done.stderr)

    def test_a_missing_folder(self):
        done = self.run_script(f"{self.app} 1", "-o", "%h/t.csv", status=125)
        self.assert_says(done, "cannot write .*/t.csv: No such file")
        self.run_script(f"{self.app} 1; exit 3", "-o", "%h/t.csv", status=3)

    def test_a_full_disk(self):
        full = {"preload": self.DISK, "env": {"DISK_BYTES": 0}}
        self.assert_says(self.run_script(f"{self.app} 1", **full, status=125), "No space left")

    def test_one_process_of_two(self):
        (self.folder / "0").mkdir()
        script = f"RANK=0 {self.app} 1; RANK=1 {self.app} 1"
        done = self.run_script(script, "-o", "%r/t.csv", status=125)
        self.assertRegex(done.stderr, "a process has no trace: cannot write .*/1/t.csv")
        self.assertIn("Verdict", done.stdout)

    def test_a_repeat_that_the_disk_cut_short(self):
        script = f"[ -e ran ] && export DISK_BYTES=9000; touch ran; {self.app} 500"
        done = self.run_script(script, "--repeat=3", "-o", "runs", preload=self.DISK, status=125)
        self.assertIn("run 2 could not be written whole", done.stderr)
        self.assertEqual(self.launches("runs"), [500])
        self.assertEqual(len(self.launches("runs/.failed")), 1)

    def test_a_daemon(self):
        os.mkfifo(self.folder / "go")
        done = self.run_script("cat go >/dev/null 2>&1 & echo $!")
        (self.folder / "go").write_text("")
        self.assert_says(done, f"process {done.stdout.strip()}, which it started, is still running")

    def test_a_daemon_whose_launcher_counted_the_gpus(self):
        def launcher():
            Cuda().cuInit(0)

        os.mkfifo(self.folder / "go")
        done = self.run_script(f"{shlex.join(self.command(launcher))}; cat go >/dev/null 2>&1 &")
        (self.folder / "go").write_text("")
        self.assertIn("which it started, is still running", done.stderr)

    def test_many_lesser_notices_drown_no_failure(self):
        def forker():
            Cuda().cuInit(0)
            for _ in range(15):
                if not (pid := os.fork()):
                    os._exit(Cuda().cuInit(0))
                os.waitpid(pid, 0)

        (self.folder / "0").mkdir()
        program = shlex.join(self.command(forker))
        self.run_script(f"{program}; RANK=1 {program}", "-o", "%r/t.csv", status=125)

    def test_a_child_that_cannot_be_followed(self):
        def program():
            Cuda()
            os.open("nvidia-uvm", os.O_CREAT)

        done = self.run_script(f"{shlex.join(self.command(program))}; true")
        self.assert_says(done, "used CUDA, but no call was seen")
        self.assertEqual(done.stderr.count("no call was seen"), 1)


if __name__ == "__main__":
    main()
