"""Triton, which finds the driver's launch function with dlsym."""

from harness import main
from judge import JudgedCase


class Triton(JudgedCase):
    def test_counts(self):
        command = self.python_workload("triton_axpy.py", "torch", "triton")
        _, trace = self.assert_matches_cupti(*command)
        self.assertEqual(len(trace.find(kind="kernel", name="axpy")), 20)


if __name__ == "__main__":
    main()
