"""The x86-64 release packages, on glibc 2.28 and on this machine's."""

import shutil
import sys
import unittest

import release_case
from harness import BUILD, ROOT, main
from installed import PROGRAM_STATUS, namespace
from platforms import Platform


@unittest.skipUnless(Platform("x86_64").is_native, "needs an x86-64 machine")
class Release(release_case.ReleaseCase):
    platform = Platform("x86_64")
    debian_processor = "amd64"

    def pip_install(self, python, *options, env=None):
        self.execute(python, "-m", "pip", "install", "--no-index", *options, self.wheel, env=env)

    def test_the_tarball_on_this_glibc(self):
        self.assert_prefix_works(self.unpack())

    def test_the_loader_tests_pass_on_this_glibc(self):
        tested = self.unpack() / "lib"
        shutil.copy(tested.parent / "bin" / "syncprof", tested)
        (tested / "tests").symlink_to(BUILD / "tests")
        env = {"SYNCPROF_BUILD": tested, "PYTHONPATH": f"{ROOT}/tests:{ROOT}/tests/preload"}
        self.execute(sys.executable, "-m", "unittest", *release_case.LOADER_TESTS, env=env)

    def test_the_tarball_on_a_system_that_is_only_glibc_2_28(self):
        system = self.folder / "system"
        shutil.copytree(self.unpack(), system / "opt")
        for folder in "lib64", "proc":
            (system / folder).mkdir()
        for name in "ld-linux-x86-64.so.2", *release_case.GLIBC - {"ld-linux-aarch64.so.1"}:
            shutil.copy(self.platform.sysroot / "lib64" / name, system / "lib64")
        shutil.copy(self.driver / "libcuda.so.1", system / "lib64")
        shutil.copy(self.program, system / "app")
        script = "mount --rbind /proc system/proc && chroot system /opt/bin/syncprof run /app"
        done = self.execute(*namespace(), "sh", "-c", script, status=PROGRAM_STATUS)
        self.assert_reported(done, system)

    def test_the_deb(self):
        self.assert_system_install_works('dpkg --install "$2"', self.deb)

    def test_the_wheel_in_a_virtualenv(self):
        self.execute(sys.executable, "-m", "venv", "venv")
        self.pip_install(self.folder / "venv" / "bin" / "python")
        self.assert_prefix_works(self.folder / "venv")
        self.assert_python_works(self.folder / "venv")

    def test_the_wheel_for_one_user(self):
        self.pip_install(self.platform.python, "--user", env={"PYTHONUSERBASE": self.folder / "me"})
        self.assert_prefix_works(self.folder / "me")


if __name__ == "__main__":
    main()
