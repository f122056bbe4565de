"""Loops for the tests of how steps are drawn. Each call's `step` cell says which step made it."""

from harness import MS, US
from program import Program

LAYERS = "norm", "gemm", "softmax", "add"


def take_step(program, index, layers=3, exec_ns=100 * US, waits=True):
    first = len(program.calls)
    program.copy("HtoD", 1 << 16, 10, "cudaMemcpyAsync", pinned=True)
    for _ in range(layers):
        for name in LAYERS:
            program.launch(name, exec_ns, 11)
    program.launch("multi_tensor_apply_adam", exec_ns, 13)
    if waits:
        program.item(14)
    for row in program.calls[first:]:
        row["step"] = index


def stalling(count, pauses_ns=None, layers=3, evaluates_every=0):
    """`layers` may be a function of the step's index."""
    program = Program("train.py")
    for index in range(1, count + 1):
        program.host(200 * US + (pauses_ns or {}).get(index, 0))
        take_step(program, index, layers(index) if callable(layers) else layers)
        for _ in range(8 if evaluates_every and index % evaluates_every == 0 else 0):
            for name in LAYERS * layers:
                program.launch(name, 100 * US, 20)
            program.item(21)
    return program


def running_ahead(count=60):
    """The host never waits, so it is soon tens of steps ahead of the GPU."""
    program = Program("train.py")
    for index in range(1, count + 1):
        program.host(100 * US)
        take_step(program, index, exec_ns=MS, waits=False)
    program.synchronize(99)
    return program


def side_by_side(count=12):
    """Rows in which threads 2 and 3 each take steps, half a step apart."""
    rows = []
    for tid in 2, 3:
        program = Program("serve.py", startup_ns=MS + (tid - 2) * 2100 * US)
        for index in range(count):
            with program.range("work"):
                program.clock(9)
                for name in "embed", *LAYERS, "sample":
                    program.host(600 * US)
                    program.launch(name, 100 * US, 11, stream=tid)
                program.synchronize(14, tid)
            for row in program.calls:
                row.setdefault("step", 2 * index + tid - 1)
        offset = len(rows)
        for row in program.calls:
            row |= {"tid": tid, "id": row["id"] + offset}
            rows.append(row | {"range": row["range"] and row["range"] + offset})
    first, *_, end = program.rows()
    return [first, *rows, end]


def calls_of(rows, index):
    return [r for r in rows if r.get("step") == index and r["kind"] not in ("range", "clock")]
