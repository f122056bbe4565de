"""`syncprof doctor`."""

import contextlib
import ctypes
import os
import re
import shutil
import signal
import struct
import subprocess
import time
import unittest
from pathlib import Path

import harness
from doctor_case import CLOCK, DRIVER, TRUE, DoctorCase, needs_plain_build
from harness import BUILD, LIBRARY, SYNCPROF
from sandbox import refuse_close_range

CHECKS = [
    "library",
    "driver",
    "hook table",
    "cuInit",
    "GPUs",
    "NVTX",
    "preloads",
    "settings",
    "output",
    "addr2line",
    "context",
    "idle",
    "CUPTI",
    "self-test",
]
NOBODY = 65534

needs_root = unittest.skipUnless(os.geteuid() == 0, "only root can give files away")


class Machine(DoctorCase):
    def test_all_is_well(self):
        checks = self.doctor(env={"SYNCPROF_CUPTI": self.cupti("libcupti.so.13")})
        self.assertEqual(list(checks), CHECKS)
        self.assertEqual({line.split(":")[0] for line in checks.values()}, {"ok"})
        self.assertEqual(checks["library"], f"ok: {LIBRARY} preloads")
        self.assertIn(f"{DRIVER}/libcuda.so.1, for CUDA 1", checks["driver"])
        self.assertEqual(checks["GPUs"], "ok: 2 visible; the first is Fake GPU 0")
        self.assertIn("3 kernels were traced; one of 2.00 ms read as 2.00 ms", checks["self-test"])
        self.assertEqual((self.verdict, self.done.stderr), ("Profiling can work.", ""))

    def test_the_users_settings_and_preload_do_not_reach_the_tests(self):
        env = {
            "SYNCPROF_SAMPLE": 0,
            "SYNCPROF_OUTPUT": "mine.csv",
            "LD_PRELOAD": f"{LIBRARY} {CLOCK}",
        }
        self.assert_found(self.doctor(env=env), self_test="ok", output="ok: .*/mine.csv can be")

    def test_a_library_that_is_missing_or_damaged(self):
        self.copy_command()
        self.assert_found(
            self.doctor(status=2),
            library="FAILED: cannot find libsyncprof.so",
            self_test="skipped: needs the library",
        )
        self.assertEqual(self.done.stderr, "")
        self.write("libsyncprof.so", "no library")
        self.assert_found(self.doctor(status=2), library="FAILED: .* does not preload: .*too short")

    def test_a_library_under_an_awkward_path(self):
        self.copy_command("my tools")
        shutil.copy(LIBRARY, self.folder / "my tools")
        others = rf"ok: (\S+/libasan\S+, )?{re.escape(str(CLOCK))}$"
        self.assert_found(self.doctor(), self_test="ok", preloads=others)

    def test_a_driver_that_does_not_load(self):
        self.assert_found(
            self.doctor(env=self.broken_driver(), status=2),
            driver="FAILED: the NVIDIA driver cannot be loaded .*too short.*--gpus",
            cuInit="skipped",
            self_test="skipped",
        )
        self.assertEqual(self.verdict, "Profiling cannot work: 1 check failed.")

    def test_no_driver(self):
        with contextlib.suppress(OSError):
            ctypes.CDLL("libcuda.so.1")
            self.skipTest("this machine has a driver")
        checks = self.doctor(env={"LD_LIBRARY_PATH": ""}, status=2)
        self.assert_found(checks, driver="FAILED: .*libcuda.so.1: cannot open")

    def test_the_toolkits_own_stub(self):
        toolkit = Path(os.environ.get("CUDA_INCLUDE_DIR", "/absent")).parent
        stub = next(toolkit.glob("lib*/stubs/libcuda.so"), None)
        if not stub:
            self.skipTest("the toolkit has no stub")
        (self.folder / "libcuda.so.1").symlink_to(stub)
        checks = self.doctor(env={"LD_LIBRARY_PATH": self.folder}, status=2)
        self.assert_found(checks, driver="FAILED: .*libcuda.so.1 is the toolkit's stub")

    def test_each_fault_of_the_driver_is_named_once(self):
        for trouble, name, text in (
            ("cuDriverGetVersion 34", "driver", "is the toolkit's stub"),
            ("load crash", "driver", "loading libcuda.so.1 killed .* signal 11"),
            ("cuInit 803", "cuInit", "error 803, as the driver puts it.*reboot"),
            ("cuInit 802", "cuInit", "fabricmanager"),
            ("cuInit 999", "cuInit", "error 999.*nvidia-smi"),
            ("cuInit crash", "cuInit", "cuInit killed the test process with signal 11"),
            ("cuInit exit", "cuInit", "with status 0: the driver gives up"),
            ("cuInit 100", "GPUs", "none is visible"),
            ("cuDeviceGetCount 3", "GPUs", "cuDeviceGetCount failed with error 3"),
            ("cuDevicePrimaryCtxRetain 46", "self_test", "even when not profiled.*holds the GPU"),
            ("cuEventCreate 2", "self_test", "none was timed"),
        ):
            with self.subTest(trouble):
                checks = self.doctor(env={"TROUBLE": trouble}, status=2)
                self.assert_found(checks, **{name: f"FAILED: .*{text}"})

    def test_a_fault_that_only_the_preload_brings_out(self):
        env = {"TROUBLE": "cuStreamSynchronize crash", "TROUBLE_IF_PROFILED": 1}
        checks = self.doctor(env=env, status=2)
        self.assert_found(
            checks, self_test="FAILED: cuStreamSynchronize killed .*only when profiled"
        )

    def test_gpus_that_are_hidden(self):
        checks = self.doctor(env={"DEVICES": 0, "CUDA_VISIBLE_DEVICES": "7\n\033[0m"}, status=2)
        self.assert_found(checks, GPUs=r"FAILED: .*CUDA_VISIBLE_DEVICES='7\\n\\x1b\[0m'")

    def assert_hung_child_is_gone(self):
        self.assertFalse(Path("/proc", (self.folder / "hung").read_text().strip()).exists())

    def test_a_driver_that_hangs(self):
        checks = self.doctor("--timeout", 3, env={"TROUBLE": "cuInit hang"}, status=2)
        self.assert_found(checks, cuInit="FAILED: cuInit did not finish in 3 s")
        self.assert_hung_child_is_gone()

    def test_an_interruption_leaves_nothing_behind(self):
        env = harness.full_environment(self.environment({"TROUBLE": "cuStreamSynchronize hang"}))
        hung = self.folder / "hung"
        with subprocess.Popen(
            [SYNCPROF, "doctor"], cwd=self.folder, env=env, stdout=subprocess.PIPE, text=True
        ) as doctor:
            while doctor.poll() is None and not (hung.exists() and hung.read_text()):
                time.sleep(0.01)
            doctor.terminate()
            self.assertNotIn("self-test", doctor.communicate()[0])
        self.assertEqual(
            (doctor.returncode, list(self.folder.iterdir())), (-signal.SIGTERM, [hung])
        )
        self.assert_hung_child_is_gone()

    def test_warnings_leave_the_status_at_0(self):
        interposer = BUILD / "tests" / "loader" / "libchained_interposer.so"
        for env, name, text in (
            ({"DRIVER_VERSION": 99010}, "hook_table", r"the driver is newer \(99.1\)"),
            ({"NVTX_INJECTION64_PATH": "/tools/other.so"}, "NVTX", "taken by /tools/other.so"),
            ({"LD_PRELOAD": f"{CLOCK}:/absent.so"}, "preloads", r"/absent.so \(does not load"),
            ({"LD_PRELOAD": f"{CLOCK} {interposer}"}, "preloads", r"interposer.so \(can intercept"),
            ({"SYNCPROF_WINDOW": "range:step"}, "settings", "range:step, so nothing is recorded"),
            ({"SYNCPROF_DELAY": "30s"}, "settings", "DELAY=30s, so nothing is recorded"),
            ({"SYNCPROF_WINDOW": "step"}, "settings", "WINDOW=step is ignored, .* range:NAME"),
            ({"SYNCPROF_DELAY": "30"}, "settings", "DELAY=30 is ignored, .* with its unit"),
            ({"SYNCPROF_DURATION": "-1s"}, "settings", "DURATION=-1s is ignored"),
            ({"SYNCPROF_TIMING": "nsys"}, "settings", "=nsys is ignored, .* events or cupti"),
            ({"SYNCPROF_MAX_SIZE": "1K"}, "settings", "SIZE=1K is ignored, .* from 128K"),
            ({"SYNCPROF_SAMPLE": "1000001"}, "settings", "ignored, .* to 1000000, or auto"),
            ({"SYNCPROF_CONTEXT": "yes"}, "settings", "CONTEXT=yes is ignored, .* not 0 or 1"),
            ({"SYNCPROF_IDLE": "2"}, "settings", "IDLE=2 is ignored, .* not 0 or 1"),
            ({"PATH": self.folder}, "addr2line", "Install binutils"),
            ({"TROUBLE": "cuModuleLoadData 221"}, "self_test", "cannot compile"),
            ({"TMPDIR": "/absent"}, "self_test", "not run, .* /absent: No such file"),
        ):
            if harness.is_sanitized() and "interposer" in text:
                continue  # it is not written to be called while a sanitizer starts
            with self.subTest(env):
                self.assert_found(self.doctor(env=env), **{name: f"warning: .*{text}"})
                self.assertEqual(self.verdict, "Profiling can work, with 1 warning.")

    def test_settings_that_do_no_harm_are_listed(self):
        values = {"DELAY": "0", "DURATION": "1min", "MAX_SIZE": "2G", "SAMPLE": "auto"}
        env = {f"SYNCPROF_{name}": value for name, value in values.items()}
        checks = self.doctor(env=env | {"SYNCPROF_WINDOW": ""})
        self.assertEqual(checks["settings"], "ok: " + "; ".join(map("=".join, env.items())))

    def test_an_output_that_cannot_be_written(self):
        for words, env in (["-o", "absent/t.csv"], {}), ([], {"SYNCPROF_OUTPUT": "absent/%p"}):
            checks = self.doctor(*words, env=env, status=2)
            self.assert_found(checks, output="FAILED: cannot write a trace to .*absent/: No such")

    def test_with_the_standard_streams_closed(self):
        script = '"$0" doctor <&- 2>&-'
        done = self.execute(
            "sh", "-c", script, SYNCPROF, env=self.environment({"LD_PRELOAD": CLOCK})
        )
        self.assertIn("Profiling can work.", done.stdout)

    def test_misuse(self):
        self.assertIn("Usage: syncprof doctor", self.execute(SYNCPROF, "doctor", "-h").stdout)
        for words in "--timeout=0", "--timeout=1s", "--timeout", "--output=", "--probe", "-x":
            done = self.execute(SYNCPROF, "doctor", words, status=2, input="")
            self.assertEqual(done.stdout, "")
            self.assertIn("see 'syncprof doctor --help'", done.stderr)


