"""Perfetto's own trace processor loads each timeline whole, and as timeline_case.py reads it."""

import json
import random
import unittest
from collections import Counter

import harness
import perfetto
from harness import ROOT, needs_viewer
from synthetic import kernel
from timeline_case import TimelineCase, hostile_rows, tangled_rows

SLICES = """select json_array(pid, process.name, tid, thread.name, category, slice.name, ts, dur,
                              depth, extract_arg(slice.arg_set_id, 'args.site'))
            from slice join thread_track on track_id = thread_track.id
            join thread using (utid) join process using (upid)"""
ARROWS = """select json_array(a.category, a.name, a.ts, a.dur, b.category, b.name, b.ts, b.dur)
            from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"""
FAULTS = "select json_array(name, value) from stats where value and severity != 'info'"


def decoded(cell):
    """Version 52 leaves a string's escapes as they are, unless one of them is a quote."""
    return json.loads(f'"{cell}"') if isinstance(cell, str) and '"' not in cell else cell


def depth(each):
    return 1 + depth(each.parent) if each.parent else 0


def identity(each):
    return each.category, each.name, each.start_ns, each.length_ns


@needs_viewer("Perfetto")
@unittest.skipUnless(perfetto.AVAILABLE, "tests/run.sh fetches Perfetto's trace processor")
class Perfetto(TimelineCase):
    def assert_same(self, actual, expected):
        actual, expected = Counter(tuple(map(decoded, row)) for row in actual), Counter(expected)
        self.assertTrue(expected)
        self.assertEqual([*actual - expected][:3], [*expected - actual][:3])

    def assert_loads(self, *arguments):
        picture = self.draw(*arguments)
        slices, arrows, faults = perfetto.query(picture.text.encode(), SLICES, ARROWS, FAULTS)
        self.assertEqual(faults, [])
        self.assert_same(
            slices,
            (
                (s.pid, picture.processes[s.pid]["name"], s.tid, s.track, *identity(s))
                + (depth(s), s.args.get("site"))
                for s in picture.slices
            ),
        )
        self.assert_same(
            arrows, (identity(s.source) + identity(s) for s in picture.slices if s.source)
        )

    def test_recorded_traces(self):
        self.assert_loads(ROOT / "samples/traces")
        self.assert_loads(ROOT / "tests/released/earlier", "--skip-warmup")

    def test_a_recorded_job(self):
        self.assert_loads(ROOT / "samples/runs/torchrun")

    def test_hostile_names(self):
        self.assert_loads(self.write(hostile_rows()))

    def test_lawless_rows(self):
        for seed in range(60):
            self.write(tangled_rows(random.Random(seed)), f"{seed}.csv")
        self.assert_loads(".")
        self.assert_loads(".", "--from", "20ns", "--to", "40ns")

    def test_nanoseconds_survive_fifty_days(self):
        rng = random.Random(1)
        starts = [rng.randrange(50 * 86_400 * 10**9) for _ in range(2000)]
        rows = [kernel("k", 7, start_ns=ns, gpu_start_ns=ns + 9, exec_ns=ns % 999) for ns in starts]
        self.assert_loads(self.write(rows))

    def test_it_does_drop_what_overlaps(self):
        event = '{{"ph":"X","name":"a","pid":1,"tid":1,"ts":{},"dur":5}}'
        timeline = f'{{"traceEvents":[{event.format(1)},{event.format(3)}]}}'
        slices, faults = perfetto.query(timeline.encode(), SLICES, FAULTS)
        self.assertEqual((len(slices), len(faults)), (1, 1))


if __name__ == "__main__":
    harness.main()
