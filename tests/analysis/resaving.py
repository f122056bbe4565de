"""Random traces, and the ways in which spreadsheets and data libraries save one again.

Run with a folder, it fills that with seeds for the fuzzer.
"""

import csv
import gzip
import io
import random
import sys
from pathlib import Path

from harness import MS, US, Row
from program import Program
from synthetic import COLUMNS, meta

NUMBER_COLUMNS = [name for name in COLUMNS if name in Row.NUMBERS or name.endswith("_ns")]
NAMES = [
    "scale<float, 4>",
    "größe",
    "a;b",
    'say "x"',
    "tab\there",
    "two\nlines",
    "x|y",
    "😀",
    "'=a",
]
TITLES = ["Trace of run 7", "a, b; c\td", 'the 5" disk', '"two\nlines"', "kind, name", "Übersicht"]


def random_program(rng):
    program = Program(startup_ns=rng.randrange(MS, 300 * MS))

    def step(depth):
        line, stream = rng.randrange(2, 9), rng.randrange(2)
        action = rng.randrange(8)
        program.host(rng.randrange(50 * US))
        if action < 3:
            program.launch(rng.choice(NAMES), rng.randrange(US, 5 * MS), line, stream)
        elif action == 3:
            program.copy(rng.choice(["HtoD", "DtoH"]), rng.choice([4, 1200, 123456]), line)
        elif action == 4:
            program.synchronize(line)
        elif action == 5:
            program.clock(line)
        elif action == 6:
            program.record(1, line, stream)
            program.wait_for(1, line)
        elif depth < 3:
            with program.range(rng.choice(NAMES), line):
                for _ in range(rng.randrange(4)):
                    step(depth + 1)

    for _ in range(rng.randrange(3, 25)):
        step(0)
    return program


def random_trace(rng):
    """The rows of a whole trace, as the preload would write them."""
    program = random_program(rng)
    program.synchronize(9)
    rows = [
        meta("format", 1),
        meta("command", rng.choice(["./app 1,2", "python -c 'a = \"1\"; b\nc'"])),
        meta("rank", rng.randrange(3)),
        meta("driver", rng.choice(["13.0", "12.8"])),
        *program.calls,
        meta("rows", len(program.calls)),
        meta("end", program.now_ns + 1),
    ]
    return [row | {"pid": 4711} for row in rows]


def scientific(number):
    """With every digit, as in 1.2345E+04."""
    return f"{number:.{len(str(number)) - 1}E}"


def cell_spelling(rng, separator):
    """A function from column and value to a cell's text."""
    style = rng.choice([str, "{:.1f}".format, "{:.2f}".format, scientific, "{:,}".format])
    marks = str.maketrans(".,", ",.") if separator != "," and rng.random() < 0.5 else {}
    missing = rng.choice(["", "", "NA", "nan", "<NA>", "NULL"])
    all_missing, eats_guard = rng.random() < 0.5, rng.random() < 0.5

    def spell(column, value):
        if isinstance(value, int):
            return style(value).translate(marks)
        if value in (None, ""):
            return missing if all_missing or column in NUMBER_COLUMNS else ""
        if value in ("13.0", "12.8") and style is not str:
            return value.removesuffix(".0").translate(marks)
        return value.removeprefix("'") if eats_guard else value

    return spell


def resaved_table(rng, rows, separator):
    def sometimes():
        return rng.random() < 0.4

    columns = rng.sample(COLUMNS, len(COLUMNS)) if sometimes() else COLUMNS
    rows = rng.sample(rows, len(rows)) if sometimes() else rows
    spell = cell_spelling(rng, separator)
    case = rng.choice([str, str.upper, str.title, " {} ".format])
    table = [[*map(case, columns)], *([spell(c, row.get(c)) for c in columns] for row in rows)]
    if sometimes():
        table = [[n - 1 if n else "", *cells] for n, cells in enumerate(table)]
    if sometimes():
        table = [[*cells, rng.choice(NAMES) if n else "note"] for n, cells in enumerate(table)]
    if sometimes():
        after_header, after_rows = rng.randrange(3), rng.randrange(3)
        table = [row + [""] * (after_rows if n else after_header) for n, row in enumerate(table)]
    for _ in range(3 * sometimes()):
        table.insert(rng.randrange(len(table)), rng.choice([[], [""] * len(columns)]))
    return table


def resave(rng, rows):
    """The bytes of the same trace after a random series of changes that lose nothing."""
    separator, line_end = rng.choice(",,;\t|"), rng.choice(["\n", "\r\n", "\r"])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    lines = []
    for cells in resaved_table(rng, rows, separator):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(cells)
        lines.append(text.getvalue().removesuffix("\r\n"))
    titles = [f"sep={separator}", *TITLES, ""]
    text = line_end.join([*rng.sample(titles, rng.choice([0, 0, 1, 3])), *lines, ""])
    mark = rng.choice(["", "\ufeff"])
    encoding = rng.choice(["utf-8", "utf-8", "utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
    data = ("\ufeff" if "32" in encoding else mark).encode(encoding) + text.encode(encoding)
    if rng.random() < 0.3:
        split = rng.randrange(len(data))
        parts = rng.choice([[data], [data[:split], data[split:]]])
        data = b"".join(gzip.compress(part, mtime=0) for part in parts)
    return data


def damage(rng, data):
    """A few bytes changed, added, dropped or repeated."""
    pieces = [b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"-", b".", b"E+11", b"9" * 12, b""]
    for _ in range(rng.randrange(1, 4)):
        start, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = rng.choice([*pieces, bytes([rng.randrange(256)]), data[other : other + 200]])
        data = data[:start] + piece + data[start + rng.choice([0, 1, 1, 30, len(data)]) :]
    return data


def write_seeds(folder):
    for seed in range(100):
        rng = random.Random(seed)
        (folder / f"resaved_{seed}").write_bytes(resave(rng, random_trace(rng)))
    for path in (Path(__file__).parents[2] / "samples" / "traces").glob("*.csv"):
        lines = path.read_bytes().splitlines(keepends=True)
        (folder / path.name).write_bytes(b"".join(lines[:12] + lines[12:][-28:]))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
