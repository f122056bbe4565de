"""`syncprof run`, with shell scripts that stand in for a profiled program."""

import os
import pty
import shutil
import signal
import subprocess
import sys

import harness
from harness import LIBRARY, SYNCPROF, skip_under

# `trace FILE KERNEL` writes what the library would have written for one launch.
TRACE = r"""
trace() {
    printf 'kind,name,start_ns,api_ns,detail\nmeta,job,,,%s\nkernel,%s,1,2,\n' \
        "$SYNCPROF_JOB" "$2" >"$1"
}
"""

# Leaves a partial trace, and prints the first two signals that it gets.
LISTENER = r"""
import os, signal
heard = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
with open(os.environ["SYNCPROF_OUTPUT"], "w") as trace:
    trace.write("kind,name,start_ns,api_ns,detail\nmeta,job,,,%s\n" % os.environ["SYNCPROF_JOB"])
print("ready", flush=True)
for _ in range(2):
    print(signal.Signals(signal.sigwait(heard)).name, flush=True)
"""


class RunCase(harness.Case):
    def script(self, script, *flags, syncprof=SYNCPROF, **options):
        return self.execute(syncprof, "run", *flags, "--", "sh", "-c", TRACE + script, **options)

    def tables(self, done):
        """What the command that `run` ends with prints."""
        arguments = done.stdout.splitlines()[-1].removeprefix("  syncprof")
        return self.execute("bash", "-c", f'"$0" {arguments}', SYNCPROF).stdout

    def variable(self, name, *flags, **options):
        return self.script(f'printf %s "${name}"', *flags, **options).stdout


class Environment(RunCase):
    def test_flags_win_over_variables(self):
        env = {"SYNCPROF_OUTPUT": "old.csv", "SYNCPROF_SAMPLE": "5", "SYNCPROF_QUIET": "0"}
        show = 'echo "$SYNCPROF_OUTPUT" "$SYNCPROF_SAMPLE" "$SYNCPROF_QUIET"'
        self.assertEqual(self.script(show, env=env).stdout, f"{self.folder}/old.csv 5 0\n")
        done = self.script(show, "-o", "new.%r.csv", "--sample", "0", "--quiet", env=env)
        self.assertEqual(done.stdout, f"{self.folder}/new.%r.csv 0 1\n")
        self.assertEqual(self.script('echo "$SYNCPROF_SAMPLE"', "--sample=auto").stdout, "auto\n")

    def test_the_timer_is_the_flags_or_else_the_variables(self):
        name = "SYNCPROF_TIMING"
        self.assertEqual(self.variable(name), "")
        self.assertEqual(self.variable(name, "--timing", "cupti"), "cupti")
        self.assertEqual(self.variable(name, env={name: "cupti"}), "cupti")
        self.assertEqual(self.variable(name, "--timing=events", env={name: "cupti"}), "events")
        done = self.execute(SYNCPROF, "run", "--timing", "CUPTI", "true", status=125)
        self.assertIn("--timing takes events or cupti, not 'CUPTI'", done.stderr)

    def test_clocks_are_on_unless_turned_off(self):
        self.assertEqual(self.variable("SYNCPROF_CLOCKS"), "1")
        self.assertEqual(self.variable("SYNCPROF_CLOCKS", "--no-clocks"), "0")
        self.assertEqual(self.variable("SYNCPROF_CLOCKS", env={"SYNCPROF_CLOCKS": 0}), "0")
        self.assertEqual(
            self.variable("SYNCPROF_CLOCKS", "--clocks", env={"SYNCPROF_CLOCKS": 0}), "1"
        )
        self.assertEqual(self.variable("SYNCPROF_SITES", "--no-sites"), "0")

    def test_another_tool_keeps_nvtx(self):
        name = "NVTX_INJECTION64_PATH"
        self.assertEqual(self.variable(name, env={name: "/other.so"}), "/other.so")

    def test_each_run_is_a_new_job(self):
        jobs = {self.variable("SYNCPROF_JOB", env={"SYNCPROF_JOB": "old"}) for _ in range(3)}
        self.assertEqual(len(jobs - {"old", ""}), 3)

    def test_arguments_and_input_are_the_programs_own(self):
        done = self.execute(SYNCPROF, "run", "sh", "-c", 'cat; echo "$0"', "--help", input="in ")
        self.assertEqual(done.stdout, "in --help\n")

    @skip_under("address", "the ASan that it names does not exist, and this preload needs one")
    def test_preloads_are_kept_with_sanitizers_first(self):
        # The loader only warns of an entry that does not exist.
        old = "/no/libother.so /no/libsyncprof.so:/no/libasan.so.8"
        env = {"LD_PRELOAD": old, "ASAN_OPTIONS": "verbosity=0"}
        done = self.script('echo "$LD_PRELOAD" "$ASAN_OPTIONS"', env=env)
        self.assertEqual(done.stdout, f"/no/libasan.so.8:{LIBRARY}:/no/libother.so verbosity=0\n")

    def test_a_program_linked_to_asan_is_told_to_accept_the_preload(self):
        options = self.variable("ASAN_OPTIONS", env={"ASAN_OPTIONS": "verbosity=0"})
        self.assertEqual(options, "verify_asan_link_order=0:verbosity=0")

    def test_an_installed_copy_works_under_an_awkward_path(self):
        prefix = self.folder / "my tools:1"
        for folder in ("bin", "lib"):
            (prefix / folder).mkdir(parents=True)
        copy = shutil.copy(SYNCPROF, prefix / "bin")
        done = self.script("echo ran", syncprof=copy, status=125)
        self.assertIn("cannot find libsyncprof.so", done.stderr)
        self.assertEqual(done.stdout, "")

        library = shutil.copy(LIBRARY, prefix / "lib")
        self.assertIn(str(library), self.script("cat /proc/self/maps", syncprof=copy).stdout)


