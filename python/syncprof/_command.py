"""Finds the syncprof command, and runs it."""

from __future__ import annotations

import functools
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen  # by name, which a test's mocks then miss
from typing import NoReturn


class Error(Exception):
    """What syncprof said. `status` is the command's exit status, if it was the command that did."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@functools.cache
def command() -> str:
    """pip puts it in the bin/ of a folder above this package, which need not be on the PATH."""
    folders = [str(folder / "bin") for folder in Path(__file__).absolute().parents]
    found = shutil.which("syncprof", path=os.pathsep.join(folders)) or shutil.which("syncprof")
    if not found:
        raise Error("the syncprof command is neither beside this package nor on the PATH")
    return os.path.abspath(found)


def output_of(arguments: Sequence[str], folder: str) -> str:
    """Status 1 is a gate that failed, which the output tells."""
    with Popen(
        [command(), *arguments],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "LD_PRELOAD"},
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        output, messages = process.communicate()
    status = process.returncode
    if status not in (0, 1):
        said = "\n".join(line.removeprefix("syncprof: ") for line in messages.splitlines())
        raise Error(said or f"the command ended with status {status}", status)
    return output


def own_command_line() -> list[str]:
    """With the interpreter's options, which sys.argv lacks."""
    words = Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]
    return [sys.executable, *map(os.fsdecode, words)]


def become(arguments: Sequence[str]) -> NoReturn:
    """Replaces this process with the command."""
    path = command()
    # Python ignores these, and the profiled program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(path, ["syncprof", *arguments])
