"""A gate that cannot know exits 2 and says why, and what an earlier run left does not count."""

import gzip
import json

from diff_case import DiffCase, training
from harness import ROOT, SYNCPROF, main
from ranks import rank_rows
from synthetic import meta

GATE = "--fail-above=launches=5"


def with_meta(rows, **facts):
    return [*rows[:-1], *(meta(key, value) for key, value in facts.items()), rows[-1]]


def recorded(side):
    first = min((ROOT / "samples" / "runs" / side).iterdir())
    return gzip.decompress(first.read_bytes()).decode().splitlines(keepends=True)


class SoundCase(DiffCase):
    def assert_refused(self, cause, *arguments):
        done = self.diff(*arguments, status=2)
        self.assertRegex(done.stderr, f"cannot gate: .*{cause}")
        self.assertEqual(done.stdout, "")


class Losses(SoundCase):
    def test_dropped_rows_on_either_side(self):
        whole = self.side(training())
        short = self.side(with_meta(training(steps=5).rows(), dropped_rows=602_028))
        for sides in (whole, short), (short, whole), (short, short):
            for per in [], ["--per=step"]:
                self.assert_refused("602028 calls got no row", *sides, GATE, *per)
        self.assertIn("dropped_rows", self.warned(self.compare(whole, short)))

    def test_a_process_that_lost_all_its_work(self):
        emptied = [meta("format", 1), meta("dropped_rows", 900)]
        side = self.side(training(), emptied, job="j1")
        self.assert_refused("1.csv lost calls", self.side(training()), side, GATE)

    def test_a_trace_that_a_full_disk_left_empty(self):
        side = self.side(training())
        self.write("", f"{side}/t.7.csv")
        self.assert_refused("t.7.csv is empty", self.side(training()), side, GATE)

    def test_rows_or_columns_cut_from_the_file(self):
        lines = recorded("before")
        whole = self.write("".join(lines), "whole.csv")
        filtered = self.write("".join(x for x in lines if ",blend," not in x), "filtered.csv")
        renamed = self.write("".join(lines).replace("blocked_ns", "other", 1), "renamed.csv")
        for other, cause in (filtered, "rows that were recorded are missing"), (renamed, "blocked"):
            self.assert_refused(cause, whole, other, GATE)
            self.assert_refused(cause, other, whole, GATE)

    def test_dropped_ranges_spoil_only_a_gate_by_range(self):
        sides = self.side(training()), self.side(with_meta(training().rows(), dropped_ranges=3))
        self.assert_refused("3 NVTX ranges got no row", *sides, GATE, "--per=step")
        self.diff(*sides, GATE)

    def test_a_step_counts_only_if_the_cut_spared_its_work(self):
        """The host is up to 20 steps ahead, and a step's launches get their rows when they end."""
        old, lines = self.write("".join(recorded("before")), "old.csv"), recorded("launches")
        for count in range(150, len(lines), 37):
            new = self.write("".join(lines[:count]), "new.csv")
            (gate,) = self.compare(old, new, GATE, "--per=step", status=1)["gates"]
            self.assertEqual((gate["old"], gate["new"]), (10, 18), count)


class Endings(SoundCase):
    def setUp(self):
        super().setUp()
        self.whole, self.died = training().rows(), training(steps=9).rows()[:-1]

    def test_an_old_run_that_died_fails_no_gate(self):
        self.assert_refused("was cut short", self.side(self.died), self.side(self.whole), GATE)

    def test_one_death_on_each_side_is_no_habit(self):
        sides = (self.side(self.died, *[self.whole] * 4) for _ in "ab")
        self.assert_refused("was cut short", *sides, GATE)

    def test_a_pools_habit_hides_no_crash(self):
        usual = self.side(self.whole, self.died, job="j1")
        self.diff(usual, usual, GATE)
        self.assert_refused("was cut short", usual, self.side(self.died, self.died, job="j2"), GATE)

    def test_a_program_that_never_ends_its_trace(self):
        self.diff(self.side(self.died, self.died), self.side(self.died, self.died), GATE)


class Ranks(SoundCase):
    def job(self, present, size):
        return self.side(*(rank_rows(rank, size) for rank in present))

    def test_a_missing_file(self):
        for size in 3, None:
            whole, short = self.job([0, 1, 2], size), self.job([0, 2], size)
            self.assert_refused(f"missing from {short}", whole, short, GATE)
            self.assert_refused(f"missing from {short}", short, whole, GATE)

    def test_a_side_process_does_not_stand_in_for_its_rank(self):
        side = self.side(rank_rows(0, 2), rank_rows(1, 2, steps=0, second=1))
        self.assert_refused("missing from", self.job([0, 1], 2), side, GATE)

    def test_an_older_run_does_not_stand_in_for_the_latest(self):
        older = (rank_rows(rank, 2, job="j1") for rank in range(2))
        side = self.side(*older, rank_rows(0, 2, job="j2", second=9, launches=9))
        self.assert_refused("missing from the latest run", self.job([0, 1], 2), side, GATE)

    def test_nor_does_an_older_rank(self):
        side = self.side(rank_rows(0, 2, job="a", second=9), rank_rows(1, 2, job="b"))
        self.assert_refused("1.csv had ended before", self.job([0, 1], 2), side, GATE)

    def test_a_batch_scripts_lone_rank_is_as_none(self):
        self.diff(self.side(training()), self.side(training(), rank=0), GATE)

    def test_like_parts_can_be_compared(self):
        self.diff(self.job([1], 4), self.job([1], 4), GATE)
        self.assert_refused("differ in their ranks", self.job([1], 4), self.job([2], 4), GATE)


class Leftovers(SoundCase):
    def folder_of(self, **files):
        """Each is named by its pid, with `_`, or else t.csv."""
        side = self.side()
        for name, rows in files.items():
            pid = int(name.partition("_")[2] or 1)
            self.write([row | {"pid": pid} for row in rows], f"{side}/{name.replace('_', '.')}.csv")
        return side

    def test_two_programs_in_turn(self):
        def process(job, second, launches):
            rows = rank_rows(0, None, job=job, second=second, launches=launches)
            return [row for row in rows if row.get("name") != "rank"]

        old = self.folder_of(t=process("a", 0, 1), t_7=process("a", 1, 1))
        fresh = {"t": process("c", 4, 2), "t_9": process("c", 5, 2)}
        new = self.folder_of(t_8=process("b", 3, 1), **fresh)
        diff = self.compare(old, new, GATE, status=1)
        self.assertEqual((diff["new"]["runs"], diff["gates"][0]["change_percent"]), (1, 50))
        self.assertRegex(diff["warnings"][0]["message"], r"t\.8\.csv is left from an earlier run")
        report = json.loads(self.report(new, "--format=json").stdout)
        self.assertIn("leftover", self.warned(report))
        self.assertIn("t.8.csv is left", self.execute(SYNCPROF, "timeline", new).stderr)

    def test_two_ranks(self):
        fresh = {"t": rank_rows(0, 2, job="c", second=4), "t_9": rank_rows(1, 2, job="c", second=4)}
        new = self.folder_of(t_8=rank_rows(1, 2, job="b"), **fresh)
        diff = self.compare(self.folder_of(**fresh), new, GATE)
        self.assertEqual(diff["gates"][0]["change_percent"], 0)

    def test_a_process_that_was_alive_beside_the_names_holder_is_none(self):
        side = self.folder_of(t=rank_rows(1, 2, job="b"), t_8=rank_rows(0, 2, job="a"))
        self.assertEqual(self.warned(self.compare(side, side)), ["unconfirmed"])


if __name__ == "__main__":
    main()
