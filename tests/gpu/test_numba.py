"""Numba, which calls the driver from Python bindings."""

from harness import main
from judge import JudgedCase


class Numba(JudgedCase):
    def test_counts(self):
        self.assert_matches_cupti(*self.python_workload("numba_histogram.py", "numba_cuda"))


if __name__ == "__main__":
    main()
