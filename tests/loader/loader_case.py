"""What the loader's tests share. They build on the fixtures of tests/preload."""

import sys
import unittest

from harness import BUILD, LIBRARY, ROOT

sys.path.append(str(ROOT / "tests" / "preload"))
import fake_case  # noqa: E402
import fake_cuda  # noqa: E402
import fake_nvtx  # noqa: E402
import hook_table  # noqa: E402

__all__ = ["fake_case", "fake_cuda", "fake_nvtx", "hook_table"]

PROGRAMS = BUILD / "tests" / "loader"
SOURCES = ROOT / "tests" / "loader" / "programs"
CLOCK = fake_case.VIRTUAL_CLOCK

# Not __tsan_init, which every build looks up by name.
needs_plain_library = unittest.skipIf(
    any(mark in LIBRARY.read_bytes() for mark in (b"__asan_init", b"__tsan_func_entry")),
    "the library is built with a sanitizer",
)


def preloads(*libraries):
    return {"LD_PRELOAD": " ".join(map(str, libraries))}


class LoaderCase(fake_case.FakeCase):
    def take_trace(self):
        """The one trace, which is then removed."""
        trace = self.only_trace()
        trace.path.unlink()
        return trace
