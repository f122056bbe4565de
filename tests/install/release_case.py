"""The release packages of one platform: built once, then checked and run on its glibc 2.28."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from harness import BUILD, CORES, ROOT
from installed import BUILD_TIMEOUT_S, FILES, PROGRAM_STATUS, VERSION, InstallCase, files_in
from platforms import DEPS

# The dlsym tail jump, RTLD_NEXT, every route to a hook, the runtime's wrappers, and our unwinder.
LOADER_TESTS = (
    "test_routes",
    "test_runtime_calls",
    "test_lifetimes.Lifetimes.test_unusual_callers_finish_as_they_would_alone",
    "test_clocks.NativeClocks.test_a_crash_handler_can_read_the_clock_after_a_wild_jump",
)
THEIR_PROGRAMS = (
    *("fake_driver", "old_driver", "virtual_clock"),
    *(f"runtime{name}_user" for name in (12, 13, "13_copy", 14)),
    *("linked_program", "lookups", "lookups_with_driver", "other_interposer"),
    *("unusual_callers", "slow_plugin", "clock_readers"),
)
GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-aarch64.so.1"}


def build(*command):
    env = os.environ | {"SYNCPROF_BUILD": str(BUILD), "SYNCPROF_DEPS": str(DEPS), "PYTHONPATH": ""}
    subprocess.run(command, env=env, check=True, timeout=BUILD_TIMEOUT_S)


class ReleaseCase(InstallCase):
    platform = None
    debian_processor = None
    debug_targets = ()

    @classmethod
    def setUpClass(cls):
        cls.platform.require()
        processor = cls.platform.processor
        work = BUILD / "tests" / "install" / processor
        packages, cls.debug = work / "packages", work / "debug"
        shutil.rmtree(packages, ignore_errors=True)
        build(ROOT / "packaging" / "release.sh", processor, packages)
        cls.tarball = packages / f"syncprof-{VERSION}-linux-{processor}.tar.gz"
        cls.deb = packages / f"syncprof_{VERSION}_{cls.debian_processor}.deb"
        cls.wheel = packages / f"syncprof-{VERSION}-py3-none-manylinux_2_28_{processor}.whl"

        # None of these targets uses cmocka, which the toolchain lacks.
        options = [f"-DCMOCKA_{name}=unused" for name in ("INCLUDE_DIR", "LIBRARY")]
        options += ["-DCMAKE_BUILD_TYPE=Debug", "-DSYNCPROF_TESTS=ON", "-DSYNCPROF_WERROR=ON"]
        options += [f"-DCMAKE_TOOLCHAIN_FILE={cls.platform.toolchain}", "-DNVCC="]
        build("cmake", "-S", ROOT, "-B", cls.debug, *options)
        targets = *THEIR_PROGRAMS, *cls.debug_targets
        build("cmake", "--build", cls.debug, f"-j{CORES}", "--target", *targets)
        cls.driver = cls.debug / "tests" / "fake" / "fake_driver"
        cls.program = cls.debug / "tests" / "preload" / "linked_program"

    def unpack(self):
        self.execute("tar", "xf", self.tarball)
        return self.folder / self.tarball.name.removesuffix(".tar.gz")

    def run_loader_tests(self, library=None):
        """On the tarball's command, and its library unless another is given."""
        prefix, tested = self.unpack(), self.folder / "build"
        tested.mkdir()
        shutil.copy(prefix / "bin" / "syncprof", tested)
        shutil.copy(library or prefix / "lib" / "libsyncprof.so", tested)
        (tested / "tests").symlink_to(self.debug / "tests")
        runner = Path(__file__).with_name("on_platform.py")
        command = sys.executable, runner, self.platform.processor, *LOADER_TESTS
        # Python compiles slowly under qemu, so what it has compiled is kept.
        env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": self.debug / "pycache"}
        env |= {"SYNCPROF_BUILD": tested, "SYNCPROF_DEPS": DEPS}
        done = self.execute(*command, env=env, timeout=BUILD_TIMEOUT_S)
        # qemu cannot run the two cases of pthread_exit. Nothing else may be skipped.
        skips = "" if self.platform.is_native else r" \(skipped=2\)"
        self.assertRegex(done.stderr, rf"Ran [1-9]\d+ tests .*\n\nOK{skips}\n")

    def test_the_loader_tests_pass_on_the_released_library(self):
        self.run_loader_tests()

    def test_each_package_holds_the_same_files(self):
        prefix = self.unpack()
        self.execute("dpkg", "-x", self.deb, "deb")
        for tree in prefix, self.folder / "deb" / "usr":
            self.assertEqual(files_in(tree), FILES)
        with zipfile.ZipFile(self.wheel) as wheel:
            packed = [name for name in wheel.namelist() if ".dist-info/" not in name]
            package = {f"syncprof/{path.name}" for path in (ROOT / "python/syncprof").glob("*.*")}
            self.assertEqual({name for name in packed if ".data/" not in name}, package)
            self.assertEqual(len(packed), len(FILES) + len(package))
            for name in FILES:
                place = "scripts/syncprof" if name == "bin/syncprof" else f"data/{name}"
                in_wheel = wheel.read(f"syncprof-{VERSION}.data/{place}")
                in_deb = (self.folder / "deb" / "usr" / name).read_bytes()
                self.assertTrue(in_wheel == in_deb == (prefix / name).read_bytes(), name)
        with tarfile.open(self.tarball) as tarball:
            self.assertLessEqual({member.mode for member in tarball}, {0o644, 0o755})
        fields = self.execute("dpkg", "-f", self.deb, "Architecture", "Depends").stdout
        self.assertEqual(
            fields, f"Architecture: {self.debian_processor}\nDepends: libc6 (>= 2.28)\n"
        )

    def test_the_programs_need_only_an_old_glibc(self):
        prefix = self.unpack()
        for program in prefix / "bin" / "syncprof", prefix / "lib" / "libsyncprof.so":
            with self.subTest(program.name):
                elf = self.execute("readelf", "-dVW", program, env={"LC_ALL": "C"}).stdout
                self.assertLessEqual(set(re.findall(r"Shared library: \[(.*)\]", elf)), GLIBC)
                self.assertLessEqual(max(map(int, re.findall(r"GLIBC_2\.(\d+)", elf))), 28)
                self.assertNotRegex(elf, "RPATH|RUNPATH|GLIBC_PRIVATE")
                self.assertFalse(bytes(ROOT) + b"/" in program.read_bytes())

    def test_the_library_works_with_no_command(self):
        env = {"LD_PRELOAD": self.unpack() / "lib/libsyncprof.so", "LD_LIBRARY_PATH": self.driver}
        command, env = self.platform.launch([self.program], env)
        self.execute(*command, env=env, status=PROGRAM_STATUS)
        self.assert_recorded()
