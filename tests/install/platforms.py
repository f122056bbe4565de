"""The platforms of the release packages: their toolchains, and how to run their programs here."""

import os
import platform
import shutil
import unittest
from pathlib import Path

from harness import ROOT

DEPS = Path(os.environ.get("SYNCPROF_DEPS", ROOT / ".deps"))


def lacks(what):
    """CI fetches everything, so there a test must not pass by skipping."""
    if os.environ.get("CI"):
        raise AssertionError(f"needs {what}")
    raise unittest.SkipTest(f"needs {what}")


class Platform:
    """A processor with glibc 2.28."""

    def __init__(self, processor):
        self.processor = processor
        self.is_native = processor == platform.machine()
        self.folder = DEPS / "toolchains" / processor
        self.toolchain = self.folder / "toolchain.cmake"
        self.sysroot = self.folder / "compiler" / f"{processor}-conda-linux-gnu" / "sysroot"
        self.compiler = self.folder / "compiler" / "bin" / f"{processor}-conda-linux-gnu-gcc"
        self.python = self.folder / "python" / "bin" / "python3.12"
        names = f"qemu-{processor}", f"qemu-{processor}-static"
        path = f"{os.environ['PATH']}:{DEPS}/root/usr/bin"
        self.qemu = next(filter(None, (shutil.which(name, path=path) for name in names)), None)

    def require(self):
        if not self.python.exists() or not (self.is_native or self.qemu):
            lacks("what tests/release.sh fetches")

    def launch(self, command, env):
        """The command and environment that run `command` on this platform's loader and glibc."""
        env = dict(env or {})
        # Python's folder has the libgcc_s that pthread_exit loads.
        folders = env.pop("LD_LIBRARY_PATH", ""), self.sysroot / "lib64", self.folder / "python/lib"
        libraries = ":".join(str(folder) for folder in folders if folder)
        preload = env.pop("LD_PRELOAD", "")
        if self.is_native:
            loader = self.sysroot / "lib64" / "ld-2.28.so"
            return [loader, "--library-path", libraries, *command], env | {"LD_PRELOAD": preload}
        # These two are for the program alone, not for qemu.
        variables = "-E", f"LD_LIBRARY_PATH={libraries}", "-E", f"LD_PRELOAD={preload}"
        return [self.qemu, "-L", self.sysroot, *variables, *command], env
