"""Made-up programs on a made-up GPU, whose traces hold together as real ones do.

A test writes a program twice, with and without a fault, so that the report's prediction can be
checked against the second.
"""

import contextlib
from collections import defaultdict
from urllib.parse import quote

from harness import MS, US
from synthetic import ReportCase, meta

CALL_NS = 5 * US
LATENCY_NS = 2 * US
NODE_GAP_NS = US
QUEUE_LENGTH = 500
PINNED_BYTES_PER_NS = 24
PAGEABLE_BYTES_PER_NS = 6


# Its name shows that the program uses PyTorch.
TORCH_KERNEL = "at::native::step"


class Stacks:
    """Numbers the frames of Python stacks, and keeps their meta rows."""

    def __init__(self):
        self.rows, self.files, self.frames = [], {}, {}

    def owner(self, path):
        if not path.startswith("/"):
            return "user"
        return "framework" if "site-packages" in path else "standard"

    def file(self, path):
        if path not in self.files:
            self.files[path] = number = len(self.files) + 1
            detail = f"number={number} path={quote(path, safe='')} owner={self.owner(path)}"
            self.rows.append(meta("file", detail))
        return self.files[path]

    def number(self, frames):
        """Each frame is a path, a line and a function. The outermost comes first."""
        if frames not in self.frames:
            parent = f" parent={self.number(frames[:-1])}" if frames[:-1] else ""
            path, line, function = frames[-1]
            self.frames[frames] = number = len(self.frames) + 1
            place = f"file={self.file(path)} line={line} function={quote(function)}"
            self.rows.append(meta("frame", f"number={number}{parent} {place}"))
        return self.frames[frames]


