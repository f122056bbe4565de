"""What syncprof timeline reads and where it writes: jobs, repeats, pipes, warnings and errors."""

import gzip
import os
import random
import resource
import signal

import harness
from harness import MS, ROOT, SYNCPROF, US
from ranks import rank_rows, write_job
from resaving import random_trace, resave
from synthetic import as_csv, complete, kernel, meta, mixed_rows
from timeline_case import Picture, TimelineCase

RUNS = ROOT / "samples" / "runs"


def offsets_ns(picture):
    return [facts["offset_ns"] for _, facts in sorted(picture.processes.items())]


def titles(picture):
    return [facts["name"] for _, facts in sorted(picture.processes.items())]


class Jobs(TimelineCase):
    def assert_in_step(self, picture, ranks):
        """The ranks start 10 us apart, and begin each step's copy at the same moment."""
        self.assertEqual(offsets_ns(picture), [rank * 10 * US for rank in range(ranks)])
        copies = [picture.find("call", pid=p, name="cudaMemcpyAsync") for p in picture.processes]
        self.assertEqual([len(each) for each in copies], [20] * ranks)
        self.assertEqual(len({tuple(copy.start_ns for copy in each) for each in copies}), 1)

    def test_ranks_are_in_order_and_on_one_clock(self):
        write_job(self.folder / "job", 12)
        picture = self.draw(*sorted(self.folder.glob("job/*"), reverse=True))
        self.assertEqual(
            [t.split(",")[0] for t in titles(picture)], [f"rank {n}" for n in range(12)]
        )
        self.assert_in_step(picture, 12)
        self.assertEqual(picture.find("phase", pid=3)[0].args, {"offset_ns": 20 * US})

    def test_pipes_are_on_that_clock_too(self):
        write_job(self.folder, 4)
        script = '"$0" timeline <(cat rank3.csv) rank2.csv - <(gzip <rank0.csv) <rank1.csv'
        self.assert_in_step(Picture(self.execute("bash", "-c", script, SYNCPROF).stdout), 4)

    def test_repeats_each_start_at_zero(self):
        write_job(self.folder, 2, "a", job="late", second=40)
        write_job(self.folder, 2, "b", job="early")
        picture = self.draw(".")
        self.assertEqual(offsets_ns(picture), [0, 10 * US] * 2)
        self.assertEqual(titles(picture)[1], "run 1, rank 1, ./b1.csv on node0")
        self.assertEqual(titles(picture)[2], "run 2, rank 0, ./a0.csv on node0")

    def family_member(self, name, second, host="a", works=True):
        """It lives for 2 s, and has a job of its own."""
        origin = meta("origin", f"2026-01-01T00:00:{second:012.9f}Z")
        work = [kernel("k")] * works
        self.write(complete(meta("job", name), meta("host", host), origin, *work), f"{name}.csv")

    def test_unranked_processes_that_were_alive_at_once_share_a_clock(self):
        self.family_member("parent", 0, works=False)
        self.family_member("child", 1)
        self.family_member("grandchild", 2.5)
        script = 'cat child.csv | "$0" timeline parent.csv - grandchild.csv'
        for picture in self.draw("."), Picture(self.execute("sh", "-c", script, SYNCPROF).stdout):
            self.assertEqual(offsets_ns(picture), [1000 * MS, 2500 * MS, 0])
            self.assertNotIn("run ", "".join(titles(picture)))

        self.family_member("elsewhere", 1.5, host="b")
        self.family_member("later", 4.5)
        picture = self.draw(".")
        self.assertEqual(offsets_ns(picture), [1000 * MS, 2500 * MS, 0, 0, 0])
        self.assertEqual([t[:5] for t in titles(picture)], ["run 1"] * 3 + ["run 2", "run 3"])

    def test_recorded_jobs_and_repeats(self):
        job = self.draw(RUNS / "torchrun")
        self.assertRegex("\n".join(titles(job)), "^rank 0, .*\nrank 1, .*\nprocess .*torchrun")
        # They meet in each step, so their last ones end together.
        first, second = (job.find("range", pid=pid, name="step")[-1] for pid in (1, 2))
        self.assertAlmostEqual(first.end_ns, second.end_ns, delta=5 * MS)
        self.assertEqual(offsets_ns(self.draw(RUNS / "before")), [0] * 5)

    def test_a_rank_with_no_origin_is_named(self):
        self.write(rank_rows(0, 2), "a.csv")
        self.write(rank_rows(1, 2, origin="yesterday"), "b.csv")
        self.assertRegex(
            self.timeline(".").stderr, "^[^\n]*b.csv: there is no readable origin.*\n$"
        )

    def test_a_copied_trace_is_named(self):
        names = [self.write(rank_rows(0, 1), name) for name in ("a.csv", "b.csv")]
        self.assertIn("same process as a.csv, so it is drawn twice", self.timeline(*names).stderr)


