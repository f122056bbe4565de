"""A timer that delivers late and in batches gives the rows that a prompt one does."""

import os
import random
import sys

from fake_case import PROGRAMS, VIRTUAL_CLOCK, FakeCase
from fake_cuda import FOREVER, SECOND, Cuda, compute, sleep, writer_in_step
from harness import MS, US, main

BATCHED = {"LD_PRELOAD": f"{PROGRAMS / 'batched' / 'libsyncprof.so'} {VIRTUAL_CLOCK}"}
TIMES = "blocked_ns", "queue_ns", "exec_ns"


def random_calls():
    chance, cu = random.Random(int(sys.argv[1])), Cuda().start()
    kernel, event, streams = cu.kernel(), cu.event(), [0, cu.stream(), cu.stream()]
    cu.cuEventRecord(event, 0)
    with writer_in_step():
        for _ in range(150):
            stream = chance.choice(streams)
            cu.launch(kernel, chance.choice([20 * US, MS, 8 * MS]), stream)
            function, *arguments = chance.choice(
                [
                    (cu.cuStreamSynchronize, stream),
                    (cu.cuCtxSynchronize,),
                    (cu.cuEventRecord, event, stream),
                    (cu.cuEventSynchronize, event),
                    (compute, chance.randrange(3 * MS)),
                ]
            )
            function(*arguments)


class BatchedTimer(FakeCase):
    def take(self, program, *arguments, **options):
        trace = self.profile(program, *arguments, **options)
        trace.path.unlink()
        return trace

    def test_waits_and_times_are_the_same(self):
        for seed in range(5):
            with self.subTest(seed=seed):
                prompt, late = (self.take(random_calls, seed, env=env) for env in ({}, BATCHED))
                self.assertGreater(sum(row.blocked_ns > MS for row in prompt.find(kind="sync")), 20)
                self.assertEqual(late.meta["dropped_timings"], "0")
                self.assertEqual(len(late.calls), len(prompt.calls))
                for ours, true in zip(late.calls, prompt.calls):
                    self.assertEqual((ours.api, ours.tags), (true.api, true.tags))
                    for column in TIMES:
                        self.assertEqual(
                            getattr(ours, column) is None, getattr(true, column) is None
                        )
                        self.assert_near(getattr(ours, column) or 0, getattr(true, column) or 0, US)

    def test_only_work_that_is_running_is_pending(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            with writer_in_step():
                cu.launch(kernel, 195 * MS, cu.stream())
                cu.launch(kernel, FOREVER, cu.stream(), threads=64)
                sleep(SECOND)
                os.kill(os.getpid(), 9)

        trace = self.take(program, env=BATCHED, status=-9)
        self.assertEqual([row.block for row in trace.rows if row.kind == "pending"], ["64x1x1"])
        self.assert_near(trace.find(kind="kernel")[0].exec_ns, 195 * MS)

    def test_the_last_calls_have_rows_at_an_exit_or_exec(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), 3 * MS)
            cu.cuCtxSynchronize()
            if sys.argv[1] == "exec":
                os.execv("/bin/true", ["true"])

        for ending in "exit", "exec":
            with self.subTest(ending):
                kernel, sync = self.take(program, ending, env=BATCHED).calls[-2:]
                self.assert_near(kernel.exec_ns, 3 * MS)
                self.assert_near(sync.blocked_ns, 3 * MS)


if __name__ == "__main__":
    main()