class Program:
    """Each method is one thing that the host does. `line` is its line in `file`."""

    def __init__(self, file="app.cu", startup_ns=MS):
        self.file, self.now_ns, self.tid = file, 0, 1
        self.calls, self.ranges, self.launched, self.events = [], [], set(), {}
        self.spells, self.stacks = [], Stacks()
        self.nodes, self.captured, self.graphs = [], None, 0
        self.ends_ns = defaultdict(lambda: [0])
        self.call("setup", "cuInit", startup_ns, 1)

    def host(self, time_ns):
        self.now_ns += time_ns

    def seen(self, state, time_ns, line=None, inside=(), tid=1, holder=None):
        """A `host` row from now on. `inside` are frames below the line's, and `holder` is the tid
        and frames of the thread that has the GIL."""
        frames = (*[(self.file, line, "main")] * bool(line), *inside)
        detail = [f"python={self.stacks.number(frames)}"] if frames else []
        if holder:
            detail += [f"holder={holder[0]}", f"holder_python={self.stacks.number(holder[1])}"]
        self.spells.append(
            {"kind": "host", "name": state, "tid": tid, "start_ns": self.now_ns, "api_ns": time_ns}
            | {"site": line and f"{self.file}:{line}", "detail": " ".join(detail)}
        )

    def pause(self, state, time_ns, *where, **who):
        """Host code, all of which is sampled."""
        self.seen(state, time_ns, *where, **who)
        self.host(time_ns)

    def call(self, kind, api, api_ns, line, tags=(), **cells):
        row = {
            "id": len(self.calls) + 1,
            "kind": kind,
            "api": api,
            "tid": self.tid,
            "device": 0,
            "start_ns": self.now_ns,
            "api_ns": api_ns,
            "blocked_ns": 0,
            "range": self.ranges[-1]["id"] if self.ranges else None,
            "site": line and f"{self.file}:{line}",
            "tags": "|".join([*tags, *["borrowed"] * (self.tid != 1)]),
        } | cells
        self.calls.append(row)
        self.host(api_ns + 100)
        return row

    def run_on_gpu(self, row, exec_ns, from_ns):
        ends_ns = self.ends_ns[row["stream"]]
        start_ns = max(from_ns + LATENCY_NS, ends_ns[-1])
        ends_ns.append(start_ns + exec_ns)
        queue_ns = max(start_ns - row["start_ns"] - row["api_ns"], 0)
        row.update(exec_ns=exec_ns, gpu_start_ns=start_ns, queue_ns=queue_ns)

    def until(self, end_ns):
        return max(end_ns - self.now_ns, 0)

    def idle_at_ns(self):
        return max((ends_ns[-1] for ends_ns in self.ends_ns.values()), default=0)

    @contextlib.contextmanager
    def capture(self, line):
        """Gives a graph: its name, and the rows of what is launched meanwhile, with their times."""
        self.graphs += 1
        self.captured = graph = {"name": f"graph {self.graphs}", "nodes": []}
        self.call("setup", "cudaStreamBeginCapture", 30 * US, line)
        yield graph
        self.captured = None
        self.call("setup", "cudaGraphInstantiate", 100 * US, line)

    def replay(self, graph, line, stream=0, weight=1, gap_ns=NODE_GAP_NS, branches=1, **longer_ns):
        """Nodes are dealt out to the branches in turn. A `weight` of 0 leaves their rows out."""
        ends_ns, nodes = [0] * branches, []
        for index, (row, exec_ns) in enumerate(graph["nodes"]):
            exec_ns += longer_ns.get(row["name"], 0)
            nodes.append((row, ends_ns[index % branches], exec_ns))
            ends_ns[index % branches] += exec_ns + gap_ns
        tags = ["first"] * (graph["name"] not in self.launched)
        self.launched.add(graph["name"])
        launch = self.call(
            "graph", "cudaGraphLaunch", CALL_NS, line, tags, name=graph["name"], stream=stream
        )
        self.run_on_gpu(launch, max(ends_ns) - gap_ns, self.now_ns)
        if not weight:
            return
        launch["detail"] = f"{launch.get('detail', '')} nodes={len(nodes)}".strip()
        for row, from_ns, exec_ns in nodes:
            detail = f"of={launch['id']} kind={row['kind']} {row.get('detail', '')}".strip()
            self.nodes.append(
                {key: row.get(key) for key in ("api", "name", "grid", "block", "bytes", "site")}
                | {key: launch[key] for key in ("tid", "device", "stream", "start_ns", "range")}
                | {"kind": "node", "gpu_start_ns": launch["gpu_start_ns"] + from_ns}
                | {"exec_ns": exec_ns, "weight": weight if weight > 1 else None, "detail": detail}
            )

    def add_node(self, kind, api, exec_ns, line, **cells):
        row = self.call(kind, api, CALL_NS, line, ["captured"], **cells)
        self.captured["nodes"].append((row, exec_ns))

    def launch(self, name, exec_ns, line, stream=0):
        if self.captured:
            self.add_node("kernel", "cudaLaunchKernel", exec_ns, line, name=name, stream=stream)
            return
        full_ns = self.until(self.ends_ns[stream][-QUEUE_LENGTH:][0])
        tags = ["first"] * (name not in self.launched) + ["queue_full"] * (full_ns > 0)
        self.launched.add(name)
        api_ns = CALL_NS + full_ns
        cells = {"name": name, "stream": stream, "blocked_ns": full_ns}
        row = self.call("kernel", "cudaLaunchKernel", api_ns, line, tags, **cells)
        self.run_on_gpu(row, exec_ns, row["start_ns"] + api_ns)

    def copy(self, direction, size, line, api="cudaMemcpy", pinned=False, stream=0):
        exec_ns = 3 * US + size // (PINNED_BYTES_PER_NS if pinned else PAGEABLE_BYTES_PER_NS)
        waits = not (pinned and "Async" in api)
        blocked_ns = self.until(self.ends_ns[stream][-1]) * waits
        api_ns = CALL_NS + (blocked_ns + exec_ns) * waits
        cells = {"name": direction, "bytes": size, "stream": stream, "blocked_ns": blocked_ns}
        row = self.call("memcpy", api, api_ns, line, ["pageable"] * (not pinned), **cells)
        self.run_on_gpu(row, exec_ns, row["start_ns"])

    def wait(self, kind, api, end_ns, line, **cells):
        blocked_ns = self.until(end_ns)
        self.call(kind, api, blocked_ns + CALL_NS, line, blocked_ns=blocked_ns, **cells)

    def synchronize(self, line, stream=None):
        if stream is None:
            self.wait("sync", "cudaDeviceSynchronize", self.idle_at_ns(), line)
        else:
            self.wait(
                "sync", "cudaStreamSynchronize", self.ends_ns[stream][-1], line, stream=stream
            )

    def free(self, line):
        self.wait("memory", "cudaFree", self.idle_at_ns(), line)

    def item(self, line, size=4):
        """As PyTorch reads a value: a copy into pinned memory, then a wait for its stream."""
        self.copy("DtoH", size, line, "cudaMemcpyAsync", pinned=True)
        self.synchronize(line, 0)

    def clock(self, line, **cells):
        self.call("clock", "clock_gettime", 0, line, **{"name": "monotonic"} | cells)

    def record(self, event, line, stream=0):
        self.call("event", "cudaEventRecord", US, line, stream=stream, detail=f"event={event}")
        self.events[event] = max(self.now_ns, self.ends_ns[stream][-1])

    def stream_wait(self, event, line, stream):
        self.call("event", "cudaStreamWaitEvent", US, line, stream=stream, detail=f"event={event}")
        self.ends_ns[stream].append(max(self.ends_ns[stream][-1], self.events[event]))

    def wait_for(self, event, line):
        self.wait("sync", "cudaEventSynchronize", self.events[event], line, detail=f"event={event}")

    def elapsed(self, start, stop, line):
        detail = f"event={stop} since={start} read_ns={self.events[stop] - self.events[start]}"
        self.call("event", "cudaEventElapsedTime", US, line, detail=detail)

    @contextlib.contextmanager
    def range(self, name, line=None, **cells):
        row = self.call("range", "nvtxRangePush", 0, line, name=name, **cells)
        self.ranges.append(row)
        yield
        self.ranges.pop()
        row["api_ns"] = self.now_ns - row["start_ns"]

    @contextlib.contextmanager
    def on_thread(self, tid):
        self.tid = tid
        yield
        self.tid = 1

    def rows(self):
        sampled = [meta("idle", 1), *self.stacks.rows, *self.spells] if self.spells else []
        end = meta("end", max(self.now_ns, self.idle_at_ns()))
        nodes = [{"id": id, **row} for id, row in enumerate(self.nodes, len(self.calls) + 1)]
        timer = [meta("timing", "cupti"), meta("cupti", "version=130000")] if nodes else []
        return [meta("format", 1), *timer, *self.calls, *nodes, *sampled, end]


