"""Made-up traces in which a given number of streams are busy, or of threads wait, all at once."""

import random

from synthetic import call, kernel, meta

US = 1000
PID = 100


def launch(start_ns, gpu_start_ns, exec_ns, name="work", **cells):
    times = {"start_ns": start_ns, "gpu_start_ns": gpu_start_ns, "exec_ns": exec_ns}
    return kernel(name, 2 * US, queue_ns=gpu_start_ns - start_ns - 2 * US, **times, **cells)


def wait(start_ns, end_ns, api="cudaStreamSynchronize", **cells):
    blocked_ns = max(end_ns - start_ns, 0)
    return call("sync", api, blocked_ns + US, start_ns=start_ns, blocked_ns=blocked_ns, **cells)


def in_turn(count, at_ns):
    """One thread fills the streams, which run one after another, and waits for each."""
    begin_ns = at_ns + count * 5 * US
    for i in range(count):
        yield launch(at_ns + i * 5 * US, begin_ns + i * 50 * US, 45 * US, stream=i + 1)
    for i in range(count):
        yield wait(begin_ns + (i * 50 - 3) * US, begin_ns + (i * 50 + 45) * US, stream=i + 1)


def side_by_side(count, at_ns):
    """The same, but all run from their launch on."""
    begin_ns = at_ns + count * 5 * US
    ends = [begin_ns + (i + 1) * 50 * US for i in range(count)]
    for i, end_ns in enumerate(ends):
        start_ns = at_ns + i * 5 * US
        yield launch(start_ns, start_ns + 4 * US, end_ns - start_ns - 4 * US, stream=i + 1)
    for i, end_ns in enumerate(ends):
        yield wait(end_ns - 48 * US, end_ns, stream=i + 1)


def held_back(count, at_ns):
    """Each stream is idle for most of its wait, since the one before it still runs."""
    begin_ns = at_ns + count * 5 * US
    for i in range(count):
        yield launch(at_ns + i * 5 * US, begin_ns + i * 50 * US, 45 * US, stream=i + 1)
    for i in range(4, count, 5):
        yield wait(begin_ns + (i * 50 - 203) * US, begin_ns + (i * 50 + 45) * US, stream=i + 1)


def threads(count, at_ns, api="cudaStreamSynchronize", shared=False):
    """Each thread launches on a stream of its own and waits. The kernels run one after another."""
    begin_ns = at_ns + count * 5 * US
    for i in range(count):
        start_ns, gpu_ns = at_ns + i * 5 * US, begin_ns + i * 50 * US
        own = {"tid": PID + i, "stream": 1 if shared else i + 1}
        yield launch(start_ns, gpu_ns, 45 * US, f"work{i % 3}", **own)
        own |= {"stream": ""} if "Device" in api else {}
        yield wait(start_ns + 3 * US, gpu_ns + 45 * US, api, **own)


CROWDS = {
    "streams in turn": in_turn,
    "streams side by side": side_by_side,
    "streams held back": held_back,
    "threads on their streams": threads,
    "threads on one stream": lambda *sizes: threads(*sizes, shared=True),
    "threads on the device": lambda *sizes: threads(*sizes, "cudaDeviceSynchronize"),
}


def numbered(rows, end_ns):
    """A node follows its launch."""
    calls = [{"id": n, "pid": PID, "tid": PID, "device": 0} | row for n, row in enumerate(rows, 1)]
    for row in calls:
        if row["kind"] == "graph":
            graph = row["id"]
        elif row["kind"] == "node":
            row["detail"] = f"of={graph} kind=kernel"
    return [meta("format", 1), *calls, meta("end", end_ns)]


def crowd(name, count, turns=2):
    turn_ns = (count + 10) * 56 * US
    rows = [row for turn in range(turns) for row in CROWDS[name](count, (turn + 1) * turn_ns)]
    return numbered(rows, (turns + 1) * turn_ns)


def medley(seed, count):
    """Threads that do and await all kinds of work, on a coarse clock so that much of it ties."""
    dice = random.Random(seed)
    tick_ns, rows = dice.choice([10, 50, count * 3]) * US, []
    streams, horizon = dice.choice([3, count // 4, count]), max(count * 40 * US // tick_ns, 4)
    free_ns, disorder = {}, dice.choice([0, 0, 0.03])
    for i in range(count):
        now_ns, stream = (i + 1) * 10 * US, dice.randint(1, streams)
        own = {"tid": PID + i, "device": stream % 2, "stream": stream, "site": f"app.py:{i % 3}"}
        begin_ns = max(free_ns.get(stream, 0), (now_ns // tick_ns + 2) * tick_ns)
        begin_ns += tick_ns * dice.randrange(horizon * streams // count + 1)
        begin_ns = now_ns + 3 * US if dice.random() < disorder else begin_ns
        exec_ns = tick_ns * dice.choice([0, 1, 2, 3, horizon * streams // count // 2])
        free_ns[stream] = begin_ns + exec_ns
        work = launch(now_ns, begin_ns, exec_ns, f"work{dice.randrange(5)}", **own)
        kind = dice.choice(["kernel", "kernel", "copy", "graph"])
        if kind == "copy":
            work |= {"kind": "memcpy", "api": "cudaMemcpyAsync", "name": "DtoH", "bytes": 4}
        elif kind == "graph":
            work |= {"kind": "graph", "api": "cudaGraphLaunch", "name": "graph 1"}
            work |= {"detail": "nodes=2"}
        rows.append(work)
        for part in range(2 if kind == "graph" else 0):
            times = {"gpu_start_ns": begin_ns + part * exec_ns // 4, "exec_ns": exec_ns * 3 // 4}
            rows.append({"kind": "node", "name": f"node{part}", "start_ns": now_ns} | own | times)
        end_ns = free_ns[stream] + tick_ns * dice.choice([0, 0, 0, -1, 1, horizon // 2])
        end_ns += dice.choice([0, 0, tick_ns // 2])
        if kind != "copy" and dice.random() < 0.4:
            rows.append(
                wait(now_ns + 3 * US, end_ns, "cudaDeviceSynchronize", **own | {"stream": ""})
            )
        else:
            rows.append(wait(now_ns + 3 * US, end_ns, **own))
    return rows, max(row["start_ns"] + row.get("api_ns", 0) for row in rows) + 2 * max(
        free_ns.values()
    )
