"""Reads a timeline by the rules of Perfetto's importer, and fails on what that would drop.

test_timeline_perfetto.py checks this reading against Perfetto's own.
"""

import json
from collections import defaultdict
from decimal import Decimal

from harness import SYNCPROF
from program import Program
from synthetic import ReportCase, meta

# Older releases of Perfetto count a track's depth in a byte.
MAX_DEPTH = 255
HOSTILE_NAMES = [
    '"},{"ph":"X"}]}',
    "back\\slash\\",
    "\x1b[31m\x07\x7f\x9b",
    "</script><img src=x onerror=alert(1)>",
    "two\nlines\r\t",
    "\u2028\u202egröße😀",
    "%s%n",
    'a\\"b\\\\',
]


class Slice:
    def __init__(self, event, track):
        self.event, self.track = event, track
        self.pid, self.tid, self.args = event["pid"], event["tid"], event["args"]
        self.name, self.category = event["name"], event["cat"]
        self.start_ns, self.length_ns = int(event["ts"] * 1000), int(event["dur"] * 1000)
        self.end_ns = self.start_ns + self.length_ns
        self.span = self.start_ns, self.end_ns
        self.tags = set(filter(None, self.args.get("tags", "").split("|")))
        self.parent = self.source = None  # the slice above it, and that whose arrow leads to it

    def __repr__(self):
        return repr(self.event)


class Picture:
    """`slices` by time, `processes` from pid to its facts, and `tracks` from tid to name."""

    def __init__(self, text):
        self.text, self.processes, self.tracks, self.slices = text, {}, {}, []
        owners = {}
        for event in json.loads(text, parse_float=Decimal)["traceEvents"]:
            pid, tid = event["pid"], event["tid"]
            assert owners.setdefault(tid, pid) == pid, f"a track of two processes: {event}"
            if event["ph"] == "X":
                self.slices.append(Slice(event, self.tracks[tid]))
            elif event["name"] == "process_name":
                self.processes[pid] = event["args"]
            elif event["name"] == "thread_name":
                self.tracks[tid] = event["args"]["name"]
        self.slices.sort(key=lambda each: (each.start_ns, -each.length_ns))
        self.nest()
        self.follow_arrows()

    def nest(self):
        stacks = defaultdict(list)
        for each in self.slices:
            assert each.start_ns >= 0 and each.length_ns >= 0 and each.name, each
            stack = stacks[each.tid]
            while stack and stack[-1].end_ns <= each.start_ns and stack[-1].span != each.span:
                stack.pop()
            each.parent = stack[-1] if stack else None
            assert not stack or each.end_ns <= stack[-1].end_ns, f"{each} overlaps {stack[-1]}"
            stack.append(each)
            assert len(stack) <= MAX_DEPTH, each

    def follow_arrows(self):
        tails = {}
        for each in self.slices:
            chain = each.event.get("bind_id")
            if each.event.get("flow_in"):
                assert chain in tails, f"an arrow from nowhere: {each}"
                each.source = tails[chain]
                assert each.source.pid == each.pid, each
            if each.event.get("flow_out"):
                assert each.source or chain not in tails, f"a chain begun twice: {each}"
                tails[chain] = each

    def find(self, category, **wanted):
        found = (each for each in self.slices if each.category == category)
        return [each for each in found if all(getattr(each, k) == v for k, v in wanted.items())]

    def one(self, category, **wanted):
        found = self.find(category, **wanted)
        assert len(found) == 1, found
        return found[0]

    def names(self, category):
        return [each.name for each in self.find(category)]


def hostile_rows():
    program = Program()
    for name in HOSTILE_NAMES:
        with program.range(name):
            program.launch(name, 50_000, 2)
            program.calls[-1]["site"] = name
            program.synchronize(3)
    return [meta("host", HOSTILE_NAMES[0]), meta("command", HOSTILE_NAMES[2]), *program.rows()]


def tangled_rows(rng, count=150):
    """Rows that obey no law: their times are few, so they overlap and tie in every way."""

    def time_ns(limit=60):
        return rng.choice([None, 0, *(rng.randrange(limit) for _ in range(8))])

    rows = []
    for number in range(1, count + 1):
        kind = rng.choice(["kernel", "sync", "range"] * 2 + ["memcpy", "event", "other", "clock"])
        api_ns = time_ns(30)
        row = {
            "id": number,
            "kind": kind,
            "api": rng.choice(["cuEventRecord", "cuMemcpyAsync", "cuMemcpy", ""]),
            "name": rng.choice(["a", "b", "DtoH", ""]),
            "tid": rng.choice([1, 1, 2, None]),
            "device": rng.choice([0, 0, 1, None]),
            "stream": rng.choice([0, 1, None]),
            "start_ns": time_ns(),
            "api_ns": api_ns,
            "blocked_ns": rng.choice([None, api_ns, api_ns and rng.randrange(api_ns)]),
            "exec_ns": time_ns(20),
            "gpu_start_ns": time_ns(),
            "range": rng.choice([None, rng.randrange(count)]),
            "tags": rng.choice([*[""] * 6, "blocking", "unfinished", "failed", "queue_full"]),
            "detail": f"event={rng.randrange(1, 3)}",
        }
        if rng.random() < 0.1:
            state = rng.choice(["call", "gpu"])
            row |= {"kind": "pending", "detail": f"of={number} kind={kind} state={state}"}
            row["id"] += count
        rows.append(row)
    return rows + [meta("end", 100)] * rng.randrange(2)


class TimelineCase(ReportCase):
    def timeline(self, *arguments, **options):
        return self.execute(SYNCPROF, "timeline", *arguments, **options)

    def draw(self, *arguments, **options):
        return Picture(self.timeline(*arguments, **options).stdout)

    def picture(self, trace, *options):
        """Of a Program, or of what `write` takes."""
        return self.draw(
            self.write(trace.rows() if isinstance(trace, Program) else trace), *options
        )
