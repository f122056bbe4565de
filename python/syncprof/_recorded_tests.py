"""Under `pytest --syncprof`: records each test, judges it, and sums up."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ._budgets import MEASURES, Budget
from ._command import Error
from ._recording import NothingRecorded, Recording, record
from ._results import Report

LISTED_TESTS = 10
LONGEST_NAME = 160
FIGURES = pytest.StashKey[dict[str, Any]]()


def budget_of(item: pytest.Item) -> Budget:
    """A test's marker overrides its class's and module's, key by key."""
    options: dict[str, Any] = {}
    try:
        for marker in item.iter_markers("syncprof"):
            if marker.args:
                raise ValueError("it takes only keywords, as in waits=0")
            options = {**marker.kwargs, **options}
        return Budget.of(options)
    except ValueError as error:
        cause = str(error)
    pytest.fail(f"bad syncprof marker: {cause}", pytrace=False)


def file_name(test: str) -> str:
    """The same in every run, so that two runs' traces can be diffed."""
    digest = hashlib.sha256(test.encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_.-]+', '-', test)[-LONGEST_NAME:].strip('-.')}.{digest}.csv"


class RecordedTests:
    def __init__(self, config: pytest.Config) -> None:
        folder = config.getoption("syncprof_dir")
        self.folder: Path | None = config.invocation_params.dir / folder if folder else None
        self.tests: dict[str, dict[str, Any]] = {}

    def judge(self, item: pytest.Item, budget: Budget, recording: Recording) -> list[str]:
        report: Report | None = None
        try:
            report = recording.report()
        except NothingRecorded:
            pass
        except Error as error:
            item.stash[FIGURES] = {"error": str(error)}
            return [f"the budget cannot be checked: {error}"] if budget else []
        if not report or not report.lines:
            if self.folder:
                (self.folder / file_name(item.nodeid)).unlink(missing_ok=True)
            if budget:
                item.warn(
                    pytest.PytestWarning("it has a syncprof budget, but gave the GPU no work")
                )
            return []
        figures = {key: measure.total(report) for key, measure in MEASURES.items()}
        item.stash[FIGURES] = figures | {"finding": next((f.kind for f in report.findings), "")}
        said = budget.excesses(report)
        doubt = budget.doubt(report) if budget and not said else None
        return [f"the budget cannot be checked: {doubt}"] if doubt else said

    # Innermost, so that other plugins' work stays outside.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        budget = budget_of(item)
        with record(self.folder and self.folder / file_name(item.nodeid)) as recording:
            yield
        if said := self.judge(item, budget, recording):
            kept = [f"The trace is {self.folder / file_name(item.nodeid)}"] if self.folder else []
            pytest.fail("\n".join(said + kept), pytrace=False)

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
