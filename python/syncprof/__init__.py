"""syncprof, a profiler for unmodified CUDA programs. This package wraps its command.

report() explains a trace, diff() compares two runs, and record() makes a trace of one block.
"""

from ._command import Error
from ._recording import NothingRecorded, NotPreloaded, Recording, record
from ._results import Diff, Finding, Gate, Record, Report, Table, Verdict, diff, report

__all__ = [
    "Diff",
    "Error",
    "Finding",
    "Gate",
    "NotPreloaded",
    "NothingRecorded",
    "Record",
    "Recording",
    "Report",
    "Table",
    "Verdict",
    "diff",
    "record",
    "report",
]
