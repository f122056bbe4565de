"""The command says the same on one core as on many. In a build with TSan, it runs under that."""

import gzip
import json
import os
import random
import re
import resource
import subprocess
import unittest

import harness
import lockstep
import torch_program
from resaving import damage
from synthetic import COLUMNS, ReportCase, as_csv, complete, kernel, meta

UNDER_TSAN = harness.BUILD / "tests" / "syncprof_under_tsan"
COMMAND = UNDER_TSAN if UNDER_TSAN.exists() else harness.SYNCPROF
HERE = harness.ROOT / "tests" / "analysis"
# Enough rows of this length to go round the blocks that are read ahead.
ROWS, PADDING = 3000, "x" * 900
NAMES = "scale<float, 4>", "fill", 'say "a"', "two\nlines", "größe", "'=sum", "NA", " padded "


def long_rows(rng):
    rows = [
        kernel(
            rng.choices(NAMES, [40, 40, 1, 1, 1, 1, 1, 1])[0],
            rng.randrange(1, 9000),
            start_ns=index * 10**5,
            exec_ns=rng.randrange(1, 10**5),
            tags=rng.choice(["", "", "concurrent"]),
            detail=f"note={PADDING[: rng.randrange(800, 900)]}",
        )
        for index in range(ROWS)
    ]
    rows.insert(rng.randrange(ROWS), meta("note", "a line\n" * rng.choice([1, 12_000])))
    rows.insert(rng.randrange(ROWS), meta("note", PADDING * rng.choice([1, 400])))
    return complete(*rows)


def in_members(rng, data):
    cuts = sorted(rng.sample(range(len(data)), 300))
    parts = zip([0, *cuts], [*cuts, len(data)])
    return b"".join(gzip.compress(data[start:end], 1, mtime=0) for start, end in parts)


@unittest.skipIf(harness.CORES < 2, "there is one core")
class Threads(ReportCase):
    def on_any_cores(self, *arguments, status=0):
        """Gives the run, which must be the same in every byte on one core as on all."""
        first = {min(os.sched_getaffinity(0))}
        alone = self.execute(
            COMMAND, *arguments, status=status, preexec_fn=lambda: os.sched_setaffinity(0, first)
        )
        done = self.execute(COMMAND, *arguments, status=alone.returncode)
        self.assertEqual((done.stdout, done.stderr), (alone.stdout, alone.stderr))
        return done

    def report_of(self, *paths, **options):
        return self.on_any_cores("report", "--format", "json", *paths, **options)