def doing(*steps):
    """A turn of a loop. Each step is a method of Program with its arguments, or false."""
    return lambda program: [getattr(program, step[0])(*step[1:]) for step in steps if step]


def loop(turns, turn, file="app.cu"):
    """A program that calls `turn` with itself `turns` times, then waits for the GPU."""
    program = Program(file)
    for _ in range(turns):
        turn(program)
    program.synchronize(99)
    return program


class ProgramCase(ReportCase):
    def findings(self, program, *options):
        return self.json(program.rows(), *options)["findings"]

    def kinds(self, program, *options):
        return [finding["kind"] for finding in self.findings(program, *options)]

    def only(self, kind, program, *options):
        findings = self.findings(program, *options)
        found = [finding for finding in findings if finding["kind"] == kind]
        self.assertEqual(len(found), 1, findings)
        return found[0]

    def verdict(self, program, *options):
        return self.json(program.rows(), *options)["verdict"]["kind"]

    def assert_near(self, actual, expected, share=0.02):
        self.assertAlmostEqual(actual, expected, delta=expected * share)

    def assert_cured(self, kind, program, fixed, share=0.03):
        """The finding predicts the fixed program's time, and that program does not have it."""
        found = self.only(kind, program)
        self.assert_near(program.now_ns - found["saving_ns"], fixed.now_ns, share)
        self.assertNotIn(kind, self.kinds(fixed))
        return found
