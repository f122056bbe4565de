"""The steps of real loops, against each program's own count and clock."""

import json
import statistics

from gpu_case import PROGRAMS, TIMEOUT_S, GpuCase
from harness import LIBRARY, SYNCPROF, main


class Steps(GpuCase):
    def loop(self, arguments, *modules):
        return *self.python_workload("loops.py", *modules), *arguments.split()

    def assert_agrees(self, *command):
        env = {"LD_PRELOAD": LIBRARY}
        printed = self.execute(*command, env=env, timeout=TIMEOUT_S).stdout
        own, _ = json.JSONDecoder().raw_decode(printed, printed.index('{"steps"'))
        report = self.execute(SYNCPROF, "report", ".", "--table=steps", "--format=json").stdout
        steps = json.loads(report)["steps"]
        self.assertAlmostEqual(len(steps), own["steps"], delta=2)
        median_ns = statistics.median(step["time_ns"] for step in steps)
        self.figure(f"{len(steps)} steps of {median_ns:.0f} ns, and by the program {own}")
        self.assertAlmostEqual(median_ns, own["median_ns"], delta=0.03 * own["median_ns"])

    def test_lightning(self):
        self.assert_agrees(*self.loop("lightning", "lightning", "torchvision"))

    def test_gradient_accumulation(self):
        self.assert_agrees(*self.loop("accumulation", "torch"))

    def test_a_graph_network(self):
        self.assert_agrees(*self.loop("graph_network", "torch_geometric"))

    def test_torch_compile(self):
        self.assert_agrees(*self.loop("compiled", "torch"))

    def test_torch_compile_with_graphs(self):
        self.assert_agrees(*self.loop("compiled graphs", "torch"))

    def test_cupy(self):
        self.assert_agrees(*self.loop("heat", "cupy"))

    def test_a_solver(self):
        self.assert_agrees(self.built(PROGRAMS / "solver"))

    def test_a_server(self):
        self.assert_agrees(*self.loop("server", "torch"))

    def test_tokens(self):
        self.assert_agrees(*self.loop("chat", "transformers"))

    def test_ddp(self):
        python, *script = self.loop("ddp", "torch")
        launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
        self.assert_agrees(python, *launcher, "--nproc-per-node=2", *script)

    def test_a_plain_training_loop(self):
        self.assert_agrees(*self.loop("healthy", "torch"))


if __name__ == "__main__":
    main()
