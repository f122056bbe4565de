"""record() and `pytest --syncprof`, on PyTorch."""

import json
import os

from gpu_case import TIMEOUT_S, GpuCase
from harness import BUILD, ROOT, SYNCPROF, main

LIBRARY = """\
import torch

def normalize(x):
    norm = x.norm()
    return x / norm{}
"""
TESTS = """\
import pytest, torch
from shapes import normalize

@pytest.fixture
def x():
    x = torch.rand(1 << 20, device="cuda")
    normalize(x)
    return x

@pytest.mark.syncprof(waits=0, launches=20, gpu_ms=50)
def test_normalize(x):
    for _ in range(10):
        x = normalize(x)
"""


class Python(GpuCase):
    package = {"PYTHONPATH": ROOT / "python", "PATH": f"{BUILD}:{os.environ['PATH']}"}

    def pytest(self, library, added, *flags, status):
        self.python_workload("", "torch", "pytest")
        (self.folder / library).parent.mkdir(exist_ok=True)
        (self.folder / library).write_text(LIBRARY.format(added))
        (self.folder / "test_shapes.py").write_text(TESTS)
        env = self.package | {"PYTHONPATH": f"{ROOT / 'python'}:{(self.folder / library).parent}"}
        words = "python3", "-m", "pytest", "-q", "-p", "syncprof.pytest_plugin", "--syncprof"
        said = self.execute(*words, *flags, env=env, status=status, timeout=TIMEOUT_S).stdout
        self.figure(said)
        return said

    def test_an_item_in_a_library_function_fails_the_budget_at_its_line(self):
        self.assertRegex(self.pytest("shapes.py", "", status=0), r" ms +20 +0  test_shapes.py")
        said = self.pytest("shapes.py", ".item()", status=1)
        self.assertIn("10 at shapes.py:5 in normalize\n      return x / norm.item()\n", said)

    def test_so_it_does_in_an_installed_library(self):
        said = self.pytest("site-packages/shapes.py", ".item()", status=1)
        self.assertIn("10 at shapes.py:5, called from test_shapes.py:13 in test_normalize", said)

    def test_blocks_have_their_own_steps_and_the_time_that_events_give(self):
        program = self.python_workload("blocks.py", "torch")
        words = SYNCPROF, "run", "--no-report", "-o", os.devnull, "--", *program
        blocks = self.execute(*words, env=self.package, timeout=TIMEOUT_S).stdout.splitlines()
        self.assertEqual(len(blocks), 3)
        for block in map(json.loads, blocks):
            self.figure(block)
            self.assertEqual((block["steps"], block["warnings"]), (block["turns"], []))
            self.assertAlmostEqual(block["exec_ms"] / block["events_ms"], 1, delta=0.05)


if __name__ == "__main__":
    main()
