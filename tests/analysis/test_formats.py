"""Every table in every format, sorted and limited."""

import csv
import io
import json
import re

import harness
from harness import MS, ROOT
from program import Program, ProgramCase, doing
from synthetic import meta

REFERENCE = ROOT / "docs" / "reference"
TABLES = [
    "split",
    "findings",
    "ranges",
    "timers",
    "kernels",
    "copies",
    "waits",
    "sites",
    "calls",
    "other_calls",
]


def program_with(name):
    program = Program(name)
    for _ in range(3):
        with program.range(name, 1):
            doing(("clock", 2), ("launch", name, 30 * MS, 3), ("clock", 4))(program)
        doing(*[("launch", "often", 1000, 10)] * 5, ("copy", "DtoH", 1 << 20, 5))(program)
    return program


class Formats(ProgramCase):
    rows = program_with("app.cu").rows()

    def csv(self, rows, *options):
        text = self.text(rows, "--format", "csv", *options)
        return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))

    def test_each_table_has_the_same_rows_in_each_format(self):
        report, whole = self.json(self.rows), self.csv(self.rows)
        manual = (REFERENCE / "report.md").read_text()
        for table in TABLES:
            with self.subTest(table):
                self.assertTrue(report[table])
                self.assertEqual(self.json(self.rows, "--table", table)[table], report[table])
                alone = self.csv(self.rows, "--table", table)
                self.assertEqual(len(alone), len(report[table]))
                among = [
                    {key: row[key] for key in alone[0]} for row in whole if row["table"] == table
                ]
                self.assertEqual(alone, among)
                self.assertEqual([key for key in alone[0] if f"`{key}`" not in manual], [])
                markdown = self.text(self.rows, "--format", "markdown", "--table", table)
                lines = re.findall(r"^(?:\| [^|]|\d+\. )", markdown, re.M)
                self.assertEqual(len(lines), len(alone))
                self.assertTrue(self.text(self.rows, "--table", table).strip())

    def test_every_json_key_is_in_the_manual(self):
        text = self.text([*self.rows[:-1], meta("gpu", "Test GPU")], "--format=json")
        manual = (REFERENCE / "report.md").read_text() + (REFERENCE / "findings.md").read_text()
        keys = set(re.findall(r'^ *"(\w+)":', text, re.MULTILINE))
        self.assertIn("message", keys)
        self.assertEqual({key for key in keys if f"`{key}`" not in manual}, set())

    def test_figures(self):
        kernel = self.csv(self.rows, "--table", "kernels")[0]
        self.assert_has(
            kernel, name="app.cu", count="3", first_count="1", exec_ns="90000000", doubts=""
        )
        self.assertIn(
            "| app.cu | 3 | 15.0 us | 5.00 us |", self.text(self.rows, "--format=markdown")
        )
        site = self.json(self.rows)["sites"][0]
        self.assert_has(site, site="app.cu:5", count=3, operations=3)
        self.assert_near(site["waiting"]["total_ns"], 90 * MS)
        wait = self.json(self.rows)["waits"][0]
        self.assertEqual([each["name"] for each in wait["waited_for"]], ["app.cu", "often"])

    def test_csv_keeps_the_doubts(self):
        rows = [row | {"weight": 2} if row["kind"] == "kernel" else row for row in self.rows]
        self.assertIn("exec_ns=estimated", self.csv(rows, "--table", "kernels")[0]["doubts"])

    def test_sort_and_limit(self):
        def column(table, key, *options):
            return [row[key] for row in self.json(self.rows, *options)[table]]

        self.assertEqual(column("kernels", "name", "--sort", "count"), ["often", "app.cu"])
        self.assertEqual(column("kernels", "name", "--sort", "exec", "--limit", "1"), ["app.cu"])
        lines = [1, 3, 5, 10]
        self.assertEqual(column("sites", "site", "--sort", "site"), [f"app.cu:{n}" for n in lines])
        self.assertEqual(len(column("split", "part", "--limit", "1")), 9)
        self.assertIn("and 3 more", self.text(self.rows, "--table", "sites", "--limit", "1"))

    def test_findings_keep_their_ranking_unless_they_are_the_only_table(self):
        def counts(*options):
            trace = ROOT / "samples" / "guide" / "long_job.csv.gz"
            done = self.execute(harness.SYNCPROF, "report", trace, "--format=json", *options)
            return [finding["count"] for finding in json.loads(done.stdout)["findings"]]

        ranked = counts()
        self.assertNotEqual(ranked, sorted(ranked, reverse=True))
        self.assertEqual(counts("--sort=count"), ranked)
        self.assertEqual(counts("--sort=count", "--table=findings"), sorted(ranked, reverse=True))

    def test_names_stay_text(self):
        name = '=HYPERLINK("http://www.x.y"),\n| <img> [a](b) *c* `d` @e \x1b[2J'
        guarded = [
            {key: f"'{cell}" if str(cell).startswith("=") else cell for key, cell in row.items()}
            for row in program_with(name).rows()
        ]
        cells = [cell for row in self.csv(guarded) for cell in row.values()]
        self.assertIn(f"'{name}", cells)
        self.assertEqual([cell for cell in cells if cell.startswith(("=", "+", "-", "@"))], [])
        self.assertEqual(self.json(guarded)["ranges"][0]["name"], name)
        self.assertTrue(self.text(guarded).replace("\n", "").isprintable())

        markdown = self.text(guarded, "--format", "markdown")
        self.assertTrue(markdown.replace("\n", "").isprintable())
        unescaped = re.sub(r"\\.", "", markdown)
        for markup in "<img", "[a]", "*c*", "`", "://", "www.", "@e":
            self.assertNotIn(markup, unescaped)
        for table in re.findall(r"(?:^\|.*\n)+", unescaped, re.M):
            self.assertEqual(len({line.count("|") for line in table.splitlines()}), 1, table)


if __name__ == "__main__":
    harness.main()
