"""`syncprof convert`, and other profilers' traces wherever a trace is taken."""

import gzip
import json
import random

import harness
from harness import SYNCPROF
from nsys_export import CUPTI, Export, ExportCase, training_loop
from synthetic import mixed_rows

NAMES = [
    *("=cmd()", "'quoted", "-1", " padded ", 'a,"b";c', "two\nlines\r", "\ttab", "NA", "%41 x=1"),
    *("</script>", "\x1b[31m", "é" * 200, "_Z2é", "f<" * 9000, ""),
]


class Convert(ExportCase):
    def test_the_report_is_that_of_the_original(self):
        name = self.save(training_loop())
        text = self.convert(name).stdout
        self.assertEqual(self.answer(self.write(text)), self.answer(name))

    def test_a_name_that_ends_in_gz_gives_gzip(self):
        name = self.save(training_loop())
        for _ in range(2):
            self.convert(name, "-o", "t.csv.gz")
        packed = (self.folder / "t.csv.gz").read_bytes()
        self.assertEqual(gzip.decompress(packed).decode(), self.convert(name).stdout)

    def test_so_it_is_for_random_exports_with_any_names(self):
        for seed in range(30):
            rng, export = random.Random(seed), training_loop(steps=3)
            for _ in range(25):
                export.tid, at = rng.randint(100, 102), rng.randrange(5000)
                name, end = rng.choice(NAMES), at + rng.randrange(900)
                rng.choice([export.range, export.range, export.call])(name or "?", at, end)
                export.range(name, 0, None, kind=75, domain=rng.randrange(2))
                export.launch(
                    at, at + rng.randint(-50, 50), end, name=name or "k", stream=rng.randrange(9)
                )
                export.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value=name)
            for table in "RUNTIME", "KERNEL", "MEMCPY":
                rng.choice(export.tables[CUPTI + table])["correlationId"] = rng.randrange(30)
            with self.subTest(seed):
                self.converted(export)
                self.assertEqual(self.answer("t.csv"), self.answer("t.sqlite"))

    def test_names_stay_text(self):
        export = Export()
        export.range("=cmd()", 0, 50)
        export.range(b"bad \xff byte", 1, 40)
        export.launch(10, 20, 30)
        trace = self.converted(export)
        self.assertEqual(
            [row.name for row in trace.find(kind="range")], ["=cmd()", "bad \ufffd byte"]
        )
        self.assertIn(",'=cmd(),", trace.path.read_text("utf-8"))

    def test_several_processes_go_to_a_folder(self):
        export = training_loop()
        export.pid = export.tid = 200
        name = self.save(training_loop(export))
        self.assertIn("give -o a folder", self.convert(name, status=2).stderr)
        self.convert(name, "-o", "job")
        names = sorted(path.name for path in (self.folder / "job").iterdir())
        self.assertEqual(names, ["t.100.csv", "t.200.csv"])
        self.assertEqual(self.answer("job"), self.answer(name))

    def test_files_of_one_name_do_not_replace_each_other(self):
        for folder in "a", "b":
            (self.folder / "in" / folder).mkdir(parents=True)
            self.save(training_loop(), f"in/{folder}/t.sqlite")
        self.convert("in", "-o", "out")
        self.assertEqual(
            {path.name for path in (self.folder / "out").iterdir()}, {"t.csv", "t-2.csv"}
        )

    def test_only_an_earlier_conversion_is_replaced(self):
        name, ours = self.save(training_loop()), self.write(mixed_rows())
        for _ in range(2):
            self.convert(name, "-o", "out.csv")
        for output in name, ours:
            self.assertIn("overwrite", self.convert(name, "-o", output, status=2).stderr)
        self.assertIn("overwrite", self.report(ours, "-o", name, status=2).stderr)
        before = (self.folder / "out.csv").read_bytes()
        self.assertIn("already", self.convert("out.csv", "-o", "out.csv", status=2).stderr)
        self.convert(self.save(Export(), "empty.sqlite"), "-o", "out.csv", status=2)
        self.assertEqual((self.folder / "out.csv").read_bytes(), before)

    def test_bad_usage_and_write_errors(self):
        name = self.save(training_loop())
        self.assertIn("no trace", self.convert(status=2).stderr)
        self.assertIn("--frob", self.convert(name, "--frob", status=2).stderr)
        for output in "/dev/full", "absent/t.csv":
            self.assertIn("cannot write", self.convert(name, "-o", output, status=2).stderr)


class Everywhere(ExportCase):
    def test_diff_and_timeline(self):
        old, new = (
            self.save(training_loop()),
            self.save(training_loop(kernel_us=2000), "new.sqlite"),
        )
        self.assertRegex(self.execute(SYNCPROF, "diff", old, new).stdout, "(?s)lower.*forward")
        events = json.loads(self.execute(SYNCPROF, "timeline", old, new).stdout)["traceEvents"]
        self.assertLessEqual({"forward", "update", "step"}, {event.get("name") for event in events})

    def test_a_diff_with_one_of_ours_names_the_profiler_and_no_setting(self):
        ours = harness.ROOT / "samples" / "traces" / "q4_hidden_wait.csv"
        words = SYNCPROF, "diff", ours, self.save(training_loop()), "--format", "json"
        warnings = json.loads(self.execute(*words).stdout)["warnings"]
        (setting,) = [each["message"] for each in warnings if each["kind"] == "different_settings"]
        self.assertIn("the timer was events and is now Nsight Systems", setting)

    def test_a_folder(self):
        (self.folder / "runs").mkdir()
        self.write(b"NVIDIA Tegra Profiler Report", "runs/a.nsys-rep")
        self.assert_refused("runs", "nsys export")
        self.save(training_loop(), "runs/a.sqlite")
        self.save(Export(), "runs/notes.db")
        for verb in "report", "timeline":
            options = ["--format", "json"] * (verb == "report")
            self.execute(SYNCPROF, verb, "runs", *options, "-o", f"runs/{verb}.json")
        self.assertEqual(
            [each["path"] for each in self.reported("runs")["traces"]], ["runs/a.sqlite"]
        )

        self.convert("runs/a.sqlite", "-o", "runs/a.csv")
        self.assertIn("left out, such as runs/a.sqlite", self.report("runs").stderr)
        self.assertEqual([each["path"] for each in self.reported("runs")["traces"]], ["runs/a.csv"])

    def test_run_does_not_record_over_one(self):
        name = self.save(training_loop())
        self.execute(SYNCPROF, "run", "-o", name, "true", status=125)
        self.report(name)


if __name__ == "__main__":
    harness.main()
