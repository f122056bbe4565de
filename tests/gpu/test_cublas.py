"""cuBLAS, which launches through a copy of the runtime that is linked into it."""

from gpu_case import PROGRAMS
from harness import main
from judge import JudgedCase


class Cublas(JudgedCase):
    def test_counts(self):
        self.assert_matches_cupti(self.built(PROGRAMS / "cublas_products", "nvcc and cuBLAS"))


if __name__ == "__main__":
    main()
