"""Made-up long jobs: their traces in bursts, and any trace in parts, as the preload writes them."""

import random
from datetime import datetime, timedelta

from harness import MS, US
from program import TORCH_KERNEL, Program
from synthetic import meta

SECOND = 1000 * MS
EVERY_NS = 60 * SECOND
ORIGIN = datetime(2026, 1, 31, 3)
LOADER = (("/env/site-packages/torch/utils/data/dataloader.py", 701, "__next__"),)
WINDOW_EDGES = "window_open", "window_close"


def step(program, speed=1.0, loader_ns=0, matmul_ns=30 * MS, waits=True, name=None):
    """About 56 ms, of which the GPU works for 50."""
    program.host(int(5 * MS * speed))
    if loader_ns:
        program.pause("lock", loader_ns, 40, LOADER)
    program.copy("HtoD", 1 << 20, 41, "cudaMemcpyAsync", pinned=True)
    program.launch(TORCH_KERNEL, int(4 * MS * speed), 42)
    program.host(300 * US)
    program.launch("matmul", int(matmul_ns * speed), 43)
    program.host(300 * US)
    program.launch("backward", int(14 * MS * speed), 44)
    program.host(300 * US)
    program.launch("adam", int(3 * MS * speed), 45)
    if waits:
        program.item(46)


def facts(**values):
    usual = {"job": "j1", "host": "node0", "origin": f"{ORIGIN.isoformat()}.000000000Z"}
    return [meta(key, value) for key, value in (usual | values).items()]


def time_of_day(time_ns):
    return f"{ORIGIN + timedelta(microseconds=time_ns // US):%H:%M:%S}"


def within(rows, windows, **settings):
    """What windows leave of a program's rows."""
    first, *rest, end = rows
    edges = [meta(key, at) for window in windows for key, at in zip(WINDOW_EDGES, window)]
    kept = [
        row
        for row in rest
        if row["kind"] == "meta" or any(a <= row["start_ns"] < b for a, b in windows)
    ]
    return [first, *facts(**settings), *edges, *kept, end]


def in_bursts(count, body, duration_ns=SECOND, seed=0, **values):
    """`body` takes the program and the burst's index from 0, and makes one step. Bursts begin each
    minute from 03:01:00, in mid-step. The steps between them are not made."""
    program, chance, windows = Program("train.py"), random.Random(seed), []
    for burst in range(count):
        opens_ns = (burst + 1) * EVERY_NS
        program.now_ns = opens_ns - 300 * MS - chance.randrange(100 * MS)
        while program.now_ns < opens_ns + duration_ns:
            body(program, burst)
        windows.append((opens_ns, opens_ns + duration_ns))
    return within(program.rows(), windows, every_ns=EVERY_NS, duration_ns=duration_ns, **values)


def written_at_ns(row):
    return max(
        row["start_ns"] + (row.get("api_ns") or 0),
        (row.get("gpu_start_ns") or 0) + (row.get("exec_ns") or 0),
    )


def in_parts(rows, cuts_ns, pid=7):
    """The rows of each part, for a whole trace's and the times at which all but the last end."""
    *rows, end = rows
    metas = [row for row in rows if row["kind"] == "meta"]
    heads = [row for row in metas if row["name"] not in WINDOW_EDGES]
    edges = [(row["detail"], row["name"]) for row in metas if row["name"] in WINDOW_EDGES]
    calls = sorted((row for row in rows if row["kind"] != "meta"), key=written_at_ns)
    edges = sorted(edges) or [(0, "window_open")]
    parts, is_open, bounds = [], False, [0, *cuts_ns, end["detail"] + 1]
    for number, (from_ns, to_ns) in enumerate(zip(bounds, bounds[1:]), 1):
        own = [row for row in calls if from_ns <= written_at_ns(row) < to_ns]
        for row in calls:
            if row["start_ns"] < to_ns <= written_at_ns(row) and row["kind"] == "range":
                detail = f"of={row['id']} kind=range"
                own.append(row | {"id": None, "kind": "pending", "api_ns": None, "detail": detail})
        part = [*heads, meta("keep", 1 << 20), meta("part", number)]
        part += [meta("window_open", from_ns)] * is_open
        for at_ns, key in edges:
            if from_ns <= at_ns < to_ns:
                part.append(meta(key, at_ns))
                is_open = key == "window_open"
        part += own
        if to_ns in cuts_ns:
            part += [*[meta("window_close", to_ns)] * is_open, meta("ending", "next_part")]
        part += [meta("rows", len(own)), meta("end", min(to_ns, end["detail"]))]
        parts.append([row | {"pid": pid} for row in part])
    return parts