class ContextAndIdleTime(DoctorCase):
    def install(self, folder, torch):
        packages = self.folder / folder / "lib/python3.12/site-packages"
        packages.mkdir(parents=True, exist_ok=True)
        self.write(packages / "torch/version.py", f"__all__ = []\n__version__ = '{torch}'\n")
        return packages

    def check(self, pattern, *command, **env):
        with self.subTest(command):
            checks = self.doctor(*command, env={"HOME": self.folder, "PYTHONPATH": ""} | env)
            self.assert_found(checks, context=pattern)

    def test_the_version_of_python(self):
        for name, pattern in (
            ("python3.9", r"ok: stacks are read in Python 3\.9; no PyTorch"),
            ("python3.14", r"ok: .* Python 3\.14"),
            ("python3.8", r"warning: Python 3\.8 was not tested.* CPython 3\.9 to 3\.14"),
            ("python3.15", r"warning: Python 3\.15 was not tested"),
            ("python2.12", r"warning: Python 2\.12 was not tested"),
            ("python3.13t", r"warning: this build of Python 3\.13 was not tested"),
            ("python", "skipped: .* do not say its version"),
            ("app", "ok: .* name a Python program"),
        ):
            self.check(pattern, self.write(f"bin/{name}", TRUE.read_bytes()))

    @unittest.skipUnless(os.uname().machine == "x86_64", "operators are recorded only on x86-64")
    def test_the_pytorch_that_it_would_import(self):
        self.install("base", "2.1.0")
        real = self.write("base/bin/python3.12", TRUE.read_bytes())
        self.check(r"warning: PyTorch 2\.1\.0 was not tested.* on x86-64", real)

        self.write("venv/pyvenv.cfg", "include-system-site-packages = false\nversion = 3.12.4\n")
        copy, link = (
            self.write("venv/bin/python", TRUE.read_bytes()),
            self.folder / "venv/bin/python3",
        )
        link.symlink_to(real)
        self.check("ok: .*no PyTorch", link)
        self.install("venv", "2.11.0+cu130")
        tool = self.write("tool", f"#!{link}\n")
        for command in [link], [copy], ["nice", tool]:
            self.check(r"ok: .* Python 3\.12, and operators in PyTorch 2\.11\.0\+cu130", *command)
        nightly = self.install("nightly", "2.11.0.dev20260101")
        self.check("warning: .*dev20260101 was not tested", link, PYTHONPATH=nightly)

    def test_each_can_be_off(self):
        checks = self.doctor(env={"SYNCPROF_SITES": 0, "SYNCPROF_IDLE": 0})
        self.assert_found(checks, context="skipped: .*SITES=0", idle="skipped: .*IDLE=0")

    def test_a_kernel_older_than_5_9(self):
        checks = self.doctor(preexec_fn=refuse_close_range)
        self.assert_found(checks, idle="warning: close_range is refused.* Linux 5.9")

    @needs_root
    @needs_plain_build
    def test_a_kernel_that_hides_or_refuses(self):
        """Files of /proc are covered, in a mount namespace of the command's own."""
        if self.execute("unshare", "-m", "true", status=None).returncode:
            self.skipTest("it needs a mount namespace")

        def doctor_without(name, **options):
            cover = f"mount --bind -o nodev /dev/null /proc/$$/{name}"
            inner = self.write("inner", f'#!/bin/sh\n{cover} && exec {SYNCPROF} "$@"')
            self.syncprof = self.write("outer", f'#!/bin/sh\nexec unshare -m {inner} "$@"')
            return self.doctor(**options)

        self.assert_found(
            doctor_without("task/$$/syscall"), idle="warning: .*threads' system calls"
        )
        self.assert_found(doctor_without("task/$$/stat"), idle="warning: .*does not list threads")
        self.assert_found(doctor_without("mem"), context="ok", idle="ok")
        filtered = doctor_without("mem", preexec_fn=refuse_close_range)
        self.assert_found(filtered, context="warning: .*get no modules", idle="warning")


