"""`pytest --syncprof`. Every run of pytest loads this, so it only declares the flags and marker."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator

import pytest

from ._command import Error, become, command, own_command_line
from ._recording import KEEP_NO_TRACE, preloaded, record


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("syncprof")
    group.addoption(
        "--syncprof",
        action="store_true",
        help="record each test's CUDA calls, and hold it to its syncprof marker's budget",
    )
    group.addoption(
        "--syncprof-dir", metavar="FOLDER", help="the same, and keep each test's trace in FOLDER"
    )


def _is_wanted(options: object) -> bool:
    return bool(getattr(options, "syncprof", None) or getattr(options, "syncprof_dir", None))


# Before pytest captures the output, or a conftest.py imports anything.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    """Starts pytest again with the library, unless it is a part of some other program."""
    if _is_wanted(early_config.known_args_namespace) and not preloaded():
        main = os.path.normpath(sys.argv[0]).split(os.sep)
        is_the_program = main[-1] in ("pytest", "py.test") or main[-2:] == ["pytest", "__main__.py"]
        if is_the_program and "SYNCPROF_JOB" not in os.environ:
            become(["run", "--quiet", *KEEP_NO_TRACE, "--", *own_command_line()])
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "syncprof(waits=N, launches=N, gpu_ms=T, forbid=KINDS): with --syncprof, fail the test if "
        "it asks more of the GPU, or has a finding of one of these kinds",
    )
    if not _is_wanted(config.option):
        return
    if int(pytest.__version__.split(".")[0]) < 8:
        raise pytest.UsageError("--syncprof needs pytest 8 or later")
    try:
        command()  # before a test changes the PATH
        with record():
            pass
    except Error as error:
        raise pytest.UsageError(f"--syncprof: {error}") from None
    from ._recorded_tests import RecordedTests

    config.pluginmanager.register(RecordedTests(config), "syncprof-tests")
