"""The steps of real loops, against each program's own count and clock."""

import json

from gpu_case import PROGRAMS, TIMEOUT_S, GpuCase
from harness import LIBRARY, SYNCPROF, main


class Steps(GpuCase):
    def loop(self, arguments, *modules):
        return *self.python_workload("loops.py", *modules), *arguments.split()

    def assert_agrees(self, *command):
        env = {"LD_PRELOAD": LIBRARY}
        printed = self.execute(*command, env=env, timeout=TIMEOUT_S).stdout
        own, _ = json.JSONDecoder().raw_decode(printed, printed.index('{"steps"'))
        report = json.loads(self.execute(SYNCPROF, "report", ".", "--format=json").stdout)
        verdict, steps = report["verdict"], [(s["stage"], s["time_ns"]) for s in report["steps"]]
        each = f"\nthe report's steps: {steps}\nthe program's: {own.pop('times_ns', '')}"
        self.assertAlmostEqual(verdict["steps"], own["steps"], delta=2, msg=each)
        median_ns = verdict["step_ns"]
        self.figure(f"{verdict['steps']} steps of {median_ns} ns, and by the program {own}")
        self.assertAlmostEqual(median_ns, own["median_ns"], delta=0.03 * own["median_ns"], msg=each)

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

    def test_planted_faults_are_told(self):
        faults = {
            "stall": ("slow_step", "one in every 50"),
            "save": ("slow_step", "as for a checkpoint"),
            "leak": ("creeping_step", "Memory keeps growing"),
            "grow": ("creeping_step", "sin_kernel"),
            "log": ("creeping_step", "the host's own code"),
        }
        for fault, (kind, words) in faults.items():
            with self.subTest(fault):
                env = {"LD_PRELOAD": LIBRARY, "SYNCPROF_OUTPUT": f"{fault}.csv"}
                self.execute(*self.loop(f"healthy {fault}", "torch"), env=env, timeout=TIMEOUT_S)
                report = self.execute(SYNCPROF, "report", f"{fault}.csv", "--format=json").stdout
                found = [each for each in json.loads(report)["findings"] if each["kind"] == kind]
                self.assertIn(words, " ".join(each["message"] for each in found))


if __name__ == "__main__":
    main()
