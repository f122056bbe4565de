"""What `diff` reads, and what it prints."""

import csv
import gzip
import io
import re
import shutil

import harness
from diff_case import DiffCase, training
from harness import MS, ROOT
from program import doing, loop
from synthetic import as_csv


class Formats(DiffCase):
    def setUp(self):
        super().setUp()
        self.sides = self.runs(), self.runs(project_ns=1.1 * MS, wait=True, chunks=8)

    def test_text_fits_one_screen(self):
        lines = self.diff(*self.sides, "--fail-above=90", "--per=step").stdout.splitlines()
        self.assertLessEqual(len(lines), 48)
        self.assertLessEqual(max(map(len, lines)), 100)
        whole = self.diff(*self.sides, "--limit=all").stdout
        self.assertIn("app.cu:13: execution", whole)
        self.assertNotIn("more;", whole)

    def test_csv_has_the_figures_of_json(self):
        options = *self.sides, "--fail-above=90"
        diff = self.compare(*options)
        rows = list(csv.DictReader(io.StringIO(self.diff(*options, "--format=csv").stdout)))
        expected = [("gates", diff["gates"][0]), *(("totals", t) for t in diff["totals"].values())]
        for section in "causes", "effects", "warmup", "ranks", "unchanged":
            expected += [(section, m) for c in diff[section] for m in c["measures"].values()]
        steps = diff["by_step"]["totals"]
        expected += [("totals", total) for key, total in steps.items() if key not in diff["totals"]]
        keys = "old", "new", "change_percent", "low_percent", "high_percent", "p", "changed"
        self.assertEqual(
            [(row["section"], [float(row[k]) if row[k] else None for k in keys]) for row in rows],
            [(section, [figures[k] for k in keys]) for section, figures in expected],
        )

    def test_every_key_is_in_the_manual(self):
        options = *self.sides, "--fail-above=90", "--per=step"
        printed = "".join(
            self.diff(*each, "--format=json").stdout for each in (options, self.sides)
        )
        keys = set(re.findall(r'^ *"(\w+)":', printed, re.M))
        keys |= set(self.diff(*options, "--format=csv").stdout.splitlines()[0].split(","))
        reference = ROOT / "docs" / "reference"
        manual = "".join((reference / f"{page}.md").read_text() for page in ("diff", "report"))
        self.assertEqual({key for key in keys if f"`{key}`" not in manual}, set())
        for metric in (
            self.compare(*options)["totals"] | self.compare(*self.sides)["by_step"]["totals"]
        ):
            self.assertIn(metric, self.diff("--help").stdout)

    def test_names_stay_text(self):
        name = '=a|<b>@c\x1b[31m"\n%s'
        old, new = (self.side(loop(9, doing(("launch", name, ns, 5)))) for ns in (MS, 2 * MS))
        self.assertEqual(self.compare(old, new)["causes"][0]["name"], name)
        cells = list(csv.DictReader(io.StringIO(self.diff(old, new, "--format=csv").stdout)))
        self.assertIn("'" + name, [row["name"] for row in cells])
        self.assertNotIn("\x1b", self.diff(old, new).stdout)
        markdown = self.diff(old, new, "--format=markdown").stdout
        self.assertIn(r"=a\|\<b\>@&#8203;c", markdown)
        self.assertNotIn("<b>", markdown)


class Sides(DiffCase):
    def test_standard_input(self):
        old, new = self.side(training()), as_csv(training(wait=True).rows())
        self.assertEqual(self.compare(old, "-", input=new)["verdict"]["kind"], "slower")
        self.assertIn("only one side", self.diff("-", "-", status=2).stderr)

    def test_a_folder_is_searched_for_traces_of_any_name(self):
        side = self.side(training())
        text = as_csv(training().rows())
        for folder in "deep/er", ".ipynb_checkpoints":
            (self.folder / side / folder).mkdir(parents=True)
            self.write(text, f"{side}/{folder}/trace")
        self.write(gzip.compress(text.encode()), f"{side}/packed.csv.gz")
        self.write("loss\n0.5\n", f"{side}/metrics.csv")
        self.write(bytes(range(256)) * 99, f"{side}/model.pt")
        self.assertEqual(self.compare(side, side)["old"]["runs"], 3)
        messages = self.diff(side, side).stderr.splitlines()
        self.assertEqual(["metrics.csv was left out" in line for line in messages], [True] * 2)

    def test_bad_sides(self):
        side, broken, empty = self.side(training()), self.runs(2), self.side()
        self.write("kind,name,start_ns,api_ns\nkernel,a,1,2x\n", f"{broken}/9.csv")
        copied = self.side(training(), job="j", origin="2026-01-01T00:00:00.000000000Z")
        shutil.copy(self.folder / copied / "0.csv", self.folder / copied / "1.csv")
        for arguments, cause in [
            ([side], "two sides are needed"),
            ([side] * 3, "put each side's traces in a folder"),
            ([side, "absent"], "absent: No such file"),
            ([side, empty], "the folder has no trace"),
            ([side, broken], '9.csv:2: api_ns "2x"'),
            ([side, copied], "is the same process as"),
            ([side, side, "-o", f"{side}/0.csv"], "would overwrite it"),
            ([side, side, "--format=pdf"], "unknown format"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.diff(*arguments, status=2).stderr)

    def test_every_recorded_trace_equals_itself(self):
        folders = ROOT / "samples" / "traces", ROOT / "tests" / "released" / "earlier"
        for path in (path for folder in folders for path in folder.glob("*.csv")):
            with self.subTest(path.name):
                diff = self.compare(path, path, "--fail-above=0")
                self.assert_has(diff, causes=[], effects=[], warmup=[])


if __name__ == "__main__":
    harness.main()
