"""torch.compile, which builds and loads its kernels while the program runs."""

from harness import main
from judge import JudgedCase


class TorchCompile(JudgedCase):
    def test_counts(self):
        command = self.python_workload("torch_compiled.py", "torch", "triton")
        # A pool of compiler processes takes longer to start than these kernels take to build.
        _, trace = self.assert_matches_cupti(*command, env={"TORCHINDUCTOR_COMPILE_THREADS": 1})
        self.assertTrue(any(row.name.startswith("triton_") for row in trace.find(kind="kernel")))


if __name__ == "__main__":
    main()
