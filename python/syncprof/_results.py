"""The command's JSON as objects."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable
from json import loads
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, Union

from ._command import output_of

if TYPE_CHECKING:
    import pandas

TracePath = Union[str, "os.PathLike[str]"]
NOTEBOOK_HEIGHT_PX = 720


class Record(SimpleNamespace):
    """A JSON object, whose keys are its attributes. For `class`, use `record["class"]`."""

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __contains__(self, key: str) -> bool:
        return key in vars(self)

    def to_dict(self) -> dict[str, Any]:
        """As json.loads would give it."""
        return {key: _plain(value) for key, value in vars(self).items()}


Row = TypeVar("Row")


class Table(list[Row]):
    """A JSON list."""

    def to_pandas(self) -> pandas.DataFrame:
        """Nested objects become columns such as `exec.total_ns`."""
        import pandas

        return pandas.json_normalize(_plain(self))


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.to_dict() if isinstance(value, Record) else value


class Verdict(Record):
    kind: str
    message: str


class Finding(Record):
    kind: str
    message: str
    remedy: str | None
    site: str | None
    library_site: str | None
    cause: str | None
    time_ns: int | None
    saving_ns: int | None
    step_saving_ns: int | None


class Gate(Record):
    metric: str
    result: str
    message: str


_TYPES = {"verdict": Verdict, "findings": Finding, "gates": Gate}


def _wrap(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return Table(_wrap(each, key) for each in value)
    if isinstance(value, dict):
        return _TYPES.get(key, Record)(**{name: _wrap(each, name) for name, each in value.items()})
    return value


class _Result(Record):
    """Text and the web page are made on demand, so the traces must then still be there."""

    # Not in vars(), which holds the JSON alone. A Recording's file lasts as long as it is held.
    __slots__ = ("_words", "_paths", "_folder")

    def __init__(self, words: list[str], paths: Iterable[TracePath]) -> None:
        self._words, self._paths = words, list(paths)
        self._folder = "/" if all(map(os.path.isabs, self._paths)) else os.getcwd()
        parsed = loads(self._output("json"))
        super().__init__(**{key: _wrap(value, key) for key, value in parsed.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        paths = [os.fspath(path) for path in self._paths]
        slots = {"_words": self._words, "_paths": paths, "_folder": self._folder}
        return _blank, (type(self),), (vars(self), slots)

    def _output(self, form: str) -> str:
        paths = [os.fspath(path) for path in self._paths]
        return output_of([*self._words, f"--format={form}", "--", *paths], self._folder)

    def to_html(self) -> str:
        """The web page."""
        return self._output("html")

    def __str__(self) -> str:
        return self._output("text").rstrip("\n")

    def __repr__(self) -> str:
        verdict = f": {self.verdict.message}" if "verdict" in self else ""
        return f"<syncprof.{type(self).__name__}{verdict}>"

    def _repr_html_(self) -> str:
        # In a frame, the page's style and scripts stay apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self.to_html())}" '
            f'style="width: 100%; height: {NOTEBOOK_HEIGHT_PX}px; border: 0"></iframe>'
        )


def _blank(kind: type[_Result]) -> _Result:
    return kind.__new__(kind)


class Report(_Result):
    """What `syncprof report --format json` gives. print() shows it as text."""

    schema: int
    version: str
    verdict: Verdict
    totals: Record
    findings: Table[Finding]
    traces: Table[Record]
    warnings: Table[Record]
    split: Table[Record]
    ranges: Table[Record]
    timers: Table[Record]
    kernels: Table[Record]
    copies: Table[Record]
    waits: Table[Record]
    sites: Table[Record]
    lines: Table[Record]
    calls: Table[Record]
    other_calls: Table[Record]
    ranks: Table[Record]
    steps: Table[Record]
    interludes: Table[Record]
    loops: Table[Record]
    idle: Table[Record]
    phases: Table[Record]
    modules: Table[Record]
    operators: Table[Record]
    graphs: Table[Record]
    devices: Table[Record]
    collectives: Table[Record]
    bursts: Table[Record]


class Diff(_Result):
    """What `syncprof diff --format json` gives. print() shows it as text."""

    schema: int
    version: str
    verdict: Verdict
    confirmed: bool
    failed: bool
    per: str | None
    gates: Table[Gate]
    totals: Record
    old: Record
    new: Record
    by_step: Record | None
    not_by_step: str | None
    warnings: Table[Record]
    causes: Table[Record]
    effects: Table[Record]
    warmup: Table[Record]
    ranks: Table[Record]
    unchanged: Table[Record]


def _flags(options: dict[str, object]) -> list[str]:
    return [f"--{flag}={value}" for flag, value in options.items() if value is not None]


def report(
    path: TracePath,
    *more_paths: TracePath,
    table: str | None = None,
    sort: str | None = None,
    limit: int | str | None = None,
    from_: str | None = None,
    to: str | None = None,
    skip_warmup: bool = False,
    step: int | str | None = None,
    per: str | None = None,
    range: str | None = None,
    name: str | None = None,
) -> Report:
    """Explains a trace, or a folder of them. The options are the flags of `syncprof report`."""
    shown = _flags({"table": table, "sort": sort, "limit": limit, "per": per})
    filters = _flags({"from": from_, "to": to, "step": step, "range": range, "name": name})
    return Report(
        ["report", *shown, *filters, *["--skip-warmup"] * skip_warmup], [path, *more_paths]
    )


def diff(
    old: TracePath,
    new: TracePath,
    *,
    fail_above: str | float | Iterable[str | float] = (),
    per: str | None = None,
    limit: int | str | None = None,
) -> Diff:
    """Compares two traces, or two folders of runs. A gate that fails sets `failed`."""
    limits = [fail_above] if isinstance(fail_above, (str, int, float)) else fail_above
    gates = [f"--fail-above={each}" for each in limits]
    return Diff(["diff", *gates, *_flags({"per": per, "limit": limit})], [old, new])
