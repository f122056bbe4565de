"""`syncprof watch` follows what the library writes, while the program runs."""

import ctypes
import subprocess
import sys

from fake_case import FakeCase
from fake_cuda import FOREVER, SECOND, Cuda, await_writer, sleep, writer_in_step
from harness import MS, ROOT, US, full_environment, main

sys.path.append(str(ROOT / "tests" / "analysis"))
from watch_case import WatchCase


def obedient():
    """Each line of its input is a kernel's time and how long to loop, or says to hang."""
    cu = Cuda().start()
    layer, small = cu.kernel("layer"), cu.kernel("small")
    memory, batch = cu.make("cuMemAlloc_v2", 4096), ctypes.create_string_buffer(4096)
    for line in sys.stdin:
        if line == "hang\n":
            cu.launch(cu.kernel("spin"), FOREVER)
            while True:
                sleep(20 * MS)
        layer_ns, length_ns = map(int, line.split())
        with writer_in_step(5 * MS):
            for _ in range(length_ns // layer_ns):
                cu.cuMemcpyHtoD_v2(memory, batch, 4096)
                cu.launch(layer, layer_ns, blocks=1024)
                for _ in range(30):
                    cu.launch(small, US)
                cu.cuCtxSynchronize()
        await_writer()


class Watched(FakeCase, WatchCase):
    def start(self, **settings):
        env = {f"SYNCPROF_{key.upper()}": value for key, value in (settings | {"quiet": 1}).items()}
        self.program = program = subprocess.Popen(
            self.command(obedient),
            cwd=self.folder,
            env=full_environment(self.environment(env)),
            stdin=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(lambda: (program.kill(), program.wait(), program.stdin.close()))

    def tell(self, *words):
        print(*words, file=self.program.stdin, flush=True)

    def test_a_slowdown_in_bursts_outlives_its_parts(self):
        for name in "t.csv", "t.csv.gz":
            with self.subTest(name):
                watcher = self.watch(name)
                watcher.until(state="waiting")
                self.start(output=name, every="1s", duration="400ms", keep="1M")
                self.tell(10 * MS, 2 * SECOND)
                first_ms = watcher.until(lambda update: update["steps"])["to_unix_ms"]
                for turn in range(1, 6):
                    self.tell((10 if turn < 3 else 20) * MS, 2 * SECOND)
                    # The last burst may not yet be written, so it awaits the one before.
                    least_ms = first_ms + 2000 * turn - 1500
                    watcher.until(lambda update, ms=least_ms: update["to_unix_ms"] >= ms)
                self.program.stdin.close()
                last = watcher.ends()
                self.assertEqual(self.program.wait(), 0)
                self.assertAlmostEqual(last["step_ns"], 20 * MS, delta=MS)
                self.assertAlmostEqual(last["slowdown"]["before_ns"], 10 * MS, delta=MS)
                self.assertIn("`layer`", last["slowdown"]["message"])
                self.assertEqual([u["warnings"] for u in watcher.updates if u["warnings"]], [])
                self.assertEqual([u["hang"] for u in watcher.updates if u["hang"]], [])
        self.assertFalse((self.folder / "t.part000001.csv").exists())

    def test_a_hang_and_then_a_kill(self):
        self.start(output="t.csv.gz")
        watcher = self.watch(hang_after="100ms")
        self.tell(10 * MS, SECOND // 2)
        self.tell("hang")
        update = watcher.until(lambda update: "`spin`" in update["message"], state="hung")
        self.assertNotIn("killed", update["message"])
        self.assertAlmostEqual(update["step_ns"], 10 * MS, delta=MS)
        self.program.kill()
        self.assertIn("`spin`", watcher.ends("died", status=1)["message"])


if __name__ == "__main__":
    main()