class Cupti(DoctorCase):
    def line(self, *command, status=0, **env):
        env = {"HOME": self.folder, "PYTHONPATH": "", "PATH": self.folder / "venv/bin"} | env
        self.checks = self.doctor(*command, env=env, status=status)
        return self.checks["CUPTI"]

    def test_the_one_that_would_be_loaded(self):
        path = self.cupti("lib/libcupti.so.13")
        folders = f"{DRIVER}:{path.parent}"
        self.assertEqual(self.line(LD_LIBRARY_PATH=folders), f"ok: {path}, version 130001")
        chosen = self.cupti("other.so", "*version = 22;")
        line = self.line(LD_LIBRARY_PATH=folders, SYNCPROF_CUPTI=chosen)
        self.assertEqual(line, f"ok: {chosen}, version 22")

    def test_that_of_a_pythons_wheel(self):
        self.write("venv/pyvenv.cfg", "include-system-site-packages = false\nversion = 3.12.4\n")
        python = self.write("venv/bin/python3", TRUE.read_bytes())
        other = self.cupti("lib/libcupti.so.13")
        env = {"LD_LIBRARY_PATH": f"{DRIVER}:{other.parent}"}
        wheels = "venv/lib/python3.12/site-packages/nvidia"
        self.cupti(f"{wheels}/cublas/lib/libcublas.so.12")
        self.assertEqual(self.line(**env), f"ok: {other}, version 130001")
        wheel = self.cupti(f"{wheels}/cuda_cupti/lib/libcupti.so.12", "*version = 26;")
        both = f"ok: for {python}, {wheel}, version 26; for other programs, {other}, version 130001"
        self.assertEqual(self.line(**env), both)
        self.assertEqual(self.line(python, PATH="/nowhere", **env), both)
        self.assertEqual(self.line(TRUE, **env), f"ok: {other}, version 130001")

    def test_none_that_can_be_used_fails_only_if_it_is_asked_for(self):
        for path, why in (
            (self.folder / "missing.so", "SYNCPROF_CUPTI names no CUPTI: .*missing.so: cannot"),
            (self.cupti("old.so", "*version = 18;"), "old.so is version 18, which is not of CUDA"),
            (self.cupti("new.so", "*version = 140000;"), "new.so is version 140000, which is not"),
            (self.cupti("crash.so", "__builtin_trap();"), "loading CUPTI killed the test process"),
        ):
            with self.subTest(why):
                remedy = "For --timing cupti, install .*nvidia-cuda-cupti"
                self.assertRegex(self.line(SYNCPROF_CUPTI=path), f"^skipped: .*{why}.*{remedy}")
                line = self.line(SYNCPROF_CUPTI=path, SYNCPROF_TIMING="cupti", status=2)
                self.assertRegex(line, f"^FAILED: .*{why}.*{remedy}")
                self.assertRegex(self.checks["self-test"], "^ok: 3 kernels were traced;")

    def test_the_self_test_is_timed_by_it_if_it_is_asked_for(self):
        folders = f"{DRIVER}:{CLOCK.parent}/fake_cupti"
        self.line(LD_LIBRARY_PATH=folders, SYNCPROF_TIMING="cupti")
        traced = "ok: 3 kernels were traced with CUPTI; one of 2.00 ms read as 2.00 ms"
        self.assertEqual(self.checks["self-test"], traced)

    def test_the_self_test_fails_if_events_had_to_step_in(self):
        env = {"SYNCPROF_CUPTI": self.cupti("libcupti.so.13"), "SYNCPROF_TIMING": "cupti"}
        self.assert_found(
            self.doctor(env=env, status=2), self_test="FAILED: CUPTI did not .*: .*CUPTI"
        )


