"""A hung program's trace shows the launch that never finished and the call that is stuck."""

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


class Hangs(GpuCase):
    def command(self, scenario, where):
        env = self.with_timer({"LD_PRELOAD": LIBRARY, "SYNCPROF_OUTPUT": f"{where}.csv"})
        return [self.built(PROGRAMS / "hazards"), scenario, where], env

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
                ended = {str(row.id) for row in trace.calls}
                first, *_, last = left = [
                    r for r in trace.rows if r.kind == "pending" and r.details["of"] not in ended
                ]
                self.figure(f"{where}: {len(left)} pending, from {first.name} to {last.api}")
                self.assertEqual((first.name, first.details["state"]), ("hang", "gpu"))
                self.assertRegex(f"{last.api} {last.details['state']}", f"{api} call")
                report = self.execute(SYNCPROF, "report", trace.path).stdout
                self.assertRegex(report, r"\(hang\) had not finished")

    def test_another_thread_ends_the_process(self):
        for where in STUCK_IN:
            with self.subTest(where):
                command, env = self.command("leave", where)
                self.execute(*command, env=env)
                trace = Trace(self.folder / f"{where}.csv")
                self.figure(f"{where}: ended after {int(trace.meta['end']) / 1e9:.2f} s, not 2")
                unfinished = [row for row in trace.calls if "unfinished" in row.tags]
                self.assertEqual(unfinished[0].name, "hang")
                self.assertRegex(unfinished[-1].api, STUCK_IN[where])


if __name__ == "__main__":
    main()