class Inputs(TimelineCase):
    def test_a_resaved_trace_gives_the_same_picture(self):
        def slices(trace):
            return sorted(map(repr, self.picture(trace).slices))

        for seed in range(25):
            with self.subTest(seed):
                rng = random.Random(seed)
                rows = random_trace(rng)
                self.assertEqual(slices(resave(rng, rows)), slices(rows))

    def test_standard_input(self):
        piped = self.draw("-", input=as_csv(mixed_rows()))
        self.assertEqual(repr(piped.slices), repr(self.picture(mixed_rows()).slices))

    def test_warnings_are_the_reports(self):
        hung = {"kind": "pending", "api": "f", "start_ns": 9, "detail": "of=99 state=call"}
        traces = [
            as_csv(mixed_rows())[:-60],
            gzip.compress(as_csv(mixed_rows()).encode())[:-40],
            complete(kernel("k"), meta("dropped_rows", 3), {"kind": "future"}),
            complete(kernel("k", tags="serialized"), hung, end=False),
            rank_rows(1, 3),
        ]
        for number, trace in enumerate(traces):
            with self.subTest(number):
                warnings = self.timeline(self.write(trace)).stderr
                self.assertIn("warning", warnings)
                self.assertEqual(warnings, self.report("trace.csv", "--format", "json").stderr)

    def test_refusals_are_the_reports(self):
        good = self.write(mixed_rows(), "good.csv")
        (self.folder / "empty").mkdir()
        self.write("a,b\n1,2\n", "other.csv")
        self.write(complete(kernel("k", "soon")), "bad.csv")
        for bad in "absent.csv", "empty", "other.csv", "bad.csv":
            for operands in [bad], [good, bad], [good, good]:
                with self.subTest(operands):
                    done = self.timeline(*operands, status=2)
                    self.assertEqual(done.stderr, self.report(*operands, status=2).stderr)
                    self.assertEqual(done.stdout, "")

    def test_usage(self):
        self.assertIn("Usage: syncprof timeline", self.timeline("--help").stdout)
        for arguments, cause in [
            ([], "no trace was given"),
            (["a", "-o"], "-o needs a value"),
            (["a", "--table", "x"], "unknown option --table"),
            (["a", "--from", "5"], "with its unit"),
            (["a", "--from", "2s", "--to", "1s"], "later than --from"),
        ]:
            errors = self.timeline(*arguments, status=2).stderr
            self.assertRegex(errors, f"{cause}.*; see 'syncprof timeline --help'")


class Outputs(TimelineCase):
    def setUp(self):
        super().setUp()
        write_job(self.folder / "job", 2)
        self.out = self.folder / "out.json"

    def test_a_file_has_what_standard_output_would(self):
        for operand in "job", "job/rank0.csv":
            expected = self.timeline(operand).stdout
            for name in "-", "/dev/stdout":
                self.assertEqual(self.timeline(operand, "-o", name).stdout, expected)
            self.assertEqual(self.timeline(operand, "-o", "out.json").stdout, "")
            self.assertEqual(self.out.read_text(), expected)
        self.assertEqual(sorted(os.listdir(self.folder)), ["job", "out.json"])

    def test_it_can_be_written_again_into_the_folder_that_it_shows(self):
        for _ in range(2):
            self.assertEqual(self.timeline("job", "-o", "job/t.json").stderr, "")
        self.assertEqual(len(Picture((self.folder / "job/t.json").read_text()).processes), 2)

    def test_a_link_is_written_through(self):
        self.out.write_text("old")
        (self.folder / "link").symlink_to(self.out)
        self.timeline("job", "-o", "link")
        self.assertEqual(len(Picture(self.out.read_text()).processes), 2)

    def test_a_trace_is_never_overwritten(self):
        trace = self.folder / "job/rank1.csv"
        before = trace.read_bytes()
        self.out.symlink_to(trace)
        for operand in "job", trace, "-":
            with open(trace) as file:
                done = self.timeline(operand, "-o", "out.json", status=2, stdin=file)
            self.assertIn("would overwrite it", done.stderr)
        self.assertEqual(trace.read_bytes(), before)

    def test_nor_is_a_trace_that_it_does_not_read(self):
        """`-o *.csv` makes the first trace the output."""
        whole = (self.folder / "job/rank1.csv").read_bytes()
        packed = gzip.compress(whole)
        for name, before in ("a.csv", whole), ("b", packed), ("c.csv.gz", packed[:12] + whole):
            (self.folder / name).write_bytes(before)
            self.assertIn(f"{name} is a trace", self.timeline("-o", name, "job", status=2).stderr)
            self.assertEqual((self.folder / name).read_bytes(), before)

    def test_a_fault_late_in_the_last_trace_leaves_the_output_as_it_was(self):
        self.write([*rank_rows(1, 2), kernel("k", "soon")], "job/rank1.csv")
        for operand in "job", "job/rank1.csv":
            self.assertIn("soon", self.timeline(operand, "-o", "out.json", status=2).stderr)
            self.assertEqual(os.listdir(self.folder), ["job"])
            self.out.write_text("old")
            self.timeline(operand, "-o", "out.json", status=2)
            self.assertEqual(self.out.read_text(), "old")
            self.out.unlink()

    def test_write_errors_are_named(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        for operand in "job", "job/rank0.csv":
            for path, cause in [
                ("/dev/full", "No space left"),
                ("no/out.json", "No such file"),
                ("job", "Is a directory"),
                ("out.json", "File too large"),
            ]:
                done = self.timeline(operand, "-o", path, status=2, preexec_fn=limit_files)
                self.assertRegex(done.stderr, f"^syncprof: cannot write {path}: {cause}.*\n$")


if __name__ == "__main__":
    harness.main()
