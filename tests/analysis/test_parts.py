"""The parts that --keep writes are read as one trace."""

import gzip
import json
import os
import random
import subprocess

from harness import MS, SYNCPROF, US, main
from lockstep import run_job
from lockstep_case import LockstepCase
from long_jobs import SECOND, facts, in_bursts, in_parts, step
from program import Program
from synthetic import as_csv, meta

OF_FILES = {"path", "first_part", "last_part"}


def without(value, keys=OF_FILES):
    if isinstance(value, dict):
        return {key: without(each, keys) for key, each in value.items() if key not in keys}
    return [without(each, keys) for each in value] if isinstance(value, list) else value


def training(steps=40, seed=0, waits=True):
    program, chance = Program("train.py", 200 * MS), random.Random(seed)
    with program.range("epoch"):
        for index in range(steps):
            with program.range("step"):
                loader_ns = 300 * MS * (index == 30)
                step(program, chance.uniform(1, 1.1) if seed else 1, loader_ns, waits=waits)
    program.synchronize(50)
    first, *rest = program.rows()
    return [row | {"pid": 7} for row in (first, *facts(), *rest)]


class Parts(LockstepCase):
    def store(self, parts, first=1, folder=None, stem="t"):
        """A part that is None is left out."""
        folder = folder or next(self.names)
        (self.folder / folder).mkdir(exist_ok=True)
        for number, rows in enumerate(parts, first):
            if rows:
                self.write(rows, f"{folder}/{stem}.part{number:06}.csv")
        return folder

    def five(self):
        return in_parts(training(), [n * 500 * MS for n in range(1, 5)])

    def warned(self, report):
        return {each["kind"]: each["message"] for each in report["warnings"]}

    def assert_steady(self, report):
        self.assertTrue(report["steps"])
        for row in report["steps"]:
            self.assert_has(row, stage="steady", launches=4)
            self.assert_near(row["time_ns"], (356 if row["slow"] else 56) * MS)
        self.assertNotIn("warmup", [each["kind"] for each in report["findings"]])
        self.assertLess(report["verdict"]["wall_ns"] - report["verdict"]["steady_ns"], US)

    def test_all_parts_give_what_one_file_does(self):
        for seed in range(1, 13):
            chance = random.Random(seed)
            rows = training(seed=seed, waits=seed % 2)
            if seed % 3 == 0:
                rows = in_bursts(5, lambda p, n: step(p, loader_ns=40 * MS * (n > 2)), seed=seed)
                rows = [row | {"pid": 7} for row in rows]
            starts = [row["start_ns"] for row in rows if row["kind"] == "kernel"]
            cuts = {at + chance.choice((0, MS, 3 * SECOND)) for at in chance.sample(starts, 6)}
            parts = in_parts(rows, sorted(at for at in cuts if at < rows[-1]["detail"]))
            with self.subTest(seed=seed):
                self.assertEqual(without(self.on(self.store(parts))), without(self.json(rows)))

    def test_the_last_parts_give_what_a_window_on_them_does(self):
        for seed in range(1, 7):
            rows = training(seed=seed)
            cuts = sorted(random.Random(seed).sample(range(300 * MS, 1500 * MS), 3))
            parts = in_parts(rows, cuts)[1:]
            kept = {row["id"] for part in parts for row in part if row.get("id")}
            rows = [row for row in rows if row["kind"] == "meta" or row.get("id") in kept | {None}]
            rows[1:1] = [meta("delay_ns", cuts[0]), meta("window_open", cuts[0])]
            rows = [r for r in rows if r["kind"] != "host" or r["start_ns"] > cuts[0]]
            reports = self.on(self.store(parts, 2)), self.json(rows)
            self.assertEqual(*(without(each, OF_FILES | {"warnings"}) for each in reports))

    def test_every_verb_takes_them_whatever_their_names_and_order(self):
        rows, whole = training(), self.write(training())
        names = ["e.csv", "d", "c.gz", "b.csv", "a.csv"]
        (self.folder / "mixed").mkdir()
        for name, part in zip(names, self.five()):
            data = as_csv(part).encode()
            self.write(gzip.compress(data) if name.endswith("gz") else data, f"mixed/{name}")
        expected = without(self.json(rows))
        self.assertEqual(without(self.on(*(f"mixed/{name}" for name in sorted(names)))), expected)
        self.execute(SYNCPROF, "convert", "mixed", "-o", "joined.csv")
        self.assertEqual(without(self.on("joined.csv")), expected)
        diffs = [self.diff(whole, new, "--format=json").stdout for new in ("mixed", "joined.csv")]
        self.assertEqual(*(without(json.loads(each)) for each in diffs))
        drawn = [self.execute(SYNCPROF, "timeline", each).stdout for each in ("mixed", whole)]
        events = [[e for e in json.loads(each)["traceEvents"] if e["ph"] != "M"] for each in drawn]
        self.assertEqual(*events)
        self.report("mixed", "--format=html")

    def test_the_name_that_a_report_gives_them_can_be_given_back(self):
        folder = self.store(self.five())
        report = self.on(f"{folder}/t.part000004.csv#2")
        self.assert_has(report["traces"][0], first_part=2, last_part=4)
        self.assertEqual(self.on(folder)["traces"][0]["path"], f"{folder}/t.part000005.csv#1")

    def test_the_name_that_was_given_to_run_stands_for_them(self):
        folder = self.store(self.five()[1:], 2)
        expected = self.on(folder)
        self.store(in_parts(training(5), [], pid=8), folder=folder, stem="t.other")
        self.assertEqual(self.on(f"{folder}/t.csv"), expected)
        self.assertIn("No such file", self.report(f"{folder}/u.csv", status=2).stderr)
        self.write(training(5), f"{folder}/t.csv")
        self.assertIsNone(self.on(f"{folder}/t.csv")["traces"][0]["first_part"])

    def test_counts_are_summed(self):
        parts = self.five()
        for part in parts:
            part[-2:-2] = [meta("dropped_rows", 1), meta("dropped_rows", 3), meta("self_ns", 10)]
        parts[2].remove(next(row for row in parts[2] if row["kind"] == "kernel"))
        parts[1] = self.five()[1]
        report = self.on(self.store(parts))
        self.assertEqual(report["traces"][0]["dropped_rows"], 12)
        self.assertEqual(report["totals"]["profiler_ns"], 40)
        self.assertRegex(self.warned(report)["lost_rows"], "^1 of the")

    def test_without_the_oldest_there_is_no_start_up(self):
        report = self.on(self.store(self.five()[2:], 3))
        self.assert_steady(report)
        self.assertEqual(list(self.warned(report)), ["parts"])
        self.assertRegex(
            self.warned(report)["parts"],
            r"^these are parts 3 to 5 .* from 1\.00 s to 2\.\d+ s .*\(03:00:01 to 03:00:02 UTC\)",
        )

    def test_one_alone_says_so_and_did_not_hang(self):
        part = self.five()[2]
        waiting = {"kind": "pending", "start_ns": 1499 * MS, "tid": 1, "pid": 7}
        part[-4:-4] = [
            waiting | {"name": "k", "api_ns": 1, "detail": "of=900 kind=kernel state=gpu"},
            waiting | {"api": "cudaDeviceSynchronize", "detail": "of=901 kind=sync state=call"},
        ]
        part[-2]["detail"] += 2
        report = self.json(part)
        self.assert_steady(report)
        self.assertEqual(list(self.warned(report)), ["parts"])
        self.assertRegex(self.warned(report)["parts"], "^this is part 3 .* from 1.00 s to 1.50 s")
        self.assertNotIn("stuck", report["verdict"]["message"])

    def test_a_missing_one_is_a_gap(self):
        _, second, _, *rest = self.five()
        report = self.on(self.store([second, None, *rest], 2))
        self.assert_steady(report)
        self.assertRegex(self.warned(report)["missing_parts"], "^1 part between parts 2 and 5")
        self.assertEqual([r for r in report["steps"] if 950 * MS < r["start_ns"] < 1500 * MS], [])
        self.assertLess(max(row["host_ns"] / row["count"] for row in report["ranges"][1:]), 99 * MS)

    def test_one_that_is_cut_short(self):
        for index, words in (4, "killed or is still running"), (2, "part 3 was cut short"):
            parts = self.five()
            text = as_csv(parts[index])
            parts[index] = text[: len(text) * 2 // 3]
            report = self.on(self.store(parts[1:], 2))
            self.assert_steady(report)
            self.assertEqual(set(self.warned(report)), {"cut_short", "parts"})
            self.assertIn(words, self.warned(report)["cut_short"])

    def test_a_kill_at_any_byte_of_a_new_parts_opening(self):
        *parts, last = self.five()
        folder, text = self.store(parts), as_csv(last)
        steps = self.on(folder)["verdict"]["steps"]
        for length in range(0, text.index("window_open") + 60, 17):
            self.write(text[:length], f"{folder}/t.part000005.csv")
            report = self.on(folder)
            self.assertEqual(
                (len(report["traces"]), report["verdict"]["steps"]), (1, steps), length
            )

    def test_one_that_the_job_deletes_meanwhile(self):
        folder = self.store(self.five())
        names = sorted(f"{folder}/{path.name}" for path in (self.folder / folder).iterdir())
        os.mkfifo(self.folder / "pipe")
        command = [SYNCPROF, "report", "pipe", *names, "--format=json"]
        (self.folder / names[0]).unlink()
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            # The parts have been listed by the time that the first trace is opened.
            with open(self.folder / "pipe", "w") as pipe:
                (self.folder / names[1]).unlink()
                pipe.write(as_csv(Program().rows()))
            report = json.load(process.stdout)
        self.assert_has(report["traces"][1], first_part=3, last_part=5, complete=True)

    def test_a_copy_counts_once(self):
        parts = self.five()
        folder = self.store(parts)
        expected = without(self.on(folder))
        self.write(parts[1][:-9], f"{folder}/a copy.csv")
        self.write(parts[3], f"{folder}/z.csv")
        result = self.report(folder, "--format=json")
        self.assertEqual(without(json.loads(result.stdout)), expected)
        self.assertIn(
            f"a copy.csv was left out: it is a copy of {folder}/t.part000002", result.stderr
        )

    def test_a_damaged_one_is_named(self):
        parts = self.five()
        parts[1][12]["api_ns"] = "soon"
        result = self.report(self.store(parts), status=2)
        self.assertIn("t.part000002.csv:14: ", result.stderr)

    def test_ranks_keep_their_own_and_still_show_the_straggler(self):
        def body(rank):
            for _ in range(100):
                rank.pause("sleep", (9 if rank.rank == 1 else 1) * MS, 9)
                rank.launch("layer", 3 * MS, 11)
                yield rank.collective("all_reduce", 12)
                rank.launch("update", MS, 13)
                rank.synchronize(14)

        for rank in run_job(3, body):
            cuts = [(n * 200 + rank.rank * 30) * MS for n in range(1, 6)]
            parts = in_parts(rank.trace(), cuts, pid=rank.rank)[rank.rank + 1 :]
            self.store(parts, rank.rank + 2, "job", f"rank{rank.rank}")
        report = self.on("job")
        self.assertEqual([each["first_part"] for each in report["traces"]], [2, 3, 4])
        self.assertEqual(set(self.warned(report)), {"parts"})
        self.assertEqual(self.named(report), 1)


if __name__ == "__main__":
    main()