class Traces(RunCase):
    def test_no_report_only_records(self):
        done = self.script("trace t.csv one; exit 3", "--no-report", "-o", "t.csv", status=3)
        self.assertEqual((done.stdout, done.stderr), ("", ""))
        self.assertIn("kernel,one", (self.folder / "t.csv").read_text())

    def test_only_this_jobs_traces_are_reported(self):
        self.script("trace syncprof.1.csv stale")
        os.mkfifo(self.folder / "syncprof.2.csv")
        (self.folder / "syncprof.3.csv").write_text("not a trace")
        done = self.script("echo own; trace syncprof.1.7.csv alpha; trace syncprof.8.csv beta")
        self.assertRegex(done.stdout, r"^own\n\nVerdict")
        self.assertRegex(self.tables(done), r"(?s)alpha.*beta.*summed over 2 processes")
        self.assertNotIn("stale", self.tables(done))

    def test_the_next_command_finds_a_trace_of_any_name(self):
        for name in "it's $HOME.csv", "tab\t\x1b[31m'.csv", "größe.csv":
            with self.subTest(name):
                done = self.script('trace "$SYNCPROF_OUTPUT" alpha', "-o", name)
                self.assertNotIn("\x1b", done.stdout)
                self.assertNotIn("Kernels and graphs", done.stdout)
                self.assertIn("alpha", self.tables(done))

    def test_names_that_were_taken_are_found(self):
        (self.folder / "d.x").mkdir()
        cases = {
            "t.csv": ["t.csv", "t.12.csv", "t.12.1.csv"],
            "d.x/bare": ["d.x/bare", "d.x/bare.12"],
            "%h-%r.csv": ["a.b-0.csv", "a.b-0.12.csv"],
            "[x]*100%%.csv": ["[x]*100%.csv", "[x]*100%.12.csv"],
        }
        for pattern, names in cases.items():
            with self.subTest(pattern):
                done = self.script("; ".join(f"trace '{name}' k" for name in names), "-o", pattern)
                self.assertIn(f"summed over {len(names)} processes", self.tables(done))

    def test_a_percent_sign_in_the_current_folder_is_escaped(self):
        parent, self.folder = self.folder, self.folder / "50%p [a]"
        self.folder.mkdir()
        expected = f"{parent}/50%%p [a]/syncprof.%p.csv"
        self.assertEqual(self.variable("SYNCPROF_OUTPUT"), expected)
        self.assertIn("alpha", self.tables(self.script("trace syncprof.1.csv alpha")))

    def test_no_trace_is_explained(self):
        done = self.script("exit 3", status=3)
        self.assertIn("no trace was found: ", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_an_unusable_output_stops_the_program_from_starting(self):
        (self.folder / "file").touch()
        (self.folder / "locked").mkdir(mode=0o555)
        outputs = ["absent/t.csv", "absent/%h/t.csv", "file/t.csv", "."]
        for output in outputs + (["locked/t.%p.csv"] if os.geteuid() else []):
            with self.subTest(output):
                done = self.script("echo ran", "-o", output, status=125)
                self.assertIn("cannot write a trace", done.stderr)
                self.assertEqual(done.stdout, "")

    def test_a_failed_report_never_hides_the_programs_failure(self):
        broken = "trace t.csv k; echo kernel,k,1,x, >>t.csv"
        self.assertIn("t.csv:4", self.script(broken, "-o", "t.csv", status=125).stderr)
        self.script(broken + "; exit 9", "-o", "t.csv", status=9)


class Endings(RunCase):
    def test_status_and_signal_are_reproduced_after_the_report(self):
        for ending, status in {"exit 127": 127, "kill -KILL $$": -9, "kill -TERM $$": -15}.items():
            with self.subTest(ending):
                done = self.script(f"trace syncprof.1.csv alpha; {ending}", status=status)
                self.assertIn("alpha", self.tables(done))

    def test_programs_that_cannot_start(self):
        (self.folder / "data").touch()
        for program, status in {"./absent": 127, "./data": 126}.items():
            done = self.execute(SYNCPROF, "run", program, status=status)
            self.assertRegex(done.stderr, rf"^syncprof: cannot run {program}: .*\n$")

    def test_the_program_inherits_our_signal_state(self):
        def ignore():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)

        show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
        expected = self.execute(*show, preexec_fn=ignore).stdout
        self.assertEqual(self.execute(SYNCPROF, "run", *show, preexec_fn=ignore).stdout, expected)

    def test_ctrl_c_arrives_once_and_other_signals_are_forwarded(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        with subprocess.Popen(
            [SYNCPROF, "run", "-o", "t.csv", sys.executable, "-c", LISTENER],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # The first terminal that a session's leader opens becomes the one that controls it.
            preexec_fn=lambda: os.open(os.ttyname(terminal), os.O_RDWR),
        ) as run:
            self.assertEqual(run.stdout.readline(), "ready\n")
            os.write(keyboard, b"\x03")
            self.assertEqual(run.stdout.readline(), "SIGINT\n")
            run.terminate()
            self.assertEqual(run.stdout.readline(), "SIGTERM\n")
            self.assertIn("cut short", run.stdout.read())
        self.assertEqual(run.returncode, 0)


class Repeats(RunCase):
    RECORD = 'trace "$(echo "$SYNCPROF_OUTPUT" | sed "s/%p/$$/; s/%%/%/")" alpha; '

    def names(self, folder):
        return sorted(path.name.split(".")[0] for path in (self.folder / folder).glob("*.csv"))

    def test_each_run_has_its_job_and_the_last_is_reported(self):
        done = self.script(self.RECORD, "--repeat", 3, "-o", "a/5%/")
        self.assertEqual(self.names("a/5%"), ["run-01", "run-02", "run-03"])
        self.assertEqual(done.stdout.count("Verdict"), 1)
        self.assertIn("a/5%, 3 runs", self.execute(SYNCPROF, "diff", "a/5%", "a/5%").stdout)

    def test_old_runs_are_added_to_only_on_request(self):
        self.script(self.RECORD, "--repeat=2", "-o", "a")
        done = self.script("touch ran", "--repeat=1", "-o", "a", status=125)
        self.assertIn("--append", done.stderr)
        self.assertFalse((self.folder / "ran").exists())
        self.script(self.RECORD, "--repeat=1", "--append", "-o", "a")
        self.assertEqual(self.names("a"), ["run-01", "run-02", "run-03"])

    def test_a_rank_that_starts_late_is_not_turned_away(self):
        for rank in range(2):
            self.script(self.RECORD, "--repeat=1", "-o", "a", env={"PMI_RANK": rank, "PMI_SIZE": 2})
        self.assertEqual(len(self.names("a")), 2)

    def test_a_run_that_goes_wrong_is_the_last_and_is_set_aside(self):
        interrupt = "trap 'exit 0' TERM; kill $PPID & while :; do sleep 0.01; done"
        for folder, ending, status in ("a", "exit 3", 3), ("b", interrupt, 125):
            second = f"[ -e {folder}.ran ] && {{ {ending}; }}; touch {folder}.ran"
            self.script(self.RECORD + second, "--repeat=5", "-o", folder, status=status)
            self.assertEqual(self.names(folder), ["run-01"])
            self.assertEqual(self.names(f"{folder}/.failed"), ["run-02"])

    def test_misuse(self):
        (self.folder / "file").touch()
        for flags, cause in [
            (["--repeat=2"], "needs a folder"),
            (["--append", "-o", "a"], "needs --repeat"),
            (["--repeat=0", "-o", "a"], "from 1 to"),
            (["--repeat=two", "-o", "a"], "from 1 to"),
            (["--repeat=2", "-o", "file"], "Not a directory"),
            (["--repeat=2", "-o", "a"], "no trace was found"),
        ]:
            with self.subTest(flags):
                self.assertIn(cause, self.script("true", *flags, status=125).stderr)


if __name__ == "__main__":
    harness.main()
