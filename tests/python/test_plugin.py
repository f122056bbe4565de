"""`pytest --syncprof`, on the fake driver."""

import os
import re
import sys
import textwrap

from harness import BUILD, ROOT, Case, Trace, main
from package_case import FOLDERS, needs_module

LIBRARY = """\
import ctypes
from fake_cuda import MS, Cuda
cu = Cuda().start()
kernel, host = cu.kernel("scale"), ctypes.create_string_buffer(8)
device = cu.make("cuMemAlloc_v2", 8)
launch, download = cu.library.cuLaunchKernel, cu.library.cuMemcpyDtoH_v2
word = ctypes.c_uint64

def scale(duration_ns=MS):
    arguments = ctypes.pointer(ctypes.pointer(ctypes.c_int64(duration_ns)))
    launch(word(kernel), 1, 1, 1, 32, 1, 1, 0, None, arguments, None)

def item():
    download(host, word(device), word(4))
"""
LAUNCH_LINE, ITEM_LINE = 11, 14


@needs_module("xdist")
class Plugin(Case):
    def pytest(self, tests, *flags, status=0, library="mylib.py", env=None, start=("-m", "pytest")):
        (self.folder / library).parent.mkdir(exist_ok=True)
        (self.folder / library).write_text(LIBRARY)
        head = "import pytest\nbudget = pytest.mark.syncprof\n"
        (self.folder / "test_it.py").write_text(head + textwrap.dedent(tests))
        folders = *FOLDERS, ROOT / "tests" / "preload", (self.folder / library).parent
        own = {
            "PYTHONPATH": os.pathsep.join(map(str, folders)),
            "PYTEST_PLUGINS": "syncprof.pytest_plugin",
            "LD_LIBRARY_PATH": BUILD / "tests" / "fake" / "fake_driver",
            "SYNCPROF_BUILD": BUILD,
            "COLUMNS": 200,
        }
        words = *start, "--strict-markers", "-rA", *flags
        done = self.execute(sys.executable, *words, env=own | (env or {}), status=status)
        self.said = done.stdout + done.stderr
        return {name: end for end, name in re.findall(r"(?m)^([A-Z]+) \S*::(\w+)", done.stdout)}

    BUDGETS = """
        from mylib import MS, item, scale
        def work():
            for _ in range(3):
                scale()
                item()
        @budget(waits=3, launches=3, gpu_ms=1000)
        def test_within(): work()
        @budget(waits=2)
        def test_waits(): work()
        @budget(launches=2)
        def test_launches(): work()
        @budget(gpu_ms=2.5)
        def test_time(): scale(500 * MS), item()  # longer than a busy host holds up the copy
        def test_unmarked(): work()
    """
    OUTCOMES = dict.fromkeys(
        ("test_waits", "test_launches", "test_time"), "FAILED"
    ) | dict.fromkeys(("test_within", "test_unmarked"), "PASSED")

    def test_each_budget_fails_with_its_line_alone_and_under_xdist(self):
        for flags in (), ("-n", "2"):
            self.assertEqual(
                self.pytest(self.BUDGETS, "--syncprof", *flags, status=1), self.OUTCOMES
            )
            self.assertIn(f"waits=2\n  3 at mylib.py:{ITEM_LINE} in item\n      down", self.said)
            self.assertIn(f"launches=2\n  3 at mylib.py:{LAUNCH_LINE} in scale", self.said)
            self.assertRegex(self.said, rf"gpu_ms=2.5\n  \S+ ms at mylib.py:{LAUNCH_LINE} ")
            self.assertRegex(self.said, r"\d ms +3 +3  test_it.py::test_unmarked")
            self.assertEqual(list(self.folder.rglob("*.csv")), [])
            self.assertNotIn("syncprof: ", self.said)

    def test_an_installed_librarys_line_is_named_with_its_caller(self):
        self.pytest(self.BUDGETS, "--syncprof", library="site-packages/mylib.py", status=1)
        self.assertIn(f"3 at mylib.py:{ITEM_LINE}, called from test_it.py:8 in work", self.said)

    def test_without_the_flag_nothing_is_loaded_or_judged(self):
        tests = """
            import sys
            @budget(waits=0)
            def test_plain(pytestconfig):
                from mylib import item
                item()
                assert "libsyncprof" not in open("/proc/self/maps").read()
                assert "syncprof._recorded_tests" not in sys.modules
        """
        self.assertEqual(self.pytest(tests), {"test_plain": "PASSED"})

    def test_fixtures_and_earlier_work_stay_outside_and_the_nearest_marker_wins(self):
        tests = """
            import syncprof
            from mylib import MS, cu, item, scale
            pytestmark = budget(waits=0, launches=1, gpu_ms=150)
            @pytest.fixture
            def busy():
                item(), scale(200 * MS)
                yield
                item()
            def test_fixture(busy): scale()
            def test_module(): item()
            @budget(waits=None)
            def test_lifted(): item(), scale()
            @budget(waits=5)
            def test_other_key(): scale(), scale()
            @budget(waits=5)
            @pytest.mark.parametrize("_", [pytest.param(1, marks=budget(waits=0))])
            def test_parameter(_): item()
            def test_free(): cu.cuMemFree_v2(cu.make("cuMemAlloc_v2", 8))
            def test_own_failure():
                item()
                assert not "its own"
            def test_own_block():
                with syncprof.record() as recording:
                    scale()
                assert recording.report().lines[0].launches == 1
        """
        outcomes = self.pytest(tests, "--syncprof", status=1)
        failed = {name for name, outcome in outcomes.items() if outcome == "FAILED"}
        self.assertEqual(
            failed,
            {"test_module", "test_other_key", "test_parameter", "test_free", "test_own_failure"},
        )
        self.assertIn("test_own_failure - AssertionError", self.said)

    def test_a_forbidden_finding_fails_with_its_words(self):
        tests = """
            from mylib import MS, item, scale
            def work():
                for _ in range(4):
                    scale(30 * MS), item()
            @budget(forbid="hidden_sync")
            def test_found(): work()
            @budget(forbid=["page_migration", "frequent_alloc"])
            def test_others(): work()
        """
        outcomes = self.pytest(tests, "--syncprof", status=1)
        self.assertEqual(outcomes, {"test_found": "FAILED", "test_others": "PASSED"})
        self.assertIn(
            f"forbidden finding: hidden_sync at mylib.py:{ITEM_LINE}\n  The copy", self.said
        )

    def test_a_budget_that_cannot_be_checked_does_not_pass_in_silence(self):
        tests = """
            from mylib import scale
            @budget(gpu_ms=5)
            def test_untimed(): scale()
            @budget(wait=0)
            def test_key(): pass
            @budget(forbid="frequent_syncs")
            def test_kind(): pass
            @budget(waits="0")
            def test_value(): pass
            @budget(0)
            def test_position(): pass
            @budget(waits=0)
            def test_idle(): pass
        """
        outcomes = self.pytest(tests, "--syncprof", status=1, env={"SYNCPROF_SAMPLE": 0})
        self.assertEqual([name for name in outcomes if outcomes[name] == "PASSED"], ["test_idle"])
        for words in "no GPU time", "not wait", "'frequent_syncs'", "not '0'", "only keywords":
            self.assertIn(words, self.said)
        self.assertIn("gave the GPU no work", self.said)

    def test_traces_are_kept_under_the_tests_names(self):
        tests = """
            from mylib import scale
            @pytest.mark.parametrize("name", ["../a", "..?a", "x" * 300])
            def test_named(name): scale()
            def test_no_work(): pass
            def test_skipped(): pytest.skip()
        """
        for _ in range(2):
            self.pytest(tests, "--syncprof-dir=kept")
            kept = list((self.folder / "kept").iterdir())
            self.assertEqual([len(Trace(path).find(kind="kernel")) for path in kept], [1, 1, 1])
        self.assertEqual(sum(p.name.startswith("test_it.py-test_named-..-a.") for p in kept), 2)

    def test_a_tests_mocks_do_not_change_its_outcome(self):
        tests = """
            from unittest import mock
            from mylib import scale
            @pytest.fixture
            def mocked(request):
                with mock.patch(request.param) as stand_in:
                    yield stand_in
            NAMES = "subprocess.run subprocess.Popen time.sleep time.monotonic os.getcwd json.loads"
            @budget(launches=1)
            @pytest.mark.parametrize("mocked", NAMES.split(), indirect=True)
            def test_checked(mocked):
                scale()
                mocked.assert_not_called()
            @pytest.mark.parametrize("mocked", ["fcntl.flock"], indirect=True)
            def test_unmarked(mocked):
                scale()
                mocked.side_effect = RuntimeError
        """
        self.pytest(tests, "--syncprof")
        self.assertIn("7 passed", self.said)
        self.assertIn("test_unmarked[fcntl.flock] has no figures: RuntimeError", self.said)

    def test_it_is_still_the_process_that_was_started(self):
        tests = f"""
            import os
            def test_parent(): assert os.getppid() == {os.getpid()}
        """
        self.assertEqual(self.pytest(tests, "--syncprof"), {"test_parent": "PASSED"})

    def test_inside_another_program_it_says_how_to_start(self):
        start = "-c", "import pytest, sys; print('once'); sys.exit(pytest.main())"
        self.pytest("", "--syncprof", start=start, status=4)
        self.assertEqual(len(re.findall("(?m)^once", self.said)), 1)
        self.assertIn(f"syncprof run -- {sys.executable} -c", self.said)

    def test_every_kind_of_finding_can_be_forbidden(self):
        from syncprof._budgets import FINDING_KINDS

        page = (ROOT / "docs" / "reference" / "findings.md").read_text()
        section = page.split("\n## The kinds")[1].split("\n## ")[0]
        cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", section))
        self.assertEqual(set(re.findall(r"`(\w+)`", cells)) - {"kind"}, FINDING_KINDS)


if __name__ == "__main__":
    main()
