"""Real programs whose GPU idles for a known reason get that cause, and the line marked with it."""

import json
from pathlib import Path

from gpu_case import PROGRAMS, TIMEOUT_S, WORKLOADS, GpuCase
from harness import LIBRARY, SYNCPROF, main


def marked(script, mark):
    lines = (WORKLOADS / script).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"  # {mark}"))
    return f"{script}:{number}"


class Idle(GpuCase):
    def report(self, *command):
        trace = f"{Path(command[-1]).stem}.csv"
        env = {
            "LD_PRELOAD": LIBRARY,
            "SYNCPROF_IDLE": "1",
            "SYNCPROF_OUTPUT": trace,
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        self.execute(*command, env=env, timeout=TIMEOUT_S)
        return json.loads(self.execute(SYNCPROF, "report", trace, "--format=json").stdout)

    def assert_blames(self, report, cause, site):
        """`site` is None for a native thread, whose pauses have no line."""
        found = [each for each in report["findings"] if each["kind"] in ("host_gap", "slow_step")]
        self.assertTrue(found, report["findings"])
        self.figure(found[0]["message"])
        self.assertEqual(found[0]["cause"], cause)
        if site:
            self.assertEqual(found[0]["site"], site)
        self.assertEqual((report["idle"][0]["cause"], report["idle"][0]["site"]), (cause, site))
        self.assertEqual("DataLoader" in found[0]["remedy"], cause == "data_loader")

    def test_python(self):
        causes = "sleep", "io", "lock", "host_compute", "descheduled", "gc", "gil", "data_loader"
        for mark, cause in ({cause: cause for cause in causes} | {"save": "io"}).items():
            with self.subTest(mark):
                report = self.report(*self.python_workload("idlers.py", "torch"), mark)
                self.assert_blames(report, cause, marked("idlers.py", mark))
                if cause == "gil":
                    self.assertRegex(report["idle"][0]["holder"], r"^hog\(\) thread")

    def test_a_native_thread(self):
        for cause in "sleep", "io", "host_compute":
            with self.subTest(cause):
                self.assert_blames(
                    self.report(self.built(PROGRAMS / "native_idler"), cause), cause, None
                )

    def test_jax_waits_outside_any_call(self):
        report = self.report(*self.python_workload("jax_idler.py", "jax", "jax_plugins"))
        steady_ns = {row["part"]: row["steady_ns"] for row in report["split"]}
        self.figure(f"waiting {steady_ns['waiting']} ns, GPU busy {steady_ns['gpu_busy']} ns")
        self.assertGreater(steady_ns["waiting"], 0.6 * steady_ns["gpu_busy"])
        waits = [each["site"] for each in report["findings"] if each["cause"] == "gpu_wait"]
        self.assertEqual(waits, [marked("jax_idler.py", "gpu_wait")])
        self.assertNotIn("under jax.jit", " ".join(each["remedy"] for each in report["findings"]))


if __name__ == "__main__":
    main()
