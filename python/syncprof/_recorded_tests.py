"""Under `pytest --syncprof`: records each test, judges it, and sums up."""

from __future__ import annotations

import contextlib
import hashlib
import re
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ._budgets import MEASURES, Budget
from ._recording import NothingRecorded, Recording, record
from ._results import Report

LISTED_TESTS = 10
LONGEST_NAME = 160
FIGURES = pytest.StashKey[dict[str, Any]]()


def budget_of(item: pytest.Item) -> Budget:
    """A test's marker overrides its class's and module's, key by key."""
    options: dict[str, Any] = {}
    try:
        # iter_markers has no order of nearness within one test or class.
        markers = (marker for node in item.listchain() for marker in node.own_markers)
        for marker in (marker for marker in markers if marker.name == "syncprof"):
            if marker.args:
                raise ValueError("it takes only keywords, as in waits=0")
            options.update(marker.kwargs)
        return Budget.of(options)
    except ValueError as error:
        cause = str(error)
    pytest.fail(f"bad syncprof marker: {cause}", pytrace=False)


def file_name(test: str) -> str:
    """The same in every run, so that two runs' traces can be diffed."""
    digest = hashlib.sha256(test.encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_.-]+', '-', test)[-LONGEST_NAME:].strip('-.')}.{digest}.csv"


@contextlib.contextmanager
def noting_errors(item: pytest.Item) -> Iterator[None]:
    """The test's mocks are in force, and may break anything. That must not fail it."""
    try:
        yield
    except Exception as error:
        item.stash[FIGURES] = {"error": str(error) or repr(error)}


class RecordedTests:
    def __init__(self, config: pytest.Config) -> None:
        folder = config.getoption("syncprof_dir")
        self.folder: Path | None = config.invocation_params.dir / folder if folder else None
        self.tests: dict[str, dict[str, Any]] = {}

    def path_for(self, item: pytest.Item) -> Path | None:
        return self.folder and self.folder / file_name(item.nodeid)

    def study(self, item: pytest.Item, recording: Recording) -> Report | None:
        """None if the test gave the GPU no work."""
        report = None
        with contextlib.suppress(NothingRecorded):
            report = recording.report()
        if not report or not report.lines:
            if path := self.path_for(item):
                path.unlink()
            return None
        figures = {key: measure.total(report) for key, measure in MEASURES.items()}
        item.stash[FIGURES] = figures | {"finding": next((f.kind for f in report.findings), "")}
        return report

    def judge(self, item: pytest.Item, budget: Budget, report: Report | None) -> list[str]:
        doubt = item.stash.get(FIGURES, {}).get("error")
        if report:
            if said := budget.excesses(report, item.config.invocation_params.dir):
                return said + ([f"The trace is {self.path_for(item)}"] if self.folder else [])
            doubt = budget.doubt(report)
        elif not doubt:
            item.warn(pytest.PytestWarning("it has a syncprof budget, but gave the GPU no work"))
        return [f"the budget cannot be checked: {doubt}"] if doubt else []

    # Innermost, so that other plugins' work stays outside.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        budget, recording, report = budget_of(item), None, None
        with noting_errors(item):
            recording = record(self.path_for(item)).__enter__()
        try:
            yield
        finally:
            if recording:
                recording.__exit__()
            if recording and sys.exc_info()[0] is not KeyboardInterrupt:
                with noting_errors(item):
                    report = self.study(item, recording)
        if budget and (said := self.judge(item, budget, report)):
            pytest.fail("\n".join(said), pytrace=False)

    # xdist carries a report's attributes from its workers.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and FIGURES in item.stash:
            vars(report)["syncprof"] = item.stash[FIGURES]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if figures := getattr(report, "syncprof", None):
            self.tests[report.nodeid] = figures

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        write = terminalreporter.write_line
        terminalreporter.section("syncprof")
        tests = [(name, each) for name, each in self.tests.items() if "error" not in each]
        tests.sort(key=lambda test: (-test[1]["gpu_ms"], test[0]))
        shown = tests if terminalreporter.verbosity > 0 else tests[:LISTED_TESTS]
        write(f"{'GPU time':>13} {'launches':>9} {'waits':>7}  test" if tests else "No GPU work.")
        for name, each in shown:
            counts = f"{each['gpu_ms']:>10,.3f} ms {each['launches']:>9,} {each['waits']:>7,}"
            write(f"{counts}  {name}" + (f" ({each['finding']})" if each["finding"] else ""))
        if len(shown) < len(tests):
            write(f"and {len(tests) - len(shown):,} more, which -v lists")
        for name, each in self.tests.items():
            if "error" in each:
                write(f"{name} has no figures: {each['error']}")
        if self.folder and tests:
            write(f"The traces are in {self.folder}")
