"""What the stress tests share."""

import os
import sys

from harness import BUILD, ROOT

sys.path.append(str(ROOT / "tests" / "preload"))
from fake_case import FAKE, FakeCase  # noqa: E402

PROGRAMS = BUILD / "tests" / "stress"
CUPTI = {"SYNCPROF_TIMING": "cupti", "SYNCPROF_CUPTI": FAKE / "fake_cupti" / "libcupti.so.13"}
SEED = int(os.environ.get("SYNCPROF_TEST_SEED", 1))


class StressCase(FakeCase):
    def environment(self, env=None):
        """With contexts and idle time, as under `run`."""
        return super().environment({"SYNCPROF_CONTEXT": 1, "SYNCPROF_IDLE": 1} | (env or {}))

    def show(self, figures):
        print(f"\n    seed {SEED}: {figures}", file=sys.stderr, flush=True)
