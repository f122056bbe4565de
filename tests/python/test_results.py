"""report() and diff() give what the command does."""

import copy
import html
import json
import os
import pickle
import re
import shutil
import sys

from harness import ROOT, SYNCPROF, Case, main, needs_viewer
from package_case import FOLDERS, needs_module

sys.path.append(str(ROOT / "tests" / "analysis"))

import browser  # noqa: E402
import syncprof  # noqa: E402

TRACE = ROOT / "samples" / "traces" / "pytorch_q4_hidden_wait.csv"
RUNS = ROOT / "samples" / "runs"


class Results(Case):
    def printed(self, *words, status=0):
        return self.execute(SYNCPROF, *words, status=status).stdout

    def test_the_attributes_are_the_keys(self):
        for path in [*sorted(TRACE.parent.glob("*q[25]*")), RUNS / "nccl"]:
            expected = json.loads(self.printed("report", path, "--format=json"))
            report = syncprof.report(path)
            self.assertEqual(report.to_dict(), expected)
            self.assertEqual(set(vars(report)), set(syncprof.Report.__annotations__))
            self.assertEqual(
                report.totals.waiting.total_ns, expected["totals"]["waiting"]["total_ns"]
            )
        finding = syncprof.report(TRACE).findings[0]
        self.assertEqual((finding.kind, finding.count, finding["class"]), ("hidden_sync", 3, None))
        self.assertLessEqual(set(syncprof.Finding.__annotations__), set(vars(finding)))

    def test_each_option_is_its_flag(self):
        trace = TRACE.with_name("q5_nvtx_range.csv")
        options = {"table": "kernels", "sort": "count", "limit": 1, "from_": "400ms", "to": "400ms"}
        options |= {
            "step": 2,
            "per": "forward",
            "range": "forward",
            "name": "-f",
            "skip_warmup": True,
        }
        for key, value in options.items():
            flag = "--" + key.strip("_").replace("_", "-") + ("" if value is True else f"={value}")
            expected = json.loads(self.printed("report", trace, "--format=json", flag))
            self.assertEqual(syncprof.report(trace, **{key: value}).to_dict(), expected, flag)

    def test_a_failed_gate_is_a_result(self):
        diff = syncprof.diff(RUNS / "before", RUNS / "slower", fail_above=["step=5", 50])
        self.assertEqual([gate.result for gate in diff.gates], ["failed", "passed"])
        self.assertEqual((diff.failed, diff.causes[0].name), (True, "project"))
        self.assertEqual(set(vars(diff)), set(syncprof.Diff.__annotations__))
        self.assertIs(syncprof.diff(RUNS / "before", RUNS / "same", fail_above=5).failed, False)

    def test_an_error_has_the_commands_message(self):
        (self.folder / "bad.csv").write_text("a,b\n1,2\n")
        for name in "bad.csv", "absent.csv":
            said = self.execute(SYNCPROF, "report", self.folder / name, status=2).stderr
            with self.assertRaises(syncprof.Error) as caught:
                syncprof.report(self.folder / name)
            self.assertEqual(
                (f"syncprof: {caught.exception}\n", caught.exception.status), (said, 2)
            )

    def test_text_comes_later_from_any_name_and_folder(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        shutil.copy(TRACE, name := "-o é.csv")
        report = syncprof.report(name)
        os.chdir("/")
        for each in report, copy.deepcopy(report), pickle.loads(pickle.dumps(report)):
            self.assertEqual(f"{each}\n", self.printed("report", "--", name))
            self.assertEqual(each, report)
        self.assertRegex(repr(report), "^<syncprof.Report: GPU-bound: ")

    @needs_module("pandas")
    def test_every_table_is_a_frame(self):
        report = syncprof.report(TRACE)
        for key, table in vars(report).items():
            if isinstance(table, list):
                self.assertEqual(len(table.to_pandas()), len(table), key)
        frame = report.kernels.to_pandas()
        total_ns = frame["steady.exec.total_ns"].sum() + frame["first.exec.total_ns"].sum()
        self.assertEqual(total_ns, report.totals.kernel_exec.total_ns)

    def test_a_notebook_gets_the_page_in_a_frame(self):
        page = re.fullmatch(
            '(?s)<iframe [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>',
            syncprof.report(TRACE)._repr_html_(),
        )
        self.assertEqual(html.unescape(page[1]), self.printed("report", TRACE, "--format=html"))

    @needs_viewer("Chromium")
    def test_the_page_works_in_that_frame(self):
        if browser.why_no_browser():
            self.skipTest(f"it needs {browser.why_no_browser()}")
        results = syncprof.report(TRACE), syncprof.diff(RUNS / "before", RUNS / "slower")
        with browser.chromium() as chromium:
            for result, words in zip(results, ("hidden_sync", "regressions.cu:66")):
                page, errors = chromium.new_page(), []
                page.on("pageerror", errors.append)
                page.set_content(result._repr_html_())
                frame = page.frame_locator("iframe")
                frame.get_by_text(words).first.wait_for()
                for link in frame.locator("a[href]").all()[:3]:
                    link.click()
                    self.assertIn(words, frame.locator("body").inner_text())
                self.assertEqual(errors, [])


class Starting(Case):
    def python(self, *words, **options):
        env = {"PYTHONPATH": os.pathsep.join(FOLDERS)}
        return self.execute(sys.executable, *words, env=env, **options)

    def test_the_module_is_the_command(self):
        self.assertIn("hidden_sync", self.python("-m", "syncprof", "report", TRACE).stdout)
        self.python("-m", "syncprof", "report", "absent.csv", status=2)
        ignored = "grep", "SigIgn", "/proc/self/status"
        self.assertEqual(
            self.python("-m", "syncprof", "run", *ignored).stdout, self.execute(*ignored).stdout
        )

    def test_the_way_to_start_that_it_gives_works(self):
        (self.folder / "my app.py").write_text("import syncprof\nwith syncprof.record(): print(1)")
        said = self.python("-u", "my app.py", "it's", status=1).stderr
        start = said.splitlines()[-1].strip()
        self.assertEqual(start, f"syncprof run -- {sys.executable} -u 'my app.py' 'it'\"'\"'s'")
        env = {"PYTHONPATH": FOLDERS[0]}
        self.assertEqual(self.execute("sh", "-c", start, env=env).stdout, "1\n")

    def test_a_notebook_is_told_how_to_start_its_server(self):
        code = "import sys, syncprof; sys.modules['ipykernel'] = sys; syncprof.record()"
        said = self.python("-c", code, status=1).stderr
        self.assertIn("syncprof run --no-report -o /dev/null -- jupyter lab", said)

    def test_it_imports_nothing_beyond_the_standard_library(self):
        env = {"PYTHONPATH": FOLDERS[0]}
        code = f"import syncprof; print(syncprof.report({str(TRACE)!r}).verdict.kind)"
        self.assertEqual(
            self.execute(sys.executable, "-S", "-c", code, env=env).stdout, "gpu-bound\n"
        )


if __name__ == "__main__":
    main()
