"""What a test may ask of the GPU, and what is said when it asks for more."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._results import Record, Report

FINDING_KINDS = frozenset(
    [
        "warmup",
        "wrong_timer",
        "launch_bound",
        "frequent_sync",
        "hidden_sync",
        "needless_sync",
        "pageable_copy",
        "queue_full",
        "frequent_alloc",
        "host_gap",
        "slow_step",
        "creeping_step",
        "slowdown",
        "straggler",
        "exposed_communication",
        "stuck_collective",
        "mismatched_collective",
        "serialized_streams",
        "small_grid",
        "page_migration",
        "layout_conversion",
        "full_precision",
        "unawaited_copy",
        "tiny_nodes",
    ]
)
BLAMED_LINES = 5
NS_PER_MS = 1e6


@dataclass(frozen=True)
class Measure:
    words: str
    of_line: Callable[[Record], float]
    form: str

    def total(self, report: Report) -> float:
        return sum(map(self.of_line, report.lines))


MEASURES = {
    "waits": Measure("waits for the GPU", lambda line: line.syncs, "{:,}"),
    "launches": Measure("launches", lambda line: line.launches, "{:,}"),
    "gpu_ms": Measure("GPU time", lambda line: (line.exec.total_ns or 0) / NS_PER_MS, "{:,.3f} ms"),
}


def place_of(line: Record, folder: Path) -> str:
    """With the user's path, which an editor can open."""
    place: str = line.site or "no known line"
    if line.file and line.line:
        place = f"{line.file.removeprefix(f'{folder}/')}:{line.line}"
    if line.function:
        place += f" in {line.function}"
    return f"{line.library_site}, called from {place}" if line.library_site else place


def blame(measure: Measure, report: Report, folder: Path) -> list[str]:
    lines = sorted(filter(measure.of_line, report.lines), key=measure.of_line, reverse=True)
    said = []
    for line in lines[:BLAMED_LINES]:
        said.append(f"  {measure.form.format(measure.of_line(line))} at {place_of(line, folder)}")
        if source := linecache.getline(line.file or "", line.line or 0).strip():
            said.append(f"      {source}")
    if len(lines) > BLAMED_LINES:
        rest = measure.form.format(sum(map(measure.of_line, lines[BLAMED_LINES:])))
        said.append(f"  {rest} at {len(lines) - BLAMED_LINES} more")
    return said


@dataclass(frozen=True)
class Budget:
    limits: dict[str, float]
    forbidden: frozenset[str]

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Budget:
        """From a marker's. A misspelt budget would never fail, so it is a ValueError."""
        limits = {key: value for key, value in options.items() if key != "forbid"}
        for key, value in limits.items():
            if key not in MEASURES:
                raise ValueError(f"it takes {', '.join(MEASURES)} and forbid, not {key}")
            is_number = isinstance(value, (int, float)) and not isinstance(value, bool)
            if value is not None and not (is_number and value >= 0):
                raise ValueError(f"{key} takes a number from 0 up, not {value!r}")
        forbid = options.get("forbid") or ()
        kinds = forbid if isinstance(forbid, (list, tuple, set, frozenset)) else [forbid]
        for kind in kinds:
            if str(kind) not in FINDING_KINDS:
                known = ", ".join(sorted(FINDING_KINDS))
                raise ValueError(f"no finding has the kind {kind!r}; there are {known}")
        set_limits = {key: value for key, value in limits.items() if value is not None}
        return cls(set_limits, frozenset(kinds))

    def __bool__(self) -> bool:
        return bool(self.limits or self.forbidden)

    def excesses(self, report: Report, folder: Path) -> list[str]:
        """Files in `folder` are named from there."""
        said = []
        for key, limit in self.limits.items():
            measure = MEASURES[key]
            if (total := measure.total(report)) > limit:
                spent = measure.form.format(total)
                said += [f"{measure.words}: {spent}, over the budget of {key}={limit}"]
                said += blame(measure, report, folder)
        for finding in report.findings:
            if finding.kind in self.forbidden:
                place = f" at {finding.site}" if finding.site else ""
                said += [f"forbidden finding: {finding.kind}{place}", f"  {finding.message}"]
                said += [f"  -> {finding.remedy}"] if finding.remedy else []
        return said

    def doubt(self, report: Report) -> str | None:
        """Why figures within the budget would prove nothing."""
        if dropped := report.traces[0].dropped_rows:
            return f"{dropped:,} calls were dropped from the trace"
        times = [line.exec for line in report.lines]
        lacks_times = any(time.unmeasured and not time.estimated for time in times)
        if lacks_times and ("gpu_ms" in self.limits or self.forbidden):
            return "some of its work has no GPU time, as under SYNCPROF_SAMPLE=0"
        return None
