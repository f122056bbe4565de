"""A C program linked with -lcuda, which reaches the hooks by their exported symbols."""

from gpu_case import PROGRAMS
from harness import main
from judge import JudgedCase


class DriverApi(JudgedCase):
    def test_counts(self):
        self.assert_matches_cupti(self.built(PROGRAMS / "driver_api", "nvcc and libcuda.so"))


if __name__ == "__main__":
    main()
