"""A trace gives the same report however it was saved, or a refusal with file, line and cause."""

import csv
import gzip
import json
import os
import zlib

import harness
from synthetic import COLUMNS, ReportCase, as_csv, call, complete, kernel, meta, mixed_rows

HEADER = "kind,name,start_ns,api_ns\n"
END = "meta,end,,\n"


def nest(depth, overlapping=False):
    """Ranges, each inside the last, or else ending after it."""
    rows = (
        f"{n + 1},range,r,{n},{2 if overlapping else 2 * (depth - n)},{n or ''}\n"
        for n in range(depth)
    )
    return "id,kind,name,start_ns,api_ns,range\n" + "".join(rows)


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
            "respelled header": header.replace("_ns", " Ns", 3).replace("_n", "N") + "\n" + body,
            "a respelled twin": as_csv([r | {"API ns": "x"} for r in rows], ["API ns", *COLUMNS]),
            "mark inside quotes": '"\ufeffid"' + plain.removeprefix("id"),
            "Excel's separator line": "sep=;\r\n" + as_csv(rows, delimiter=";"),
            "longest title": "kernel times\n" * 99 + plain,
            "title padded by a spreadsheet": "," * 23 + "\nKernel" + "," * 23 + "\n" + plain,
            "title in a legacy code page": "Größe\n".encode("cp1252") + plain.encode(),
            "column name of two lines": as_csv(rows, ["my\nnote", *COLUMNS]),
            "R's row names": header
            + "\n"
            + as_csv([r | {"n": "7"} for r in rows], ["n", *COLUMNS]).split("\n", 1)[1],
            "rows quoted whole": header
            + "\n"
            + as_csv([{"all": as_csv([r]).split("\n", 1)[1][:-1]} for r in rows], ["all"])[4:],
        }
        expected = self.json(plain)
        for name, text in spellings.items():
            with self.subTest(name):
                self.assertEqual(self.json(text), expected)

    def test_long_files_in_every_wrapping(self):
        plain = as_csv(complete(*(kernel(f"😀é{n % 7}", n + 1) for n in range(1900))))
        expected = self.json(plain)
        self.assertEqual(expected["totals"]["launch_overhead"]["total_ns"], 1900 * 1901 // 2)
        for encoding in "utf-8", "utf-16", "utf-16-be", "utf-32":
            for pack in bytes, gzip.compress:
                with self.subTest(encoding=encoding, pack=pack):
                    self.assertEqual(self.json(pack(plain.encode(encoding))), expected)

    def test_standard_input_and_pipes(self):
        plain = as_csv(mixed_rows())
        expected = self.json(plain)["kernels"]
        for data in plain.encode(), gzip.compress(plain.encode("utf-16")):
            for by_path in False, True:
                reading, writing = os.pipe()
                os.write(writing, data)
                os.close(writing)
                how = {"pass_fds": [reading]} if by_path else {"stdin": reading}
                done = self.report(f"/dev/fd/{reading}" if by_path else "-", "--format=json", **how)
                os.close(reading)
                self.assertEqual(json.loads(done.stdout)["kernels"], expected)
        done = self.report("-", input=HEADER + "kernel,a,1,x\n", status=2)
        self.assertIn("syncprof: standard input:2: api_ns", done.stderr)

    def test_doubtful_numbers_that_the_file_bears_out(self):
        for doubtful, witness, total_ns in [
            ("1,200", "1,234,567", 1_235_767),
            ("1.000", "2.000,0", 3000),
            ("4e+06", "1234567", 5_234_567),
            ("1,2e+07", "1234567", 13_234_567),
            ("1.25E+03", "1001", 2251),
            ("2.2610982E8", "100000001", 326_109_821),
        ]:
            with self.subTest(doubtful):
                totals = self.json(complete(kernel("a", doubtful), kernel("a", witness)))["totals"]
                self.assertEqual(totals["launch_overhead"]["total_ns"], total_ns)

    def test_meta_values_get_their_spelling_back(self):
        for driver, written in ("13", "13.0"), ("13,00", "13.0"), ("12,8", "12.8"), ("x", "x"):
            rows = [meta("format", "1.0"), meta("rank", "0.0"), meta("driver", driver)]
            rows += [kernel("a", start_ns=1234567), meta("end", "2E+09")]
            trace = self.json(rows)["traces"][0]
            self.assert_has(trace, rank="0", driver=written, wall_ns=2_000_000_000)

    def test_a_name_may_look_like_an_empty_cell(self):
        rows = kernel("NA", 2), kernel("None", 1, bytes="NA", symbol="NA")
        kernels = self.json(complete(*rows))["kernels"]
        self.assertEqual(
            [(k["name"], k["symbol"]) for k in kernels], [("NA", None), ("None", None)]
        )

    def test_a_legacy_code_page_does_no_harm_in_an_extra_column(self):
        text = "note," + HEADER + "é,kernel,a,1,2\n"
        self.assertEqual(self.json(text.encode("cp1252"))["kernels"][0]["name"], "a")

    def test_every_depth_that_the_preload_can_write(self):
        for depth, overlapping in (131_072, False), (200_000, True):
            ranges = self.json(nest(depth, overlapping))["ranges"]
            self.assertEqual(sum(each["count"] for each in ranges), depth)

    def test_an_index_named_id(self):
        header, *lines = as_csv(complete(kernel("a"), kernel("b"))).splitlines(keepends=True)
        indexed = "".join([f"id,{header}", *(f"0,{line}" for line in lines)])
        self.assertEqual(self.json(indexed), self.json("".join([header, *lines])))

    def test_columns_that_were_removed_get_a_warning(self):
        rows = complete(meta("version", "0.1.0"), kernel("a"))
        for removed, expected in ({"grid"}, []), ({"tags", "weight"}, [("lost_columns", 2)]):
            report = self.json(as_csv(rows, [each for each in COLUMNS if each not in removed]))
            self.assertEqual([(w["kind"], w["count"]) for w in report["warnings"]], expected)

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

    def test_a_cut_in_any_wrapping_keeps_exactly_the_whole_rows(self):
        text = HEADER + 'kernel,"a\n😀",1,1234\nkernel,c,2,56789\n' + END
        for encoding, packed in ("utf-8", False), ("utf-16-le", False), ("utf-8", True):
            data = gzip.compress(text.encode()) if packed else text.encode(encoding)
            for length in range(len(data) - (0 if packed else len("\n".encode(encoding)))):
                kept = zlib.decompressobj(31).decompress(data[:length]) if packed else data[:length]
                kept = kept.decode(encoding, "ignore")
                if not kept.startswith(HEADER):
                    continue
                with self.subTest(encoding=encoding, packed=packed, length=length):
                    report = self.json(data[:length])
                    total_ns = sum(ns for ns in (1234, 56789) if f"{ns}\n" in kept)
                    self.assertEqual(report["totals"]["launch_overhead"]["total_ns"], total_ns)
                    self.assertEqual([w["kind"] for w in report["warnings"]], ["cut_short"])

    def test_a_cut_after_a_sort_has_moved_the_end_row_up(self):
        report = self.json(HEADER + END + "kernel,a,1,2\nkernel,a,")
        self.assertEqual(report["totals"]["launch_overhead"]["total_ns"], 2)
        self.assertIn("line 4 is incomplete", report["warnings"][0]["message"])

    def test_a_broken_last_line_is_a_cut_whatever_it_holds(self):
        for tail in 'kernel,"a\r,1,2,3', "kernel,a,1,2" + "\0" * 4096:
            report = self.json(HEADER + "kernel,a,1,2\n" + tail)
            self.assertIn("line 3 is incomplete", report["warnings"][0]["message"])

    def test_a_number_that_was_cut_casts_no_doubt(self):
        report = self.json(HEADER + "kernel,a,1,2\nkernel,a,1,1.234")
        self.assertEqual(report["totals"]["launch_overhead"]["total_ns"], 2)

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
        self.assert_refused(HEADER.replace(",", " "), 1, "semicolons or tabs")
        self.assert_refused("title\n" * 100 + HEADER, 1, "first 100 lines")
        self.assert_refused(b"PK\3\4\0" + HEADER.encode(), None, "workbook")
        self.assert_refused(gzip.compress(gzip.compress(HEADER.encode())), None, "twice")
        report = self.report(self.write(mixed_rows()), "--format=csv").stdout
        self.assert_refused(report, 1, "not a syncprof trace")
        self.assertIn("folder", self.report(".", status=2).stderr)
        self.assertIn("absent.csv: No such file", self.report("absent.csv", status=2).stderr)

    def test_broken_structure(self):
        self.assert_refused("kind,name,start_ns,api_ns,NAME\n", 1, "two columns are named name")
        self.assert_refused(HEADER + "kernel,a,1\n", 2, "3 cells, but the header has 4")
        self.assert_refused(HEADER + "kernel,a<1,2>,1,2\n", 2, "5 cells")
        self.assert_refused(HEADER + "kernel,a,1,2\nkernel,a,1,2,\n", 3, "5 cells")
        self.assert_refused(HEADER + "kernel,a,1,2,\nkernel,a,1,2\n", 3, "the first row has 5")
        self.assert_refused(HEADER + "kernel,a,1,2\rkernel,a,1,2\n", 2, "lone carriage return")
        self.assert_refused(HEADER + 'kernel,"a,1,2\nkernel,b,1,2\n', 2, "never closed")
        self.assert_refused(HEADER + 'kernel,"a"b,1,2\n', 2, "partly quoted")
        self.assert_refused(HEADER + "kernel,a\0,1,2\n", 2, "NUL")
        self.assert_refused((HEADER + "kernel,é,1,2\n").encode("latin-1"), 2, "not UTF-8")
        self.assert_refused(HEADER + ",a,1,2\n", 2, "no kind")

    def test_a_header_that_was_sorted_with_the_rows(self):
        self.assert_refused("kernel,a,1,2\n" + HEADER + END, 1, "above the header")
        header, body = as_csv(complete(*[kernel("a")] * 200)).split("\n", 1)
        self.assert_refused(f"{body}{header}\n", 1, "keep the header first")

    def test_a_broken_character(self):
        text = HEADER + "kernel,a,1,2\n" * 5000 + "kernel,\ud800,1,2\n"
        self.assert_refused(text.encode("utf-16", "surrogatepass"), 5002, "broken UTF-16")

    def test_a_damaged_gzip(self):
        text = as_csv(complete(*[kernel("a")] * 5000)).encode()
        stored = gzip.compress(text, compresslevel=0)
        for data in (
            stored.replace(b"5000", b"5001", 1),
            stored.replace(b"5000", b"50x0", 1),
            stored.replace(b"kind", b"kine", 1),
            stored.replace(b"\n2,", b"\n1,", 1),
            stored + text,
        ):
            self.assert_refused(data, None, "gzip data is damaged")

    def test_times_that_a_spreadsheet_rounded(self):
        exact = kernel("a", start_ns=123_456_789_012)
        for text in "1.23457E+11", "1.2E+11", "1E+11", "1,23457E+11", "1.23457e+06", "1.20E+03":
            rows = complete(exact, kernel("a", start_ns=text))
            self.assert_refused(rows, 4, f'start_ns "{text}" may have been rounded; use the orig')
        self.assert_refused([exact, meta("end", "1.23457E+11")], 3, "may have been rounded")
        self.assert_refused(HEADER + END + "kernel,a,1.23457E+11,2", 3, "may have been rounded")

    def test_doubtful_numbers_that_nothing_bears_out(self):
        for doubtful, other, cause in [
            ("1,200", "1.234.567", "ambiguous"),
            ("1.000", "1200.0", "ambiguous"),
            ("1.23E+03", "9.18E+02", "rounded"),
            ("1.2E+07", "1.2E+03", "rounded"),
            ("2.2610982E8", "1.2345678E7", "rounded"),
        ]:
            self.assert_refused(complete(kernel("a", doubtful), kernel("a", other)), 3, cause)
        self.assert_refused(HEADER + "kernel,a,999999,4e+06\n", 2, "rounded")

    def test_limits(self):
        self.assert_refused(nest(131_073), 131_074, "nested more than 131072 deep")
        # The refusal comes long before the 16 GiB are unpacked, or the damage after them is seen.
        endless = gzip.compress(HEADER.encode()) + gzip.compress(b"x" * (16 << 20)) * 1024 + b"junk"
        self.assert_refused(endless, 2, "longer than 16 MiB")
        self.assert_refused("x" * (17 << 20), 1, "16 MiB")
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
