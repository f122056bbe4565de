"""A troubled driver and programs that the preload may not reach, for the tests of diagnoses."""

import re
import shutil
import unittest
from pathlib import Path

import harness
from harness import BUILD, LIBRARY, ROOT, SYNCPROF

CLOCK = BUILD / "tests" / "fake" / "libvirtual_clock.so"
DRIVER = BUILD / "tests" / "loader" / "troubled_driver"
CUDA_PROGRAM = BUILD / "tests" / "loader" / "three_routes"
FAKE_LEAKS = ROOT / "tests" / "loader" / "fake_leaks.supp"
TRUE = Path(shutil.which("true"))

needs_plain_build = unittest.skipIf(
    any(mark in LIBRARY.read_bytes() for mark in (b"__asan_init", b"__tsan_func_entry")),
    "the library is built with a sanitizer",
)


class DoctorCase(harness.Case):
    syncprof = SYNCPROF

    def environment(self, env=None):
        return {
            "LD_LIBRARY_PATH": DRIVER,
            "LD_PRELOAD": CLOCK,
            "TMPDIR": self.folder,
            "NVTX_INJECTION64_PATH": "",
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "LSAN_OPTIONS": f"suppressions={FAKE_LEAKS}:print_suppressions=0",
        } | (env or {})

    def doctor(self, *words, env=None, status=0, **options):
        """Gives {check: "grade: text"}, and sets `verdict`."""
        before = sorted(self.folder.iterdir())
        env = self.environment(env)
        self.done = self.execute(self.syncprof, "doctor", *words, env=env, status=status, **options)
        self.assertEqual([p for p in sorted(self.folder.iterdir()) if p.name != "hung"], before)
        *lines, _, self.verdict = self.done.stdout.splitlines()
        self.assertEqual(self.verdict.startswith("Profiling can work"), status == 0)
        return {line[9:20].strip(): f"{line[:8].strip()}: {line[21:]}" for line in lines}

    def assert_found(self, checks, **wanted):
        """Every other check is ok or skipped."""
        wanted = {name.replace("_", "[ -]"): pattern for name, pattern in wanted.items()}
        for name, line in checks.items():
            key = next((key for key in wanted if re.fullmatch(key, name)), None)
            self.assertRegex(line, "^" + wanted.pop(key, "(ok|skipped):"), name)
        self.assertEqual(wanted, {})

    def write(self, name, content, mode=0o755):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return path

    def compile(self, name, *flags):
        source = "#include <stdlib.h>\nint main(void) { return 0; }"
        self.execute("cc", "-x", "c", "-", "-o", name, *flags, input=source)
        return f"./{name}"

    def cupti(self, path, body="*version = 130001;"):
        """A library that has only CUPTI's function for its version."""
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        source = f"int cuptiGetVersion(unsigned *version) {{ {body} return 0; }}"
        self.execute("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path, input=source)
        return path

    def broken_driver(self):
        return {"LD_LIBRARY_PATH": self.write("driver/libcuda.so.1", "no library").parent}

    def copy_command(self, folder="."):
        (self.folder / folder).mkdir(exist_ok=True)
        self.syncprof = shutil.copy(SYNCPROF, self.folder / folder)
