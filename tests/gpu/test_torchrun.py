"""Two real ranks, on one GPU with gloo or NCCL."""

import json

from answers import SAMPLES
from gpu_case import TIMEOUT_S, GpuCase
from harness import LIBRARY, SYNCPROF, Trace, main


class TwoRanks(GpuCase):
    def torchrun(self, *options):
        python, script = self.python_workload(SAMPLES / "pytorch" / "straggler.py", "torch")
        launcher = "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"
        return python, *launcher, script, *options

    def json(self, verb, *operands):
        return json.loads(self.execute(SYNCPROF, verb, *operands, "--format=json").stdout)

    def assert_straggler(self, rank, words):
        report = self.json("report", ".")
        workers = [(row["rank"], row["role"]) for row in report["ranks"]]
        self.assertEqual(workers, [(rank, "straggler"), (1 - rank, "worker")])
        (finding,) = (each for each in report["findings"] if each["kind"] == "straggler")
        self.figure(finding["message"])
        self.assertIn(words, finding["message"])
        self.assertEqual(report["warnings"], [])

    def test_a_slow_loader_under_run(self):
        command = SYNCPROF, "run", "-o", "trace.csv", "--", *self.torchrun("--slow=1")
        self.assertRegex(
            self.execute(*command, timeout=TIMEOUT_S).stdout, r"straggler\s+is\s+rank\s+1"
        )
        self.assert_straggler(1, "while its host slept at straggler.py")

    def test_a_slow_kernel_under_the_preload_alone(self):
        env = {"LD_PRELOAD": LIBRARY, "SYNCPROF_OUTPUT": "trace.csv"}
        self.execute(*self.torchrun("--slow=0", "--on=gpu"), env=env, timeout=TIMEOUT_S)
        self.assert_straggler(0, "in the execution of")

    def test_nccl_closes_its_ranges_and_each_rank_has_its_name(self):
        python, script = self.python_workload("nccl_ranges.py", "torch")
        launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
        command = SYNCPROF, "run", "-o", "t.%r.csv", python, *launcher, "--nproc-per-node=2", script
        printed = self.execute(*command, timeout=TIMEOUT_S).stdout
        for rank in "01":
            trace = Trace(self.folder / f"t.{rank}.csv")
            with self.subTest("name"):
                self.assertEqual(trace.meta.get("rank"), rank)
            ranges = trace.find(kind="range")
            self.assertEqual([row.name for row in ranges if "unfinished" in row.tags], [])
        self.assertGreaterEqual(sum(row.name == "ncclAllReduce" for row in ranges), 20)
        counts = {row["nesting"]: row["count"] for row in self.json("report", ".")["ranges"]}
        self.assertEqual((counts["step"], counts["step / update"]), (40, 40))
        self.assertRegex(self.execute(SYNCPROF, "report", ".").stdout, r"\n  step +40 ")
        self.assertNotIn("no GPU work", printed)

    def test_ranks_are_not_repeats(self):
        for side, options in ("even", []), ("slow", ["--slow=1"]):
            command = SYNCPROF, "run", "--repeat=2", "-o", side, "--", *self.torchrun(*options)
            self.execute(*command, timeout=TIMEOUT_S)
        diff = self.json("diff", "even", "slow", "--per=step")
        self.figure(f"{diff['verdict']['message']} {diff['new']['straggler']}")
        self.assertEqual((diff["new"]["runs"], diff["new"]["ranks"]), (2, 2))
        self.assertIsNone(diff["old"]["straggler"])
        self.assertIn("rank 1", diff["new"]["straggler"])


if __name__ == "__main__":
    main()
