"""The query and the snippet in docs/jobs.md, as printed, give what `syncprof report` does."""

import contextlib
import gzip
import importlib.util
import io
import json
import os
import re
import sys

import harness
from harness import ROOT, needs_viewer
from ranks import write_job
from synthetic import ReportCase, as_csv
from test_nodes import serving

sys.path.append(str(ROOT / ".deps" / "python"))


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

    def example(self, language):
        return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/jobs.md").read_text(), re.S)[1]

    def expected(self):
        rows = {}
        for path in self.folder.rglob("*.csv"):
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
        self.assertEqual(len(rows), 10)
        return rows

    def assert_as_reported(self, table):
        self.assertEqual(
            table.astype(object).where(table.notna(), None).to_dict("index"), self.expected()
        )

    def test_duckdb(self):
        import duckdb

        self.assert_as_reported(duckdb.sql(self.example("sql")).df().set_index("filename"))

    def test_pandas(self):
        names = {}
        with contextlib.redirect_stdout(io.StringIO()):
            exec(self.example("python"), names)
        self.assert_as_reported(names["fleet"])


if __name__ == "__main__":
    harness.main()