class Programs(DoctorCase):
    def check(self, command, pattern, **options):
        with self.subTest(command):
            status = 2 if pattern.startswith("FAILED") else 0
            self.assert_found(self.doctor(*command, status=status, **options), program=pattern)

    def test_the_program_is_not_run(self):
        self.check(["touch", "made"], "ok: /.*touch is dynamically linked against glibc")

    def test_files_that_cannot_be_preloaded(self):
        elf = TRUE.read_bytes()
        musl = self.compile("musl", "-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1")
        for program, text in (
            (self.compile("static", "-static"), "is statically linked"),
            (self.compile("static_pie", "-static-pie"), "is statically linked"),
            (musl, "uses another C library .*ld-musl"),
            (self.write("i386", elf[:4] + b"\1" + elf[5:18] + b"\3\0" + elf[20:]), "32-bit x86"),
            (self.write("power", elf[:18] + b"\x15\0" + elf[20:]), "is built for POWER"),
            (self.write("cut", elf[:70]), "is damaged"),
            (self.write("wild", elf[:32] + b"\xff" * 8 + elf[40:]), "is damaged"),
            (self.write("windows", b"MZ\0\0"), "is not a Linux program"),
            (self.write("data", elf, 0o644), "is not an executable file"),
            (self.folder, "is not an executable file"),
            ("absent", "was not found"),
        ):
            self.check([program], f"FAILED: .*{text}")

    def test_a_script_is_judged_by_its_interpreter(self):
        static = self.folder / self.compile("static", "-static")
        for name, line, pattern in (
            ("a", "#!/bin/sh", "ok: .*a is a script, and /bin/sh is dynamically"),
            ("b", "echo no interpreter", "ok: .*and /bin/sh is"),
            ("c", f"#! {static} -x", "FAILED: .*c is a script, and .*static is statically"),
            ("d", f"#!{self.folder}/c", "FAILED: .*d is a script, and .*c is a script, and"),
            ("e", f"#!/usr/bin/env {static}", "FAILED: .*static is statically"),
            ("f", "#!/usr/bin/env -S -i sh", "FAILED: .*clears the environment"),
            ("g", "#!/bin/sh\r", r"FAILED: .*/bin/sh\\x0d was not found"),
            ("h", f"#!{self.folder}/h", "FAILED: the interpreters of .* never end"),
        ):
            self.check([self.write(name, line + "\n")], pattern)

    def test_launchers_are_followed(self):
        static = self.compile("static", "-static")
        self.write("sudo", "#!/bin/sh\n")
        for command, pattern in (
            ("env -i true", "FAILED: env -i clears"),
            ("env - true", "FAILED: env -i clears"),
            ("nice -n 5 env -vi true", "FAILED: env -i clears"),
            ("env --ignore-environment A=1 true", "FAILED: env -i clears"),
            ("env -u LD_PRELOAD true", "FAILED: env -u takes"),
            ("env -uLD_PRELOAD true", "FAILED: env -u takes"),
            ("env --unset=LD_PRELOAD true", "FAILED: env -u takes"),
            ("env LD_PRELOAD= true", "FAILED: env gives LD_PRELOAD another"),
            (f"env -i LD_PRELOAD={LIBRARY} true", "ok: .*true is"),
            ("env -u HOME --ignore-signal=INT -- A=1 true -i", "ok: .*true is"),
            ("env -C / ./elsewhere", "warning: .*not checked"),
            ("env -u", "ok: .*env is"),
            (f"timeout -s KILL 5 {static}", "FAILED: ./static is statically"),
            ("timeout --signal KILL -vk1 -- 5 true", "ok: .*true is"),
            ("taskset -c 0 stdbuf -oL -e 0 nice -5 ionice --class 3 true", "ok: .*true is"),
            ("chrt -b 0 true", "ok: .*true is"),
            ("timeout 5 ./absent", "warning: timeout would run ./absent, which was not found"),
            ("taskset 1 absent", "warning: taskset would run absent,"),
            (f"nice -n 5 absent {static}", "warning: nice would run absent,"),
            ("nice -n", "warning: no program was found after nice"),
            ("timeout 5", "warning: no program was found after timeout"),
            ("./sudo true", "FAILED: sudo does not pass LD_PRELOAD on. Put 'syncprof run' after"),
        ):
            self.check(command.split(), pattern)

    @needs_root
    @needs_plain_build
    def test_privileges_count_exactly_when_the_loader_drops_the_preload(self):
        self.folder.chmod(0o777)
        self.copy_command()
        library = shutil.copy(LIBRARY, self.folder)
        cat = Path(shutil.which("cat")).read_bytes()
        self.write("setuid", cat, 0o4755)
        self.write("setgid", cat, 0o2755)
        self.write("script", "#!/bin/cat\n", 0o4755)
        # Version 2, effective, and permitting only CAP_NET_BIND_SERVICE.
        granted = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)
        programs = {"setuid": "is setuid", "setgid": "is setgid", "script": None}
        with contextlib.suppress(OSError):
            os.setxattr(self.write("capable", cat), "security.capability", granted)
            programs["capable"] = "has file capabilities"
        for user in 0, NOBODY:
            who = {"user": user, "group": user}
            for name, cause in programs.items():
                with self.subTest(name, user=user):
                    env = {"LD_PRELOAD": library}
                    maps = self.execute(f"./{name}", "/proc/self/maps", env=env, **who).stdout
                    env = {"LD_PRELOAD": ""} | self.broken_driver()
                    line = self.doctor(f"./{name}", env=env, status=2, **who)["program"]
                    self.assertRegex(line, "^ok" if library in maps else f"^FAILED: .*{cause}")


if __name__ == "__main__":
    harness.main()
