"""A hung program's trace shows the launch that never finished and the call that is stuck.

CUPTI withholds whole buffers of records, so with it earlier launches may seem unfinished too.
"""

import subprocess
import time

from gpu_case import PROGRAMS, GpuCase
from harness import LIBRARY, SYNCPROF, Trace, full_environment, main

STUCK_IN = {
    "sync": "cuCtxSynchronize",
    "copy": "cuMemcpyDtoH",
    "free": "cuMemFree",
    "queue": "cuLaunchKernel",
}


def call_id(row):
    return int(row.details["of"]) if row.kind == "pending" else row.id


class Hangs(GpuCase):
    def command(self, scenario, where):
        env = self.with_timer({"LD_PRELOAD": LIBRARY, "SYNCPROF_OUTPUT": f"{where}.csv"})
        return [self.built(PROGRAMS / "hazards"), scenario, where], env

    def from_the_hung_launch(self, trace, rows):
        """That is the last one of `hang`. With events, none of `rows` may come before it."""
        hung_id = max(call_id(row) for row in trace.rows if row.name == "hang")
        return [row for row in rows if self.timing == "events" or call_id(row) >= hung_id]

    def test_killed(self):
        for where, api in STUCK_IN.items():
            with self.subTest(where):
                command, env = self.command("stuck", where)
                options = {"cwd": self.folder, "stdout": subprocess.PIPE}
                with subprocess.Popen(command, env=full_environment(env), **options) as process:
                    process.stdout.readline()
                    time.sleep(1)
                    process.kill()
                trace = Trace(self.folder / f"{where}.csv")
                ended = {row.id for row in trace.calls}
                left = [r for r in trace.rows if r.kind == "pending" and call_id(r) not in ended]
                first, *_, last = self.from_the_hung_launch(trace, left)
                self.figure(f"{where}: {len(left)} pending, from {first.name} to {last.api}")
                self.assertEqual((first.name, first.details["state"]), ("hang", "gpu"))
                self.assertRegex(f"{last.api} {last.details['state']}", f"{api} call")
                report = self.execute(SYNCPROF, "report", trace.path).stdout
                words = "finished" if self.timing == "events" else "been timed by CUPTI"
                self.assertIn(f"(hang) had not {words}", report)
                self.assertRegex(report.split("\n\n")[0], r"\bhang\b", "the verdict")

    def test_another_thread_ends_the_process(self):
        for where in STUCK_IN:
            with self.subTest(where):
                command, env = self.command("leave", where)
                self.execute(*command, env=env)
                trace = Trace(self.folder / f"{where}.csv")
                self.figure(f"{where}: ended after {int(trace.meta['end']) / 1e9:.2f} s, not 2")
                unfinished = [row for row in trace.calls if "unfinished" in row.tags]
                unfinished = self.from_the_hung_launch(trace, unfinished)
                self.assertEqual(unfinished[0].name, "hang")
                self.assertRegex(unfinished[-1].api, STUCK_IN[where])


if __name__ == "__main__":
    main()
