"""One program that tours the runtime API, built in each of the ways that change how it calls."""

import re
from collections import Counter

from gpu_case import PROGRAMS
from harness import main
from judge import JudgedCase

# The runtime calls whose own spelling a row carries when cudart is a shared library.
SPELLED = re.compile(r"cuda(Launch\w*Kernel\w*|Memcpy\w*|\w+Synchronize)")


class RuntimeApi(JudgedCase):
    def tour(self, program):
        """Checks one build. Returns its trace and its own count of the calls that it made."""
        output, trace = self.assert_matches_cupti(self.built(PROGRAMS / program))
        made = Counter({api: int(n) for api, n in re.findall(r"called (\w+) (\d+)", output)})

        failed = [row for row in trace.calls if "failed" in row.tags]
        self.assertEqual([row.kind for row in failed], ["kernel"], failed)
        self.assertNotEqual(int(failed[0].details["error"]), 0)

        captured = [row for row in trace.find(kind="kernel") if "captured" in row.tags]
        self.assertEqual([row.exec_ns for row in captured], [None] * 3)
        self.assertEqual(len(trace.find(kind="graph")), made["cudaGraphLaunch"])
        self.assertEqual(len(trace.find(kind="other")), made["cudaLaunchHostFunc"])
        self.assertEqual(sum("poll" in row.tags for row in trace.calls), 1)

        batches = [row.details.get("parts") for row in trace.calls if "Batch" in row.api]
        self.assertEqual(batches, ["4"] * made["cudaMemcpyBatchAsync"])
        return trace, made

    def assert_one_runtime_row_per_call(self, trace, made):
        wanted = {api: count for api, count in made.items() if SPELLED.fullmatch(api)}
        traced = Counter(row.api for row in trace.calls if SPELLED.fullmatch(row.api))
        self.maxDiff = None
        self.assertEqual(dict(traced), wanted)
        # The driver calls beneath them must not have rows of their own.
        rows = [r for r in trace.calls if r.kind in ("kernel", "memcpy", "sync")]
        self.assertFalse([r for r in rows if not SPELLED.fullmatch(r.api) and "poll" not in r.tags])

    def test_static(self):
        self.tour("runtime_static")

    def test_static_per_thread(self):
        self.tour("runtime_static_per_thread")

    def test_shared(self):
        self.assert_one_runtime_row_per_call(*self.tour("runtime_shared"))

    def test_shared_per_thread(self):
        self.assert_one_runtime_row_per_call(*self.tour("runtime_shared_per_thread"))


if __name__ == "__main__":
    main()
