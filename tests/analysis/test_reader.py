"""A trace gives the same report however it was saved, or a refusal with file, line and cause."""

import csv
import gzip

import harness
from synthetic import COLUMNS, ReportCase, as_csv, call, complete, kernel, meta, mixed_rows

HEADER = "kind,name,start_ns,api_ns\n"


class Accepted(ReportCase):
    def test_other_spellings_give_the_same_report(self):
        rows = mixed_rows()
        plain = as_csv(rows)
        header, body = plain.split("\n", 1)
        floats = [{k: float(v) if isinstance(v, int) else v for k, v in r.items()} for r in rows]
        spellings = {
            "byte order mark": "\ufeff" + as_csv(rows, quoting=csv.QUOTE_ALL),
            "CRLF": as_csv(rows, lineterminator="\r\n"),
            "reordered columns": as_csv(rows, COLUMNS[::-1]),
            "extra columns": as_csv([row | {"note": "x"} for row in rows], ["", *COLUMNS, "note"]),
            "re-cased header": header.upper().replace(",", ", ") + "\n" + body,
            "blank rows": f"\n{header}\n\n{',' * 23}\n{body} \n\n",
            "floats": as_csv(floats),
            "reversed rows": as_csv(rows[::-1]),
            "no last line feed": plain[:-1],
            "sorted, with no last line feed": as_csv(rows[::-1])[:-1],
        }
        expected = self.json(plain)
        for name, text in spellings.items():
            with self.subTest(name):
                self.assertEqual(self.json(text), expected)

    def test_four_columns_are_enough(self):
        report = self.json(HEADER + "kernel,a,10,5\nsync,,20,7\nmeta,end,,\n")
        self.assertEqual(report["warnings"], [])
        self.assertEqual(report["totals"]["wall_ns"], 27)
        self.assertEqual(report["totals"]["launch_overhead"]["total_ns"], 5)

    def test_padding_is_not_part_of_a_cell(self):
        rows = 'kernel, a , 1, 9, \nkernel,a,1,9,\nkernel, "b, c", 1, 2, \n'
        kernels = self.json("kind, name, start_ns, api_ns, symbol\n" + rows)["kernels"]
        found = [(k["name"], k["symbol"], k["steady"]["count"]) for k in kernels]
        self.assertEqual(found, [("a", None, 2), ("b, c", None, 1)])

    def test_one_guarding_apostrophe_is_removed(self):
        report = self.json(complete(kernel("'=a", 2), kernel("''b", 1)))
        self.assertEqual([k["name"] for k in report["kernels"]], ["=a", "'b"])

    def test_what_a_later_version_adds_is_skipped(self):
        report = self.json(
            complete(
                call("counter", "x", "1.5"),
                call("range", "", 900, name="step"),
                meta("novel", "x"),
                kernel("a", tags="novel|first"),
            )
        )
        self.assertEqual([warning["kind"] for warning in report["warnings"]], ["unknown_kind"])
        self.assert_has(report["totals"], first_launches=1, steady_launches=0)
        self.assertEqual(report["other_calls"], [])

    def test_a_cut_at_any_byte_keeps_exactly_the_whole_rows(self):
        rows = complete(kernel("é<a, b>", 1234), kernel("c", 56789))
        text = as_csv(rows, ["kind", "name", "start_ns", "detail", "api_ns"]).encode()
        for length in range(text.index(b"\n") + 1, len(text) - 1):
            with self.subTest(length):
                report = self.json(text[:length])
                whole = max(0, text[:length].count(b"\n") - 2)
                total_ns = report["totals"]["launch_overhead"]["total_ns"]
                self.assertEqual(total_ns, sum([1234, 56789][:whole]))
                self.assertEqual([w["kind"] for w in report["warnings"]], ["cut_short"])

    def test_an_end_row_that_lost_digits_is_not_believed(self):
        report = self.json(as_csv(complete(kernel("a", start_ns=1_900_000_000)))[:-2])
        self.assert_has(report["traces"][0], complete=False, wall_ns=1_900_005_000)
        self.assertIn("line 4 is incomplete", report["warnings"][0]["message"])


class Refused(ReportCase):
    def assert_refused(self, trace, line, cause):
        done = self.report(self.write(trace), status=2)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, rf"^syncprof: trace.csv{f':{line}' if line else ''}: ")
        self.assertIn(cause, done.stderr)

    def test_files_that_are_not_traces(self):
        self.assert_refused("", None, "empty")
        self.assert_refused("city,people\nOslo,700000\n", 1, "not a syncprof trace")
        self.assert_refused("kind,name,start_ns\n", 1, "api_ns")
        self.assert_refused(HEADER.replace(",", ";"), 1, "comma-separated")
        self.assert_refused(HEADER.replace("\n", "\r") + "kernel,a,1,2\r", 1, "carriage return")
        self.assert_refused(HEADER.encode("utf-16"), None, "UTF-16")
        self.assert_refused(gzip.compress(HEADER.encode()), None, "gunzip")
        self.assertIn("folder", self.report(".", status=2).stderr)
        self.assertIn("absent.csv: No such file", self.report("absent.csv", status=2).stderr)

    def test_broken_structure(self):
        self.assert_refused("kind,name,start_ns,api_ns,NAME\n", 1, "two columns are named name")
        self.assert_refused(HEADER + "kernel,a,1\n", 2, "3 cells, but the header has 4")
        self.assert_refused(HEADER + "kernel,a<1,2>,1,\n", 2, "5 cells")
        self.assert_refused(HEADER + 'kernel,"a,1,2\nkernel,b,1,2\n', 2, "never closed")
        self.assert_refused(HEADER + 'kernel,"a"b,1,2\n', 2, "partly quoted")
        self.assert_refused(HEADER + "kernel,a\0,1,2\n", 2, "NUL")
        self.assert_refused((HEADER + "kernel,é,1,2\n").encode("latin-1"), 2, "not UTF-8")
        self.assert_refused(HEADER + ",a,1,2\n", 2, "no kind")

    def test_limits(self):
        self.assert_refused(HEADER + "x" * (17 << 20) + "\n", 2, "longer than 16 MiB")
        self.assert_refused(HEADER + "," * 20_000 + "\n", 2, "over 16384 cells")

    def test_lines_inside_quotes_count(self):
        self.assert_refused(HEADER + 'kernel,"a\nb",1,2\n\nkernel,a,1,2x\n', 5, 'api_ns "2x"')

    def test_broken_values(self):
        self.assert_refused(complete(kernel("a", exec_ns=-5)), 3, 'exec_ns "-5" is negative')
        self.assert_refused(complete(kernel("a", 2**63)), 3, "too large")
        self.assert_refused(complete(kernel("a", weight=0)), 3, "weight is 0")
        self.assert_refused(complete(kernel("a", 5, blocked_ns=6)), 3, "exceeds api_ns")
        self.assert_refused(complete(meta("dropped_rows", "many")), 3, 'dropped_rows "many"')
        self.assert_refused([meta("format", 2)], 2, "format 2")

    def test_sums_that_overflow(self):
        huge = kernel("a", exec_ns=2**62)
        self.assert_refused(complete(huge, huge), 4, "too large to add up")
        self.assert_refused(complete(huge | {"weight": 2}), 3, "too large to add up")

    def test_rows_that_would_count_twice(self):
        self.assert_refused(complete(kernel("a"), kernel("a", id=1)), 4, "id 1 appears twice")
        self.assert_refused(as_csv(complete()) * 2, 4, "a second header")
        self.assert_refused(complete() * 2, 4, "a second format row")


if __name__ == "__main__":
    harness.main()
