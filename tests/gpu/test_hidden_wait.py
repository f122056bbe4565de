"""The sample whose download hides a wait for a 33 ms kernel, from the trace to the report."""

from gpu_case import GpuCase, spread
from harness import BUILD, MS, SYNCPROF, Trace, main

KERNEL_NS = 33 * MS


class HiddenWait(GpuCase):
    def setUp(self):
        super().setUp()
        self.sample = self.built(BUILD / "samples" / "q4_hidden_wait")

    def downloads(self, trace):
        """The sample's copies, each checked to be short on the GPU."""
        self.assert_nothing_lost(trace)
        rows = trace.find(kind="memcpy", name="DtoH", bytes=1 << 20)
        self.assertEqual(len(rows), len(trace.find(kind="kernel")))
        self.figure(
            "; ".join(
                f"{column} {spread([getattr(row, column) for row in rows], MS)} ms"
                for column in ("api_ns", "blocked_ns", "exec_ns")
            )
        )
        for row in rows:
            self.assertIn("pageable", row.tags)
            self.assertLess(row.exec_ns, MS, row)
        return rows

    def test_download_waits_for_the_kernel(self):
        _, trace = self.profile(self.sample)
        for row in self.downloads(trace):
            self.assertAlmostEqual(row.blocked_ns, KERNEL_NS, delta=MS, msg=row)

    def test_added_synchronize_takes_the_wait(self):
        _, trace = self.profile(self.sample, "--fixed")
        downloads, waits = self.downloads(trace), trace.find(kind="sync")
        self.assertEqual(len(waits), len(downloads))
        for wait, download in zip(waits, downloads):
            self.assertAlmostEqual(wait.blocked_ns, KERNEL_NS, delta=MS, msg=wait)
            self.assertLess(download.blocked_ns, MS // 10, download)

    def test_run_reports_the_kernel(self):
        command = SYNCPROF, "run", "-o", "trace.csv", "--", self.sample
        # Neither the sample nor a quiet preload names the kernel, so only the report can.
        done = self.execute(*command, env={"SYNCPROF_QUIET": 1})
        self.downloads(Trace(self.folder / "trace.csv"))
        self.assertIn("infer_kernel", done.stdout + done.stderr)


if __name__ == "__main__":
    main()
