"""The queries and the snippet in docs/reference/ranks.md give what `syncprof report` does."""

import contextlib
import gzip
import importlib.util
import io
import itertools
import json
import os
import re
import sys
from statistics import median

import harness
from harness import MS, ROOT, needs_viewer
from long_jobs import SECOND, in_bursts, in_parts, step
from ranks import write_job
from synthetic import ReportCase, as_csv
from test_nodes import serving

sys.path.append(str(ROOT / ".deps" / "python"))


def turn(program, burst):
    step(program, speed=1 + burst // 60)


@needs_viewer("DuckDB")
class Examples(ReportCase):
    def setUp(self):
        super().setUp()
        for module in "duckdb", "pandas":
            if not importlib.util.find_spec(module):
                self.skipTest(f"there is no {module}; tests/run.sh gets it")
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        traces = self.folder / "traces"
        write_job(traces / "made-up", 3, slow=1, on="gpu")
        for path in (ROOT / "samples" / "runs" / "torchrun").glob("*.gz"):
            (traces / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        whole = (ROOT / "samples" / "traces" / "pytorch_q5_nvtx_range.csv").read_bytes()
        (traces / "whole.csv").write_bytes(whole)
        (traces / "cut.csv").write_bytes(whole[: whole.rindex(b'"reduce_kernel') + 20])
        idle = ROOT / "samples" / "traces" / "pytorch_idle.csv"
        (traces / idle.name).write_bytes(idle.read_bytes())
        (traces / "nodes.csv").write_text(as_csv(serving(every=3).rows()))
        sampled = traces / "made-up" / "rank2.csv"
        sampled.write_text(re.sub(r"(,layer,(?:[^,]*,){12})", r"\g<1>3", sampled.read_text()))
        for number, rows in enumerate(in_parts(in_bursts(4, turn), [121 * SECOND - 500 * MS]), 1):
            lines = as_csv(rows).encode().splitlines(keepends=True)
            members = (gzip.compress(b"".join(each)) for each in (lines[:50], lines[50:]))
            (traces / f"t.part{number:06}.csv.gz").write_bytes(b"".join(members))

    def example(self, language, index=-1):
        text = (ROOT / "docs/reference/ranks.md").read_text()
        return re.findall(f"```{language}\n(.*?)```", text, re.S)[index]

    def expected(self):
        rows = {}
        for path in self.folder.rglob("*.csv*"):
            report = json.loads(self.report(path, "--format=json").stdout)
            (trace,), totals = report["traces"], report["totals"]
            gaps_ns = sum(graph["gaps"]["total_ns"] for graph in report["graphs"])
            rows[str(path.relative_to(self.folder))] = {
                "host": trace["host"],
                "rank": trace["rank"],
                "complete": trace["complete"],
                "launches": totals["steady_launches"] + totals["first_launches"],
                "exec_ns": totals["kernel_exec"]["total_ns"] + gaps_ns,
                "waiting_ns": totals["waiting"]["total_ns"],
            }
        self.assertEqual(len(rows), 12)
        return rows

    def assert_as_reported(self, table):
        self.assertEqual(
            table.astype(object).where(table.notna(), None).to_dict("index"), self.expected()
        )

    def test_duckdb(self):
        import duckdb

        self.assert_as_reported(duckdb.sql(self.example("sql")).df().set_index("filename"))

    def test_duckdb_over_steps(self):
        import duckdb

        (self.folder / "steps").mkdir()
        expected = []
        for job, bursts in ("1", 70), ("second", 3):
            path = self.folder / "job.csv"
            path.write_text(as_csv(in_bursts(bursts, turn, job=job)))
            self.report(path, "--table=steps", "--format=csv", "-o", f"steps/{job}.csv")
            steps = json.loads(self.report(path, "--format=json").stdout)["steps"]
            for hour, each in itertools.groupby(steps, lambda row: row["utc"][:13]):
                times_ns = [row["time_ns"] for row in each]
                expected.append((job, hour, len(times_ns), median(times_ns)))
        rows = duckdb.sql(self.example("sql", 0)).fetchall()
        self.assertEqual([row[:4] for row in rows], expected)
        self.assertEqual([round(row[4], 1) for row in rows], [0.9] * 3)

    def test_pandas(self):
        names = {}
        with contextlib.redirect_stdout(io.StringIO()):
            exec(self.example("python"), names)
        self.assert_as_reported(names["fleet"])


if __name__ == "__main__":
    harness.main()
