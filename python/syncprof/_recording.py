"""Has the preloaded library record one block. preload/session/blocks.h is the other side."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import functools
import gzip
import os
import shlex
import shutil
import sys
import weakref
from pathlib import Path
from tempfile import mkdtemp
from time import monotonic, sleep  # by name, which a test's mocks then miss
from typing import Any, BinaryIO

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


def _failure(number: int, path: Path) -> Error:
    return Error(CAUSES.get(number) or f"cannot write {path}: {os.strerror(number)}")


def _is_trace(path: Path) -> bool:
    try:
        with gzip.open(path) if path.suffix == ".gz" else open(path, "rb") as file:
            return file.read(len(TRACE_START)) == TRACE_START
    except (gzip.BadGzipFile, EOFError):
        return False


def _claim(path: Path) -> BinaryIO:
    """Locks and empties the file. As the library does, it replaces only an older trace."""
    if path.exists() and (not path.is_file() or path.stat().st_size and not _is_trace(path)):
        raise Error(f"{path} is not a trace, and the trace would overwrite it")
    path.parent.mkdir(parents=True, exist_ok=True)
    file = open(path, "ab")  # noqa: SIM115 - it holds the lock until the block is written
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise Error(f"{path} is being recorded to; give each process and block its own") from None
    except OSError:
        pass  # some network file systems have no locks
    file.truncate(0)
    return file


def _state_of(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class _Block:
    # Those that have ended. The library has few places, and frees one when its result is taken.
    unwritten: dict[int, _Block] = {}

    def __init__(self, path: Path) -> None:
        if refusal := _library().syncprof_record_begin(None):
            raise _failure(-refusal, path)
        self.path, self.has_ended, self.result = path, False, errno.EINPROGRESS
        self.state: tuple[int, int, int] | None = None  # of the file, as it was written
        for earlier in list(self.unwritten.values()):
            if earlier.path == path:
                earlier.wait()
        try:
            self.file = _claim(path)
        except OSError as error:
            raise Error(f"cannot write {path}: {error.strerror}") from None
        self.number = self.begin()

    def begin(self) -> int:
        deadline = monotonic() + PATIENCE_S
        while True:
            self.take_results()
            number: int = _library().syncprof_record_begin(bytes(self.path))
            if number > 0:
                return number
            if -number != errno.EAGAIN or not self.unwritten or monotonic() > deadline:
                self.file.close()
                raise _failure(-number, self.path)
            sleep(POLL_S)

    def end(self) -> None:
        _library().syncprof_record_end(self.number)
        self.has_ended, self.unwritten[self.number] = True, self

    def settle(self, result: int) -> None:
        with self.file:
            self.state = _state_of(os.fstat(self.file.fileno()))
            if result != errno.ECHILD:  # a fork shares its parent's lock, and would keep it
                with contextlib.suppress(OSError):
                    fcntl.flock(self.file, fcntl.LOCK_UN)
        self.result = result

    @classmethod
    def take_results(cls) -> None:
        for number in list(cls.unwritten):
            if block := cls.unwritten.pop(number, None):  # so that no other thread asks too
                result = _library().syncprof_record_result(number)
                if result == errno.EINPROGRESS:
                    cls.unwritten[number] = block
                else:
                    block.settle(result)

    def wait(self) -> None:
        deadline = monotonic() + PATIENCE_S
        self.take_results()
        while self.result == errno.EINPROGRESS:
            if monotonic() > deadline:
                raise Error(f"the block's GPU work has not ended after {PATIENCE_S} s")
            sleep(POLL_S)
            self.take_results()


def _remove(folder: str, pid: int) -> None:
    if os.getpid() == pid:
        shutil.rmtree(folder, ignore_errors=True)


class Recording:
    """One block's trace. It can be given to report() and diff() as a path."""

    def __init__(self, path: TracePath | None = None) -> None:
        _library()
        self._block: _Block | None = None
        if path is None:
            folder = mkdtemp(prefix="syncprof-")
            weakref.finalize(self, _remove, folder, os.getpid())
            path = os.path.join(folder, "block.csv")
        self._path = Path(path).absolute()

    def __enter__(self) -> Recording:
        if self._block:
            raise Error("this recording has been used; call record() again")
        self._block = _Block(self._path)
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._block
        self._block.end()

    @property
    def path(self) -> Path:
        """Of the trace. This waits until the block's GPU work has ended and is in it."""
        block, path = self._block, self._path
        if not block or not block.has_ended:
            raise Error(f"{path} is not written until its `with` block has ended")
        block.wait()
        if block.result:
            raise _failure(block.result, path)
        if not path.exists() or _state_of(path.stat()) != block.state:
            raise Error(f"{path} has been replaced or removed since this block was recorded")
        if not path.stat().st_size:
            raise NothingRecorded("nothing was recorded, since this process had made no CUDA call")
        return path

    def __fspath__(self) -> str:
        return str(self.path)

    def report(self, **options: Any) -> Report:
        """Explains the block. The options are those of syncprof.report()."""
        return report(self, **options)


def record(path: TracePath | None = None) -> Recording:
    """Records a `with` block, on all threads. With no path, the trace lasts as long as the
    Recording or a report of it."""
    return Recording(path)
