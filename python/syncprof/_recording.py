"""Has the preloaded library record one block. preload/session/blocks.h is the other side."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import functools
import gzip
import os
import shlex
import shutil
import sys
import tempfile
import time
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._command import Error, command, own_command_line
from ._results import Report, TracePath, report

# Far longer than the work that a block can leave queued, unless that never ends.
PATIENCE_S = 60
POLL_S = 0.001
TRACE_START = b"id,kind,"
KEEP_NO_TRACE = "--no-report", "-o", "/dev/null"

CAUSES = {
    errno.ECHILD: "this process was forked from one that was recording; "
    "start it afresh, as multiprocessing's 'spawn' does",
    errno.EINVAL: "record() cannot be used with --window, --delay, --duration, --every or "
    "--max-size, or with their SYNCPROF_ variables",
    errno.EAGAIN: "too many blocks are open, or have GPU work that does not end",
    errno.EPIPE: "the library has stopped recording, and said why on stderr",
}


class NotPreloaded(Error):
    """The process was started without the library. The message says how to start it."""


class NothingRecorded(Error):
    """The process had made no CUDA call by the end of the block."""


def how_to_start() -> str:
    on_path = shutil.which("syncprof") == command()
    run = ["syncprof" if on_path else command(), "run"]
    if "ipykernel" in sys.modules:
        start = shlex.join([*run, *KEEP_NO_TRACE, "--", "jupyter", "lab"])
        return f"Start the notebook's server like this, so that its kernels have it:\n\n    {start}"
    return f"Start it like this:\n\n    {shlex.join([*run, '--', *own_command_line()])}"


@functools.cache
def preloaded() -> ctypes.PyDLL | None:
    """Its functions never wait, so they keep the GIL."""
    process = ctypes.PyDLL(None)
    if not hasattr(process, "syncprof_record_begin"):
        return None
    process.syncprof_record_begin.restype = ctypes.c_long
    process.syncprof_record_end.argtypes = process.syncprof_record_result.argtypes = [ctypes.c_long]
    return process


def _library() -> ctypes.PyDLL:
    library = preloaded()
    if not library:
        raise NotPreloaded(
            f"syncprof's library must be loaded when the process starts. {how_to_start()}"
        )
    return library


@dataclass
class _Block:
    number: int
    has_ended: bool = False
    result: int = errno.EINPROGRESS


# The library has few places, and frees one when its result is taken.
_unwritten: dict[int, _Block] = {}


def _take_results() -> None:
    for number in list(_unwritten):
        if block := _unwritten.pop(number, None):  # so that no other thread asks too
            block.result = _library().syncprof_record_result(number)
            if block.result == errno.EINPROGRESS:
                _unwritten[number] = block


def _begin(path: Path) -> _Block:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        _take_results()
        number = _library().syncprof_record_begin(bytes(path))
        if number > 0:
            return _Block(number)
        if -number != errno.EAGAIN or not _unwritten or time.monotonic() > deadline:
            raise Error(CAUSES.get(-number) or f"cannot write {path}: {os.strerror(-number)}")
        time.sleep(POLL_S)


def _is_trace(path: Path) -> bool:
    try:
        with gzip.open(path) if path.suffix == ".gz" else open(path, "rb") as file:
            return file.read(len(TRACE_START)) == TRACE_START
    except (gzip.BadGzipFile, EOFError):
        return False


def _make_empty(path: Path) -> None:
    """As the library does, it replaces only an older trace."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and (not path.is_file() or path.stat().st_size and not _is_trace(path)):
            raise Error(f"{path} is not a trace, and the trace would overwrite it")
        with open(path, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        # A new file, since an earlier report may be reading the old one.
        path.unlink()
        path.touch()
    except BlockingIOError:
        raise Error(f"{path} is the trace of a running process") from None
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None


def _remove(folder: str, pid: int) -> None:
    if os.getpid() == pid:
        shutil.rmtree(folder, ignore_errors=True)


class Recording:
    """One block's trace. It can be given to report() and diff() as a path."""

    # An earlier block must be out of a file before the next goes into it.
    _latest_in: dict[Path, _Block] = {}

    def __init__(self, path: TracePath | None = None) -> None:
        _library()
        self._block: _Block | None = None
        if path is None:
            folder = tempfile.mkdtemp(prefix="syncprof-")
            weakref.finalize(self, _remove, folder, os.getpid())
            path = os.path.join(folder, "block.csv")
        self._path = Path(path).absolute()

    def __enter__(self) -> Recording:
        if self._block:
            raise Error("this recording has been used; call record() again")
        if earlier := self._latest_in.get(self._path):
            self._wait(earlier)
        for path, block in list(self._latest_in.items()):
            if block.result != errno.EINPROGRESS:
                self._latest_in.pop(path, None)
        _make_empty(self._path)
        self._block = self._latest_in[self._path] = _begin(self._path)
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._block
        _library().syncprof_record_end(self._block.number)
        self._block.has_ended = True
        _unwritten[self._block.number] = self._block

    def _wait(self, block: _Block | None) -> int:
        if not block or not block.has_ended:
            raise Error(f"{self._path} is not written until its `with` block has ended")
        deadline = time.monotonic() + PATIENCE_S
        _take_results()
        while block.result == errno.EINPROGRESS:
            if time.monotonic() > deadline:
                raise Error(f"the block's GPU work has not ended after {PATIENCE_S} s")
            time.sleep(POLL_S)
            _take_results()
        return block.result

    @property
    def path(self) -> Path:
        """Of the trace. This waits until the block's GPU work has ended and is in it."""
        if error := self._wait(self._block):
            raise Error(CAUSES.get(error) or f"cannot write {self._path}: {os.strerror(error)}")
        if not self._path.stat().st_size:
            raise NothingRecorded("nothing was recorded, since this process had made no CUDA call")
        return self._path

    def __fspath__(self) -> str:
        return str(self.path)

    def report(self, **options: Any) -> Report:
        """Explains the block. The options are those of syncprof.report()."""
        return report(self, **options)


def record(path: TracePath | None = None) -> Recording:
    """Records a `with` block, on all threads. With no path, the trace lasts as long as the
    Recording or a report of it."""
    return Recording(path)
