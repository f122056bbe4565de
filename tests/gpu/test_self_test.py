"""`syncprof doctor` on a real driver, whose self-test uses the timer that is asked for."""

from gpu_case import GpuCase
from harness import SYNCPROF, main


class Doctor(GpuCase):
    def test_the_self_test_times_its_kernels(self):
        printed = self.execute(SYNCPROF, "doctor").stdout
        self.figure(printed)
        timer = " with CUPTI" * (self.timing == "cupti")
        self.assertRegex(printed, f"\nok +self-test +3 kernels were traced{timer};")


if __name__ == "__main__":
    main()
