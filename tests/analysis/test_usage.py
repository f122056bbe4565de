"""Help, the version, bad usage, and where a report is written."""

import harness
from harness import SYNCPROF
from synthetic import ReportCase, as_csv, mixed_rows


class Usage(ReportCase):
    def test_help_and_version(self):
        self.assertRegex(self.execute(SYNCPROF, "--version").stdout, r"^syncprof \d+\.\d+\.\d+\n$")
        overview = self.execute(SYNCPROF, "--help").stdout
        for verb in ("run", "report"):
            self.assertIn(f"\n  {verb} ", overview)
            self.assertIn(f"Usage: syncprof {verb}", self.execute(SYNCPROF, verb, "--help").stdout)

    def test_bad_usage_names_its_cause(self):
        cases = [
            ([], 2, "Usage"),
            (["frob"], 2, "unknown command 'frob'"),
            (["report"], 2, "no trace"),
            (["report", "a", "--format", "xml"], 2, "unknown format 'xml'"),
            (["report", "a", "-o"], 2, "-o needs a value"),
            (["report", "--frob"], 2, "unknown option --frob"),
            (["report", "-xy"], 2, "unknown option -x"),
            (["report", "a", "--table", "x"], 2, "unknown table 'x'"),
            (["report", "a", "--sort", "x"], 2, "no table has a column 'x'"),
            (["report", "a", "--sort", "bytes", "--table", "sites"], 2, "only site, function"),
            (["report", "a", "--from", "2s", "--to", "1s"], 2, "later than --from"),
            *((["report", "a", "--limit", n], 2, "from 1, or all") for n in ("0", "-1", "", "1x")),
            *((["report", "a", "--to", t], 2, "with its unit") for t in ("5", "-1s", "s", "1e3s")),
            (["run"], 125, "no program"),
            (["run", "--frob", "true"], 125, "unknown option --frob"),
            (["run", "-o", "", "true"], 125, "empty"),
            *((["run", "--sample", n, "true"], 125, "0 to 1000000") for n in ("-1", "1000001", "")),
        ]
        for arguments, status, cause in cases:
            with self.subTest(arguments):
                done = self.execute(SYNCPROF, *arguments, status=status)
                self.assertIn(cause, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_output_file(self):
        expected = self.text(mixed_rows())
        self.assertEqual(self.report("trace.csv", "-o", "out.txt").stdout, "")
        self.assertEqual((self.folder / "out.txt").read_text("utf-8"), expected)
        self.assertEqual(self.report("trace.csv", "-o", "-").stdout, expected)

        self.report(self.write("broken"), "-o", "out.txt", status=2)
        self.assertEqual((self.folder / "out.txt").read_text("utf-8"), expected)

    def test_a_trace_is_neither_overwritten_nor_counted_twice(self):
        name = self.write(mixed_rows())
        (self.folder / "link").symlink_to(name)
        self.assertIn("overwrite", self.report(name, "-o", "link", status=2).stderr)
        self.assertEqual((self.folder / name).read_text("utf-8"), as_csv(mixed_rows()))
        self.assertIn("twice", self.report(name, "link", status=2).stderr)

    def test_no_output_replaces_another_trace(self):
        self.write(mixed_rows(), "a.csv"), self.write(mixed_rows(), "b.csv")
        for command in ["report", "a.csv"], ["diff", "a.csv", "a.csv"]:
            for name in "text", "json", "csv", "markdown", "html":
                words = SYNCPROF, *command, "--format", name, "-o"
                self.assertIn("b.csv is a trace", self.execute(*words, "b.csv", status=2).stderr)
                self.execute(*words, "out.csv")  # over the one before
        self.assertEqual((self.folder / "b.csv").read_text("utf-8"), as_csv(mixed_rows()))

    def test_the_format_that_was_probably_meant(self):
        name = self.write(mixed_rows())
        meant = {"r.html": "html", "R.JSON": "json", "r.csv": "csv", "r.md": "markdown"}
        for command in ["report", name], ["diff", name, name]:
            for output, format_name in meant.items():
                said = self.execute(SYNCPROF, *command, "-o", output).stderr
                self.assertIn(f"you probably meant --format {format_name}", said)
            for options in ["-o", "r.txt"], ["-o", "r.html", "--format=text"]:
                self.assertNotIn("--format", self.execute(SYNCPROF, *command, *options).stderr)

    def test_write_errors_are_reported(self):
        name = self.write(mixed_rows())
        self.assertIn("No space", self.report(name, "-o", "/dev/full", status=2).stderr)
        self.assertIn("cannot write no/out", self.report(name, "-o", "no/out", status=2).stderr)
        for arguments in (["report", name], ["--version"], ["report", "--help"]):
            done = self.execute("sh", "-c", '"$@" >/dev/full', "sh", SYNCPROF, *arguments, status=2)
            self.assertIn("cannot write standard output", done.stderr)


if __name__ == "__main__":
    harness.main()
