"""Rows that a filter or a spreadsheet took away get a warning, and a whole trace gets none."""

import csv

import harness
from synthetic import ReportCase, call, complete, kernel, meta

RECORDED = [harness.ROOT / "samples" / "traces", harness.ROOT / "tests/released/earlier"]


def recorded(name):
    """A real trace's rows, without any count of them."""
    with open(RECORDED[0] / name, newline="", encoding="utf-8") as file:
        return [
            row for row in csv.DictReader(file) if (row["kind"], row["name"]) != ("meta", "rows")
        ]


class LostRows(ReportCase):
    def lost(self, trace):
        return [w for w in self.json(trace)["warnings"] if w["kind"] == "lost_rows"]

    def assert_lost(self, trace, words, count=1):
        (warning,) = self.lost(trace)
        self.assertIn(words, warning["message"])
        self.assertEqual(warning["count"], count)

    def test_the_count_covers_every_kind_but_meta(self):
        rows = kernel("a"), call("pending", "x", None, detail="of=1"), call("novel", "x", 1)
        self.assertEqual(self.lost(complete(*rows, meta("rows", 3))), [])
        self.assert_lost(complete(*rows, meta("rows", 5)), "2 of the 5 rows", 2)
        self.assert_lost(complete(*rows, meta("rows", 2)), "1 more than the 2 rows")
        done = self.report(self.write(complete(meta("rows", "many"))), status=2)
        self.assertIn('trace.csv:3: rows "many"', done.stderr)

    def test_whole_and_killed_traces_raise_no_alarm(self):
        for path in (path for folder in RECORDED for path in folder.glob("*.csv")):
            data = path.read_bytes()
            with self.subTest(path):
                self.assertEqual(self.lost(data), [])
                self.assertEqual(self.lost(data[: len(data) // 2]), [])

    def test_dropping_columns_loses_no_row(self):
        for name in "pytorch_q5_nvtx_range.csv", "q4_hidden_wait.csv":
            rows = recorded(name)
            for column in "id", "symbol", "site", "range", "self_ns", "detail":
                with self.subTest(name=name, column=column):
                    self.assertEqual(self.lost([row | {column: ""} for row in rows]), [])

    def test_filters_on_a_trace_that_has_no_count(self):
        rows = recorded("pytorch_q5_nvtx_range.csv")
        for kind, evidence in [
            ("meta", "the format row"),
            ("kernel", "a symbol row but no launch"),
            ("range", "has rows inside it but none of its own"),
            ("clock", "a site row but no call"),
        ]:
            self.assert_lost([row for row in rows if row["kind"] != kind], evidence)

    def test_one_launch_of_many_shows_in_the_profilers_own_time(self):
        rows = recorded("q3_tiny_launches.csv")
        rows.remove([row for row in rows if row["kind"] == "kernel"][9])
        self.assert_lost(rows, "self_ns adds up to less")

    def test_a_spreadsheets_row_limit(self):
        header, row, end = "kind,name,start_ns,api_ns\n", "clock,,,\n", "meta,end,,\n"
        self.assert_lost(header + row * 1_048_575, "row 1,048,576")
        self.assert_lost("title\n" + header + row * 65_534, "row 65,536")
        self.assert_lost(header + end + row * 65_534, "row 65,536")
        self.assertEqual(self.lost(header + row * 65_534 + end), [])
        self.assertEqual(self.lost(header + row * 65_536), [])

    def test_a_missing_end_is_not_put_down_to_a_kill_alone(self):
        (warning,) = self.json(complete(kernel("a"), end=False))["warnings"]
        self.assertRegex(warning["message"], "killed .* or the file was cut or filtered")


if __name__ == "__main__":
    harness.main()
