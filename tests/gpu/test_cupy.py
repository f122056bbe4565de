"""CuPy, which compiles its kernels with NVRTC and launches them through the driver."""

from harness import main
from judge import JudgedCase


class Cupy(JudgedCase):
    def test_counts(self):
        self.assert_matches_cupti(*self.python_workload("cupy_arrays.py", "cupy"))


if __name__ == "__main__":
    main()