class OneFile(Threads):
    def test_each_form_of_a_long_trace_gives_one_report(self):
        rng = random.Random(1)
        rows = long_rows(rng)
        text = as_csv(rows)
        expected = self.report_of(self.write(text)).stdout
        self.assertEqual(json.loads(expected)["totals"]["steady_launches"], ROWS)
        forms = {
            "columns": as_csv(rows, COLUMNS[::-1]),
            "windows": as_csv(rows, lineterminator="\r\n", delimiter=";"),
            "unended": text[:-1],
            "wide": text.encode("utf-16"),
            "members": in_members(rng, text.encode()),
        }
        for form, data in forms.items():
            with self.subTest(form):
                self.assertEqual(self.report_of(self.write(data)).stdout, expected)
        piped = self.execute(COMMAND, "report", "--format", "json", "-", input=text).stdout
        self.assertEqual(piped, expected.replace('"trace.csv"', '"-"'))

    def test_a_fault_is_told_with_its_line(self):
        rng = random.Random(2)
        text = as_csv(long_rows(rng))
        starts = [found.start() for found in re.finditer(r"(?m)^\d+,kernel,", text)]
        faults = [
            ("x", "utf-8", 'id "x'),
            ("\0", "utf-8", "a NUL byte"),
            (",", "utf-8", "the row has 25 cells"),
            ("\ud800", "utf-16", "a broken UTF-16LE character"),
        ]
        for fault, encoding, cause in faults:
            with self.subTest(cause):
                at = rng.choice(starts[ROWS // 2 :])
                data = (text[:at] + fault + text[at:]).encode(encoding, "surrogatepass")
                line = text.count("\n", 0, at) + 1
                done = self.report_of(self.write(data), status=2)
                self.assertIn(f"trace.csv:{line}: {cause}", done.stderr)

    def test_a_number_is_borne_out_by_plain_rows(self):
        for last_ns, status in (1234567, 0), (12, 2):
            rows = [kernel("a", 5, exec_ns=12, detail=PADDING) for _ in range(ROWS)]
            rows[5]["exec_ns"], rows[-9]["exec_ns"] = "1.2e+06", last_ns
            self.report_of(self.write(complete(*rows)), status=status)

    def test_damage_of_any_kind(self):
        rng = random.Random(3)
        plain = as_csv(long_rows(rng)).encode()
        statuses = set()
        for data in [plain, in_members(rng, plain)] * 8:
            statuses.add(self.report_of(self.write(damage(rng, data)), status=None).returncode)
        self.assertEqual(statuses, {0, 2})

    def test_a_refusal_does_not_wait_for_a_pipe(self):
        lines = as_csv(complete(*[kernel("a", detail=PADDING)] * ROWS)).splitlines(keepends=True)
        lines[-400] = "x" + lines[-400]
        command = [COMMAND, "report", "-"]
        with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            child.stdin.write("".join(lines).encode())
            self.assertEqual(child.wait(100), 2)

    @harness.skip_under("address thread", "its own memory counts as data")
    def test_threads_take_little_memory(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))

        name = self.write(long_rows(random.Random(4)))
        self.assertEqual(self.report(name, preexec_fn=limit).stdout, self.report(name).stdout)

    def test_a_training_loop(self):
        name = self.write(torch_program.training(steps=200).rows())
        self.assertIn('"forward"', self.report_of(name).stdout)
        self.on_any_cores("report", "--format", "html", name)

    def test_recorded_traces(self):
        for path in sorted((harness.ROOT / "samples" / "traces").glob("*.csv")):
            with self.subTest(path.name):
                self.report_of(path)


class Ranks(Threads):
    def job(self, change=lambda rank, rows: rows):
        ranks = lockstep.run_job(11, lockstep.training(lambda rank, step: rank == 7))
        return [
            self.write(change(rank.rank, rank.trace()), f"rank{rank.rank}.csv") for rank in ranks
        ]

    def test_a_job_with_collectives_and_warnings(self):
        def change(rank, rows):
            more = [meta("lacks", "a thing"), meta("lacks", "torch.profiler"), {"kind": "later"}]
            return [*rows[:-1], *more * (rank % 3), rows[-1]]

        names = self.job(change)
        report = self.report_of(*names).stdout
        for word in "straggler", "lacks", "unknown_kind":
            self.assertIn(f'"kind": "{word}"', report)
        self.on_any_cores("diff", "--format", "json", ".", ".", status=None)

    def test_the_first_bad_rank_is_refused(self):
        names = self.job(lambda rank, rows: rows + [kernel("a", "x")] * (rank in (4, 5)))
        self.assertRegex(
            self.report_of(*names, status=2).stderr, r"\Asyncprof: rank4.csv:\d+: .*\n\Z"
        )

    def test_sums_overflow_at_the_same_row(self):
        rows = complete(kernel("a", exec_ns=4 * 10**18))
        names = [self.write(rows, f"{rank}.csv") for rank in range(4)]
        self.assertIn("2.csv:3: the times", self.report_of(*names, status=2).stderr)

    def test_a_rank_too_long_to_read_ahead_is_read_whole(self):
        header = "kind,name,start_ns,api_ns\nkernel,a,1,2\n"
        names = self.write(header, "0.csv"), self.write(header + "later,,,\n" * 400_001, "1.csv")
        self.assertIn("400001 rows", self.on_any_cores("report", *names).stdout)

    def test_recorded_jobs(self):
        nsys = sorted((HERE / "nsys_h200").glob("ddp_rank*"))
        for paths in [*([each] for each in sorted((HERE / "nccl_h200").iterdir())), nsys]:
            with self.subTest(paths[0].name):
                self.report_of(*paths)


if __name__ == "__main__":
    harness.main()
